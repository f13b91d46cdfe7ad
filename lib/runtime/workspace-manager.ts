// Builds a run's workspace from its plan, and rebuilds it when the project or its configuration changes.
import type { Agent } from "../agent/agent.ts";
import { asStop } from "../core/errors.ts";
import type { InheritedLimits } from "../core/policy.ts";
import type { McpServer, Project } from "../core/project.ts";
import type { Manifest } from "../core/protocol/manifest.ts";
import type { RunSpec } from "../core/protocol/spec.ts";
import type { Workspace } from "../core/workspace.ts";
import { placeOfProject } from "../project/registry.ts";
import { requireRootWithoutCredentials } from "../sandbox/availability.ts";
import type { RunLog } from "../store/run-log.ts";
import type { AgentTree } from "./agent-tree.ts";
import { basePolicy } from "./run-policy.ts";
import type { Runtime } from "./runtime.ts";
import { planWorkspace, projectAt, type WorkspacePlan } from "./workspace-plan.ts";
import { WorkspaceResources } from "./workspace-resources.ts";

/** Keeps a run's workspace up to date: before each turn, after a reload, and when the agent switches projects. */
export class WorkspaceManager {
  current!: Workspace;
  #plan!: WorkspacePlan;
  #project?: Project;
  #git?: string;
  /**
   * The last is for the present place. Earlier ones stay open until the run ends, since they may have commands running.
   */
  readonly #resources: WorkspaceResources[] = [];

  constructor(
    private readonly runtime: Runtime,
    private readonly log: RunLog,
    private readonly spec: RunSpec,
    private origin: Project,
    private readonly outer: { tree: AgentTree; inherited?: InheritedLimits; clientServers?: McpServer[] },
  ) {}

  get manifest(): Manifest | undefined {
    return this.#plan?.manifest;
  }

  /** Where long outputs are kept. Sub-agents use the top-level run's folder, so that one limit covers them all. */
  get outputDir(): string {
    return this.outer.inherited?.outputDir ?? this.log.outputDir;
  }

  /** Whether a background command or an MCP server is running. Either may change files, also as it ends. */
  get mayStillWrite(): boolean {
    return this.current.shell.busy || this.#plan.servers.length > 0;
  }

  /** The limits that a sub-agent would inherit if it were spawned now. */
  get inheritedLimits(): InheritedLimits {
    const { tools, project } = this.current;
    return {
      depth: (this.outer.inherited?.depth ?? 0) + 1,
      tools,
      servers: this.#plan.servers.filter((server) => tools.some((tool) => tool.origin === server.identity)),
      deny: this.#plan.policy.deny,
      ask: this.#plan.policy.ask,
      allow: this.#plan.policy.allow,
      roots: [...this.outer.inherited?.roots ?? [], project.place.root],
      outputDir: this.outputDir,
    };
  }

  /** Makes the next turn use this reading of the project where the run began, and reread any other. */
  reload(origin: Project): void {
    this.origin = origin;
    this.#project = undefined;
  }

  /** Builds the workspace. The MCP configuration is merged afresh each time, but the project is read only once. */
  async refresh(agent: Agent): Promise<void> {
    const { runtime, spec, origin, outer, outputDir } = this;
    const { place } = this.log.state;
    const isNew = !this.#project;
    this.#project ??= place.workdir === origin.place.workdir ? origin : await projectAt(runtime, place, spec);
    const previous = this.#resources.at(-1);
    const resources = this.#resourcesFor(this.#project);
    if (isNew) this.#git = spec.gitContext ? await resources.gitContext(agent.signal) : undefined;
    const plan = planWorkspace(runtime, { ...outer, spec, origin, project: this.#project, outputDir, git: this.#git });
    if (!outer.inherited) outer.tree.hasShell = plan.hasShell;
    if (!Bun.deepEquals(plan.manifest, this.manifest)) {
      // A hook's command may hold a secret, so it is not stored.
      const hooks = plan.manifest.hooks?.map((row) => ({ ...row, command: undefined }));
      agent.record("context.loaded", { ...plan.manifest, hooks });
    }
    this.#plan = plan;
    for (const { message } of plan.problems) agent.warn(message);
    this.current = await resources.build(this.#project, plan, agent.signal, agent.warn);
    if (previous !== resources) await previous?.releaseServers();
  }

  /** Switches to a registered project. */
  async moveTo(name: string, agent: Agent): Promise<void> {
    const place = await placeOfProject(this.runtime.git(this.runtime.host.home, agent.signal), name);
    await requireRootWithoutCredentials(this.runtime.host, this.runtime.policyFor(place, this.spec));
    agent.record("project.switched", { project: name, workdir: place.workdir, place });
    this.#project = undefined;
    // The log now says that the run has moved, so a failure here must end the turn.
    await this.refresh(agent).catch((error) => {
      throw asStop(error);
    });
  }

  async close(): Promise<void> {
    await Promise.all(this.#resources.splice(0).map((resources) => resources.close()));
  }

  /** Returns the resources for a project. A sandbox cannot be changed, so a different policy needs new ones. */
  #resourcesFor(project: Project): WorkspaceResources {
    const { runtime, spec, outer: { inherited }, outputDir } = this;
    const policy = basePolicy(runtime, { spec, project, inherited, outputDir });
    const last = this.#resources.at(-1);
    if (last && Bun.deepEquals([last.policy.place, last.policy.read], [policy.place, policy.read])) return last;
    const resources = new WorkspaceResources(runtime, policy, spec, outputDir);
    this.#resources.push(resources);
    return resources;
  }
}
