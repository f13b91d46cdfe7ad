// Decides which jobs are at work at once, by the workers' capacity, a command's own rules, and the provider's health.
import { Notifier } from "../util/waiting.ts";
import type { FleetContext } from "./context.ts";
import { type HeldJob, OutageGuard } from "./outage.ts";
import type { JobPlan } from "./protocol/plan.ts";

export interface Schedule {
  /** Works on one job. `timeoutMs` is what is left of its time, if an outage has held it. */
  work(job: JobPlan, timeoutMs?: number): Promise<void>;
  /** Returns how many jobs the command's own rules let be at work now. */
  room?(): number;
  /** Is called when no job is at work and there is no room. It returns true if it has made some. */
  whenIdle?(): Promise<boolean>;
  /** Is told of a job that has ended, and is to be taken up again through no fault of its own. */
  again?(job: JobPlan): void;
}

/** Takes up jobs in order, and returns those that were never started. */
export async function schedule(context: FleetContext, jobs: JobPlan[], rules: Schedule): Promise<JobPlan[]> {
  if (!jobs.length) return [];
  const { plan, signal } = context;
  const workers = await context.workers.get(context);
  // The next job is the last, since taking the first of a long list moves all the others.
  const waiting: HeldJob[] = jobs.map((job) => ({ job })).reverse();
  const active = new Set<JobPlan>();
  const failures: unknown[] = [];
  const changed = new Notifier();
  const takeUpAgain = (held: HeldJob[]): void => {
    for (const { job } of held) rules.again?.(job);
    waiting.push(...held.toReversed());
    changed.notify();
  };
  // On a queue each worker watches its own provider, and hands back the jobs that an outage has failed.
  const outage = plan.queue ? undefined : new OutageGuard(context, { active, waiting, takeUpAgain });
  const ended = new Map<string, JobPlan>();
  const handedBack = new Set<string>();
  const takeBack = (slug: string): void => {
    const job = ended.get(slug);
    if (job && handedBack.delete(slug) && ended.delete(slug)) takeUpAgain([{ job }]);
  };
  workers.onHandBack = (slug) => {
    handedBack.add(slug);
    takeBack(slug);
  };

  const start = async ({ job, deadline }: HeldJob): Promise<void> => {
    const began = performance.now();
    const timeoutMs = deadline ? Math.max(1, Math.round(deadline - began)) : plan.settings.timeoutMs;
    active.add(job);
    try {
      await rules.work(job, timeoutMs);
      outage?.observe({ job, deadline: timeoutMs && began + timeoutMs });
      ended.set(job.slug, job);
      takeBack(job.slug);
    } catch (error) {
      failures.push(error);
    }
    active.delete(job);
    changed.notify();
  };

  const never = new AbortController().signal;
  while (true) {
    const mayStart = !signal.aborted && !failures.length && (outage?.state ?? "up") === "up";
    const room = mayStart ? Math.min(workers.capacity, rules.room?.() ?? Infinity) : 0;
    while (waiting.length && active.size < room) void start(waiting.pop()!);
    if (active.size || outage?.state === "down") await changed.wait(never);
    else if (!mayStart || !waiting.length || !await rules.whenIdle?.()) break;
  }
  if (failures.length) throw failures[0];
  return waiting.map(({ job }) => job).reverse();
}
