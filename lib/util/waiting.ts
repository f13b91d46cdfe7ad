import { MAX_TIMER_MS } from "./duration.ts";

/** Settles as `promise` does, or rejects with the signal's reason if that comes first. */
export function orAbort<T>(promise: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort, { once: true });
    promise.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

export function sleep(ms: number, signal: AbortSignal): Promise<void> {
  const { promise, resolve } = Promise.withResolvers<void>();
  const timer = setTimeout(resolve, Math.min(ms, MAX_TIMER_MS));
  return orAbort(promise, signal).finally(() => clearTimeout(timer));
}

/** Lets any number of callers wait for the next change. A caller that stops waiting is forgotten. */
export class Notifier {
  readonly #waiting = new Set<() => void>();

  notify(): void {
    for (const wake of this.#waiting) wake();
  }

  /** Resolves at the next `notify`, or after `atMostMs`. */
  async wait(signal: AbortSignal, atMostMs?: number): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    const timer = atMostMs === undefined ? undefined : setTimeout(resolve, atMostMs);
    this.#waiting.add(resolve);
    try {
      await orAbort(promise, signal);
    } finally {
      this.#waiting.delete(resolve);
      clearTimeout(timer);
    }
  }
}

/** Limits how many callers work at once, admitting them in order. The limit may change while it is in use. */
export class Semaphore {
  #limit: number;
  #active = 0;
  readonly #queue = new Set<() => void>();

  constructor(limit: number) {
    this.#limit = limit;
  }

  get active(): number {
    return this.#active;
  }

  get limit(): number {
    return this.#limit;
  }

  set limit(limit: number) {
    this.#limit = limit;
    this.#admit();
  }

  acquire(signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const leave = (): void => {
        this.#queue.delete(enter);
        reject(signal.reason);
      };
      const enter = (): void => {
        signal.removeEventListener("abort", leave);
        resolve();
      };
      signal.addEventListener("abort", leave, { once: true });
      this.#queue.add(enter);
      this.#admit();
    });
  }

  release(): void {
    this.#active--;
    this.#admit();
  }

  async use<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    await this.acquire(signal);
    try {
      return await work();
    } finally {
      this.release();
    }
  }

  #admit(): void {
    for (const enter of this.#queue) {
      if (this.#active >= this.#limit) return;
      this.#queue.delete(enter);
      this.#active++;
      enter();
    }
  }
}

/** Resolves with the signal's reason once it fires. */
export function untilAborted(signal: AbortSignal): Promise<unknown> {
  return orAbort(new Promise(() => {}), signal).catch((reason) => reason);
}

/** Runs the work for each key in the order given, never two at once. A failure does not stop the next. */
export class KeyedMutex<Key> {
  readonly #last = new Map<Key, Promise<unknown>>();

  run<T>(key: Key, work: () => Promise<T>): Promise<T> {
    const done = (this.#last.get(key) ?? Promise.resolve()).then(work, work);
    this.#last.set(key, done);
    return done.finally(() => this.#last.get(key) === done && this.#last.delete(key));
  }
}

/** Works through `items` in order, at most `limit` at once. After a failure or the signal, it starts no more. */
export async function forEachAtOnce<Item>(
  items: Item[],
  limit: number,
  signal: AbortSignal,
  work: (item: Item) => Promise<void>,
): Promise<void> {
  const next = items.values();
  const failures: unknown[] = [];
  const lane = async (): Promise<void> => {
    for (const item of next) {
      if (signal.aborted || failures.length) return;
      await work(item).catch((error) => failures.push(error));
    }
  };
  await Promise.all(Array.from({ length: Math.min(limit, items.length) }, lane));
  if (failures.length) throw failures[0];
}
