// A stdio MCP server that misbehaves on request. Its one argument is JSON:
//   { tools, pageSize, label, noisy, silent, stubborn, instructions, refusal, exitAfterMs, modern, touchy }
// `modern` speaks only 2026-07-28. `touchy` dies of a request that it does not know, which it otherwise ignores.
// A tool is a name or a whole listing. A call answers with what the server knows, unless the tool's name says more.
import { appendFileSync } from "node:fs";

const options = JSON.parse(process.argv[2] ?? "{}");
const { tools = ["ping"], pageSize = 1000, label, noisy, silent, stubborn, instructions, refusal, exitAfterMs } =
  options;
const { modern, touchy } = options;
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));

function list(cursor = 0) {
  const end = Number(cursor) + pageSize;
  const listing = (tool) => typeof tool === "string" ? { name: tool, inputSchema: { type: "object" } } : tool;
  return { tools: tools.slice(cursor, end).map(listing), nextCursor: end < tools.length ? String(end) : undefined };
}

function call({ name, arguments: input }) {
  switch (name) {
    case "reply":
      return input;
    case "hang":
      return appendFileSync("heard.txt", "hang\n");
    case "crash":
      console.error("Out of widgets");
      return process.exit(1);
    case "grow":
      tools.push("grown");
      send({ method: "notifications/tools/list_changed" });
      break;
    case "write":
      try {
        appendFileSync(input.path, "x");
      } catch (error) {
        return { content: [{ type: "text", text: error.message }], isError: true };
      }
  }
  const known = { label, name, input, pid: process.pid, cwd: process.cwd(), probe: process.env.PROBE };
  return { content: [{ type: "text", text: JSON.stringify(known) }] };
}

const COMPLETE = { resultType: "complete", ttlMs: 0, cacheScope: "private" };
const about = { instructions, capabilities: { tools: { listChanged: true } } };
const methods = { "tools/list": (params) => list(params?.cursor), "tools/call": call };
if (modern) methods["server/discover"] = () => ({ ...about, supportedVersions: ["2026-07-28"] });
else methods.initialize = (params) => ({ ...params, ...about, serverInfo: { name: "test", version: "1" } });
if (modern) methods["subscriptions/listen"] = () => {};

if (stubborn) {
  process.on("SIGTERM", () => {});
  setInterval(() => {}, 1000);
}
for await (const line of console) {
  if (silent || !line) continue;
  if (noisy) {
    console.log('A banner\n{ "half": \n{"level":"info"}');
    console.error("noise ".repeat(50_000));
  }
  const { id, method, params, error } = JSON.parse(line);
  // The tool `ask` puts a request to the client, and answers with the error that it gets.
  if (params?.name === "ask") send({ id: `asked-${id}`, ...params.arguments });
  if (!method) send({ id: Number(id.slice(6)), result: { content: [{ type: "text", text: String(error?.code) }] } });
  if (!method || params?.name === "ask") continue;
  if (method === "notifications/cancelled") appendFileSync("heard.txt", "cancelled\n");
  if (id === undefined) continue;
  if (touchy && !methods[method]) process.exit(1);
  if (modern && method === "initialize") send({ id, error: { code: -32601, message: "Method not found" } });
  const result = methods[method]?.(params);
  if (result) send(refusal ? { id, ...refusal } : { id, result: modern ? { ...COMPLETE, ...result } : result });
}
if (exitAfterMs) setTimeout(() => appendFileSync("heard.txt", "ended\n"), exitAfterMs);
