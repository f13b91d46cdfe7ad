import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { ServerInfo } from "../../service/server-info.ts";
import { sleep } from "../../util/waiting.ts";
import { type ApiError, get, session } from "./client.ts";
import { watch } from "./live.ts";

const MAX_CACHED = 30;
const MIN_PAUSE_MS = 200;
const MAX_PAUSE_MS = 3000;
/** The pause after a request is this many times its length, so that a large, busy fleet cannot occupy the server. */
const PAUSE_FACTOR = 3;

export interface Resource<Data> {
  data?: Data;
  error?: ApiError;
  /** When the data was asked for, by `performance.now()`. It is unset for data from the cache. */
  readAt?: number;
}

/** The latest answers. Going back draws a page from these at once, so that its scroll position can be restored. */
const cache = new Map<string, unknown>();
session.subscribe(() => cache.clear());

/**
 * Gets a path of the API, and gets it again whenever one of its topics or its `version` changes. If the path changes,
 * the old data stays until the new has come. Without a path it gets nothing.
 */
export function useResource<Data>(
  path: string | undefined,
  topicsOf: (data?: Data) => string[] = () => [],
  version?: string,
): Resource<Data> {
  const [resource, setResource] = useState<Resource<Data>>({ data: cache.get(path ?? "") as Data | undefined });
  const reload = useRef(() => {});

  useLayoutEffect(() => {
    if (!path) return;
    const left = new AbortController();
    reload.current = loader(path, left.signal, (read: Resource<Data>) => {
      // What is on the page stays while the server is down.
      setResource((old) => read.error?.code === "unreachable" ? { ...old, error: read.error } : read);
    });
    reload.current();
    return () => left.abort();
  }, [path]);
  const known = useRef(version);
  useLayoutEffect(() => {
    if (known.current !== version) reload.current();
    known.current = version;
  }, [version]);

  const topics = topicsOf(resource.data);
  useLayoutEffect(() => watch(topics, () => reload.current()), [topics.join(" ")]);
  return resource;
}

/** Returns what the server allows. It is asked again after a restart, which may have changed the flags. */
export function useServer(): ServerInfo | undefined {
  return useResource<ServerInfo>("server", () => ["server"]).data;
}

/** Returns a function that gets the path. Calls during a request, or the pause after it, lead to one more request. */
function loader<Data>(path: string, signal: AbortSignal, show: (read: Resource<Data>) => void): () => void {
  let busy = false;
  let due = false;
  return async () => {
    due = true;
    if (busy) return;
    for (busy = true; due && !signal.aborted;) {
      due = false;
      const began = performance.now();
      const { data, error }: Resource<Data> = await get<Data>(path, signal)
        .then((data) => ({ data }), (error) => ({ error }));
      if (signal.aborted) return;
      remember(path, data);
      show({ data, error, readAt: began });
      const unreachable = error?.code === "unreachable";
      due ||= unreachable;
      const pause = unreachable ? MAX_PAUSE_MS : (performance.now() - began) * PAUSE_FACTOR;
      await sleep(Math.min(MAX_PAUSE_MS, Math.max(MIN_PAUSE_MS, pause)), signal).catch(() => {});
    }
    busy = false;
  };
}

function remember(path: string, data: unknown): void {
  cache.delete(path);
  cache.set(path, data);
  if (cache.size > MAX_CACHED) cache.delete(cache.keys().next().value!);
}
