// The one table of a run's settings. Flags, help, request schemas, narrowing and inheritance all derive from it.
import * as z from "zod";
import { HOST_RULE_HINT, parseHostRule } from "./host-rules.ts";
import {
  allowedHosts,
  bothGrant,
  commonFolders,
  commonNames,
  commonTools,
  eitherRestricts,
  innerChoice,
  lowest,
  lowestCost,
  type NarrowRule,
  onlyGranted,
  outerOnly,
  subset,
  union,
} from "./narrow-rules.ts";
import { resumedMode, SANDBOX_MODES, tighterMode } from "./sandbox-modes.ts";
import { acceptSchema, judgeSchema, mergeJudges } from "./proof.ts";
import { costCap, duration, nonBlank } from "./schema.ts";

export const EFFORTS = ["low", "medium", "high"] as const;
export const TIERS = ["standard", "flex"] as const;
export const CONTEXT_STYLES = ["helix", "mewbo", "werbos"] as const;
export const DEFAULTS = { maxSteps: 200, maxAgents: 100, maxDepth: 2, concurrency: 16 };

export type Effort = typeof EFFORTS[number];
export type Tier = typeof TIERS[number];
export type ContextStyle = typeof CONTEXT_STYLES[number];

export function variablePattern(): z.ZodString {
  return z.string().trim().regex(/^[A-Za-z_*][\w.*-]*$/, "Expected a variable's name, without a value");
}

/** How the command line reads a flag's text. A flag without a type is a switch. */
export type FlagType =
  | "text"
  | "texts"
  | "checkedTexts"
  | "count"
  | "amount"
  | "duration"
  | "url"
  | "path"
  | "folders"
  | "paths"
  | "toolNames"
  | "jsonFile"
  | "jsonFilePath"
  | "judge";

export interface Setting<Value> {
  schema(): z.ZodType<Value>;
  /** Each command takes the flags of some groups. */
  group: "model" | "context" | "checks" | "limits" | "mcp" | "boundary";
  flag: { name: string; help: string; type?: FlagType; value?: string; choices?: readonly string[] };
  /** The flags that give parts of its value. */
  moreFlags?: Record<string, { help: string; value?: string }>;
  /**
   * Who may set it, besides the person who starts the process. A `job` brings it through a queue. A `request` is an API
   * request or a fleet file, and includes jobs. Whatever names a file or a server is the `operator`'s alone.
   */
  setBy: "request" | "job" | "operator";
  /** The key and schema in a request, where they differ from the stored ones. */
  request?: { key: string; schema(): z.ZodType };
  /** Gives the value for work that asks for `inner` in a process, or under a parent, that is limited to `outer`. */
  narrow: NarrowRule<NoInfer<Value>>;
  /**
   * What a sub-agent gets: its parent's value (`always`), its own narrowed by that (`narrowed`), the same but only if
   * it was spawned with one (`ifPassed`), or its own alone (`never`).
   */
  inherit: "always" | "narrowed" | "ifPassed" | "never";
  /** Gives the value when a stored run is resumed with `given`. By default that replaces the stored one. */
  resume?: NarrowRule<NoInfer<Value>>;
  /** For a setting that allows things: the value that allows none, which is what stored work without one was given. */
  grantsNothing?: NoInfer<Value>;
}

/** Only checks a row's types against its schema. */
function setting<Value, const SetBy extends Setting<Value>["setBy"]>(
  row: Setting<Value> & { setBy: SetBy },
): Setting<Value> & { setBy: SetBy } {
  return row;
}

