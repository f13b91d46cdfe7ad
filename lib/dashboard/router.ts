// The page's address is its fragment: #/fleets/ID/JOB?status=failed. Filters live there, so that links and Back keep them.
import { useLayoutEffect } from "preact/hooks";
import { attempt } from "../util/errors.ts";
import { Store, useStore } from "./data/store.ts";

export type Query = Record<string, string | undefined>;

export interface Route {
  path: string[];
  query: Query;
  /** Identifies the entry in the browser's history. */
  entry: number;
}

/** Where the user was in each entry that they left, and the address of the link that had the focus. */
const places = new Map<number, { scrollY: number; link?: string }>();
const route = new Store(readRoute());

history.scrollRestoration = "manual";
addEventListener("hashchange", () => {
  places.set(route.value.entry, { scrollY, link: (document.activeElement as HTMLAnchorElement | null)?.href });
  route.set(readRoute());
});

function readRoute(): Route {
  if (!history.state?.entry) history.replaceState({ entry: Math.random() }, "");
  const [, path = "", search] = /^#\/([^?]*)\??(.*)/.exec(location.hash) ?? [];
  return {
    path: path.split("/").filter(Boolean).map((part) => attempt(() => decodeURIComponent(part)) ?? part),
    query: Object.fromEntries(new URLSearchParams(search)),
    entry: history.state.entry,
  };
}

export function useRoute(): Route {
  return useStore(route);
}

/** Returns a query with its `?`, leaving out what is empty. */
export function searchOf(query: Query): string {
  const search = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value) as string[][]));
  return search && `?${search}`;
}

export function href(path: string[], query: Query = {}): string {
  return `#/${path.map(encodeURIComponent).join("/")}${searchOf(query)}`;
}

/** Returns the address of this page with changes to its query. */
export function hrefWith(changes: Query): string {
  return href(route.value.path, { ...route.value.query, ...changes });
}

export function go(address: string): void {
  location.hash = address;
}

/** Changes the address without adding an entry to the history. */
export function replace(address: string): void {
  history.replaceState(history.state, "", address);
  route.set(readRoute());
}

/** Starts each new page at its top, and puts the scroll position and the focus back on one that the user returns to. */
export function useRestoredPlace({ path, entry }: Route): void {
  useLayoutEffect(() => {
    scrollTo(0, 0);
    document.querySelector("main")?.focus({ preventScroll: true });
  }, [path.join("/")]);
  useLayoutEffect(() => {
    const place = places.get(entry);
    if (!place) return;
    [...document.links].find((link) => link.href === place.link)?.focus({ preventScroll: true });
    scrollTo(0, place.scrollY);
  }, [entry]);
}
