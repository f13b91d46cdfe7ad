// Finds out that a job's commit could not be pushed, before a model is paid to make it.
import { Failure } from "../../core/errors.ts";
import { isLocalAddress } from "../../git/clone.ts";
import type { ForgeAccess } from "./forges.ts";
import { type Access, tryPush } from "./push.ts";
import type { Located } from "./sources.ts";

const REFUSED = /error: 403|denied|archived|read.only|not allowed to (push|upload)/i;

/** Only a clear refusal fails the job. Any other trouble may be over by the time of the push. */
export async function requireWritable(
  services: Access & { forges: ForgeAccess; usesForge: boolean },
  job: Located,
  branch: string,
  base: string,
): Promise<void> {
  const { forges, sources, usesForge } = services;
  const remote = await sources.remoteOf(job);
  if (!remote || isLocalAddress(remote)) return;
  const found = usesForge ? forges.locate(remote) : undefined;
  const forge = found?.site.hasCredentials && await forges.connect(found.site);
  const repository = forge ? await forge.getRepository({ repo: found.repo }) : undefined;
  if (repository?.archived) throw new Failure("not_writable", `${repository.repo} is archived.`);
  if (repository?.writable) return;
  // Git's own credentials may serve where the token does not.
  const refusal = await tryPush(services, job, branch, base);
  if (refusal && (repository || REFUSED.test(refusal.replaceAll(/\S+:\/\/\S+/g, "")))) {
    throw new Failure("not_writable", `helix may not push there: ${refusal}`);
  }
}
