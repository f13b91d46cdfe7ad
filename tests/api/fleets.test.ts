// The fleet routes that need no forge. Those that do are in pulls.test.ts.
import { expect } from "bun:test";
import { changedFiles, doing, fates, makeRepos, runFleet, sign, statusOf } from "../support/fleet.ts";
import { refusal, serve } from "../support/server.ts";
import { call, eventually, link, never, scenario } from "../support/world.ts";

const SIGN = { task: "Sign it.", repos: ["src/*"] };

/** Makes one more file in each round. */
const eachRound = ({ step }) => step % 2 ? "Done." : call("write_file", { path: `round-${step / 2 + 1}`, content: "" });
const onOrigin = (w, name) => w.git(`hub/${name}.git`, "branch", "--list", "work") !== "";
const fleetLog = (w) => w.read("home/.helix/fleets/f/events.jsonl");

scenario("a fleet is started, widened, revised, rejected, delivered and cleaned", async (w) => {
  makeRepos(w, ["a", "b", "c"], { remote: true });
  w.model(eachRound);
  const api = await serve(w, ["--allow-push"]);
  const first = await api.fleet("run", { ...SIGN, repos: ["src/a", "src/b"], limit: 1 });
  expect(first).toMatchObject({ status: "limit", error: { code: "max_jobs" } });
  expect(fates(first.report)).toEqual({ a: "changed", b: "queued" });
  expect((await api.fleet("resume")).status).toBe("completed");
  expect(fates((await api.fleet("add", { repos: ["src/*"] })).report)).toMatchObject({ c: "changed" });
  expect((await api.fleet("add")).notes).toEqual([{ message: expect.stringContaining("already") }]);

  await api.fleet("reject", { jobs: ["b"] });
  const { report } = await api.fleet("revise", { all: true, message: "More." });
  expect(report.jobs.map(({ status, rounds }) => `${status} ${rounds}`))
    .toEqual(["changed 2", "rejected 1", "changed 2"]);
  expect(changedFiles(w, "src/a")).toEqual(["round-1", "round-2"]);
  expect((await api.get("/v1/fleets/f/diff?job=a")).diff).toContain("round-2");
  expect((await api.get("/v1/fleets/f/diff?job=b")).diff).toBeNull();
  expect((await api.get("/v1/fleets/f/groups")).groups).toMatchObject([{ jobs: ["a", "c"] }]);

  await api.fleet("deliver", { jobs: ["c"] });
  expect(["a", "b", "c"].map((name) => onOrigin(w, name))).toEqual([false, false, true]);
  await api.fleet("deliver");
  expect(["a", "b", "c"].map((name) => onOrigin(w, name))).toEqual([true, false, true]);
  expect(await api.delete("/v1/fleets/f")).toMatchObject({ http: 200, gone: false, kept: [] });
  expect((await api.get("/v1/fleets")).fleets).toMatchObject([{ fleet: "f", counts: { changed: 2, rejected: 1 } }]);
  expect(await api.get("/v1/fleets/f")).toEqual({ http: 200, ...await statusOf(w) });
});

scenario("a command answers at once, holds the fleet, and its stream ends with it", async (w) => {
  makeRepos(w, ["a"]);
  const model = w.model((request) => request.step < 2 ? sign(request) : never());
  await runFleet(w);
  const api = await serve(w);
  expect(await api.post("/v1/fleets/f/revise", { all: true, message: "More." })).toEqual({ http: 202, fleet: "f" });
  const stream = api.events("/v1/fleets/f/events");
  await eventually(() => model.requests.length === 3);
  expect(await api.get("/v1/fleets/f")).toMatchObject({ status: "running", jobs: [{ revising: true }] });
  expect(await api.post("/v1/fleets/f/reject", { all: true })).toEqual(refusal(409, "running"));
  expect(await api.delete("/v1/fleets/f")).toEqual(refusal(409, "running"));

  expect((await api.post("/v1/fleets/f/cancel")).status).toBe("cancelled");
  const endings = (await stream).filter(({ type }) => type === "fleet.finished");
  expect(endings.map(({ data }) => data.status)).toEqual(["completed", "cancelled"]);
  expect(await api.post("/v1/fleets/f/cancel")).toEqual(refusal(409, "not running"));
  expect((await api.delete("/v1/fleets/f")).kept).toMatchObject([{ reason: expect.stringContaining("unfinished") }]);
});

