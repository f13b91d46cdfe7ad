// Opens and closes the sandbox, shell and MCP servers that a workspace needs.
import { toolSearch } from "../../tools/tool-search.ts";
import { Stop } from "../core/errors.ts";
import type { Policy } from "../core/policy.ts";
import type { Project } from "../core/project.ts";
import type { RunSpec } from "../core/protocol/spec.ts";
import { limitTools } from "../core/tool-limits.ts";
import type { Tool } from "../core/tool.ts";
import type { Workspace } from "../core/workspace.ts";
import { Git } from "../git/git.ts";
import { credentialsOf } from "../mcp/config.ts";
import type { Lease } from "../mcp/pool.ts";
import { block } from "../project/prompt-blocks.ts";
import { gitContext } from "../project/git-context.ts";
import { nestedRules } from "../project/nested-rules.ts";
import { listProjects } from "../project/registry.ts";
import { skillAttachment } from "../project/skills.ts";
import { whyNoCommands } from "../sandbox/availability.ts";
import { createBoundary } from "../sandbox/boundary.ts";
import { runHook } from "../sandbox/hook-process.ts";
import { Sandbox } from "../sandbox/sandbox.ts";
import { SandboxedShell } from "../sandbox/shell.ts";
import { ripgrep } from "../system/ripgrep.ts";
import { orAbort } from "../util/waiting.ts";
import { startsCommands } from "./check-sandbox.ts";
import type { Runtime } from "./runtime.ts";
import type { WorkspacePlan } from "./workspace-plan.ts";

/** Above this many MCP tools, their schemas wait behind `tool_search`. */
const MAX_OFFERED_MCP_TOOLS = 40;
/** OpenAI takes 128 tools in all. Those loaded earlier can still be called. */
const MAX_LOADED_MCP_TOOLS = 100;

/** Owns what an agent has open in one place: a sandbox, the commands running in it, and MCP servers. */
export class WorkspaceResources {
  readonly #sandbox: Sandbox;
  readonly #shell: SandboxedShell;
  #lease?: Lease;

  constructor(
    private readonly runtime: Runtime,
    readonly policy: Policy,
    private readonly spec: RunSpec,
    outputDir: string,
  ) {
    this.#sandbox = new Sandbox(runtime.host, policy);
    this.#shell = new SandboxedShell(this.#sandbox, { outputDir });
  }

  /** Git runs in the sandbox here, since a repository's configuration can make `git status` run a program. */
  gitContext(signal: AbortSignal): Promise<string | undefined> {
    return gitContext(new Git(this.runtime.host, this.#sandbox.processOptions(), signal));
  }

  /** Builds the workspace that the plan describes. It connects the plan's MCP servers, and releases any others. */
  async build(
    project: Project,
    plan: WorkspacePlan,
    signal: AbortSignal,
    warn: (message: string) => void,
  ): Promise<Workspace> {
    const { host } = this.runtime;
    const { place } = project;
    const { builtIns, policy } = plan;
    if (startsCommands(this.spec, plan)) {
      // The run was checked at its start, but a project may have gained an MCP server since.
      const fault = whyNoCommands(host, policy);
      if (fault) throw new Stop("failed", "sandbox_unavailable", fault);
      this.#sandbox.warnings.forEach((warning) => warn(warning));
    }
    this.#shell.onRefusal = warn;

    const mcp = limitTools(await this.#connect(plan, signal, warn), ...policy.tools);
    const instructions = this.#lease?.instructions(mcp)
      .map(([server, text]) => block("mcp_server_instructions", { server }, text)) ?? [];
    const search = mcp.length > MAX_OFFERED_MCP_TOOLS ? [toolSearch(mcp)] : [];
    const hasSkills = project.skills.some((skill) => !skill.userOnly);
    const always = [...builtIns.filter((tool) => hasSkills || tool.choosesFrom !== "skills"), ...search];
    return {
      project,
      system: [plan.system, ...instructions].join("\n\n"),
      tools: [...builtIns, ...search, ...mcp],
      offered: ({ loadedTools }) => {
        const latest = new Set([...loadedTools].slice(-MAX_LOADED_MCP_TOOLS));
        return [...always, ...mcp.filter((tool) => !search.length || latest.has(tool.name))];
      },
      hooks: plan.hooks,
      runHook: (hook, input, signal) => runHook(this.#sandbox, hook, input, signal),
      deny: policy.deny,
      shell: this.#shell,
      boundary: createBoundary(this.#sandbox, policy),
      ripgrep: (args, separator, signal) => {
        // The kernel confines the search too, or a link that appears during it could lead it outside.
        const options = policy.read.anywhere ? { cwd: place.workdir } : this.#sandbox.processOptions();
        return ripgrep(host, options, args, separator, signal);
      },
      listProjects: () => listProjects(host),
      rulesFor: (paths) => {
        const { rules, warnings } = nestedRules(host, project, paths, policy.write.folders);
        warnings.forEach(warn);
        return rules;
      },
      activateSkill: async (name, args) => {
        const skill = project.skills.find((skill) => skill.name === name)!;
        return skillAttachment(skill, args, skill.gitContext ? await this.gitContext(signal) : undefined);
      },
    };
  }

  async releaseServers(): Promise<void> {
    await this.#lease?.release();
  }

  async close(): Promise<void> {
    await Promise.all([this.#shell.close(), this.releaseServers()]);
    this.#sandbox.close();
  }

  async #connect(
    { servers, policy, missing: [missing] }: WorkspacePlan,
    signal: AbortSignal,
    warn: (message: string) => void,
  ): Promise<Tool[]> {
    if (missing) {
      throw new Stop("failed", "mcp_required", `The MCP server "${missing.name}" is required, but ${missing.reason}.`);
    }
    for (const server of servers) this.runtime.learnSecrets(credentialsOf(server));
    // The new lease is taken first, so that unchanged servers keep their connection.
    const lease = servers.length ? (await this.runtime.mcp()).lease(servers, policy) : undefined;
    await this.releaseServers();
    this.#lease = lease;
    return lease ? await orAbort(lease.tools((message) => signal.aborted || warn(message)), signal) : [];
  }
}
