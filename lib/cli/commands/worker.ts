import { asStop, UsageError } from "../../core/errors.ts";
import { exitCodeOf } from "../../core/outcome.ts";
import { serveQueue } from "../../fleet/queue/worker.ts";
import { checkJobSettings } from "../../fleet/workers.ts";
import { checkModel, withModel } from "../../runtime/preflight.ts";
import type { Invocation } from "../arguments.ts";
import { cancellation } from "../cancellation.ts";
import { openWithQueue } from "../queue-url.ts";
import { settingsFrom } from "../settings.ts";
import { cell } from "../terminal/format.ts";

const DEFAULT_CONCURRENCY = 4;
const DEFAULT_LEASE_MS = 30_000;

export async function worker(invocation: Invocation): Promise<number> {
  const { runtime, queue } = openWithQueue(invocation);
  if (!queue) throw new UsageError("Give the queue: helix worker --queue redis://HOST:6379");
  const { concurrency = DEFAULT_CONCURRENCY, ...settings } = runtime.withMode(settingsFrom(invocation));
  // A worker that cannot reach a model would take every job and fail it.
  await checkJobSettings(runtime, settings);
  await checkModel(runtime, withModel(runtime, settings));

  const leaseMs = invocation.duration("lease", 500) ?? DEFAULT_LEASE_MS;
  const say = (line: string): void => invocation.terminal.err.line(cell(line, 500));
  const signal = cancellation(invocation);
  await serveQueue(runtime, { url: queue, concurrency, leaseMs, settings, say }, signal);
  const stop = asStop(signal.reason);
  return exitCodeOf({ status: stop.status, error: stop });
}
