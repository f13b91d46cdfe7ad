/** Looking at the machine takes some milliseconds, which a fleet should not spend on every job. */
const KEPT_FOR_MS = 60_000;

/** Remembers what was found for each key, for a minute. */
export class Cached<Value> {
  readonly #found = new Map<string, { at: number; value: Value }>();

  get(key: string, find: () => Value): Value {
    const now = Date.now();
    // The oldest come first.
    for (const [old, { at }] of this.#found) {
      if (now - at < KEPT_FOR_MS) break;
      this.#found.delete(old);
    }
    return this.#found.getOrInsertComputed(key, () => ({ at: now, value: find() })).value;
  }
}
