// Works out a run's prompt, policy, tools and MCP servers in one place, without starting anything.
import { join } from "node:path";
import { BUILT_IN_TOOLS } from "../../tools/mod.ts";
import { UsageError } from "../core/errors.ts";
import type { Hook } from "../core/hooks.ts";
import { type InheritedLimits, type Policy, restrictPolicy } from "../core/policy.ts";
import type { McpServer, Problem, Project } from "../core/project.ts";
import type { AgentDefinition, HookRow, Manifest } from "../core/protocol/manifest.ts";
import type { Place, RunSpec } from "../core/protocol/spec.ts";
import { CONTEXT_STYLES, type ContextStyle, DEFAULTS, type RunSettings } from "../core/settings.ts";
import { estimateTokens } from "../core/tokens.ts";
import { limitTools } from "../core/tool-limits.ts";
import { DELEGATION_TOOLS, mayName, SWITCH_TOOLS } from "../core/tool-names.ts";
import type { Tool } from "../core/tool.ts";
import { loadMcpConfig, type McpConfig } from "../mcp/config.ts";
import { reportPersonalSettings } from "../project/claude-settings.ts";
import { ContextReader } from "../project/context-reader.ts";
import { cacheSubtreeSettings, loadHooks } from "../project/hooks.ts";
import { loadProject } from "../project/load.ts";
import { systemPrompt } from "../project/prompt.ts";
import { foldersUpToGitRoot } from "../project/startup-instructions.ts";
import { trustedBy } from "../project/trust.ts";
import { gitLoginsAt } from "../sandbox/git-logins.ts";
import { unknownAmong } from "../util/suggest.ts";
import type { AgentTree } from "./agent-tree.ts";
import { projectsOpenTo } from "./child-place.ts";
import { basePolicy } from "./run-policy.ts";
import type { Runtime } from "./runtime.ts";

export interface PlanInput {
  spec: RunSpec;
  /** The project where the run began. */
  origin: Project;
  /** The project where it is now. */
  project: Project;
  inherited?: InheritedLimits;
  /** The tree of agents that the run belongs to. A preview has none. */
  tree?: AgentTree;
  clientServers?: McpServer[];
  /** Where the run keeps long outputs. */
  outputDir?: string;
  /** The state of the repository, if the prompt is to hold it. */
  git?: string;
}

/** Everything that a run is given in one place. */
export interface WorkspacePlan {
  system: string;
  policy: Policy;
  builtIns: Tool[];
  /** Whether the top-level agent may run commands. */
  hasShell: boolean;
  hooks: Hook[];
  servers: McpServer[];
  /** Required servers that cannot be started. */
  missing: McpConfig["missing"];
  problems: Problem[];
  manifest: Manifest;
}

export function styleOf({ host, config }: Runtime, settings: RunSettings): ContextStyle {
  const configured = host.env.HELIX_CONTEXT_STYLE as ContextStyle || config.context?.style;
  const style = settings.contextStyle ?? configured ?? "helix";
  if (!CONTEXT_STYLES.includes(style)) {
    throw new UsageError(`HELIX_CONTEXT_STYLE: ${unknownAmong("style", style, [...CONTEXT_STYLES])}`);
  }
  return style;
}

export function projectAt(runtime: Runtime, place: Place, settings: RunSettings): Promise<Project> {
  const { contextFile: file, noContext: disabled, trust, allowAsk } = settings;
  return loadProject(runtime.host, place, {
    style: styleOf(runtime, settings),
    maxFileBytes: runtime.config.context?.maxFileBytes,
    file,
    disabled,
    trust,
    allowAsk,
    confined: runtime.presetFor(settings).limitsFiles,
  });
}

export function agentNamed(project: Project, name = "orchestrator"): AgentDefinition {
  const agent = project.agents.find((agent) => agent.name === name);
  if (!agent) throw new UsageError(unknownAmong("agent", name, project.agents.map((agent) => agent.name)));
  return agent;
}

