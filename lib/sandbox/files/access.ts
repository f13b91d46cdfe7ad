// This folder works out which files a run may read and write, and puts that into the terms of each back end.
// This file is the one list of them. The file tools consult it, and the kernel holds commands to it.
import { existsSync, lstatSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Host } from "../../core/host.ts";
import type { Policy } from "../../core/policy.ts";
import { ancestors, isInside, linksOnTheWay, realPath, realPaths, resolveTyped } from "../../system/paths.ts";
import { borrowedObjects, findGitRoot, linkedGitDir } from "../../system/place.ts";
import { attempt } from "../../util/errors.ts";
import { Cached } from "../../util/cached.ts";
import { secretFiles } from "../secret-files.ts";
import { allBut } from "./all-but.ts";
import {
  isSystem,
  NAME_SERVICES,
  privateSystemFiles,
  RESOLVER_SETTINGS,
  SOURCE_FOLDERS,
  SYSTEM_FOLDERS,
  TEMP_FOLDERS,
} from "./system.ts";
import { toolchainPaths } from "./toolchains.ts";

/** Tools look for these in every folder above a project, to choose their own version or their style. */
const FOUND_ABOVE = [
  ...[".tool-versions", ".nvmrc", ".node-version", ".python-version", ".ruby-version"],
  ...["rust-toolchain", "rust-toolchain.toml", ".editorconfig"],
];

export type Access = "read" | "write" | "hidden";

export interface Link {
  path: string;
  target: string;
}

/** The folders that helix itself gives a run. */
export interface OwnFolders {
  temp: string;
  cache: string;
  /** What `rg` and `apply_patch` need. */
  programs: string[];
  /** Whether `/tmp` and its like are the machine's. */
  sharesTemp: boolean;
}

const resolutions = new Cached<{ real: string[]; links: Link[] }>();

export class FileAccess {
  /** Real paths, each of which decides for all that is below it, down to the next. */
  readonly entries: Map<string, Access>;
  /** The links by which programs reach those paths. */
  readonly links: Link[];
  /** The machine's temporary folders that the run may use. */
  readonly shared: string[];
  /** The places where an agent may have left anything. */
  readonly #untrusted: string[];

  constructor(host: Host, policy: Policy, own: OwnFolders) {
    const { place, read, write, env } = policy;
    const projects = [...write.neighbours, ...place.mirror ? [place.mirror.source] : []];
    const guarded = [place.root, ...projects, host.home, ...secretFiles(host)];
    const writable = [...grantedFolders(policy), own.temp, own.cache, ...userCaches(host, policy, guarded)];
    const readable = [
      ...read.paths,
      ...read.gitObjects ?? borrowedObjects(place),
      ...enclosingGitDirs(host, place.root),
      ...read.outputDir ? [read.outputDir] : [],
      ...own.programs,
    ];
    this.#untrusted = [...writable, ...projects];
    const tools = [
      ...SYSTEM_FOLDERS,
      ...policy.isolated ? [] : [RESOLVER_SETTINGS, ...NAME_SERVICES],
      ...toolchainPaths(env, host.userHome, (path) => this.isOutOfReach(path)),
    ];
    const resolved = tools.map((path) =>
      resolutions.get(path, () => ({ real: realPaths([path]), links: linksOnTheWay(path) }))
    );
    // No toolchain or skill is reason enough to show a whole home.
    const shown = [
      ...resolved.flatMap(({ real }) => real),
      ...foundAbove(place.root),
      ...read.context.map(({ real }) => real),
    ]
      .filter((path) => !isInside(host.userHome, path) || SYSTEM_FOLDERS.includes(path));
    const notSystem = [host.userHome, ...projects, ...SOURCE_FOLDERS, ...privateSystemFiles()]
      .filter((path) => isSystem(path) && !SYSTEM_FOLDERS.includes(path))
      .filter((path) => ![...writable, ...readable].some((top) => isInside(path, top)));

    // Of two entries for one path, the later wins.
    this.entries = new Map([
      ...entries("hidden", notSystem.filter(existsSync)),
      ...entries("read", shown),
      ...entries("hidden", [host.home]),
      ...entries("read", readable),
      ...entries("write", writable),
      ...entries("hidden", secretFiles(host).filter(existsSync)),
    ]);
    this.links = [
      ...resolved.flatMap(({ links }) => links),
      ...read.context.flatMap(({ path }) => linksOnTheWay(path)),
    ];
    const closesTemp = [...guarded, host.userHome, ...realPaths(pathFolders(policy))];
    this.shared = own.sharesTemp ? holdingNone(TEMP_FOLDERS, closesTemp) : [];
  }

  /** Tells what the run may do with the machine's own file at this real path. */
  of(real: string): Access {
    let access: Access = "hidden";
    for (const path of ancestors(real)) {
      const entry = this.shared.includes(path) ? "write" : this.entries.get(path);
      if (entry === "write") return entry;
      if (entry === "hidden") break;
      access = entry ?? access;
    }
    return access;
  }

  /** Tells whether a path exists, and is reached only through places where no agent could have written. */
  isOutOfReach(path: string): boolean {
    if (!path.startsWith("/") || !existsSync(path)) return false;
    const real = realPath(path);
    const steps = real === path ? [path] : [path, real, ...linksOnTheWay(path).map((link) => link.path)];
    return !steps.some((step) => this.#untrusted.some((top) => isInside(step, top)));
  }
}

/** Returns the folders that a policy itself names for writing. */
export function grantedFolders({ place, write }: Policy): string[] {
  return [place.root, ...place.gitDirs, ...write.folders];
}

function entries(access: Access, paths: string[]): [string, Access][] {
  return paths.filter((path) => path.startsWith("/")).map((path) => [resolve(path), access]);
}

/** Returns the caches that the user has opened, without any that holds a guarded path, and without PATH folders. */
function userCaches({ userHome }: Host, policy: Policy, guarded: string[]): string[] {
  const named = policy.write.caches.map((name) => resolveTyped(name, userHome, userHome));
  return holdingNone(named, guarded).flatMap((folder) => {
    // PATH folders that are missing count too, or a command could make them.
    const closed = pathFolders(policy).flatMap((entry) => [entry, attempt(() => realPath(entry)) ?? entry]);
    return allBut(folder, closed);
  });
}

function pathFolders({ env }: Policy): string[] {
  return env.PATH?.split(":").filter((entry) => entry.startsWith("/")) ?? [];
}

function holdingNone(folders: string[], paths: string[]): string[] {
  return realPaths(folders).filter((folder) => !paths.some((path) => isInside(path, folder)));
}

function foundAbove(root: string): string[] {
  return ancestors(root).slice(1).flatMap((folder) => FOUND_ABOVE.map((name) => join(folder, name)))
    .filter((path) => existsSync(path) && lstatSync(path).isFile());
}

/** An agent that is held to part of a repository may read its history, unless that repository is a whole home. */
function enclosingGitDirs(host: Host, root: string): string[] {
  const top = findGitRoot(root);
  if (!top || top === root || isInside(host.userHome, top)) return [];
  return [join(top, ".git"), ...[linkedGitDir(top) ?? []].flat()];
}
