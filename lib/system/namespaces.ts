// Starts the process that holds a run's namespaces. launcher/namespaces.h describes the other side.
import { readFileSync, writeFileSync } from "node:fs";
import { Failure } from "../core/errors.ts";
import type { Host } from "../core/host.ts";
import { attempt, errnoOf } from "../util/errors.ts";
import { launcherOf, spawnPatiently } from "./launcher.ts";
import { killOnAbort, type Process } from "./process.ts";

const KIND_LETTERS = {
  read: "r",
  write: "w",
  emptyFolder: "e",
  coveredFile: "h",
  copy: "c",
  memory: "t",
  proc: "p",
  terminals: "y",
  link: "l",
};
const START_TIMEOUT_MS = 5 * 60_000;

/** One entry of the file system that commands see. */
export interface Mount {
  kind: keyof typeof KIND_LETTERS;
  path: string;
  /** Where a link leads, or the file that a copy shows. */
  target?: string;
}

/** Passes connections from an address on the run's loopback to a Unix socket of helix's. */
export interface Relay {
  /** An address in 127.0.0.0/8, or `[::1]`. */
  host: string;
  port: number;
  socket: string;
}

export interface Namespaces {
  /** The process to join. */
  holder: number;
  ended: Promise<unknown>;
  /** Makes them last until their processes have ended, even after `close` or helix's own end. */
  keep(): void;
  /** Lets go of them. An isolated run's end with any process that is still in them. */
  close(): void;
}

/**
 * `mounts` must list parents before their children. With `relays`, the run is isolated: it has a network and processes
 * of its own too. Throws what the machine refused.
 */
export async function startNamespaces(
  host: Host,
  mounts: Mount[],
  relays: Relay[],
  signal?: AbortSignal,
): Promise<Namespaces> {
  const { argv, landlock } = launcherOf(host);
  const unavailable = relays.length ? cannotIsolate : cannotMount;
  if (!landlock) throw unavailable("it needs Linux 5.13 or later with Landlock, and the native launcher");
  const entries = [
    ...mounts.flatMap(({ kind, path, target = "" }) => [KIND_LETTERS[kind] + path, target]),
    ...relays.flatMap((relay) => [`s${relay.socket}`, socketAddress(relay)]),
  ];
  const spawn = (): Process =>
    Bun.spawn([...argv, "hold", ...entries], { cwd: "/", env: {}, detached: true, stdio: ["pipe", "pipe", "pipe"] });
  const holder = await spawnPatiently(spawn, signal);
  const send = (): void => void Promise.try(() => (holder.stdin.write("."), holder.stdin.flush())).catch(() => {});
  const close = (): void => void Promise.try(() => holder.stdin.end()).catch(() => {});

  const handshake = async (): Promise<number> => {
    let said = "";
    for await (const chunk of holder.stdout) {
      if (!said) {
        const fault = mapIds(holder.pid);
        if (fault) throw unavailable(fault);
        send();
      }
      said += Buffer.from(chunk).toString();
    }
    const complaint = (await new Response(holder.stderr).text()).replace(/^helix:/, "helix").trim();
    if (complaint || !said.includes("ready")) throw unavailable(complaint || "its namespaces did not start");
    return Number(/\d+/.exec(said)![0]);
  };
  try {
    const deadline = AbortSignal.any([AbortSignal.timeout(START_TIMEOUT_MS), ...signal ? [signal] : []]);
    const pid = await killOnAbort(holder, deadline, handshake());
    return { holder: pid, ended: holder.exited, keep: send, close };
  } catch (error) {
    close();
    signal?.throwIfAborted();
    throw error;
  }
}

/**
 * Keeps the user's own ids inside. Root gets every id, so that it can still use files that others own. Returns what went
 * wrong, if anything.
 */
function mapIds(pid: number): string | undefined {
  const write = (name: string, text: string): true => (writeFileSync(`/proc/${pid}/${name}`, text), true);
  const isRoot = process.geteuid!() === 0;
  try {
    for (const [name, id] of [["uid_map", process.geteuid!()], ["gid_map", process.getegid!()]] as const) {
      const everyId = (): string =>
        readFileSync(`/proc/self/${name}`, "utf8").replace(/(\d+) +\d+ +(\d+)/g, "$1 $1 $2");
      if (isRoot && attempt(() => write(name, everyId()))) continue;
      if (name === "gid_map") write("setgroups", "deny");
      write(name, `${id} ${id} 1`);
    }
  } catch (error) {
    return `helix could not map its user into a user namespace (${errnoOf(error)})`;
  }
}

/** Returns a `sockaddr_in` or `sockaddr_in6`, in hexadecimal. */
function socketAddress({ host, port }: Relay): string {
  const isV6 = host === "[::1]";
  const address = Buffer.alloc(isV6 ? 28 : 16);
  address.writeUInt16LE(isV6 ? 10 : 2);
  address.writeUInt16BE(port, 2);
  if (isV6) address[23] = 1;
  else address.set(host.split(".").map(Number), 4);
  return address.toString("hex");
}

function cannotMount(reason: string): Failure {
  return new Failure(
    "sandbox_unavailable",
    `The sandbox did not start: ${reason}. HELIX_LAUNCHER=landlock confines commands without namespaces.`,
  );
}

function cannotIsolate(reason: string): Failure {
  const advice = reason.startsWith("helix")
    ? " It needs user namespaces, which Ubuntu 24.04 and most containers refuse by default. See docs/security.md."
    : "";
  return new Failure("sandbox_unavailable", `--sandbox strict is not available here: ${reason}.${advice}`);
}
