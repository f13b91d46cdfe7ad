// Brings a pull request's title, body, labels, reviewers and draft into line with the fleet's keys.
import type { Assignment, Changes } from "../../forge/forge.ts";
import { hasLapsedFailure } from "../job/differences.ts";
import { fingerprintOf, wordingOf } from "../job/fingerprints.ts";
import { wantedDelivery } from "../job/job.ts";
import { pullBody, pullTitle } from "../pulls/body.ts";
import { JobPull } from "../pulls/job-pull.ts";
import { withMemory } from "../pulls/memory.ts";
import { type ActionDefinition, always } from "./action.ts";

/** It changes only what the keys have changed, so what a person has done to the rest stays. */
export const edit: ActionDefinition<"edit"> = {
  lane: "remote",
  part: "pull",
  needs: always("pr", "has a pull request to edit"),
  async run(context, job, { pull: state }) {
    const wording = wordingOf(job);
    const { wording: before = wording } = job.summary;
    const stored = new JobPull(context, job, state);
    const { forge, pull, memory } = await stored.fetch();
    const changes: Changes = {};
    const isOwnTitle = fingerprintOf(pull.title) === before.title;
    if (isOwnTitle && wording.title !== before.title) changes.title = pullTitle(context, job);
    if (wording.draft !== before.draft) changes.draft = wording.draft;
    if (wording.body !== before.body) {
      changes.body = withMemory(await pullBody(context, job, wantedDelivery(job).pr ?? {}), memory);
    }
    if (Object.keys(changes).length) await forge.edit(pull, changes);

    const warnings = [
      ...await forge.unassign(pull, onlyIn(before, wording)),
      ...await forge.assign(pull, onlyIn(wording, before)),
    ];
    for (const warning of warnings) context.watcher.warn?.(`${job.name}: ${warning}`);
    const lapsed = hasLapsedFailure(job) && { needs: undefined, needsFor: undefined, failedWith: undefined };
    await stored.remember((memory) => ({ ...memory, ...lapsed, wording }));
  },
};

function onlyIn(one: Assignment, other: Assignment): Assignment {
  return {
    labels: one.labels.filter((label) => !other.labels.includes(label)),
    reviewers: one.reviewers.filter((login) => !other.reviewers.includes(login)),
  };
}
