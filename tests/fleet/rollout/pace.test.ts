// Order, waves, health, a halt, and going back.
import { expect } from "bun:test";
import { rmSync } from "node:fs";
import { act, column, commit, fates, makeRepos, runFleet } from "../../support/fleet.ts";
import { BRANCH, each, forgeScenarios } from "../../support/pulls.ts";
import { scenario } from "../../support/world.ts";

const test = forgeScenarios();
const SCRIPT = { task: undefined, script: "echo one > stamp" };
const ANYWAY = "--no-review --no-checks";
const merged = (jobs) => Object.values(jobs).filter(({ pr }) => pr?.state === "merged").map(({ name }) => name);
const checkMain = async (org, repo, state, at = "origin/main") =>
  org.check(repo, await org.git(repo, "rev-parse", at), state);

scenario("without pull requests, a job starts once those before it have finished well, and when lets it", async (w) => {
  makeRepos(w, ["app", "lib", "tool"]);
  const repos = [{ repo: "src/app", after: "lib" }, "src/lib", { repo: "src/tool", after: ["app"], script: "false" }];
  const keys = { ...SCRIPT, repos, when: "test -f ready || exit 75" };
  const report = await runFleet(w, keys);
  expect(fates(report)).toEqual({ app: "waiting", lib: "waiting", tool: "waiting" });
  expect(column(report, "waitingFor")).toMatchObject({
    app: { reason: "waiting_for_jobs" },
    lib: { reason: "waiting_for_when" },
  });
  for (const name of ["app", "lib", "tool"]) commit(w, `src/${name}`, { ready: "" });
  expect(fates(await act(w, ["resume"], { exit: 1 }))).toEqual({
    app: "changed",
    lib: "changed",
    tool: "script_failed",
  });
});

test("a job starts from the newest base once the one before it is merged", async (f, org) => {
  await f.open(["app", "lib"], { ...SCRIPT, repos: [{ repo: org.url("app.git"), after: "lib" }, org.url("lib.git")] });
  const base = await org.push("app", "main", { newer: "" });
  expect((await f.idle("sync")).app.status).toBe("waiting");
  expect((await f.idle(`sync --merge ${ANYWAY}`)).app).toMatchObject({ base, pr: { state: "open" } });
});

test("maxOpen counts those that another machine opened, and opens more as they finish", async (f, org) => {
  const opened = async () => (await Promise.all(["a", "b", "c"].map((name) => f.states(name)))).flat().sort();
  await f.open(["a", "b", "c"], { ...SCRIPT, pr: { maxOpen: 2 } });
  f.forget();
  const jobs = Object.values(await f.run());
  expect(await opened()).toEqual(["open", "open"]);
  expect(jobs.filter(({ pr }) => !pr)).toMatchObject([{ pushed: false, waitingFor: { reason: "waiting_for_room" } }]);
  await org.closePull(jobs.find(({ pr }) => pr).name, 1);
  await f.idle("sync");
  expect(await opened()).toEqual(["closed", "open", "open"]);
});

test("a wave waits for checks and health, and a halt holds on any machine until it is continued", async (f, org, w) => {
  const health = 'echo "$HELIX_JOB $HELIX_MERGE_COMMIT" >> asked; echo inside-only; test ! -f sick';
  const keys = { ...SCRIPT, merge: { waves: [1, "25%"], soak: "1ms", health }, notify: "{ cat; echo; } >> notices" };
  await f.open(["a", "b", "c", "d"], keys);
  expect(merged(await f.idle(`merge ${ANYWAY}`))).toEqual(["a"]);
  await checkMain(org, "a", "pending");
  expect(merged(await f.idle(`merge ${ANYWAY}`))).toEqual(["a"]);
  await checkMain(org, "a", "passed");
  expect(merged(await f.idle(`merge ${ANYWAY}`))).toEqual(["a", "b"]);
  expect(w.read("asked")).toBe(`a ${await org.git("a", "rev-parse", "origin/main")}\n`);

  w.write({ sick: "" });
  expect(merged(await f.idle(`sync --merge ${ANYWAY}`, 1))).toEqual(["a", "b"]);
  rmSync(w.path("sick"));
  f.forget();
  await f.run();
  expect(merged(await f.idle(`merge ${ANYWAY}`, 1))).toEqual(["a", "b"]);
  expect((await act(w, ["status"])).halted).toEqual({ job: "b", reason: "health exited with 1." });
  expect((await w.helix(["fleet", "list"])).out).toMatch(/^f +halted /m);
  expect(merged(await f.idle(`merge --continue --limit 1 ${ANYWAY}`))).toEqual(["a", "b", "c"]);
  const answers = await f.answers("b");
  expect(answers).toEqual([expect.stringContaining("--continue"), expect.stringContaining("goes on")]);
  expect(answers.join()).not.toContain("inside-only");

  f.forget();
  await f.run();
  expect(merged(await f.idle(`merge ${ANYWAY}`))).toEqual(["a", "b", "c", "d"]);
  await f.idle("sync");
  const notices = w.read("notices").trim().split("\n").map((line) => JSON.parse(line));
  expect(notices.map(({ event, job }) => [event, job])).toEqual([["halted", "b"], ["finished", null]]);
});

