// Works out which jobs each request would act on, by asking `decide`, and holds it to the server's own checks.
import { fleetDefaultBudget } from "../core/default-budget.ts";
import { UsageError } from "../core/errors.ts";
import type { Need } from "../fleet/actions/action.ts";
import { ACTIONS } from "../fleet/actions/table.ts";
import { type FleetCommand, withWishes } from "../fleet/commands/command.ts";
import { followedJobs, syncCommand } from "../fleet/commands/pulls.ts";
import { deliverCommand, rejectCommand, reviseCommand, whyNotRevise } from "../fleet/commands/review.ts";
import { resumeCommand } from "../fleet/commands/run.ts";
import { decide, isHeld, waitOf } from "../fleet/job/decide.ts";
import type { FleetState } from "../fleet/job/fleet.ts";
import { changeOf, isPushed, type Job, pullOf, wantedDelivery } from "../fleet/job/job.ts";
import { type Pace, paceOf } from "../fleet/job/pace.ts";
import type { StoredFleet } from "../fleet/log.ts";
import { REACH, type Reach } from "./fleet-scope.ts";
import { type FleetOffers, type FleetVerb, loweredBudget, type Offer, refusalOf } from "./offers.ts";
import type { PermissionLevel } from "./permissions.ts";
import type { Service } from "./service.ts";

const AT_WORK = "The fleet is at work, and takes one action at a time.";
const HALTED = "The fleet is halted. Continue, or revert the unhealthy merge.";

/** What a request would be for one fleet. */
interface Request {
  jobs: Job[];
  /** It leaves out the jobs for which its command would do nothing, and names the permission that each needs. */
  commandFor?(job: Job): FleetCommand;
  reach?: Reach;
  level?: PermissionLevel;
  refusal?: string;
  /** It is offered even with no job to act on. */
  isWhole?: boolean;
  /** It does not hold the fleet, and so works beside another command. */
  isBeside?: boolean;
}

export async function fleetOffers(service: Service, { state, unfinished }: StoredFleet): Promise<FleetOffers> {
  const { fleetRequests: { fleetScope }, scope, runtime } = service;
  const pace = paceOf(state);
  const preview = { before: state, after: state };
  const { limit, permit } = fleetScope.limitsFor(REACH.revise);

  const refusalOfRequest = ({ level, reach, refusal, isBeside }: Request): Promise<string | null> =>
    refusalOf(async () => {
      if (level) scope.requirePermission(level, "request");
      if (reach) await fleetScope.limitsFor(reach).limit(state);
      const why = unfinished === "running" && !isBeside ? AT_WORK : refusal;
      if (why) throw new UsageError(why, "conflict");
    });

  const offersOf = async (verb: FleetVerb, request: Request): Promise<Offer[]> => {
    const steps = request.jobs.flatMap((stored): { name: string; need?: Need } | [] => {
      const command = request.commandFor?.(stored);
      if (!command) return { name: stored.name };
      const job = withWishes(command, stored, preview);
      const decision = decide(job, { goal: command.goal, pace, taken: new Set() });
      if ("do" in decision) return { name: job.name, need: ACTIONS[decision.do].needs(job) };
      // Rejecting a job that has no branch is only a wish.
      return verb === "reject" ? { name: job.name } : [];
    });
    if (!steps.length && !request.isWhole) return [];
    const common = await refusalOfRequest(request);
    if (common || !steps.length) return [{ verb, jobs: steps.map(({ name }) => name), refusal: common }];
    const refusals = new Map<string | undefined, string | null>();
    for (const { need } of steps) {
      if (need && !refusals.has(need.permission)) refusals.set(need.permission, await refusalOf(() => permit(need)));
    }
    const parts = Map.groupBy(steps, ({ need }) => refusals.get(need?.permission) ?? null);
    return [...parts].map(([refusal, own]) => ({ verb, jobs: own.map(({ name }) => name), refusal }));
  };

  const actions: Offer[] = [];
  for (const [verb, request] of Object.entries(requestsFor(state, pace))) {
    actions.push(...await offersOf(verb as FleetVerb, request));
  }
  const { settings } = state.plan;
  const inForce = await limit(state).then((plan) => plan.settings, () => settings);
  const byDefault = fleetDefaultBudget(runtime.starter, state.fleet, inForce);
  const pushing = [...state.jobs.values()].filter((job) => wantedDelivery(job).push || isPushed(job.delivery));
  return {
    actions,
    pushing: pushing.map(({ name }) => name),
    budget: loweredBudget(settings, inForce, byDefault?.usd),
  };
}

function requestsFor(state: FleetState, pace: Pace): Record<FleetVerb, Request> {
  const all = [...state.jobs.values()];
  const inState = (wanted: string): Job[] => all.filter((job) => pullOf(job)?.state === wanted);
  const mergeable = inState("open").filter((job) => changeOf(job) && !isHeld(job));
  const followed = followedJobs(state, undefined);
  const noChanges = { options: { settings: {} } };
  const hasFailed = (job: Job): unknown => job.work.is === "stopped" || changeOf(job)?.error;
  return {
    resume: { jobs: all, commandFor: () => resumeCommand(noChanges), reach: REACH.resume, isWhole: !state.ending },
    retry: {
      jobs: all.filter((job) => hasFailed(job) || job.want.is === "discarded"),
      commandFor: ({ name }) => resumeCommand(noChanges, [name]),
      reach: REACH.resume,
    },
    revise: {
      jobs: all.filter((job) => !whyNotRevise(state.fleet, job, pullOf(job)?.state)),
      commandFor: ({ name }) => reviseCommand([name], "A message."),
      reach: REACH.revise,
    },
    reject: {
      jobs: all.filter((job) =>
        pullOf(job)?.state !== "merged" && (changeOf(job) || hasFailed(job) || job.want.is === "rejected")
      ),
      commandFor: ({ name }) => rejectCommand([name]),
      reach: REACH.reject,
    },
    deliver: {
      jobs: all.filter((job) => changeOf(job) && !isHeld(job)),
      // All that is left to do for a pushed job is to open its pull request.
      commandFor: ({ name, delivery }) => deliverCommand([name], { pr: delivery.is === "pushed" ? {} : undefined }),
      reach: REACH.deliver,
    },
    sync: {
      jobs: followed.filter((job) => waitOf(job, pace)),
      commandFor: ({ name }) => syncCommand([name]),
      reach: REACH.sync,
      level: "pr",
    },
    merge: { jobs: mergeable, reach: REACH.merge, level: "merge", refusal: pace.halted && HALTED },
    continue: { jobs: pace.halted ? mergeable : [], reach: REACH.merge, level: "merge", isWhole: Boolean(pace.halted) },
    revert: { jobs: inState("merged"), reach: REACH.revert, level: "pr", isBeside: true },
    refresh: {
      jobs: followed.filter((job) => (pullOf(job)?.state ?? "merged") !== "merged"),
      reach: {},
      isBeside: true,
    },
    add: { jobs: [], reach: REACH.add, isWhole: true },
    clean: { jobs: [], isWhole: true },
  };
}
