import { existsSync } from "node:fs";
import type { Agent } from "../agent/agent.ts";
import { isUnfinished, type Launched, type Spawner } from "../agent/children.ts";
import type { Project } from "../core/project.ts";
import type { ChildPlan } from "../core/protocol/events.ts";
import type { Outcome } from "../core/protocol/outcome.ts";
import type { Place, RunSpec } from "../core/protocol/spec.ts";
import { DEFAULTS, type RunSettings } from "../core/settings.ts";
import type { Child } from "../core/state.ts";
import { toolPatterns } from "../core/tool-names.ts";
import { changesNothing, type SpawnRequest } from "../core/tool.ts";
import { findProject, listProjects, placeOfProject } from "../project/registry.ts";
import { readState } from "../store/runs.ts";
import { isDirectory, isGranted, realPath, resolveTyped } from "../system/paths.ts";
import { placeHeldTo } from "../system/place.ts";
import { Semaphore } from "../util/waiting.ts";
import { deliverIsolated, discardClone, isolate } from "./isolated.ts";
import { checkChildCredentials, checkModel, checkSettings } from "./prepare.ts";
import type { Run, RunOptions } from "./run.ts";
import type { Runtime } from "./runtime.ts";
import type { resumeRun, startRun } from "./start.ts";
import { agentNamed, type InheritedLimits, projectAt } from "./workspace-plan.ts";
import type { WorkspaceManager } from "./workspace.ts";

const CLONES_AT_ONCE = 4;

/** What a child takes from its parent at each launch, so that the flags given to a resume reach the whole tree. */
const PASSED_DOWN = [
  "effort",
  "baseUrl",
  "contextStyle",
  "noContext",
  "gitContext",
  "readOnly",
  "sandbox",
  "noNetwork",
  "trust",
  "mcpConfig",
  "keepBackground",
  "maxSteps",
  "maxAgents",
  "maxDepth",
  "concurrency",
] as const;

/** What all the agents under one top-level run share. */
export interface Tree {
  agents: number;
  seats: Semaphore;
  clones: Semaphore;
  /** Each place is read once a turn, however many children go there. */
  projects: Map<string, Promise<Project>>;
  warned: Set<string>;
}

export interface Parent {
  tree: Tree;
  inherited: InheritedLimits;
}

export function createTree({ concurrency = DEFAULTS.concurrency }: RunSettings, agents: number): Tree {
  const clones = new Semaphore(CLONES_AT_ONCE);
  return { agents, seats: new Semaphore(concurrency), clones, projects: new Map(), warned: new Set() };
}

export interface RunOpener {
  startRun: typeof startRun;
  resumeRun: typeof resumeRun;
}

