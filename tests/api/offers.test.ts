// What the server says that it would do is what it does.
import { expect } from "bun:test";
import { act, makeRepos, nameIn, runFleet, sign } from "../support/fleet.ts";
import { forgeScenarios, STEPS } from "../support/pulls.ts";
import { refusal, serve } from "../support/server.ts";
import { call, httpError, scenario, script } from "../support/world.ts";

const onForge = forgeScenarios();

/** Each verb's jobs, with "!" before those that would be refused. */
async function offered(api) {
  const { actions } = (await api.get("/v1/fleets/f?offers=true")).offers;
  const byVerb = Object.entries(Object.groupBy(actions, ({ verb }) => verb));
  const names = ({ jobs, refusal }) => jobs.map((name) => refusal ? `!${name}` : name);
  return Object.fromEntries(byVerb.map(([verb, parts]) => [verb, parts.flatMap(names).sort().join(" ")]));
}

scenario("a fleet's offers follow each job's state and the server's flags", async (w) => {
  makeRepos(w, ["broken", "held", "local", "pushed", "rejected"], { remote: true });
  w.model((request) => request.last.includes("FAIL") ? httpError(400) : sign);
  await runFleet(w, { setup: "! grep 'is broken' AGENTS.md", maxCost: 50 }, { exit: 1 });
  await act(w, ["deliver", "--job", "pushed"]);
  await act(w, ["reject", "--job", "rejected"]);
  await act(w, ["revise", "--job", "held", "FAIL"], { exit: 1 });

  const api = await serve(w, ["--max-cost", "5"]);
  expect(await offered(api)).toEqual({
    resume: "broken",
    retry: "broken held rejected",
    revise: "!pushed held local",
    reject: "broken held local pushed",
    deliver: "!local !pushed",
    add: "",
    clean: "",
  });
  const { offers } = await api.get("/v1/fleets/f?offers=true");
  expect(offers.budget).toBe(5);
  for (const { verb, jobs, refusal: why } of offers.actions.filter(({ refusal }) => refusal)) {
    const body = { jobs, message: verb === "revise" ? "More." : undefined };
    expect(await api.post(`/v1/fleets/f/${verb}`, body)).toMatchObject(refusal(403, why));
  }

  expect((await offered(await serve(w, ["--allow-push"]))).deliver).toBe("!pushed local");
  const elsewhere = await offered(await serve(w, ["--allow-merge", "--workdir", w.path("src/local")]));
  expect(Object.values(elsewhere).join(" ")).not.toMatch(/(^| )\w/);
});

onForge("a reject or a merge that has failed is offered again, and goes on", async (fleet, org, w) => {
  await fleet.open(["good", "unwanted"]);
  await fleet.makeReady("good");
  const api = await serve(w, ["--allow-merge", "--allow-repo", org.url("*")]);
  org.proxy.before = (request) => STEPS.merge(request) || STEPS.edit(request) ? { status: 403 } : undefined;
  await api.fleet("reject", { jobs: ["unwanted"] });
  const { report } = await api.fleet("merge");
  expect(report.jobs.map(({ pr }) => pr.state)).toEqual(["open", "open"]);
  const offers = await offered(api);
  expect([offers.merge, offers.reject, offers.resume, offers.retry]).toEqual([
    "good",
    "good unwanted",
    "unwanted",
    undefined,
  ]);

  org.proxy.before = () => {};
  await api.fleet("reject", { jobs: ["unwanted"] });
  const { jobs } = (await api.fleet("merge", { jobs: ["good"] })).report;
  expect(jobs.map(({ pr, error }) => [pr.state, error])).toEqual([["merged", null], ["closed", null]]);
});

onForge("a pull request whose revision has failed is neither offered nor merged", async (fleet, org, w) => {
  await fleet.open(["held"]);
  await fleet.makeReady("held");
  fleet.meanwhile = () => httpError(400);
  const api = await serve(w, ["--allow-merge", "--allow-repo", org.url("*")]);
  await api.fleet("revise", { jobs: ["held"], message: "More." });
  const { merge, retry } = await offered(api);
  await api.fleet("merge");
  expect([merge, retry, await fleet.states("held")]).toEqual([undefined, "held", ["open"]]);
});

scenario("a job that was retried with its own command reports it, and no other does", async (w) => {
  makeRepos(w, ["a", "b"]);
  w.model((request) => nameIn(request) === "a" ? sign : "Nothing to do.");
  await runFleet(w, { verify: "test -e note" }, { exit: 1 });
  const { report } = await (await serve(w)).fleet("resume", { jobs: ["b"], verify: "true" });
  expect([report.settings.verify, ...report.jobs.map(({ own }) => own.verify)]).toEqual([
    "test -e note",
    undefined,
    "true",
  ]);
});

scenario("a run's changes are shown and undone, but only by a server whose folders hold it", async (w) => {
  w.repo("app", { "a.txt": "old\n" });
  w.repo("other");
  w.model(script(call("bash", { command: "echo new > a.txt; echo made > b.txt" }), "Done."));
  await w.helix(["run", "Mend the parser", "--id", "r", "--workdir", w.path("app")], { cwd: "." });
  for (const flags of [["--workdir", w.path("other")], ["--read-only"]]) {
    const api = await serve(w, flags);
    const { undo } = await api.get("/v1/runs/r/offers");
    expect(await api.post("/v1/runs/r/undo")).toMatchObject(refusal(403, undo));
  }

  const api = await serve(w);
  expect(await api.get("/v1/runs/r/offers")).toEqual({ http: 200, resume: null, undo: null, budget: null });
  expect(await api.get("/v1/runs/r/diff")).toMatchObject({ totals: { files: 2, added: 2, removed: 1 }, undone: false });
  w.write({ "a.txt": "mine\n" }, "app");
  expect(await api.post("/v1/runs/r/undo")).toMatchObject(refusal(409, "a.txt"));
  expect(await api.post("/v1/runs/r/undo", { force: true })).toMatchObject({ restored: 1, removed: 1, failed: [] });
  expect([w.read("app/a.txt"), (await api.get("/v1/runs/r/diff")).undone]).toEqual(["old\n", true]);

  const found = async (q) => (await api.get(`/v1/runs?q=${q}`)).runs.length;
  expect([await found("PARSER+mend"), await found("/app+parser"), await found("mend+lexer")]).toEqual([1, 1, 0]);
});
