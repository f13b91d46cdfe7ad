import { type FlagType, type Setting, SETTING_ROWS } from "../core/settings.ts";
import { FLEET_KEYS, type Key, MERGE_KEYS, PULL_KEYS } from "../core/fleet-keys.ts";
import { MERGE_METHODS } from "../forge/forge.ts";

export interface Flag {
  help: string;
  /** What its value is called in the help. A flag without one is a switch. */
  value?: string;
  choices?: readonly string[];
  repeatable?: boolean;
  /** Another way to type it, such as `-y`. */
  short?: string;
}

export type Flags = Record<string, Flag>;

export const JSON_FLAG: Flags = { json: { help: "Print one JSON document" } };

export const OUTPUT_FLAGS: Flags = {
  json: { help: "Print the outcome as JSON" },
  events: { help: "Print events as JSON Lines, sub-agents' included" },
};

export const WORKSPACE_FLAGS: Flags = {
  workdir: { value: "DIR", help: "Work there instead of the current directory" },
  project: { value: "NAME", help: 'Work in a registered project; "auto" lets the agent switch between them' },
  scratch: { help: "Work in an empty temporary directory" },
};

const REPEATABLE: (FlagType | undefined)[] = ["texts", "checkedTexts", "folders", "paths", "toolNames"];

/** Returns the flags of these groups of settings, or else of all. */
export function settingFlags(...groups: Setting<unknown>["group"][]): Flags {
  const rows = SETTING_ROWS.map(([, row]) => row).filter(({ group }) => !groups.length || groups.includes(group));
  return Object.fromEntries(
    rows.flatMap(({ flag: { name, help, type, value, choices }, moreFlags = {} }): [string, Flag][] => [
      [name, { help, value, choices, repeatable: REPEATABLE.includes(type) }],
      ...Object.entries(moreFlags),
    ]),
  );
}

export const JOB_FLAG: Flags = { job: { value: "NAME", repeatable: true, help: "Only this job" } };

export const QUEUE_FLAG: Flags = {
  queue: { value: "URL", help: "The queue, as redis://… or rediss://… (or HELIX_QUEUE)" },
};

export const REPORT_FLAGS: Flags = {
  ...JSON_FLAG,
  report: { value: "FILE", help: "Also write the report as Markdown" },
};

export const REPO_FLAGS: Flags = {
  "repo": { value: "REPO", repeatable: true, help: "A folder, glob, git URL, forge's pattern or registered name" },
  "repos-from": { value: "FILE", help: "Repositories, one a line" },
};

export const LIMIT_FLAG: Flags = { limit: { value: "N", help: "Take up N jobs, and leave the rest queued" } };

/** Returns the flags of these rows of a fleet's keys. */
function keyFlags(keys: Key[]): Flags {
  return Object.fromEntries(keys.flatMap(({ type, flag, value, help, negatable }): [string, Flag][] => [
    [flag, { value, help, repeatable: type === "words" }],
    ...negatable ? [[`no-${flag}`, { help: "Do not, whatever the fleet file says" }] as [string, Flag]] : [],
  ]));
}

function prFlags(): Flags {
  return {
    pr: { help: "Push each changed job, and open a pull request for it" },
    ...keyFlags(Object.values(PULL_KEYS)),
  };
}

export function pullFlags(): Flags {
  return { ...prFlags(), ...keyFlags([FLEET_KEYS.publish]) };
}

export const REVIEWED_FLAG: Flags = { reviewed: { help: "Only those whose newest commit is marked as reviewed" } };

export const MERGE_FLAGS: Flags = {
  ...REVIEWED_FLAG,
  "method": { value: "METHOD", choices: MERGE_METHODS, help: "How to merge (squash, or else one that is allowed)" },
  "no-checks": { help: "Also merge those that have no checks" },
  "no-review": { help: "Also merge those that nobody has approved" },
};

export function fleetFlags(): Flags {
  const { test: _test, verify: _verify, concurrency: _concurrency, ...jobSettings } = settingFlags();
  return {
    ...keyFlags(Object.values(FLEET_KEYS)),
    ...prFlags(),
    ...keyFlags(Object.values(MERGE_KEYS)),
    "file": { value: "FILE", repeatable: true, help: "Store this file with the fleet, for commands, in $HELIX_FILES" },
    ...LIMIT_FLAG,
    ...QUEUE_FLAG,
    ...REPORT_FLAGS,
    ...jobSettings,
    "max-cost": { value: "USD", help: "Stop at this spend, for the whole fleet ($100); none lifts it" },
    "max-tokens": { value: "N", help: "Stop at this many tokens, for the whole fleet" },
  };
}

export const SERVE_DEFAULTS = { host: "127.0.0.1", port: 7420, maxRuns: 500, maxQueued: 1000 };

/** What a server lets its clients do, whichever protocol it speaks. */
export function serviceFlags(): Flags {
  return {
    "allow-push": { help: "Let fleets push" },
    "allow-pr": { help: "Let fleets push, and open, sync and close pull requests" },
    "allow-merge": { help: "Let fleets do all that, and merge pull requests" },
    "allow-repo": {
      value: "PATTERN",
      repeatable: true,
      help: "Let fleets name URLs such as https://github.com/acme/*",
    },
    "max-runs": { value: "N", help: `Runs at work at once (${SERVE_DEFAULTS.maxRuns})` },
    "max-queued": { value: "N", help: `Runs that may wait beyond those (${SERVE_DEFAULTS.maxQueued})` },
    ...WORKSPACE_FLAGS,
    ...settingFlags(),
    "workdir": { value: "DIR", help: "Requests may name directories in it (the current directory)" },
    "add-dir": { value: "DIR", repeatable: true, help: "And in this one; runs elsewhere may write to it" },
  };
}

export function serveFlags(): Flags {
  return {
    "host": { value: "ADDRESS", help: `Where to listen (${SERVE_DEFAULTS.host})` },
    "port": { value: "N", help: `0 picks one (${SERVE_DEFAULTS.port})` },
    "allow-host": { value: "NAME", repeatable: true, help: "Admit this name in Host and Origin" },
    ...serviceFlags(),
  };
}

export function acpFlags(): Flags {
  const { scratch: _scratch, project: _project, ...forAnyPlace } = serviceFlags();
  return {
    ...forAnyPlace,
    "workdir": { value: "DIR", help: "No effect: the editor names each session's directory" },
    "add-dir": { value: "DIR", repeatable: true, help: "Sessions outside it may write there too" },
  };
}
