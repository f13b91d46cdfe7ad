// Turns a run's files into Landlock's rules, which the launcher applies to each command.
import { ancestors } from "../../system/paths.ts";
import type { FileRules } from "../../system/process.ts";
import type { Access } from "./access.ts";
import { allBut } from "./all-but.ts";
import { DEVICES, TEMP_FOLDERS } from "./system.ts";

const WRITABLE_DEVICES = [...DEVICES, "/dev/ptmx", "/dev/pts"];

/** What a command must not read is not mounted, and its temporary folders are its own, so few rules are left. */
export function rulesWithMounts(entries: Map<string, Access>, sockets: string[]): FileRules {
  const writable = [...pathsWith("write", entries), ...TEMP_FOLDERS, ...WRITABLE_DEVICES];
  return { readable: ["/"], writable, shared: [], sockets };
}

/** A writable folder is open as a whole, since a rule cannot cover the files that will be made beside a hidden one. */
export function rulesAlone(entries: Map<string, Access>, shared: string[], sockets: string[]): FileRules {
  const hidden = pathsWith("hidden", entries);
  // Each rule costs every command some time, so those that the entry above them implies are left out.
  const isNeeded = (path: string): boolean =>
    (ancestors(path).slice(1).map((folder) => entries.get(folder)).find(Boolean) ?? "hidden") === "hidden";
  const readable = pathsWith("read", entries).filter(isNeeded).flatMap((path) => allBut(path, hidden));
  const writable = [...pathsWith("write", entries), ...WRITABLE_DEVICES];
  return { readable: ["/proc", ...readable], writable, shared, sockets };
}

function pathsWith(wanted: Access, entries: Map<string, Access>): string[] {
  return [...entries].filter(([, access]) => access === wanted).map(([path]) => path);
}
