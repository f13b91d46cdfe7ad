import { basename, resolve } from "node:path";
import type { Env, Host } from "../core/host.ts";
import { attempt } from "../util/errors.ts";
import arm64 from "./launcher/linux-arm64.bin" with { type: "file" };
import x64 from "./launcher/linux-x64.bin" with { type: "file" };
import portableScript from "./launcher/portable.sh" with { type: "text" };
import { isDirectory } from "./paths.ts";
import { unpackProgram } from "./unpack.ts";

/** What the kernel lets a process do. */
export interface Confinement {
  files?: { readable: string[]; writable: string[] };
  noNetwork?: boolean;
}

export interface ProcessOptions {
  cwd: string;
  env: Env;
  confinement?: Confinement;
  stdin?: "pipe" | Uint8Array;
  /** See launcher.c. */
  mode?: "program" | "command";
  outlivesHelix?: boolean;
}

/** `kill()` ends it and all its descendants. */
export type Process = Bun.Subprocess<"pipe", "pipe", "pipe">;

export interface Launcher {
  argv: string[];
  native: boolean;
  /** 0 where there is no Landlock. */
  landlock: number;
}

const launchers = new WeakMap<Host, Launcher>();

export function launcherOf(host: Host): Launcher {
  return launchers.getOrInsertComputed(host, () => {
    const wanted = process.platform === "linux" && host.env.HELIX_LAUNCHER !== "portable";
    const embedded = process.arch === "arm64" ? arm64 : x64;
    const path = wanted ? unpackProgram(host, basename(embedded), embedded) : undefined;
    // A home on a noexec mount cannot run it.
    const landlock = path &&
      attempt(() => Bun.spawnSync([path], { env: {}, stdio: ["ignore", "ignore", "ignore"] }).exitCode);
    return path && typeof landlock === "number"
      ? { argv: [path], native: true, landlock }
      : { argv: ["/bin/bash", "--norc", "-c", portableScript, "helix"], native: false, landlock: 0 };
  });
}

/** Starts every subprocess. It gets a session of its own, so it has no terminal to prompt on. */
export function startProcess(host: Host, [name = "", ...args]: string[], options: ProcessOptions): Process {
  const { cwd, env, confinement: { files, noNetwork } = {} } = options;
  if (!isDirectory(cwd)) throw new Error(`The directory ${cwd} does not exist.`);
  const program = Bun.which(name.includes("/") ? resolve(cwd, name) : name, { PATH: env.PATH ?? "/usr/bin:/bin", cwd });
  if (!program) throw new Error(`The program "${name}" was not found.`);
  const rules = [
    ...files ? ["f", ...files.readable.map((path) => `r${path}`), ...files.writable.map((path) => `w${path}`)] : [],
    ...noNetwork ? ["n"] : [],
  ];
  const parent = options.outlivesHelix ? "0" : String(process.pid);
  return Bun.spawn([...launcherOf(host).argv, parent, options.mode ?? "program", ...rules, "--", program, ...args], {
    cwd,
    env,
    detached: true,
    stdio: [options.stdin ?? "ignore", "pipe", "pipe"],
  }) as Process;
}

export function shellArgv(command: string): string[] {
  // Bash reads ~/.bashrc when its input is a socket, and people export keys there.
  const bash = Bun.which("bash", { PATH: "/bin:/usr/bin:/usr/local/bin" });
  return bash ? [bash, "--norc", "-c", command] : ["/bin/sh", "-c", command];
}

/** Awaits `work`, ending the process if the signal fires first. */
export async function killOnAbort<T>(child: Process, signal: AbortSignal, work: Promise<T>): Promise<T> {
  const kill = (): void => child.kill();
  if (signal.aborted) kill();
  signal.addEventListener("abort", kill);
  try {
    return await work;
  } finally {
    signal.removeEventListener("abort", kill);
  }
}

/** The first `limit` bytes of a stream. The rest is read and dropped, so that its writer never blocks. */
export async function readUpTo(stream: AsyncIterable<Uint8Array>, limit: number): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of stream) {
    if (size < limit) chunks.push(chunk);
    size += chunk.length;
  }
  return Buffer.concat(chunks, Math.min(size, limit));
}
