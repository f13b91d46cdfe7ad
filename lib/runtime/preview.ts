// Shows what a run would be given, for `helix context` and its like.
import type { Project } from "../core/project.ts";
import type { RunSpec } from "../core/protocol/spec.ts";
import { gitContext } from "../project/git-context.ts";
import { withConfinedGit } from "./confined-git.ts";
import { checkProject, checkRunSettings, withModel } from "./preflight.ts";
import type { Runtime } from "./runtime.ts";
import { planWorkspace, projectAt, type WorkspacePlan } from "./workspace-plan.ts";

/** Plans the workspace for this request. It calls no model and starts no server. */
export async function preview(
  runtime: Runtime,
  request: RunSpec,
  signal: AbortSignal,
): Promise<WorkspacePlan & { project: Project }> {
  const project = await projectAt(runtime, request.place, request);
  const spec = withModel(runtime, request, project);
  checkProject(runtime, project, spec);
  await checkRunSettings(runtime, spec);
  const git = spec.gitContext
    ? await withConfinedGit(runtime.host, runtime.policyFor(spec.place, spec), signal, gitContext)
    : undefined;
  return { ...planWorkspace(runtime, { spec, origin: project, project, git }), project };
}
