// Groups a fleet's failures by what they say. It does no I/O, so that the dashboard can use it too.
import { causeOf } from "../../core/error-codes.ts";
import type { JobReport } from "../protocol/report.ts";

export interface FailureGroup {
  code: string;
  /** The first job's message. The others differ from it only in their own names, paths and figures. */
  message: string;
  jobs: JobReport[];
}

/** Times, durations, commits and request ids, which differ between two failures with one cause. */
const INCIDENTAL = /\d{4}-\d\d-\d\d[T ][\d:._]+Z?|\d[\d.]* ?(ms|s)\b|\b[0-9a-f]{7,}\b|\breq_\w+/g;

/** Returns the jobs that carry an error, by cause, the commonest first. */
export function failureGroups(jobs: JobReport[]): FailureGroup[] {
  const failed = jobs.filter((job) => job.error);
  // A job may be named like a word that all the messages have, so its name is left out only of a message of its own.
  const alike = Map.groupBy(failed, (job) => wordsOf(job).join(" "));
  const keyOf = (job: JobReport): string => {
    const words = wordsOf(job);
    const isShared = alike.get(words.join(" "))!.length > 1;
    return words.filter((word) => isShared || word !== job.name && word !== `${job.name}.git`).join(" ");
  };
  const groups = Map.groupBy(failed, keyOf).values();
  return [...groups].map((jobs) => ({ ...jobs[0]!.error!, jobs })).sort((a, b) => b.jobs.length - a.jobs.length);
}

function wordsOf({ error, clone, repo }: JobReport): string[] {
  const { code, message } = error!;
  // The message of a spent budget gives the spend at the moment when each job stopped.
  if (causeOf({ code, message }) === "budget") return [code];
  const withoutPaths = [clone, repo].reduce((text: string, path) => path ? text.replaceAll(path, "") : text, message);
  return [code, ...withoutPaths.replace(INCIDENTAL, "").split(/[^\w.-]+/)];
}
