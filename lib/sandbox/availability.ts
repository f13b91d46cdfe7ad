// Finds out whether this machine can enforce a policy, before a run starts.
import { UsageError } from "../core/errors.ts";
import type { Host } from "../core/host.ts";
import { type Policy, resolvePolicy } from "../core/policy.ts";
import type { Preset } from "../core/sandbox-modes.ts";
import { Secrets } from "../core/secrets.ts";
import { accountHomes } from "../system/accounts.ts";
import { launcherOf } from "../system/launcher.ts";
import { isInside } from "../system/paths.ts";
import { shellArgv, startProcess } from "../system/process.ts";
import { messageOf } from "../util/errors.ts";
import { Sandbox } from "./sandbox.ts";
import { TempFolder } from "./temp-folder.ts";

const LANDLOCK_WITH_NETWORK = 4;

const trials = new WeakMap<Host, Promise<string | undefined>>();

/** Throws if the limits on the network cannot be enforced here. */
export async function requireNetworkLimits(host: Host, { isolated }: Preset, noNetwork = false): Promise<void> {
  if (noNetwork && launcherOf(host).landlock < LANDLOCK_WITH_NETWORK) {
    throw new UsageError("--no-network needs Landlock 4 (Linux 6.7 or later), which is not available here.");
  }
  const fault = isolated && await whyNotIsolated(host);
  if (fault) throw new UsageError(fault);
}

/** Returns why no command may start, if they must be confined and this machine cannot do that. */
export function whyNoCommands(host: Host, { mustConfine }: Pick<Policy, "mustConfine">): string | undefined {
  if (!mustConfine || launcherOf(host).landlock) return undefined;
  return "Commands cannot be confined here: that needs Landlock (Linux 5.13 or later). To let them read and write " +
    "all that you can, pass --sandbox auto, or set it once: export HELIX_SANDBOX=auto";
}

/** Throws if a run's root would give it the credentials in a home folder. */
export async function requireRootWithoutCredentials(host: Host, { place, read, write }: Policy): Promise<void> {
  if (read.anywhere) return;
  const homes = [host.userHome, ...accountHomes().values()]
    .filter((home) => isInside(home, place.root) && !write.folders.some((folder) => isInside(home, folder)));
  for (const home of homes) {
    const { credentialsInHome } = await import("./home/credential-files.ts");
    const found = credentialsInHome(home, host);
    if (!found) continue;
    throw new UsageError(
      `A run in ${place.root} could read credentials, such as ${found}. Start it in a project's folder or with ` +
        `--scratch, or allow this with --add-dir ${home}`,
    );
  }
}

/** Returns what this machine lacks to isolate a run, if anything. Only a success is remembered. */
export async function whyNotIsolated(host: Host): Promise<string | undefined> {
  const fault = await trials.getOrInsertComputed(host, () => tryIsolated(host).then(() => undefined, messageOf));
  if (fault) trials.delete(host);
  return fault;
}

/** Runs an empty command, since a kernel, a security module or a container can each refuse any one step. */
async function tryIsolated(host: Host): Promise<void> {
  const folder = new TempFolder(host, false);
  const place = { workdir: folder.path, root: folder.path, gitDirs: [] };
  const machine = { user: { all: {}, credentials: new Set<string>() }, secrets: new Secrets() };
  const sandbox = new Sandbox(host, resolvePolicy(place, { sandbox: "strict" }, machine));
  try {
    const child = await startProcess(host, shellArgv(""), sandbox.processOptions());
    const [complaint, code] = await Promise.all([new Response(child.stderr).text(), child.exited]);
    if (code) throw new Error(`--sandbox strict is not available here: ${complaint.trim() || `exit code ${code}`}`);
  } finally {
    sandbox.close();
    folder.close();
  }
}
