// This folder is a job's state machine, and does no I/O: the state, how each event changes it, and what to do next.
// This file is the state. A job is what the user wants of it, the work that it is in, and how far its commit has gone.
import type { Usage } from "../../core/protocol/outcome.ts";
import type { Evidence } from "../protocol/evidence.ts";
import type {
  DeliveryOptions,
  Health,
  JobStop,
  Publish,
  PullState,
  RoundRequest,
  RoundResult,
  StepError,
  Wording,
} from "../protocol/job.ts";
import type { JobStatus, MadeBy } from "../protocol/report.ts";
import type { PlannedJob } from "./planned.ts";

export interface Job extends Effort {
  fleet: string;
  name: string;
  plan: PlannedJob;
  want: Want;
  work: Work;
  delivery: Delivery;
  summary: Summary;
}

/** What has been put into a job, or into learning a script. */
export interface Effort {
  /** It goes up whenever the work needs a fresh clone. A clone or a result of another round is of no use. */
  roundNumber: number;
  /** How often the work has been taken up again, in all rounds. */
  tries: number;
  /** By run, since a job whose clone is lost starts a new one. */
  spend: Record<string, Usage>;
}

/** What a user has asked for beyond the plan. A revision is asked for by opening a round. */
export type Want =
  | { is: "planned" }
  | { is: "delivered"; options: DeliveryOptions }
  /** Its branch and pull request have yet to be removed. */
  | { is: "rejected"; reason?: string }
  | { is: "discarded" };

export type Work =
  | { is: "open"; round: Round; isRunning?: boolean }
  | { is: "stopped"; round: Round; stop: JobStop }
  /** Its first round is put off until other jobs have finished, or until `when` lets it start. */
  | { is: "waiting"; until: "jobs" | "when" }
  | { is: "done" }
  | { is: "skipped" };

/** The work from one commit to the next. `clone` is where a round that has stopped keeps its files. */
export type Round = { request: Request; clone?: string } & Phase;

/** The first round is asked for by the plan, so it has nothing but its cause. */
export type Request = Partial<Omit<RoundRequest, "cause">> & { cause: RoundRequest["cause"] | "first" };

type Phase =
  | { phase: "new"; start?: undefined; result?: undefined }
  | { phase: "prepared"; start: Start; result?: undefined }
  /** Its commit is made, and the branch has yet to move to it. */
  | { phase: "committed"; start: Start; result: RoundResult };

export type CommittedRound = Round & { phase: "committed" };

export interface Start {
  branch: Branch;
  /** The commit that the round's clone starts at. */
  commit: string;
  /** The commit of the base branch that the round merges in. */
  merge?: string;
}

export interface Branch {
  name: string;
  base: string;
  /** Unset if the job's `ref` is no branch of `origin`. */
  baseBranch?: string;
}

/** Each state has the error of the step that should have led out of it, if that step has failed. */
export type Delivery = { is: "none"; branch?: Branch; error?: undefined } | Local | Pushed | WithPull;

interface WithCommit {
  branch: Branch;
  commit: string;
  hasLfs?: boolean;
  /** The branch holds commits that helix did not make. */
  hasOthersCommits?: boolean;
  error?: StepError;
}

export type Local = WithCommit & { is: "local" };
export type Pushed = WithCommit & { is: "pushed"; publish?: Publish };
export type WithPull = WithCommit & { is: "pull"; publish?: Publish; pull: PullState; health?: Health };
export type Committed = Local | Pushed | WithPull;

/** What a job's work has come to, for the report and for its pull request. */
export interface Summary {
  run?: string;
  /** The task that its first round was done with. It is empty for a job that had only a script. */
  task?: string;
  /** The fingerprint of the task, script and files that its work was made from. */
  inputs?: string;
  /** What its pull request was last written from. */
  wording?: Wording;
  text?: string;
  output?: unknown;
  by?: MadeBy;
  commits: number;
  leftOut?: string[];
  leftOutCount?: number;
  publishOutput?: string;
  /** It has been postponed, so a sync may start it. */
  hasWaited?: boolean;
  /** How its pull request stood, if that was opened on another machine. */
  adopted?: { state: PullState["state"]; told?: string[]; wasHalted: boolean };
  evidence?: Evidence;
  /** The head that the fleet's owner has marked as reviewed. */
  reviewed?: string;
  /** What its latest rounds were asked for, which a judge must know to tell that from straying. */
  asked?: string[];
}

/** The parts of a job that has yet to begin. */
export const UNSTARTED: Pick<Job, "want" | "work" | "delivery" | "summary"> = {
  want: { is: "planned" },
  work: { is: "open", round: { request: { cause: "first" }, phase: "new" } },
  delivery: { is: "none" },
  summary: { commits: 0 },
};

/** Returns the round that has yet to end well, if there is one. */
export function roundOf({ work }: Job): Round | undefined {
  return work.is === "open" || work.is === "stopped" ? work.round : undefined;
}

export function isInFirstRound(job: Job): boolean {
  return roundOf(job)?.request.cause === "first";
}

export function isRejected({ want }: Job): boolean {
  return want.is === "rejected" || want.is === "discarded";
}

export function isPushed(delivery: Delivery): delivery is Pushed | WithPull {
  return delivery.is === "pushed" || delivery.is === "pull";
}

export function pullOf({ delivery }: Job): PullState | undefined {
  return delivery.is === "pull" ? delivery.pull : undefined;
}

/** Returns the job's commit, unless it has none or is rejected. */
export function changeOf(job: Job): Committed | undefined {
  return job.delivery.is === "none" || isRejected(job) ? undefined : job.delivery;
}

export function taskOf({ summary, plan }: Job): string | undefined {
  return (summary.task ?? plan.steps.task) || undefined;
}

/** Returns the status that the report gives. A later round does not change it, since the commit stays. */
export function statusOf(job: Job): JobStatus {
  const { work, delivery } = job;
  if (isRejected(job)) return "rejected";
  if (work.is === "skipped" || work.is === "waiting") return work.is;
  if (work.is === "done" || !isInFirstRound(job)) return delivery.is === "none" ? "unchanged" : "changed";
  if (work.is === "stopped") return work.stop.status;
  return work.isRunning ? "running" : "queued";
}

/** Returns how far the job's commit should go, by the plan and by `deliver` together. */
export function wantedDelivery({ want, plan: { delivery } }: Job): PlannedJob["delivery"] {
  if (want.is !== "delivered") return { ...delivery, pr: delivery.push ? delivery.pr : undefined };
  const { pr, publish = delivery.publish } = want.options;
  return { push: true, pr: pr ? { ...delivery.pr, ...pr } : delivery.pr, publish };
}
