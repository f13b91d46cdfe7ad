// Finds repositories on GitHub.
import * as z from "zod";
import { isSameName } from "../client.ts";
import { ignoring } from "../error.ts";
import type { RepoRef, RepoState } from "../forge.ts";
import { type Http, route } from "../http.ts";
import { listedRepository, repository, toRepoState } from "./rest.ts";

type Listed = z.infer<typeof listedRepository>;

export async function getRepository(http: Http, { repo, repoId }: RepoRef): Promise<RepoState | undefined> {
  const named = await http.get(route`repos/${repo}`, repository).catch(ignoring(404));
  if (!repoId || repoId === String(named?.id)) return named && toRepoState(named);
  // This is where GitHub redirects an old path, until another repository takes that.
  const byId = { method: "GET", path: route`repositories/${repoId}`, owner: repo.split("/")[0] };
  const moved = await http.retry(() => http.request(byId, repository)).catch(ignoring(404));
  return moved && toRepoState(moved.value);
}

export async function listActive(http: Http, owner: string): Promise<Listed[]> {
  const found: Listed[] = [];
  for (const raw of await listAll(http, owner)) {
    if (raw.archived || raw.disabled || raw.fork || raw.mirror_url) continue;
    // A size of 0 may also be that of a small or new repository.
    const branches = route`repos/${raw.full_name}/branches?per_page=1`;
    if (raw.size || (await http.get(branches, z.array(z.unknown()))).length) found.push(raw);
  }
  return found;
}

/** Throws if an App's token is for only some of an account's repositories. */
export async function requireWholeInstallation(http: Http, owner: string): Promise<void> {
  const request = { method: "GET", path: "installation/repositories?per_page=1", owner };
  const schema = z.object({ repository_selection: z.string().optional() });
  const { value } = await http.retry(() => http.request(request, schema));
  if (value.repository_selection !== "selected") return;
  throw http.error(`shows the App only selected repositories of ${owner}. Name each one, or install it for all`, 400);
}

async function listAll(http: Http, owner: string): Promise<Listed[]> {
  const list = (path: string) => http.list(`${path}sort=full_name`, listedRepository);
  const ofOrganisation = await list(route`orgs/${owner}/repos?`).catch(ignoring(404));
  if (ofOrganisation) return ofOrganisation;
  // A user's own list has only public repositories, so the private ones come from the token's list.
  const open = await list(route`users/${owner}/repos?`);
  const mine = { path: "user/repos?visibility=private&affiliation=owner,collaborator&sort=full_name", owner };
  const hidden = await http.list(mine, listedRepository).catch(ignoring(403)) ??
    await http.list({ path: "installation/repositories", owner }, listedRepository, "repositories");
  return [...open, ...hidden.filter(({ full_name }) => isSameName(full_name.split("/")[0] ?? "", owner))];
}
