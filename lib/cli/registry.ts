import type { Invocation } from "./arguments.ts";
import {
  ACP_FLAGS,
  type Flags,
  FLEET_FLAGS,
  JOB_FLAG,
  JSON_FLAG,
  LIMIT_FLAG,
  MERGE_FLAGS,
  OUTPUT_FLAGS,
  PULL_FLAGS,
  QUEUE_FLAG,
  REPO_FLAGS,
  REPORT_FLAGS,
  SERVE_FLAGS,
  SERVICE_FLAGS,
  SETTING_FLAGS,
  settingFlags,
  WORKSPACE_FLAGS,
} from "./flags.ts";

/** Returns the exit code. */
export type Handler = (invocation: Invocation) => number | Promise<number>;

export interface Command {
  summary: string;
  /** `NAME` is required and `[NAME]` is optional. */
  operands?: string[];
  example: string;
  flags: Flags;
  /** Each command's code loads only when it is the one asked for. */
  load(): Promise<Handler>;
}

/** Parsing, help and completions all come from this table. */
export const COMMANDS: Record<string, Command> = {
  "run": {
    summary: "Do one task, and print the answer",
    operands: ["[TASK]"],
    example: 'helix run "Fix the failing test" --verify "npm test" --max-cost 2',
    flags: {
      "task-file": { value: "FILE", help: "Read the task from a file" },
      "stdin": { help: "Append standard input to the task" },
      "id": { value: "NAME", help: "Choose the run's id" },
      ...OUTPUT_FLAGS,
      ...WORKSPACE_FLAGS,
      ...SETTING_FLAGS,
    },
    load: async () => (await import("./commands/run.ts")).run,
  },
  "chat": {
    summary: "Hold a conversation, line by line",
    example: "helix chat --model ollama/qwen3-coder",
    flags: { id: { value: "NAME", help: "Choose the run's id" }, ...WORKSPACE_FLAGS, ...SETTING_FLAGS },
    load: async () => (await import("./commands/chat.ts")).chat,
  },
  "resume": {
    summary: "Continue an interrupted run, or add a turn to a finished one",
    operands: ["RUN", "[MESSAGE]"],
    example: 'helix resume nightly "Now update the changelog" --max-cost 5',
    flags: { ...OUTPUT_FLAGS, ...settingFlags("model", "checks", "limits", "boundary", "mcp") },
    load: async () => (await import("./commands/run.ts")).resume,
  },
  "runs list": {
    summary: "List stored runs, newest first",
    example: "helix runs list --limit 20",
    flags: { limit: { value: "N", help: "Only the newest N" }, ...JSON_FLAG },
    load: async () => (await import("./commands/runs.ts")).list,
  },
  "runs show": {
    summary: "Print a run's transcript",
    operands: ["RUN"],
    example: "helix runs show nightly",
    flags: JSON_FLAG,
    load: async () => (await import("./commands/runs.ts")).show,
  },
  "runs prune": {
    summary: "Delete old runs",
    example: "helix runs prune --older-than 30d",
    flags: { "older-than": { value: "TIME", help: "Delete runs untouched for this long" }, ...JSON_FLAG },
    load: async () => (await import("./commands/runs.ts")).prune,
  },
  "context": {
    summary: "Show what a run here would load, and why the rest is left out",
    example: "helix context --workdir packages/api --check",
    flags: {
      prompt: { help: "Print the exact system prompt" },
      check: { help: "Exit 1 if anything was lost by accident" },
      ...JSON_FLAG,
      ...WORKSPACE_FLAGS,
      ...SETTING_FLAGS,
    },
    load: async () => (await import("./commands/context.ts")).context,
  },
  "init": {
    summary: "Write a starter instruction file",
    example: "helix init --yes",
    flags: {
      "yes": { short: "y", help: "Take the detected answers without asking" },
      "force": { help: "Write even where there is an instruction file" },
      "dir": { value: "DIR", help: "Write there instead of the current directory" },
      "context-style": SETTING_FLAGS["context-style"]!,
    },
    load: async () => (await import("./commands/init.ts")).init,
  },
  "project add": {
    summary: "Register a project under a name",
    operands: ["NAME", "PATH_OR_URL"],
    example: 'helix project add api ~/src/api --description "The billing API"',
    flags: {
      description: { value: "TEXT", help: "What it is, for agents that choose between projects" },
      ...JSON_FLAG,
    },
    load: async () => (await import("./commands/project.ts")).add,
  },
  "project list": {
    summary: "List registered projects",
    example: "helix project list --json",
    flags: JSON_FLAG,
    load: async () => (await import("./commands/project.ts")).list,
  },
  "project remove": {
    summary: "Forget a registered project; its files stay",
    operands: ["NAME"],
    example: "helix project remove api",
    flags: JSON_FLAG,
    load: async () => (await import("./commands/project.ts")).remove,
  },
  "trust": {
    summary: "Let a directory, and all below it, start MCP servers and, if you say so, hooks",
    operands: ["[DIR]"],
    example: "helix trust ~/src",
    flags: {
      hooks: { help: "Also run the hooks in their .claude settings" },
      remove: { help: "Undo it; with --hooks, for hooks alone" },
      ...JSON_FLAG,
    },
    load: async () => (await import("./commands/trust.ts")).trust,
  },
  "fleet run": {
    summary: "Do one task in many repositories",
    operands: ["[FILE]"],
    example: 'helix fleet run --task "Use the new logger" --repo \'service/*\' --verify "npm test" --max-cost 20',
    flags: {
      ...REPO_FLAGS,
      "id": { value: "NAME", help: "Choose the fleet's id" },
      "dry-run": { help: "List the jobs, and call no model" },
      ...FLEET_FLAGS,
    },
    load: async () => (await import("./commands/fleet-run.ts")).run,
  },
  "fleet resume": {
    summary: "Go on after a crash or a limit, and retry failed jobs",
    operands: ["FLEET"],
    example: "helix fleet resume logger --max-cost 50",
    flags: { ...JOB_FLAG, ...FLEET_FLAGS },
    load: async () => (await import("./commands/fleet-run.ts")).resume,
  },
  "fleet add": {
    summary: "Add and run the jobs that a fleet lacks, from these repositories or its own",
    operands: ["FLEET"],
    example: "helix fleet add logger --repo ../billing",
    flags: { ...REPO_FLAGS, ...LIMIT_FLAG, ...QUEUE_FLAG, ...REPORT_FLAGS },
    load: async () => (await import("./commands/fleet-run.ts")).add,
  },
  "fleet revise": {
    summary: "Give finished jobs another round, with a message for their agents",
    operands: ["FLEET", "MESSAGE"],
    example: 'helix fleet revise logger --job billing "Keep the old log level"',
    flags: { ...JOB_FLAG, all: { help: "Every changed job" }, ...QUEUE_FLAG, ...REPORT_FLAGS },
    load: async () => (await import("./commands/fleet-review.ts")).revise,
  },
  "fleet reject": {
    summary: "Drop jobs' commits and close their pull requests",
    operands: ["FLEET"],
    example: "helix fleet reject logger --job legacy",
    flags: { ...JOB_FLAG, all: { help: "Every changed job" }, ...REPORT_FLAGS },
    load: async () => (await import("./commands/fleet-review.ts")).reject,
  },
  "fleet deliver": {
    summary: "Push changed jobs, and open their pull requests if asked",
    operands: ["FLEET"],
    example: "helix fleet deliver logger --pr",
    flags: { ...JOB_FLAG, ...PULL_FLAGS, ...REPORT_FLAGS },
    load: async () => (await import("./commands/fleet-review.ts")).deliver,
  },
  "fleet sync": {
    summary: "Resolve conflicts, mend failed checks and answer reviewers",
    operands: ["FLEET"],
    example: "helix fleet sync logger --merge --watch",
    flags: {
      ...JOB_FLAG,
      watch: { help: "Repeat until each is merged, is closed or needs a person" },
      every: { value: "TIME", help: "The pause between two passes (5m)" },
      merge: { help: "Also merge those that are ready" },
      ...MERGE_FLAGS,
      ...QUEUE_FLAG,
      ...REPORT_FLAGS,
    },
    load: async () => (await import("./commands/fleet-review.ts")).sync,
  },
  "fleet merge": {
    summary: "Merge the pull requests that are approved and green",
    operands: ["FLEET"],
    example: "helix fleet merge logger --dry-run",
    flags: { ...JOB_FLAG, ...MERGE_FLAGS, "dry-run": { help: "Only say which would be merged" }, ...REPORT_FLAGS },
    load: async () => (await import("./commands/fleet-review.ts")).merge,
  },
  "fleet status": {
    summary: "Report on a fleet",
    operands: ["FLEET"],
    example: "helix fleet status logger --refresh --report logger.md",
    flags: { refresh: { help: "Read its pull requests from the forge first" }, ...REPORT_FLAGS },
    load: async () => (await import("./commands/fleet.ts")).status,
  },
  "fleet diff": {
    summary: "Show what a fleet has committed",
    operands: ["FLEET"],
    example: "helix fleet diff logger --job billing",
    flags: {
      ...JOB_FLAG,
      group: { help: "Show once each change that several jobs made" },
      stat: { help: "Only the files and line counts" },
      ...JSON_FLAG,
    },
    load: async () => (await import("./commands/fleet-diff.ts")).diff,
  },
  "fleet list": {
    summary: "List stored fleets, newest first",
    example: "helix fleet list --json",
    flags: JSON_FLAG,
    load: async () => (await import("./commands/fleet.ts")).list,
  },
  "fleet cancel": {
    summary: "Stop a running fleet; it can be resumed",
    operands: ["FLEET"],
    example: "helix fleet cancel logger",
    flags: { ...QUEUE_FLAG, ...JSON_FLAG },
    load: async () => (await import("./commands/fleet.ts")).cancel,
  },
  "fleet clean": {
    summary: "Delete the clones of one fleet, or of all, but none that holds the only copy of some work",
    operands: ["[FLEET]"],
    example: "helix fleet clean logger",
    flags: { force: { help: "Delete everything, the fleet's record too; branches stay" }, ...QUEUE_FLAG, ...JSON_FLAG },
    load: async () => (await import("./commands/fleet.ts")).clean,
  },
  "worker": {
    summary: "Take fleet jobs from a queue; jobs can only narrow its flags",
    example: "helix worker --queue redis://queue.example.com:6379 --concurrency 8",
    flags: {
      ...QUEUE_FLAG,
      lease: { value: "TIME", help: "How soon a dead worker's jobs go to another (30s)" },
      ...settingFlags("model", "context", "limits", "boundary", "mcp"),
      "max-cost": { value: "USD", help: "The most that any one job may spend here" },
      "max-tokens": { value: "N", help: "The most tokens that any one job may use here" },
      concurrency: { value: "N", help: "Jobs running at once (4)" },
    },
    load: async () => (await import("./commands/worker.ts")).worker,
  },
  "serve": {
    summary: "Serve the local API and dashboard; requests can only narrow its flags",
    example: "helix serve --workdir ~/src --max-cost 5",
    flags: SERVE_FLAGS,
    load: async () => (await import("./commands/serve.ts")).serve,
  },
  "mcp serve": {
    summary: "Let another agent start runs and fleets, as an MCP server on stdio",
    example: "helix mcp serve --workdir ~/src --max-cost 5",
    flags: SERVICE_FLAGS,
    load: async () => (await import("./commands/mcp-serve.ts")).mcpServe,
  },
  "mcp login": {
    summary: "Log in to an MCP server with OAuth",
    operands: ["NAME"],
    example: "helix mcp login tracker",
    flags: { workdir: WORKSPACE_FLAGS.workdir!, ...settingFlags("mcp") },
    load: async () => (await import("./commands/mcp-login.ts")).login,
  },
  "mcp logout": {
    summary: "Forget the login to an MCP server",
    operands: ["NAME"],
    example: "helix mcp logout tracker",
    flags: {},
    load: async () => (await import("./commands/mcp-login.ts")).logout,
  },
  "acp": {
    summary: "Work in an editor, over the Agent Client Protocol on stdio",
    example: "helix acp --max-cost 5",
    flags: ACP_FLAGS,
    load: async () => (await import("./commands/acp.ts")).acp,
  },
  "doctor": {
    summary: "Check the configuration, model, git, sandbox, MCP servers and forges",
    example: "helix doctor --model ollama/qwen3-coder",
    flags: { ...JSON_FLAG, workdir: WORKSPACE_FLAGS.workdir!, ...settingFlags("model", "mcp") },
    load: async () => (await import("./commands/doctor.ts")).doctor,
  },
  "completions": {
    summary: "Print the completion script for bash, zsh or fish",
    operands: ["SHELL"],
    example: "helix completions bash >> ~/.bash_completion",
    flags: {},
    load: async () => (await import("./commands/completions.ts")).completions.bind(null, COMMANDS),
  },
};

/** The command that runs when only its group's name is given. */
export const DEFAULT_SUBCOMMANDS: Record<string, string> = {
  runs: "runs list",
  project: "project list",
  fleet: "fleet list",
};
