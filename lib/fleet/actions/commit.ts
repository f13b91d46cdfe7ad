// Makes the commit of a round whose work is done.
import { importChanges } from "../../git/changes.ts";
import { commitTree } from "../../git/commits.ts";
import type { FleetContext } from "../context.ts";
import { commitMessageOf, subjectOf } from "../job/commit-message.ts";
import { isPushed, type Job, type Round, type Start } from "../job/job.ts";
import { planFor } from "../job/planned.ts";
import type { RoundResult } from "../protocol/job.ts";
import { jobTrailer } from "../pulls/adopt.ts";
import type { Source } from "../repos/sources.ts";
import type { JobResult } from "../work/order.ts";

type Prepared = Round & { start: Start };

/** Stores the round's commit. The branch moves only afterwards, so that a resume knows the commit as its own. */
export async function commit(
  context: FleetContext,
  name: string,
  source: Source,
  round: Prepared,
  result: JobResult,
): Promise<void> {
  const { log, gitSlots, signal } = context;
  const isFirst = round.request.cause === "first";
  const { branch, merge } = round.start;
  const origin = isFirst ? result.origin : undefined;
  const { base = merge ?? branch.base, task = log.job(name).plan.steps.task } = origin ?? {};
  // A queue's worker may have begun before a resume changed these. On a newer base, its tree would undo what is newer.
  if (origin && (base !== branch.base || task !== log.job(name).plan.steps.task)) {
    log.record("job.prepared", { name, branch: branch.name, base, task: task ?? "" });
  }
  // A redo's commit is named after the task as it is now.
  const { summary } = log.job(name);
  const job = { ...log.job(name), summary: round.request.cause === "redo" ? { ...summary, task } : summary };
  const made = await gitSlots.use(signal, () => makeCommit(context, job, source, round, base, result));
  const { run, text, output, by, leftOut, leftOutCount, findings } = result;
  log.record(isFirst ? "job.committed" : "round.committed", {
    name,
    run,
    text,
    output,
    by,
    leftOut,
    leftOutCount,
    // The commands go into a pull request's hidden record, which is encoded, and so not redacted there.
    findings: findings &&
      { ...findings, ...context.runtime.secrets.redactAll({ test: findings.test, verify: findings.verify }) },
    ...made,
  });
}

async function makeCommit(
  context: FleetContext,
  job: Job,
  { git, signsCommits }: Source,
  { request, start }: Prepared,
  base: string,
  { changes, by }: JobResult,
): Promise<RoundResult> {
  const { runtime, watcher } = context;
  const { sign, signoff } = planFor(context.plan, job.plan);
  const isRedo = request.cause === "redo";
  if (!changes && !isRedo) return { commit: null };
  const treeOf = (commit: string): Promise<string> => git.text(["rev-parse", `${commit}^{tree}`]);
  const tree = changes?.tree ?? await treeOf(base);
  if (changes) await importChanges(git, changes);
  if (job.delivery.is === "local" && tree === await treeOf(base)) return { commit: null, undone: true };
  // A commit that changed no file would still cost the pull request its reviews.
  if (isRedo && isPushed(job.delivery) && tree === await treeOf(start.commit)) return { commit: null };

  if (signsCommits && sign === undefined) {
    watcher.warn?.("commit.gpgSign is set, but a fleet signs its commits only with sign: true, or --sign.");
  }
  // A pushed branch gets a commit on top. An unpushed commit is replaced.
  const subject = isPushed(job.delivery) ? request.subject : undefined;
  const placed = subject
    ? { parents: [start.commit, start.merge ?? []].flat() }
    : { parents: [base], trailer: jobTrailer(context, job, { tree, base, by }) };
  // A round's commit has the job's subject, so that it passes the same push rules.
  const message = runtime.secrets.redact(
    subject ? `${subjectOf(job)}\n\n${subject}` : commitMessageOf(job),
  );
  const commit = await commitTree(git, { ...placed, message, tree, sign, signoff });
  return { commit, hasLfs: Object.keys(changes?.lfs ?? {}).length > 0 };
}
