import { UsageError } from "../../core/errors.ts";
import type { Env } from "../../core/host.ts";
import { credentialsOf } from "../../mcp/config.ts";
import { logIn, type LoginUser } from "../../mcp/login.ts";
import { preview } from "../../runtime/preview.ts";
import { attempt } from "../../util/errors.ts";
import { splitLines } from "../../util/lines.ts";
import { unknownAmong } from "../../util/suggest.ts";
import { plural } from "../../util/text.ts";
import type { Invocation } from "../arguments.ts";
import { cancellation } from "../cancellation.ts";
import { openRuntime } from "../open-runtime.ts";
import { specFrom } from "../settings.ts";
import { sanitize } from "../terminal/streams.ts";

export async function login(invocation: Invocation): Promise<number> {
  const [name = ""] = invocation.operands;
  const runtime = openRuntime(invocation);
  const signal = cancellation(invocation);
  const { servers, manifest } = await preview(runtime, await specFrom(invocation, runtime, signal), signal);
  const server = servers.find((server) => server.name === name);
  if (!server) {
    const reason = manifest.mcp.find((row) => row.name === name)?.reason;
    const unknown = [unknownAmong("MCP server", name, servers.map((server) => server.name)), ...manifest.warnings];
    throw new UsageError(reason ? `The MCP server "${name}" is left out: ${reason}.` : unknown.join("\n"));
  }
  runtime.learnSecrets(credentialsOf(server));
  const user = terminalUser(invocation, runtime.userEnv);
  const tools = await logIn(server, runtime.mcpLogins, user, signal).catch((error) => {
    throw Object.assign(error, { message: runtime.secrets.redact(error.message) });
  });
  invocation.terminal.out.line(`Logged in to ${sanitize(name)}, which has ${plural(tools, "tool")}.`);
  return 0;
}

export async function logout(invocation: Invocation): Promise<number> {
  const [name = ""] = invocation.operands;
  const existed = await openRuntime(invocation).mcpLogins.remove(name);
  invocation.terminal.out.line(sanitize(existed ? `Logged out of ${name}.` : `There was no login to ${name}.`));
  return 0;
}

function terminalUser({ terminal: { err } }: Invocation, env: Env): LoginUser {
  let take: ((address: string) => boolean) | undefined;
  const readPasted = async (): Promise<void> => {
    for await (const line of splitLines(Bun.stdin.stream(), { maxChars: 1 << 20 })) {
      if (line.trim() && !take!(line.trim())) err.line("That is not the address that this login ends at.");
    }
  };
  return {
    visit(url, paste) {
      err.line(`To log in, open:\n\n  ${url.href}\n`);
      const browser = browserCommand(env);
      const opened = browser && attempt(() => openWith(browser, url, env));
      if (!opened) err.line("If your browser is on another machine, paste here the address that it ends at.");
      // A process in the background of a terminal would be stopped for reading, so it reads only if it must.
      if (!opened && !take) readPasted().catch(() => {});
      if (!opened) take = paste;
    },
  };
}

function browserCommand(env: Env): string | undefined {
  if (env.BROWSER) return env.BROWSER;
  if (process.platform === "darwin") return env.SSH_CONNECTION ? undefined : "open";
  return env.DISPLAY || env.WAYLAND_DISPLAY ? "xdg-open" : undefined;
}

/** The browser is not started through helix's launcher, which would end it with helix. */
function openWith(browser: string, url: URL, env: Env): Bun.Subprocess {
  const program = Bun.which(browser, { PATH: env.PATH }) ? [browser] : browser.split(" ").filter(Boolean);
  return Bun.spawn([...program, url.href], { env, detached: true, stdio: ["ignore", "ignore", "ignore"] });
}
