// The strict sandbox in a fleet's jobs, on one machine and on a worker.
import { expect } from "bun:test";
import { startCluster, statuses } from "../support/queue.ts";
import { bash, needs, NO_STRICT, SECRET, STRICT, strictScenario } from "../support/strict.ts";
import { calls, scenario, script } from "../support/world.ts";

strictScenario("a job's setup, agent and verify see its history, but not its source or the home", async (w) => {
  w.write({ "home/key": SECRET });
  w.repo("app");
  w.write({ "app/untracked": SECRET });
  const look = `git log --format=%s; cat ~/key ${w.path("app/untracked")}; true`;
  const model = w.model(script(calls(bash(`cat from-setup; ${look}; touch made`)), "done"));
  const steps = ["--setup", `(${look}) > from-setup`, "--verify", `! (${look}) | grep ${SECRET}`];
  const report = await w.helix(["fleet", "run", "--task", "go", "--repo", ".", "--json", ...steps, ...STRICT]);
  expect(statuses(report.json())).toEqual(["changed"]);
  expect(model.requests.at(-1).last).toStartWith("First\nFirst\n");
  expect(model.requests.at(-1).last).not.toContain(SECRET);
});

scenario("a strict worker gives a job only what both of them name", async (w) => {
  w.write({ "both/file": "BOTH", "job/file": SECRET, "worker/file": SECRET });
  const look = bash(`cat ${["both", "job", "worker"].map((name) => w.path(`${name}/file`)).join(" ")}; touch made`);
  const cluster = await startCluster(w, ["a"], script(calls(look), "done"));
  const readDirs = (...names) => names.flatMap((name) => ["--read-dir", w.path(name)]);
  cluster.worker("one", [...STRICT, ...readDirs("both", "worker")]);
  expect(statuses(await cluster.report(cluster.submit(readDirs("both", "job"))))).toEqual(["changed"]);
  expect(cluster.model.requests.at(-1).last).toStartWith("BOTH");
  expect(cluster.model.requests.at(-1).last).not.toContain(SECRET);
}, { skip: NO_STRICT || needs("redis-server") });
