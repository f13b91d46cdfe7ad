import { formatDuration, MAX_TIMER_MS } from "../util/duration.ts";
import { Stop } from "./errors.ts";

/** Runs `work` under a signal that also fires, as a limit, when `--timeout` has passed. */
export async function withTimeout<T>(
  signal: AbortSignal,
  ms: number | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const clock = new AbortController();
  const timeUp = (): void =>
    clock.abort(new Stop("limit", "timeout", `It took the ${formatDuration(ms!)} that --timeout allows.`));
  const timer = ms === undefined ? undefined : setTimeout(timeUp, Math.min(ms, MAX_TIMER_MS));
  try {
    return await work(AbortSignal.any([signal, clock.signal]));
  } finally {
    clearTimeout(timer);
  }
}
