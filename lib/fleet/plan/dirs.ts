// Expands a `dir` that is a glob into a job for each folder that it matches in the base commit.
import { basename } from "node:path";
import { Failure, Stop } from "../../core/errors.ts";
import type { Sources } from "../repos/sources.ts";
import type { FoundJob } from "./names.ts";
import { isGlob } from "./repos.ts";

export async function expandDir(sources: Sources, job: FoundJob): Promise<FoundJob[]> {
  const { dir } = job;
  if (!dir || !isGlob(dir)) return [job];
  const folders = await foldersOf(sources, job).catch((error) => {
    // A repository that cannot be read fails its own job later, and stops no other.
    if (error instanceof Failure || error instanceof Stop && error.code === "timeout") return undefined;
    throw error;
  });
  if (!folders || folders.includes(dir)) return [job];
  const glob = new Bun.Glob(dir);
  // As in a shell, a hidden folder is matched only by a pattern that spells out its dot.
  const isHidden = (path: string): boolean => /(^|\/)\./.test(path);
  return folders.filter((path) => glob.match(path) && (!isHidden(path) || isHidden(dir))).sort()
    .map((path) => ({ ...job, dir: path, folder: basename(path) }));
}

async function foldersOf(sources: Sources, job: FoundJob): Promise<string[]> {
  const source = await sources.open(job);
  const { base } = await sources.baseOf(source, job.ref);
  const entries = await source.git.paths(["ls-tree", "-r", "-d", "-z", base]);
  return entries.flatMap((entry) => /^\d+ tree \w+\t([^]*)/.exec(entry)?.[1] ?? []);
}
