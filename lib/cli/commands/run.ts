import { isatty } from "node:tty";
import { Stop, UsageError } from "../../core/errors.ts";
import { exitCodeOf, hasAnswer } from "../../core/outcome.ts";
import type { Listener } from "../../core/protocol/events.ts";
import { RunService, type Turn } from "../../service/runs.ts";
import { orAbort } from "../../util/waiting.ts";
import type { Invocation } from "../arguments.ts";
import { cancellation } from "../cancellation.ts";
import { readNamedFileOrPipe, readStdin } from "../input.ts";
import { openRuntime } from "../open-runtime.ts";
import { settingsFrom, specFrom } from "../settings.ts";
import { Progress } from "../terminal/progress.ts";

export async function run(invocation: Invocation): Promise<number> {
  const runtime = openRuntime(invocation);
  const stopping = cancellation(invocation);
  const reporter = new RunReporter(invocation);
  const spec = await specFrom(invocation, runtime, stopping);
  const task = await readTask(invocation, stopping);
  const options = { id: invocation.text("id"), listener: reporter.show };
  const turn = await new RunService(runtime, { stopping }).start(task, spec, options);
  if (invocation.has("scratch")) invocation.terminal.err.line(`Scratch directory: ${spec.place.workdir}`);
  return reporter.follow(turn);
}

export async function resume(invocation: Invocation): Promise<number> {
  const [id = "", message] = invocation.operands;
  if (message?.trim() === "") throw new UsageError("The message is empty.");
  const runs = new RunService(openRuntime(invocation), { stopping: cancellation(invocation) });
  const reporter = new RunReporter(invocation);
  return reporter.follow(await runs.resume(id, settingsFrom(invocation), { message, listener: reporter.show }));
}

/** Prints a turn's progress on stderr, and on stdout its answer, its outcome or its events. */
class RunReporter {
  readonly #progress: Progress;

  constructor(private readonly invocation: Invocation) {
    invocation.exclusive("json", "events");
    this.#progress = new Progress(invocation.terminal.err);
  }

  show: Listener = (event) => {
    if (this.invocation.has("events")) this.invocation.terminal.out.json(event);
    this.#progress.show(event);
  };

  /** Waits for the turn to end, and returns the exit code. */
  async follow({ spec: { timeoutMs }, done }: Turn): Promise<number> {
    const { invocation } = this;
    const { out } = invocation.terminal;
    const printsEvents = invocation.has("events");
    const began = performance.now();
    if (timeoutMs) out.writer.stopWaiting(new Stop("limit", "timeout", "The time is up."), timeoutMs);
    if (!printsEvents) this.#progress.footer.show();
    const outcome = await done;
    this.#progress.footer.hide();
    if (invocation.has("json")) out.json(outcome);
    else if (!printsEvents && hasAnswer(outcome)) {
      out.writeForeign(`${outcome.output === undefined ? outcome.text.trimEnd() : JSON.stringify(outcome.output)}\n`);
    }
    this.#progress.finish(outcome, performance.now() - began);
    return exitCodeOf(outcome);
  }
}

async function readTask(invocation: Invocation, signal: AbortSignal): Promise<string> {
  const [operand] = invocation.operands;
  if (operand !== undefined && invocation.has("task-file")) {
    throw new UsageError("Give the task as an argument or with --task-file, not both.");
  }
  const fromFile = await orAbort(readNamedFileOrPipe(invocation, "task-file"), signal);
  const given = fromFile ?? (operand === "-" ? undefined : operand);
  if (given === undefined && operand !== "-" && isatty(0)) {
    throw new UsageError('Give a task: helix run "Fix the failing test"');
  }
  const piped = given === undefined || invocation.has("stdin") ? await orAbort(readStdin(), signal) : undefined;
  const task = [given?.trim(), piped?.trimEnd()].filter(Boolean).join("\n\n");
  if (!task) throw new UsageError('The task is empty. Give one: helix run "Fix the failing test"');
  return task;
}
