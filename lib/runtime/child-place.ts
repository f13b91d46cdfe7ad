// Decides where a sub-agent may work.
import { existsSync } from "node:fs";
import { listProjects } from "../project/registry.ts";
import type { Agent } from "../agent/agent.ts";
import { Failure } from "../core/errors.ts";
import type { Host } from "../core/host.ts";
import type { ProjectListing } from "../core/protocol/manifest.ts";
import type { Place, RunSpec } from "../core/protocol/spec.ts";
import { findProject, placeOfProject } from "../project/registry.ts";
import { isDirectory, isGranted, realPath, resolveTyped } from "../system/paths.ts";
import { findGitRoot, placeHeldTo } from "../system/place.ts";
import type { Runtime } from "./runtime.ts";

/** Returns the place that a spawn request names: a registered project, or a directory inside the parent's boundary. */
export async function placeForChild(runtime: Runtime, parent: Agent, project: string): Promise<Place> {
  const { host } = runtime;
  const { place } = parent.state;
  const registered = projectsOpenTo(host, parent.state.spec).map(({ name }) => name);
  if (registered.length && findProject(host, project)) {
    return placeHeldTo((await placeOfProject(runtime.git(host.home, parent.signal), project)).workdir);
  }
  const allowed = [place.root, ...parent.settings.addDirs ?? []];
  const real = realPath(resolveTyped(project, place.workdir, host.userHome));
  const inside = isGranted(real, allowed, host.home);
  if (inside && isDirectory(real)) return { ...placeHeldTo(real), ...place.mirror && { mirror: place.mirror } };

  const reason = existsSync(real) && !inside
    ? "is outside your boundary"
    : "is not a project or directory that you can use";
  const orNames = registered.length ? `, or one of: ${registered.join(", ")}` : "";
  throw new Error(`"${project}" ${reason}. Use a directory inside ${allowed.join(" or ")}${orNames}.`);
}

/** Throws if a stored sub-agent works in an `--add-dir` that its resumed parent does not have. */
export function requireChildInside(host: Host, parent: Agent, { place, isolated }: RunSpec): void {
  const { state, settings } = parent;
  const root = isolated ? isolated.repository + place.root.slice(place.mirror!.clone.length) : place.root;
  if (isGranted(root, [state.spec.place.root, state.place.root, ...settings.addDirs ?? []], host.home)) return;
  // The parent may have spawned it in a registered project, or been in one itself at the time.
  const roots = projectsOpenTo(host, state.spec).map(({ path }) => findGitRoot(path) ?? path);
  if (isGranted(root, roots, host.home)) return;
  throw new Failure("forbidden", `It works in ${root}, which is outside its parent's boundary.`);
}

/** Returns the registered projects that a run may give to a sub-agent. */
export function projectsOpenTo(host: Host, spec: RunSpec): ProjectListing[] {
  return spec.parent || spec.fleet ? [] : listProjects(host);
}
