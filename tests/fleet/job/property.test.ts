// Plays the real commands' goals against a model of a forge, through any order of commands, kills, failures and people.
import { expect, test } from "bun:test";
import fc from "fast-check";
import { mergeCommand, syncCommand } from "../../../lib/fleet/commands/pulls.ts";
import { deliverCommand, rejectCommand, reviseCommand } from "../../../lib/fleet/commands/review.ts";
import { resumeCommand } from "../../../lib/fleet/commands/run.ts";
import { applyToJob } from "../../../lib/fleet/job/apply.ts";
import { decide, isWorthWatching } from "../../../lib/fleet/job/decide.ts";
import { changeOf, isInFirstRound, pullOf, roundOf } from "../../../lib/fleet/job/job.ts";
import { afterPush, afterRound } from "../../../lib/fleet/pulls/memory.ts";
import { holds } from "../../support/property.ts";
import { BASE, jobAfter, pull, record, stop } from "./support.ts";

const input = { options: { settings: {} } };
const COMMANDS = {
  resume: resumeCommand(input),
  resumeByName: resumeCommand(input, ["a"]),
  deliver: deliverCommand(undefined, { pr: {} }),
  revise: reviseCommand(undefined, "More."),
  reject: rejectCommand(undefined),
  sync: syncCommand(undefined, {}),
  merge: mergeCommand(undefined, {}),
};
const MOST_ACTIONS = 25;

class World {
  job = jobAfter([]);
  /** What really is on the forge. `approved` is false from when an agent changes the branch until the next approval. */
  forge = null;
  isRevisionOwed = false;
  count = 0;

  record(type, data) {
    this.job = record(this.job, [type, data]);
  }

  store(changes) {
    this.record("pull.updated", { pr: { ...pullOf(this.job), ...changes } });
  }

  /** `fates` says how each action goes: well, with a failure of either kind, or with a kill just before it. */
  command(name, fates) {
    const command = COMMANDS[name];
    const fleet = { jobs: new Map([["a", this.job]]) };
    const preview = { before: fleet, after: fleet };
    const isRefused = name === "revise" && this.job.work.is === "open" ||
      ["revise", "reject"].includes(name) && this.forge && this.forge.state !== "open";
    if (isRefused || !command.choose(preview).length) return;
    this.job = (command.wishesFor?.(this.job, preview) ?? []).reduce(applyToJob, this.job);
    if (name === "revise") this.isRevisionOwed = true;

    const view = { goal: command.goal, taken: new Set() };
    for (let step = 0, action; "do" in (action = decide(this.job, view)); step++) {
      expect(step, "a command must end").toBeLessThan(MOST_ACTIONS);
      const fate = fates[step] ?? "well";
      if (fate === "killed") return;
      view.taken.add(action.do);
      if (fate === "well") this[action.do](action, view);
      else if (!this.fail(action, fate)) return;
    }
  }

  fail(action, code) {
    if (action.do === "work" || action.do === "finish") {
      this.record(isInFirstRound(this.job) ? "job.stopped" : "round.stopped", stop(code));
      return true;
    }
    if (action.do === "push" || action.do === "open") {
      this.record("delivery.failed", { error: { code: "forge_failed" } });
    }
  }

  retryRound() {
    this.record(isInFirstRound(this.job) ? "job.retried" : "round.retried");
  }

  work() {
    const isFirst = isInFirstRound(this.job);
    if (isFirst) this.record("job.prepared", { branch: "work", base: BASE });
    else this.record("round.prepared", { start: this.forge?.head ?? changeOf(this.job).commit });
    this.record(isFirst ? "job.committed" : "round.committed", { commit: `c${++this.count}`, by: "agent" });
  }

  finish({ round }) {
    const { forge } = this;
    if (forge?.state === "open" && pullOf(this.job)) {
      const head = round.result.commit;
      const memory = afterRound(pullOf(this.job).memory, round, forge.approvals.map(({ id }) => id));
      Object.assign(forge, { head, approved: false, checks: "none", requests: [], conflicts: false });
      this.store({ head, memory, checks: "none", requests: [], conflicts: false });
    }
    if (round.request.cause === "revise") this.isRevisionOwed = false;
    this.record(round.request.cause === "first" ? "job.branched" : "round.finished", { branch: "work" });
  }

