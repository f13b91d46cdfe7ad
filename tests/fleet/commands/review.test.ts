// What a user does with a fleet after its first commits: --limit, deliver, revise, reject and add.
import { expect } from "bun:test";
import {
  act,
  changedFiles,
  column,
  commit,
  fates,
  makeRepos,
  nameIn,
  resume,
  runFleet,
  sign,
} from "../../support/fleet.ts";
import { call, scenario } from "../../support/world.ts";

/** Runs the command that follows the last "Run: " in its conversation, once. Without one, it signs. */
function obey({ text }) {
  const command = text.match(/(?<=Run: ).*/g)?.at(-1);
  if (!command) return sign;
  return text.includes(JSON.stringify({ command })) ? "Done." : call("bash", { command });
}

const revise = (w, job, command, options) => act(w, ["revise", "--job", job, `Run: ${command}`], options);
const branchIn = (w, repo) => w.git(repo, "for-each-ref", "--format=%(objectname)", "refs/heads/work");

scenario("--limit counts the jobs that are not skipped, and is not stored", async (w) => {
  makeRepos(w, ["a", "b", "c", "d", "e"]);
  w.model(sign);
  const pilot = await runFleet(w, { when: "test $HELIX_JOB != a" }, { flags: ["--limit", "2"], exit: 3 });
  expect(Object.values(fates(pilot))).toEqual(["skipped", "changed", "changed", "queued", "queued"]);
  expect([pilot.status, pilot.error.code]).toEqual(["limit", "max_jobs"]);
  expect(fates(await resume(w, ["--limit", "1"], { exit: 3 }))).toMatchObject({ d: "changed", e: "queued" });
  expect((await resume(w)).status).toBe("completed");
});

scenario("deliver pushes what is named, starts no job, and changes no later resume", async (w) => {
  makeRepos(w, ["a", "b", "c"], { remote: true });
  w.model(sign);
  await runFleet(w, {}, { flags: ["--limit", "2"], exit: 3 });
  const report = await act(w, ["deliver", "--job", "a", "--publish", "echo $HELIX_JOB"]);
  expect([report.jobs[0].publishOutput, fates(report).c]).toEqual(["a", "queued"]);
  await w.helix(["fleet", "deliver", "f", "--job", "c"], { exit: 2 });
  expect(column(await resume(w), "pushed")).toEqual({ a: true, b: false, c: false });
  expect(column(await act(w, ["deliver"]), "pushed")).toEqual({ a: true, b: true, c: true });
});

scenario("revise goes on with the conversation after setup, and replaces an unpushed commit", async (w) => {
  makeRepos(w, ["a", "b"]);
  const model = w.model(obey);
  const first = await runFleet(w, { setup: "touch installed", verify: "ls note" });
  const { jobs: [a, b] } = await revise(w, "a", "cp installed second");
  expect([a.rounds, a.run, b]).toEqual([2, first.jobs[0].run, first.jobs[1]]);
  expect(w.git("src/a", "log", "--format=%H %s", "main..work")).toBe(`${a.commit} Sign it.`);
  expect(changedFiles(w, "src/a")).toEqual(["note", "second"]);
  expect(model.requests.at(-1).text).toContain("echo signed");
  expect((await revise(w, "a", "true")).jobs[0]).toMatchObject({ commit: a.commit, rounds: 2, error: null });
});

scenario("revise of a pushed job builds on what origin has, and pushes", async (w) => {
  makeRepos(w, ["a"], { remote: true });
  w.model(obey);
  await runFleet(w, { push: true });
  w.git(".", "clone", "--branch", "work", "hub/a.git", "colleague");
  const theirs = commit(w, "colleague", { theirs: "" });
  w.git("colleague", "push");
  const { jobs: [job] } = await revise(w, "a", "cp theirs second");
  expect(w.git("hub/a.git", "rev-parse", "work", "work~")).toBe(`${job.commit}\n${theirs}`);
  expect([changedFiles(w, "hub/a.git"), branchIn(w, "src/a")]).toEqual([["second"], job.commit]);
});

scenario("revise moves no branch that has moved or is checked out", async (w) => {
  makeRepos(w, ["moved", "open", "raced"]);
  const model = w.model(obey);
  await runFleet(w);
  w.git("src/open", "checkout", "work");
  w.git("src/moved", "branch", "--force", "work", "main");
  for (const [name, why] of [["moved", "has moved"], ["open", "checked out"]]) {
    expect((await w.helix(["fleet", "revise", "f", "--job", name, "More."], { exit: 2 })).err).toContain(why);
  }
  expect(model.requests).toHaveLength(6);

  w.model((request) => (w.git("src/raced", "branch", "--force", "work", "main"), obey(request)));
  expect(fates(await revise(w, "raced", "touch second", { exit: 1 })).raced).toBe("branch_moved");
  expect(branchIn(w, "src/raced")).toBe(w.git("src/raced", "rev-parse", "main"));
});

