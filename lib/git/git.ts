// This folder runs git: it makes private clones, takes work out of them as packs, and makes commits and branches.
// It knows nothing of fleets or agents.
import { createWriteStream } from "node:fs";
import { Failure } from "../core/errors.ts";
import type { Host } from "../core/host.ts";
import { withoutCredentials } from "../core/secrets.ts";
import { killOnAbort, type ProcessOptions, readUpTo, startProcess } from "../system/process.ts";
import { clip } from "../util/text.ts";

const TIMEOUT_MS = 30 * 60_000;
const MAX_OUTPUT_BYTES = 256 * 1024 * 1024;

/** helix's own git commands run no hook or monitor, and start nothing that outlives them. */
const SETTINGS = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "gc.auto=0",
  "maintenance.auto=false",
  "color.ui=false",
].flatMap((setting) => ["-c", setting]);

export interface GitResult {
  code: number;
  stdout: Buffer;
  stderr: string;
}

export type ConfigEntry = [key: string, value: string];

type Input = string | Uint8Array | Bun.BunFile;

/** Runs git in one directory. In a directory that an agent could write to, give it that agent's confinement. */
export class Git {
  constructor(readonly host: Host, readonly options: ProcessOptions, readonly signal: AbortSignal) {}

  get dir(): string {
    return this.options.cwd;
  }

  at(cwd: string): Git {
    return new Git(this.host, { ...this.options, cwd }, this.signal);
  }

  withSignal(signal: AbortSignal): Git {
    return new Git(this.host, this.options, signal);
  }

  withEnv(env: Record<string, string>): Git {
    return new Git(this.host, { ...this.options, env: { ...this.options.env, ...env } }, this.signal);
  }

  /** Adds configuration through the environment, which keeps credentials out of files and command lines. */
  withConfig(entries: ConfigEntry[]): Git {
    const before = Number(this.options.env.GIT_CONFIG_COUNT) || 0;
    const variables = entries.flatMap(([key, value], at) => [
      [`GIT_CONFIG_KEY_${before + at}`, key],
      [`GIT_CONFIG_VALUE_${before + at}`, value],
    ]);
    return this.withEnv({ ...Object.fromEntries(variables), GIT_CONFIG_COUNT: String(before + entries.length) });
  }

  /** Lets a short write finish even if helix is killed, since git can leave a lock file when it is signalled. */
  outlivingHelix(): Git {
    return new Git(this.host, { ...this.options, outlivesHelix: true }, this.signal);
  }

  /** Runs a command, and does not throw if it fails. */
  async result(args: string[], input?: Input): Promise<GitResult> {
    const result = await this.#run(args, input, (stdout) => readUpTo(stdout, MAX_OUTPUT_BYTES));
    if (result.stdout.length === MAX_OUTPUT_BYTES) throw new Failure("too_large", `git ${args[0]} gave over 256 MiB.`);
    return result;
  }

  async bytes(args: string[], input?: Input): Promise<Buffer> {
    return checked(args, await this.result(args, input)).stdout;
  }

  async text(args: string[], input?: Input): Promise<string> {
    return (await this.bytes(args, input)).toString().trimEnd();
  }

  /** Writes a command's output to a file as it comes, so that its size costs no memory. */
  async save(path: string, args: string[], input?: Input): Promise<void> {
    // Node's streams are slow to load, and most runs never need them.
    const { pipeline } = await import("node:stream/promises");
    checked(args, await this.#run(args, input, (stdout) => pipeline(stdout, createWriteStream(path))));
  }

  /** Passes a command's output on as it comes. */
  async stream(args: string[], take: (piece: Uint8Array) => void): Promise<void> {
    const read = async (stdout: AsyncIterable<Uint8Array>): Promise<void> => {
      for await (const piece of stdout) take(piece);
    };
    checked(args, await this.#run(args, undefined, read));
  }

  /** Returns the start of a command's output: all of it, or a little more than `limit` bytes. It may have failed. */
  async head(args: string[], input: Input, limit: number): Promise<Buffer> {
    const read = async (stdout: AsyncIterable<Uint8Array>): Promise<Buffer> => {
      const pieces: Uint8Array[] = [];
      for await (const piece of stdout) {
        pieces.push(piece);
        // Leaving closes the pipe, which ends git.
        if ((limit -= piece.length) < 0) break;
      }
      return Buffer.concat(pieces);
    };
    return (await this.#run(args, input, read)).stdout;
  }

  /** Returns the items of a command that is given `-z`. */
  async paths(args: string[], input?: Input): Promise<string[]> {
    return (await this.bytes(args, input)).toString().split("\0").filter(Boolean);
  }

  /** Returns a command's output, or undefined if it fails. It is for questions whose answer may be no. */
  async maybe(args: string[]): Promise<string | undefined> {
    const { code, stdout } = await this.result(args);
    return code === 0 ? stdout.toString().trimEnd() : undefined;
  }

  commitOf(revision: string): Promise<string | undefined> {
    return this.maybe(["rev-parse", "--verify", "--quiet", "--end-of-options", `${revision}^{commit}`]);
  }

  async isAncestor(ancestor: string, commit: string): Promise<boolean> {
    return await this.maybe(["merge-base", "--is-ancestor", ancestor, commit]) !== undefined;
  }

  async #run<Output>(
    args: string[],
    input: Input | undefined,
    read: (stdout: AsyncIterable<Uint8Array>) => Promise<Output>,
  ): Promise<{ code: number; stdout: Output; stderr: string }> {
    this.signal.throwIfAborted();
    const stdin = typeof input === "string" ? Buffer.from(input) : input;
    const child = await startProcess(this.host, ["git", ...SETTINGS, ...args], {
      ...this.options,
      stdin,
      signal: this.signal,
    });
    const timer = setTimeout(() => child.kill(), TIMEOUT_MS);
    const ended = Promise.all([read(child.stdout), readUpTo(child.stderr, 64 * 1024), child.exited]);
    const [stdout, stderr, code] = await killOnAbort(child, this.signal, ended).finally(() => clearTimeout(timer));
    this.signal.throwIfAborted();
    return { code, stdout, stderr: stderr.toString() };
  }
}

function checked<Result extends Omit<GitResult, "stdout">>(args: string[], result: Result): Result {
  if (result.code === 0) return result;
  throw gitFailure(args.find((arg) => /^[a-z-]+$/.test(arg) && !arg.startsWith("-")), result);
}

export function gitFailure(command: string | undefined, { code, stderr }: Omit<GitResult, "stdout">): Failure {
  const said = withoutCredentials(clip(stderr.trim(), 2000)) || `exit code ${code}`;
  return new Failure("git_failed", `git ${command} failed: ${said}`);
}
