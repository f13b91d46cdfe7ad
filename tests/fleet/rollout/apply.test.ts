// `fleet apply`: the plan, and each way in which a fleet can differ from its file.
import { expect } from "bun:test";
import { existsSync } from "node:fs";
import { act, changedFiles, column, commit, fates, fleetArgs, makeRepos } from "../../support/fleet.ts";
import { BRANCH, each, forgeScenarios, STEPS, TIP } from "../../support/pulls.ts";
import { scenario } from "../../support/world.ts";

const test = forgeScenarios();
const ONE = { task: undefined, script: "echo one > stamp" };
const TWO = { task: undefined, script: "echo two > other" };

const apply = async (w, keys, flags = [], exit = 0) =>
  (await w.helix(fleetArgs(w, keys, ...flags).with(1, "apply"), { exit })).json();
const plan = async (w, keys) => column(await apply(w, keys, ["--dry-run"]), "action");

scenario("a dry run says what each repository would get, and stores nothing", async (w) => {
  makeRepos(w, ["due", "soon", "later"], { files: { Makefile: "test:\n\ttrue\n" } });
  makeRepos(w, ["done", "taken"]);
  commit(w, "src/soon", { unready: "" });
  w.git("src/taken", "branch", "work");
  const keys = {
    ...ONE,
    repos: ["src/do*", "src/due", "src/soon", "src/taken", { repo: "src/later", after: "due" }],
    files: ["applies.sh"],
    when: 'sh "$HELIX_FILES/applies.sh"',
    test: "auto",
  };
  w.write({ "applies.sh": "test ! -f unready || exit 75\ntest -f Makefile" });
  const report = await apply(w, keys, ["--dry-run"]);
  expect(column(report, "action")).toEqual({ done: "skip", due: "add", soon: "wait", taken: "fail", later: "wait" });
  expect(column(report, "test").due).toContain("make");
  expect(column(report, "error").taken.code).toBe("branch_exists");
  expect(existsSync(w.path("home/.helix/fleets/f"))).toBe(false);
  expect(w.git("src/due", "branch", "--list", "work")).toBe("");
});

scenario(
  "only what differs is done: a moved base, new inputs, new checks, and a repository that is gone",
  async (w) => {
    makeRepos(w, ["a", "b", "c"]);
    for (const name of ["a", "b"]) commit(w, `src/${name}`, { old: "" });
    const keys = { ...ONE, when: "test -f old" };
    const first = await apply(w, keys);
    expect(fates(first)).toEqual({ a: "changed", b: "changed", c: "skipped" });
    expect(await plan(w, { ...keys, script: `${ONE.script}\r\n` })).toEqual({ a: "none", b: "none", c: "none" });
    expect(column(await apply(w, keys), "commit")).toEqual(column(first, "commit"));

    commit(w, "src/c", { old: "" });
    const base = commit(w, "src/a", { newer: "" });
    const next = { ...keys, ...TWO, repos: ["src/a", "src/c"] };
    expect(await plan(w, next)).toEqual({ a: "redo", b: "drop", c: "add" });
    expect(fates(await apply(w, next))).toEqual({ a: "changed", b: "changed", c: "changed" });
    expect([changedFiles(w, "src/a"), w.git("src/a", "rev-parse", "work~")]).toEqual([["other"], base]);
    expect(changedFiles(w, "src/b")).toEqual(["stamp"]);

    const checked = { ...next, verify: "test -f other" };
    expect(await plan(w, checked)).toEqual({ a: "prove", b: "drop", c: "prove" });
    const proved = await apply(w, checked, ["--prune"]);
    expect(fates(proved)).toEqual({ a: "changed", b: "rejected", c: "changed" });
    expect(proved.jobs[0].proof).toMatchObject({ commit: w.git("src/a", "rev-parse", "work"), verify: checked.verify });
    expect(await plan(w, checked)).toEqual({ a: "none", b: "none", c: "none" });
  },
);

scenario("a job that has failed is tried again only once the file has changed", async (w) => {
  makeRepos(w, ["a"]);
  const keys = { ...ONE, setup: "false" };
  expect(fates(await apply(w, keys, [], 1))).toEqual({ a: "setup_failed" });
  expect(await plan(w, keys)).toEqual({ a: "none" });
  expect(fates(await apply(w, { ...keys, setup: "true" }))).toEqual({ a: "changed" });
});

scenario("a job that is no longer listed does not start, even on a resume", async (w) => {
  makeRepos(w, ["a", "b"]);
  await apply(w, ONE, ["--limit", "1"], 3);
  expect(fates(await apply(w, { ...ONE, repos: ["src/a"] }))).toEqual({ a: "changed", b: "waiting" });
  expect(fates(await act(w, ["resume"]))).toEqual({ a: "changed", b: "waiting" });
  expect(fates(await apply(w, ONE))).toEqual({ a: "changed", b: "changed" });
});

scenario("a wrong file is refused before anything changes", async (w) => {
  makeRepos(w, ["a", "b"]);
  const before = await apply(w, ONE);
  const circle = [{ repo: "src/a", after: "b" }, { repo: "src/b", after: "a" }];
  for (const wrong of [{ repos: circle }, { repos: [{ repo: "src/a", after: "b" }] }, { merge: { waves: [0] } }]) {
    await w.helix(fleetArgs(w, { ...TWO, ...wrong }).with(1, "apply"), { exit: 2 });
  }
  expect(await act(w, ["status"])).toEqual(before);
});

