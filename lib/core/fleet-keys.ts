// The one table of a fleet's own keys. The flags, the file's schema, the report's settings and the manual's
// table all derive from it. It is plain data, and lies outside lib/fleet/, since every launch reads it.
import { DEFAULTS, type RunSettings } from "./settings.ts";

/** How a value is written. `text` is prose, a `word` is a name, and a `count` starts at 1. */
export type KeyType =
  | "text"
  | "command"
  | "setup"
  | "test"
  | "accept"
  | "judge"
  | "word"
  | "words"
  | "count"
  | "countFromZero"
  | "switch"
  | "duration"
  | "waves";

export interface Key {
  type: KeyType;
  flag: string;
  /** What the flag's value is called in the help. */
  value?: string;
  help: string;
  /** Marks a switch that `--no-FLAG` turns off. */
  negatable?: true;
}

export const DEFAULT_MAX_ROUNDS = 3;

/** The keys that a job's change is held to. Each is also a setting of a run. */
export const CHECK_KEYS = {
  test: {
    type: "test",
    flag: "test",
    value: "CMD",
    help: "Must pass before and after the change. auto finds it, and false waives it",
  },
  verify: { type: "command", flag: "verify", value: "CMD", help: "Must pass. The third failure fails the job" },
  accept: { type: "accept", flag: "accept", value: "KIND", help: "The ways of weakening the checks that are allowed" },
  judge: { type: "judge", flag: "judge", help: "A second agent reviews each change. It may have a model and criteria" },
} as const satisfies Record<string, Key>;

/** The keys that both a fleet and one of its jobs can have. */
export const STEP_KEYS = {
  task: { type: "text", flag: "task", value: "TEXT", help: "What each agent is to do" },
  when: { type: "command", flag: "when", value: "CMD", help: "Runs first. Exit 1 skips the job, at no model cost" },
  setup: {
    type: "setup",
    flag: "setup",
    value: "CMD",
    help: "Runs next; auto finds it. The files that it makes are not committed",
  },
  script: {
    type: "command",
    flag: "script",
    value: "CMD",
    help: "Does the work with no model. With a task, an agent takes over where it fails",
  },
  ...CHECK_KEYS,
  message: { type: "text", flag: "message", value: "TEXT", help: "The commit message (the task)" },
} as const satisfies Record<string, Key>;

export const FLEET_KEYS = {
  ...STEP_KEYS,
  learn: {
    type: "count",
    flag: "learn",
    value: "N",
    help: "After agents have changed this many jobs, the model writes a script for the rest",
  },
  canary: {
    type: "countFromZero",
    flag: "canary",
    value: "N",
    help: "This many jobs go first. If one fails, the rest stay queued",
  },
  concurrency: { type: "count", flag: "concurrency", value: "N", help: `Jobs at once (${DEFAULTS.concurrency})` },
  depth: { type: "count", flag: "depth", value: "N", help: "Clone URLs with only this much history" },
  branch: { type: "word", flag: "branch", value: "NAME", help: "Where each commit goes (helix/FLEET)" },
  sign: { type: "switch", flag: "sign", negatable: true, help: "Sign each commit, as git commit -S does" },
  signoff: { type: "switch", flag: "signoff", help: "Add Signed-off-by to each commit" },
  push: { type: "switch", flag: "push", negatable: true, help: "Push each commit to origin" },
  publish: { type: "command", flag: "publish", value: "CMD", help: "Runs after the push, for each changed job" },
  notify: { type: "command", flag: "notify", value: "CMD", help: "Is told when a person is needed, and of the end" },
  forge: { type: "word", flag: "forge", value: "NAME", help: "The forge on which owner/name is looked for" },
  maxRounds: {
    type: "countFromZero",
    flag: "max-rounds",
    value: "N",
    help: `Rounds that sync may give to a model before a person must act (${DEFAULT_MAX_ROUNDS})`,
  },
} as const satisfies Record<string, Key>;

/** The keys inside `pr`. */
export const PULL_KEYS = {
  title: {
    type: "word",
    flag: "pr-title",
    value: "TEXT",
    help: "Its title (the commit's subject). It may use {{task}} and {{job}}",
  },
  body: { type: "text", flag: "pr-body", value: "TEXT", help: "Its body. It may use {{task}}, {{answer}} and {{job}}" },
  labels: { type: "words", flag: "pr-label", value: "NAME", help: "Its labels" },
  reviewers: { type: "words", flag: "pr-reviewer", value: "LOGIN", help: "The people who are asked to review it" },
  draft: { type: "switch", flag: "pr-draft", help: "Open it as a draft" },
  ignoreChecks: {
    type: "words",
    flag: "pr-ignore-check",
    value: "GLOB",
    help: "Checks that neither block it nor start a round, unless its base requires them",
  },
  maxOpen: { type: "count", flag: "pr-max-open", value: "N", help: "How many may be open at once" },
} as const satisfies Record<string, Key>;

/** The keys inside `merge`. */
export const MERGE_KEYS = {
  waves: { type: "waves", flag: "waves", value: "1,10,25%", help: "Merge in waves of these sizes, and then the rest" },
  soak: { type: "duration", flag: "soak", value: "TIME", help: "The wait after a wave's last merge (10m with waves)" },
  health: { type: "command", flag: "health", value: "CMD", help: "Must pass for each merge, or the fleet halts" },
} as const satisfies Record<string, Key>;

/** Returns the names of the keys, at any level, whose values are of these types. */
export function keysOfType(...types: KeyType[]): string[] {
  return Object.entries({ ...FLEET_KEYS, ...PULL_KEYS, ...MERGE_KEYS }).flatMap(([name, { type }]) =>
    types.includes(type) ? name : []
  );
}

/** Returns the settings without those that a fleet keeps as keys, since its jobs may differ in them. */
export function withoutChecks(settings: RunSettings): RunSettings {
  return Object.fromEntries(Object.entries(settings).filter(([key]) => !Object.hasOwn(CHECK_KEYS, key)));
}

/** Returns those fields of `values` that a table has, and that are set. */
export function pickKeys<Values extends object, Name extends keyof Values>(
  values: Values,
  table: Record<Name, Key>,
): Pick<Values, Name> {
  const names = (Object.keys(table) as Name[]).filter((name) => values[name] !== undefined);
  return Object.fromEntries(names.map((name) => [name, values[name]])) as Pick<Values, Name>;
}
