// The commands that act on finished jobs and their pull requests.
import { UsageError } from "../../core/errors.ts";
import type { CommandOutcome } from "../../fleet/commands/open.ts";
import { mergeCommand, syncCommand } from "../../fleet/commands/pulls.ts";
import { startRevert } from "../../fleet/commands/revert.ts";
import { deliverCommand, rejectCommand, reviseCommand } from "../../fleet/commands/review.ts";
import { watchFleet } from "../../fleet/commands/watch.ts";
import type { MergeOptions } from "../../fleet/job/decision.ts";
import { describePulls } from "../../fleet/report/report.ts";
import type { MergeMethod } from "../../forge/forge.ts";
import type { Invocation } from "../arguments.ts";
import { jobsOrAll, pullOptionsFrom } from "../fleet-input.ts";
import { FleetSession } from "../fleet-session.ts";

const DEFAULT_EVERY_MS = 5 * 60_000;

export function deliver(invocation: Invocation): Promise<number> {
  const options = { pr: pullOptionsFrom(invocation), publish: invocation.text("publish")?.trim() };
  const command = deliverCommand(invocation.list("job"), options, invocation.has("reviewed"));
  return new FleetSession(invocation).run(invocation.operands[0]!, command);
}

export function revise(invocation: Invocation): Promise<number> {
  const [id = "", message = ""] = invocation.operands;
  if (!message.trim()) throw new UsageError("The message is empty.");
  return new FleetSession(invocation).run(id, reviseCommand(jobsOrAll(invocation), message.trim()));
}

export function reject(invocation: Invocation): Promise<number> {
  return new FleetSession(invocation).run(
    invocation.operands[0]!,
    rejectCommand(jobsOrAll(invocation), invocation.text("reason")?.trim()),
  );
}

export async function revert(invocation: Invocation): Promise<number> {
  const session = new FleetSession(invocation);
  const id = invocation.operands[0]!;
  const queue = session.queueFor(id);
  const { done } = await startRevert(session.runtime.host, id, jobsOrAll(invocation), (fleet, command) => {
    return Promise.resolve({ done: session.follow(fleet, command, { queue }) });
  });
  return session.conclude(await done);
}

export function merge(invocation: Invocation): Promise<number> {
  invocation.exclusive("dry-run", "continue");
  const extras = { dryRun: invocation.has("dry-run"), goesOn: invocation.has("continue") };
  const command = mergeCommand(invocation.list("job"), mergeOptionsFrom(invocation), extras);
  return new FleetSession(invocation).run(invocation.operands[0]!, command);
}

export async function sync(invocation: Invocation): Promise<number> {
  const needs = {
    "every": "watch",
    "method": "merge",
    "no-checks": "merge",
    "no-review": "merge",
    "reviewed": "merge",
  };
  for (const [flag, other] of Object.entries(needs)) {
    if (invocation.has(flag) && !invocation.has(other)) throw new UsageError(`--${flag} needs --${other}.`);
  }
  const session = new FleetSession(invocation);
  const id = invocation.operands[0]!;
  const named = invocation.list("job");
  const command = syncCommand(named, invocation.has("merge") && mergeOptionsFrom(invocation));
  if (!invocation.has("watch")) return session.run(id, command);

  let shown = "";
  const pass = async (signal: AbortSignal): Promise<CommandOutcome> => {
    const outcome = await session.follow(id, command, { signal });
    const counts = describePulls(outcome.report);
    if (counts !== shown) invocation.terminal.err.line(`${new Date().toTimeString().slice(0, 5)} ${counts}`);
    shown = counts;
    return outcome;
  };
  const everyMs = invocation.duration("every", 1000) ?? DEFAULT_EVERY_MS;
  return session.conclude(await watchFleet(session.runtime.host, id, { everyMs, named, pass }, session.signal));
}

function mergeOptionsFrom(invocation: Invocation): MergeOptions {
  const method = invocation.text("method") as MergeMethod | undefined;
  return {
    method,
    limit: invocation.count("limit"),
    noChecks: invocation.has("no-checks"),
    noReview: invocation.has("no-review"),
    reviewed: invocation.has("reviewed"),
  };
}
