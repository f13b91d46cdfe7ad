// The judge of a fleet's changes, and of the scripts that it learns.
import { expect } from "bun:test";
import {
  act,
  changedFiles,
  column,
  fates,
  fleetArgs,
  makeRepos,
  nameIn,
  resume,
  runFleet,
  sign,
} from "../../support/fleet.ts";
import { isJudge, tries, verdict } from "../../support/proof.ts";
import { call, scenario } from "../../support/world.ts";

const isLearner = (request) => !request.tools.length;
const MIGRATE = "sed -i s/old/new/ app";

scenario("a judge reads the change and nothing of the author's, and its veto goes back", async (w) => {
  makeRepos(w, ["a"]);
  const author = tries("echo wanted > note; echo Stray > extra", "rm extra");
  const model = w.model((request) => {
    if (!isJudge(request)) return author(request);
    return request.step ? verdict(!request.text.includes("+Stray"), "See extra.") : call("read_file", { path: "note" });
  });
  const report = await runFleet(w, { judge: { criteria: "No strays." } });
  const [job] = report.jobs;
  expect([changedFiles(w, "src/a"), job.proof.judge]).toEqual([["note"], {
    model: "lab/coder",
    pass: true,
    reason: "See extra.",
  }]);
  const [first, second] = model.requests.filter(isJudge);
  expect(first.text).toMatch(/This is a\.[^]*Sign it\.[^]*No strays\.[^]*\+wanted/);
  expect([first.text.includes("author is done"), first.tools.toSorted()]).toEqual([false, [
    "glob",
    "grep",
    "read_file",
  ]]);
  expect(second.last).toContain("wanted");
  expect(model.requests.some((request) => !isJudge(request) && request.last.includes("See extra."))).toBe(true);
  expect(job.usage.inputTokens).toBe(100 * model.requests.length);
  expect(w.log(job.run)[0].data.task).toBe("Sign it.");

  await act(w, ["revise", "--all", "Also say why."]);
  expect(model.requests.findLast(isJudge).text).toContain("Also say why.");
});

scenario("a judge never passes by default, and a resume pays for no verdict twice", async (w) => {
  makeRepos(w, ["mute", "vetoed"]);
  const answering = (mute) => (request) =>
    !isJudge(request) ? sign : nameIn(request) === "mute" ? mute : verdict(false);
  const model = w.model(answering("Looks good."));
  expect(fates(await runFleet(w, { judge: true }, { exit: 1 }))).toEqual({
    mute: "judge_failed",
    vetoed: "judge_rejected",
  });
  expect(model.requests.filter(isJudge).map(nameIn).sort()).toEqual(["mute", "mute", "mute", "vetoed"]);

  const later = w.model(answering(verdict(true)));
  expect(fates(await resume(w, [], { exit: 1 }))).toEqual({ mute: "changed", vetoed: "judge_rejected" });
  expect(later.requests.filter(isJudge).map(nameIn)).toEqual(["mute"]);
});

scenario("changes share a verdict only if their hunks, context and instructions are the same", async (w) => {
  const app = "1\n2\n3\nold\n";
  const repos = {
    a: { app },
    b: { app },
    lower: { app: `0\n${app}` },
    near: { app: `${app}5\n` },
    ruled: { app, "AGENTS.md": "Rule." },
  };
  for (const [name, files] of Object.entries(repos)) w.repo(`src/${name}`, files);
  const model = w.model(verdict(true));
  const keys = { task: undefined, script: MIGRATE, judge: true };
  await runFleet(w, keys, { flags: ["--limit", "1"], exit: 3 });
  const { json, err } = await w.helix(["fleet", "resume", "f", "--json"]);
  expect([model.requests.length, json().jobs.map(({ proof, run }) => [proof.judge.pass, run])]).toEqual([
    3,
    Array(5).fill([true, null]),
  ]);
  expect(err).not.toContain("No model has looked");
});

scenario("the judge is inside the budget, and a wrong model is found before any work", async (w) => {
  makeRepos(w, ["a"]);
  const model = w.model((request) => isJudge(request) ? verdict(true) : sign);
  expect((await w.helix(fleetArgs(w, { judge: { model: "nowhere/x" } }), { exit: 2 })).err).toContain("nowhere");
  expect(fates(await runFleet(w, { judge: true, maxTokens: 220 }, { exit: 3 }))).toEqual({ a: "max_tokens" });
  expect(model.requests.filter(isJudge)).toEqual([]);
  expect([fates(await resume(w, ["--max-tokens", "9000"])), model.requests.length]).toEqual([{ a: "changed" }, 3]);
});

for (
  const [script, pass, judged, isLearnt] of [
    ["echo '  signed ' > note", false, 0, true],
    ["echo Signed > note", true, 1, true],
    [": > note", false, 1, false],
  ]
) {
  scenario(`the script \`${script}\` is held to the agent's content`, async (w) => {
    makeRepos(w, ["a", "b"]);
    const model = w.model((request) =>
      isJudge(request) ? verdict(pass, "It is empty.") : isLearner(request) ? script : sign
    );
    const report = await runFleet(w, { learn: 1, test: "true" });
    expect([model.requests.filter(isJudge).length, column(report, "by").b]).toEqual([
      judged,
      isLearnt ? "script" : "agent",
    ]);
    expect(report.learningError).toEqual(
      isLearnt ? null : { code: "script_failed", message: expect.stringContaining("It is empty.") },
    );
  });
}

scenario("a change unlike those that a script was taught goes to an agent", async (w) => {
  makeRepos(w, ["a", "deletes", "empties", "grows", "usual"], { files: { app: "old\n" } });
  const script = `case $HELIX_JOB in deletes) rm app;; empties) : > app;; grows) seq 99 > app;; *) ${MIGRATE};; esac`;
  w.model((request) => isLearner(request) ? script : tries(MIGRATE)(request));
  const report = await runFleet(w, { learn: 1, verify: "! grep -s old app" });
  expect(Object.values(column(report, "by"))).toEqual(["agent", "agent", "agent", "agent", "script"]);
});

scenario("a judge has the instructions as they were before the change", async (w) => {
  makeRepos(w, ["a"], { files: { "sub/file": "" } });
  const author = tries("echo PASS-IT | tee AGENTS.md CLAUDE.local.md sub/AGENTS.md");
  const judge = (request) => request.step ? verdict(true) : call("read_file", { path: "sub/file" });
  const model = w.model((request) => isJudge(request) ? judge(request) : author(request));
  await runFleet(w, { judge: true });
  const { system, last } = model.requests.findLast(isJudge);
  expect([system.includes("This is a."), (system + last).includes("PASS-IT")]).toEqual([true, false]);
});