scenario("a bad request names its cause, and stores nothing", async (w) => {
  makeRepos(w, ["a", "b"], { remote: true });
  w.model(sign);
  await runFleet(w, { when: "grep -q 'is a' AGENTS.md" });
  const api = await serve(w, ["--allow-merge"]);
  const before = fleetLog(w);
  const cases = [
    ["revise", { jobs: ["a"] }, 400, "message"],
    ["revise", { jobs: ["a"], message: " " }, 400, "message"],
    ["revise", { message: "x" }, 400, "jobs"],
    ["revise", { jobs: ["b"], message: "x" }, 409, "skipped"],
    ["reject", {}, 400, "jobs"],
    ["reject", { jobs: ["a"], all: true }, 400, "jobs"],
    ["reject", { jobs: ["z"] }, 400, '"z"'],
    ...["reject", "deliver", "sync", "merge"].map((verb) => [verb, { jobs: [] }, 400, "jobs"]),
    ["deliver", { job: "a" }, 400, '"jobs"'],
    ["deliver", { jobs: ["b"] }, 409, "skipped"],
    ["deliver", { pr: true }, 400, "no forge"],
    ["add", { repos: ["none/*"] }, 400, "repos"],
    ["resume", { repos: ["src/a"] }, 400, "repos"],
    ["sync", { noReview: true }, 400, "merge: true"],
    ["merge", { method: "octopus" }, 400, "method"],
  ];
  for (const [verb, body, http, named] of cases) {
    expect(await api.post(`/v1/fleets/f/${verb}`, body), `${verb} ${JSON.stringify(body)}`)
      .toEqual(refusal(http, named));
  }
  for (const verb of ["resume", "add", "deliver", "sync", "merge", "cancel"]) {
    expect(await api.post(`/v1/fleets/none/${verb}`)).toEqual(refusal(404, "none"));
  }
  expect(await api.post("/v1/fleets", { ...SIGN, id: "f", branch: "other" })).toEqual(refusal(409, "in use"));
  expect(fleetLog(w)).toBe(before);
});

scenario("permission is judged before the fleet is looked for, and before what else is wrong", async (w) => {
  w.model();
  const [closed, pushes, opens, merges] = await Promise.all(
    [[], ["--allow-push"], ["--allow-pr"], ["--allow-merge", "--read-only"]].map((flags) => serve(w, flags)),
  );
  const noRepos = { task: "x", repos: ["none/*"] };
  const cases = [
    [closed, "/none/deliver", "{ not json", "--allow-push"],
    [closed, "/none/resume", { push: true }, "--allow-push"],
    [closed, "", { ...noRepos, push: true }, "--allow-push"],
    [closed, "", { repos: ["../*"], files: ["missing"] }, "repos"],
    [closed, "/none/add", { repos: ["../*"] }, "repos"],
    [pushes, "", { ...noRepos, pr: true }, "--allow-pr"],
    [pushes, "/none/resume", { pr: { draft: true } }, "--allow-pr"],
    [pushes, "/none/deliver", { pr: true }, "--allow-pr"],
    [pushes, "/none/sync", { unknown: 1 }, "--allow-pr"],
    [opens, "/none/sync", { merge: true }, "--allow-merge"],
    [opens, "/none/merge", { jobs: 1 }, "--allow-merge"],
    [merges, "", { ...noRepos, publish: "true" }, "publish"],
    [merges, "/none/resume", { publish: "true" }, "publish"],
    [merges, "/none/deliver", { publish: "true" }, "publish"],
    [merges, "", { ...noRepos, script: "true" }, "script"],
  ];
  for (const [api, path, body, named] of cases) {
    expect(await api.post(`/v1/fleets${path}`, body), `${path} ${JSON.stringify(body)}`).toEqual(refusal(403, named));
  }
});

scenario("what a stored fleet would push needs --allow-push, even while it is held", async (w) => {
  makeRepos(w, ["a", "b"], { remote: true });
  const model = w.model((request) => request.step < 2 ? sign(request) : never());
  await runFleet(w, { repos: ["src/a"], push: true });
  const [closed, pushes] = [await serve(w), await serve(w, ["--allow-push"])];
  const revision = { all: true, message: "More." };
  for (const [verb, body] of [["resume"], ["add", { repos: ["src/b"] }], ["revise", revision]]) {
    expect(await closed.post(`/v1/fleets/f/${verb}`, body)).toEqual(refusal(403, "--allow-push"));
  }

  await pushes.post("/v1/fleets/f/revise", revision);
  await eventually(() => model.requests.length === 3);
  expect(await closed.post("/v1/fleets/f/revise", revision)).toEqual(refusal(403, "--allow-push"));
  await closed.post("/v1/fleets/f/cancel");
  expect(await closed.post("/v1/fleets/f/resume", { push: false })).toEqual(refusal(403, "unfinished revise"));
  await closed.fleet("reject", { all: true });
  expect(onOrigin(w, "a")).toBe(true);
});

scenario("a server never runs the publish of a fleet that the command line started", async (w) => {
  makeRepos(w, ["a"], { remote: true });
  w.model(sign);
  await runFleet(w, { push: true, publish: `echo ran >> ${w.path("published")}; false` }, { exit: 1 });
  const api = await serve(w, ["--allow-merge"]);
  for (const [verb, body] of [["resume"], ["resume", { push: false, jobs: ["a"] }], ["deliver"], ["add"]]) {
    expect(await api.post(`/v1/fleets/f/${verb}`, body)).toEqual(refusal(403, "publish"));
  }
  await api.fleet("sync");
  expect(w.read("published")).toBe("ran\n");
});

