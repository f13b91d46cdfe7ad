import { dirname, join, resolve } from "node:path";
import type { Env, Host } from "../core/host.ts";
import type { McpServer, Problem } from "../core/project.ts";
import type { McpRow } from "../core/protocol/manifest.ts";
import type { Place } from "../core/protocol/spec.ts";
import { withoutCredentials } from "../core/secrets.ts";
import { secretTest } from "../sandbox/secret-files.ts";
import { readDocument } from "../system/files.ts";
import { realPath, resolveTyped, statOf } from "../system/paths.ts";
import { inSource } from "../system/place.ts";
import { parseJsonc } from "../util/decode.ts";
import { messageOf } from "../util/errors.ts";
import { splitWords } from "../util/text.ts";
import { type Entry, expand, merge, normalise, serversIn } from "./entry.ts";

const SYSTEM_FILE = "/etc/helix/mcp.json";
const DEFAULT_TIMEOUT_SECONDS = 30;
const TRANSPORTS = new Map<string, McpServer["transport"]>([
  ["stdio", "stdio"],
  ["sse", "sse"],
  ["http", "http"],
  ["streamablehttp", "http"],
]);

export interface McpSources {
  place: Place;
  /** Later files override earlier ones. */
  projectFiles: string[];
  extraFile?: string;
  /** An editor's servers. Each replaces any of the same name. */
  clientServers?: McpServer[];
  isTrusted(folder: string): boolean;
  /** The variables that commands get. */
  safeEnv: Env;
}

export interface McpConfig {
  servers: McpServer[];
  rows: McpRow[];
  problems: Problem[];
  /** Required servers that cannot start, with the reason. */
  missing: { name: string; reason: string }[];
}

interface Merged {
  entry: Entry;
  source: string;
  projectFiles: string[];
  /** The folder of the project file that gave its command, which relative paths start from. */
  home?: string;
  /** The folder of the strongest project file that mentions it. */
  projectDir?: string;
}

type Address = Pick<Entry, "transport" | "command" | "url">;

type Layers = Record<"trusted" | "untrusted", Map<string, Merged>>;

/** Reads and merges every file that defines MCP servers. It starts nothing. */
export function loadMcpConfig(host: Host, sources: McpSources): McpConfig {
  const config: McpConfig = { servers: [], rows: [], problems: [], missing: [] };
  const { trusted, untrusted } = mergeLayers(host, sources, config);
  for (const server of sources.clientServers ?? []) {
    trusted.delete(server.name);
    config.servers.push(server);
    config.rows.push(toRow(server.name, { entry: server, source: server.source }));
  }
  for (const [name, server] of trusted) {
    const { disabled, required } = server.entry;
    const env = server.projectFiles.length ? sources.safeEnv : host.env;
    try {
      if (!disabled) config.servers.push(toServer(name, server, env, host.userHome));
      config.rows.push(toRow(name, server, disabled ? "disabled" : undefined));
    } catch (error) {
      const reason = messageOf(error);
      config.rows.push(toRow(name, server, reason));
      config.problems.push(skipped(name, server.source, reason));
      if (required) config.missing.push({ name, reason });
    }
  }
  for (const [name, server] of untrusted) {
    if (!trusted.has(name)) config.rows.push(toRow(name, server, "its project is not trusted (see helix trust)"));
  }
  return config;
}

/** Describes a server that an editor names. Its values are final, so no variable in them is filled. */
export function clientServer(
  name: string,
  entry: Pick<McpServer, "transport"> & Partial<Pick<McpServer, "command" | "args" | "env" | "url" | "headers">>,
): McpServer {
  return {
    args: [],
    env: {},
    headers: {},
    ...entry,
    name,
    source: "the editor",
    required: false,
    timeoutSeconds: DEFAULT_TIMEOUT_SECONDS,
    fromProject: false,
    identity: identityOf(name, entry),
  };
}

function identityOf(...definition: unknown[]): string {
  return `mcp:${Bun.SHA256.hash(JSON.stringify(definition), "hex")}`;
}

