import { join } from "node:path";
import { Stop } from "../../core/errors.ts";
import { exitCodeOf } from "../../core/outcome.ts";
import type { RunEvent } from "../../core/protocol/events.ts";
import type { Manifest } from "../../core/protocol/manifest.ts";
import type { Outcome } from "../../core/protocol/outcome.ts";
import type { RunSpec } from "../../core/protocol/spec.ts";
import { NO_USAGE } from "../../core/usage.ts";
import { remember } from "../../project/memory.ts";
import { checkHooks } from "../../runtime/check-hooks.ts";
import { checkModel, withModel } from "../../runtime/preflight.ts";
import { preview } from "../../runtime/preview.ts";
import type { Run } from "../../runtime/run.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { RunService } from "../../service/runs.ts";
import { newId } from "../../store/folders.ts";
import { messageOf } from "../../util/errors.ts";
import { unknownName } from "../../util/suggest.ts";
import { plural } from "../../util/text.ts";
import type { Invocation } from "../arguments.ts";
import { cancellation, stoppedBy } from "../cancellation.ts";
import { openRuntime } from "../open-runtime.ts";
import { specFrom } from "../settings.ts";
import { formatUsage, projectContextLine } from "../terminal/format.ts";
import { LineInput } from "../terminal/line-input.ts";
import { drawManifest, ownFiles } from "../terminal/manifest-view.ts";
import { Progress } from "../terminal/progress.ts";
import { sanitize } from "../terminal/streams.ts";

const HELP = `/context         what the model is given
/reload-context  read it all again
/remember TEXT   add to this project's memory
/cost            tokens and cost so far
/SKILL ARGS      use a skill
:q               leave`;

const COMMANDS = ["/context", "/reload-context", "/remember", "/cost", "/help"];

export async function chat(invocation: Invocation): Promise<number> {
  const runtime = openRuntime(invocation);
  const ended = cancellation(invocation, ["SIGTERM"]);
  const spec = { ...await specFrom(invocation, runtime, ended), gitContext: true };
  const conversation = new Conversation(invocation, runtime, spec, ended);
  await conversation.load();

  const input = new LineInput(invocation.terminal.err, join(runtime.host.home, "history"));
  input.onInterrupt = () => conversation.interrupt();
  input.completions = () => conversation.commands;
  const interrupted = new AbortController();
  process.on("SIGINT", () => {
    if (conversation.interrupt()) return;
    interrupted.abort(stoppedBy("SIGINT"));
    invocation.terminal.out.writer.stopWaiting(stoppedBy("SIGINT"));
  });
  const signal = AbortSignal.any([ended, interrupted.signal]);
  try {
    for (let line; (line = await input.next(signal)) !== undefined && line !== ":q";) {
      if (line) await conversation.handle(line);
      signal.throwIfAborted();
    }
  } finally {
    input.close();
    await conversation.close();
  }
  return conversation.exitCode;
}

/** A run with many turns. It starts with the first message. */
class Conversation {
  readonly #progress: Progress;
  #context!: Awaited<ReturnType<typeof preview>>;
  readonly #runs: RunService;
  readonly #id: string;
  #last?: Outcome;
  #turn?: AbortController;
  #midLine = false;

  constructor(
    private readonly invocation: Invocation,
    private readonly runtime: Runtime,
    private readonly spec: RunSpec,
    private readonly ended: AbortSignal,
  ) {
    this.#progress = new Progress(invocation.terminal.err, true);
    this.#runs = new RunService(runtime, { stopping: ended });
    this.#id = invocation.text("id") ?? newId();
  }