  dropRound() {
    if (this.forge.state !== "open") this.isRevisionOwed = false;
    this.record("round.dropped");
  }

  push() {
    expect(this.isRevisionOwed, "a commit that is to be revised was pushed").toBe(false);
    this.record("job.pushed");
  }

  open({ delivery: { commit: head } }) {
    this.forge = {
      state: "open",
      head,
      checks: "none",
      approvals: [],
      requests: [],
      conflicts: false,
      approved: false,
    };
    this.record("pull.updated", { pr: pull({ head, checks: "none", approvals: [] }, { ownHeads: [head] }) });
  }

  observe({ pull: { memory }, fully }, view) {
    const { approved: _, ...seen } = structuredClone(this.forge);
    this.store({ ...seen, failure: seen.head, memory: afterPush(memory, seen.head) });
    view.seen = fully ? "full" : "quick";
  }

  startRound({ pull: { head, requests, failure }, mending }) {
    this.record("round.started", { cause: "sync", subject: "Mend", head, requests, failure, ...mending });
  }

  giveUp({ pull: { memory }, round }, view) {
    this.forge.requests = [];
    this.store({ memory: afterRound(memory, round, [], "A round stopped."), requests: [] });
    view.seen = undefined;
  }

  askPerson({ pull: { memory }, needs }, view) {
    this.forge.requests = [];
    this.store({ memory: { ...memory, needs } });
    view.seen = undefined;
  }

  answerPushed() {}

  merge() {
    const { forge, job, isRevisionOwed } = this;
    const facts = { ...forge, isRevisionOwed, isWanted: Boolean(changeOf(job)), isAtWork: job.work.is === "open" };
    const ready = { state: "open", approved: true, checks: "passed", requests: [], conflicts: false };
    expect(facts).toMatchObject({ ...ready, isRevisionOwed: false, isWanted: true, isAtWork: false });
    forge.state = "merged";
    this.store({ state: "merged" });
  }

  discard() {
    if (this.forge?.state === "open") this.store({ state: this.forge.state = "closed" });
    this.record("job.discarded");
  }

  restart() {
    Object.assign(this, { forge: null, isRevisionOwed: false });
    this.record("job.restarted");
  }

  person(deed) {
    const { forge } = this;
    if (forge?.state !== "open") return;
    if (deed === "approve") {
      Object.assign(forge, { approved: true, approvals: [{ id: `r${++this.count}`, commit: forge.head }] });
    }
    if (deed === "pass" || deed === "fail") forge.checks = `${deed}ed`;
    if (deed === "ask") forge.requests.push(`q${++this.count}`);
    if (deed === "conflict") forge.conflicts = true;
    if (deed === "close") forge.state = "closed";
  }
}

const weighted = (weights) =>
  fc.constantFrom(...Object.entries(weights).flatMap(([value, times]) => Array(times).fill(value)));
const fates = fc.array(weighted({ well: 8, killed: 1, unavailable: 1, gave_up: 1 }), { maxLength: 6 });
const commands = weighted({ resume: 2, resumeByName: 1, deliver: 2, revise: 2, reject: 1, sync: 5, merge: 3 });
const deeds = weighted({ approve: 5, pass: 5, fail: 1, ask: 1, conflict: 1, close: 1 });
const steps = fc.array(fc.oneof(fc.tuple(commands, fates), fc.tuple(deeds)), { maxLength: 40, size: "max" });

function play(script) {
  const world = new World();
  for (const [name, fates] of [["resume", []], ...script]) fates ? world.command(name, fates) : world.person(name);
  return world;
}

test("no order of commands, kills and people merges what was not approved, or delivers what is to be revised", () => {
  let merges = 0;
  holds(fc.property(steps, (script) => void (merges += play(script).forge?.state === "merged")));
  expect(merges).toBeGreaterThan(20);
});

test("a watch ends once checks pass and people approve, whatever came before", () => {
  holds(fc.property(steps, (script) => {
    const world = play(script);
    const isFollowed = () => COMMANDS.sync.choose({ after: { jobs: new Map([["a", world.job]]) } }).length > 0;
    for (let pass = 0; pass < 3; pass++) {
      for (const deed of ["pass", "approve"]) world.person(deed);
      world.command("sync", []);
    }
    expect(isFollowed() && isWorthWatching(world.job), JSON.stringify(roundOf(world.job))).toBe(false);
  }));
});
