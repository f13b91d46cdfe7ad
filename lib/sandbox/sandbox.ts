// This folder holds an agent to its policy: what its commands and file tools may read, write and reach.
// `Sandbox` decides, `SandboxedShell` runs commands under it, and the boundary applies it to tool calls.
import { existsSync, realpathSync } from "node:fs";
import type { Host } from "../core/host.ts";
import type { Policy } from "../core/policy.ts";
import { launcherOf } from "../system/launcher.ts";
import { isGranted, isInside, realPath, resolveTyped } from "../system/paths.ts";
import type { Confinement, ProcessOptions } from "../system/process.ts";
import { attempt } from "../util/errors.ts";
import { allBut } from "./all-but.ts";
import { explainRefusal, explainStrictRefusal } from "./refusals.ts";
import { allButSecrets, secretFiles, secretTest } from "./secret-files.ts";
import { MEMORY_FOLDERS } from "./strict/file-view.ts";
import { sessionKey, StrictSession } from "./strict/session.ts";
import { TempFolder } from "./temp-folder.ts";
import { toolCaches } from "./tool-caches.ts";

const DEVICES = ["null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts"].map((name) => `/dev/${name}`);
/** A command that tries a thousand hosts must not fill the model's context. */
const MAX_REFUSALS = 10;

/** What one agent may read, write and reach. File tools ask it, and the kernel holds commands to it. */
export class Sandbox {
  readonly #strict?: StrictSession;
  readonly #temp: TempFolder;
  readonly #refusals = new Set<string>();
  readonly #noteRefusal = (message: string): void => {
    if (this.#refusals.size < MAX_REFUSALS) this.#refusals.add(message);
  };
  #writable?: string[];

  constructor(readonly host: Host, readonly policy: Policy) {
    if (policy.sandbox === "strict") this.#strict = StrictSession.join(host, policy, this.#noteRefusal);
    this.#temp = this.#strict?.temp ?? new TempFolder(host, policy.keepBackground);
  }

  /** The run's `$TMPDIR`. */
  get tempDir(): string {
    return this.#temp.path;
  }

  /** The ways in which commands are less confined, or more hindered, than the user would expect. */
  get warnings(): string[] {
    const { host, policy } = this;
    const unlimited = !this.#strict && policy.network && policy.strict.hosts.length > 0 &&
      "--allow-net has no effect without --sandbox strict, so commands can reach any host.";
    const { landlock } = policy.sandbox === "off" ? { landlock: undefined } : launcherOf(host);
    const guarded = this.#strict ? [host.userHome] : [host.home, ...secretFiles(host)];
    const holder = landlock && this.#granted().find((folder) => guarded.some((path) => isInside(path, folder)));
    const held = this.#strict
      ? "your home folder, so commands can use all that is in it"
      : "HELIX_HOME or a file that it links to, so commands cannot be kept out of helix's own files";
    return [
      unlimited,
      landlock === 0 &&
      "Commands are not confined: Landlock is not available here. File tools still stay in the project.",
      landlock === 1 &&
      "This kernel has Landlock's first version, under which commands cannot rename a file into another folder, " +
        "so git mv and rustc fail. --sandbox off allows such renames, and so does Linux 5.19.",
      holder && `${holder} holds ${held}.`,
    ].filter((warning) => typeof warning === "string");
  }

  /** Tells whether the sandbox lets a real path be read. helix's secrets and the deny rules are checked apart. */
  mayRead(real: string): boolean {
    return this.#strict?.view.shows(real) ?? true;
  }

  mayWrite(real: string): boolean {
    if (secretTest(this.host)(real)) return false;
    if (this.policy.sandbox === "off") return true;
    const { home } = this.host;
    // The granted folders come first, since listing the rest makes a temporary directory.
    return isGranted(real, this.#granted(), home) ||
      (this.#strict !== undefined || !isInside(real, home)) && isGranted(real, this.#allWritable(), home);
  }

  processOptions(): ProcessOptions {
    const { place, env, network } = this.policy;
    return {
      cwd: place.workdir,
      env: { ...this.#strict?.env ?? env, TMPDIR: this.tempDir, PWD: place.workdir },
      confinement: { ...this.#fileLimits(), noNetwork: !network },
    };
  }

  /** Returns an explanation if a command's output looks like a refusal by the sandbox. */
  explain(output: string): string | undefined {
    return this.#strict
      ? explainStrictRefusal(output, this.policy, this.#strict.view)
      : explainRefusal(output, this.policy, this.#confinesFiles);
  }

  /** Returns a message for each host that was refused since the last call. */
  takeRefusedHosts(): string[] {
    const refusals = [...this.#refusals];
    this.#refusals.clear();
    return refusals;
  }

  close(): void {
    if (this.#strict) this.#strict.leave(this.#noteRefusal);
    else this.#temp.close();
  }

  get #confinesFiles(): boolean {
    return this.policy.sandbox !== "off" && launcherOf(this.host).landlock > 0;
  }

  #fileLimits(): Confinement {
    const strict = this.#strict;
    if (strict) {
      // What a command must not read is not mounted, so Landlock has only writes to limit.
      const files = { readable: ["/"], writable: [...this.#allWritable(), ...MEMORY_FOLDERS, ...DEVICES] };
      return { files, namespaces: (outlivesHelix, signal) => strict.enter(outlivesHelix, signal) };
    }
    if (!this.#confinesFiles) return {};
    return { files: { readable: allButSecrets(this.host), writable: [...this.#allWritable(), ...DEVICES] } };
  }

  #granted(): string[] {
    const { place, write } = this.policy;
    return [place.root, ...place.gitDirs, ...write.folders];
  }

  #allWritable(): string[] {
    return this.#writable ??= [
      ...this.#granted(),
      this.tempDir,
      ...this.#strict ? [this.#strict.cache] : this.#sharedFolders(),
    ];
  }

  /** Returns the shared temporary folders and caches, without any that holds a project, helix's files or PATH folders. */
  #sharedFolders(): string[] {
    const { place, env, write: { caches, neighbours } } = this.policy;
    const { userHome, home } = this.host;
    const guarded = [place.root, place.mirror?.source ?? place.root, home, ...secretFiles(this.host), ...neighbours];
    const onPath = (env.PATH ?? "").split(":").filter((entry) => entry.startsWith("/"));
    // In a cache, PATH folders that are missing count too, or a command could make them.
    const closed = onPath.flatMap((entry) => [entry, attempt(() => realPath(entry)) ?? entry]);
    const without = (paths: string[], folders: string[]): string[] =>
      realPaths(folders).filter((folder) => !paths.some((path) => isInside(path, folder)));
    const named = caches.map((name) => resolveTyped(name, userHome, userHome));
    return [
      ...without([...guarded, ...realPaths(onPath)], MEMORY_FOLDERS),
      ...without(guarded, [...toolCaches(env, userHome, this.#confinesFiles), ...named])
        .flatMap((folder) => allBut(folder, closed)),
    ];
  }
}

/** Returns what two policies must have in common for one process to serve both. */
export function confinementKey(policy: Policy): string {
  const { sandbox, network, write } = policy;
  return sandbox === "strict" ? sessionKey(policy) : JSON.stringify([sandbox, network, write.folders]);
}

function realPaths(paths: string[]): string[] {
  return paths.flatMap((path) => existsSync(path) ? realpathSync(path) : []);
}
