// The checks of a change, and the sharing of verdicts, on a queue.
import { expect } from "bun:test";
import { commit, fates } from "../../support/fleet.ts";
import { isJudge, PROJECT, tries, verdict } from "../../support/proof.ts";
import { gate, queueScenarios, startCluster } from "../../support/queue.ts";
import { said } from "../../support/world.ts";

const scenario = queueScenarios("proof on a queue");

scenario("workers share one verdict, which outlives Redis's data", async (world) => {
  const held = gate();
  const cluster = await startCluster(world, ["a", "b", "c"], () => held.passed.then(() => verdict(true)));
  for (const name of "abc") commit(world, `repos/${name}`, { "AGENTS.md": "The same." });
  const workers = ["one", "two"].map((name) => cluster.worker(name, ["--concurrency", "1"]));
  const submitter = cluster.submitFile({ script: "printf stamped > stamp", judge: true }, ["--limit", "2"]);
  await Promise.all([cluster.requested(1), ...workers.map((worker) => said(worker, ": started"))]);
  held.open();
  await cluster.report(submitter, 3);
  await cluster.loseData();
  const report = await cluster.finish(cluster.resume());
  expect(report.jobs.map(({ proof }) => proof.judge.pass)).toEqual([true, true, true]);
  expect([cluster.model.requests.filter(isJudge).length, report.usage.inputTokens]).toEqual([1, 100]);
});

scenario("a worker finds a weakened check, and accept finishes the job there with no model", async (world) => {
  const cluster = await startCluster(world, ["a"], tries("rm test/add.test.js; printf stamped > stamp"));
  commit(world, "repos/a", PROJECT);
  cluster.worker("one");
  expect(fates(await cluster.report(cluster.submit(["--test", "sh check.sh"]), 1))).toEqual({ a: "checks_weakened" });
  const { jobs: [job] } = await cluster.finish(cluster.resume(["--job", "a", "--accept", "tests_removed"]));
  expect([job.flags[0].kind, job.proof.test, cluster.model.requests.length]).toEqual([
    "tests_removed",
    "sh check.sh",
    3,
  ]);
});