test("a pushed job is redone only with --redo, in its pull request, on any machine", async (f, org) => {
  await f.create(["api", "same", "shared"]);
  await f.apply(ONE);
  await org.push("shared", BRANCH, { theirs: "x" });
  const [old, base] = [await f.tip("api"), await org.push("api", "main", { newer: "x" })];
  const keys = { task: undefined, script: `if grep -q same AGENTS.md; then ${ONE.script}; else ${TWO.script}; fi` };
  const kept = await f.tip("same");

  f.forget();
  await f.apply(keys, [], 1);
  expect([f.err, await f.tip("api")]).toEqual([expect.stringMatching(/api, same, shared.*--redo/), old]);
  f.forget();
  expect(each(await f.apply(keys, ["--dry-run"]), (job) => job.action)).toEqual({
    api: "redo",
    same: "redo",
    shared: "redo",
  });
  const jobs = await f.apply(keys, ["--redo"], 1);
  expect(await org.git("api", "log", "-1", "--format=%P", TIP)).toBe(`${old} ${base}`);
  expect(await org.git("api", "diff", "--name-only", `origin/main...${TIP}`)).toBe("other");
  expect([await f.states("api"), await f.tip("same")]).toEqual([["open"], kept]);
  expect([jobs.shared.pr.stage, await org.git("shared", "show", `${TIP}:theirs`)]).toEqual(["needs_person", "x"]);

  f.forget();
  expect(each(await f.apply(keys, ["--dry-run"]), (job) => job.action)).toEqual({
    api: "none",
    same: "none",
    shared: "none",
  });
});

test("a redo that is killed at its push is finished once", async (f, org) => {
  await f.create(["api"]);
  await f.apply(ONE);
  await f.killAt(f.args(TWO, "--redo").with(1, "apply"), "after", STEPS.push);
  await f.apply(TWO);
  expect(await org.git("api", "rev-list", "--count", `origin/main..${TIP}`)).toBe("2");
  f.forget();
  expect((await f.apply(TWO, ["--dry-run"])).api.action).toBe("none");
});

test(
  "an edit changes only what the file has changed, and the same file asks nothing of a pull request",
  async (f, org) => {
    await f.create({ api: { labels: ["old", "new"] }, web: { labels: ["old", "new"] } });
    await f.apply({ ...ONE, pr: { title: "First", labels: ["old"] } });
    org.repo("web").pulls[0].title = "Mine";
    f.forget();
    const keys = { ...ONE, pr: { title: "Second", body: "For {{job}}.", labels: ["new"], reviewers: ["alice"] } };
    await f.apply(keys);
    const [api, web] = [await org.pull("api", 1), await org.pull("web", 1)];
    expect(api).toMatchObject({ title: "Second", labels: ["new"], reviewers: ["alice"] });
    expect([web.title, web.body]).toEqual(["Mine", expect.stringContaining("For web.")]);

    const asked = [];
    org.proxy.before = ({ path }) => void asked.push(path);
    await f.apply(keys);
    expect(asked.filter((path) => /pulls|merge_requests|graphql|\.git/.test(path))).toEqual([]);
  },
  { on: ["GitHub", "GitLab"] },
);

test("new checks call the agent only where they fail", async (f, org) => {
  await f.create({ good: { files: { extra: "" } }, short: {} });
  await f.apply({});
  const kept = await f.tip("good");
  f.turns.length = 0;
  f.agent("touch extra");
  await f.apply({ verify: "test -f extra" });
  expect([f.turns.map(({ repo }) => repo), await f.tip("good")]).toEqual([["short"], kept]);
  expect(await org.git("short", "diff", "--name-only", `origin/main...${TIP}`)).toBe("extra\nstamp");
  f.forget();
  expect(each(await f.apply(f.keys, ["--dry-run"]), (job) => job.action)).toEqual({ good: "none", short: "none" });
});

test("a failed redo is paid for once on any machine, and is forgotten when the file is put back", async (f) => {
  await f.create(["api"]);
  await f.apply(ONE);
  const broken = { ...ONE, script: "exit 3" };
  expect((await f.apply(broken, ["--redo"], 1)).api.pr.stage).toBe("needs_person");
  expect((await f.apply(ONE)).api).toMatchObject({ error: null, pr: { needs: null } });
  await f.apply(broken, ["--redo"], 1);
  f.forget();
  expect((await f.apply(broken, ["--redo"])).api).toMatchObject({ error: null, pr: { stage: "needs_person" } });
  expect((await f.apply(ONE)).api.pr.needs).toBe(null);
});

test("a redo waits for a release, and for its when", async (f, org) => {
  await f.create(["api"]);
  await f.apply(ONE);
  const old = await f.tip("api");
  await f.apply({ ...TWO, when: "exit 75" }, ["--redo"]);
  await org.comment("api", 1, "/helix hold");
  expect([(await f.apply(TWO, ["--redo"], 1)).api.pr.stage, await f.tip("api")]).toEqual(["held", old]);
  await org.comment("api", 1, "/helix release");
  await f.apply(TWO);
  expect(await org.git("api", "diff", "--name-only", `origin/main...${TIP}`)).toBe("other");
});