/** In the order of the help. */
export const SETTINGS = {
  model: setting({
    schema: () => nonBlank().describe("PROVIDER/ID"),
    group: "model",
    flag: {
      name: "model",
      type: "text",
      value: "PROVIDER/ID",
      help: "The model (or HELIX_MODEL, or model in config.json)",
    },
    setBy: "request",
    narrow: innerChoice,
    inherit: "narrowed",
  }),
  baseUrl: setting({
    schema: () => z.string(),
    group: "model",
    flag: {
      name: "base-url",
      type: "url",
      value: "URL",
      help: "Reach any chat-completions server; --model is then its own name for the model",
    },
    setBy: "operator",
    narrow: outerOnly,
    inherit: "always",
  }),
  effort: setting({
    schema: () => z.enum(EFFORTS),
    group: "model",
    flag: { name: "effort", type: "text", choices: EFFORTS, value: "LEVEL", help: "Reasoning effort" },
    setBy: "request",
    narrow: innerChoice,
    inherit: "always",
  }),
  tier: setting({
    schema: () => z.enum(TIERS),
    group: "model",
    flag: { name: "tier", type: "text", choices: TIERS, value: "TIER", help: "flex is slower, at half the price" },
    setBy: "request",
    narrow: innerChoice,
    inherit: "always",
  }),

  agent: setting({
    schema: nonBlank,
    group: "context",
    flag: { name: "agent", type: "text", value: "NAME", help: "Run as that agent (default orchestrator)" },
    setBy: "request",
    narrow: innerChoice,
    inherit: "never",
  }),
  skill: setting({
    schema: nonBlank,
    group: "context",
    flag: { name: "skill", type: "text", value: "NAME", help: "Load that skill from the start" },
    setBy: "request",
    narrow: innerChoice,
    inherit: "never",
  }),
  contextStyle: setting({
    schema: () => z.enum(CONTEXT_STYLES),
    group: "context",
    flag: {
      name: "context-style",
      type: "text",
      choices: CONTEXT_STYLES,
      value: "STYLE",
      help: "Which convention finds instruction files",
    },
    setBy: "job",
    narrow: innerChoice,
    inherit: "always",
  }),
  contextFile: setting({
    schema: () => z.string(),
    group: "context",
    flag: { name: "project-context-file", type: "path", value: "FILE", help: "Load that instruction file alone" },
    setBy: "operator",
    narrow: outerOnly,
    inherit: "ifPassed",
  }),
  noContext: setting({
    schema: () => z.boolean(),
    group: "context",
    flag: { name: "no-project-context", help: "Load no instruction file" },
    setBy: "job",
    narrow: eitherRestricts,
    inherit: "always",
  }),
  gitContext: setting({
    schema: () => z.boolean(),
    group: "context",
    flag: { name: "git-context", help: "Tell the model the branch, status and last commits" },
    setBy: "job",
    narrow: innerChoice,
    inherit: "always",
  }),

  test: setting({
    schema: () => nonBlank().describe('Must pass both before and after the work. "auto" finds it. Needs the bash tool'),
    group: "checks",
    flag: {
      name: "test",
      type: "text",
      value: "CMD",
      help: "The project's own tests, which must pass before and after the work; auto finds them",
    },
    setBy: "request",
    narrow: innerChoice,
    inherit: "never",
  }),
  verify: setting({
    schema: () => nonBlank().describe("Must pass before the work counts as done. Needs the bash tool"),
    group: "checks",
    flag: {
      name: "verify",
      type: "text",
      value: "CMD",
      help: "The work is done only when CMD passes; the third failure ends the run",
    },
    setBy: "request",
    narrow: innerChoice,
    inherit: "never",
  }),
  accept: setting({
    schema: () => acceptSchema().describe("The ways of weakening the checks that the task needs"),
    group: "checks",
    flag: {
      name: "accept",
      type: "checkedTexts",
      value: "KIND",
      help: "Allow tests_removed, tests_skipped, checks_changed or tests_changed",
    },
    setBy: "request",
    narrow: innerChoice,
    inherit: "never",
    resume: (stored, given) => given ? union(stored, given) : stored,
  }),
  judge: setting({
    schema: () => judgeSchema().describe("A second agent reviews each change that has passed its checks"),
    group: "checks",
    flag: { name: "judge", type: "judge", help: "Have a second agent review the change; its third veto ends the run" },
    moreFlags: {
      "judge-model": { value: "PROVIDER/ID", help: "The judge's model (the author's)" },
      "judge-criteria": { value: "TEXT", help: "What the judge is to look for, besides that the task is done" },
      "no-judge": { help: "Have no judge, whatever was stored or written" },
    },
    setBy: "request",
    narrow: innerChoice,
    inherit: "never",
    resume: mergeJudges,
  }),
  outputSchema: setting({
    schema: () => z.record(z.string(), z.unknown()).describe("A JSON Schema that the answer must fit"),
    group: "checks",
    flag: {
      name: "output-schema",
      type: "jsonFile",
      value: "FILE",
      help: "The answer must be JSON that fits this JSON Schema",
    },
    setBy: "request",
    narrow: innerChoice,
    inherit: "never",
  }),

  // A sub-agent needs no copy of the next three: it spends from its parent's budget, and stops when its parent does.
  maxCost: setting({
    schema: () => costCap().describe('In USD. "none" lifts the default budget'),
    group: "limits",
    flag: {
      name: "max-cost",
      type: "amount",
      value: "USD",
      help: "Stop at this spend, sub-agents included (20; 100 for a fleet); none lifts it",
    },
    setBy: "request",
    narrow: lowestCost,
    inherit: "never",
  }),
  maxTokens: setting({
    schema: () => z.int().positive(),
    group: "limits",
    flag: { name: "max-tokens", type: "count", value: "N", help: "Stop at this many tokens, sub-agents included" },
    setBy: "request",
    narrow: lowest(),
    inherit: "never",
  }),
  timeoutMs: setting({
    schema: () => z.number().nonnegative(),
    group: "limits",
    flag: { name: "timeout", type: "duration", value: "TIME", help: "Stop after 90s, 30m, 2h or the like" },
    setBy: "request",
    request: { key: "timeout", schema: duration },
    narrow: lowest(),
    inherit: "never",
  }),
  maxSteps: setting({
    schema: () => z.int().positive(),
    group: "limits",
    flag: {
      name: "max-steps",
      type: "count",
      value: "N",
      help: `Model calls per agent and turn (${DEFAULTS.maxSteps})`,
    },
    setBy: "request",
    narrow: lowest(DEFAULTS.maxSteps),
    inherit: "always",
  }),
  maxAgents: setting({
    schema: () => z.int().nonnegative(),
    group: "limits",
    flag: { name: "max-agents", type: "count", value: "N", help: `Sub-agents in all (${DEFAULTS.maxAgents})` },
    setBy: "job",
    narrow: lowest(DEFAULTS.maxAgents),
    inherit: "always",
  }),
  maxDepth: setting({
    schema: () => z.int().nonnegative(),
    group: "limits",
    flag: { name: "max-depth", type: "count", value: "N", help: `Levels of sub-agents (${DEFAULTS.maxDepth})` },
    setBy: "job",
    narrow: lowest(DEFAULTS.maxDepth),
    inherit: "always",
  }),
  concurrency: setting({
    schema: () => z.int().positive(),
    group: "limits",
    flag: {
      name: "concurrency",
      type: "count",
      value: "N",
      help: `Sub-agents running at once (${DEFAULTS.concurrency})`,
    },
    setBy: "job",
    narrow: lowest(DEFAULTS.concurrency),
    inherit: "always",
  }),

  tools: setting({
    schema: () => z.array(nonBlank()).describe("Hold only these tools"),
    group: "boundary",
    flag: { name: "tools", type: "toolNames", value: "A,B", help: "Hold only these tools; * matches anything" },
    setBy: "request",
    narrow: commonTools,
    inherit: "narrowed",
    resume: commonTools,
  }),
  readOnly: setting({
    schema: () => z.boolean(),
    group: "boundary",
    flag: { name: "read-only", help: "Drop bash, the writing tools, and MCP tools that --tools does not name" },
    setBy: "request",
    narrow: eitherRestricts,
    inherit: "always",
    resume: eitherRestricts,
  }),
  deny: setting({
    schema: () => z.array(nonBlank()).describe("Rules such as Bash(git push *)"),
    group: "boundary",
    flag: {
      name: "deny",
      type: "texts",
      value: "RULE",
      help: "Refuse Bash(git push *), Read(.env), Edit(migrations/**) or the like",
    },
    setBy: "request",
    narrow: union,
    inherit: "narrowed",
    resume: union,
  }),
  addDirs: setting({
    schema: () => z.array(z.string()),
    group: "boundary",
    flag: { name: "add-dir", type: "folders", value: "DIR", help: "Allow writes there too" },
    setBy: "operator",
    narrow: subset,
    inherit: "ifPassed",
    grantsNothing: [],
  }),
  sandbox: setting({
    schema: () => z.enum(SANDBOX_MODES),
    group: "boundary",
    flag: {
      name: "sandbox",
      type: "text",
      choices: SANDBOX_MODES,
      value: "MODE",
      help: "on, the default; auto, which runs even unconfined; strict, which also closes the network; or off",
    },
    setBy: "request",
    request: {
      key: "sandbox",
      schema: () =>
        z.literal("strict", 'Only "strict" is allowed here').describe(
          "Also close the network, and pass on only a few variables",
        ),
    },
    narrow: tighterMode,
    inherit: "always",
    resume: resumedMode,
  }),
  readDirs: setting({
    schema: () => z.array(nonBlank()).describe("Further folders, files and sockets that may be read"),
    group: "boundary",
    flag: { name: "read-dir", type: "paths", value: "PATH", help: "Allow reading this folder, file or socket too" },
    setBy: "request",
    narrow: onlyGranted(commonFolders),
    inherit: "always",
    grantsNothing: [],
  }),
  env: setting({
    schema: () => z.array(variablePattern()).describe("Withheld variables that commands get too; * matches anything"),
    group: "boundary",
    flag: { name: "env", type: "checkedTexts", value: "NAME", help: "Give commands this variable; 'AWS_*' works too" },
    setBy: "request",
    narrow: onlyGranted(commonNames),
    inherit: "always",
    grantsNothing: [],
  }),
  allowNet: setting({
    schema: () =>
      z.array(z.string().trim().refine(parseHostRule, `Expected ${HOST_RULE_HINT}`))
        .describe("Hosts that the strict sandbox may reach, as HOST[:PORT]"),
    group: "boundary",
    flag: {
      name: "allow-net",
      type: "checkedTexts",
      value: "HOST[:PORT]",
      help: "Under strict, let commands reach this host; *.example.com works too",
    },
    setBy: "request",
    narrow: allowedHosts,
    inherit: "always",
    grantsNothing: [],
  }),
  gitCredentials: setting({
    schema: () => z.boolean().describe("Commands get your git credentials and signing settings"),
    group: "boundary",
    flag: { name: "git-credentials", help: "Give commands your git credentials and signing settings" },
    setBy: "request",
    narrow: bothGrant,
    inherit: "always",
    grantsNothing: false,
  }),
  noNetwork: setting({
    schema: () => z.boolean(),
    group: "boundary",
    flag: { name: "no-network", help: "Deny commands TCP" },
    setBy: "job",
    narrow: eitherRestricts,
    inherit: "always",
  }),
  allowAsk: setting({
    schema: () => z.boolean(),
    group: "boundary",
    flag: { name: "allow-ask", help: "Allow what permissions.ask would ask a person about" },
    setBy: "operator",
    narrow: outerOnly,
    inherit: "always",
  }),
  noSnapshot: setting({
    schema: () => z.boolean(),
    group: "boundary",
    flag: { name: "no-snapshot", help: "Keep no copy of your work, so that the run cannot be undone" },
    setBy: "operator",
    narrow: outerOnly,
    inherit: "always",
  }),
  keepBackground: setting({
    schema: () => z.boolean(),
    group: "boundary",
    flag: { name: "keep-background", help: "Leave background commands running at the end" },
    setBy: "operator",
    narrow: outerOnly,
    inherit: "always",
  }),

  trust: setting({
    schema: () => z.boolean(),
    group: "mcp",
    flag: { name: "trust", help: "Trust the project's MCP files and links, for this run only" },
    setBy: "operator",
    narrow: outerOnly,
    inherit: "always",
  }),
  hooks: setting({
    schema: () => z.boolean(),
    group: "mcp",
    flag: { name: "hooks", help: "Run the hooks in the project's .claude settings, for this run only" },
    setBy: "operator",
    narrow: outerOnly,
    inherit: "always",
  }),
  noHooks: setting({
    schema: () => z.boolean(),
    group: "mcp",
    flag: { name: "no-hooks", help: "Go on without the hooks in the project's .claude settings" },
    setBy: "operator",
    narrow: outerOnly,
    inherit: "always",
  }),
  mcpConfig: setting({
    schema: () => z.string(),
    group: "mcp",
    flag: { name: "mcp-config", type: "jsonFilePath", value: "FILE", help: "MCP servers to merge on top of the rest" },
    setBy: "operator",
    narrow: outerOnly,
    inherit: "always",
  }),
};

export type SettingKey = keyof typeof SETTINGS;

export type SchemaOf<Key extends SettingKey> = ReturnType<typeof SETTINGS[Key]["schema"]>;

/** What a user can choose about a run, apart from its task and place. */
export type RunSettings = { [Key in SettingKey]?: z.output<SchemaOf<Key>> };

/** The table as a list, for code that treats every setting alike. */
export const SETTING_ROWS = Object.entries(SETTINGS) as [SettingKey, Setting<unknown>][];
