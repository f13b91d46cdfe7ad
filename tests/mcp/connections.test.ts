// Connections to servers that misbehave, and what becomes of their tools.
import { expect } from "bun:test";
import { mcpTools, testServer, useServers } from "../support/mcp.ts";
import { byTask, call, calls, eventually, isRunning, scenario, script } from "../support/world.ts";

const pidOf = (result) => JSON.parse(result).pid;
const numbered = (count) => Array.from({ length: count }, (_, i) => `group${Math.floor(i / 8)}x_${i}`);

async function say(chat, line, answer) {
  chat.stdin.write(`${line}\n`);
  await eventually(() => chat.out.includes(answer));
}

scenario("each bad server costs one warning, and the rest work", async (w) => {
  const locked = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response("No", { status: 401 }) });
  w.defer(() => locked.stop(true));
  useServers(w, {
    noisy: testServer({ noisy: true }),
    paged: testServer({ tools: ["a", "b", "c"], pageSize: 1 }),
    silent: { ...testServer({ silent: true }), timeoutSeconds: 0.5 },
    babbler: { command: "yes", timeoutSeconds: 0.5 },
    missing: { command: "no-such-program" },
    quitter: { command: ["sh", "-c", "echo Bad licence >&2"] },
    locked: { url: `${locked.url}mcp` },
  });
  const request = await w.play([call("mcp__noisy__ping")]);
  expect(mcpTools(request)).toEqual(["mcp__noisy__ping", "mcp__paged__a", "mcp__paged__b", "mcp__paged__c"]);
  expect(JSON.parse(request.last).name).toBe("ping");
  for (
    const warning of [
      /"silent".*0\.5s/,
      /"babbler"/,
      /"missing".*not found/,
      /"quitter".*Bad licence/,
      /"locked".*401.*headers/,
    ]
  ) {
    expect(request.err).toMatch(warning);
  }
});

scenario("a required server that cannot start fails the run before any request", async (w) => {
  const model = w.model();
  for (const entry of [{ command: "no-such-program" }, { command: "${NOT_SET}" }, { command: "x", args: "invalid" }]) {
    useServers(w, { db: { ...entry, required: true } });
    expect((await w.helix(["run", "go", "--json"], { exit: 1 })).json().error.code).toBe("mcp_required");
  }
  expect(model.requests).toEqual([]);
});

scenario("illegal names are made legal, and calls reach the right tool", async (w) => {
  const names = ["a.b", "a/b", "a_b", "搜索", "long".repeat(20), `${"long".repeat(20)}er`];
  useServers(w, { "my.db": testServer({ tools: [...names, "a_b", { name: 7 }, null] }) });
  const { results, err } = await w.play([
    (request) => calls(...mcpTools(request).map((name) => [name]), ["mcp__my_db__a_b"]),
  ]);
  const reached = results.map((result) => JSON.parse(result).name);
  expect(reached.pop()).toBe("a_b");
  expect(reached.sort()).toEqual(names.sort());
  expect(err).toContain("it has no name");
});

scenario("--tools and --deny take a server's own spelling, and only named servers start", async (w) => {
  const long = "long".repeat(20);
  useServers(w, {
    "my.db": testServer({ tools: ["get", "get__all", "drop.table", "wipe", long] }),
    "other": { command: ["touch", w.path("started")] },
  });
  const offered = async (...flags) => (await w.play([], flags)).tools;
  const denied = ["mcp__my.db__drop.table", `mcp__my.db__${long}`, "mcp__my.db__wipe(*)"].map((rule) =>
    `--deny=${rule}`
  );
  expect(await offered("--tools", "mcp__my.db__*", ...denied)).toEqual(["mcp__my_db__get", "mcp__my_db__get__all"]);
  expect(await offered("--read-only", "--tools", "mcp__my.db__get,bash")).toEqual(["mcp__my_db__get"]);
  expect((await offered("--read-only")).filter((name) => /^(mcp|bash|write|edit)/.test(name))).toEqual([]);
  expect(w.exists("started")).toBe(false);
});

scenario("schemas are made legal, and a tool that cannot be is dropped", async (w) => {
  const text = { type: "string" };
  const schemas = {
    choice: { anyOf: ["id", "url"].map((name) => ({ properties: { [name]: text }, required: [name] })) },
    referred: {
      $ref: "#/$defs/input",
      $defs: { input: { type: "object", properties: { id: text }, required: ["id"] } },
    },
    dated: {
      properties: {
        $filter: { type: "string", required: true },
        count: { type: "number", minimum: 0, exclusiveMinimum: true },
        pair: { type: "array", items: [text, text] },
        loose: { type: "any", description: null },
        lost: { $ref: "#/nowhere" },
      },
      required: ["$filter"],
    },
    none: null,
    scalar: text,
    endless: { $ref: "#" },
  };
  useServers(w, {
    s: testServer({ tools: Object.entries(schemas).map(([name, inputSchema]) => ({ name, inputSchema })) }),
  });
  const { body, results, err } = await w.play([
    calls(["mcp__s__choice", {}], ["mcp__s__choice", { url: "u" }], ["mcp__s__dated", { _filter: "f", count: 1 }]),
  ], ["--tools", "mcp__s"]);
  const offered = Object.fromEntries(body.tools.map(({ function: tool }) => [tool.name.slice(8), tool.parameters]));
  expect(Object.keys(offered)).toEqual(["choice", "referred", "dated", "none"]);
  expect(offered.choice).toEqual({ type: "object", properties: { id: text, url: text } });
  expect(offered.referred).toMatchObject({ properties: { id: text }, required: ["id"] });
  expect(offered.dated).toEqual({
    type: "object",
    properties: {
      _filter: text,
      count: { type: "number", minimum: 0 },
      pair: { type: "array", items: {} },
      loose: {},
      lost: {},
    },
    required: ["_filter"],
  });
  expect(results[0]).toContain("nothing ran");
  expect(results.slice(1).map((result) => JSON.parse(result).input)).toEqual([{ url: "u" }, {
    $filter: "f",
    count: 1,
  }]);
  expect(err).toMatch(/Dropped the tool "scalar"[^]*Dropped the tool "endless"/);
});

