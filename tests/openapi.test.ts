// Every test that uses `serve` holds its answers against openapi.json. These make sure that nothing is left out.
import { expect } from "bun:test";
import { serve } from "./support/server.ts";
import { byTask, call, httpError, inOrder, scenario } from "./support/world.ts";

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
  w.model((request) => request.tools.length ? byTask({ CHILD: "done", TOP: top }) : "A summary", {
    config: { hooks: { UserPromptSubmit: [{ hooks: [{ type: "command", command: "! grep -q BLOCKED || exit 2" }] }] } },
  });
  const api = await serve(w);
  // A stream gets live events only while it is up to date, whereas the command line prints all of them.
  const flags = ["--id", "r", "--project", "auto", "--verify", "true", "--timeout", "1m", "--events"];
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

scenario("an answer with a field that the document omits, or without one that it has, is found", async (w) => {
  const { described } = await serve(w);
  const faults = (value) => described.faults("GET", "/health", 200, value).join();
  expect(faults({ status: "ok", version: "1" })).toBe("");
  expect(faults({ status: "ok", version: "1", extra: 1 })).toContain("extra");
  expect(faults({ status: "ok" })).toContain("version");
});
