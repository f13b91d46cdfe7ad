// Runs helix's own git commands inside an agent's sandbox.
import type { Host } from "../core/host.ts";
import type { Policy } from "../core/policy.ts";
import { Git } from "../git/git.ts";
import { Sandbox } from "../sandbox/sandbox.ts";

/** Runs git in an agent's sandbox, for a directory whose configuration and hooks that agent could have written. */
export async function withConfinedGit<T>(
  host: Host,
  policy: Policy,
  signal: AbortSignal,
  work: (git: Git) => Promise<T>,
): Promise<T> {
  const sandbox = new Sandbox(host, policy);
  try {
    return await work(new Git(host, sandbox.processOptions(), signal));
  } finally {
    sandbox.close();
  }
}
