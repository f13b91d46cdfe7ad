// The messages of a fleet's commits. They hold only the user's words, never a model's.
import { oneLine } from "../../util/text.ts";
import { type Job, taskOf } from "./job.ts";

export function commitMessageOf(fleet: string, job: Job): string {
  return job.plan.steps.message ?? messageFor(taskOf(job) ?? scriptTitle(fleet));
}

export function subjectOf(fleet: string, job: Job): string {
  return commitMessageOf(fleet, job).split("\n")[0] ?? "";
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
