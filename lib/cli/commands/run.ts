import { isatty } from "node:tty";
import { Stop, UsageError } from "../../core/errors.ts";
import type { Host } from "../../core/host.ts";
import { exitCodeOf } from "../../core/outcome.ts";
import type { Listener } from "../../core/protocol/events.ts";
import type { Outcome } from "../../core/protocol/outcome.ts";
import type { Run } from "../../runtime/run.ts";
import { resumeRun, startRun } from "../../runtime/start.ts";
import { cancellable } from "../../store/cancel.ts";
import { folderOf, journalOf } from "../../store/folders.ts";
import { readLastEntry } from "../../store/journal.ts";
import { orAbort } from "../../util/waiting.ts";
import type { Invocation } from "../arguments.ts";
import { cancellation } from "../cancellation.ts";
import { readNamedFileOrPipe, readStdin } from "../input.ts";
import { openRuntime } from "../open-runtime.ts";
import { settingsFrom, specFrom } from "../settings.ts";
import { Progress } from "../terminal/progress.ts";

export async function run(invocation: Invocation): Promise<number> {
  const runtime = openRuntime(invocation);
  const signal = cancellation(invocation);
  const { listener, complete } = reporter(invocation);
  const spec = await specFrom(invocation, runtime, signal);
  const task = await readTask(invocation, signal);
  const run = await startRun(runtime, task, spec, { id: invocation.text("id"), listener });
  if (invocation.has("scratch")) invocation.terminal.err.line(`Scratch directory: ${spec.place.workdir}`);
  return complete(run, () => turnOf(runtime.host, run, signal));
}

export async function resume(invocation: Invocation): Promise<number> {
  const [id = "", message] = invocation.operands;
  if (message?.trim() === "") throw new UsageError("The message is empty.");
  const runtime = openRuntime(invocation);
  const signal = cancellation(invocation);
  const { listener, complete } = reporter(invocation);
  const changes = settingsFrom(invocation);
  const run = await resumeRun(runtime, id, changes, { listener });
  const { outcome, queued } = run.state;
  const hasWork = outcome?.status !== "completed" || message || queued.length || changes.verify || changes.outputSchema;
  return complete(run, () => {
    if (hasWork) return turnOf(runtime.host, run, signal, message);
    listener(readLastEntry(journalOf(runtime.host, "run", id))!);
    return Promise.resolve(outcome);
  });
}

/** A turn that the API and the dashboard can cancel too. */
function turnOf(host: Host, run: Run, signal: AbortSignal, message?: string): Promise<Outcome> {
  return cancellable(folderOf(host, "run", run.state.run), signal, (signal) => run.turn(signal, message));
}

/** Progress on stderr, and on stdout the answer, the outcome or the events. */
function reporter(
  invocation: Invocation,
): { listener: Listener; complete(run: Run, turn: () => Promise<Outcome>): Promise<number> } {
  invocation.exclusive("json", "events");
  const { out, err } = invocation.terminal;
  const progress = new Progress(err);
  const printsEvents = invocation.has("events");
  return {
    listener(event) {
      if (printsEvents) out.json(event);
      progress.show(event);
    },
    async complete(run, turn) {
      const began = performance.now();
      const { timeoutMs } = run.spec;
      if (timeoutMs) out.writer.stopWaiting(new Stop("limit", "timeout", "The time is up."), timeoutMs);
      if (!printsEvents) progress.footer.show();
      const outcome = await turn().finally(() => run.close());
      progress.footer.hide();
      if (invocation.has("json")) out.json(outcome);
      else if (!printsEvents && outcome.status === "completed") {
        out.writeForeign(`${outcome.output === undefined ? outcome.text.trimEnd() : JSON.stringify(outcome.output)}\n`);
      }
      progress.finish(outcome, performance.now() - began);
      return exitCodeOf(outcome);
    },
  };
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
