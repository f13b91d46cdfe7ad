// Every test that uses `serve` holds its answers against openapi.json. These make sure that nothing is left out.
import { expect } from "bun:test";
import { FORMAT } from "../../lib/core/format.ts";
import { FakeGitHub } from "../support/fake-forge/github.ts";
import { serve } from "../support/server.ts";
import { isJudge, verdict } from "../support/proof.ts";
import { byTask, call, httpError, inOrder, scenario } from "../support/world.ts";

scenario("every type of run event occurs, and fits the document", async (w) => {
  w.repo("app", { "AGENTS.md": "Rules", "sub/AGENTS.md": "More", "sub/a.txt": "", ".mcp.json": "{}" });
  await w.helix(["project", "add", "other", w.repo("other")]);
  const top = inOrder(
    httpError(503, "Busy", { headers: { "retry-after": "0" } }),
    "",
    { ...call("read_file", { path: "sub/a.txt" }), reasoning: "Let me look." },
    call("spawn_agent", { task: "CHILD" }),
    ...Array(3).fill(call("bash", { command: "seq 5000" })),
    httpError(400, "This model's maximum context length is exceeded.", { code: "context_length_exceeded" }),
    call("switch_project", { project: "other" }),
    call("write_file", { path: "made", content: "" }),
    "first",
    "second",
  );
  const agents = byTask({ CHILD: "done", TOP: top });
  w.model((request) => isJudge(request) ? verdict(true) : request.tools.length ? agents : "A summary", {
    config: { hooks: { UserPromptSubmit: [{ hooks: [{ type: "command", command: "! grep -q BLOCKED || exit 2" }] }] } },
  });
  const api = await serve(w);
  // A stream gets live events only while it is up to date, whereas the command line prints all of them.
  const flags = ["--id", "r", "--project", "auto", "--verify", "true", "--judge", "--timeout", "1m", "--events"];
  const live = (await w.helix(["run", "TOP", ...flags])).events().filter(({ seq }) => !seq);
  const faults = live.flatMap((event) =>
    api.described.faults("GET", "/v1/runs/r/events", 200, event, "text/event-stream")
  );
  expect(faults).toEqual([]);
  for (const text of ["BLOCKED", "again"]) await api.post("/v1/runs/r/messages?wait=true", { text });
  const events = [...live, ...await api.events("/v1/runs/r/events")];
  expect([...new Set(events.map(({ type }) => type))].sort()).toEqual(api.described.eventTypes("RunEvent").sort());
  for (const path of ["/v1/runs/r/agents", "/v1/context?workdir=app", "/v1/projects", "/health"]) {
    expect((await api.get(path)).http).toBe(200);
  }
});

scenario("every type of fleet event occurs, and fits the document", async (w) => {
  const forge = await FakeGitHub.start();
  w.defer(() => forge.stop());
  const org = forge.organisation(w);
  for (const name of ["a", "b"]) await org.createRepo(name);
  let interfere;
  w.model(async ({ tools, step }) => {
    if (!tools.length) return "touch step-0";
    if (step % 2) return "Done.";
    await interfere?.();
    interfere = undefined;
    return call("write_file", { path: `step-${step}`, content: "" });
  }, { config: org.config });
  const api = await serve(w, ["--allow-merge", "--allow-repo", org.url("*")]);
  const fleet = { task: "Add a file.", repos: [org.url("*")], verify: "true", pr: true };
  const moveBranch = () => interfere = () => org.push("a", "work", { [crypto.randomUUID()]: "" });

  await api.fleet("run", { ...fleet, when: "false" });
  await api.fleet("resume", { when: "exit 75" });
  await api.fleet("resume", { when: "true", setup: "false" });
  await api.fleet("resume", { setup: "true", learn: 1, limit: 1 });
  await api.fleet("resume");
  moveBranch();
  await api.fleet("revise", { jobs: ["a"], message: "More." });
  await api.fleet("resume", { jobs: ["a"] });
  org.comment("a", 1, "/helix More.");
  moveBranch();
  await api.fleet("sync");
  await api.post("/v1/fleets/f/review", { jobs: [{ name: "b", commit: null }] });
  await api.fleet("reject", { jobs: ["b"] });
  await api.fleet("resume", { jobs: ["b"] });
  await w.helix(["fleet", "deliver", "f", "--job", "b", "--publish", "false"], { exit: 1 });
  const events = await api.events("/v1/fleets/f/events");
  await w.helix(["fleet", "clean", "f", "--force"]);
  await api.fleet("run", fleet);
  for (let pass = 0; pass < 2; pass++) await api.fleet("merge", { noChecks: true, noReview: true });
  await api.fleet("reject", { all: true });
  await w.helix(["fleet", "resume", "f", "--notify", "true"]);
  events.push(...await api.events("/v1/fleets/f/events"));
  expect([...new Set(events.map(({ type }) => type))].sort()).toEqual(api.described.eventTypes("FleetEvent").sort());
}, { seconds: 180 });

for (let format = 1; format <= FORMAT; format++) {
  scenario(`what a release stored in format ${format} fits the document`, async (w) => {
    await Bun.$`tar -xzf ${import.meta.dir}/../fixtures/format-${format}.tar.gz --no-same-owner -C ${w.dir}`;
    const api = await serve(w, [], { env: { HELIX_HOME: w.path("state"), HELIX_API_TOKEN: "a-long-enough-token" } });
    const { runs } = await api.get("/v1/runs");
    expect(runs).toHaveLength(4);
    for (const path of [...runs.map(({ run }) => `/v1/runs/${run}`), "/v1/fleets/crashed"]) {
      expect((await api.get(path)).http).toBe(200);
      expect(await api.events(`${path}/events`)).not.toBeEmpty();
    }
  });
}

scenario("an answer with a field that the document omits, or without one that it has, is found", async (w) => {
  const { described } = await serve(w);
  const faults = (value) => described.faults("GET", "/health", 200, value).join();
  expect(faults({ status: "ok", version: "1" })).toBe("");
  expect(faults({ status: "ok", version: "1", extra: 1 })).toContain("extra");
  expect(faults({ status: "ok" })).toContain("version");
});
