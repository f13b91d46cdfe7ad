// Groups a fleet's failures by what they say. It does no I/O, so that the dashboard can use it too.
import type { JobReport } from "./protocol/report.ts";

export interface FailureGroup {
  code: string;
  /** The first job's message. The others differ from it only in their own names, paths and figures. */
  message: string;
  jobs: JobReport[];
}

/** Times, durations, commits and request ids, which differ between two failures with one cause. */
const INCIDENTAL = /\d{4}-\d\d-\d\d[T ][\d:._]+Z?|\d[\d.]* ?(ms|s)\b|\b[0-9a-f]{7,}\b|\breq_\w+/g;
/** The message of a spent budget gives the spend at the moment when each job stopped. */
const BUDGET_CODES = ["max_cost", "max_tokens"];

/** Returns the jobs that carry an error, by cause, the commonest first. */
export function failureGroups(jobs: JobReport[]): FailureGroup[] {
  const groups = Map.groupBy(jobs.filter((job) => job.error), causeOf).values();
  return [...groups].map((jobs) => ({ ...jobs[0]!.error!, jobs })).sort((a, b) => b.jobs.length - a.jobs.length);
}

function causeOf({ error, clone, repo, name }: JobReport): string {
  const { code, message } = error!;
  if (BUDGET_CODES.includes(code)) return code;
  const withoutPaths = [clone, repo].reduce((text: string, path) => path ? text.replaceAll(path, "") : text, message);
  const words = withoutPaths.replace(INCIDENTAL, "").split(/[^\w.-]+/);
  return [code, ...words.filter((word) => word !== name && word !== `${name}.git`)].join(" ");
}
