// Settings, the configuration and a parent's limits resolve to one policy. The sandbox, the file tools and MCP servers
// all take theirs from it, and none of them reads a setting.
import type { Env } from "./host.ts";
import { union } from "./narrow-rules.ts";
import type { McpServer } from "./project.ts";
import type { JobSettings, Place } from "./protocol/spec.ts";
import type { SandboxMode } from "./settings.ts";
import type { ToolLimit } from "./tool-limits.ts";
import { deniedTools } from "./tool-names.ts";
import type { Tool } from "./tool.ts";

/** What an agent may do in one place. */
export interface Policy {
  place: Place;
  sandbox: SandboxMode;
  write: {
    /** Folders besides the place's own. */
    folders: string[];
    /** Tool caches besides the usual ones, as the user wrote them. */
    caches: string[];
    /** Other agents' roots, which no shared folder may open up. */
    neighbours: string[];
  };
  /** What the strict sandbox allows besides its defaults. The other modes do not limit these. */
  strict: {
    readDirs: string[];
    /** Names of variables. */
    variables: string[];
    /** Rules of `--allow-net`. */
    hosts: string[];
  };
  /** Whether commands may use TCP. */
  network: boolean;
  /** The environment of commands, without helix's secrets. */
  env: Env;
  tools: ToolLimit[];
  deny: string[];
}

/** What a sub-agent takes from its parent, and may not exceed. */
export interface InheritedLimits {
  depth: number;
  tools: Tool[];
  servers: McpServer[];
  deny: string[];
  /** The roots of the agents above it. */
  roots: string[];
}

/** The parts of a policy that come from the machine and its configuration. */
export interface MachinePolicy {
  env: Env;
  caches?: string[];
  deny?: string[];
}

export function resolvePolicy(
  place: Place,
  settings: JobSettings,
  machine: MachinePolicy,
  inherited?: Partial<InheritedLimits>,
): Policy {
  const { job } = settings;
  const policy: Policy = {
    place,
    sandbox: settings.sandbox ?? "auto",
    write: { folders: settings.addDirs ?? [], caches: machine.caches ?? [], neighbours: inherited?.roots ?? [] },
    strict: {
      readDirs: union(settings.readDirs, job?.readDirs),
      variables: union(settings.env, Object.keys(job?.env ?? {})),
      hosts: settings.allowNet ?? [],
    },
    network: !settings.noNetwork,
    env: job ? { ...machine.env, ...job.env } : machine.env,
    tools: [{ only: settings.tools, readOnly: settings.readOnly, ceiling: inherited?.tools }],
    deny: [],
  };
  return restrictPolicy(policy, [machine.deny, settings.deny, inherited?.deny].flatMap((rules) => rules ?? []));
}

/** Adds deny rules and tool limits, such as a project's and an agent's own. A policy can only be made stricter. */
export function restrictPolicy(policy: Policy, deny: string[], tools: ToolLimit[] = []): Policy {
  return {
    ...policy,
    deny: union(policy.deny, deny),
    tools: [...policy.tools, { without: deniedTools(deny) }, ...tools],
  };
}
