// Turns a run's files into the file system that its commands see in their namespaces.
import { existsSync } from "node:fs";
import type { Mount } from "../../system/namespaces.ts";
import { ancestors, isDirectory } from "../../system/paths.ts";
import type { Access, Link } from "./access.ts";
import { DEVICES, TEMP_FOLDERS } from "./system.ts";

type Kind = Mount["kind"];

const DEVICE_LINKS = Object.entries({
  "/dev/fd": "/proc/self/fd",
  "/dev/stdin": "/proc/self/fd/0",
  "/dev/stdout": "/proc/self/fd/1",
  "/dev/stderr": "/proc/self/fd/2",
  "/dev/ptmx": "pts/ptmx",
}).map(([path, target]) => ({ path, target }));
/** In a user namespace root's files seem to be nobody's, and ssh refuses to start when it includes such a file. */
const SSH_INCLUDES = "/etc/ssh/ssh_config.d";

/**
 * Returns the mounts, parents before their children. Only an `isolated` run can have a `/proc` of its own. `copies` cover
 * single files.
 */
export function mountsFor(entries: Map<string, Access>, links: Link[], isolated: boolean, copies: Mount[]): Mount[] {
  const wanted = new Map<string, Kind>([["/", "emptyFolder"], ["/dev", "emptyFolder"], ["/dev/pts", "terminals"]]);
  for (const path of DEVICES) wanted.set(path, "read");
  for (const path of TEMP_FOLDERS) wanted.set(path, "memory");
  if (process.geteuid?.() && existsSync(SSH_INCLUDES)) wanted.set(SSH_INCLUDES, "emptyFolder");
  for (const [path, access] of entries) wanted.set(path, access === "hidden" ? coverFor(path) : access);
  wanted.set("/proc", isolated ? "proc" : "read");

  const mounts = new Map<string, Mount>();
  for (const [path, kind] of [...wanted].sort(([a], [b]) => a < b ? -1 : 1)) addMount(mounts, path, kind);
  addLinks(mounts, [...DEVICE_LINKS, ...links]);
  for (const copy of copies) addCopy(mounts, copy);
  return [...mounts.values()].sort((a, b) => a.path < b.path ? -1 : 1);
}

/** Adds a mount, unless the one above it already has that effect. */
function addMount(mounts: Map<string, Mount>, path: string, kind: Kind): void {
  const above = mountAbove(mounts, path);
  const hides = kind === "emptyFolder" || kind === "coveredFile";
  if (above && hides && !isShown(above.kind)) return;
  if (isShown(kind) && (above?.kind === "write" || above?.kind === kind)) return;
  // The folders that lead to a project in /tmp must refuse writes, which would otherwise vanish unnoticed.
  const first = above?.kind === "memory" && ancestors(path).at(-1 - ancestors(above.path).length);
  if (first && first !== path) mounts.set(first, { kind: "emptyFolder", path: first });
  mounts.set(path, { kind, path });
}

/** The folders on the way become mounts too, since a command could otherwise move the file to where no later run covers it. */
function addCopy(mounts: Map<string, Mount>, copy: Mount): void {
  const above = mountAbove(mounts, copy.path);
  if (!above || !isShown(above.kind)) return;
  const between = above.kind === "write" ? ancestors(copy.path).slice(1, -ancestors(above.path).length) : [];
  for (const path of between) mounts.set(path, { kind: "write", path });
  mounts.set(copy.path, copy);
}

/** Adds each link whose place is free. In a folder of the machine's, making one would change that folder. */
function addLinks(mounts: Map<string, Mount>, links: Link[]): void {
  const taken = new Set([...mounts.keys()].flatMap(ancestors));
  for (const link of links) {
    const kind = mountAbove(mounts, link.path)?.kind;
    if (taken.has(link.path) || kind !== "emptyFolder" && kind !== "memory") continue;
    mounts.set(link.path, { kind: "link", ...link });
    for (const path of ancestors(link.path)) taken.add(path);
  }
}

function mountAbove(mounts: Map<string, Mount>, path: string): Mount | undefined {
  return ancestors(path).map((folder) => mounts.get(folder)).find(Boolean);
}

function coverFor(path: string): Kind {
  return isDirectory(path) ? "emptyFolder" : "coveredFile";
}

function isShown(kind: Kind): boolean {
  return kind === "read" || kind === "write";
}
