// Opens a run, new or stored, after checking everything that can be checked before it starts.
import { UsageError } from "../core/errors.ts";
import { resumeSettings } from "../core/narrow-settings.ts";
import type { Project } from "../core/project.ts";
import type { JobSettings, RunSpec } from "../core/protocol/spec.ts";
import { AUTO } from "../core/proof.ts";
import { newId } from "../store/folders.ts";
import { RunLog } from "../store/run-log.ts";
import { ownRecord } from "../system/liveness.ts";
import { borrowedObjects, realDirectory } from "../system/place.ts";
import { attempt } from "../util/errors.ts";
import { checkHooks } from "./check-hooks.ts";
import { checkSandbox } from "./check-sandbox.ts";
import { checkJudge, checkModel, checkProject, checkRunSettings, withModel } from "./preflight.ts";
import { Run } from "./run.ts";
import type { ResumeOptions, RunOptions, StartOptions } from "./run-options.ts";
import type { Runtime } from "./runtime.ts";
import { projectAt } from "./workspace-plan.ts";

/** Checks a request and stores it. Nothing else happens until the run's first `turn`. */
export async function startRun(
  runtime: Runtime,
  task: string,
  request: RunSpec,
  options: StartOptions = {},
): Promise<Run> {
  // The log needs this, and reports a failure. Making it first spares the checks a process to find the launcher.
  attempt(() => ownRecord(runtime.host));
  const project = options.project ?? await projectAt(runtime, request.place, request);
  const spec = await withAutoTest(runtime, withGitObjects(runtime.withMode(withModel(runtime, request, project))));
  checkProject(runtime, project, spec);
  await check(runtime, spec, project, options);
  checkHooks(runtime, { ...options.parent, spec, origin: project, project, clientServers: options.mcpServers });
  const log = RunLog.create(runtime, options.id ?? newId(), task, spec);
  options.listener?.(log.last);
  return new Run({ runtime, opener: { startRun, resumeRun }, log, spec, project, options });
}

/** Locks and opens a stored run. `changes` replace its settings, but cannot raise its tool ceiling. */
export async function resumeRun(
  runtime: Runtime,
  id: string,
  changes: JobSettings,
  options: ResumeOptions = {},
): Promise<Run> {
  const log = RunLog.open(runtime, id);
  try {
    const stored = log.state.spec;
    if (stored.parent && !options.parent) {
      throw new UsageError(`${id} is a sub-agent. Resume its parent, ${stored.parent}.`, "conflict");
    }
    if (stored.fleet && !options.budget) {
      throw new UsageError(`${id} is a fleet's job. Run: helix fleet resume ${stored.fleet}`, "conflict");
    }
    const specToStore = await withAutoTest(
      runtime,
      withGitObjects({
        ...stored,
        ...resumeSettings(stored, changes),
        job: changes.job ?? stored.job,
      }),
    );
    const spec = withGitObjects(runtime.withMode({ ...specToStore, ...options.limit?.(specToStore) }));
    realDirectory(log.state.place.workdir);
    const project = options.project ?? await projectAt(runtime, spec.place, spec);
    checkProject(runtime, project, { ...spec, skill: changes.skill });
    await check(runtime, spec, project, options);
    // A run that has switched projects is checked there, before its next step.
    if (log.state.place.workdir === project.place.workdir) {
      checkHooks(runtime, { ...options.parent, spec, origin: project, project, clientServers: options.mcpServers });
    }
    return new Run({ runtime, opener: { startRun, resumeRun }, log, spec, specToStore, project, options });
  } catch (error) {
    log.close();
    throw error;
  }
}

/** Notes where a run's git objects are before its agent can edit the file that says so. */
function withGitObjects(spec: RunSpec): RunSpec {
  return { ...spec, gitObjects: spec.gitObjects ?? borrowedObjects(spec.place) };
}

async function withAutoTest(runtime: Runtime, spec: RunSpec): Promise<RunSpec> {
  if (spec.test !== AUTO) return spec;
  return { ...spec, test: await (await import("./auto-commands.ts")).autoTestFor(runtime, spec) };
}

async function check(runtime: Runtime, spec: RunSpec, project: Project, options: RunOptions): Promise<void> {
  await checkRunSettings(runtime, spec);
  await checkModel(runtime, spec, options.needsPrice);
  if (spec.judge && spec.noSnapshot && !spec.fleet) {
    throw new UsageError("--judge needs the snapshot to see the change. Drop --no-snapshot.");
  }
  await checkJudge(runtime, spec, options.needsPrice);
  await checkSandbox(runtime, { ...options.parent, spec, origin: project, project, clientServers: options.mcpServers });
}
