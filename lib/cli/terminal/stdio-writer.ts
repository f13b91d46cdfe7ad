import { constants, fstatSync, openSync, writeSync } from "node:fs";
import { Stop } from "../../core/errors.ts";
import { attempt, errnoOf } from "../../util/errors.ts";

const RETRY_MS = 5;
/** After `stopWaiting`, a reader that takes nothing for this long is given up on. */
const GRACE_MS = 2000;
/** Any pipe holds this much without a reader. */
const SURE_TO_FIT_BYTES = 4096;

/** Writes to a descriptor without ever blocking, since that would also stop timers and signal handlers. */
export class StdioWriter {
  /** Why writing failed, once it has. Later writes are dropped. */
  failure?: Stop;
  onFailure?: () => void;
  /** Tells one pipe or socket from another. Files and terminals have none. */
  readonly pipeId?: string;
  readonly #fd: number;
  readonly #pending: Buffer[] = [];
  #bytesUntilItMayBlock = Infinity;
  #draining?: Promise<void>;
  #wroteAt = 0;
  #deadline: { until: number; reason?: Stop } = { until: Infinity };

  constructor(fd: 1 | 2) {
    const stats = attempt(() => fstatSync(fd));
    this.#fd = fd;
    if (!stats?.isFIFO() && !stats?.isSocket()) return;
    this.pipeId = `${stats.dev}:${stats.ino}`;
    // Other programs may share the descriptor and expect it to block, so helix opens its own where it can.
    const own = attempt(() => openSync(`/proc/self/fd/${fd}`, constants.O_WRONLY | constants.O_NONBLOCK));
    if (own === undefined) this.#bytesUntilItMayBlock = SURE_TO_FIT_BYTES;
    else this.#fd = own;
  }

  write(bytes: Buffer): void {
    if (this.failure) return;
    if ((this.#bytesUntilItMayBlock -= bytes.length) < 0) {
      // Bun has no fcntl, but makes a descriptor non-blocking when it opens a writer on it.
      attempt(() => Bun.file(this.#fd).writer());
      this.#bytesUntilItMayBlock = Infinity;
    }
    this.#pending.push(bytes);
    // Waking a pipe's reader takes time, so it waits one turn of the event loop, in which the next request leaves.
    if (!this.#draining && (this.pipeId || !this.flush())) this.#draining = this.#drain();
  }

  /** After `ms`, a reader that has stopped reading is given up on. `reason` then decides the exit code. */
  stopWaiting(reason?: Stop, ms = 0): void {
    const until = performance.now() + ms;
    if (until < this.#deadline.until) this.#deadline = { until, reason };
  }

  /** Resolves when a slow reader has taken everything, or writing has failed. */
  async drained(): Promise<void> {
    await this.#draining;
  }

  /** Writes what is pending. Returns false if the reader is not ready for more. */
  flush(): boolean {
    try {
      for (let next; (next = this.#pending[0]);) {
        const written = writeSync(this.#fd, next);
        this.#wroteAt = performance.now();
        if (written < next.length) this.#pending[0] = next.subarray(written);
        else this.#pending.shift();
      }
    } catch (error) {
      const errno = errnoOf(error);
      if (errno === "EAGAIN") return false;
      this.#fail(errno === "EPIPE" ? "its reader closed the pipe" : `writing it failed (${errno})`);
    }
    return true;
  }

  async #drain(): Promise<void> {
    await new Promise((resolve) => setImmediate(resolve));
    while (!this.failure && !this.flush()) {
      const { until, reason } = this.#deadline;
      if (performance.now() > Math.max(until, this.#wroteAt) + GRACE_MS) this.#fail("nobody reads it", reason);
      else await Bun.sleep(RETRY_MS);
    }
    this.#draining = undefined;
  }

  #fail(why: string, reason?: Stop): void {
    const { status = "failed", code = "output_closed" } = reason ?? {};
    this.failure = new Stop(status, code, `The output is incomplete: ${why}.`);
    this.onFailure?.();
  }
}
