// Settings, the configuration and a parent's limits resolve to one policy. The sandbox, the file tools and MCP servers
// all take theirs from it, and none of them reads a setting.
import type { Env } from "./host.ts";
import { union } from "./narrow-rules.ts";
import type { McpServer } from "./project.ts";
import type { JobSettings, Place } from "./protocol/spec.ts";
import { Secrets } from "./secrets.ts";
import type { SandboxMode } from "./settings.ts";
import type { ToolLimit } from "./tool-limits.ts";
import { deniedTools } from "./tool-names.ts";
import type { Tool } from "./tool.ts";

/** Every command gets these, so that git fails where it would wait for a person. */
export const NEVER_PROMPT = {
  GIT_TERMINAL_PROMPT: "0",
  GCM_INTERACTIVE: "never",
  SSH_ASKPASS_REQUIRE: "never",
  GIT_EDITOR: "true",
};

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
    /** Folders of other repositories that hold this one's git objects. */
    gitObjects?: string[];
    /** The instruction files and skills that the agent was given. */
    context: { path: string; real: string }[];
    /** The long outputs of the run and its sub-agents. */
    outputDir?: string;
  };
  /** Whether commands may use TCP. */
  network: boolean;
  /** The environment of commands, without helix's secrets. */
  env: Env;
  /** The values that must not be stored with a command's output. */
  secrets: Secrets;
  /** Whether commands outlive the run. */
  keepBackground: boolean;
  tools: ToolLimit[];
  deny: string[];
  /** Those of `deny` that come from `permissions.ask`. Their refusal names the flag that allows them. */
  ask: string[];
  /** The `tools` of this agent and those above it, where they have patterns. A call must fit every list. */
  allow: string[][];
}

/** What a sub-agent takes from its parent, and may not exceed. */
export interface InheritedLimits extends Pick<Policy, "ask" | "allow"> {
  depth: number;
  tools: Tool[];
  servers: McpServer[];
  deny: string[];
  /** The roots of the agents above it. */
  roots: string[];
  /** The top-level run's folder for long outputs, which all its sub-agents share. */
  outputDir: string;
}

/** The parts of a policy that come from the machine and its configuration. */
export interface MachinePolicy {
  env: Env;
  secrets: Secrets;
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
      variables: union(settings.env, Object.keys({ ...NEVER_PROMPT, ...job?.env })),
      hosts: settings.allowNet ?? [],
      gitObjects: settings.gitObjects,
      context: [],
    },
    network: !settings.noNetwork,
    env: job ? { ...machine.env, ...job.env } : machine.env,
    secrets: machine.secrets,
    keepBackground: false,
    tools: [{ only: settings.tools, readOnly: settings.readOnly, ceiling: inherited?.tools }],
    deny: [],
    ask: inherited?.ask ?? [],
    allow: inherited?.allow ?? [],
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
