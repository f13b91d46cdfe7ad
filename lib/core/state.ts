// This folder holds helix's own concepts, and does no I/O: events, outcomes, settings, policy and tools. This file is
// its centre: the state of a run, and the fold that derives it from the run's events.
import { compacted, type History } from "./history.ts";
import { type Message, replyText, type ToolMessage } from "./message.ts";
import type { MessageSource, StoredEvent, StoredEvents } from "./protocol/events.ts";
import type { Attachment, Call, Finish } from "./protocol/message.ts";
import type { Outcome, Usage } from "./protocol/outcome.ts";
import type { Place, RunSpec } from "./protocol/spec.ts";
import { historyTokens, messageTokens } from "./tokens.ts";
import { addUsage, NO_USAGE } from "./usage.ts";

export interface OpenCall {
  call: Call;
  started: boolean;
  result?: ToolMessage;
}

export type Child = StoredEvents["agent.spawned"] & { outcome?: Outcome; reported: boolean };

/** The whole state of a run. Only `apply` changes it, so a live run and a resumed one cannot differ. */
export interface RunState extends History {
  run: string;
  task: string;
  spec: RunSpec;
  place: Place;
  /** The estimated size of `messages`. */
  tokens: number;
  /** The server's count for the last request, and what `tokens` was then. */
  measured?: { inputTokens: number; tokens: number };
  /** The size of the smallest request that this model's provider has refused as too long. */
  refusedTokens?: number;
  /** Whether the task has yet to enter the history. */
  taskPending: boolean;
  queued: StoredEvents["message.queued"][];
  /** Whether a hook blocked the next message. A resume tries it again, unless a newer message has replaced it. */
  blocked: boolean;
  /** The ids of the parent's calls that have sent a message, so that a call repeated after a crash sends nothing. */
  steeredBy: Set<string>;
  /** A summary that is paid for and not yet in the history. */
  summary?: string;
  /** The last reply's calls, until all have results. */
  calls: OpenCall[];
  callIds: Set<string>;
  /** The last reply, if it made no tool call and no message has followed it. */
  answer?: { text: string; finish: Finish };
  /** The attachments that the model has read, which are those attached before its last reply. */
  seen: Map<string, Attachment>;
  loadedTools: Set<string>;
  written: Set<string>;
  children: Map<string, Child>;
  /** The runs that have reviewed its change. */
  judges: Set<string>;
  steps: number;
  /** The run's own spend, without that of its sub-agents. */
  usage: Usage;
  turn: {
    steps: number;
    /** How many messages each source has sent. */
    sent: Partial<Record<MessageSource, number>>;
  };
  /** How the last turn ended. It is unset while a turn is in progress. */
  outcome?: Outcome;
}

function initialState(run: string, { task, spec }: StoredEvents["run.started"]): RunState {
  return {
    run,
    task,
    spec,
    place: spec.place,
    messages: [],
    tokens: 0,
    said: [],
    taskPending: true,
    queued: [],
    blocked: false,
    steeredBy: new Set(),
    calls: [],
    callIds: new Set(),
    attached: new Map(),
    seen: new Map(),
    loadedTools: new Set(),
    written: new Set(),
    children: new Map(),
    judges: new Set(),
    steps: 0,
    usage: NO_USAGE,
    turn: { steps: 0, sent: {} },
  };
}

/** Returns the state after these events, or undefined if they do not begin with `run.started`. */
export function fold(events: StoredEvent[]): RunState | undefined {
  const [first] = events;
  if (first?.type !== "run.started") return undefined;
  const state = initialState(first.run, first.data);
  for (const event of events) apply(state, event);
  return state;
}

