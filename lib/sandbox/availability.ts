// Finds out whether this machine can enforce the sandbox that was asked for.
import { UsageError } from "../core/errors.ts";
import type { Host } from "../core/host.ts";
import { resolvePolicy } from "../core/policy.ts";
import { Secrets } from "../core/secrets.ts";
import type { RunSettings } from "../core/settings.ts";
import { launcherOf } from "../system/launcher.ts";
import { shellArgv, startProcess } from "../system/process.ts";
import { messageOf } from "../util/errors.ts";
import { Sandbox } from "./sandbox.ts";
import { TempFolder } from "./temp-folder.ts";

const LANDLOCK_WITH_NETWORK = 4;

const strictTrials = new WeakMap<Host, Promise<string | undefined>>();

/** Throws if a guarantee that the user asked for by name cannot be given here. */
export async function requireSandbox(host: Host, { sandbox, noNetwork }: RunSettings): Promise<void> {
  if (sandbox === "on" && !launcherOf(host).landlock) {
    throw new UsageError("--sandbox on needs Landlock (Linux 5.13 or later), which is not available here.");
  }
  if (noNetwork && launcherOf(host).landlock < LANDLOCK_WITH_NETWORK) {
    throw new UsageError("--no-network needs Landlock 4 (Linux 6.7 or later), which is not available here.");
  }
  const fault = sandbox === "strict" && await whyNotStrict(host);
  if (fault) throw new UsageError(fault);
}

/** Returns what this machine lacks for the strict sandbox, if anything. Only a success is remembered. */
export async function whyNotStrict(host: Host): Promise<string | undefined> {
  const fault = await strictTrials.getOrInsertComputed(host, () => tryStrict(host).then(() => undefined, messageOf));
  if (fault) strictTrials.delete(host);
  return fault;
}

/** Runs an empty command, since a kernel, a security module or a container can each refuse any one step. */
async function tryStrict(host: Host): Promise<void> {
  const folder = new TempFolder(host, false);
  const place = { workdir: folder.path, root: folder.path, gitDirs: [] };
  const sandbox = new Sandbox(host, resolvePolicy(place, { sandbox: "strict" }, { env: {}, secrets: new Secrets() }));
  try {
    const child = await startProcess(host, shellArgv(""), sandbox.processOptions());
    const [complaint, code] = await Promise.all([new Response(child.stderr).text(), child.exited]);
    if (code) throw new Error(`--sandbox strict is not available here: ${complaint.trim() || `exit code ${code}`}`);
  } finally {
    sandbox.close();
    folder.close();
  }
}
