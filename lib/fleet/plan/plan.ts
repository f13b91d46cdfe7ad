// This folder turns what the user wrote into a plan: a list of named jobs, with the options that apply to them.
// Whatever is wrong with a key, or with a combination of keys, is found here, before anything starts.
import { UsageError } from "../../core/errors.ts";
import { requireShell } from "../../core/shell-access.ts";
import { presetOf, resumedMode } from "../../core/sandbox-modes.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { removeFolder } from "../../system/files.ts";
import { makeOwnedTempDir } from "../../system/liveness.ts";
import { plannedJobs } from "../job/planned.ts";
import type { FleetOptions, FleetPlan, NamedRepo, Steps } from "../protocol/plan.ts";
import type { ForgeAccess } from "../repos/forges.ts";
import { Remotes } from "../repos/remotes.ts";
import { Sources } from "../repos/sources.ts";
import { withOneAddress } from "./addresses.ts";
import { expandDir } from "./dirs.ts";
import { withFixedBranches, withMore, withOnly } from "./listing.ts";
import { type FoundJob, slugOf } from "./names.ts";
import { checkOrder } from "./order.ts";
import { entryOf, expandRepo, isForgePattern, withForgeAddress } from "./repos.ts";
import { withChanges } from "./revise.ts";

const NOT_A_BRANCH = /[\p{Cc}\s~^:?*[\\]|\.\.|@\{|\/\/|^[-/]|(^|\/)\.|\.lock(\/|$)|[/.]$|^(HEAD|@)$/u;

/** What planning needs to look at folders, remotes and forges. */
export interface Planner {
  runtime: Runtime;
  forges: ForgeAccess;
  signal: AbortSignal;
  /** Throws if a repository may not be looked at. It is asked before any glob or pattern is expanded. */
  admit?(repo: string): void;
  isQueued?: boolean;
  /** The forge's id of each job's repository, by the job's name, where it is known. */
  repoIds?: Map<string, string>;
}

/** With `stored`, the plan replaces that fleet's, whose jobs keep their names and branches. */
export async function planFleet(
  planner: Planner,
  fleet: string,
  options: FleetOptions,
  repos: NamedRepo[],
  stored?: FleetPlan,
): Promise<FleetPlan> {
  const { branch = `helix/${slugOf(fleet)}` } = options;
  const hasWork = ({ task, script }: Steps): boolean => Boolean(task ?? script);
  if (!hasWork(options) && !repos.map(entryOf).some(hasWork)) throw missingTask();
  if (!repos.length) {
    throw new UsageError("repos: There are none. Give them in the fleet file, or with --repo or --repos-from.");
  }
  // The mode is stored so that a resume keeps it, unless it is each worker's. No later file opens an isolated fleet.
  const kept = presetOf(stored?.settings.sandbox).isolated ? stored?.settings.sandbox : undefined;
  const asked = { ...options.settings, sandbox: resumedMode(kept, options.settings.sandbox) };
  const settings = planner.isQueued ? asked : planner.runtime.withMode(asked);
  const { uid = crypto.randomUUID().slice(0, 13), queue } = stored ?? {};
  const plan = { ...options, settings, uid, queue, branch, repos, jobs: stored ? withFixedBranches(stored) : [] };
  const { found, listsForge } = await listJobs(planner, plan, repos);
  return checked({ ...plan, listsForge, jobs: withOnly(plan.jobs, found) });
}

/** Returns the plan with those of these repositories' jobs that it lacks. The others keep their names and branches. */
export async function withMoreJobs(planner: Planner, plan: FleetPlan, repos: NamedRepo[]): Promise<FleetPlan> {
  const { found, listsForge } = await listJobs(planner, plan, repos);
  return checked({ ...plan, listsForge, jobs: withMore(withFixedBranches(plan), found) });
}

async function listJobs(
  planner: Planner,
  plan: FleetPlan,
  asNamed: NamedRepo[],
): Promise<{ found: FoundJob[]; listsForge?: boolean }> {
  const { runtime: { host }, forges } = planner;
  if (plan.forge) forges.named(plan.forge);
  const repos = asNamed.map((named) => withForgeAddress(host, forges, plan.forge, named));
  for (const named of repos) planner.admit?.(entryOf(named).repo);
  const listsForge = plan.listsForge || repos.some((named) => isForgePattern(forges, entryOf(named).repo)) || undefined;
  return { found: await findJobs(planner, { ...plan, listsForge }, repos), listsForge };
}

async function findJobs(planner: Planner, plan: FleetPlan, repos: NamedRepo[]): Promise<FoundJob[]> {
  const { runtime, forges, signal } = planner;
  // A glob in `dir` needs a look at the repository, and a dry run must leave nothing behind.
  const folder = makeOwnedTempDir(runtime.host);
  const remotes = new Remotes(usesForge(plan) ? forges.sites : [], plan.settings.timeoutMs);
  const sources = new Sources({ runtime, remotes, folder, depth: 1, signal });
  try {
    const found: FoundJob[] = [];
    for (const named of repos) {
      const inRepos = await expandRepo(runtime.host, forges, named);
      const jobs = (await Promise.all(inRepos.map((job) => expandDir(sources, job)))).flat();
      const { repo, dir } = entryOf(named);
      if (!jobs.length) {
        throw new UsageError(`repos: The dir "${dir}" matches no folder in the base commit of ${repo}.`);
      }
      for (const job of jobs) found.push(job);
    }
    // A repository that both a glob and a list name is one job.
    const jobs = await withOneAddress(planner, plan, found);
    return [...new Map(jobs.map((job) => [JSON.stringify(job), job])).values()];
  } finally {
    await removeFolder(folder);
  }
}

/** Tells whether a plan by itself asks for a forge. A fleet also uses one once it has opened a pull request. */
export function usesForge({ pr, forge, listsForge, jobs }: FleetPlan): boolean {
  return Boolean(pr || forge || listsForge) || jobs.some(({ own }) => own?.pr);
}

/** Returns a plan with a resume's changes. If it names jobs, they are for those alone, as far as jobs can differ. */
export function revisePlan(plan: FleetPlan, changes: FleetOptions, named: string[]): FleetPlan {
  return checked(withChanges(plan, changes, named));
}

function checked(plan: FleetPlan): FleetPlan {
  const wrong = [plan.branch, ...plan.jobs.flatMap(({ own }) => own?.branch ?? [])].find((name) =>
    NOT_A_BRANCH.test(name)
  );
  if (wrong) throw new UsageError(`branch: Git does not allow "${wrong}" as a branch's name.`);
  const jobs = plannedJobs(plan).filter(({ unlisted }) => !unlisted);
  checkOrder(jobs);
  const idle = jobs.find(({ steps, revert }) => !steps.task && !steps.script && !revert);
  if (idle) throw missingTask(` for ${idle.name}`);
  if (!plan.learn) return plan;
  if (!plan.task || jobs.some(({ steps }) => !steps.verify && steps.test === undefined || steps.script)) {
    throw new UsageError("learn: It needs a task, and a test or a verify, and cannot go with a script.");
  }
  requireShell(plan.settings, { learn: "a script" });
  return plan;
}

function missingTask(where = ""): UsageError {
  return new UsageError(`task: It is missing${where}. Give it, or a script, in the fleet file or with --task.`);
}
