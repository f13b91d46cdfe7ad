// Sums up what a job's work was made from, and what its pull request was written from, so that a change can be told.
import { oneLine } from "../../util/text.ts";
import type { Wording } from "../protocol/job.ts";
import { MAX_TITLE_CHARS, titleOf } from "./commit-message.ts";
import { type Job, wantedDelivery } from "./job.ts";
import type { PlannedJob } from "./planned.ts";

export function fingerprintOf(value: unknown): string {
  return Bun.SHA256.hash(JSON.stringify(value), "hex").slice(0, 16);
}

/** Line endings, and blank space around a text, differ between editors and change nothing. */
export function inputsOf({ steps, files }: PlannedJob, task = steps.task): string {
  return fingerprintOf([task, steps.script, files].map((text) => text?.replaceAll("\r\n", "\n").trim() ?? ""));
}

export function stepsOf({ plan }: Job): string {
  return fingerprintOf([inputsOf(plan), Object.entries(plan.steps).toSorted(([a], [b]) => a.localeCompare(b))]);
}

/** The title and the body are given as fingerprints, since this goes into the pull request's hidden record. */
export function wordingOf(job: Job): Wording {
  const { body, labels = [], reviewers = [], draft = false } = wantedDelivery(job).pr ?? {};
  const { inputs } = job.summary;
  return {
    title: fingerprintOf(oneLine(titleOf(job), MAX_TITLE_CHARS)),
    body: fingerprintOf([body?.trim(), inputs]),
    labels: labels.toSorted(),
    reviewers: reviewers.toSorted(),
    draft,
  };
}
