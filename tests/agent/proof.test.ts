// `helix run` with --test, --accept and --judge.
import { expect } from "bun:test";
import { isJudge, PROJECT, tries, verdict } from "../support/proof.ts";
import { scenario } from "../support/world.ts";

const run = async (w, flags, exit = 0) =>
  (await w.helix(["run", "Go.", "--id", "r", "--json", ...flags], { exit })).json();

scenario("tests that fail before any work cost nothing", async (w) => {
  w.repo("app", { ...PROJECT, broken: "" });
  const model = w.model(tries("touch broken"));
  expect([(await run(w, ["--test", "sh check.sh"], 1)).error.code, model.requests]).toEqual(["base_failed", []]);
  w.git("app", "rm", "broken");
  expect((await w.helix(["resume", "r", "--json"], { exit: 1 })).json().error.code).toBe("test_failed");
});

scenario("--test auto finds the command, or refuses to start", async (w) => {
  w.repo("app", { Makefile: "check:\n\ttrue\n" });
  w.repo("bare");
  const model = w.model();
  expect((await w.helix(["run", "Go.", "--test", "auto"], { cwd: "bare", exit: 2 })).err).toContain("no tests");
  await run(w, ["--test", "auto"]);
  expect(model.requests[0].system).toContain("make check");
}, { skip: !Bun.which("make") && "there is no make" });

scenario("a run that edits its check fails, keeps its work, and passes once that is accepted", async (w) => {
  w.repo("app", PROJECT);
  const model = w.model(tries("echo true > check.sh"));
  expect((await run(w, ["--verify", "sh check.sh"], 1)).error.code).toBe("checks_weakened");
  expect((await w.helix(["resume", "r", "--accept", "nothing"], { exit: 2 })).err).toContain("checks_changed");
  await w.helix(["resume", "r", "--accept", "checks_changed"]);
  expect([w.read("app/check.sh"), model.requests.length]).toEqual(["true\n", 3]);
});

scenario("a run's judge is in its usage, runs no hook, and is not paid again by a resume", async (w) => {
  w.repo("app", PROJECT);
  const hooks = { SubagentStop: [{ hooks: [{ type: "command", command: `touch ${w.path("app/hooked")}` }] }] };
  const judge = ({ text }) => verdict(text.includes("Be lenient."), "Too bold.");
  const model = w.model((request) => (isJudge(request) ? judge : tries("echo bold > note"))(request), {
    config: { hooks },
  });
  const { error, usage } = await run(w, ["--judge-model", "lab/coder"], 1);
  expect([error.code, usage.inputTokens]).toEqual(["judge_rejected", 100 * model.requests.length]);
  await w.helix(["resume", "r"], { exit: 1 });
  expect(model.requests.filter(isJudge).map(({ last }) => last)).toEqual([expect.stringContaining("+bold")]);

  const { json } = await w.helix(["resume", "r", "--json", "--judge-criteria", "Be lenient."]);
  expect([json().usage.inputTokens, w.exists("app/hooked")]).toEqual([100 * model.requests.length, false]);
  expect((await w.helix(["run", "Go.", "--judge", "--no-snapshot"], { exit: 2 })).err).toContain("--no-snapshot");
});
