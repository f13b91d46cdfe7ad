import { Failure } from "../core/errors.ts";
import { isLocalAddress } from "../git/clone.ts";
import { Semaphore, sleep } from "../util/waiting.ts";

/** Git hosts drop connections when many arrive at once. */
const AT_ONCE = 8;
const RETRY_DELAYS_MS = [1000, 3000];
const LASTING = /authentication failed|could not read username|permission denied|not found|rejected\]/i;

/** Paces and retries clones, fetches and pushes. */
export class Network {
  readonly #slots = new Semaphore(AT_ONCE);

  async reach<T>(address: string, signal: AbortSignal, transfer: () => Promise<T>): Promise<T> {
    for (const delayMs of isLocalAddress(address) ? [] : RETRY_DELAYS_MS) {
      try {
        return await this.#slots.use(signal, transfer);
      } catch (error) {
        // Git has one exit code for every failure, so only its words can tell which may pass.
        if (!(error instanceof Failure) || LASTING.test(error.message)) throw error;
      }
      await sleep(delayMs * (0.5 + Math.random()), signal);
    }
    return this.#slots.use(signal, transfer);
  }
}
