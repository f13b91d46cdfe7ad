import { UsageError } from "../core/errors.ts";
import type { Fleet } from "../fleet/fleet.ts";
import { messageOf } from "../util/errors.ts";

const MAX_FLEETS = 16;

/** The fleets that this server runs. */
export class FleetPool {
  readonly #running = new Set<Promise<unknown>>();

  constructor(private readonly stopping: AbortSignal, private readonly say: (line: string) => void) {}

  /** Returns the id of the fleet that `open` gives, and runs it in the background. */
  async admit(open: () => Promise<Fleet>): Promise<string> {
    if (this.stopping.aborted) throw new UsageError("The server is stopping.", "busy");
    if (this.#running.size >= MAX_FLEETS) {
      throw new UsageError(`${MAX_FLEETS} fleets are running. Try again later.`, "busy");
    }
    const opened = open();
    const ended: Promise<unknown> = opened.then(
      (fleet) =>
        fleet.run(this.stopping).catch((error) =>
          this.say(`The fleet ${fleet.log.state.fleet} stopped: ${messageOf(error)}`)
        ),
      () => {},
    ).finally(() => this.#running.delete(ended));
    this.#running.add(ended);
    return (await opened).log.state.fleet;
  }

  async stopped(): Promise<void> {
    await Promise.all(this.#running);
  }
}
