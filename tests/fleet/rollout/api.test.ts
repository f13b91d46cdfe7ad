// Steering a rollout through the API, and through a queue.
import { expect } from "bun:test";
import { changedFiles, column, commit } from "../../support/fleet.ts";
import { forgeScenarios } from "../../support/pulls.ts";
import { queueScenarios, startCluster } from "../../support/queue.ts";
import { refusal, serve } from "../../support/server.ts";

const ANYWAY = { noReview: true, noChecks: true };

forgeScenarios()(
  "a client applies, continues and reverts, and can neither set nor remove health",
  async (f, org, w) => {
    await f.create(["api", "web"]);
    const keys = {
      script: "echo one > stamp",
      repos: [org.url("*")],
      branch: "work",
      pr: true,
      merge: { waves: [1], soak: "1ms" },
    };
    await f.apply({ ...keys, task: undefined, merge: { ...keys.merge, health: "false" } });
    const api = await serve(w, ["--allow-merge", "--allow-repo", org.url("*")]);
    for (const wrong of [{ notify: "true" }, { merge: { health: "true" } }]) {
      expect(await api.post("/v1/fleets/f/apply", { ...keys, ...wrong })).toMatchObject(refusal(403, "unconfined"));
    }
    const titled = { ...keys, pr: { title: "Stamp" } };
    expect(column(await api.post("/v1/fleets/f/apply", { ...titled, dryRun: true }), "action")).toEqual({
      api: "edit",
      web: "edit",
    });
    await api.fleet("apply", titled);
    expect((await org.pull("web", 1)).title).toBe("Stamp");

    await api.fleet("merge", { jobs: ["api"], ...ANYWAY });
    expect(await api.fleet("merge", ANYWAY)).toMatchObject({
      error: { code: "halted" },
      report: { halted: { job: "api" } },
    });
    expect(await api.fleet("revert", { jobs: ["api"] })).toMatchObject({ fleet: "f-revert", status: "completed" });
    await api.fleet("merge", { continue: true, ...ANYWAY });
    expect([await f.states("api"), await f.states("web")]).toEqual([["merged", "open"], ["merged"]]);
  },
);

queueScenarios("rollouts on a queue")("workers wait, redo and prove", async (w) => {
  const cluster = await startCluster(w, ["a", "b"]);
  cluster.worker("one");
  const apply = (keys) => {
    const repos = ["repos/a", { repo: "repos/b", after: "a" }];
    w.write({ "fleet.yaml": { repos, branch: "work", when: "test -f ready || exit 75", ...keys } });
    return cluster.report(
      w.start(["fleet", "apply", w.path("fleet.yaml"), "--id", "f", "--queue", cluster.redis.url, "--json"]),
    );
  };
  expect(column(await apply({ script: "touch one" }), "status")).toEqual({ a: "waiting", b: "waiting" });
  for (const name of ["a", "b"]) commit(w, `repos/${name}`, { ready: "" });
  expect(column(await apply({ script: "touch one" }), "status")).toEqual({ a: "changed", b: "changed" });

  const base = commit(w, "repos/a", { newer: "" });
  await apply({ script: "touch two" });
  expect([changedFiles(w, "repos/a"), w.git("repos/a", "rev-parse", "work~")]).toEqual([["two"], base]);
  const { jobs } = await apply({ script: "touch two", verify: "test -f two" });
  expect([jobs.map(({ proof }) => proof.verify), cluster.model.requests]).toEqual([["test -f two", "test -f two"], []]);
});
