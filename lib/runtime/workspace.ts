import type { Agent } from "../agent/agent.ts";
import { asStop } from "../core/errors.ts";
import type { InheritedLimits } from "../core/policy.ts";
import type { McpServer, Project } from "../core/project.ts";
import type { Manifest } from "../core/protocol/manifest.ts";
import type { RunSpec } from "../core/protocol/spec.ts";
import type { Workspace } from "../core/workspace.ts";
import { placeOfProject } from "../project/registry.ts";
import type { RunLog } from "../store/run-log.ts";
import type { Runtime } from "./runtime.ts";
import { basePolicy, planWorkspace, projectAt, type WorkspacePlan } from "./workspace-plan.ts";
import { WorkspaceResources } from "./workspace-resources.ts";

/** Keeps a run's workspace up to date: before each turn, after a reload, and when the agent switches projects. */
export class WorkspaceManager {
  current!: Workspace;
  #plan!: WorkspacePlan;
  #project?: Project;
  #git?: string;
  /** The last is for the present place. The others stay until the run ends, for the commands that they left running. */
  readonly #resources: WorkspaceResources[] = [];

  constructor(
    private readonly runtime: Runtime,
    private readonly log: RunLog,
    private readonly spec: RunSpec,
    private origin: Project,
    private readonly inherited?: InheritedLimits,
    private readonly clientServers?: McpServer[],
  ) {}

  get manifest(): Manifest | undefined {
    return this.#plan?.manifest;
  }

  /** The limits that a sub-agent would inherit if it were spawned now. */
  get inheritedLimits(): InheritedLimits {
    const { tools, project } = this.current;
    return {
      depth: (this.inherited?.depth ?? 0) + 1,
      tools,
      servers: this.#plan.servers.filter((server) => tools.some((tool) => tool.origin === server.identity)),
      deny: this.#plan.policy.deny,
      roots: [...this.inherited?.roots ?? [], project.place.root],
    };
  }

  /** Makes the next turn use this reading of the project where the run began, and reread any other. */
  reload(origin: Project): void {
    this.origin = origin;
    this.#project = undefined;
  }

  /** Builds the workspace. The MCP configuration is merged afresh each time, but the project is read only once. */
  async refresh(agent: Agent): Promise<void> {
    const { runtime, spec, origin, inherited, clientServers } = this;
    const resources = this.#resources.at(-1) ?? this.#openResources();
    if (!this.#project) {
      const { place } = this.log.state;
      this.#project = place.workdir === origin.place.workdir ? origin : await projectAt(runtime, place, spec);
      this.#git = spec.gitContext ? await resources.gitContext(agent.signal) : undefined;
    }
    const plan = planWorkspace(runtime, {
      spec,
      origin,
      project: this.#project,
      inherited,
      clientServers,
      git: this.#git,
    });
    if (!Bun.deepEquals(plan.manifest, this.manifest)) agent.record("context.loaded", plan.manifest);
    this.#plan = plan;
    for (const { message } of plan.problems) agent.warn(message);
    this.current = await resources.build(this.#project, plan, agent.signal, agent.warn);
  }

  /** Switches to a registered project. */
  async moveTo(name: string, agent: Agent): Promise<void> {
    const place = await placeOfProject(this.runtime.git(this.runtime.host.home, agent.signal), name);
    const previous = this.#resources.at(-1)!;
    agent.record("project.switched", { project: name, workdir: place.workdir, place });
    this.#project = undefined;
    this.#openResources();
    // The log now says that the run has moved, so a failure here must end the turn.
    await this.refresh(agent).catch((error) => {
      throw asStop(error);
    });
    await previous.releaseServers();
  }

  async close(): Promise<void> {
    await Promise.all(this.#resources.splice(0).map((resources) => resources.close()));
  }

  #openResources(): WorkspaceResources {
    const { runtime, log, spec, inherited } = this;
    const policy = basePolicy(runtime, log.state.place, spec, inherited);
    const resources = new WorkspaceResources(runtime, policy, spec, log.outputDir);
    this.#resources.push(resources);
    return resources;
  }
}