/** Plans a workspace. `helix context` and every run call this one function, so they cannot disagree. */
export function planWorkspace(runtime: Runtime, input: PlanInput): WorkspacePlan {
  const { spec, origin, project, inherited, git } = input;
  const agent = agentNamed(origin, spec.agent);
  const policy = agentPolicy(runtime, input, agent);
  runtime.learnSecrets(project.env);
  for (const login of gitLoginsAt(project.place).flatMap(({ logins }) => logins)) runtime.secrets.add(login);
  const builtIns = limitTools(BUILT_IN_TOOLS, ...policy.tools);
  const projects = builtIns.some((tool) => tool.choosesFrom === "agents") ? projectsOpenTo(runtime.host, spec) : [];
  const system = systemPrompt(project, { ...spec, agent, policy, builtIns, projects, git });

  const mcp = mcpAt(runtime, project, input);
  const mayStart = ({ name }: { name: string }): boolean =>
    policy.tools.every(({ only, readOnly, without = [] }) =>
      (only ? mayName(name, only) : !readOnly) &&
      !without.some((pattern) => [`mcp__${name}`, `mcp__${name}__*`].includes(pattern))
    );
  const startedWith = inherited?.servers ?? (origin === project ? mcp : mcpAt(runtime, origin, input)).servers;
  // The user's own servers apply anywhere. A project's apply only where the same files define them.
  const servers = startedWith.filter(mayStart)
    .flatMap((server) =>
      mcp.servers.find(({ identity }) => identity === server.identity) ?? (server.fromProject ? [] : server)
    );
  const isOrigin = !inherited && origin === project;
  const hasShell = inherited ? input.tree!.hasShell : builtIns.some((tool) => tool.effect === "exec");
  const hooks = hooksAt(runtime, input, policy, hasShell);
  const reported = [...project.problems, ...isOrigin ? mcp.problems : [], ...hooks.problems];
  const problems = [...new Map(reported.map((problem) => [problem.message, problem])).values()];

  const manifest: Manifest = {
    workdir: project.place.workdir,
    style: project.options.style,
    promptTokens: estimateTokens(system),
    projectChars: project.instructions.reduce((sum, file) => sum + file.text.length, 0),
    instructions: project.rows,
    skills: project.skills.map(({ name, path }) => ({ name, path })),
    agents: project.agents.map(({ name, path }) => ({ name, path })),
    mcp: mcp.rows.map((row) =>
      row.status === "skipped" || servers.some(({ name, source }) => name === row.name && source === row.source)
        ? row
        : { ...row, status: "skipped", reason: "outside this agent's tool ceiling" }
    ),
    hooks: hooks.rows,
    warnings: problems.map((problem) => problem.message),
  };
  return {
    system,
    policy,
    builtIns,
    hasShell,
    // A judge runs nothing. Only the guards on what may be read still apply.
    hooks: spec.isJudge ? hooks.hooks.filter(({ event }) => event === "PreToolUse") : hooks.hooks,
    servers,
    missing: isOrigin ? mcp.missing.filter(mayStart) : [],
    problems,
    manifest,
  };
}

/** Adds the projects' rules and the agent's own limits to the run's policy. */
function agentPolicy(runtime: Runtime, input: PlanInput, agent: AgentDefinition): Policy {
  const { spec, origin, project, inherited } = input;
  const atMaxDepth = (inherited?.depth ?? 0) >= (spec.maxDepth ?? DEFAULTS.maxDepth);
  const base = basePolicy(runtime, input);
  const restricted = restrictPolicy(base, [...origin.deny, ...project.deny], [
    { only: agent.tools, without: agent.withoutTools, readOnly: agent.readOnly },
    { without: [...atMaxDepth ? DELEGATION_TOOLS : [], ...spec.auto ? [] : SWITCH_TOOLS] },
  ]);
  return {
    ...restricted,
    ask: [...base.ask, ...[...origin.ask, ...project.ask].filter((rule) => !base.deny.includes(rule))],
    allow: agent.commands ? [...base.allow, agent.commands] : base.allow,
  };
}

function hooksAt(
  { host, config, starter }: Runtime,
  { project, spec, inherited, tree }: PlanInput,
  { deny }: Policy,
  hasShell: boolean,
): { hooks: Hook[]; rows: HookRow[]; problems: Problem[] } {
  const reader = new ContextReader(host, project.place, project.options);
  const cache = tree?.settingsFiles ?? new Map();
  const loaded = loadHooks(reader, { configured: config.hooks, spec, role: starter.role, hasShell, cache });
  if (tree) cacheSubtreeSettings(host, project, cache);
  if (!inherited) reportPersonalSettings(reader, { deny, hasHooks: config.hooks !== undefined });
  return { ...loaded, problems: reader.problems };
}

function mcpAt(runtime: Runtime, { place, subtreeMcpFiles }: Project, { spec, clientServers }: PlanInput): McpConfig {
  const fromRootDown = foldersUpToGitRoot(place).reverse().map((folder) => join(folder, ".mcp.json"));
  return loadMcpConfig(runtime.host, {
    place,
    projectFiles: [...subtreeMcpFiles, ...fromRootDown],
    extraFile: spec.mcpConfig,
    clientServers,
    isTrusted: (folder) => spec.trust || trustedBy(runtime.host, folder) !== undefined,
    safeEnv: runtime.policyFor(place, spec).env,
  });
}
