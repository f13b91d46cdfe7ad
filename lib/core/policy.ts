// Settings, the configuration and a parent's limits resolve to one policy. The sandbox, the file tools and MCP servers
// all take theirs from it, and none of them reads a setting.
import type { Env } from "./host.ts";
import { union } from "./narrow-rules.ts";
import type { McpServer } from "./project.ts";
import type { JobSettings, Place } from "./protocol/spec.ts";
import { presetOf } from "./sandbox-modes.ts";
import type { Secrets } from "./secrets.ts";
import type { ToolLimit } from "./tool-limits.ts";
import { deniedTools } from "./tool-names.ts";
import type { Tool } from "./tool.ts";
import { chooseVariables, GIT_CREDENTIAL_VARIABLES, type UserVariables } from "./variables.ts";

/** What an agent may do in one place. */
export interface Policy {
  place: Place;
  read: {
    /** If not, it may read what it may write, the system, the toolchains and the rest of these. */
    anywhere: boolean;
    /** The real paths of the folders, files and sockets that the user has named. */
    paths: string[];
    /** Folders of other repositories that hold this one's git objects. */
    gitObjects?: string[];
    /** The instruction files and skills that the agent was given. */
    context: { path: string; real: string }[];
    /** The long outputs of the run and its sub-agents. */
    outputDir?: string;
    /** Whether commands get the user's git credentials and signing settings. */
    gitCredentials: boolean;
  };
  write: {
    /** If not, it may write in its place, its `$TMPDIR`, helix's own caches and the rest of these. */
    anywhere: boolean;
    /** Folders besides the place's own. */
    folders: string[];
    /** The user's own caches, as they wrote them. */
    caches: string[];
    /** Other agents' roots, which no shared folder may open up. */
    neighbours: string[];
  };
  /** The environment of commands. */
  env: Env;
  variables: {
    /** The user's environment without helix's secrets, for the programs that are the user's own. */
    user: Env;
    /** Patterns of the names that the user has let through. */
    named: string[];
    /** The names of those that commands do not get. */
    withheld: string[];
  };
  network: {
    tcp: boolean;
    /** Rules of `--allow-net`, which are all that an isolated run can reach. */
    hosts: string[];
  };
  /** Whether it has a network and processes of its own. The user's hooks are then confined too. */
  isolated: boolean;
  /** Whether commands are refused on a machine that cannot confine them. */
  mustConfine: boolean;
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
  user: UserVariables;
  secrets: Secrets;
  /** What every run may read and get, and the caches that it may write to. */
  readable?: string[];
  env?: string[];
  caches?: string[];
  deny?: string[];
}

export function resolvePolicy(
  place: Place,
  settings: JobSettings,
  machine: MachinePolicy,
  inherited?: Partial<InheritedLimits>,
): Policy {
  const { job, gitCredentials = false } = settings;
  const { limitsFiles, variables, isolated, mustConfine } = presetOf(settings.sandbox);
  const named = [machine.env, settings.env, gitCredentials ? GIT_CREDENTIAL_VARIABLES : []].flatMap((list) =>
    list ?? []
  );
  const { env, withheld } = chooseVariables(machine.user, variables, named);
  const policy: Policy = {
    place,
    read: {
      anywhere: !limitsFiles,
      paths: union(union(machine.readable, settings.readDirs), job?.readDirs),
      gitObjects: settings.gitObjects,
      context: [],
      gitCredentials,
    },
    write: {
      anywhere: !limitsFiles,
      folders: settings.addDirs ?? [],
      caches: isolated ? [] : machine.caches ?? [],
      neighbours: inherited?.roots ?? [],
    },
    env: { ...env, ...job?.env },
    variables: { user: { ...machine.user.all, ...job?.env }, named, withheld },
    network: { tcp: !settings.noNetwork, hosts: settings.allowNet ?? [] },
    isolated,
    mustConfine,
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
