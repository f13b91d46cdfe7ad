import type { Agent, Workspace } from "../agent/agent.ts";
import { asStop } from "../core/errors.ts";
import type { Project } from "../core/project.ts";
import type { Manifest } from "../core/protocol/manifest.ts";
import type { RunSpec } from "../core/protocol/spec.ts";
import { placeOfProject } from "../project/registry.ts";
import type { RunLog } from "../store/run-log.ts";
import type { Runtime } from "./runtime.ts";
import { type InheritedLimits, planWorkspace, projectAt, type WorkspacePlan } from "./workspace-plan.ts";
import { WorkspaceResources } from "./workspace-resources.ts";

/** Where a run is, and what it has there. Switches and reloads happen here. */
export class WorkspaceManager {
  workspace!: Workspace;
  #briefing!: WorkspacePlan;
  #project?: Project;
  #git?: string;
  /** The last is the present one. The others stay until the run ends, for the commands that they left running. */
  readonly #stations: WorkspaceResources[] = [];

  constructor(
    private readonly runtime: Runtime,
    private readonly log: RunLog,
    private readonly spec: RunSpec,
    private origin: Project,
    private readonly inherited?: InheritedLimits,
  ) {}

  get manifest(): Manifest | undefined {
    return this.#briefing?.manifest;
  }

  /** What a child spawned now would inherit. */
  get inheritedLimits(): InheritedLimits {
    const { tools, project } = this.workspace;
    return {
      depth: (this.inherited?.depth ?? 0) + 1,
      tools,
      servers: this.#briefing.servers.filter((server) => tools.some((tool) => tool.origin === server.identity)),
      deny: this.#briefing.deny,
      roots: [...this.inherited?.roots ?? [], project.place.root],
    };
  }

  /** The next turn uses this reading of the place where the run began, and rereads the rest. */
  reload(origin: Project): void {
    this.origin = origin;
    this.#project = undefined;
  }

  /** Before each turn, and after a switch. The MCP layers are merged afresh; the project is read only once. */
  async settleIn(agent: Agent): Promise<void> {
    const { runtime, spec, origin, inherited } = this;
    if (!this.#stations.length) this.#openStation();
    const station = this.#stations.at(-1)!;
    if (!this.#project) {
      const { place } = this.log.state;
      this.#project = place.workdir === origin.place.workdir ? origin : await projectAt(runtime, place, spec);
      this.#git = spec.gitContext ? await station.gitContext(agent.signal) : undefined;
    }
    const briefing = planWorkspace(runtime, { spec, origin, project: this.#project, inherited, git: this.#git });
    if (!Bun.deepEquals(briefing.manifest, this.manifest)) agent.record("context.loaded", briefing.manifest);
    this.#briefing = briefing;
    for (const { message } of briefing.problems) agent.warn(message);
    this.workspace = await station.equip(this.#project, briefing, agent.signal, agent.warn);
  }

  async moveTo(name: string, agent: Agent): Promise<void> {
    const place = await placeOfProject(this.runtime.git(this.runtime.host.home, agent.signal), name);
    const left = this.#stations.at(-1)!;
    agent.record("project.switched", { project: name, workdir: place.workdir, place });
    this.#project = undefined;
    this.#openStation();
    // The log now says that the run has moved, so it must not go on with the old workspace.
    await this.settleIn(agent).catch((error) => {
      throw asStop(error);
    });
    await left.releaseServers();
  }

  async close(): Promise<void> {
    await Promise.all(this.#stations.splice(0).map((station) => station.close()));
  }

  #openStation(): void {
    const neighbours = this.inherited?.roots ?? [this.spec.place.root];
    this.#stations.push(
      new WorkspaceResources(this.runtime, this.log.state.place, this.spec, this.log.outputDir, neighbours),
    );
  }
}
