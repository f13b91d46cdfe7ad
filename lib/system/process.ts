// This folder wraps the operating system: processes, namespaces, files and paths.
// Every subprocess starts here, under a launcher that confines it and ends its descendants.
import { resolve } from "node:path";
import type { Env, Host } from "../core/host.ts";
import { Cached } from "../util/cached.ts";
import { launcherOf, spawnPatiently } from "./launcher.ts";
import { isDirectory } from "./paths.ts";

const DEFAULT_PATH = "/usr/bin:/bin";

const shells = new Cached<string | null>();

/** The paths below which a process may do something. */
export interface FileRules {
  readable: string[];
  writable: string[];
  /** It may write here too, but use only the sockets that it made itself. */
  shared: string[];
  sockets: string[];
}

/** What the kernel lets a process do. */
export interface Confinement {
  files?: FileRules;
  noNetwork?: boolean;
  /** The process whose namespaces to join. */
  namespaces?: { holder: number; isolated: boolean };
  /** The variables that lead programs to what they may use. The process's own come first. */
  env?: Env;
}

export interface ProcessOptions {
  cwd: string;
  env: Env;
  /** Returns what confines the process, and first sets that up if need be. */
  confinement?: (outlivesHelix: boolean, signal?: AbortSignal) => Promise<Confinement>;
  stdin?: "pipe" | Uint8Array | Bun.BunFile;
  /** See launcher.c. */
  mode?: "program" | "command" | "background";
  outlivesHelix?: boolean;
  /** Ends the wait when no process can be started. It has no effect on a process that has started. */
  signal?: AbortSignal;
}

/** A running program. `kill()` ends it and all its descendants. */
export type Process = Bun.Subprocess<"pipe", "pipe", "pipe">;

/** All that decides how a launcher is started. */
export interface ProcessPlan {
  argv: string[];
  cwd: string;
  env: Env;
}

/** Starts a program. It gets a session of its own, so it has no terminal to prompt on. */
export async function startProcess(host: Host, argv: string[], options: ProcessOptions): Promise<Process> {
  return await startPlanned(await planProcess(host, argv, options), options);
}

/** Finds the program, and sets up what confines it. */
export async function planProcess(
  host: Host,
  [name = "", ...args]: string[],
  options: ProcessOptions,
): Promise<ProcessPlan> {
  const { cwd, signal, mode = "program", outlivesHelix = false } = options;
  if (!isDirectory(cwd)) throw new Error(`The directory ${cwd} does not exist.`);
  const program = Bun.which(name.includes("/") ? resolve(cwd, name) : name, {
    PATH: options.env.PATH ?? DEFAULT_PATH,
    cwd,
  });
  if (!program) throw new Error(`The program "${name}" was not found.`);
  const confinement = await options.confinement?.(outlivesHelix, signal) ?? {};
  const parent = outlivesHelix ? "0" : String(process.pid);
  const argv = [...launcherOf(host).argv, parent, mode, ...launcherRules(confinement), "--", program, ...args];
  return { argv, cwd, env: { ...confinement.env, ...options.env } };
}

export function startPlanned(
  { argv, cwd, env }: ProcessPlan,
  { stdin, signal }: Pick<ProcessOptions, "stdin" | "signal">,
): Promise<Process> {
  const spawn = (): Process =>
    Bun.spawn(argv, { cwd, env, detached: true, stdio: [stdin ?? "ignore", "pipe", "pipe"] }) as Process;
  return spawnPatiently(spawn, signal);
}

function launcherRules({ files, noNetwork, namespaces }: Confinement): string[] {
  const each = (letter: string, paths: string[] = []): string[] => paths.map((path) => letter + path);
  return [
    ...files ? ["f"] : [],
    ...each("r", files?.readable),
    ...each("w", files?.writable),
    ...each("s", files?.shared),
    ...each("u", files?.sockets),
    ...noNetwork ? ["n"] : [],
    ...namespaces ? [`j${namespaces.holder}`] : [],
    ...namespaces?.isolated ? ["i"] : [],
  ];
}

/** Returns the arguments that run a command in the first `bash` on the PATH, or else in the system's shell. */
export function shellArgv(command: string, { PATH = "" }: Env = {}): string[] {
  // A relative entry would find the project's own file of that name.
  const folders = [...PATH.split(":").filter((folder) => folder.startsWith("/")), DEFAULT_PATH, "/usr/local/bin"];
  const bash = shells.get(PATH, () => Bun.which("bash", { PATH: folders.join(":") }));
  // Without --norc, bash reads ~/.bashrc when its input is a socket, and people export keys there.
  return bash ? [bash, "--norc", "-c", command] : ["/bin/sh", "-c", command];
}

/** Awaits `work`, and ends the process if the signal fires first. */
export async function killOnAbort<T>(child: { kill(): void }, signal: AbortSignal, work: Promise<T>): Promise<T> {
  const kill = (): void => child.kill();
  if (signal.aborted) kill();
  signal.addEventListener("abort", kill);
  try {
    return await work;
  } finally {
    signal.removeEventListener("abort", kill);
  }
}

/** Returns the first `limit` bytes of a stream. The rest is read and dropped, so that its writer never blocks. */
export async function readUpTo(stream: AsyncIterable<Uint8Array>, limit: number): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of stream) {
    if (size < limit) chunks.push(chunk);
    size += chunk.length;
  }
  return Buffer.concat(chunks, Math.min(size, limit));
}
