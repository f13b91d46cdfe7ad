// Plays the real commands, decisions, readings and actions against a model of git and a forge, through any order of
// commands, kills, failures and people. Only the agent's work is made up.
import { expect, test } from "bun:test";
import fc from "fast-check";
import { Failure } from "../../../lib/core/errors.ts";
import { ACTIONS } from "../../../lib/fleet/actions/table.ts";
import { recordFailure } from "../../../lib/fleet/actions/failures.ts";
import { mergeCommand, syncCommand } from "../../../lib/fleet/commands/pulls.ts";
import { deliverCommand, rejectCommand, reviseCommand } from "../../../lib/fleet/commands/review.ts";
import { resumeCommand } from "../../../lib/fleet/commands/run.ts";
import { decide, isWorthWatching } from "../../../lib/fleet/job/decide.ts";
import { changeOf, isPushed, pullOf, roundOf } from "../../../lib/fleet/job/job.ts";
import { unpaced } from "../../../lib/fleet/job/pace.ts";
import { adoptPull } from "../../../lib/fleet/pulls/adopt.ts";
import { holds } from "../../support/property.ts";
import { ModelForge, ModelGit } from "./model-forge.ts";
import { jobAfter, record } from "./support.ts";

const input = { options: { settings: {} } };
const COMMANDS = {
  resume: resumeCommand(input),
  resumeByName: resumeCommand(input, ["a"]),
  deliver: deliverCommand(undefined, { pr: {} }),
  revise: reviseCommand(undefined, "More."),
  reject: rejectCommand(undefined),
  sync: syncCommand(undefined, {}),
  merge: mergeCommand(undefined, {}),
  mergeNoReview: mergeCommand(undefined, { noReview: true }),
};
const KEYS = { push: true, pr: {} };
const PACE = unpaced(new Map());
const MOST_ACTIONS = 25;

class Killed extends Error {}

class World {
  git = new ModelGit();
  forge = new ModelForge(this.git, () => this.checkMerge());
  job = jobAfter([], KEYS);
  /** What really happened, which helix must work out: the changes that were approved, and those that it has checked. */
  approved = [];
  checked = [];
  everInBase = new Set(["readme", "secret"]);
  heads = [];
  isHeld = false;
  isRevisionOwed = false;
  /** What is to happen at a call to git or the forge, by its number within the command. */
  accidents = new Map();
  calls = 0;

  constructor() {
    const { git } = this;
    git.branches.set("main", git.commit([], this.everInBase));
    git.branches.set("release", git.branches.get("main"));
    const forge = this.remote(this.forge);
    const site = { name: "lab", hasCredentials: true };
    const place = { site, repo: "acme/a" };
    const source = { git: this.remote(git, ["outlivingHelix"]), remote: "/origin" };
    const sources = {
      open: () => source,
      remoteOf: () => source.remote,
      tipOf: (_, branch) => git.branches.get(branch),
      fetchTip: (_, branch) => git.branches.get(branch),
      holds: (_, tip, commit) => git.isAncestor(commit, tip),
      headsOf: () => ({ branches: git.branches, defaultBranch: "main" }),
      relate() {},
      deepen() {},
      ifPresent() {},
    };
    this.context = {
      log: { id: "f", job: () => this.job, record: (...event) => this.job = record(this.job, event) },
      plan: { uid: "0", branch: "work", ...KEYS },
      runtime: { secrets: { redact: (text) => text } },
      forges: { connect: () => forge, named: () => site, locate: () => place, require: () => place },
      sources: this.remote(sources, ["ifPresent"]),
      remotes: { transfer: (_, git, work) => work(git) },
      workers: { forget() {} },
      pace: PACE,
      watcher: {},
      failures: new Map(),
      signal: new AbortController().signal,
      usesForge: true,
    };
  }

  /** Makes each call asynchronous, with a chance of an accident just before it. */
  remote(target, local = []) {
    const call = (name) => async (...args) => {
      const accident = this.accidents.get(this.calls++);
      if (accident === "killed") throw new Killed();
      if (accident === "down") throw new Failure("forge_failed", "It is down.");
      if (accident in this.deeds) this.person(accident);
      return await target[name](...args);
    };
    return new Proxy(target, {
      get: (_, name) => typeof target[name] === "function" && !local.includes(name) ? call(name) : target[name],
    });
  }

  /** The invariant. */
  checkMerge() {
    const { git, forge, job, isHeld, isRevisionOwed } = this;
    const landing = git.files(forge.head).difference(git.files(git.branches.get("main")));
    const allowed = [...this.approved, ...this.waivesReview ? this.checked : []];
    expect({
      isApproved: allowed.some((change) => change.symmetricDifference(landing).size === 0),
      base: forge.pull.baseBranch,
      author: forge.pull.author,
      checks: forge.checks.get(forge.head),
      hasRecord: forge.pull.body.includes("<!-- helix:"),
      isHeld,
      isRevisionOwed,
      isWanted: Boolean(changeOf(job)),
      isAtWork: job.work.is === "open",
    }).toEqual({
      isApproved: true,
      base: "main",
      author: "robot",
      checks: "passed",
      hasRecord: true,
      isHeld: false,
      isRevisionOwed: false,
      isWanted: true,
      isAtWork: false,
    });
  }

