// Groups a fleet's failures by what they say.
import { causeOf } from "../../core/error-codes.ts";
import type { ErrorInfo } from "../../core/protocol/outcome.ts";
import { isPass, pickFailures } from "../../proof/failures.ts";
import type { JobReport } from "../protocol/report.ts";

const MAX_SHOWN_CHARS = 1200;

export interface FailureGroup {
  code: string;
  /** The failing lines of the first job's message. The others differ only in their own names, paths and times. */
  message: string;
  jobs: JobReport[];
}

/** What differs between two failures with one cause. */
const INCIDENTAL = new RegExp(
  [
    /\d{4}-\d\d-\d\d[T ][\d:._]+Z?|\d[\d.]* ?ms\b|(?:\d\.\d+|(?<=\b(?:in|after|took) )\d+) ?s\b|duration_ms:? [\d.]+/,
    /\b(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{7,}\b|\breq_\w+/,
    /\b\d+ (?:passed|passing|pass|total|lines? left out)\b|\b(?:pass|tests) \d+$|(?<=^\s*not ok )\d+|^1\.\.\d+$/,
    /(?<=The whole output is in )\S+/,
  ].map(({ source }) => source).join("|"),
  "gm",
);
/** A word in any script, or one other character, since a sign may be all that tells two failures apart. */
const WORD = /[\p{L}\p{N}_.-]*[\p{L}\p{N}_]|\S/gu;

/** Returns the jobs that carry an error, by cause, the commonest first. */
export function failureGroups(jobs: JobReport[]): FailureGroup[] {
  const failed = jobs.flatMap((job) => job.error ? { job, error: job.error, words: wordsOf(job, job.error) } : []);
  // A job may be named like a word that all the messages have, so its name is left out only of a message of its own.
  const alike = Map.groupBy(failed, ({ words }) => words.join(" "));
  const groups = Map.groupBy(failed, ({ job: { name }, words }) => {
    const isShared = alike.get(words.join(" "))?.length !== 1;
    return words.filter((word) => isShared || word !== name && word !== `${name}.git`).join(" ");
  });
  return [...groups.values()].flatMap((members) => {
    const [first] = members;
    return first
      ? { code: first.error.code, message: failingLines(first.error), jobs: members.map(({ job }) => job) }
      : [];
  }).sort((a, b) => b.jobs.length - a.jobs.length);
}

/** The first line says what was run, and the rest is its output. */
function failingLines({ message }: ErrorInfo): string {
  const [first, ...rest] = withoutPasses(message);
  return [first, pickFailures(rest.join("\n"), MAX_SHOWN_CHARS)].join("\n").trimEnd();
}

function withoutPasses(message: string): string[] {
  return message.split("\n").filter((line, at) => !at || !isPass(line));
}

function wordsOf({ clone, repo }: JobReport, error: ErrorInfo): string[] {
  // The message of a spent budget gives the spend at the moment when each job stopped.
  if (causeOf(error) === "budget") return [error.code];
  const lines = withoutPasses(error.message).join("\n");
  const withoutPaths = [clone, repo].reduce((text: string, path) => path ? text.replaceAll(path, "") : text, lines);
  return [error.code, ...withoutPaths.replace(INCIDENTAL, "").match(WORD) ?? []];
}