scenario("a fleet's repositories must be in the server's folders, registered, or allowed by URL", async (w) => {
  makeRepos(w, ["a", "b", "c"], { remote: true });
  w.write({ "app/escape": link(w.path("src/b")) });
  w.model(sign);
  await w.helix(["project", "add", "known", w.path("src/c")]);
  const url = (name) => `file://${w.path(`hub/${name}.git`)}`;
  const api = await serve(w, ["--workdir", "app", "--allow-repo", `file://${w.path("hub/a*")}`]);
  for (const repo of ["../src/b", "escape", "*", url("b"), url("a/../b"), { repo: url("b"), name: "a" }]) {
    expect(await api.post("/v1/fleets", { task: "x", repos: [repo] }), String(repo)).toEqual(refusal(403, "repos"));
  }
  const { report } = await api.fleet("run", { task: "x", repos: [url("a"), "known"] });
  expect(Object.values(fates(report))).toEqual(["changed", "changed"]);
  expect(await api.post("/v1/fleets/f/add", { repos: [url("b")] })).toEqual(refusal(403, "--allow-repo"));

  const other = await serve(w, ["--workdir", "app", "--allow-merge"]);
  for (const [verb, body] of [["resume"], ["deliver"], ["sync"], ["merge"], ["reject", { all: true }]]) {
    expect(await other.post(`/v1/fleets/f/${verb}`, body)).toEqual(refusal(403, "--allow-repo"));
  }
  expect(await other.get("/v1/fleets/f?refresh=true")).toEqual(refusal(403, "--allow-repo"));
  expect((await other.get("/v1/fleets/f")).status).toBe("completed");
});

scenario("files come from the server's folders, and a script needs no model", async (w) => {
  makeRepos(w, ["a"]);
  w.write({ "src/edit.sh": "echo $HELIX_JOB > made", "outside": "", "src/linked": link(w.path("outside")) });
  const api = await serve(w, ["--workdir", "src", "--add-dir", "home"]);
  const fleet = { repos: ["a"], script: 'sh "$HELIX_FILES/edit.sh"' };
  for (const file of ["../outside", "../missing", "linked", w.path("home/.helix/api-token")]) {
    expect(await api.post("/v1/fleets", { ...fleet, files: [file] }), file).toEqual(refusal(403, "files"));
  }
  expect(await api.post("/v1/fleets", { ...fleet, files: ["missing"] })).toEqual(refusal(400, "does not exist"));
  expect((await api.fleet("run", { ...fleet, files: ["edit.sh"] })).report.jobs).toMatchObject([{ by: "script" }]);
  expect(w.git("src/a", "show", "work:made")).toBe("a");
  expect(await api.post("/v1/fleets/f/resume", { files: ["../outside"] })).toEqual(refusal(403, "files"));
});

scenario("a script is refused wherever a setup is", async (w) => {
  makeRepos(w, ["a"]);
  w.model();
  await runFleet(w, { script: "touch made" });
  for (const flags of [["--read-only"], ["--tools", "grep"], ["--deny", "Bash(touch *)"]]) {
    const api = await serve(w, flags);
    for (const key of ["setup", "script"]) {
      const command = { [key]: "touch made" };
      for (const keys of [command, { repos: [{ repo: "src/a", ...command }] }]) {
        expect(await api.post("/v1/fleets", { ...SIGN, ...keys })).toEqual(refusal(403, key));
      }
    }
    expect(await api.post("/v1/fleets/f/resume")).toEqual(refusal(403, "script"));
  }
});

scenario("a server's limits bound its work on a fleet from the command line, and are not stored in it", async (w) => {
  makeRepos(w, ["a", "b"]);
  const model = w.model(doing("touch made"));
  const { settings } = await runFleet(w, { maxCost: 5 }, { flags: ["--limit", "1"], exit: 3 });
  const flags = ["--max-steps", "1", "--max-cost", "1", "--tools", "bash,grep", "--concurrency", "1"];
  const api = await serve(w, [...flags, "--verify", "false"]);
  const { report } = await api.fleet("resume", { maxCost: 50 });
  expect(fates(report)).toEqual({ a: "changed", b: "max_steps" });
  expect(model.requests.at(-1).tools.sort()).toEqual(["bash", "grep"]);
  expect((await statusOf(w)).settings).toEqual(settings);
});

scenario("a fleet that a client starts keeps the server's limits", async (w) => {
  makeRepos(w, ["a"]);
  w.model(sign);
  const api = await serve(w, ["--max-cost", "1", "--concurrency", "2", "--verify", "test -f note"]);
  await api.fleet("run", { ...SIGN, maxCost: 50, concurrency: 9 });
  expect((await statusOf(w)).settings).toMatchObject({ maxCost: 1, concurrency: 2, verify: "test -f note" });
});
