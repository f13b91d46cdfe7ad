// Knows the many ways in which people write the address of one repository.
import { Failure, UsageError } from "../../core/errors.ts";
import { DEFAULTS } from "../../core/settings.ts";
import type { ForgeSite } from "../../forge/forges.ts";
import { isLocalAddress } from "../../git/clone.ts";
import { forEachAtOnce } from "../../util/waiting.ts";
import type { FleetPlan, JobPlan } from "../protocol/plan.ts";
import type { ForgeAccess } from "../repos/forges.ts";
import type { FoundJob } from "./names.ts";

/** Returns the URL of `HOST/owner/name`, if HOST is a forge's. */
export function withScheme(sites: ForgeSite[], text: string): string | undefined {
  return sites.map(({ url }) => ({ url, whole: url.replace(/(?<=\/\/).*/, () => text) }))
    .find(({ url, whole }) => isBelow(url, whole))?.whole;
}

/** Turns the address of one of a repository's pages into the repository's own. Any other stays as it is. */
export function withoutPage(sites: ForgeSite[], address: string): string {
  const [site] = sites.filter(({ url }) => isBelow(url, address)).sort((a, b) => b.url.length - a.url.length);
  if (!site || address.includes("*")) return address;
  // A question mark without a parameter is a glob's.
  const parts = address.slice(site.url.length + 1).replace(/(\?[\w-]+=|#).*/, "").split("/");
  // GitLab has groups within groups, and lets no project have one of these names.
  const isPage = (part: string, at: number): boolean =>
    at >= 2 && (site.api !== "gitlab" || ["-", "tree", "blob", "commits"].includes(part));
  const end = parts.findIndex(isPage);
  const path = parts.slice(0, end < 0 ? undefined : end).join("/");
  return end < 0 ? `${site.url}/${path}` : site.cloneUrl(path.replace(/\.git$/, ""));
}

/** Returns the same text for all addresses of one repository. Only a forge is known to ignore letter case. */
export function identityOf(forges: ForgeAccess, address: string): string {
  const found = forges.locate(address);
  if (found) return `${found.site.url}/${found.repo}`.toLowerCase();
  if (isLocalAddress(address)) return address.replace(/(?<!\/)\/+$/, "");
  const url = URL.parse(address.includes("://") ? address : `ssh://${address.replace(/:\/?/, "/")}`);
  return url ? url.host.toLowerCase() + url.pathname.replace(/(\.git)?\/*$/, "") : address;
}

interface Lookup {
  forges: ForgeAccess;
  signal: AbortSignal;
  /** The forge's id of each job's repository, by the job's name, where it is known. */
  repoIds?: Map<string, string>;
}

/**
 * Gives the jobs of one repository one address: that of a job which the fleet has, even if the repository has been
 * renamed since, or else the first.
 */
export async function withOneAddress(lookup: Lookup, plan: FleetPlan, found: FoundJob[]): Promise<FoundJob[]> {
  const first = new Map<string, FoundJob>();
  const firstOf = (job: FoundJob): FoundJob => first.getOrInsert(identityOf(lookup.forges, job.repo), job);
  for (const job of plan.jobs) firstOf(job);
  const unknown = found.filter((job) => firstOf(job) === job);
  for (const [job, known] of await findRenamed(lookup, plan, found, unknown)) {
    first.set(identityOf(lookup.forges, job.repo), firstOf(known));
  }
  return found.map((job) => ({ ...job, repo: firstOf(job).repo, checkout: firstOf(job).checkout }));
}

/** Pairs those of the `unknown` jobs whose repository the fleet has under an older name with the job that it has. */
async function findRenamed(
  { forges, signal, repoIds }: Lookup,
  plan: FleetPlan,
  found: FoundJob[],
  unknown: FoundJob[],
): Promise<[FoundJob, JobPlan][]> {
  if (!unknown.length || !plan.jobs.length || !(repoIds?.size || plan.listsForge)) return [];
  const idOf = async ({ repo: address }: FoundJob, known?: string): Promise<string | undefined> => {
    const { site, repo = "" } = forges.locate(address) ?? {};
    if (!site?.hasCredentials) return undefined;
    const id = known ?? (await (await forges.connect(site)).getRepository({ repo }))?.repoId;
    return id && `${site.url} ${id}`;
  };
  // A job without a pull request has stored no id. If its name is no longer listed, the forge knows where that leads.
  const listed = new Set(found.map(({ repo }) => identityOf(forges, repo)));
  const candidates = plan.jobs.filter(({ name, repo }) =>
    repoIds?.has(name) || plan.listsForge && !listed.has(identityOf(forges, repo))
  );
  const byId = new Map<string | undefined, JobPlan>();
  const pairs: [FoundJob, JobPlan][] = [];
  try {
    await forEachAtOnce(candidates, DEFAULTS.concurrency, signal, async (job) => {
      byId.set(await idOf(job, repoIds?.get(job.name)), job);
    });
    byId.delete(undefined);
    await forEachAtOnce(byId.size ? unknown : [], DEFAULTS.concurrency, signal, async (job) => {
      const known = byId.get(await idOf(job));
      if (known) pairs.push([job, known]);
    });
  } catch (error) {
    throw error instanceof Failure ? new UsageError(`repos: ${error.message}`) : error;
  }
  return pairs;
}

function isBelow(url: string, address: string): boolean {
  return address.toLowerCase().startsWith(`${url.toLowerCase()}/`);
}
