// The fleet routes that reach a forge.
import { expect } from "bun:test";
import { forgeScenarios } from "../support/pulls.ts";
import { refusal, serve } from "../support/server.ts";
import { call, said } from "../support/world.ts";

const test = forgeScenarios();

/** A test with an organisation that has these repositories, and a way to start servers that may name them. */
function withRepos(name, repos, body) {
  test(name, async (_, org, w) => {
    for (const repo of repos) await org.createRepo(repo);
    const eachRound = ({ step }) => step % 2 ? "Done." : call("write_file", { path: `step-${step}`, content: "" });
    const model = w.model(eachRound, { config: org.config });
    await body({ org, model, start: (...flags) => serve(w, ["--allow-repo", org.url("svc-*"), ...flags]) });
  }, { on: ["Gitea", "GitHub"] });
}

const stages = ({ jobs }) => jobs.map(({ pr }) => pr.stage);
const writes = (org) => org.proxy.apiRequests.filter(({ isWrite }) => isWrite);

async function makeReady(org, repo) {
  await org.check(repo, (await org.settle(repo, 1)).head, "passed");
  await org.review(repo, 1, "approved");
}

withRepos("a pattern goes to merged pull requests", ["svc-a", "svc-b", "other"], async ({ org, model, start }) => {
  const [closed, opens, merges] = await Promise.all([start(), start("--allow-pr"), start("--allow-merge")]);
  const fleet = { task: "Add a file.", pr: { title: "From the API" } };
  for (const last of ["*", "other.git"]) {
    expect(await opens.post("/v1/fleets", { ...fleet, repos: [org.url(last)] })).toEqual(refusal(403, "--allow-repo"));
  }
  expect(await opens.post("/v1/fleets", { ...fleet, forge: "lab", repos: [org.path("other")] }))
    .toEqual(refusal(403, "--allow-repo"));
  expect(org.proxy.requests).toEqual([]);
  await opens.fleet("run", { ...fleet, repos: [org.url("svc-*")] });
  expect(await org.pulls("svc-a")).toMatchObject([{ title: "From the API", state: "open" }]);

  await makeReady(org, "svc-a");
  await org.comment("svc-b", 1, "/helix Add ANOTHER file.");
  org.proxy.reset();
  expect(stages(await closed.get("/v1/fleets/f?refresh=true"))).toEqual(["ready", "needs_sync"]);
  expect((await merges.fleet("merge", { dryRun: true })).notes.find(({ job }) => job === "svc-a").message)
    .toContain("would be merged");
  expect(writes(org)).toEqual([]);

  expect((await opens.fleet("sync")).report.jobs).toMatchObject([{ pr: { state: "open" } }, { rounds: 2 }]);
  expect(model.requests.at(-1).text).toContain("ANOTHER");
  await org.settle("svc-b", 1);
  expect(await merges.fleet("merge", { jobs: ["svc-b"] }))
    .toMatchObject({ status: "failed", notes: [{ job: "svc-b", message: expect.stringContaining("no checks") }] });

  expect(stages((await merges.fleet("merge", { method: "merge" })).report)).toEqual(["merged", "waiting_for_checks"]);
  expect(await org.git("svc-a", "rev-list", "--count", "--merges", "origin/main")).toBe("1");
  const { report } = await merges.fleet("sync", { merge: true, noChecks: true, noReview: true });
  expect(stages(report)).toEqual(["merged", "merged"]);
  expect(await org.git("svc-b", "ls-tree", "--name-only", "origin/main")).toBe("README.md\nstep-0\nstep-2");
  expect(await merges.post("/v1/fleets/f/reject", { jobs: ["svc-a"] })).toEqual(refusal(409, "merged"));
  expect(JSON.stringify(await merges.events("/v1/fleets/f/events"))).not.toContain(org.tokens.robot);
});

withRepos("opening and closing a pull request need --allow-pr", ["svc-a"], async ({ org, start }) => {
  const [pushes, opens] = await Promise.all([start("--allow-push"), start("--allow-pr")]);
  await pushes.fleet("run", { task: "Add a file.", repos: [org.url("svc-*")], push: true });
  expect(await org.pulls("svc-a")).toEqual([]);
  const { notes } = await opens.fleet("deliver", { pr: { reviewers: ["no-such-user"] } });
  expect(notes).toEqual([{ message: expect.stringContaining("no-such-user") }]);
  await said(opens.process, "no-such-user");

  await pushes.fleet("revise", { all: true, message: "More." });
  expect(await org.git("svc-a", "rev-list", "--count", "origin/main..origin/work")).toBe("2");
  expect(await pushes.post("/v1/fleets/f/reject", { all: true })).toEqual(refusal(403, "--allow-pr"));

  // The rejection is stored though the forge refuses to close, and a resume would finish it.
  org.proxy.before = ({ method }) => method === "PATCH" && { status: 422 };
  expect((await opens.fleet("reject", { all: true })).status).toBe("failed");
  org.proxy.reset();
  expect(await pushes.post("/v1/fleets/f/resume", { jobs: ["svc-a"] })).toEqual(refusal(403, "--allow-pr"));
  expect((await org.pull("svc-a", 1)).state).toBe("open");
  await opens.fleet("reject", { all: true });
  expect([(await org.pull("svc-a", 1)).state, await org.branches("svc-a")]).toEqual(["closed", ["main"]]);
});
