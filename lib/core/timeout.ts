import { formatDuration, MAX_TIMER_MS } from "../util/duration.ts";
import { Stop } from "./errors.ts";

/** When `--timeout` runs out. */
export interface Deadline {
  /** In milliseconds since the epoch. */
  endsAt: number;
  totalMs: number;
}

/** Runs `work` under a signal that also fires, as a limit, when `--timeout` has passed. */
export async function withTimeout<T>(
  signal: AbortSignal,
  ms: number | undefined,
  work: (signal: AbortSignal, deadline?: Deadline) => Promise<T>,
): Promise<T> {
  const clock = new AbortController();
  const timeUp = (): void => clock.abort(timeIsUp(ms!));
  const timer = ms === undefined ? undefined : setTimeout(timeUp, Math.min(ms, MAX_TIMER_MS));
  const deadline = ms === undefined ? undefined : { endsAt: Date.now() + ms, totalMs: ms };
  try {
    return await work(AbortSignal.any([signal, clock.signal]), deadline);
  } finally {
    clearTimeout(timer);
  }
}

export function timeIsUp(ms: number): Stop {
  return new Stop("limit", "timeout", `It took the ${formatDuration(ms)} that --timeout allows.`);
}
