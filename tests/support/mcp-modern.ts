// The SDK's own server of the 2026-07-28 revision. Run as a program, it serves stdio; its argument is the SDK's `legacy`.
import { createMcpHandler, inputRequired, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { appendFileSync } from "node:fs";
import * as z from "zod";

const said = (text) => ({ content: [{ type: "text", text }] });
const QUESTIONS = {
  roots: inputRequired.listRoots(),
  person: inputRequired.elicit({ message: "Sure?", requestedSchema: { type: "object", properties: {} } }),
  model: inputRequired.createMessage({ messages: [], maxTokens: 1 }),
};

/** `state` outlives the server, since HTTP makes one for each request. */
function create(era, state) {
  const server = new McpServer({ name: "modern", version: "1" }, { instructions: "MODERN-WORDS" });
  const tool = (name, shape, run) => server.registerTool(name, { inputSchema: z.object(shape) }, run);
  const addGrown = () => tool("grown", {}, () => said("grown"));
  tool("era", { region: z.string().meta({ "x-mcp-header": "Region" }) }, ({ region }) => said(`${era} ${region}`));
  tool("ask", { whom: z.string() }, ({ whom }, { mcpReq: { inputResponses } }) => {
    if (inputResponses?.answer) return said(JSON.stringify(inputResponses.answer));
    return inputRequired(QUESTIONS[whom] ? { inputRequests: { answer: QUESTIONS[whom] } } : { requestState: "again" });
  });
  tool("hang", {}, (_, { mcpReq: { signal } }) => {
    appendFileSync(state.log, "hang\n");
    signal.addEventListener("abort", () => appendFileSync(state.log, "cancelled\n"));
    return new Promise(() => {});
  });
  tool("grow", {}, () => {
    state.isGrown = true;
    addGrown();
    state.onGrown?.();
    return said("growing");
  });
  if (state.isGrown) addGrown();
  return server;
}

/** Serves HTTP. `intercept` may answer a request in the server's place. */
export function startModern(w, { legacy = "reject", intercept = () => undefined } = {}) {
  const state = { log: w.path("app/heard.txt"), onGrown: () => handler.notify.toolsChanged() };
  const handler = createMcpHandler(({ era }) => create(era, state), { legacy });
  const fetch = async (request) => await intercept(request) ?? handler.fetch(request);
  const server = Bun.serve({ hostname: "127.0.0.1", port: 0, idleTimeout: 0, fetch });
  w.defer(() => server.stop(true));
  return { url: `${server.url}mcp`, stop: () => server.stop(true) };
}

if (import.meta.main) serveStdio(({ era }) => create(era, { log: "heard.txt" }), { legacy: process.argv[2] });
