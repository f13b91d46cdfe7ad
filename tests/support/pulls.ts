// A fleet with pull requests, on real Gitea or on a fake of GitHub or GitLab, driven through the binary.
import { afterAll, expect } from "bun:test";
import { rmSync } from "node:fs";
import { FakeGitHub } from "./fake-forge/github.ts";
import { FakeGitLab } from "./fake-forge/gitlab.ts";
import { fleetArgs, nameIn } from "./fleet.ts";
import { Gitea, NO_GITEA } from "./gitea.ts";
import { call, scenario } from "./world.ts";

export const BRANCH = "work";
export const TIP = `origin/${BRANCH}`;

/** The quickest first. */
const SERVERS = { GitHub: FakeGitHub, GitLab: FakeGitLab, Gitea };

/** A case runs on the quickest forge that it suits. HELIX_TEST_FORGES asks for "all", or for some: "Gitea,GitLab". */
function forgesFor(suitable) {
  const kinds = Object.keys(SERVERS).filter((kind) => suitable.includes(kind));
  const wanted = process.env.HELIX_TEST_FORGES;
  if (!wanted) return kinds.slice(0, 1);
  if (wanted === "all") return kinds;
  const names = wanted.split(",");
  const unknown = names.find((name) => !Object.hasOwn(SERVERS, name));
  if (unknown !== undefined) throw new Error(`HELIX_TEST_FORGES names "${unknown}", which is no forge.`);
  return kinds.filter((kind) => names.includes(kind));
}

/**
 * Returns a function that declares a case, which suits the forges in `on`. The tests of one file share their servers.
 * A fake knows of conflicts at once, so that helix need not wait, unless the case asks that it `judgesLate`.
 */
export function forgeScenarios() {
  const started = new Map();
  afterAll(() => Promise.all([...started.values()].map(async (server) => (await server).stop())));
  return (name, body, { on = Object.keys(SERVERS), judgesLate = false, skip, seconds = 180 } = {}) => {
    for (const kind of forgesFor(on)) {
      scenario(`${kind}: ${name}`, async (world) => {
        if (!started.has(kind)) started.set(kind, SERVERS[kind].start());
        const server = await started.get(kind);
        const org = await server.organisation(world);
        server.judgesLate = judgesLate;
        await body(new PullFleet(world, org), org, world);
        expect(server.violations?.splice(0) ?? []).toEqual([]);
      }, { seconds, skip: kind === "Gitea" && NO_GITEA || skip });
    }
  };
}

/** Returns a test of whether a request to the forge is this step. */
const writeTo = (path) => (request) => request.method !== "GET" && path.test(request.path);
export const STEPS = {
  push: writeTo(/git-receive-pack$/),
  open: writeTo(/\/(pulls|merge_requests)$/),
  edit: writeTo(/\/(pulls|merge_requests)\/\d+$/),
  comment: writeTo(/\/(comments|notes)$/),
  merge: writeTo(/\/merge$/),
};

/** The fleet is "f". Each repository's first pull request is its job's. */
export class PullFleet {
  /** What the agent was told at the start of each turn, as `{ repo, text }`. */
  turns = [];
  /** Runs at the start of each turn, with the repository's name. A reply that it returns replaces the agent's. */
  meanwhile = () => {};
  keys = {};

  constructor(world, org) {
    Object.assign(this, { world, org });
    this.agent("echo stamped > stamp");
    this.model = world.model(async (request) => {
      if (request.body.messages.at(-1).role === "tool") return this.answer;
      const turn = { repo: nameIn(request), text: request.last, all: request.text };
      this.turns.push(turn);
      const instead = await this.meanwhile(turn.repo);
      const command = typeof this.command === "function" ? this.command(turn) : this.command;
      return instead?.error ? instead : call("bash", { command });
    }, { config: org.config });
  }

  /** From now on the agent runs this command in each turn, and then answers. */
  agent(command, answer = "Done.") {
    Object.assign(this, { command, answer });
  }

