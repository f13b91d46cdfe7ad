import { expect } from "bun:test";
import { chmodSync, rmSync } from "node:fs";
import { fates, fleetArgs, makeRepos, resume, runFleet, sign, statusOf } from "../../support/fleet.ts";
import { eventually, scenario } from "../../support/world.ts";

scenario("what diff has shown is pushed and published, one at a time, with no model", async (w) => {
  makeRepos(w, ["a", "b", "c"], { remote: true });
  w.model(sign);
  const { jobs } = await runFleet(w);
  expect((await w.helix(["fleet", "diff", "f", "--job", "b"])).out).toMatch(/^# b \(work\)\n[^#]*\+signed\n\n$/);
  expect(w.git("hub/a.git", "branch", "--list", "work")).toBe("");
  rmSync(w.path("home/.helix/config.json"));
  const lock = w.path("lock");
  const publish =
    `mkdir ${lock} && echo $HELIX_JOB $HELIX_BRANCH $HELIX_BASE $(git rev-parse @{u}) && sleep 0.1 && rmdir ${lock}`;
  const report = await resume(w, ["--push", "--publish", publish]);
  expect(report.jobs.map((job) => job.publishOutput)).toEqual(
    jobs.map((job) => `${job.name} work ${job.base} ${job.commit}`),
  );
  for (const job of jobs) expect(w.git(`hub/${job.name}.git`, "rev-parse", "work")).toBe(job.commit);
});

scenario("a failed push or publish keeps the commit, and only what failed is tried again", async (w) => {
  makeRepos(w, ["fine", "raced", "refused", "unpublished"], { remote: true });
  w.write({ "hub/refused.git/hooks/pre-receive": "#!/bin/sh\necho Protected; exit 1" });
  chmodSync(w.path("hub/refused.git/hooks/pre-receive"), 0o755);
  w.model(sign);
  const commits = (await runFleet(w)).jobs.map((job) => job.commit);
  w.git("src/raced", "push", "origin", "main:work");
  const publish = `echo $HELIX_JOB $HELIX_BRANCH >> ${w.path("published")}`;
  const failed = await resume(w, ["--push", "--publish", `test $HELIX_JOB = fine && ${publish}`], { exit: 1 });
  expect(fates(failed)).toEqual({
    fine: "changed",
    raced: "push_failed",
    refused: "push_failed",
    unpublished: "publish_failed",
  });
  expect(failed.jobs.map((job) => job.commit)).toEqual(commits);
  expect(failed.jobs[2].error.message).toContain("Protected");

  rmSync(w.path("hub/refused.git/hooks/pre-receive"));
  await resume(w, ["--publish", publish, "--branch", "other"]);
  expect(w.read("published").trim().split("\n").sort()).toEqual([
    "fine work",
    "raced other",
    "refused other",
    "unpublished work",
  ]);
  expect(w.git("hub/raced.git", "rev-parse", "work")).toBe(w.git("hub/raced.git", "rev-parse", "main"));
});

scenario("a publish whose end was not recorded is repeated only when its job is named", async (w) => {
  makeRepos(w, ["a"], { remote: true });
  w.model(sign);
  const publish = `echo once >> ${w.path("published")}; test -e ${w.path("quick")} || sleep 600`;
  const fleet = w.start(fleetArgs(w, { push: true, publish }));
  await eventually(() => w.exists("published") && w.read("published"));
  fleet.kill("SIGKILL");
  await fleet.done;
  w.write({ quick: "" });
  expect((await statusOf(w)).status).toBe("interrupted");
  expect(fates(await resume(w, [], { exit: 1 }))).toEqual({ a: "publish_unknown" });
  expect(w.read("published")).toBe("once\n");
  await resume(w, ["--job", "a"]);
  expect(w.read("published")).toBe("once\nonce\n");
});
