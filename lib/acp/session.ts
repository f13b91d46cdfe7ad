import { isAbsolute } from "node:path";
import type { StopReason } from "@agentclientprotocol/sdk";
import { Failure, UsageError } from "../core/errors.ts";
import type { Skill } from "../core/project.ts";
import type { Outcome } from "../core/protocol/outcome.ts";
import { preview } from "../runtime/preview.ts";
import type { Turn, TurnOptions } from "../service/runs.ts";
import type { Scope } from "../service/scope.ts";
import type { Service } from "../service/service.ts";
import { cancelled } from "../store/cancel.ts";
import { notFound } from "../store/folders.ts";
import { readHead } from "../store/run-list.ts";
import { readEvents } from "../store/runs.ts";
import { isInside } from "../system/paths.ts";
import { KeyedMutex } from "../util/waiting.ts";
import type { Ending, SessionView } from "./editor.ts";
import { toRequestError } from "./errors.ts";
import { type EditorServer, type PromptBlock, promptText, toMcpServers } from "./input.ts";
import { promptWithKey, storePromptKey } from "./prompt-keys.ts";
import { Transcript } from "./transcript.ts";

/** The endings that the protocol has a word for, by their error's code. Any other is an error. */
const STOP_REASONS: Record<string, StopReason> = {
  max_steps: "max_turn_requests",
  max_tokens: "max_tokens",
  max_cost: "max_tokens",
  refused: "refusal",
};

export interface SessionRequest {
  cwd: string;
  mcpServers?: EditorServer[];
}

/** A prompt that the run has stored. */
interface Accepted {
  messageId: string;
  ended: Promise<Ending>;
}

/** One conversation in an editor. Its run is stored with the first prompt, and stays open between turns. */
export class Session<View extends SessionView> {
  readonly #transcript: Transcript;
  readonly #starts = new KeyedMutex<string>();
  #isStored = false;
  #turn = new AbortController();
  /** The latest turn, which the prompts that steer it share. */
  #latest?: { done: Promise<Outcome>; signal: AbortSignal; ended: Promise<Ending> };

  private constructor(
    private readonly service: Service,
    readonly view: View,
    readonly id: string,
    private readonly options: TurnOptions & { scope: Scope },
    readonly skills: Skill[],
  ) {
    this.#transcript = new Transcript(id, service.runtime, view);
  }

  static async open<View extends SessionView>(
    service: Service,
    view: View,
    id: string,
    request: SessionRequest,
  ): Promise<Session<View>> {
    if (!isAbsolute(request.cwd)) throw new UsageError("cwd: Give an absolute path.");
    const scope = service.scope.at(request.cwd);
    const mcpServers = toMcpServers(request.mcpServers ?? []);
    const { project } = await preview(service.runtime, scope.base, service.stopping);
    return new Session(service, view, id, { scope, mcpServers, keepOpen: true }, project.skills);
  }

  /** Throws unless a run with this id is stored, in the session's directory or below it. */
  requireStored(): void {
    const head = readHead(this.service.runtime.host, this.id);
    if (!head) throw notFound("run", this.id);
    if (!isInside(head.workdir, this.options.scope.base.place.workdir)) {
      throw new UsageError(`cwd: The session "${this.id}" belongs to ${head.workdir}.`);
    }
    this.#isStored = true;
  }

  replay(): void {
    this.#transcript.replay(readEvents(this.service.runtime.host, this.id));
  }

  /** Begins a turn. A prompt that comes during a turn steers that one, and ends with it. */
  prompt(blocks: PromptBlock[]): Promise<Accepted> {
    const { signal } = this.#turn;
    return this.#starts.run(this.id, () => this.#accept(promptText(blocks), signal));
  }

  /** Returns the prompt's id. If its key has come before, it only returns the id that it got then. */
  promptOnce(blocks: PromptBlock[], key: string): Promise<string> {
    const { host } = this.service.runtime;
    const { signal } = this.#turn;
    return this.#starts.run(this.id, async () => {
      const known = promptWithKey(host, this.id, key);
      if (known) return known;
      const { messageId } = await this.#accept(promptText(blocks), signal);
      storePromptKey(host, this.id, { key, messageId });
      return messageId;
    });
  }

  cancel(): void {
    this.#turn.abort(cancelled());
    this.#turn = new AbortController();
  }

  async close(): Promise<void> {
    this.cancel();
    await this.#starts.run(this.id, () => this.service.runs.close(this.id));
    await this.#latest?.ended;
  }

  async #accept(text: string, signal: AbortSignal): Promise<Accepted> {
    // A turn that is being cancelled would take the prompt and never act on it.
    if (this.#latest?.signal.aborted) await this.#latest.ended;
    const stored = this.#transcript.nextPrompt();
    const { done } = await this.#begin(text, signal);
    if (this.#latest?.done !== done) this.#latest = { done, signal, ended: this.#awaitEnd(done) };
    const { ended } = this.#latest;
    // A turn stores its prompt before all else, so one that ends first could not write to its log.
    const first = await Promise.race([stored, ended]);
    if (typeof first === "string") return { messageId: first, ended };
    throw "error" in first ? first.error : new Failure("internal", "The turn ended before its prompt was stored.");
  }

  async #awaitEnd(done: Promise<Outcome>): Promise<Ending> {
    let ending: Ending;
    try {
      ending = { stopReason: this.#stopReason(await done) };
    } catch (error) {
      ending = { error: toRequestError(this.service, error) };
    }
    this.view.turnEnded?.(ending);
    return ending;
  }

  async #begin(text: string, signal: AbortSignal): Promise<Turn> {
    const { id, service: { runs } } = this;
    const options = { ...this.options, signal, listener: this.#transcript.show };
    if (this.#isStored) return await runs.send(id, text, options);
    const turn = await runs.start(text, await options.scope.specFor({}, signal), { ...options, id });
    this.#isStored = true;
    return turn;
  }

  #stopReason({ status, error }: Outcome): StopReason {
    if (status === "completed") return "end_turn";
    if (status === "cancelled") return "cancelled";
    const { code, message } = error!;
    if (!STOP_REASONS[code]) throw new Failure(code, message);
    this.view.warn(message);
    return STOP_REASONS[code];
  }
}
