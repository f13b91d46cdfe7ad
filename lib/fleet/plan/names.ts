// Gives each job a name, which it keeps for ever.
import { basename } from "node:path";
import { UsageError } from "../../core/errors.ts";
import type { JobPlan } from "../protocol/plan.ts";

/** A job before it is named. `folder` is the last part of a `dir` that a glob matched. */
export type FoundJob = Omit<JobPlan, "name" | "slug"> & { name?: string; folder?: string };

/** Names new jobs, apart from each other and from the jobs that the fleet has. */
export function withNames(found: FoundJob[], existing: JobPlan[] = []): JobPlan[] {
  const names = new Map(existing.map(({ name }) => [name.toLowerCase(), 1]));
  const slugs = new Map(existing.map(({ slug }) => [slug.toLowerCase(), 1]));
  for (const { name, folder } of found) {
    const isTaken = name && !folder && unique(name, names) !== name;
    if (isTaken) throw new UsageError(`repos: Two jobs have the name "${name}".`);
  }
  return found.map(({ folder, ...job }) => {
    const stem = job.name ?? repoName(job.repo);
    const name = job.name && !folder ? job.name : unique(folder ? `${stem}-${folder}` : stem, names);
    return { ...job, name, slug: unique(slugOf(name), slugs) };
  });
}

export function repoName(repo: string): string {
  return basename(repo.replace(/\/?\.git\/?$/, "")).replace(/.*[:@]/, "") || "repo";
}

/** `taken` holds each name with the last number that was put after it. Case is ignored, as some file systems do. */
function unique(name: string, taken: Map<string, number>): string {
  let candidate = name;
  for (let count = taken.get(name.toLowerCase()) ?? 1; taken.has(candidate.toLowerCase());) {
    candidate = `${name}-${++count}`;
    taken.set(name.toLowerCase(), count);
  }
  taken.set(candidate.toLowerCase(), 1);
  return candidate;
}

export function slugOf(name: string): string {
  return name.slice(0, 80).replace(/[^\w.-]+|\.{2,}|^\.|\.(?=(lock)?$)/g, "-");
}
