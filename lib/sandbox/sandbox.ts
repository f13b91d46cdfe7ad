import { existsSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { join, relative } from "node:path";
import { UsageError } from "../core/errors.ts";
import type { Host } from "../core/host.ts";
import type { Policy } from "../core/policy.ts";
import type { RunSettings } from "../core/settings.ts";
import { listFolder } from "../system/files.ts";
import { isDirectory, isGranted, isInside, realPath, resolveTyped } from "../system/paths.ts";
import { launcherOf, type ProcessOptions } from "../system/process.ts";
import { attempt } from "../util/errors.ts";
import { secretFiles, secretTest } from "./secret-files.ts";
import { toolCaches } from "./tool-caches.ts";

const DEVICES = ["null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts"].map((name) => `/dev/${name}`);
const SHARED_TEMP = ["/tmp", "/dev/shm"];
const LANDLOCK_WITH_NETWORK = 4;
const REFUSED =
  /permission denied|\bEACCES\b(?!["'`])|AccessDeniedException|cross-device link|readonly database|no new privileges/i;

/** Throws if a guarantee that the user asked for by name cannot be given here. */
export function requireSandbox(host: Host, { sandbox, noNetwork }: RunSettings): void {
  if (sandbox === "strict") throw new UsageError("--sandbox strict is not available in this build.");
  if (sandbox === "on" && !launcherOf(host).landlock) {
    throw new UsageError("--sandbox on needs Landlock (Linux 5.13 or later), which is not available here.");
  }
  if (noNetwork && launcherOf(host).landlock < LANDLOCK_WITH_NETWORK) {
    throw new UsageError("--no-network needs Landlock 4 (Linux 6.7 or later), which is not available here.");
  }
}

/** Where one agent may write, and what it may not read. File tools ask it; the kernel holds commands to it. */
export class Sandbox {
  #temp?: string;
  #writable?: string[];

  constructor(readonly host: Host, private readonly policy: Policy) {}

  get warning(): string | undefined {
    if (this.policy.sandbox === "off") return undefined;
    if (!launcherOf(this.host).landlock) {
      return "Commands are not confined: Landlock is not available here. File tools still stay in the project.";
    }
    const own = [this.host.home, ...secretFiles(this.host)];
    const holder = this.#granted().find((folder) => own.some((path) => isInside(path, folder)));
    return holder &&
      `${holder} holds HELIX_HOME or a file that it links to, so commands cannot be kept out of helix's own files.`;
  }

  mayWrite(real: string): boolean {
    if (secretTest(this.host)(real)) return false;
    if (this.policy.sandbox === "off") return true;
    const { home } = this.host;
    // The granted folders come first, since listing the rest makes a temporary directory.
    return isGranted(real, this.#granted(), home) ||
      !isInside(real, home) && isGranted(real, this.#allWritable(), home);
  }

  processOptions(): ProcessOptions {
    const { place, env, network } = this.policy;
    const files = this.#confinesFiles
      ? { readable: this.#readable(), writable: [...this.#allWritable(), ...DEVICES] }
      : undefined;
    return {
      cwd: place.workdir,
      env: { ...env, TMPDIR: this.#privateTemp(), PWD: place.workdir },
      confinement: { files, noNetwork: !network },
    };
  }

  explain(output: string): string | undefined {
    if (!REFUSED.test(output)) return undefined;
    const folders = [this.policy.place.root, ...this.policy.write.folders].join(", ");
    const remedy = "the user can allow more with --add-dir DIR or --sandbox off";
    const reasons = [
      this.#confinesFiles && `commands can write only in ${folders}, $TMPDIR and tool caches (${remedy})`,
      !this.policy.network && "--no-network denies TCP",
    ].filter(Boolean);
    return reasons.length ? `The sandbox may have refused this: ${reasons.join(", and ")}.` : undefined;
  }

  close(): void {
    if (this.#temp) attempt(() => rmSync(this.#temp!, { recursive: true, force: true }));
  }

  get #confinesFiles(): boolean {
    return this.policy.sandbox !== "off" && launcherOf(this.host).landlock > 0;
  }

  #granted(): string[] {
    const { place, write } = this.policy;
    return [place.root, ...place.gitDirs, ...write.folders];
  }

  #privateTemp(): string {
    return this.#temp ??= makeTempDir(this.host, "helix-");
  }

  #allWritable(): string[] {
    return this.#writable ??= [...this.#granted(), this.#privateTemp(), ...this.#sharedFolders()];
  }

  /** Temporary folders and caches, but none that holds a project or helix's files, and no programs on the PATH. */
  #sharedFolders(): string[] {
    const { place, env, write: { caches, neighbours } } = this.policy;
    const { userHome, home } = this.host;
    const guarded = [place.root, place.mirror?.source ?? place.root, home, ...secretFiles(this.host), ...neighbours];
    const onPath = (env.PATH ?? "").split(":").filter((entry) => entry.startsWith("/"));
    // In a cache, those that are missing count too, or a command could make them.
    const closed = onPath.flatMap((entry) => [entry, attempt(() => realPath(entry)) ?? entry]);
    const without = (paths: string[], folders: string[]): string[] =>
      realPaths(folders).filter((folder) => !paths.some((path) => isInside(path, folder)));
    const named = caches.map((name) => resolveTyped(name, userHome, userHome));
    return [
      ...without([...guarded, ...realPaths(onPath)], SHARED_TEMP),
      ...without(guarded, [...toolCaches(env, userHome), ...named]).flatMap((folder) => allBut(folder, closed)),
    ];
  }

  #readable(): string[] {
    return allBut("/", secretFiles(this.host));
  }
}

/** Landlock can only allow, so a path is left out by allowing everything beside the folders that lead to it. */
function allBut(folder: string, closed: string[]): string[] {
  const inside = closed.filter((path) => isInside(path, folder));
  if (!inside.length) return [folder];
  if (inside.includes(folder)) return [];
  // A folder such as /home may let a user through without letting them list it.
  const names = new Set([
    ...listFolder(folder).filter((entry) => !entry.isSymbolicLink()).map((entry) => entry.name),
    ...inside.map((path) => relative(folder, path).split("/")[0]!),
  ]);
  return [...names].flatMap((name) => allBut(join(folder, name), inside));
}

export function makeTempDir(host: Host, prefix: string): string {
  const base = host.env.TMPDIR && isDirectory(host.env.TMPDIR) ? host.env.TMPDIR : "/tmp";
  return realpathSync(mkdtempSync(join(base, prefix)));
}

function realPaths(paths: string[]): string[] {
  return paths.flatMap((path) => existsSync(path) ? realpathSync(path) : []);
}
