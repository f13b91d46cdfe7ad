import { Stop } from "../core/errors.ts";
import type { Invocation } from "./arguments.ts";

type Signal = "SIGINT" | "SIGTERM";

export function stoppedBy(signal: Signal): Stop {
  return new Stop("cancelled", signal.toLowerCase(), `Stopped by ${signal}.`);
}

/** Returns a signal that fires on SIGINT or SIGTERM, or when the output cannot be written. A second signal ends helix at once. */
export function cancellation(
  { terminal }: Invocation,
  signals: Signal[] = ["SIGINT", "SIGTERM"],
): AbortSignal {
  const controller = new AbortController();
  for (const name of signals) {
    process.on(name, () => {
      if (controller.signal.aborted) {
        for (const { writer } of [terminal.out, terminal.err]) writer.flush();
        process.exit(name === "SIGINT" ? 130 : 143);
      }
      controller.abort(stoppedBy(name));
      terminal.out.writer.stopWaiting(stoppedBy(name));
    });
  }
  terminal.out.writer.onFailure = () =>
    controller.abort(new Stop("failed", "output_closed", "The output could not be written."));
  return controller.signal;
}
