// Puts a job's evidence into words, for its pull request.
import { namePaths } from "../../core/change.ts";
import { clip, oneLine } from "../../util/text.ts";
import { evidenceOf } from "../job/evidence.ts";
import type { Job } from "../job/job.ts";
import { FLAG_MEANINGS } from "../protocol/evidence.ts";
import { fenced } from "./text.ts";

const MAX_COMMAND_CHARS = 4000;

/** Returns the part of a pull request's body that says what ran on its commit. */
export function proofSection(job: Job): string {
  const evidence = evidenceOf(job);
  if (!evidence) return "It is not known which checks have run.";
  const { commit, test, verify, judge, flags } = evidence;
  const flagLines = flags.map(({ kind, paths }) =>
    [`${kind}: ${FLAG_MEANINGS[kind]}.`, namePaths(paths)].join(" ").trim()
  );
  const parts: [heading: string, text: string | null][] = [
    ["The project's tests passed:", test && clip(test, MAX_COMMAND_CHARS)],
    ["This check passed:", verify && clip(verify, MAX_COMMAND_CHARS)],
    ["A second model reviewed the change, and passed it:", judge && `${judge.model}: ${oneLine(judge.reason, 1000)}`],
    ["Look closely at these:", flagLines.join("\n")],
  ];
  return [
    test || verify || judge ? `On commit ${commit}:` : "No check was run.",
    ...parts.flatMap(([heading, text]) => text ? [heading, fenced(text)] : []),
  ].join("\n\n");
}