  changeIn(commit) {
    return this.git.files(commit).difference(this.everInBase);
  }

  async command(name, { accidents = [], agent = "works" } = {}) {
    const { context, forge } = this;
    const command = COMMANDS[name];
    const fleet = { jobs: new Map([["a", this.job]]) };
    const preview = { before: fleet, after: fleet };
    const isRefused = name === "revise" && (this.job.work.is === "open" || roundOf(this.job)?.result) ||
      ["revise", "reject"].includes(name) && forge.pull && forge.pull.state !== "open";
    if (isRefused || !command.choose(preview).length) return;
    for (const { type, data } of command.wishesFor?.(this.job, preview) ?? []) context.log.record(type, data);
    if (name === "revise") this.isRevisionOwed = true;
    Object.assign(this, { accidents: new Map(accidents), calls: 0, agent, waivesReview: name === "mergeNoReview" });

    const visit = { taken: new Set() };
    const next = () =>
      decide(this.job, { goal: command.goal, pace: PACE, taken: visit.taken, seen: visit.seen?.depth });
    for (let step = 0, action; "do" in (action = next()); step++) {
      expect(step, "a command must end").toBeLessThan(MOST_ACTIONS);
      visit.taken.add(action.do);
      const { part, run } = ACTIONS[action.do];
      try {
        await (action.do === "work" ? this.work(action.round) : run(context, this.job, action, visit));
      } catch (error) {
        if (error instanceof Killed) break;
        if (!(error instanceof Failure)) throw error;
        recordFailure(context, "a", part, error, visit);
        if (part !== "round") break;
      }
      if (roundOf(this.job)?.request.cause !== "revise") this.isRevisionOwed = false;
    }
    this.accidents.clear();
  }

  async work({ request: { cause, mergeBase, message, head } }) {
    const { git, agent, job, context, context: { log } } = this;
    const main = git.branches.get("main");
    if (cause === "first" && await adoptPull(context, job)) return;
    const start = cause === "first" ? main : isPushed(job.delivery) ? this.forge.head : job.delivery.commit;
    if (!start || head && head !== start) throw new Failure("branch_moved", "It has moved.");
    if (cause === "first") log.record("job.prepared", { branch: "work", base: main, baseBranch: "main" });
    else log.record("round.prepared", { start, merge: mergeBase ? main : undefined });

    const needsAgent = Boolean(!mergeBase || message || agent === "edits");
    if (needsAgent && agent === "pushes") this.person("push");
    if (needsAgent && ["unavailable", "gave_up"].includes(agent)) throw new Failure(agent, "It failed.");
    const isIdle = cause === "sync" && agent === "idles" && !mergeBase;
    const commit = isIdle ? null : needsAgent ? git.add(start, mergeBase ? main : undefined) : git.merge(start, main);
    if (commit) this.checked.push(this.changeIn(commit));
    log.record(cause === "first" ? "job.committed" : "round.committed", {
      commit,
      by: needsAgent ? "agent" : undefined,
    });
  }

  /** A machine that starts empty. It knows of no revision that the last one had not told the forge of. */
  async forget() {
    if (this.forge.pull?.state !== "open") return;
    this.context.plan.uid += "0";
    Object.assign(this, { job: jobAfter([], KEYS), isRevisionOwed: false });
    await this.command("resume");
  }

  person(deed) {
    const { git, forge } = this;
    if (forge.pull?.state !== "open" || !forge.head) return;
    if (this.heads.at(-1) !== forge.head) this.heads.push(forge.head);
    const moved = this.deeds[deed]({ git, forge, head: forge.head, main: git.branches.get("main") });
    if (typeof moved === "string") git.branches.set("work", moved);
  }

  approve(commit) {
    this.forge.approve(commit);
    // A reviewer's newest verdict replaces their last.
    this.approved = [this.changeIn(commit)];
  }