scenario("a round that fails or reaches a limit leaves the commit, and can be finished", async (w) => {
  makeRepos(w, ["a"]);
  const model = w.model(obey);
  const { jobs: [{ commit }] } = await runFleet(w, { verify: "ls note" });
  const kept = { status: "changed", commit, rounds: 1 };
  const failed = await revise(w, "a", "rm note", { exit: 1 });
  expect([failed.jobs[0], branchIn(w, "src/a")]).toMatchObject([{ ...kept, error: { code: "verify_failed" } }, commit]);

  await resume(w, ["--max-tokens", String(110 * model.requests.length + 50)], { exit: 1 });
  const stopped = await revise(w, "a", "touch second", { exit: 3 });
  expect(stopped.jobs[0]).toMatchObject({ ...kept, error: { code: "max_tokens" } });
  expect((await resume(w, ["--max-tokens", "100000"])).jobs[0]).toMatchObject({ rounds: 2, error: null });
  expect(changedFiles(w, "src/a")).toEqual(["note", "second"]);
});

scenario("a job that a script did is revised by a new agent, who is told the task and the diff", async (w) => {
  makeRepos(w, ["a"]);
  const model = w.model(obey);
  await runFleet(w, { script: "echo scripted > note", verify: "ls note" });
  expect((await revise(w, "a", "touch second")).jobs[0]).toMatchObject({ by: "both", rounds: 2 });
  expect([nameIn(model.requests[0]), model.requests[0].last]).toEqual([
    "a",
    expect.stringMatching(/Sign it\.[^]*\+scripted/),
  ]);
});

scenario("a round may take back all of an unpushed change, or give an unchanged job its first", async (w) => {
  makeRepos(w, ["a"]);
  w.model(obey);
  await runFleet(w);
  expect((await revise(w, "a", "rm note")).jobs[0]).toMatchObject({ status: "unchanged", commit: null });
  expect(branchIn(w, "src/a")).toBe("");
  expect((await revise(w, "a", "touch other")).jobs[0].status).toBe("changed");
  expect(changedFiles(w, "src/a")).toEqual(["other"]);
});

scenario("a rejected job is not delivered, and only naming it starts it afresh", async (w) => {
  makeRepos(w, ["a", "built-on", "kept"], { remote: true });
  const model = w.model(sign);
  const first = await runFleet(w);
  w.git("src/built-on", "checkout", "work");
  const mine = commit(w, "src/built-on", { mine: "" });
  w.git("src/built-on", "checkout", "main");
  await act(w, ["reject", "--job", "a", "--job", "built-on"]);
  expect([branchIn(w, "src/a"), branchIn(w, "src/built-on")]).toEqual(["", mine]);

  const report = await resume(w, ["--push"]);
  expect([report.status, fates(report).a, branchIn(w, "hub/a.git")]).toEqual(["completed", "rejected", ""]);
  expect(model.requests).toHaveLength(6);
  const { jobs: [again] } = await resume(w, ["--job", "a"]);
  expect([again.pushed, again.run === first.jobs[0].run]).toEqual([true, false]);
  expect(w.git("hub/a.git", "show", "work:note")).toBe("signed");
});

scenario("add runs only what the fleet lacks, and no job changes its name or branch", async (w) => {
  makeRepos(w, ["bad", "app"]);
  w.model(sign);
  const first = await runFleet(w, { setup: "test $HELIX_JOB != bad" }, { exit: 1 });
  makeRepos(w, ["new"]);
  w.repo("elsewhere/app");
  await act(w, ["add"]);
  const { jobs } = await act(w, ["add", "--repo", "../elsewhere/app", "--repo", "../src/app"]);
  expect(jobs.slice(0, 2)).toEqual(first.jobs);
  expect(jobs.slice(2).map(({ repo, status }) => [repo, status])).toEqual([
    [w.path("src/new"), "changed"],
    [w.path("elsewhere/app"), "changed"],
  ]);
  expect(new Set(jobs.map(({ name }) => name)).size).toBe(4);
});

scenario("a review command that names nothing, or the wrong thing, changes nothing", async (w) => {
  makeRepos(w, ["alpha", "skipped"]);
  w.model(sign);
  const report = await runFleet(w, { when: "test $HELIX_JOB = alpha" });
  const cases = [
    [["revise", "f", "More."], "--all"],
    [["revise", "f", "--job", "alpha"], "MESSAGE"],
    [["revise", "f", "--job", "alpha", " "], "empty"],
    [["revise", "f", "--job", "alpha", "--job", "skipped", "More."], "skipped"],
    [["reject", "f"], "--all"],
    [["reject", "f", "--job", "alhpa"], "alpha"],
    [["deliver", "g"], '"g"'],
  ];
  for (const [args, named] of cases) expect((await w.helix(["fleet", ...args], { exit: 2 })).err).toContain(named);
  expect(await act(w, ["status"])).toEqual(report);
});
