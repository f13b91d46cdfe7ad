// Knows the many ways in which people write the address of one repository.
import type { ForgeSite } from "../../forge/forges.ts";
import { isLocalAddress } from "../../git/clone.ts";
import type { FleetPlan } from "../protocol/plan.ts";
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
  return `${site.url}/${parts.slice(0, end < 0 ? undefined : end).join("/")}`;
}

/** Returns the same text for all addresses of one repository. Only a forge is known to ignore letter case. */
export function identityOf(forges: ForgeAccess, address: string): string {
  const found = forges.locate(address);
  if (found) return `${found.site.url}/${found.repo}`.toLowerCase();
  if (isLocalAddress(address)) return address.replace(/(?<!\/)\/+$/, "");
  const url = URL.parse(address.includes("://") ? address : `ssh://${address.replace(/:\/?/, "/")}`);
  return url ? url.host.toLowerCase() + url.pathname.replace(/(\.git)?\/*$/, "") : address;
}

/** Gives the jobs of one repository one address: that of a job which the fleet has, or else the first. */
export function withOneAddress({ forges }: { forges: ForgeAccess }, plan: FleetPlan, found: FoundJob[]): FoundJob[] {
  const first = new Map<string, FoundJob>();
  return [...plan.jobs, ...found].map((job) => {
    const { repo, checkout } = first.getOrInsert(identityOf(forges, job.repo), job);
    return { ...job, repo, checkout };
  }).slice(plan.jobs.length);
}

function isBelow(url: string, address: string): boolean {
  return address.toLowerCase().startsWith(`${url.toLowerCase()}/`);
}