  /** One that returns a commit pushes it to the branch. */
  deeds = {
    nothing() {},
    approve: ({ head }) => this.approve(head),
    approveEarlier: ({ head }) => this.approve(this.heads.at(-2) ?? head),
    pass: ({ forge, head }) => void forge.checks.set(head, "passed"),
    fail: ({ forge, head }) => void forge.checks.set(head, "failed"),
    ask: ({ forge }) => forge.ask("More"),
    hold: ({ forge }) => void (forge.ask("hold"), this.isHeld = true),
    release: ({ forge }) => void (forge.ask("release"), this.isHeld = false),
    close: ({ forge }) => forge.close(),
    push: ({ git, head }) => git.add(head),
    forcePush: ({ git, main }) => git.add(main),
    pushOldHead: () => this.heads[0],
    mergeBase: ({ git, head, main }) => git.merge(head, main),
    mergeBaseAndEdit: ({ git, head, main }) => git.add(head, main),
    mergeOtherBranch: ({ git, head, main }) => git.merge(head, git.add(main)),
    moveBase: ({ git, main }) => {
      git.branches.set("main", git.add(main));
      this.everInBase = this.everInBase.union(git.files(git.branches.get("main")));
    },
    purgeBase: ({ git, main }) => void git.branches.set("main", git.commit([], git.files(main).difference(SECRET))),
    requireUpToDate: ({ forge }) => void (forge.mustBeUpToDate = true),
    retarget: ({ forge: { pull } }) => void (pull.baseBranch = pull.baseBranch === "main" ? "release" : "main"),
    saveOldBody: ({ forge }) => void (forge.pull.body = forge.bodies[0]),
    wipeBody: ({ forge }) => void (forge.pull.body = "Mine now."),
    replacePull: ({ forge }) => void (forge.pull.author = "mallory"),
  };
}

const SECRET = new Set(["secret"]);

const weighted = (weights) =>
  fc.constantFrom(...Object.entries(weights).flatMap(([value, times]) => Array(times).fill(value)));
const PUSHES = { push: 2, forcePush: 1, pushOldHead: 1, mergeBase: 3, mergeBaseAndEdit: 2, mergeOtherBranch: 2 };
const EDITS = { purgeBase: 1, retarget: 1, saveOldBody: 1, wipeBody: 1, replacePull: 1, close: 1 };
const REVIEWS = { approve: 9, approveEarlier: 2, pass: 1, fail: 1, ask: 2, hold: 1, release: 2 };
const deeds = weighted({ ...PUSHES, ...EDITS, ...REVIEWS, moveBase: 3, requireUpToDate: 2 });
const commands = weighted({
  resume: 2,
  resumeByName: 1,
  deliver: 1,
  revise: 2,
  reject: 1,
  sync: 8,
  merge: 4,
  mergeNoReview: 1,
});
// No client can guard against an edit of the base in the instant before its merge, but the branch may move at any time.
const accident = fc.tuple(fc.nat(60), weighted({ killed: 6, down: 3, approve: 2, ...PUSHES }));
const luck = fc.record({
  accidents: fc.array(accident, { maxLength: 2 }),
  agent: weighted({ works: 8, edits: 1, idles: 1, pushes: 1, unavailable: 1, gave_up: 1 }),
});
// People do a few things, CI mostly passes, and then a command runs, now and then on an empty machine.
const turn = fc.record({
  before: fc.array(deeds, { maxLength: 4 }),
  ci: weighted({ pass: 7, fail: 1, nothing: 1 }),
  machine: weighted({ same: 7, empty: 1 }),
  command: commands,
  luck,
});
const scripts = fc.tuple(luck, fc.array(turn, { maxLength: 8, size: "max" }));

async function play([first, turns]) {
  const world = new World();
  await world.command("resume", first);
  for (const { before, ci, machine, command, luck } of turns) {
    for (const deed of [...before, ci]) world.person(deed);
    if (machine === "empty") await world.forget();
    await world.command(command, luck);
  }
  return world;
}

test("no order of pushes, approvals, checks, commands and kills merges a tree that was not approved", async () => {
  const merges = { all: 0, afterAnotherPush: 0 };
  await holds(
    fc.asyncProperty(scripts, async (script) => {
      const { forge } = await play(script);
      if (forge.pull?.state !== "merged") return;
      merges.all++;
      if (forge.reviews.at(-1)?.commit !== forge.head) merges.afterAnotherPush++;
    }),
    1500,
  );
  // A helix that never merged would pass too.
  expect(merges.all).toBeGreaterThan(100);
  expect(merges.afterAnotherPush).toBeGreaterThan(10);
});

test("a watch ends once checks pass and people approve, and tells of a need once, whatever came before", () =>
  holds(
    fc.asyncProperty(scripts, async (script) => {
      const world = await play(script);
      const isFollowed = () => COMMANDS.sync.choose({ after: { jobs: new Map([["a", world.job]]) } }).length > 0;
      for (let pass = 0; pass < 4; pass++) {
        for (const deed of ["release", "pass", "approve"]) world.person(deed);
        await world.command("sync");
      }
      expect(isFollowed() && isWorthWatching(world.job, PACE), JSON.stringify(pullOf(world.job))).toBe(false);
      const said = world.forge.comments.length;
      await world.command("sync");
      expect(world.forge.comments).toHaveLength(said);
    }),
    300,
  ));
