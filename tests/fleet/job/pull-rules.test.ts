import { expect, test } from "bun:test";
import { NOTHING_RAN } from "../../../lib/fleet/job/evidence.ts";
import { needOf, withoutLapsedNote } from "../../../lib/fleet/job/pull-needs.ts";
import { mendingOf, obstacleTo } from "../../../lib/fleet/job/pull-rules.ts";
import { BASE, jobAfter, pull } from "./support.ts";

/** A job whose commit c1 was checked, and has these flags. */
const job = (kinds = [], keys = {}) =>
  jobAfter([
    ["job.prepared", { branch: "work", base: BASE, baseBranch: "main" }],
    ["job.committed", {
      commit: "c1",
      findings: { ...NOTHING_RAN, flags: kinds.map((kind) => ({ kind, paths: [] })) },
    }],
    ["job.branched", { branch: "work" }],
  ], keys);

const MERGED_IN = { head: "c2", sameChange: ["c2", "c1"] };
const UNREVIEWED = { approvals: [] };
const NO_REVIEW = { noReview: true };

test.each([
  ["is approved at its head", {}, {}, undefined],
  ["has had a clean merge since", MERGED_IN, {}, undefined],
  ["has had a push since", { head: "c2" }, {}, "since it was approved"],
  ["has had a push after a clean merge", { ...MERGED_IN, head: "c3" }, {}, "since it was approved"],
  ["has an approval for no known commit", { approvals: [{ id: "r1" }] }, {}, "does not show which commit"],
  ["has no approval", UNREVIEWED, {}, "Nobody"],
  ["is helix's checked commit", UNREVIEWED, NO_REVIEW, undefined],
  ["is that commit with a clean merge", { ...UNREVIEWED, ...MERGED_IN }, NO_REVIEW, undefined],
  ["is another commit", { ...UNREVIEWED, head: "c2" }, NO_REVIEW, "not the one that helix has checked"],
  ["is another commit, and approved", { head: "c2", approvals: [{ commit: "c2" }] }, NO_REVIEW, undefined],
  ["points at another base", { base: { is: "other" }, baseBranch: "release" }, NO_REVIEW, "points at release"],
  ["has a rewritten base", { base: { is: "rewritten" } }, NO_REVIEW, "rewritten"],
  ["has lost its record", { doubt: "no_record" }, NO_REVIEW, "hidden record"],
  ["is someone else's", { doubt: "not_own" }, NO_REVIEW, "not this job's"],
  ["is on hold", { heldBy: "alice" }, NO_REVIEW, "alice"],
])("what keeps back a pull request that %s", (_, facts, waivers, reason) => {
  expect(obstacleTo(job(), pull(facts), waivers)?.message).toEqual(reason && expect.stringContaining(reason));
});

test.each([
  [["tests_changed"], [], true],
  [["tests_removed"], ["tests_removed"], false],
  [["flaky"], [], false],
])("with the flags %j and accept %j, whether --no-review needs an approval after all", (flags, accept, isKept) => {
  expect(Boolean(obstacleTo(job(flags, { accept }), pull(UNREVIEWED), NO_REVIEW))).toBe(isKept);
});

test.each(["failed_on_base", "cancelled", "action_required", "missing"])("a check that is %s gets no round", (is) => {
  const state = pull({ checks: "failed", troubles: [{ name: "ci/audit", is }] });
  expect([mendingOf(job(), state), needOf(job(), state)?.why]).toEqual([
    undefined,
    expect.stringContaining("ci/audit"),
  ]);
});

const RED = { checks: "failed", failure: "x" };

test.each([
  [{ needsFor: "checks", failure: "x" }, RED, true],
  [{ needsFor: "checks", failure: "x" }, { ...RED, failure: "y" }, false],
  [{ needsFor: "checks", failure: "x" }, {}, false],
  [{ needsFor: "conflict" }, { conflicts: true }, true],
  [{ needsFor: "conflict" }, RED, false],
  [{ needsFor: "request" }, {}, true],
  [{ needsFor: "revision" }, {}, true],
  // The first records name no cause.
  [{ needs: "Its checks have failed, and a round changed nothing.", failure: "old" }, RED, true],
  [{ needs: "Its checks have failed, and a round changed nothing.", failure: "old" }, {}, false],
  [{ needs: "It conflicts, and the job has no task, and so no agent." }, {}, false],
  [{ needs: "A round stopped with verify_failed." }, {}, true],
  [{ needs: "A revision stopped with gave_up." }, {}, true],
])("whether the note %j holds with %j", (note, facts, holds) => {
  expect(Boolean(withoutLapsedNote(pull(facts, { needs: "Stuck.", ...note })).memory.needs)).toBe(holds);
});
