import { expect, test } from "bun:test";
import { mergeCommand, syncCommand } from "../../../lib/fleet/commands/pulls.ts";
import { deliverCommand, rejectCommand, reviseCommand } from "../../../lib/fleet/commands/review.ts";
import { resumeCommand } from "../../../lib/fleet/commands/run.ts";
import { decide, isWorthWatching } from "../../../lib/fleet/job/decide.ts";
import { unpaced } from "../../../lib/fleet/job/pace.ts";
import { BASE, jobAfter, pull, stop } from "./support.ts";

const input = { options: { settings: {} } };
const GOALS = {
  "status": { actions: [] },
  "resume": resumeCommand(input).goal,
  "resume --job": resumeCommand(input, ["a"]).goal,
  "deliver": deliverCommand(undefined, {}).goal,
  "revise": reviseCommand(undefined, "More.").goal,
  "reject": rejectCommand(undefined).goal,
  "sync": syncCommand(undefined).goal,
  "sync --merge": syncCommand(undefined, {}).goal,
  "merge": mergeCommand(undefined, {}).goal,
  "merge --no-review": mergeCommand(undefined, { noReview: true }).goal,
};

const PREPARED = [["job.prepared", { branch: "work", base: BASE, baseBranch: "main" }]];
const COMMITTED = [...PREPARED, ["job.committed", { commit: "c1", by: "agent" }]];
const CHANGED = [...COMMITTED, ["job.branched", { branch: "work" }]];
const PUSHED = [...CHANGED, ["job.pushed"]];
const opened = (...changes) => [...PUSHED, ["pull.updated", { pr: pull(...changes) }]];
const REVISE = ["round.started", { cause: "revise", message: "More.", subject: "More." }];
const MEND = ["round.started", { cause: "sync", subject: "Mend", head: "c1", failure: "x" }];
const RED = { checks: "failed", failure: "x", troubles: [{ name: "ci", is: "failed" }] };
const RERUN = { rerun: { head: "c1", checks: ["ci"] } };
const STUCK = { ...RERUN, failure: "x", needs: "Stuck.", needsFor: "checks" };
const TOLD = { ...RED, told: ["needs:checks:c1"] };
const DELIVER = ["delivery.requested", { options: {} }];
const published = (state) => ["job.published", { published: { command: "tell", state } }];
const failed = (code, more) => ["delivery.failed", { error: { code, message: code, ...more } }];
const PR = { push: true, pr: {} };
const SEEN = { seen: "full" };

/** Gives a decision in one word: the action, the reason for waiting, or "done". */
function decided(command, events, { seen, taken = [], lacksBudget, ...keys } = {}) {
  const decision = decide(jobAfter(events, keys), {
    goal: GOALS[command],
    pace: unpaced(new Map()),
    taken: new Set(taken),
    seen,
    lacksBudget,
  });
  return decision.do ?? decision.wait?.reason ?? "done";
}

