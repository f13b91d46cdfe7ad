import type { StoredEvent } from "../core/protocol/events.ts";
import { splitLines } from "../util/lines.ts";
import { sleep } from "../util/waiting.ts";
import { notify } from "./dom.ts";

const TOKEN_KEY = "helix-token";
const POLL_MS = 1000;

export function setToken(token: string): void {
  localStorage.setItem(TOKEN_KEY, token);
}

export function hasToken(): boolean {
  return localStorage.getItem(TOKEN_KEY) !== null;
}

async function request(path: string, init: RequestInit, token = localStorage.getItem(TOKEN_KEY)): Promise<Response> {
  const response = await fetch(path, { ...init, headers: { ...init.headers, authorization: `Bearer ${token}` } });
  if (response.ok) return response;
  if (response.status === 401 && token === localStorage.getItem(TOKEN_KEY)) {
    localStorage.removeItem(TOKEN_KEY);
    dispatchEvent(new Event("hashchange"));
    throw new Error("That token is not this server's.");
  }
  throw new Error((await response.json()).error.message);
}

export async function signIn(code: string): Promise<void> {
  setToken((await (await request("sign-in", { method: "POST" }, code)).json()).token);
}

export async function get<T>(path: string, signal: AbortSignal): Promise<T> {
  return (await request(`v1/${path}`, { signal })).json();
}

export async function post<T>(path: string, body: object = {}): Promise<T> {
  return (await request(`v1/${path}`, { method: "POST", body: JSON.stringify(body) })).json();
}

/** Repeats `look` until the view is left, riding out a server that restarts. */
export async function keepDoing(signal: AbortSignal, look: () => Promise<void>): Promise<void> {
  for (let failing = false; !signal.aborted; await sleep(POLL_MS, signal).catch(() => {})) {
    if (document.hidden) continue;
    try {
      await look();
      if (failing) notify("");
      failing = false;
    } catch (error) {
      failing = true;
      if (!signal.aborted) notify(error instanceof TypeError ? "The server does not answer. Trying again…" : error);
    }
  }
}

/** Every stored event of a run, later turns too. `EventSource` cannot send a token, so this reads the stream itself. */
export function followRun(run: string, signal: AbortSignal, show: (event: StoredEvent) => void): void {
  let seq = 0;
  keepDoing(signal, async () => {
    const { body } = await request(`v1/runs/${run}/events`, { signal, headers: { "last-event-id": String(seq) } });
    for await (const line of splitLines(body!)) {
      const event = line.startsWith("data: ") && JSON.parse(line.slice("data: ".length));
      if (!event.seq) continue;
      seq = event.seq;
      show(event);
    }
  });
}
