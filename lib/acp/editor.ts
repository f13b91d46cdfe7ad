// What a session shows, in terms that both versions of the protocol can put into their own.
import type { RequestError, StopReason, ToolKind } from "@agentclientprotocol/sdk";
import type { RpcChannel } from "../service/json-rpc.ts";

/** One session's place in an editor. */
export interface SessionView {
  /** Shows a prompt that the run has stored, now or before. */
  prompt(id: string, text: string, isReplay: boolean): void;
  chunk(chunk: Chunk): void;
  callStarted(call: CallStart): void;
  callChanged(toolCallId: string, content: CallContent[], status?: CallEnding): void;
  warn(message: string): void;
  /** Version 1 has no use for this, since it answers the prompt instead. */
  turnEnded?(ending: Ending): void;
}

/** Why a turn stopped, or what it failed of. */
export type Ending = { stopReason: StopReason } | { error: RequestError };

/** A piece of the model's reply. */
export interface Chunk {
  kind: "text" | "reasoning";
  /** The message's id, which is the same when it is replayed or tried again. */
  id: string;
  text: string;
  isFirst: boolean;
}

export const CHUNK_UPDATES = { text: "agent_message_chunk", reasoning: "agent_thought_chunk" } as const;

export interface CallStart {
  toolCallId: string;
  title: string;
  kind: ToolKind;
  locations?: { path: string }[];
  rawInput?: unknown;
}

export type CallEnding = "completed" | "failed" | "cancelled";

export type CallContent = { type: "content"; content: { type: "text"; text: string } } | FileChange;

export interface FileChange {
  type: "diff";
  path: string;
  /** Null if there was no file, or if a partial change does not know. */
  oldText: string | null;
  newText: string;
  /** Set if the texts are only what the call gave, and not the file as it was and is. */
  isPartial: boolean;
}

/** Writes past the SDK's queue, so that an update is out before any answer that follows it. */
export function sendUpdate(channel: RpcChannel, sessionId: string, update: object): void {
  channel.send({ jsonrpc: "2.0", method: "session/update", params: { sessionId, update } });
}
