// Says which of a server's permissions each command on a fleet needs. Each function throws if one is missing.
import { UsageError } from "../core/errors.ts";
import type { JobState } from "../fleet/protocol/job.ts";
import type { FleetPlan } from "../fleet/protocol/plan.ts";
import { hasWorkLeft } from "../fleet/admit.ts";
import type { Scope } from "./scope.ts";

/** The stored jobs that a command may touch. */
export type NamedJobs = [name: string, job: JobState][];

type Delivery = Pick<FleetPlan, "push" | "pr" | "publish">;

export function permitDelivery(scope: Scope, { push, pr, publish }: Delivery): void {
  if (!push) return;
  scope.requirePermission(pr ? "pr" : "push", pr ? "pr" : "push");
  refusePublish(publish);
}

export function refusePublish(publish: string | undefined): void {
  if (publish) throw new UsageError("publish: It runs unconfined, so only the command line can run it.", "forbidden");
}

/** A resume finishes what `revise`, `sync` or `reject` began, so it needs what they did. */
export function permitResume(scope: Scope, plan: FleetPlan, jobs: NamedJobs, areNamed: boolean): void {
  permitDelivery(scope, plan);
  // A job that is pushed already would be published even with `push: false`.
  if (jobs.some(([, job]) => job.pushed)) refusePublish(plan.publish);
  const unfinished = jobs.filter(([, job]) => hasWorkLeft(job, areNamed));
  permitRounds(scope, unfinished);
  permitRejection(scope, unfinished.filter(([, job]) => job.status === "rejected"));
}

/** A delivery first ends any round that was cut off after its commit. */
export function permitDeliver(scope: Scope, plan: FleetPlan, jobs: NamedJobs): void {
  permitDelivery(scope, { ...plan, push: true });
  permitRounds(scope, jobs.filter(([, job]) => job.round?.result));
}

export function permitRevision(scope: Scope, jobs: NamedJobs): void {
  const [name] = jobs.find(([, job]) => job.pushed && job.status === "changed") ?? [];
  if (name) scope.requirePermission("push", `jobs: A revision of ${name} would be pushed`);
}

export function permitRejection(scope: Scope, jobs: NamedJobs): void {
  const [name] = jobs.find(([, job]) => job.pr && job.commit) ?? [];
  if (name) scope.requirePermission("pr", `jobs: ${name} has a pull request to close`);
}

function permitRounds(scope: Scope, jobs: NamedJobs): void {
  for (const [name, { round, pushed }] of jobs) {
    if (!round || !pushed) continue;
    scope.requirePermission(round.cause === "sync" ? "pr" : "push", `jobs: ${name} has an unfinished ${round.cause}`);
  }
}
