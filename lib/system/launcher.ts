// Finds the program that starts every subprocess: the native launcher on Linux, or else a shell script.
import { basename } from "node:path";
import { Failure } from "../core/errors.ts";
import type { Host } from "../core/host.ts";
import { errnoOf } from "../util/errors.ts";
import { sleep } from "../util/waiting.ts";
import arm64 from "./launcher/linux-arm64.bin" with { type: "file" };
import x64 from "./launcher/linux-x64.bin" with { type: "file" };
import portableScript from "./launcher/portable.sh" with { type: "text" };
import { unpackProgram } from "./unpack.ts";

const SHORTAGES = new Set<string | undefined>(["EAGAIN", "ENOMEM", "EMFILE", "ENFILE"]);
const RETRY_MS = 100;
const MAX_WAIT_MS = 5 * 60_000;
/** A query blocks the whole process while it waits, so it gives up sooner. */
const MAX_QUERY_WAIT_MS = 30_000;

export interface Launcher {
  argv: string[];
  native: boolean;
  /** The kernel's Landlock version, or 0 where the launcher cannot use Landlock. */
  landlock: number;
}

const launchers = new WeakMap<Host, Launcher>();

export function launcherOf(host: Host): Launcher {
  return launchers.getOrInsertComputed(host, () => launcherWith(host, () => queryLauncher(host.home, [])));
}

/** Takes the kernel's lock on an open file. The launcher tells its Landlock version too, which saves a process. */
export function lockFile(host: Host, fd: number): void {
  const landlock = queryLauncher(host.home, ["lock"], fd);
  launchers.getOrInsertComputed(host, () => launcherWith(host, () => landlock));
}

function launcherWith(host: Host, askLandlock: () => number | undefined): Launcher {
  const landlock = host.env.HELIX_LAUNCHER === "portable" ? undefined : askLandlock();
  return landlock === undefined
    ? { argv: ["/bin/bash", "--norc", "-c", portableScript, "helix"], native: false, landlock: 0 }
    : { argv: [nativePath(host.home)], native: true, landlock };
}

/**
 * Runs the native launcher and returns its exit code, or undefined where it cannot run: on macOS, or in a home on a
 * `noexec` mount. A shortage of processes is not taken as an answer.
 */
export function queryLauncher(home: string, args: string[], stdin: number | "ignore" = "ignore"): number | undefined {
  if (process.platform !== "linux") return undefined;
  const argv = [nativePath(home), ...args];
  for (let waited = 0; waited < MAX_QUERY_WAIT_MS; waited += RETRY_MS) {
    try {
      const { exitCode, signalCode } = Bun.spawnSync(argv, { cwd: "/", env: {}, stdio: [stdin, "ignore", "ignore"] });
      // A system call filter that forbids the call ends the launcher with SIGSYS, and would do so again.
      if (signalCode === "SIGSYS") return 0;
      if (!signalCode) return exitCode;
    } catch (error) {
      if (!SHORTAGES.has(errnoOf(error))) return undefined;
    }
    Bun.sleepSync(RETRY_MS);
  }
  throw noProcesses();
}

/** Returns what `spawn` returns. While the machine is out of processes, memory or open files, it waits and tries again. */
export async function spawnPatiently<T>(spawn: () => T, signal = new AbortController().signal): Promise<T> {
  for (let waited = 0; waited < MAX_WAIT_MS; waited += RETRY_MS) {
    try {
      return spawn();
    } catch (error) {
      if (!SHORTAGES.has(errnoOf(error))) throw error;
    }
    await sleep(RETRY_MS, signal);
  }
  throw noProcesses();
}

function nativePath(home: string): string {
  const embedded = process.arch === "arm64" ? arm64 : x64;
  return unpackProgram(home, basename(embedded), embedded);
}

function noProcesses(): Failure {
  return new Failure(
    "no_processes",
    "No process could be started: this user is out of processes, memory or open files. Free some, or raise the limit.",
  );
}
