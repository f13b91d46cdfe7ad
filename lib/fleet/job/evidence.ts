// Answers what has been proved of a job's commit.
import { judgeOf } from "../../core/proof.ts";
import { definedOnly } from "../../util/objects.ts";
import type { Evidence, Findings, Flag, HeldTo, Proof } from "../protocol/evidence.ts";
import type { Steps } from "../protocol/plan.ts";
import { changeOf, type Job } from "./job.ts";

/** A judge is told this much of what each round was asked. */
export const MAX_ASKED_CHARS = 2000;

export const NOTHING_RAN: Findings = { test: null, verify: null, judge: null, flags: [], heldTo: {} };

/** Returns the evidence of the last commit that helix checked. An adopted pull request may have none. */
export function evidenceOf(job: Job): Evidence | undefined {
  return changeOf(job) && job.summary.evidence;
}

export function proofOf(job: Job): Proof | null {
  const change = changeOf(job);
  if (!change) return null;
  const { commit, test, verify, judge } = job.summary.evidence ?? { ...NOTHING_RAN, commit: change.commit };
  return { commit, test, verify, judge };
}

/** Returns the flags about tests or checks that the job's `accept` does not name. */
export function unacceptedFlags(job: Job): Flag[] {
  const { accept = [] } = job.plan.steps;
  return evidenceOf(job)?.flags.filter(({ kind }) => kind !== "flaky" && !accept.includes(kind)) ?? [];
}

/** Gives the keys in one form, so that two ways of writing the same compare as equal. */
export function heldTo({ test, verify, judge }: Steps): HeldTo {
  return definedOnly({ test: test || undefined, verify, judge: judgeOf(judge) });
}

/** Tells whether the job's commit was held to the `test`, `verify` and `judge` that its plan has now. */
export function isProvedAsPlanned(job: Job): boolean {
  return Bun.deepEquals(evidenceOf(job)?.heldTo ?? {}, heldTo(job.plan.steps));
}