/** Turns an agent's spawn requests into runs. */
export function createSpawner(
  runtime: Runtime,
  parent: Agent,
  workspaces: WorkspaceManager,
  tree: Tree,
  options: RunOptions,
  { startRun, resumeRun }: RunOpener,
): Spawner {
  const projectOf = (spec: RunSpec): Project | Promise<Project> => {
    const { project } = parent.workspace;
    if (Bun.deepEquals(spec.place, project.place)) return project;
    const load = (): Promise<Project> => projectAt(runtime, spec.place, spec);
    return spec.isolated ? load() : tree.projects.getOrInsertComputed(JSON.stringify(spec.place), load);
  };

  const settingsFor = ({ model }: RunSettings): RunSettings => {
    const own = parent.state.spec;
    return { ...Object.fromEntries(PASSED_DOWN.map((key) => [key, own[key]])), model: model ?? own.model };
  };

  async function plan(request: SpawnRequest, run: string): Promise<ChildPlan> {
    const { signal, workspace, state: { spec: own, place: here } } = parent;
    if (request.isolated && workspace.tools.every(changesNothing)) {
      throw new Error("isolated makes a branch, and this run is read-only. Leave it out.");
    }
    const { project } = request;
    const place = project ? await tree.clones.use(signal, () => childPlace(runtime, parent, project)) : here;
    const spec: RunSpec = {
      ...settingsFor({}),
      place,
      parent: parent.state.run,
      agent: request.agent || "worker",
      tools: request.tools?.length ? toolPatterns(request.tools) : own.tools,
      contextFile: Bun.deepEquals(place, here) ? own.contextFile : undefined,
      addDirs: project || request.isolated ? undefined : own.addDirs,
    };
    // The model chooses from the agents of its own project, so those may go elsewhere too.
    const agents = [...(await projectOf(spec)).agents, ...workspace.project.agents]
      .filter(({ name }, at, all) => all.findIndex((agent) => agent.name === name) === at);
    const definition = agentNamed({ ...workspace.project, agents }, spec.agent);
    const model = request.model || !own.baseUrl && definition.model || undefined;
    await checkSettings(runtime, spec);
    await checkModel(runtime, settingsFor({ model }), options.needsPrice);
    checkChildCredentials(runtime, own, settingsFor({ model }));
    const clone = request.isolated && await tree.clones.use(signal, () => isolate(runtime, spec, run, signal));
    return {
      spec: { ...spec, ...clone, model },
      deny: workspaces.inheritedLimits.deny,
      definition: definition.bundled ? undefined : definition,
    };
  }

  /** The child's run, or its outcome if it ended and the crash came before its parent had stored that. */
  async function open(child: Child): Promise<Run | Outcome> {
    const { run: id, definition, deny = [] } = child;
    const { inheritedLimits } = workspaces;
    const family = { tree, inherited: { ...inheritedLimits, deny: [...inheritedLimits.deny, ...deny] } };
    const stored = readState(runtime.host, id);
    if (stored?.outcome && !isUnfinished(stored.outcome)) return stored.outcome;

    const settings = settingsFor(child.spec);
    const spec = { ...child.spec, ...settings };
    let project = await projectOf(spec);
    if (definition) {
      project = { ...project, agents: [definition, ...project.agents.filter(({ name }) => name !== definition.name)] };
    }
    const conclude = spec.isolated && ((outcome: Outcome, run: Run) => deliverIsolated(runtime, outcome, run));
    const all = { ...options, id, family, conclude, project };
    return await (stored ? resumeRun(runtime, id, settings, all) : startRun(runtime, child.task, spec, all));
  }

  function launch(child: Child, signal: AbortSignal): Launched {
    const opening = open(child);
    const work = async (): Promise<Outcome> => {
      const run = await opening;
      const outcome = "turn" in run ? await run.turn(signal).finally(() => run.close()) : run;
      if (child.spec.isolated) discardClone(runtime, outcome);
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

  return { tree, plan, launch };
}

/** A registered project, for a top-level agent outside a fleet; else a directory inside the parent's boundary. */
async function childPlace(
  runtime: Runtime,
  { state: { spec, place }, signal }: Agent,
  project: string,
): Promise<Place> {
  const { host } = runtime;
  const mayUseNames = !spec.parent && !spec.fleet;
  if (mayUseNames && findProject(host, project)) {
    return placeHeldTo((await placeOfProject(runtime.git(host.home, signal), project)).workdir);
  }
  const allowed = [place.root, ...spec.addDirs ?? []];
  const real = realPath(resolveTyped(project, place.workdir, host.userHome));
  const inside = isGranted(real, allowed, host.home);
  if (inside && isDirectory(real)) return { ...placeHeldTo(real), ...place.mirror && { mirror: place.mirror } };

  const names = mayUseNames ? listProjects(host).map(({ name }) => name) : [];
  const fault = existsSync(real) && !inside
    ? "is outside your boundary"
    : "is not a project or directory that you can use";
  const orNames = names.length ? `, or one of: ${names.join(", ")}` : "";
  throw new Error(`"${project}" ${fault}. Use a directory inside ${allowed.join(" or ")}${orNames}.`);
}
