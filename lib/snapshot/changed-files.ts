// Gives what turns changed as files, for the outcome, the checks of an answer and a patch.
import { relative } from "node:path";
import type { Change } from "../core/change.ts";
import { isInside } from "../system/paths.ts";
import type { Edit } from "./compare.ts";
import { Contents, type Wanted } from "./contents.ts";
import { hasContent, type Version } from "./file-store.ts";
import { fileSteps, type Step, type Turn } from "./history.ts";
import type { Tools } from "./snapshot.ts";

/** Returns the steps that changed a file or a link, without folders and git's own files. */
export function changedFiles(turns: Turn[]): Step<Edit>[] {
  const asFile = (version?: Version): Version | undefined => hasContent(version) ? version : undefined;
  return fileSteps(turns).flat()
    .map((step) => ({ ...step, before: asFile(step.before), after: asFile(step.after) }))
    .filter(({ path, before, after, snapshot }) => {
      return (before ?? after) && !/\/\.git(\/|$)/.test(path.slice(snapshot.manifest.root.length));
    });
}

/** Returns a path as helix shows it: relative to the run's root, or absolute if it lies outside. */
export function shownPath(path: string, root: string): string {
  return isInside(path, root) ? relative(root, path) || "." : path;
}

export function sidesOf({ snapshot, path, before, after }: Step<Edit>): [before: Wanted, after: Wanted] {
  return [{ snapshot, path, version: before }, { snapshot, path, version: after }];
}

/** Returns the change that the turns are answerable for. */
export function changeOf(turns: Turn[], root: string, tools: Tools): Change {
  const steps = changedFiles(turns).filter(({ isLater }) => !isLater);
  const contents = new Contents(tools, steps.flatMap(sidesOf));
  const files = [...Map.groupBy(steps, ({ path }) => path)].map(([path, steps]) => {
    const sides = steps.flatMap(sidesOf);
    const [before, after] = [sides[0], sides.at(-1)].map((side) => side?.version && contents.lazily(side));
    return { path: shownPath(path, root), before, after };
  });
  return { root, files };
}
