// Folds one agent's events into what its page shows.
import { fullText, replyText } from "../../core/message.ts";
import type { LiveEvents, MessageSource, RunEvent, StoredEvent } from "../../core/protocol/events.ts";
import type { InstructionRow } from "../../core/protocol/manifest.ts";
import type { Attachment } from "../../core/protocol/message.ts";
import type { Outcome } from "../../core/protocol/outcome.ts";
import type { RunSpec } from "../../core/protocol/spec.ts";
import { titleOf } from "../../core/tool.ts";

/** A tool call, or a check: a command, or the judge. */
export interface Step {
  kind: "call" | "check";
  title: string;
  startedAt: string;
  status: "running" | "passed" | "failed" | "interrupted";
  input?: unknown;
  output?: string;
  /** The sub-agent that it started. */
  child?: string;
}

export type Entry =
  | Step
  | { kind: "message"; text: string; source: MessageSource }
  | { kind: "reply"; text: string }
  | { kind: "aside"; title: string; text: string }
  | { kind: "warning"; text: string }
  | { kind: "end"; outcome: Outcome; at: string };

export class Transcript {
  readonly entries: Entry[] = [];
  spec?: RunSpec;
  startedAt?: string;
  /** How the last turn ended, unless another has begun. */
  outcome?: Outcome;
  /** The messages that the model will get when its step ends. */
  readonly waiting: string[] = [];
  /** The reply that is arriving. */
  draft = { text: "", reasoning: "" };
  retry?: LiveEvents["model.retrying"];

  /** When the agent last had all that it needs to ask its model. It is unset once the model has replied. */
  askedAt?: string;

  #manifest: InstructionRow[] = [];
  readonly #attached = new Map<string, Attachment>();
  readonly #calls = new Map<string, Step>();
  #check?: Step;

  /** Each turn's manifest lists a nested file as waiting, though one that was attached stays in the conversation. */
  get instructions(): InstructionRow[] {
    const rows = new Map(this.#manifest.map((row) => [row.path, row]));
    for (const { key: path, text } of this.#attached.values()) {
      rows.set(path, { path, status: "loaded", tokens: rows.get(path)?.tokens || Math.ceil(text.length / 4) });
    }
    return [...rows.values()];
  }

  add(event: RunEvent): void {
    if (event.seq !== undefined) return this.#addStored(event);
    if (event.type === "model.retrying") {
      this.dropLiveEvents();
      this.retry = event.data;
      return;
    }
    this.retry = undefined;
    this.draft[event.type === "text.delta" ? "text" : "reasoning"] += event.data.text;
  }

  dropLiveEvents(): void {
    this.draft = { text: "", reasoning: "" };
    this.retry = undefined;
  }

  #addStored({ type, data, at }: StoredEvent): void {
    if (type === "user.message" || type === "tool.finished") this.askedAt = at;
    if (type === "model.replied" || type === "run.finished") this.askedAt = undefined;
    switch (type) {
      case "run.started":
      case "run.resumed":
        this.startedAt ??= at;
        [this.spec, this.outcome] = [data.spec, undefined];
        return this.#interruptSteps();
      case "context.loaded":
        this.#manifest = data.instructions;
        return;
      case "message.blocked": {
        // The turn then ends with the hook's reason.
        const text = this.waiting.shift();
        return void (text && this.entries.push({ kind: "aside", title: "A hook refused a message", text }));
      }
      case "message.queued":
        return void this.waiting.push(data.text);
      case "user.message":
        if (data.source === "queue") this.waiting.shift();
        this.#attach(data.attachments);
        if (this.#check && (this.#check.child ? ["judge"] : ["verify", "test"]).includes(data.source)) {
          return this.#endCheck("failed", data.text);
        }
        this.#endCheck("passed");
        return void this.entries.push({ kind: "message", text: data.text, source: data.source });
      case "model.replied": {
        this.dropLiveEvents();
        const reasoning = data.parts.map((part) => part.type === "reasoning" ? part.text : "").join("").trim();
        const text = replyText(data.parts);
        if (reasoning) this.entries.push({ kind: "aside", title: "Reasoning", text: reasoning });
        if (text.trim()) this.entries.push({ kind: "reply", text });
        return;
      }
      case "tool.started": {
        const title = data.title ?? titleOf(data.name, data.input);
        const step: Step = { kind: "call", title, startedAt: at, status: "running", input: data.input };
        this.#calls.set(data.call, step);
        return void this.entries.push(step);
      }
      case "tool.finished": {
        this.#attach(data.attachments);
        const step = this.#calls.get(data.call);
        const result = {
          status: data.isError ? "failed" : "passed",
          output: fullText({ role: "user", ...data }),
        } as const;
        // A call that was refused has a result and no start.
        if (step) Object.assign(step, result);
        else this.entries.push({ kind: "call", title: data.name, startedAt: at, ...result });
        return;
      }
      case "agent.spawned":
        return void Object.assign(this.#calls.get(data.call) ?? {}, { child: data.run });
      case "verify.started":
        // Only on the base is a check run again, and then because it failed.
        this.#endCheck(this.#check?.title === data.command && data.check === "test" ? "failed" : "passed");
        this.#check = { kind: "check", title: data.command, startedAt: at, status: "running" };
        return void this.entries.push(this.#check);
      case "judge.started":
        this.#endCheck("passed");
        this.#check = { kind: "check", title: "the judge", startedAt: at, status: "running", child: data.run };
        return void this.entries.push(this.#check);
      case "project.switched":
        this.#attached.clear();
        return void this.entries.push({ kind: "aside", title: `Switched to ${data.project}`, text: data.workdir });
      case "history.compacted": {
        const text = data.summary ?? "Old tool output was dropped.";
        return void this.entries.push({ kind: "aside", title: "The history was compacted", text });
      }
      case "warning":
        return void this.entries.push({ kind: "warning", text: data.message });
      case "run.finished":
        if (data.status === "completed") this.#endCheck("passed");
        if (data.error && /^((base|test|verify)_failed|judge_.*)$/.test(data.error.code)) {
          // A verdict that another job has paid for has no step, so the check before it must not take the blame.
          if (data.error.code.startsWith("judge_") && !this.#check?.child) this.#endCheck("passed");
          this.#endCheck("failed", data.error.message);
        }
        this.#interruptSteps();
        this.outcome = data;
        return void this.entries.push({ kind: "end", outcome: data, at });
    }
  }

  #attach(attachments: Attachment[] = []): void {
    for (const attachment of attachments) this.#attached.set(attachment.key, attachment);
  }

  /** A check has no event for its end, so what follows it tells how it went. */
  #endCheck(status: Step["status"], output?: string): void {
    if (this.#check) Object.assign(this.#check, { status, output });
    this.#check = undefined;
  }

  #interruptSteps(): void {
    this.dropLiveEvents();
    this.#endCheck("interrupted");
    for (const step of this.#calls.values()) if (step.status === "running") step.status = "interrupted";
  }
}
