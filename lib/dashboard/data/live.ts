// The page's one connection for live updates. It is open only while the tab is visible and signed in.
import type { RunEvent } from "../../core/protocol/events.ts";
import type { LiveMessage, LiveRequest } from "../../core/protocol/live.ts";
import { get, session } from "./client.ts";
import { Store } from "./store.ts";

const RECONNECT_MS = 2000;

interface Watcher {
  topics: string[];
  onChange(): void;
}

interface Follower {
  run: string;
  /** The `seq` of the last event that it has, from which a new connection goes on. */
  after: number;
  onEvents(events: RunEvent[]): void;
  /** Called when the connection opens, since the live events of the step under way are then sent again. */
  onRestart(): void;
}

/** `blocked` means that the server answers requests but no WebSocket reaches it. */
export const connection = new Store<"ok" | "down" | "blocked">("ok");

const watchers = new Set<Watcher>();
const followers = new Map<number, Follower>();
let lastFollowerId = 0;
let socket: WebSocket | undefined;
let reconnect: ReturnType<typeof setTimeout> | undefined;
let requestIsDue = false;

/** Calls `onChange` soon after it starts, and whenever one of the topics changes. Returns a function that stops it. */
export function watch(topics: string[], onChange: () => void): () => void {
  const watcher = { topics, onChange };
  watchers.add(watcher);
  sendRequest();
  return () => {
    watchers.delete(watcher);
    sendRequest();
  };
}

/** Tells those who watch any of these topics that it has changed. */
export function announceChange(...topics: string[]): void {
  const changed = new Set(topics);
  for (const { topics, onChange } of watchers) if (topics.some((topic) => changed.has(topic))) onChange();
}

/** Passes on all of a run's events, from its first. Returns a function that stops it. */
export function follow(follower: Omit<Follower, "after">): () => void {
  const id = ++lastFollowerId;
  followers.set(id, { ...follower, after: 0 });
  sendRequest();
  return () => {
    followers.delete(id);
    sendRequest();
  };
}

export function startLiveUpdates(): void {
  session.subscribe(connect);
  document.addEventListener("visibilitychange", connect);
  connect();
}

function connect(): void {
  clearTimeout(reconnect);
  if (socket) Object.assign(socket, { onmessage: null, onclose: null }).close();
  socket = undefined;
  const { token } = session.value;
  if (!token || document.hidden) return;

  const address = new URL("live", document.baseURI.replace(/^http/, "ws"));
  const hex = [...token].map((character) => character.charCodeAt(0).toString(16)).join("");
  let opened = false;
  socket = new WebSocket(address, hex);
  socket.onopen = () => {
    opened = true;
    connection.set("ok");
    for (const follower of followers.values()) follower.onRestart();
    sendRequest();
  };
  socket.onmessage = ({ data }) => receive(JSON.parse(data));
  socket.onclose = () => {
    reconnect = setTimeout(connect, RECONNECT_MS);
    diagnose(opened);
  };
}

/** A WebSocket does not say why it closed, so this asks over HTTP. If the token is the cause, that signs the page out. */
async function diagnose(hadOpened: boolean): Promise<void> {
  const answers = await get("server").then(() => true, () => false);
  if (socket?.readyState === WebSocket.OPEN) return;
  if (!answers) return connection.set("down");
  if (!hadOpened) connection.set("blocked");
  for (const watcher of watchers) watcher.onChange();
}

function receive(message: LiveMessage): void {
  if ("changed" in message) return announceChange(...message.changed);
  const follower = followers.get(message.id);
  if (!follower) return;
  follower.after = message.events.findLast(({ seq }) => seq)?.seq ?? follower.after;
  follower.onEvents(message.events);
}

/** Tells the server what the page wants, once for all the changes of one render. */
function sendRequest(): void {
  if (requestIsDue) return;
  requestIsDue = true;
  queueMicrotask(() => {
    requestIsDue = false;
    const request: LiveRequest = {
      watch: [...new Set([...watchers].flatMap(({ topics }) => topics))],
      follow: [...followers].map(([id, { run, after }]) => ({ id, run, after })),
    };
    if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify(request));
  });
}