  /** Takes names, or the options of each by name. */
  async create(repos) {
    for (const [name, options] of Array.isArray(repos) ? repos.map((name) => [name, {}]) : Object.entries(repos)) {
      const files = options.files === null ? null : { "AGENTS.md": `This is ${name}.`, ...options.files };
      await this.org.createRepo(name, { ...options, files });
    }
  }

  /** The arguments of `fleet run`. The keys are kept for the next call. */
  args(keys = this.keys, ...flags) {
    this.keys = keys;
    const all = Object.entries({ task: "Stamp it.", repos: [this.org.url("*")], pr: true, ...keys });
    return fleetArgs(this.world, Object.fromEntries(all), ...flags);
  }

  /** Runs the fleet, and returns its jobs by name. */
  async run(keys, options) {
    return this.#jobsOf(await this.world.helix(this.args(keys), options));
  }

  /** Applies a file with these keys, and returns the jobs by name. */
  async apply(keys, flags = [], exit = 0) {
    return this.#jobsOf(await this.world.helix(this.args(keys, ...flags).with(1, "apply"), { exit }));
  }

  /** Makes the repositories and runs the fleet. */
  async open(repos, keys) {
    await this.create(repos);
    const jobs = await this.run(keys);
    for (const { name, pr } of Object.values(jobs)) if (pr && !pr.draft) await this.settle(name);
    return jobs;
  }

  /** Runs a line such as "sync --merge", and returns the jobs by name. What helix said is then in `err`. */
  async do(line, exit = 0, options = {}) {
    return this.#jobsOf(await this.world.helix(this.words(line), { exit, ...options }));
  }

  /** Like `do`, for a command that must call no model. */
  async idle(line, exit, options) {
    const before = this.model.requests.length;
    const jobs = await this.do(line, exit, options);
    expect(this.model.requests.length, `${line} called a model`).toBe(before);
    return jobs;
  }

  words(line) {
    const [command, ...rest] = line.split(" ");
    return ["fleet", command, "f", "--json", ...rest];
  }

  /** Kills helix at a request to the forge, either "before" the forge gets it or "after" it has done it. */
  async killAt(args, when, isStep) {
    const child = this.world.start(args);
    this.org.proxy[when] = async (request) => {
      if (!isStep(request)) return;
      child.kill("SIGKILL");
      await child.done;
      // Git outlives helix by a moment, and would send its request again if the connection were dropped.
      return { status: 502 };
    };
    const { code, err } = await child.done;
    this.org.proxy[when] = () => {};
    expect(code, `It was to be killed:\n${err}`).toBe(null);
  }

  /** Leaves helix with its configuration and nothing else, as on a fresh machine. */
  forget() {
    for (const name of ["fleets", "runs"]) {
      rmSync(this.world.path(`home/.helix/${name}`), { recursive: true, force: true });
    }
  }

  settle(repo, options) {
    return this.org.settle(repo, 1, options);
  }

  tip(repo) {
    return this.org.git(repo, "rev-parse", TIP);
  }

  /** Reports a check on the branch's newest commit. */
  async check(repo, state, fields) {
    await this.org.check(repo, await this.tip(repo), state, fields);
  }

  async makeReady(repo) {
    await this.settle(repo);
    await this.check(repo, "passed");
    await this.org.review(repo, 1, "approved");
  }

  /** Moves the base so that it conflicts, and returns its commit. */
  async conflict(repo, files = { stamp: "theirs\n" }) {
    const base = await this.org.push(repo, "main", files);
    await this.settle(repo, { mergeable: false });
    return base;
  }

  /** The texts of helix's comments. */
  async answers(repo) {
    return (await this.org.comments(repo, 1)).filter(({ author }) => author === "robot").map(({ body }) => body);
  }

  async states(repo) {
    return (await this.org.pulls(repo)).map(({ state }) => state);
  }

  #jobsOf({ out, err, json }) {
    this.err = err;
    return out ? Object.fromEntries(json().jobs.map((job) => [job.name, job])) : {};
  }
}

/** Maps each job to one thing about it. */
export const each = (jobs, pick) => Object.fromEntries(Object.values(jobs).map((job) => [job.name, pick(job)]));
export const stages = (jobs) => each(jobs, (job) => job.pr?.stage);
