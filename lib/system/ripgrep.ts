import type { Host } from "../core/host.ts";
import { splitLines } from "../util/lines.ts";
import { type ProcessOptions, readUpTo, startProcess } from "./process.ts";
import { rgPath } from "./ripgrep-file.ts";
import { unpackProgram } from "./unpack.ts";

const TIMEOUT_MS = 120_000;

/** Returns the path of helix's own ripgrep, which is unpacked on first use. */
export function ripgrepPath(host: Host): string {
  return unpackProgram(host.home, "rg", rgPath);
}

/** Yields ripgrep's output record by record. Stopping early ends the search. */
export async function* ripgrep(
  host: Host,
  { cwd, confinement }: Pick<ProcessOptions, "cwd" | "confinement">,
  args: string[],
  separator: string,
  signal: AbortSignal,
): AsyncIterable<string> {
  // These lead to the user's list of ignored files. A confined search has a copy in its own home.
  const env = confinement ? {} : { HOME: host.userHome, XDG_CONFIG_HOME: host.env.XDG_CONFIG_HOME };
  const child = await startProcess(host, [ripgrepPath(host), ...args], { cwd, env, confinement, signal });
  const complaints = readUpTo(child.stderr, 2000);
  const kill = (): void => child.kill();
  const timer = setTimeout(kill, TIMEOUT_MS);
  signal.addEventListener("abort", kill);
  try {
    signal.throwIfAborted();
    yield* splitLines(child.stdout, { separator });
    const code = await child.exited;
    signal.throwIfAborted();
    if (code > 2) throw new Error("The search took too long. Give a narrower path.");
    const complaint = (await complaints).toString().trim();
    if (code === 2 && complaint && !complaint.includes("No files were searched")) throw new Error(complaint);
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", kill);
    kill();
  }
}