test("without waves a failed check halts too, unless it had failed on the parent", async (f, org) => {
  await f.open(["broken", "fine", "last"], SCRIPT);
  await checkMain(org, "broken", "failed");
  await f.idle(`merge --job broken ${ANYWAY}`);
  await checkMain(org, "broken", "failed");
  await f.idle(`merge --job fine ${ANYWAY}`);
  await checkMain(org, "fine", "failed");
  expect(merged(await f.idle(`merge --job last ${ANYWAY}`, 1))).toEqual(["broken", "fine"]);
  expect(f.err).toMatch(/merge of fine has halted.*ci\/tests/);
});

for (const method of ["squash", "merge", "rebase"]) {
  test(`revert takes back all of a ${method}, keeps later work, and opens nothing twice`, async (f, org, w) => {
    await f.open({ api: { files: { stamp: "old\n" }, methods: [method] }, web: {} }, {
      test: "test -f AGENTS.md",
      pr: { title: "Stamp" },
    });
    f.agent("touch second");
    await f.do("revise --job api More");
    await f.settle("api");
    await f.idle(`merge --job api --method ${method} ${ANYWAY}`);
    await org.push("api", "main", { later: "x" });
    await f.idle("revert --job web", 2);
    await f.idle("revert --job api");
    expect(each(await f.idle("revert --all"), (job) => job.pr.number)).toEqual({ api: 2 });
    expect([await f.states("api"), await f.states("web")]).toEqual([["merged", "open"], ["closed"]]);
    const { branch, title } = await org.pull("api", 2);
    expect([title, branch === BRANCH]).toEqual(['Revert "Stamp"', false]);
    expect(await org.git("api", "ls-tree", "--name-only", `origin/${branch}`)).toBe("AGENTS.md\nlater\nstamp");
    expect(await org.git("api", "show", `origin/${branch}:stamp`)).toBe("old");
    await org.settle("api", 2);
    const { jobs } = (await w.helix(["fleet", "merge", "f-revert", "--json", ...ANYWAY.split(" ")])).json();
    expect(merged(jobs)).toEqual(["api"]);
  });
}

test("no limit hides a halt from an empty machine, and a later after holds a merge", async (f, org) => {
  await f.create(["a", "b", "c", "d"]);
  const repos = (...names) => names.map((name) => org.url(`${name}.git`));
  await f.apply({ ...SCRIPT, repos: repos("a", "d") });
  await f.apply({ ...SCRIPT, repos: [{ repo: org.url("a.git"), after: "d" }, ...repos("d")] });
  await f.idle(`merge --job a ${ANYWAY}`, 1);
  await f.idle(`merge --job d ${ANYWAY}`);
  await checkMain(org, "d", "failed");
  f.forget();
  await f.apply({ ...SCRIPT, repos: repos("a", "b", "c", "d") }, ["--limit", "1"], 3);
  expect(merged(await f.idle(`sync --merge ${ANYWAY}`, 1))).toEqual(["d"]);
});

scenario("the jobs that a sync starts wait behind their canary", async (w) => {
  makeRepos(w, ["a", "b"]);
  await runFleet(w, { task: undefined, script: "exit 9", canary: 1, when: "test -f ready || exit 75" });
  for (const name of ["a", "b"]) commit(w, `src/${name}`, { ready: "" });
  expect(fates(await act(w, ["sync"], { exit: 1 }))).toEqual({ a: "script_failed", b: "waiting" });
});
