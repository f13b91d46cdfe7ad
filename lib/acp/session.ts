import { isAbsolute } from "node:path";
import type { ContentBlock, McpServer, PromptResponse, SessionUpdate, StopReason } from "@agentclientprotocol/sdk";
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
import { promptText, toMcpServers } from "./input.ts";
import { Transcript } from "./transcript.ts";

/** The endings that the protocol has a word for, by their error's code. Any other is an error. */
const STOP_REASONS: Record<string, StopReason> = {
  max_steps: "max_turn_requests",
  max_tokens: "max_tokens",
  max_cost: "max_tokens",
  refused: "refusal",
};

export interface Editor {
  showsNotices: boolean;
  update(sessionId: string, update: SessionUpdate): void;
}

export interface SessionRequest {
  cwd: string;
  mcpServers?: McpServer[];
}

/** One conversation in an editor. Its run is stored with the first prompt, and stays open between turns. */
export class Session {
  readonly #transcript: Transcript;
  readonly #starts = new KeyedMutex<string>();
  #isStored = false;
  #turn = new AbortController();

  private constructor(
    private readonly service: Service,
    private readonly editor: Editor,
    private readonly id: string,
    private readonly options: TurnOptions & { scope: Scope },
    private readonly skills: Skill[],
  ) {
    const send = (update: SessionUpdate): void => editor.update(id, update);
    this.#transcript = new Transcript(id, service.runtime, send, editor.showsNotices);
  }

  static async open(service: Service, editor: Editor, id: string, request: SessionRequest): Promise<Session> {
    if (!isAbsolute(request.cwd)) throw new UsageError("cwd: Give an absolute path.");
    const scope = service.scope.at(request.cwd);
    const mcpServers = toMcpServers(request.mcpServers ?? []);
    const { project } = await preview(service.runtime, scope.base, service.stopping);
    return new Session(service, editor, id, { scope, mcpServers, keepOpen: true }, project.skills);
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

  offerCommands(): void {
    const availableCommands = this.skills
      .map(({ name, description }) => ({ name, description, input: { hint: "arguments" } }));
    this.editor.update(this.id, { sessionUpdate: "available_commands_update", availableCommands });
  }

  /** Takes a turn. A prompt that comes during a turn steers that one, and ends with it. */
  async prompt(blocks: ContentBlock[], withdrawn: AbortSignal): Promise<PromptResponse> {
    const text = promptText(blocks);
    const { signal } = this.#turn;
    withdrawn.addEventListener("abort", () => this.cancel());
    const { done } = await this.#starts.run(this.id, () => this.#begin(text, signal));
    return { stopReason: this.#stopReason(await done) };
  }

  cancel(): void {
    this.#turn.abort(cancelled());
    this.#turn = new AbortController();
  }

  async close(): Promise<void> {
    this.cancel();
    await this.#starts.run(this.id, () => this.service.runs.close(this.id));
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
    this.#transcript.warn(message);
    return STOP_REASONS[code];
  }
}