/** Applies one event. It updates the state in place, so that a step costs the same however long the run is. */
export function apply(state: RunState, { type, data }: StoredEvent): void {
  switch (type) {
    case "run.resumed":
      if (data.spec.model !== state.spec.model) state.refusedTokens = undefined;
      state.spec = data.spec;
      state.outcome = undefined;
      break;
    case "message.blocked":
      state.blocked = true;
      break;
    case "message.queued":
      if (state.blocked) takeNextMessage(state);
      state.queued.push(data);
      if (data.call) state.steeredBy.add(data.call);
      break;
    case "user.message":
      if (data.source === "queue" || data.source === "user") {
        takeNextMessage(state);
        state.said.push(data.text);
      }
      state.turn.sent[data.source] = (state.turn.sent[data.source] ?? 0) + 1;
      noteDelivery(state, data);
      append(state, { role: "user", text: data.text, attachments: data.attachments });
      break;
    case "model.replied":
      applyReply(state, data);
      break;
    case "usage.recorded":
      state.usage = addUsage(state.usage, data.usage);
      state.summary = data.summary;
      break;
    case "tool.started":
      for (const open of state.calls) open.started ||= open.call.id === data.call;
      break;
    case "tool.finished":
      applyResult(state, data);
      break;
    case "agent.spawned":
      state.children.set(data.run, { ...data, reported: false });
      break;
    case "agent.settled":
      state.children.get(data.run)!.outcome = data;
      break;
    case "judge.started":
      state.judges.add(data.run);
      break;
    case "project.switched":
      applySwitch(state, data.place);
      break;
    case "history.compacted":
      replaceHistory(state, compacted(state, data));
      if (data.refusedTokens) state.refusedTokens = Math.min(data.refusedTokens, state.refusedTokens ?? Infinity);
      break;
    case "run.finished":
      state.outcome = data;
      state.summary = undefined;
      state.turn = { steps: 0, sent: {} };
      break;
  }
}

/** Removes the message that was waiting: the task, or else the first in the queue. */
function takeNextMessage(state: RunState): void {
  if (!state.taskPending) state.queued.shift();
  state.taskPending = false;
  state.blocked = false;
}

function append(state: RunState, message: Message): void {
  state.messages.push(message);
  state.tokens += messageTokens(message);
  state.answer = undefined;
  state.summary = undefined;
}

function replaceHistory(state: RunState, messages: Message[]): void {
  state.messages = messages;
  state.tokens = historyTokens(messages);
  state.measured = undefined;
  state.summary = undefined;
}

function noteDelivery(state: RunState, data: { attachments?: Attachment[]; reported?: string[] }): void {
  for (const attachment of data.attachments ?? []) state.attached.set(attachment.key, attachment);
  for (const run of data.reported ?? []) state.children.get(run)!.reported = true;
}

function applyReply(state: RunState, { parts, finish, usage }: StoredEvents["model.replied"]): void {
  state.measured = { inputTokens: usage.inputTokens, tokens: state.tokens };
  append(state, { role: "assistant", parts });
  state.steps++;
  state.turn.steps++;
  state.usage = addUsage(state.usage, usage);
  state.seen = new Map(state.attached);
  state.calls = parts.filter((part) => part.type === "call").map((call) => ({ call, started: false }));
  for (const { call } of state.calls) state.callIds.add(call.id);
  if (!state.calls.length) state.answer = { text: replyText(parts), finish };
}

function applyResult(state: RunState, data: StoredEvents["tool.finished"]): void {
  const { call, name, text, isError, images, attachments } = data;
  const open = state.calls.find((open) => open.call.id === call)!;
  open.result = { role: "tool", call, name, text, isError, images, attachments };
  noteDelivery(state, data);
  for (const tool of data.loadedTools ?? []) state.loadedTools.add(tool);
  if (data.wrote) state.written.add(data.wrote);
  // Results join the history in the order of their calls, whichever finished first.
  if (!state.calls.every((open) => open.result)) return;
  for (const { result } of state.calls.splice(0)) append(state, result!);
}

/** Moves the run to another project, and removes the old project's nested rules and skills from the history. */
function applySwitch(state: RunState, place: Place): void {
  state.place = place;
  state.attached.clear();
  state.seen.clear();
  for (const { result } of state.calls) if (result) result.attachments = undefined;
  replaceHistory(state, state.messages.map((message) => ({ ...message, attachments: undefined })));
}
