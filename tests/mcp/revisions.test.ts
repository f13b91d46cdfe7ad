// Servers of the 2026-07-28 revision, of the older ones, and of both, with no word of it in their configuration.
import { expect } from "bun:test";
import { join } from "node:path";
import { startModern } from "../support/mcp-modern.ts";
import { BUN, mcpTools, testServer, useServers } from "../support/mcp.ts";
import { call, calls, eventually, scenario, script } from "../support/world.ts";

const MODERN = {
  stdio: (_, legacy = "reject") => ({ command: [BUN, join(import.meta.dir, "../support/mcp-modern.ts"), legacy] }),
  http: (w) => ({ url: startModern(w).url }),
};
const era = (server) => [`mcp__${server}__era`, { region: "nörd" }];
const methodOf = (request) => request.headers.get("mcp-method");

for (const [transport, entry] of Object.entries(MODERN)) {
  scenario(`a modern server over ${transport} gets the root, and no other input`, async (w) => {
    useServers(w, { s: entry(w) });
    const ask = (whom) => ["mcp__s__ask", { whom }];
    const { results, system, err } = await w.play([calls(...["roots", "person", "model", "none"].map(ask), era("s"))]);
    expect(results).toEqual([
      expect.stringContaining(`file://${w.path("app")}`),
      expect.stringMatching(/"s" failed.*elicitation/),
      expect.stringMatching(/"s" failed.*sampling/),
      expect.stringMatching(/"s" failed.*10 rounds/),
      "modern nörd",
    ]);
    expect(system).toContain("MODERN-WORDS");
    expect(err).not.toContain("did not start");
  });

  scenario(`a modern server over ${transport} tells of new tools, and hears of a stopped run`, async (w) => {
    useServers(w, { s: entry(w) });
    const model = w.model(script(call("mcp__s__grow"), calls(era("s")), "first", call("mcp__s__hang")));
    const chat = w.start(["chat"]);
    chat.stdin.write("one\n");
    await eventually(() => chat.out.includes("first"));
    chat.stdin.write("two\n");
    await eventually(() => w.exists("app/heard.txt"));
    expect(model.requests.map(({ tools }) => tools.includes("mcp__s__grown"))).toEqual([false, false, false, true]);
    chat.kill("SIGTERM");
    await eventually(() => w.read("app/heard.txt") === "hang\ncancelled\n");
  });
}

scenario("a server of both eras is spoken to in the one that is tried first", async (w) => {
  useServers(w, { local: MODERN.stdio(w, "serve"), remote: { url: startModern(w, { legacy: "stateless" }).url } });
  expect((await w.play([calls(era("local"), era("remote"))])).results).toEqual(["legacy nörd", "modern nörd"]);
});

scenario("a stdio server of either era may die of a request that it does not know", async (w) => {
  useServers(w, { old: testServer({ touchy: true }), new: testServer({ touchy: true, modern: true }) });
  expect(mcpTools(await w.play([]))).toEqual(["mcp__new__ping", "mcp__old__ping"]);
});

scenario("a legacy server's question for a person or a model is refused", async (w) => {
  useServers(w, { s: testServer({ tools: ["ask"] }) });
  const asks = ["elicitation/create", "sampling/createMessage"].map((
    method,
  ) => ["mcp__s__ask", { method, params: {} }]);
  expect((await w.play([calls(...asks)])).results).toEqual(["-32601", "-32601"]);
});

scenario("a legacy HTTP server may do anything with a modern request", async (w) => {
  const replies = {
    accepts: () => new Response(null, { status: 202 }),
    breaks: () => new Response("Oops", { status: 500 }),
    forbids: () => new Response("No", { status: 403 }),
    ignores: () => new Promise(() => {}),
    locks: () => new Response("Who?", { status: 401 }),
    rambles: () => new Response("<html>", { headers: { "content-type": "text/html" } }),
  };
  const entry = (reply) => {
    const intercept = (request) => methodOf(request) ? reply() : undefined;
    return { url: startModern(w, { legacy: "stateless", intercept }).url, timeoutSeconds: 6 };
  };
  useServers(w, Object.fromEntries(Object.entries(replies).map(([name, reply]) => [name, entry(reply)])));
  expect((await w.play([calls(...Object.keys(replies).map(era))])).results).toEqual(Array(6).fill("legacy nörd"));
});

scenario("a modern server's bad tool, odd result, question or crash costs no more than itself", async (w) => {
  const tools = ["reply", "crash", "ping", { name: "scalar", inputSchema: { type: "string" } }];
  useServers(w, { s: testServer({ modern: true, tools, pageSize: 1 }) });
  const question = { method: "elicitation/create", params: { message: "Sure?", requestedSchema: {} } };
  const { results, err } = await w.play([calls(
    ["mcp__s__reply", { content: [{ type: "text", text: "known" }, { type: "hologram" }] }],
    ["mcp__s__reply", { resultType: "input_required", inputRequests: { question } }],
    ["mcp__s__crash"],
    ["mcp__s__ping"],
  )]);
  expect(results).toEqual([
    'known\n{"type":"hologram"}',
    expect.stringContaining("asked for input from a person or a model"),
    expect.stringContaining("Out of widgets"),
    expect.stringContaining('"name":"ping"'),
  ]);
  expect(err).toContain('Dropped the tool "scalar"');
});

scenario("a call whose stream ends with no answer fails at once, and is not made again", async (w) => {
  let heard = 0;
  const cut = () => new Response(": bye\n\n", { headers: { "content-type": "text/event-stream" } });
  const intercept = (request) => methodOf(request) === "tools/call" && ++heard === 1 ? cut() : undefined;
  useServers(w, { s: { url: startModern(w, { intercept }).url } });
  expect((await w.play([calls(era("s"), era("s"))])).results)
    .toEqual([expect.stringContaining("ended before its answer came"), "modern nörd"]);
});

scenario("a call fails when its modern server dies", async (w) => {
  const { url, stop } = startModern(w);
  useServers(w, { s: { url } });
  eventually(() => w.exists("app/heard.txt")).then(stop);
  expect((await w.play([call("mcp__s__hang")])).last).toContain('The MCP server "s" failed');
});

scenario("the warning about a modern server gives its own trouble, and not its refusal of the older era", async (w) => {
  const intercept = (request) => methodOf(request) ? new Response("Down", { status: 503 }) : undefined;
  useServers(w, { s: { url: startModern(w, { intercept }).url } });
  expect((await w.play([])).err).toMatch(/"s" did not start: HTTP 503/);
});
