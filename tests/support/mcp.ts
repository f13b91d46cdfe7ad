// What the tests of MCP and of the sandbox share.
import { join } from "node:path";
import { freePort } from "./ports.ts";
import { eventually } from "./world.ts";

export { LANDLOCK, NO_LANDLOCK } from "./landlock.ts";

export const BUN = process.execPath;
export const ON_LOOPBACK = ["--preload", join(import.meta.dir, "mcp-loopback.ts")];

export const packaged = (name) =>
  join(import.meta.dir, "../../node_modules/@modelcontextprotocol", name, "dist/index.js");

/** An entry for mcp-server.ts. */
export const testServer = (options = {}) => ({
  command: BUN,
  args: [join(import.meta.dir, "mcp-server.ts"), JSON.stringify(options)],
});

export const useServers = (world, servers) => world.write({ "home/.helix/mcp.json": { servers } });

export const mcpTools = (request) => request.tools.filter((name) => name.startsWith("mcp__")).sort();

/** The real server-everything, over `sse` or `streamableHttp`. */
export async function startEverything(world, transport, port) {
  // A test may stop the server and start it again, and no other may take its port meanwhile.
  port ??= String(await freePort());
  const child = world.spawn(BUN, [...ON_LOOPBACK, packaged("server-everything"), transport], { env: { PORT: port } });
  [, port] = await eventually(() => /bound to 127\.0\.0\.1:(\d+)/.exec(child.err));
  return { child, port, url: `http://127.0.0.1:${port}/${transport === "sse" ? "sse" : "mcp"}` };
}
