import { existsSync, realpathSync } from "node:fs";
import { basename, isAbsolute, normalize } from "node:path";
import { UsageError } from "../core/errors.ts";
import type { Host } from "../core/host.ts";
import { resumeSettings } from "../core/narrow-settings.ts";
import { toSettings } from "../core/request.ts";
import type { RunSettings } from "../core/settings.ts";
import { isUrl } from "../git/clone.ts";
import { findProject, pathOf } from "../project/registry.ts";
import { isDirectory, resolveTyped } from "../system/paths.ts";
import { linkedGitDir } from "../system/place.ts";
import { definedOnly } from "../util/objects.ts";
import { unknownName } from "../util/suggest.ts";
import type { FleetFile, RepoEntry, Steps } from "./file.ts";

const MAX_JOBS = 20_000;
const NOT_A_BRANCH = /[\p{Cc}\s~^:?*[\\]|\.\.|@\{|\/\/|^[-/]|(^|\/)\.|\.lock(\/|$)|[/.]$|^(HEAD|@)$/u;

export interface JobPlan extends Steps {
  name: string;
  /** The name in a form that is safe in paths and branches. */
  slug: string;
  /** A path or a URL. */
  repo: string;
  /** For a project registered by URL: where helix keeps its clone. */
  checkout?: string;
  /** For a linked worktree: the repository whose branches it shares. */
  worktreeOf?: string;
  ref?: string;
  dir?: string;
}

/** What can be changed on resume. */
export interface FleetOptions extends Steps {
  branch?: string;
  push?: boolean;
  publish?: string;
  canary?: number;
  concurrency?: number;
  /** Without its password. */
  queue?: string;
  /** The cost and token caps are the whole fleet's; the rest are each job's. */
  settings: RunSettings;
}

export interface FleetPlan extends FleetOptions {
  /** Tells this fleet from any other with the same id, here or on a queue. */
  uid: string;
  task: string;
  branch: string;
  jobs: JobPlan[];
}

export function optionsOf(file: FleetFile): FleetOptions {
  const { task, when, setup, verify, message, branch, push, publish, canary, concurrency } = file;
  const steps = { task, when, setup, verify, message };
  return definedOnly({
    ...steps,
    branch,
    push,
    publish,
    canary,
    concurrency,
    settings: toSettings({ ...file, verify: undefined }),
  });
}

/** A repository as it was named, and the folder that a relative name starts from. */
export interface Named {
  entry: string | RepoEntry;
  from: string;
}

export function planFleet(host: Host, fleet: string, options: FleetOptions, repos: Named[]): FleetPlan {
  const { task, branch = `helix/${slugOf(fleet)}` } = options;
  if (!task) throw new UsageError("task: It is missing. Give it in the fleet file, or with --task.");
  if (!repos.length) {
    throw new UsageError("repos: There are none. Give them in the fleet file, or with --repo or --repos-from.");
  }
  const found = repos.flatMap(({ entry, from }) =>
    expand(host, typeof entry === "string" ? { repo: entry } : entry, from)
  );
  // A repository that both a glob and a list name is one job.
  const distinct = [...new Map(found.map((job) => [JSON.stringify(job), job])).values()];
  if (distinct.length > MAX_JOBS) {
    throw new UsageError(`repos: A fleet takes at most ${MAX_JOBS} jobs, and this has ${distinct.length}.`);
  }
  return checked({ ...options, uid: crypto.randomUUID().slice(0, 13), task, branch, jobs: withNames(distinct) });
}

/** Flags replace what the fleet says. For the jobs in `named` they replace the job's own word too. */
export function revisePlan(plan: FleetPlan, changes: FleetOptions, named: string[]): FleetPlan {
  const { task, when, setup, verify, message } = changes;
  const settings = resumeSettings(plan.settings, changes.settings);
  const jobs = plan.jobs.map((job) =>
    named.includes(job.name) ? { ...job, ...definedOnly({ task, when, setup, verify, message }) } : job
  );
  return checked({ ...plan, ...definedOnly(changes), settings, jobs });
}

/** Throws unless each of these names a job. */
export function requireJobs({ jobs }: FleetPlan, named: string[]): void {
  const names = jobs.map((job) => job.name);
  const unknown = named.find((name) => !names.includes(name));
  if (unknown !== undefined) throw new UsageError(unknownName("job", unknown, names));
}

/** Each job's branch, by its name. Jobs that share a repository cannot share a branch. */
export function branchesOf({ jobs, branch }: FleetPlan): Map<string, string> {
  const groups = Map.groupBy(jobs, (job) => (job.worktreeOf ?? job.repo).replace(/\/\.git$/, "")).values();
  return new Map(
    groups.flatMap((group) =>
      group.map(({ name, slug }) => [name, group.length > 1 ? `${branch}-${slug}` : branch] as const)
    ),
  );
}

function checked(plan: FleetPlan): FleetPlan {
  if (NOT_A_BRANCH.test(plan.branch)) {
    throw new UsageError(`branch: Git does not allow "${plan.branch}" as a branch's name.`);
  }
  return plan;
}

type Unnamed = Omit<JobPlan, "name" | "slug"> & { name?: string };

function expand(host: Host, entry: RepoEntry, from: string): Unnamed[] {
  const dir = entry.dir && normalize(entry.dir).replace(/\/$/, "");
  if (dir && (isAbsolute(dir) || dir.split("/")[0] === "..")) {
    throw new UsageError(`repos: The dir "${entry.dir}" must be inside its repository.`);
  }
  if (entry.ref?.startsWith("-")) throw new UsageError(`repos: "${entry.ref}" is not a ref.`);
  const job = (repo: string, checkout?: string): Unnamed => {
    const worktreeOf = isUrl(repo) ? undefined : linkedGitDir(repo);
    return { ...entry, dir, repo, checkout, worktreeOf };
  };
  if (isUrl(entry.repo)) return [job(entry.repo)];

  const path = resolveTyped(entry.repo, from, host.userHome);
  if (existsSync(path)) return [job(realpathSync(path))];
  const project = findProject(host, entry.repo);
  if (project) return [job(project.source, isUrl(project.source) ? pathOf(host, project) : undefined)];
  // A folder that is missing fails its own job, and stops no other.
  if (!/[*?[{]/.test(entry.repo)) return [job(path)];

  const pattern = resolveTyped(entry.repo, escapeGlob(from), escapeGlob(host.userHome));
  const folders = [
    ...new Bun.Glob(pattern.slice(1)).scanSync({ cwd: "/", onlyFiles: false, absolute: true, followSymlinks: true }),
  ].filter(isDirectory);
  if (!folders.length) throw new UsageError(`repos: "${entry.repo}" matches no folder, starting from ${from}.`);
  return folders.sort().map((folder) => job(realpathSync(folder)));
}

function escapeGlob(path: string): string {
  return path.replace(/[*?[\]{}\\!]/g, "\\$&");
}

function withNames(jobs: Unnamed[]): JobPlan[] {
  const given = jobs.flatMap((job) => job.name ?? []);
  const names = new Map<string, number>();
  const slugs = new Map<string, number>();
  for (const name of given) {
    if (unique(name, names) !== name) throw new UsageError(`repos: Two jobs have the name "${name}".`);
  }
  return jobs.map((job) => {
    const folderName = basename(job.repo.replace(/\/?\.git\/?$/, "")).replace(/.*[:@]/, "");
    const name = job.name ?? unique(folderName || "repo", names);
    return { ...job, name, slug: unique(slugOf(name), slugs) };
  });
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

function slugOf(name: string): string {
  return name.slice(0, 80).replace(/[^\w.-]+|\.{2,}|^\.|\.(?=(lock)?$)/g, "-");
}
