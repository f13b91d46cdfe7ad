import type { Host } from "../core/host.ts";
import { Git } from "../git/git.ts";
import { Sandbox, type SandboxOptions } from "../sandbox/sandbox.ts";

/** Runs git in an agent's sandbox, for a directory whose configuration and hooks that agent could have written. */
export async function withConfinedGit<T>(
  host: Host,
  options: SandboxOptions,
  signal: AbortSignal,
  work: (git: Git) => Promise<T>,
): Promise<T> {
  const sandbox = new Sandbox(host, options);
  try {
    return await work(new Git(host, sandbox.processOptions(), signal));
  } finally {
    sandbox.close();
  }
}
