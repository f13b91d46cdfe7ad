import * as z from "zod";
import type { Env } from "../core/host.ts";
import type { McpServer } from "../core/project.ts";
import { explainIssues } from "../core/schema.ts";
import { definedOnly, isJsonObject } from "../util/objects.ts";
import { once } from "../util/once.ts";

/** Other tools read these files too, so keys that helix does not know are ignored. Most runs have no such file. */
const written = once(() => {
  const text = z.union([z.string(), z.number(), z.boolean()]).transform(String);
  const texts = z.record(z.string(), text);
  const oauth = z.object({
    clientId: text,
    clientSecret: text,
    callbackPort: z.coerce.number().int().min(1).max(65_535),
    scopes: z.union([z.array(z.string()), z.string().transform((list) => list.split(/\s+/).filter(Boolean))]),
  }).partial();
  return z.object({
    type: z.string(),
    transport: z.string(),
    command: z.union([z.string(), z.array(text).min(1)]),
    args: z.array(text),
    cwd: z.string(),
    env: texts,
    url: z.string(),
    headers: texts,
    http_headers: texts,
    // Some tools write true or false here. A value that helix cannot use must not cost a server that needs no login.
    oauth: oauth.optional().catch(undefined),
    required: z.boolean(),
    timeoutSeconds: text,
    disabled: z.boolean(),
    enabled: z.boolean(),
  }).partial();
});

/** What one file says about one server, with each key in its standard spelling. */
export interface Entry {
  transport?: string;
  command?: string;
  args?: string[];
  cwd?: string;
  env?: Record<string, string>;
  url?: string;
  headers?: Record<string, string>;
  oauth?: McpServer["oauth"];
  required?: boolean;
  /** This is text, since it may be a variable. */
  timeoutSeconds?: string;
  disabled?: boolean;
}

/** Returns the servers of a parsed file, with or without a wrapper. */
export function serversIn(file: unknown): [string, unknown][] {
  if (!isJsonObject(file)) throw new Error("expected an object");
  const wrapped = [file.servers, file.mcpServers].filter((value) => value !== undefined);
  if (!wrapped.every(isJsonObject)) throw new Error("expected an object of servers");
  return (wrapped.length ? wrapped : [file]).flatMap(Object.entries).filter(([name]) => name !== "$schema");
}

export function normalise(value: unknown): Entry {
  // Programs that write these files put null for "not set".
  const result = written().safeParse(
    JSON.parse(JSON.stringify(value), (key, field) => key ? field ?? undefined : field),
  );
  if (!result.success) throw new Error(explainIssues(result.error.issues));
  const { type, transport, command, args, headers, http_headers, enabled, disabled, ...rest } = result.data;
  return definedOnly({
    ...rest,
    transport: type ?? transport,
    command: Array.isArray(command) ? command[0] : command,
    args: Array.isArray(command) ? [...command.slice(1), ...args ?? []] : args,
    // Names are put in lower case, so that a later layer replaces a header however it spells the name.
    headers: Object.fromEntries(
      Object.entries({ ...http_headers, ...headers }).map(([name, value]) => [name.toLowerCase(), value]),
    ),
    disabled: disabled ?? (enabled === undefined ? undefined : !enabled),
  });
}

/** Merges objects and replaces arrays. A project that points a server elsewhere inherits none of its secrets. */
export function merge(lower: Entry, upper: Entry, fromProject: boolean): Entry {
  const changes = (key: keyof Entry): boolean => upper[key] !== undefined && !Bun.deepEquals(upper[key], lower[key]);
  const base = { ...lower };
  if (fromProject && (["url", "command", "args", "cwd"] as const).some(changes)) {
    base.env = base.headers = base.oauth = undefined;
  }
  if (upper.url && !upper.command && lower.command) base.command = base.args = base.transport = undefined;
  if (upper.command && !upper.url && lower.url) base.url = base.transport = undefined;
  return { ...base, ...upper, env: { ...base.env, ...upper.env }, headers: { ...base.headers, ...upper.headers } };
}

/** Fills `${VAR}`, `${VAR:-default}` and editors' `${env:VAR}` in every string. Throws for one that is not set. */
export function expand(entry: Entry, env: Env): Entry {
  const fill = (value: string): string =>
    value.replace(/\$\{(?:env:)?(\w+)(?::-((?:\$\{[^}]*\}|[^}])*))?\}/g, (_, name: string, fallback?: string) => {
      const filled = env[name] || (fallback === undefined ? env[name] : fill(fallback));
      if (typeof filled !== "string") {
        throw new Error(`the variable ${name} is not set, is one of helix's secrets, or needs --env ${name}`);
      }
      return filled;
    });
  return JSON.parse(JSON.stringify(entry), (_, value) => typeof value === "string" ? fill(value) : value);
}
