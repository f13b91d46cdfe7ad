// Turns an agent's spawn requests into runs of its sub-agents.
import type { Agent } from "../agent/agent.ts";
import { isUnfinished, type Launched, type Spawner } from "../agent/children.ts";
import { childSettings } from "../core/narrow-settings.ts";
import type { Project } from "../core/project.ts";
import type { ChildPlan } from "../core/protocol/events.ts";
import type { Outcome } from "../core/protocol/outcome.ts";
import type { RunSpec } from "../core/protocol/spec.ts";
import type { RunSettings } from "../core/settings.ts";
import type { Child } from "../core/state.ts";
import { equivalentAgent, refuseIfDenied, toolPatterns } from "../core/tool-names.ts";
import { changesNothing, type SpawnRequest } from "../core/tool.ts";
import { readState } from "../store/runs.ts";
import type { AgentTree } from "./agent-tree.ts";
import { placeForChild, requireChildInside } from "./child-place.ts";
import { checkChildCredentials, checkModel, checkNames } from "./preflight.ts";
import type { OpenedRun, RunOpener, RunOptions, StartOptions } from "./run-options.ts";
import type { Runtime } from "./runtime.ts";
import type { WorkspaceManager } from "./workspace-manager.ts";
import { agentNamed, projectAt } from "./workspace-plan.ts";

/** Few runs make clones, so the code for that is loaded on first use. */
const isolation = () => import("./isolated-clone.ts");

export interface SpawnerContext {
  runtime: Runtime;
  opener: RunOpener;
  parent: Agent;
  workspaces: WorkspaceManager;
  tree: AgentTree;
  /** What every child's run gets. */
  options: RunOptions;
}

export class RunSpawner implements Spawner {
  constructor(private readonly context: SpawnerContext) {}

  get tree(): AgentTree {
    return this.context.tree;
  }

  async plan(request: SpawnRequest, run: string): Promise<ChildPlan> {
    const { runtime, parent, workspaces, tree, options } = this.context;
    const { signal, workspace, settings, state: { place: here } } = parent;
    const { project, isolated } = request;
    if (isolated && workspace.tools.every(changesNothing)) {
      throw new Error("isolated makes a branch, and this run is read-only. Leave it out.");
    }
    const place = project ? await tree.clones.use(signal, () => placeForChild(runtime, parent, project)) : here;
    const own: RunSettings = {
      agent: request.agent || "worker",
      tools: request.tools?.length ? toolPatterns(request.tools) : undefined,
      contextFile: Bun.deepEquals(place, here) ? settings.contextFile : undefined,
      addDirs: project || isolated ? undefined : settings.addDirs,
    };
    const spec: RunSpec = { ...childSettings(settings, own), place, parent: parent.state.run };
    // The parent's prompt lists its own project's agents, so it may use those in another project too.
    const agents = [...(await this.#projectOf(spec)).agents, ...workspace.project.agents]
      .filter(({ name }, at, all) => all.findIndex((agent) => agent.name === name) === at);
    if (!agents.some(({ name }) => name === spec.agent)) spec.agent = equivalentAgent(spec.agent!);
    const definition = agentNamed({ ...workspace.project, agents }, spec.agent);
    refuseIfDenied(workspace.deny, "Agent", definition.name);
    const model = request.model || !settings.baseUrl && definition.model || undefined;
    await checkNames(runtime, { ...spec, tools: own.tools });
    await checkModel(runtime, childSettings(settings, { model }), options.needsPrice);
    checkChildCredentials(runtime, settings, childSettings(settings, { model }));
    const clone = isolated &&
      await tree.clones.use(signal, async () => (await isolation()).isolate(runtime, spec, run, signal));
    return {
      // Without a model of its own, the child follows its parent's, which a resume may change.
      spec: { ...spec, ...clone, model },
      deny: workspaces.inheritedLimits.deny,
      definition: definition.bundled ? undefined : definition,
    };
  }

  launch(child: Child, signal: AbortSignal): Launched {
    const opening = this.#open(child);
    const work = async (): Promise<Outcome> => {
      const run = await opening;
      const outcome = "turn" in run ? await run.turn(signal).finally(() => run.close()) : run;
      if (child.spec.isolated) (await isolation()).discardClone(this.context.runtime, outcome);
      return outcome;
    };
    const steer = async (text: string, call?: string): Promise<boolean> => {
      const run = await opening.catch(() => undefined);
      if (!run || !("turn" in run) || run.ending) return false;
      run.send(text, call);
      return true;
    };
    return { outcome: work(), steer };
  }

  /** Returns the child's run, or its outcome if it ended and a crash came before its parent had stored that. */
  async #open(child: Child): Promise<OpenedRun | Outcome> {
    const { runtime, opener, parent, workspaces, tree } = this.context;
    const { run: id, definition, deny = [] } = child;
    const limits = workspaces.inheritedLimits;
    const stored = readState(runtime.host, id);
    if (stored?.outcome && !isUnfinished(stored.outcome)) return stored.outcome;
    requireChildInside(runtime.host, parent, child.spec);

    const settings = childSettings(parent.settings, child.spec);
    const spec = { ...child.spec, ...settings };
    let project = await this.#projectOf(spec);
    if (definition) {
      project = { ...project, agents: [definition, ...project.agents.filter(({ name }) => name !== definition.name)] };
    }
    const options: StartOptions = {
      ...this.context.options,
      id,
      project,
      parent: { tree, inherited: { ...limits, deny: [...limits.deny, ...deny] } },
      conclude: spec.isolated && (async (outcome, run) => (await isolation()).deliverIsolated(runtime, outcome, run)),
    };
    return stored
      ? await opener.resumeRun(runtime, id, {}, { ...options, limit: () => settings })
      : await opener.startRun(runtime, child.task, spec, options);
  }

  #projectOf(spec: RunSpec): Project | Promise<Project> {
    const { runtime, parent, tree } = this.context;
    const { project } = parent.workspace;
    if (Bun.deepEquals(spec.place, project.place)) return project;
    const load = (): Promise<Project> => projectAt(runtime, spec.place, spec);
    return spec.isolated ? load() : tree.projects.getOrInsertComputed(JSON.stringify(spec.place), load);
  }
}
