// Lets the jobs of a fleet share their judges' verdicts, so that many alike changes cost one review.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Verdict } from "../../core/proof.ts";
import { writeFile } from "../../system/files.ts";
import { attempt } from "../../util/errors.ts";
import { KeyedMutex, orAbort } from "../../util/waiting.ts";

/** Returns the verdict that is known for a key, or waits for the one that is being given. Only else is `judge` called. */
export type Verdicts = (key: string, signal: AbortSignal, judge: () => Promise<Verdict>) => Promise<Verdict>;

/** Keeps verdicts in a folder, for the one process that holds the fleet. */
export function verdictsIn(folder: string): Verdicts {
  return oneAtATime(new KeyedMutex(), async (key, _, judge) => {
    const known = attempt(() => JSON.parse(readFileSync(join(folder, key), "utf8")));
    if (known) return known;
    const verdict = await judge();
    writeFile(join(folder, key), JSON.stringify(verdict));
    return verdict;
  });
}

/** Has the jobs of this process take turns at each key. A job that is stopped while it waits leaves at once. */
export function oneAtATime(turns: KeyedMutex<string>, verdicts: Verdicts): Verdicts {
  return async (key, signal, judge) => {
    const turn = Promise.withResolvers<void>();
    const verdict = turns.run(key, () => {
      turn.resolve();
      signal.throwIfAborted();
      return verdicts(key, signal, judge);
    });
    verdict.catch(() => {});
    await orAbort(turn.promise, signal);
    return await verdict;
  };
}