scenario("odd results reach the model in a form that it can take", async (w) => {
  useServers(w, { s: testServer({ tools: ["reply"] }) });
  const gif = btoa("GIF89a\x01\x00\x01\x00");
  const { results, images } = await w.play([calls(...[
    { content: [{ type: "image", mimeType: "image/png", data: gif }] },
    { content: [{ type: "image", mimeType: "image/png", data: btoa("<html>") }] },
    { content: [{ type: "text", text: "known" }, { type: "hologram", depth: 3 }] },
    { structuredContent: { rows: 2 } },
    { content: [{ type: "text", text: "row\n".repeat(20_000) }] },
  ].map((result) => ["mcp__s__reply", result]))]);
  expect(images).toEqual([`data:image/gif;base64,${gif}`]);
  expect(results.slice(1, 4)).toEqual([
    "[image/png, which cannot be shown]",
    'known\n{"type":"hologram","depth":3}',
    '{"rows":2}',
  ]);
  expect(results[4].length).toBeLessThanOrEqual(30_000);
});

scenario("a server that crashes is quoted, and started again for the next call", async (w) => {
  useServers(w, { s: testServer({ tools: ["ping", "crash"] }) });
  const { results } = await w.play([calls(["mcp__s__ping"], ["mcp__s__crash"], ["mcp__s__ping"])]);
  expect(results[1]).toContain("Out of widgets");
  expect(pidOf(results[2])).not.toBe(pidOf(results[0]));
});

scenario("stopping a run cancels its call at the server", async (w) => {
  useServers(w, { s: testServer({ tools: ["ping", "hang"] }) });
  w.model(calls(["mcp__s__ping"], ["mcp__s__hang"]));
  const run = w.start(["run", "go"]);
  await eventually(() => w.exists("app/heard.txt"));
  run.kill("SIGINT");
  expect((await run.done).code).toBe(130);
  expect(w.read("app/heard.txt")).toBe("hang\ncancelled\n");
});

scenario("the next turn sees changed lists and files, and keeps unchanged connections", async (w) => {
  const same = testServer({ tools: ["grow"] });
  useServers(w, { same, moved: testServer({ label: "old" }), gone: testServer() });
  const model = w.model(script(
    calls(["mcp__same__grow"], ["mcp__gone__ping"]),
    "first",
    calls(["mcp__same__grown"], ["mcp__moved__ping"]),
    "second",
  ));
  const chat = w.start(["chat"]);
  await say(chat, "one", "first");
  useServers(w, { same, moved: testServer({ label: "new" }) });
  await say(chat, "two", "second");
  const [before, gone, after, moved] = model.requests.at(-1).results;
  expect(model.requests[1].tools).toEqual(model.requests[0].tools);
  expect(mcpTools(model.requests[2])).toEqual(["mcp__moved__ping", "mcp__same__grow", "mcp__same__grown"]);
  expect(pidOf(after)).toBe(pidOf(before));
  expect(JSON.parse(moved).label).toBe("new");
  expect(isRunning(pidOf(gone))).toBe(false);
});

scenario("a project's agents share a server, which ends with the run even if it resists", async (w) => {
  useServers(w, { s: testServer({ stubborn: true }) });
  const model = w.model(byTask({
    parent: [calls(...[1, 2, 3].map(() => ["spawn_agent", { task: "child" }])), call("mcp__s__ping"), "done"],
    child: [call("mcp__s__ping"), "done"],
  }));
  await w.helix(["run", "parent"]);
  const pids = model.requests.filter(({ last }) => last.includes('"pid"')).map(({ last }) => pidOf(last));
  expect(pids).toEqual(Array(4).fill(pids[0]));
  expect(isRunning(pids[0])).toBe(false);
});

scenario("40 tools are offered, and 41 wait behind tool_search", async (w) => {
  useServers(w, { s: testServer({ tools: numbered(40) }) });
  expect(mcpTools(await w.play([]))).toHaveLength(40);
  useServers(w, { s: testServer({ tools: [...numbered(40), { name: "undo", description: "Refund an invoice" }] }) });
  const request = await w.play([
    calls(["tool_search", { query: "zebra" }], ["tool_search", { query: "refunds" }]),
    call("mcp__s__undo"),
  ]);
  expect(request.results[0]).toContain("No tool matches");
  expect(mcpTools(request)).toEqual(["mcp__s__undo"]);
  expect(JSON.parse(request.last).name).toBe("undo");
});

scenario("searching again and again stays under the providers' limit on tools", async (w) => {
  useServers(w, { s: testServer({ tools: numbered(160) }) });
  const request = await w.play([
    calls(...Array.from({ length: 20 }, (_, i) => ["tool_search", { query: `group${i}x` }])),
  ]);
  expect(mcpTools(request)).toHaveLength(100);
  expect(request.tools).toContain("mcp__s__group19x_159");
});
