// Works out the file system that a strict run sees. The kernel shows it to commands, and the file tools consult it.
import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Host } from "../../core/host.ts";
import type { Policy } from "../../core/policy.ts";
import type { Mount } from "../../system/namespaces.ts";
import { ancestors, isDirectory, isInside, linksOnTheWay, realPath } from "../../system/paths.ts";
import { borrowedObjects, findGitRoot, linkedGitDir } from "../../system/place.ts";
import { attempt } from "../../util/errors.ts";
import { secretFiles } from "../secret-files.ts";
import { gitSettingsFolder } from "./git-settings.ts";
import { isSystem, privateSystemFiles, SOURCE_FOLDERS, SYSTEM_FOLDERS, toolchainPaths } from "./system-files.ts";
import { CACHE_LINKS } from "./variables.ts";

type Kind = Mount["kind"];

/** The run's own, in memory. Many tools use these whatever `$TMPDIR` says. */
export const MEMORY_FOLDERS = ["/tmp", "/dev/shm"];

const DEVICE_FILES = ["null", "zero", "full", "random", "urandom", "tty"].map((name) => `/dev/${name}`);
const DEVICE_LINKS = {
  "/dev/fd": "/proc/self/fd",
  "/dev/stdin": "/proc/self/fd/0",
  "/dev/stdout": "/proc/self/fd/1",
  "/dev/stderr": "/proc/self/fd/2",
  "/dev/ptmx": "pts/ptmx",
};

/** The folders that helix itself gives a strict run. */
export interface OwnFolders {
  temp: string;
  cache: string;
  /** What `rg` and `apply_patch` need. */
  programs: string[];
}

export class FileView {
  /** Parents come before their children. */
  readonly #mounts = new Map<string, Mount>();

  constructor(host: Host, policy: Policy, own: OwnFolders) {
    const { place, write, strict, env } = policy;
    const writable = [place.root, ...place.gitDirs, ...write.folders, own.temp, own.cache];
    const readable = [
      ...strict.readDirs,
      ...strict.gitObjects ?? borrowedObjects(place),
      ...enclosingGitDirs(host, place.root),
      ...strict.outputDir ? [strict.outputDir] : [],
      ...own.programs,
    ];
    const projects = [...write.neighbours, ...place.mirror ? [place.mirror.source] : []];
    const isUntrusted = (path: string): boolean => [...writable, ...projects].some((top) => isInside(path, top));
    const tools = [...SYSTEM_FOLDERS, ...toolchainPaths(env, host.userHome, isUntrusted)];
    // No toolchain or skill is reason enough to show a whole home.
    const shown = [...tools.filter(existsSync).map(realPath), ...strict.context.map(({ real }) => real)]
      .filter((path) => !isInside(host.userHome, path) || SYSTEM_FOLDERS.includes(path));
    const isGranted = (path: string): boolean => [...writable, ...readable].some((top) => isInside(path, top));
    const notSystem = [host.userHome, ...projects, ...SOURCE_FOLDERS].filter((path) => !SYSTEM_FOLDERS.includes(path));

    // Of two entries for one path, the later wins.
    const wanted = new Map<string, Kind>([
      ["/", "emptyFolder"],
      ["/dev", "emptyFolder"],
      ["/dev/pts", "terminals"],
      ...entries("read", DEVICE_FILES),
      ...entries("memory", MEMORY_FOLDERS),
      ...hidden([...notSystem, ...privateSystemFiles()].filter((path) => isSystem(path) && !isGranted(path))),
      ...entries("read", shown),
      ...hidden([host.home]),
      ...entries("read", readable),
      ...entries("write", writable),
      ...hidden(secretFiles(host)),
      ["/proc", "proc"],
    ]);
    for (const path of [...wanted.keys()].sort()) this.#add(path, wanted.get(path)!);

    // Java finds the home in the user database, whatever HOME says.
    const homes = new Set([host.userHome, ...attempt(() => [realPath(accountHome())]) ?? []]);
    this.#addLinks([
      ...Object.entries(DEVICE_LINKS).map(([path, target]) => ({ path, target })),
      ...[...tools, ...strict.context.map(({ path }) => path), env.HOME ?? "/"].flatMap(linksOnTheWay),
      ...[...homes].flatMap((home) =>
        Object.entries(CACHE_LINKS).map(([name, folder]) => ({
          path: join(home, name),
          target: join(own.cache, folder),
        }))
      ),
      { path: join(host.userHome, ".config/git"), target: gitSettingsFolder(own.temp) },
    ]);
  }

  get mounts(): Mount[] {
    return [...this.#mounts.values()];
  }

  /** Tells whether the run sees the machine's own file at this real path. */
  shows(real: string): boolean {
    return isShown(this.#coverOf(real)?.kind);
  }

  /** Adds a mount, unless the one above it already has that effect. */
  #add(path: string, kind: Kind): void {
    const above = this.#coverOf(path);
    const hides = kind === "emptyFolder" || kind === "coveredFile";
    if (above && hides && !isShown(above.kind)) return;
    if (isShown(kind) && (above?.kind === "write" || above?.kind === kind)) return;
    // The folders that lead to a project in /tmp must refuse writes, which would otherwise vanish unnoticed.
    const first = above?.kind === "memory" && ancestors(path).at(-1 - ancestors(above.path).length)!;
    if (first && first !== path) this.#mounts.set(first, { kind: "emptyFolder", path: first });
    this.#mounts.set(path, { kind, path });
  }

  /** Adds each link whose place is free. In a folder of the machine's, making one would change that folder. */
  #addLinks(links: { path: string; target: string }[]): void {
    const taken = new Set([...this.#mounts.keys()].flatMap(ancestors));
    for (const link of links) {
      const { kind } = this.#coverOf(link.path)!;
      if (taken.has(link.path) || kind !== "emptyFolder" && kind !== "memory") continue;
      this.#mounts.set(link.path, { kind: "link", ...link });
      for (const path of ancestors(link.path)) taken.add(path);
    }
  }

  #coverOf(path: string): Mount | undefined {
    return ancestors(path).map((folder) => this.#mounts.get(folder)).find(Boolean);
  }
}

function isShown(kind: Kind | undefined): boolean {
  return kind === "read" || kind === "write";
}

function entries(kind: Kind, paths: string[]): [string, Kind][] {
  return paths.filter((path) => path.startsWith("/")).map((path) => [resolve(path), kind]);
}

function hidden(paths: string[]): [string, Kind][] {
  return paths.filter(existsSync).map((path) => [path, isDirectory(path) ? "emptyFolder" : "coveredFile"]);
}

/** An agent that is held to part of a repository may read its history, unless that repository is a whole home. */
function enclosingGitDirs(host: Host, root: string): string[] {
  const top = findGitRoot(root);
  if (!top || top === root || isInside(host.userHome, top)) return [];
  return [join(top, ".git"), ...[linkedGitDir(top) ?? []].flat()];
}

function accountHome(): string {
  const rows = readFileSync("/etc/passwd", "utf8").split("\n").map((line) => line.split(":"));
  return rows.find((fields) => fields[2] === String(process.geteuid!()))![5]!;
}
