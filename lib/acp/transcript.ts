// Turns a run's events into what an editor draws. Live events and stored ones take the same path.
import type { Listener, RunEvent, StoredEvent } from "../core/protocol/events.ts";
import type { Runtime } from "../runtime/runtime.ts";
import type { Chunk, SessionView } from "./editor.ts";
import { ShownCall, textContent } from "./tool-calls.ts";

export class Transcript {
  #workdir = "";
  #isReplaying = false;
  /** The stored event that the reply under way follows, which gives the reply an id that a replay finds again. */
  #replyAfter = 0;
  /** Which parts of the reply under way have been begun. */
  readonly #begun = new Set<Chunk["kind"]>();
  readonly #openCalls = new Map<string, ShownCall>();
  /** The call that spawned each sub-agent. */
  readonly #spawnCalls = new Map<string, string>();
  #verifyCall?: string;
  #onPrompt?: (id: string) => void;

  constructor(private readonly run: string, private readonly runtime: Runtime, private readonly view: SessionView) {}

  replay(events: StoredEvent[]): void {
    this.#isReplaying = true;
    events.forEach(this.show);
    this.#endCalls();
    this.#isReplaying = false;
  }

  /** Resolves with the id of the next prompt that the run stores. */
  nextPrompt(): Promise<string> {
    return new Promise((resolve) => this.#onPrompt = resolve);
  }

  show: Listener = (event) => event.run === this.run ? this.#showOwn(event) : this.#showChild(event);

  #showOwn({ type, data, seq }: RunEvent): void {
    switch (type) {
      case "run.started":
        return this.#showPrompt(seq, data.task);
      case "message.queued":
        return this.#showPrompt(seq, data.text);
      case "run.resumed":
        return this.#nextReply(seq);
      case "context.loaded":
        this.#workdir = data.workdir;
        return;
      case "user.message":
        if (data.source === "verify" || data.source === "test") this.#endVerify(false, data.text);
        return;
      case "text.delta":
        return this.#say("text", data.text);
      case "reasoning.delta":
        return this.#say("reasoning", data.text);
      case "model.retrying":
        this.#begun.clear();
        return this.#warn(`Trying again. ${data.reason}`);
      case "model.replied": {
        const streamed = new Set(this.#begun);
        for (const part of data.parts) {
          if (part.type !== "call" && !streamed.has(part.type)) this.#say(part.type, part.text);
        }
        return this.#nextReply(seq);
      }
      case "tool.started": {
        const call = new ShownCall(data, this.#workdir, this.#isReplaying ? undefined : this.runtime.secrets);
        this.#openCalls.set(data.call, call);
        return this.view.callStarted(call.started());
      }
      case "tool.finished": {
        const call = this.#openCalls.get(data.call);
        this.#openCalls.delete(data.call);
        return call && this.view.callChanged(data.call, [call.result(data)], data.isError ? "failed" : "completed");
      }
      case "agent.spawned":
        this.#spawnCalls.set(data.run, data.call);
        return;
      case "verify.started": {
        this.#endVerify(true);
        const toolCallId = this.#verifyCall = `verify-${seq}`;
        return this.view.callStarted({
          toolCallId,
          title: `${data.check ?? "verify"} ${data.command}`,
          kind: "execute",
        });
      }
      case "warning":
        return this.#warn(data.message);
      case "run.finished":
        this.#endVerify(data.status === "completed", data.error?.message);
        return this.#endCalls();
    }
  }

  /** A sub-agent's latest step is shown in the call that is waiting for it. */
  #showChild({ run, type, data }: RunEvent): void {
    const toolCallId = this.#spawnCalls.get(run);
    if (type === "warning") this.#warn(data.message);
    if (type !== "tool.started" || !toolCallId || !this.#openCalls.has(toolCallId)) return;
    this.view.callChanged(toolCallId, [textContent(data.title ?? data.name)]);
  }

  #showPrompt(seq: number, text: string): void {
    const id = `prompt-${seq}`;
    this.view.prompt(id, text, this.#isReplaying);
    this.#onPrompt?.(id);
  }

  #say(kind: Chunk["kind"], text: string): void {
    if (!text) return;
    this.view.chunk({ kind, id: `${kind}-${this.#replyAfter}`, text, isFirst: !this.#begun.has(kind) });
    this.#begun.add(kind);
  }

  #nextReply(seq: number): void {
    this.#replyAfter = seq;
    this.#begun.clear();
  }

  #warn(message: string): void {
    if (!this.#isReplaying) this.view.warn(message);
  }

  #endVerify(passed: boolean, output?: string): void {
    const content = output ? [textContent(output)] : [];
    if (this.#verifyCall) this.view.callChanged(this.#verifyCall, content, passed ? "completed" : "failed");
    this.#verifyCall = undefined;
  }

  /** An editor would show the calls of a stopped turn as running for ever. */
  #endCalls(): void {
    this.#endVerify(false);
    for (const id of this.#openCalls.keys()) {
      this.view.callChanged(id, [textContent("The turn was stopped.")], "cancelled");
    }
    this.#openCalls.clear();
  }
}