/** Merges the trusted and the untrusted files separately; the latter are only shown. Problems are added to `config`. */
function mergeLayers(host: Host, sources: McpSources, { problems, missing }: McpConfig): Layers {
  const layers: Layers = { trusted: new Map(), untrusted: new Map() };
  const paths = [SYSTEM_FILE, join(host.home, "mcp.json"), ...sources.projectFiles, sources.extraFile ?? []].flat();
  for (const path of paths.filter(statOf)) {
    const fromProject = sources.projectFiles.includes(path) && path !== sources.extraFile;
    const folder = inSource(sources.place, dirname(path));
    const trusted = !fromProject || sources.isTrusted(folder);
    if (!trusted) {
      const message = `${path} is not trusted, so its servers were not started. Run: helix trust ${folder}`;
      problems.push({ message, lost: false });
    }
    const into = trusted ? layers.trusted : layers.untrusted;
    for (const [name, value] of readServers(host, path, fromProject, problems)) {
      const lower = into.get(name);
      let entry: Entry;
      try {
        entry = normalise(value);
      } catch (error) {
        const reason = `it is invalid (${messageOf(error)})`;
        problems.push(skipped(name, path, reason));
        if (trusted && ((value as Entry | null)?.required ?? lower?.entry.required)) missing.push({ name, reason });
        continue;
      }
      into.set(name, {
        entry: merge(lower?.entry ?? {}, entry, fromProject),
        source: path,
        projectFiles: [...lower?.projectFiles ?? [], ...fromProject ? [inSource(sources.place, path)] : []],
        projectDir: fromProject ? dirname(path) : lower?.projectDir,
        home: entry.command ? (fromProject ? dirname(path) : undefined) : lower?.home,
      });
    }
  }
  return layers;
}

function skipped(name: string, source: string, reason: string): Problem {
  return { message: `Skipped the MCP server "${name}" of ${source}: ${reason}.`, lost: true };
}

/** Returns the settings that may be secret. Few variables count, since hiding an AUTHOR would garble ordinary text. */
export function credentialsOf({ headers, env, oauth }: McpServer): Record<string, string> {
  return { ...env, ...headers, clientSecret: oauth?.clientSecret ?? "" };
}

function readServers(host: Host, path: string, fromProject: boolean, problems: Problem[]): [string, unknown][] {
  try {
    if (fromProject && secretTest(host)(realPath(path))) throw new Error("it links to one of helix's own files");
    return serversIn(parseJsonc(readDocument(path)));
  } catch (error) {
    problems.push({ message: `Skipped ${path}: it is invalid (${messageOf(error)}).`, lost: true });
    return [];
  }
}

function transportOf({ transport, command, url }: Address): string {
  if (transport) return TRANSPORTS.get(transport.toLowerCase().replace(/[-_]/g, "")) ?? transport;
  return command || !url ? "stdio" : /\/sse\/?(\?|$)/.test(url) ? "sse" : "http";
}

function toServer(
  name: string,
  { entry: unexpanded, source, projectFiles, home, projectDir }: Merged,
  env: Env,
  userHome: string,
): McpServer {
  // A file that Claude Code reads may use this variable. The identity is the same in a clone and in its source.
  const projectEnv = projectDir ? { CLAUDE_PROJECT_DIR: projectDir } : undefined;
  const entry = expand(unexpanded, { ...env, ...projectEnv });
  const portable = expand(unexpanded, { ...env, ...projectDir && { CLAUDE_PROJECT_DIR: "." } });
  const transport = TRANSPORTS.get(transportOf(entry));
  if (!transport) throw new Error(`"${entry.transport}" is not a transport; use stdio, http or sse`);
  if (transport === "stdio" && !entry.command?.trim()) throw new Error("it has no command");
  if (transport !== "stdio" && !/^https?:$/.test(URL.parse(entry.url ?? "")?.protocol ?? "")) {
    throw new Error("it has no http or https url");
  }
  const timeoutSeconds = Number(entry.timeoutSeconds ?? DEFAULT_TIMEOUT_SECONDS);
  if (!(timeoutSeconds > 0 && timeoutSeconds <= 86_400)) {
    throw new Error("its timeoutSeconds is not a number above 0 and up to 86400");
  }
  // People also write the whole command line as one string, and `~/` as they would in a shell.
  const isFile = statOf(resolveTyped(entry.command ?? "", home ?? "/", userHome));
  const fromHome = (word: string): string => word.startsWith("~/") ? userHome + word.slice(1) : word;
  const commandWords = isFile && entry.command ? [entry.command] : splitWords(entry.command ?? "");
  const [command, ...args] = [...commandWords, ...entry.args ?? []].map(fromHome);
  const cwd = entry.cwd && fromHome(entry.cwd);
  return {
    name,
    source,
    transport,
    command,
    args,
    cwd: home ? resolve(home, cwd ?? ".") : cwd,
    env: { ...projectEnv, ...entry.env },
    url: entry.url,
    headers: entry.headers ?? {},
    oauth: entry.oauth,
    required: entry.required ?? false,
    timeoutSeconds,
    fromProject: projectFiles.length > 0,
    identity: identityOf(name, portable, projectFiles),
  };
}

/** Describes a server for the manifest. Its variables are not filled, and the parts that may hold keys are left out. */
function toRow(name: string, { entry, source }: { entry: Address; source: string }, reason?: string): McpRow {
  const transport = transportOf(entry);
  const where = transport === "stdio"
    ? { command: statOf(entry.command ?? "") ? entry.command : splitWords(entry.command ?? "")[0] }
    : { url: entry.url && withoutCredentials(entry.url).replace(/[?#].*/, "") };
  return { name, source, status: reason ? "skipped" : "enabled", reason, transport, ...where };
}
