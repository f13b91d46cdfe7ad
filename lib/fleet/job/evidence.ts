// Answers what has been proved of a job's commit.
import { judgeOf } from "../../core/proof.ts";
import type { Evidence, Findings, Flag, Proof } from "../protocol/evidence.ts";
import type { Steps } from "../protocol/plan.ts";
import { changeOf, type Job } from "./job.ts";

/** A judge is told this much of what each round was asked. */
export const MAX_ASKED_CHARS = 2000;

export const NOTHING_RAN: Findings = { test: null, verify: null, judge: null, flags: [] };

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

/** Returns a digest of these keys, or nothing if none is set. It is published, and a command may hold a secret. */
export function heldTo({ test, verify, judge }: Steps): string | undefined {
  if (!test && !verify && !judge) return undefined;
  const { model, criteria } = judgeOf(judge) ?? {};
  return Bun.SHA256.hash(JSON.stringify([test || null, verify, Boolean(judge), model, criteria]), "hex").slice(0, 20);
}

/** Tells whether the job's commit was held to the `test`, `verify` and `judge` that its plan has now. */
export function isProvedAsPlanned(job: Job): boolean {
  return evidenceOf(job)?.heldTo === heldTo(job.plan.steps);
}