  get #run(): Run | undefined {
    return this.#runs.openRun(this.#id);
  }

  /** The exit code of the last turn, unless the user cancelled it and carried on. */
  get exitCode(): number {
    return this.#last && this.#last.status !== "cancelled" ? exitCodeOf(this.#last) : 0;
  }

  /** The chat's own commands, and one for each skill. */
  get commands(): string[] {
    return [...COMMANDS, ...this.#manifest.skills.map(({ name }) => `/${name}`)];
  }

  /** The manifest that was last read, unless the run has since switched to another project. */
  get #manifest(): Manifest {
    const running = this.#run?.workspaces.manifest;
    return running && running.workdir !== this.spec.place.workdir ? running : this.#context.manifest;
  }

  async load(): Promise<void> {
    const { runtime, spec } = this;
    this.#context = await preview(runtime, spec, this.ended);
    const { project } = this.#context;
    await checkModel(runtime, withModel(runtime, spec, project));
    checkHooks(runtime, { spec, origin: project, project });
    this.#run?.workspaces.reload(project);
    this.invocation.terminal.err.line(projectContextLine(this.#context.manifest.projectChars));
  }

  interrupt(): boolean {
    this.#turn?.abort(new Stop("cancelled", "sigint", "The turn was cancelled."));
    return this.#turn !== undefined;
  }

  async close(): Promise<void> {
    await this.#runs.closeAll();
  }

  async handle(line: string): Promise<void> {
    const { err } = this.invocation.terminal;
    const [, command, text = ""] = /^(\/[\w:.-]+)(?:\s+([^]*))?$/.exec(line) ?? [];
    if (command && COMMANDS.includes(command)) {
      // A command that fails must not end the conversation.
      await this.#runCommand(command, text).catch((error) => err.line(`helix: ${sanitize(messageOf(error))}`));
    } else if (command && !this.commands.includes(command)) {
      err.line(`${sanitize(unknownName("command", command, this.commands))} /help lists them, and :q leaves.`);
    } else await this.#takeTurn(line);
  }

  async #runCommand(command: string, text: string): Promise<void> {
    const { out, err } = this.invocation.terminal;
    const { host } = this.runtime;
    switch (command) {
      case "/context": {
        const project = this.#manifest === this.#context.manifest
          ? this.#context.project
          : this.#run!.workspaces.current.project;
        return out.line(drawManifest(this.#manifest, out, ownFiles(host, project)));
      }
      case "/reload-context":
        return await this.load();
      case "/cost":
        return out.line(`${plural(this.#last?.steps ?? 0, "step")}, ${formatUsage(this.#last?.usage ?? NO_USAGE)}`);
      case "/remember":
        if (!text) return err.line("Say what: /remember TEXT");
        err.line(`Saved to ${sanitize(remember(host, this.#run?.state.place ?? this.spec.place, text))}`);
        return await this.#rereadMemory();
      default:
        return out.line(HELP);
    }
  }

  /** Gives the next turn the new memory. The instruction files stay as they were read. */
  async #rereadMemory(): Promise<void> {
    const { memory } = (await preview(this.runtime, this.spec, this.ended)).project;
    this.#context.project = { ...this.#context.project, memory };
    this.#run?.workspaces.reload(this.#context.project);
  }

  async #takeTurn(text: string): Promise<void> {
    const began = performance.now();
    this.#turn = new AbortController();
    const options = { listener: (event: RunEvent) => this.#show(event), signal: this.#turn.signal, keepOpen: true };
    const { done } = this.#run
      ? await this.#runs.send(this.#id, text, options)
      : await this.#runs.start(text, this.spec, { ...options, id: this.#id, project: this.#context.project });
    this.#last = await done;
    this.#turn = undefined;
    this.#progress.finish(this.#last, performance.now() - began);
  }

  #show(event: RunEvent): void {
    const { out } = this.invocation.terminal;
    const { footer } = this.#progress;
    if (event.run !== this.#id) {
      // A background sub-agent must not write into the middle of a streaming answer.
      return this.#midLine && event.type !== "run.started" && event.type !== "run.finished"
        ? undefined
        : this.#progress.show(event);
    }
    if (event.type === "text.delta") {
      if (!this.#midLine) footer.hide();
      this.#midLine = true;
      return out.writeForeign(event.data.text);
    }
    if (this.#midLine) out.line();
    this.#midLine = false;
    footer.show();
    this.#progress.show(event);
  }
}
