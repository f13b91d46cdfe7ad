// The messages of a fleet's commits, and its pull requests' titles. They hold only the user's words, never a model's.
import { oneLine } from "../../util/text.ts";
import { withPlaceholders } from "../protocol/placeholders.ts";
import { type Job, taskOf, wantedDelivery } from "./job.ts";

export const MAX_TITLE_CHARS = 240;

export function commitMessageOf(job: Job): string {
  return job.plan.steps.message ?? messageFor(taskOf(job) ?? scriptTitle(job.fleet));
}

export function subjectOf(job: Job): string {
  return commitMessageOf(job).split("\n")[0] ?? "";
}

/** Returns its pull request's title, before it is cut. A model's words would be live text there, so it has no {{answer}}. */
export function titleOf(job: Job): string {
  const { title } = wantedDelivery(job).pr ?? {};
  return title ? withPlaceholders(title, { task: taskOf(job) ?? "", job: job.name }) : subjectOf(job);
}

/** Makes a text's first line the subject, with the whole below it if there is more. */
export function messageFor(text: string): string {
  const [firstLine = ""] = text.split("\n");
  const subject = oneLine(firstLine, 72);
  return subject === text ? subject : `${subject}\n\n${text}`;
}

/** Stands in for the task of a fleet that has only a script. */
export function scriptTitle(fleet: string): string {
  return `Run the script of fleet ${fleet}`;
}
