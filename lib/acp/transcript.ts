// Turns a run's events into the updates that an editor draws. Live events and stored ones take the same path.
import type { SessionUpdate, ToolCallContent } from "@agentclientprotocol/sdk";
import type { Listener, RunEvent, StoredEvent } from "../core/protocol/events.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { ShownCall, textContent } from "./tool-calls.ts";

const CHUNKS = { user: "user_message_chunk", text: "agent_message_chunk", reasoning: "agent_thought_chunk" } as const;

export class Transcript {
  #workdir = "";
  #isReplaying = false;
  /** Which parts of the reply under way have been shown as they streamed. */
  readonly #streamed = new Set<"text" | "reasoning">();
  /** Whether the last update was the agent's text, which an editor would join to the next. */
  #endsInText = false;
  readonly #openCalls = new Map<string, ShownCall>();
  /** The call that spawned each sub-agent. */
  readonly #spawnCalls = new Map<string, string>();
  #verifyCall?: string;

  constructor(
    private readonly run: string,
    private readonly runtime: Runtime,
    private readonly send: (update: SessionUpdate) => void,
    private readonly showsNotices: boolean,
  ) {}

  replay(events: StoredEvent[]): void {
    this.#isReplaying = true;
    events.forEach(this.show);
    this.#endCalls();
    this.#isReplaying = false;
  }

  show: Listener = (event) => event.run === this.run ? this.#showOwn(event) : this.#showChild(event);

  warn(message: string): void {
    if (this.#isReplaying) return;
    if (this.showsNotices) this.send({ sessionUpdate: "notice", severity: "warning", title: message });
    else this.#say("text", `${this.#endsInText ? "\n\n" : ""}helix: ${message}\n\n`);
    this.#endsInText = false;
  }

  #showOwn({ type, data, seq }: RunEvent): void {
    switch (type) {
      case "run.started":
      case "run.resumed":
        this.#endsInText = false;
        return;
      case "context.loaded":
        this.#workdir = data.workdir;
        return;
      case "user.message":
        if (data.source === "verify" || data.source === "test") this.#endVerify(false, data.text);
        // The editor has shown a live prompt itself.
        if (this.#isReplaying && ["user", "queue"].includes(data.source)) this.#say("user", data.text);
        return;
      case "text.delta":
        return this.#stream("text", data.text);
      case "reasoning.delta":
        return this.#stream("reasoning", data.text);
      case "model.retrying":
        this.#streamed.clear();
        return this.warn(`Trying again. ${data.reason}`);
      case "model.replied":
        for (const part of data.parts) {
          if (part.type !== "call" && !this.#streamed.has(part.type)) this.#stream(part.type, part.text, false);
        }
        return this.#streamed.clear();
      case "tool.started": {
        const call = new ShownCall(data, this.#workdir, this.#isReplaying ? undefined : this.runtime.secrets);
        this.#openCalls.set(data.call, call);
        return this.#update(call.started());
      }
      case "tool.finished": {
        const call = this.#openCalls.get(data.call);
        this.#openCalls.delete(data.call);
        return call && this.#update(call.finished(data));
      }
      case "agent.spawned":
        this.#spawnCalls.set(data.run, data.call);
        return;
      case "verify.started": {
        this.#endVerify(true);
        const toolCallId = this.#verifyCall = `verify-${seq}`;
        const title = `${data.check ?? "verify"} ${data.command}`;
        return this.#update({ sessionUpdate: "tool_call", toolCallId, title, kind: "execute", status: "in_progress" });
      }
      case "warning":
        return this.warn(data.message);
      case "run.finished":
        this.#streamed.clear();
        this.#endVerify(data.status === "completed", data.error?.message);
        return this.#endCalls();
    }
  }

  /** A sub-agent's latest step is shown in the call that is waiting for it. */
  #showChild({ run, type, data }: RunEvent): void {
    const toolCallId = this.#spawnCalls.get(run);
    if (type === "warning") this.warn(data.message);
    if (type !== "tool.started" || !toolCallId || !this.#openCalls.has(toolCallId)) return;
    this.send({ sessionUpdate: "tool_call_update", toolCallId, content: [textContent(data.title ?? data.name)] });
  }

  #stream(kind: "text" | "reasoning", text: string, isLive = true): void {
    const followsAnotherReply = kind === "text" && this.#endsInText && !this.#streamed.has(kind);
    if (text) this.#say(kind, followsAnotherReply ? `\n\n${text}` : text);
    if (isLive) this.#streamed.add(kind);
  }

  #say(kind: keyof typeof CHUNKS, text: string): void {
    this.#update({ sessionUpdate: CHUNKS[kind], content: { type: "text", text } });
  }

  #update(update: SessionUpdate): void {
    this.#endsInText = update.sessionUpdate === CHUNKS.text;
    this.send(update);
  }

  #endVerify(passed: boolean, output?: string): void {
    if (this.#verifyCall) this.#endCall(this.#verifyCall, passed, output ? [textContent(output)] : []);
    this.#verifyCall = undefined;
  }

  /** An editor would show the calls of a stopped turn as running for ever. */
  #endCalls(): void {
    this.#endVerify(false);
    for (const id of this.#openCalls.keys()) this.#endCall(id, false, [textContent("The turn was stopped.")]);
    this.#openCalls.clear();
  }

  #endCall(toolCallId: string, passed: boolean, content: ToolCallContent[]): void {
    this.#update({ sessionUpdate: "tool_call_update", toolCallId, status: passed ? "completed" : "failed", content });
  }
}
