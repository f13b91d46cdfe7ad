// Says what each event changes in its job. It is pure, so a live fleet and a resumed one cannot differ.
import { definedOnly } from "../../util/objects.ts";
import type { JobEvent } from "../protocol/events.ts";
import type { JobState, Round, RoundResult } from "../protocol/job.ts";

/** All that a job forgets when it starts afresh. What it has spent still counts. */
const FRESH: Partial<JobState> = {
  ...{ status: "queued", rounds: 0, run: null, base: null, commit: null, hasLfs: false, hasOthersCommits: false },
  ...{ text: null, output: null, task: null, by: null, leftOut: [], leftOutCount: 0, error: null, clone: null },
  ...{ pushed: false, published: null, publishOutput: null, round: null, pr: null },
};

export function changesOf(job: JobState, { type, data }: JobEvent): Partial<JobState> {
  const { name: _, ...fields } = data;
  const round = job.round!;
  const nextAttempt = { attempt: job.attempt + 1 };
  const nextClone = { ...nextAttempt, serial: job.serial + 1 };
  switch (type) {
    case "job.prepared":
    case "job.published":
    case "delivery.failed":
    case "pull.updated":
      return fields as Partial<JobState>;
    case "job.started":
      return { status: "running" };
    case "job.spent": {
      // On a queue, a worker whose result came second may tell of its run after the job has finished.
      const isLate = !job.round && (job.status === "changed" || job.status === "unchanged");
      return { ...!isLate && { run: data.run }, spend: { [data.run]: data.usage } };
    }
    case "job.skipped":
      return { status: "skipped", clone: null };
    case "job.committed":
      // With a commit, the job has changed only once its branch exists.
      return data.commit ? { ...described(data), commit: data.commit } : {
        ...described(data),
        status: "unchanged",
        clone: null,
      };
    case "job.branched":
      return { branch: data.branch, ...job.status !== "changed" && { status: "changed", rounds: 1, clone: null } };
    case "job.stopped":
      return { ...fields, ...data.error.code === "branch_exists" && { commit: null } };
    case "job.retried":
      if (job.status === "changed" || job.status === "rejected") return { error: null };
      // A job that failed before its agent began may since have been mended upstream, so it takes a new base.
      return { ...nextAttempt, status: "queued", error: null, ...!job.run && !job.commit && takesNewBase(job) };
    case "job.reopened":
      return { ...nextAttempt, status: "queued", base: null, task: null };
    case "job.pushed":
      return { pushed: true };
    case "job.rejected":
      return { status: "rejected", error: null, round: null };
    case "job.discarded":
      return { commit: null };
    case "job.restarted":
      return { ...FRESH, ...nextClone };
    case "job.adopted": {
      const { base, by, commits } = data.pr.memory;
      const published = { command: "", state: "done" } as const;
      return { ...fields, status: "changed", base, by, rounds: commits, commit: data.pr.head, pushed: true, published };
    }
    case "round.started":
      return { ...nextClone, round: fields as Round, error: null, clone: null };
    case "round.prepared":
      return { round: { ...round, ...fields } };
    case "round.committed":
      return { round: { ...round, result: fields as RoundResult } };
    case "round.finished":
      return { ...afterRound(job, round), round: null, clone: null };
    case "round.stopped":
      return { round: { ...round, stop: { status: data.status, error: data.error } }, clone: data.clone ?? job.clone };
    case "round.retried":
      return { ...nextAttempt, round: { ...round, stop: undefined } };
    case "round.outdated":
      return { ...nextClone, round: { ...round, start: undefined, merge: undefined, result: undefined } };
    case "round.dropped":
      return { round: null, clone: null };
  }
}

/** A job whose script has run keeps its base, since its clone may hold a user's own mending. */
function takesNewBase({ error }: JobState): Partial<JobState> {
  return error?.code === "verify_failed" ? {} : { base: null };
}

function described({ hasLfs, run, text, output, by, leftOut, leftOutCount }: RoundResult): Partial<JobState> {
  return definedOnly({ hasLfs, run, text, output, by, leftOut, leftOutCount });
}

function afterRound(job: JobState, { result, start, merge }: Round): Partial<JobState> {
  const { commit, undone, by, hasLfs } = result!;
  const changes = {
    ...described(result!),
    by: !by ? job.by : job.by && job.by !== "agent" ? "both" as const : by,
    hasLfs: job.hasLfs || hasLfs,
  };
  if (undone) return { ...changes, status: "unchanged", commit: null };
  if (!commit) return changes;
  const hasOthersCommits = job.hasOthersCommits || job.pushed && start !== job.commit;
  return { ...changes, status: "changed", commit, rounds: job.rounds + 1, base: merge ?? job.base, hasOthersCommits };
}