const CASES = {
  "a first round": [
    ["resume", [], {}, "work"],
    ["status", [], {}, "needs_resume"],
    ["deliver", PREPARED, {}, "needs_resume"],
    ["resume", COMMITTED, {}, "finish"],
    ["resume", CHANGED, {}, "done"],
    ["resume", [...PREPARED, ["job.skipped"]], PR, "done"],
    ["resume", [...PREPARED, ["job.committed", { commit: null }]], PR, "done"],
    ["resume", [["job.stopped", stop("verify_failed")]], {}, "retryRound"],
    ["resume", [["job.stopped", stop("verify_failed")]], { taken: ["work"] }, "needs_person"],
    ["resume", [["job.stopped", stop("verify_failed")]], { lacksBudget: true }, "needs_person"],
    ["resume", [["job.stopped", stop("unavailable")]], { taken: ["work"] }, "needs_resume"],
    ["resume", [...COMMITTED, ["job.stopped", stop("branch_exists")], ["job.retried"]], {}, "finish"],
  ],
  "delivery": [
    ["resume", CHANGED, { push: true }, "push"],
    ["resume", CHANGED, { branch: "other", push: true }, "renameBranch"],
    ["resume", PUSHED, { branch: "other" }, "done"],
    ["resume", PUSHED, PR, "open"],
    ["resume", PUSHED, { push: false, pr: {} }, "done"],
    ["resume", opened({ assigned: false }), PR, "open"],
    ["resume", [...CHANGED, DELIVER], {}, "push"],
    ["resume", [...CHANGED, DELIVER, ["delivery.requested", { options: null }]], {}, "done"],
    ["sync", [...PUSHED, ["delivery.requested", { options: { pr: {} } }]], {}, "open"],
    ["resume", [...CHANGED, failed("push_failed")], { push: true }, "needs_resume"],
    ["resume", [...CHANGED, failed("no_forge")], PR, "needs_person"],
    ["resume", CHANGED, { publish: "tell" }, "done"],
    ["resume", PUSHED, { publish: "tell" }, "publish"],
    ["resume", [...PUSHED, published("started")], { publish: "tell" }, "markPublishUnknown"],
    ["resume --job", [...PUSHED, published("started")], { publish: "tell" }, "publish"],
    ["resume --job", [...PUSHED, published("done")], { publish: "tell" }, "done"],
    ["resume --job", [...PUSHED, published("done")], { publish: "other" }, "publish"],
    ["resume", [...PUSHED, published("done")], { publish: "other" }, "done"],
  ],
  "a revision": [
    ["revise", [...CHANGED, REVISE], {}, "work"],
    ["deliver", [...CHANGED, REVISE], { push: true }, "needs_resume"],
    ["deliver", [...CHANGED, REVISE, ["round.stopped", stop("verify_failed")]], { push: true }, "needs_person"],
    ["resume", [...CHANGED, REVISE, ["round.stopped", stop("verify_failed")]], { push: true }, "needs_person"],
    ["resume --job", [...CHANGED, REVISE, ["round.stopped", stop("verify_failed")]], {}, "retryRound"],
    ["resume", [...CHANGED, REVISE, ["round.stopped", stop("max_steps", "limit")]], {}, "retryRound"],
    [
      "resume",
      [...CHANGED, DELIVER, REVISE, ["round.prepared", { start: "c1" }], ["round.committed", { commit: "c2" }], [
        "round.finished",
      ]],
      {},
      "done",
    ],
    ["merge", [...opened(), REVISE], SEEN, "needs_sync"],
    ["merge", [...opened(), REVISE, ["round.stopped", stop("sigint", "cancelled")]], SEEN, "needs_sync"],
    ["merge --no-review", [...opened(), REVISE, ["round.stopped", stop("gave_up")]], SEEN, "needs_person"],
    ["sync --merge", [...opened(), REVISE, ["round.stopped", stop("gave_up")]], SEEN, "askPerson"],
    ["sync", [...opened({ state: "closed" }), REVISE], SEEN, "dropRound"],
    ["revise", [...opened({ state: "closed" }), REVISE], {}, "work"],
  ],
  "a rejection": [
    ["reject", [...CHANGED, ["job.rejected"]], {}, "discard"],
    ["reject", [...COMMITTED, ["job.rejected"]], {}, "discard"],
    ["resume", [...opened(), ["job.rejected"]], PR, "discard"],
    ["sync --merge", [...opened(), ["job.rejected"]], SEEN, "needs_resume"],
    ["resume", [...CHANGED, ["job.rejected"], ["job.discarded"]], PR, "done"],
    ["resume --job", [...CHANGED, ["job.rejected"], ["job.discarded"]], {}, "restart"],
    ["resume --job", [["job.rejected"], ["job.restarted"]], {}, "work"],
  ],
  "a pull request": [
    ["status", opened(), {}, "ready"],
    ["sync --merge", opened(), {}, "observe"],
    ["sync --merge", opened(), { seen: "quick" }, "observe"],
    ["sync --merge", opened(), SEEN, "merge"],
    ["sync --merge", opened(), { ...SEEN, taken: ["work", "finish"] }, "ready"],
    ["sync --merge", opened({ refusal: "No." }), { ...SEEN, taken: ["merge"] }, "waiting_for_review"],
    ["sync", opened(), SEEN, "ready"],
    ["sync", opened({ state: "merged" }), {}, "checkMerge"],
    ["sync", opened({ state: "merged" }), { taken: ["checkMerge"] }, "done"],
    ["sync", opened({ state: "closed" }), {}, "observe"],
    ["merge", opened({ checks: "pending" }), SEEN, "waiting_for_checks"],
    ["merge", opened({ approvals: [] }), SEEN, "waiting_for_review"],
    ["merge --no-review", opened({ approvals: [] }), SEEN, "merge"],
    ["merge", opened({ conflicts: true }), SEEN, "needs_sync"],
    ["sync", opened({ conflicts: true }), SEEN, "startRound"],
    ["sync", opened({ behind: true }), SEEN, "startRound"],
    ["sync", opened({ behind: true, approvals: [] }), SEEN, "waiting_for_review"],
    ["sync", opened(RED), { seen: "quick" }, "observe"],
    ["sync", opened(RED), SEEN, "rerunChecks"],
    ["sync", opened(RED, RERUN), SEEN, "startRound"],
    ["sync", opened({ ...RED, conflicts: true }), SEEN, "startRound"],
    ["sync", opened(RED, RERUN), { ...SEEN, task: undefined, script: "true" }, "askPerson"],
    ["sync", opened(RED, { ...RERUN, modelRounds: 3 }), SEEN, "askPerson"],
    ["sync", opened(RED, { failure: "x" }), SEEN, "askPerson"],
    ["sync", opened(RED, STUCK), { ...SEEN, taken: ["work", "finish"] }, "askPerson"],
    ["sync", opened(TOLD, STUCK), { seen: "quick" }, "needs_person"],
    ["sync --merge", opened({ doubt: "not_own", requests: ["q"] }), SEEN, "needs_person"],
    ["sync --merge", opened({ doubt: "no_record", conflicts: true }), SEEN, "askPerson"],
    ["sync --merge", opened({ heldBy: "alice", ...RED, requests: ["q"] }), SEEN, "held"],
    ["sync", [...opened({ ...RED, heldBy: "alice" }), MEND], SEEN, "held"],
    ["sync --merge", opened({ queue: "queued", behind: true }), SEEN, "in_queue"],
    ["sync", opened({ queue: "queued", heldBy: "alice" }), SEEN, "leaveQueue"],
    ["revise", [...opened({ queue: "queued" }), REVISE], {}, "leaveQueue"],
    ["status", opened({ blocked: "No." }), {}, "waiting_for_review"],
    ["sync --merge", opened({ blocked: "No.", refusal: "No." }), { seen: "quick" }, "waiting_for_review"],
    ["sync --merge", opened({ needsRebase: "c1" }), SEEN, "merge"],
    ["sync --merge", opened({ needsRebase: "c1" }), { ...SEEN, taken: ["merge"] }, "askPerson"],
    ["sync --merge", [...opened(), MEND, ["round.stopped", stop("gave_up")]], SEEN, "dropRound"],
    ["sync", opened({ requests: ["q"] }, { needs: "Stuck.", modelRounds: 3 }), SEEN, "startRound"],
    ["sync", opened({ requests: ["q"] }, { actedOn: ["q"] }), SEEN, "answerPushed"],
    ["sync", [...opened(RED), MEND], SEEN, "work"],
    ["sync", [...opened(), MEND], SEEN, "dropRound"],
    ["sync", [...opened({ ...RED, head: "theirs" }), MEND], SEEN, "dropRound"],
    ["sync", [...opened(RED), MEND, ["round.stopped", stop("auth")]], SEEN, "retryRound"],
    ["sync", [...opened(RED), MEND, ["round.stopped", stop("gave_up")]], SEEN, "giveUp"],
    ["sync", [...opened(TOLD, STUCK), MEND, ["round.stopped", stop("gave_up")]], SEEN, "needs_person"],
  ],
};

for (const [subject, cases] of Object.entries(CASES)) {
  test(`what is decided for ${subject}`, () => {
    const describe = ([command, events, view], result) =>
      `${command}: ${events.map(([type]) => type)} ${JSON.stringify(view)} → ${result}`;
    expect(cases.map((row) => describe(row, decided(...row)))).toEqual(cases.map((row) => describe(row, row[3])));
  });
}

test.each([
  ["waits for a review", opened({ approvals: [] }), true],
  ["is merged", opened({ state: "merged" }), false],
  ["needs a person", opened({}, { needs: "Stuck." }), false],
  ["met a forge that was down", [...PUSHED, failed("forge_failed")], true],
  ["was refused by the forge", [...PUSHED, failed("forge_failed", { isRefusal: true })], false],
  ["can no longer be read", opened({ error: { code: "forge_failed", message: "", isRefusal: true } }), false],
  ["has a failed revision", [...opened(), REVISE, ["round.stopped", stop("gave_up")]], false],
])("whether a watch waits for a job that %s", (_, events, isWatched) => {
  expect(isWorthWatching(jobAfter(events, PR), unpaced(new Map()))).toBe(isWatched);
});
