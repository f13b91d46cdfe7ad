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

/** Git in one directory. In a directory that an agent could write to, give it that agent's confinement. */
export class Git {
  constructor(readonly host: Host, readonly options: ProcessOptions, readonly signal: AbortSignal) {}

  get dir(): string {
    return this.options.cwd;
  }

  at(cwd: string): Git {
    return new Git(this.host, { ...this.options, cwd }, this.signal);
  }

  withEnv(env: Record<string, string>): Git {
    return new Git(this.host, { ...this.options, env: { ...this.options.env, ...env } }, this.signal);
  }

  /** For a short write that should finish if helix is killed. Git can leave a lock file even on SIGTERM. */
  outlivingHelix(): Git {
    return new Git(this.host, { ...this.options, outlivesHelix: true }, this.signal);
  }

  async result(args: string[], input?: string | Uint8Array): Promise<GitResult> {
    this.signal.throwIfAborted();
    const stdin = typeof input === "string" ? Buffer.from(input) : input;
    const options = { ...this.options, stdin, signal: this.signal };
    const child = await startProcess(this.host, ["git", ...SETTINGS, ...args], options);
    const timer = setTimeout(() => child.kill(), TIMEOUT_MS);
    const ended = Promise.all([
      readUpTo(child.stdout, MAX_OUTPUT_BYTES),
      readUpTo(child.stderr, 64 * 1024),
      child.exited,
    ]);
    const [stdout, stderr, code] = await killOnAbort(child, this.signal, ended).finally(() => clearTimeout(timer));
    this.signal.throwIfAborted();
    if (stdout.length === MAX_OUTPUT_BYTES) throw new Failure("too_large", `git ${args[0]} gave over 256 MiB.`);
    return { code, stdout, stderr: stderr.toString() };
  }

  async bytes(args: string[], input?: string | Uint8Array): Promise<Buffer> {
    const { code, stdout, stderr } = await this.result(args, input);
    if (code === 0) return stdout;
    const name = args.find((arg) => /^[a-z-]+$/.test(arg) && !arg.startsWith("-"));
    const said = withoutCredentials(clip(stderr.trim(), 2000)) || `exit code ${code}`;
    throw new Failure("git_failed", `git ${name} failed: ${said}`);
  }

  async text(args: string[], input?: string | Uint8Array): Promise<string> {
    return (await this.bytes(args, input)).toString().trimEnd();
  }

  /** For commands that are given `-z`. */
  async paths(args: string[]): Promise<string[]> {
    return (await this.bytes(args)).toString().split("\0").filter(Boolean);
  }

  /** For questions whose answer may be no. */
  async maybe(args: string[]): Promise<string | undefined> {
    const { code, stdout } = await this.result(args);
    return code === 0 ? stdout.toString().trimEnd() : undefined;
  }

  commitOf(revision: string): Promise<string | undefined> {
    return this.maybe(["rev-parse", "--verify", "--quiet", "--end-of-options", `${revision}^{commit}`]);
  }
}
