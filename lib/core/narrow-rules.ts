// The ways in which one setting can be narrowed. Each row of the settings table names one.
import { commonHosts } from "./host-rules.ts";
import { presetOf, type SandboxMode } from "./sandbox-modes.ts";
import { isNamed } from "./tool-names.ts";
import { isAmong } from "./variables.ts";

/** Combines the value that is allowed, `outer`, with the one that is asked for, `inner`. */
export type NarrowRule<Value> = (
  outer: Value | undefined,
  inner: Value | undefined,
  outerSettings: { readOnly?: boolean; sandbox?: SandboxMode },
) => Value | undefined;

/** For a choice that grants nothing. The outer value is only a default. */
export function innerChoice<Value>(outer: Value | undefined, inner: Value | undefined): Value | undefined {
  return inner ?? outer;
}

export function outerOnly<Value>(outer: Value | undefined): Value | undefined {
  return outer;
}

/** For a switch that takes something away. */
export function eitherRestricts(outer: boolean | undefined, inner: boolean | undefined): boolean | undefined {
  return outer || inner;
}

/** For a switch that allows something. A request that does not mention it gets what the outer side has. */
export function bothGrant(outer: boolean | undefined, inner: boolean | undefined): boolean | undefined {
  return outer && (inner ?? true);
}

/** For a limit. `fallback` is the limit that applies when the outer side names none. */
export function lowest(fallback?: number): NarrowRule<number> {
  return (outer = fallback, inner) => outer === undefined ? inner : Math.min(outer, inner ?? Infinity);
}

/** For a cost cap, where `none` is the highest. */
export const lowestCost: NarrowRule<number | "none"> = (outer, inner) => {
  if (typeof outer !== "number") return inner ?? outer;
  return typeof inner === "number" ? Math.min(outer, inner) : outer;
};

/** For a list of prohibitions. */
export function union<Item>(outer: Item[] = [], inner: Item[] = []): Item[] {
  return [...new Set([...outer, ...inner])];
}

/** For a list of grants. A request that names none gets all that are allowed. */
export function subset(outer: string[] | undefined, inner: string[] | undefined): string[] | undefined {
  return inner?.filter((item) => outer?.includes(item)) ?? outer;
}

/** For a list of grants that may overlap. `common` gives what two lists both allow. */
export function onlyGranted(common: (outer: string[], inner: string[]) => string[]): NarrowRule<string[]> {
  return (outer, inner) => inner ? common(outer ?? [], inner) : outer;
}

/** An outer side whose network is open allows every host, so its list is only a default. */
export const allowedHosts: NarrowRule<string[]> = (outer, inner, settings) =>
  presetOf(settings.sandbox).isolated ? onlyGranted(commonHosts)(outer, inner, settings) : inner ?? outer;

/** Returns the patterns of variables' names that are covered by one of each list. */
export function commonNames(outer: string[], inner: string[]): string[] {
  return union(inner.filter((name) => isAmong(name, outer)), outer.filter((name) => isAmong(name, inner)));
}

/** Returns the folders that lie inside one of each list. */
export function commonFolders(outer: string[], inner: string[]): string[] {
  const within = (folders: string[]) => (path: string): boolean =>
    !path.split("/").includes("..") && folders.some((folder) => `${path}/`.startsWith(folder.replace(/\/?$/, "/")));
  return union(inner.filter(within(outer)), outer.filter(within(inner)));
}

/** For patterns of tool names, where no list means every tool. */
export const commonTools: NarrowRule<string[]> = (outer, inner, { readOnly }) => {
  if (outer && inner) {
    return union(inner.filter((name) => isNamed(name, outer)), outer.filter((name) => isNamed(name, inner)));
  }
  // A read-only run holds an MCP tool only if it names it, so the inner list must not name one.
  return outer ?? (readOnly ? inner?.filter((name) => !name.startsWith("mcp") && !name.includes("*")) : inner);
};
