// Enters what a worker's disk has of each fleet whose shared state may have been made anew, so that none is paid twice.
import type { Redis } from "ioredis";
import { totalTokens } from "../../core/usage.ts";
import { forEachAtOnce } from "../../util/waiting.ts";
import type { JobProcessor } from "./job-processor.ts";
import { QueueState } from "./queue-state.ts";
import type { WorkerStorage } from "./worker-storage.ts";

const POSTS_AT_ONCE = 8;

/** Returns a function to call often, which answers each of a submitter's requests to restore once. */
export function restorer(
  redis: Redis,
  storage: WorkerStorage,
  processor: JobProcessor,
  stopping: AbortSignal,
): () => Promise<unknown> {
  const answered = new Map<string, string>();
  redis.on("ready", () => answered.clear());

  const restore = async (uid: string, shared: QueueState): Promise<void> => {
    const jobs = await Promise.all(
      storage.jobsOf(uid).map(async (name) => {
        const { spend, result, roundNumber = 0 } = storage.kept(name);
        const round = { slug: name.slug, roundNumber, tries: 0 };
        if (spend) await shared.enterSpend(name.slug, spend.run, spend.usage);
        const isOpen = !await shared.hasSucceeded(round);
        const hasConversation = Boolean(spend && totalTokens(spend.usage));
        const isAtWork = processor.isAtWork(name);
        // Claims go first, since the submitter soon sends the jobs again, and results can take long to upload.
        if (isOpen && (isAtWork || result || hasConversation)) await shared.claim(name.slug, storage.id, isAtWork);
        return result ? [{ name, round, isOpen, hasConversation }] : [];
      }),
    );
    await forEachAtOnce(jobs.flat(), POSTS_AT_ONCE, stopping, async ({ name, round, isOpen, hasConversation }) => {
      // A later round goes on with the conversation, unless another worker has begun that round.
      if (!isOpen && hasConversation) await shared.claim(name.slug, storage.id, false);
      const result = isOpen && storage.resultOf(name, round.roundNumber);
      if (result) await shared.post(round, result);
    });
  };

  const look = async (uid: string): Promise<void> => {
    const shared = new QueueState(redis, uid);
    const request = await shared.restoreRequest();
    if (!request) return storage.sweep(uid);
    if (answered.get(uid) === request) return;
    await restore(uid, shared);
    answered.set(uid, request);
  };
  return () => Promise.all(storage.fleets().map(look));
}
