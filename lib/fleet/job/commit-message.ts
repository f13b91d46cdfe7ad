// The messages of a fleet's commits. They hold only the user's words, never a model's.
import { oneLine } from "../../util/text.ts";
import type { FleetContext } from "../context.ts";
import { stepsOf } from "../plan/plan.ts";
import type { JobPlan } from "../protocol/plan.ts";

export function commitMessageOf({ log, plan }: FleetContext, job: JobPlan): string {
  const { message, task } = stepsOf(plan, job);
  return message ?? messageFor(log.job(job).task || task || scriptTitle(log.id));
}

/** Makes a text's first line the subject, with the whole below it if there is more. */
export function messageFor(text: string): string {
  const subject = oneLine(text.split("\n")[0]!, 72);
  return subject === text ? subject : `${subject}\n\n${text}`;
}

/** Stands in for the task of a fleet that has only a script. */
export function scriptTitle(fleet: string): string {
  return `Run the script of fleet ${fleet}`;
}
