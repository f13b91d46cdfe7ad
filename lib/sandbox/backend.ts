// The ways in which a machine can hold commands to a policy, and what each of them can enforce.
import type { Host } from "../core/host.ts";
import type { Policy } from "../core/policy.ts";
import { launcherOf, queryLauncher } from "../system/launcher.ts";

const LANDLOCK_WITH_SOCKETS = 9;

export interface Backend {
  name: string;
  /** Whether commands can read and write only what the policy allows. */
  limitsFiles: boolean;
  /**
   * Whether commands see a file system of their own. Other files then do not exist for them, so their names, modes and
   * times are safe too. Without that, opening one is refused, and `/tmp` is the machine's.
   */
  mounts: boolean;
  /** Whether the sockets of daemons such as ssh-agent and Docker are closed. */
  closesSockets: boolean;
}

const NONE: Backend = { name: "Nothing", limitsFiles: false, mounts: false, closesSockets: false };

const hasNamespaces = new WeakMap<Host, boolean>();

/** Returns the back end that enforces the most of a policy here. The first call starts a process to find out. */
export function backendFor(host: Host, { read, isolated }: Pick<Policy, "read" | "isolated">): Backend {
  const { landlock } = launcherOf(host);
  if (read.anywhere || !landlock && !isolated) return NONE;
  // Nothing less can isolate a run, so there a machine that lacks namespaces fails when they are started.
  if (isolated || hasNamespaces.getOrInsertComputed(host, probe)) {
    return { name: `Landlock ${landlock} with namespaces`, limitsFiles: true, mounts: true, closesSockets: true };
  }
  const closesSockets = landlock >= LANDLOCK_WITH_SOCKETS;
  return { name: `Landlock ${landlock}`, limitsFiles: true, mounts: false, closesSockets };
}

function probe({ home, env }: Host): boolean {
  const id = process.geteuid?.();
  return env.HELIX_LAUNCHER !== "landlock" && queryLauncher(home, ["probe", `${id} ${id} 1`]) === 1;
}
