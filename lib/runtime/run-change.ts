// Works out the change that an agent's answer is judged by, outside a fleet.
import { resolve } from "node:path";
import type { Change, Content } from "../core/change.ts";
import { isInside } from "../system/paths.ts";
import { placeHeldTo } from "../system/place.ts";
import type { SpawnerContext } from "./spawner.ts";

/**
 * The top-level agent answers for all that the run has changed. A sub-agent answers only for a clone or a project of its
 * own, since elsewhere its changes cannot be told from its parent's.
 */
export async function changeOfAgent(context: SpawnerContext): Promise<Change | undefined> {
  const { parent: agent, tree: { folders } } = context;
  const { parent, isolated, place } = agent.state.spec;
  if (isolated && place.mirror) return await changeOfClone(context, place.mirror.clone, isolated.base);
  if (!folders || parent && (place.mirror || folders.outerFolders(place.root).length)) return undefined;

  const change = await folders.change(agent.signal);
  if (!change) agent.warn("With --no-snapshot helix cannot see the change, so the checks that read it are left out.");
  if (!change || !parent) return change;
  return { ...change, files: change.files.filter(({ path }) => isInside(resolve(change.root, path), place.root)) };
}

async function changeOfClone(
  { runtime, parent: agent }: SpawnerContext,
  clone: string,
  start: string,
): Promise<Change> {
  const { withConfinedGit } = await import("./confined-git.ts");
  const { stageWork } = await import("../git/staging.ts");
  const { changeOf } = await import("../git/tree-change.ts");
  const policy = runtime.policyFor(placeHeldTo(clone), agent.settings);
  const withChange = <T>(use: (change: Change) => T | Promise<T>): Promise<T> =>
    withConfinedGit(runtime.host, policy, agent.signal, async (git) => {
      return await use(changeOf(git, [start], (await stageWork(git, start)).entries));
    });
  // The sandbox is closed once the paths are known. A sub-agent's checks need no more, so a read may open another.
  const reopened = (path: string, side: "before" | "after"): Content => (take) =>
    withChange(({ files }) => files.find((file) => file.path === path)?.[side]?.(take));
  const files = (await withChange(({ files }) => files)).map(({ path, before, after }) => ({
    path,
    before: before && reopened(path, "before"),
    after: after && reopened(path, "after"),
  }));
  return { root: clone, files };
}
