// Works out what the rest of the fleet means for a job: `after`, `pr.maxOpen`, the waves, and a halt.
import { parseDuration } from "../../util/duration.ts";
import type { Health } from "../protocol/job.ts";
import type { MergeKeys } from "../protocol/plan.ts";
import type { Halt, Wait, WaveReport } from "../protocol/report.ts";
import type { FleetState } from "./fleet.ts";
import { changeOf, isRejected, type Job, pullOf, roundOf } from "./job.ts";

const DEFAULT_SOAK_MS = 10 * 60_000;
/** A machine that starts empty looks only at the last wave, and the last day that had merges. Earlier nights saw the rest. */
const RECENT_MS = 24 * 3_600_000;
const PASSED: (Health["state"] | undefined)[] = ["healthy", "final", "continued"];

export interface Pace {
  jobs: ReadonlyMap<string, Job>;
  /** How many more pull requests may be opened, and merged. */
  openRoom: number;
  mergeRoom: number;
  /** What a pull request that is ready waits for, once there is no room to merge it. */
  mergeWait: Wait;
  halted?: Halt;
  wave?: WaveReport;
  /** Whether the fleet has waves, and so waits for each merge's health. */
  hasWaves: boolean;
  /** The jobs of the last wave that is full. */
  lastWave?: ReadonlySet<string>;
  soakMs: number;
  lastMergeAt: number;
}

/** Returns the pace of a fleet in which nothing but `after` holds a job back. */
export function unpaced(jobs: ReadonlyMap<string, Job>): Pace {
  const mergeWait = { reason: "ready", message: "It is ready, and --limit allows no more merges." } as const;
  return { jobs, openRoom: Infinity, mergeRoom: Infinity, mergeWait, hasWaves: false, soakMs: 0, lastMergeAt: 0 };
}

export function paceOf({ plan, jobs }: FleetState): Pace {
  const { waves, soak } = plan.merge ?? {};
  const all = [...jobs.values()];
  const landed = all.filter(hasLanded).sort((a, b) => mergedAtOf(a) - mergedAtOf(b));
  const pace: Pace = {
    ...unpaced(jobs),
    openRoom: (plan.pr?.maxOpen ?? Infinity) - all.filter((job) => pullOf(job)?.state === "open").length,
    hasWaves: Boolean(waves),
    soakMs: parseDuration(String(soak)) ?? (waves ? DEFAULT_SOAK_MS : 0),
    lastMergeAt: landed.map(mergedAtOf).findLast(Number.isFinite) ?? 0,
    halted: all.flatMap(haltBy)[0],
  };
  if (waves) Object.assign(pace, paceOfWaves(waves, all, landed, pace));
  if (!pace.halted) return pace;
  const message = `The merge of ${pace.halted.job} has halted the fleet. ${pace.halted.reason}`;
  return { ...pace, mergeRoom: 0, mergeWait: { reason: "halted", message } };
}

function paceOfWaves(waves: NonNullable<MergeKeys["waves"]>, all: Job[], landed: Job[], pace: Pace): Partial<Pace> {
  const total = all.filter(({ work }) => work.is !== "skipped").length;
  const sizes = waves.map((size) => typeof size === "number" ? size : Math.ceil(total * parseFloat(size) / 100) || 1);
  let [number, before] = [1, 0];
  for (const size of sizes) {
    if (before + size > landed.length) break;
    number++;
    before += size;
  }
  const lastWave = new Set(landed.slice(before - (sizes[number - 2] ?? 0), before).map(({ name }) => name));
  const unproven = landed.slice(0, before).filter((job) => !hasPassed(job, { ...pace, lastWave })).map(({ name }) =>
    name
  );
  const soakEndsAt = unproven.length && pace.lastMergeAt
    ? new Date(pace.lastMergeAt + pace.soakMs).toISOString()
    : null;
  const wave = { number, sizes, merged: landed.length, waitingFor: unproven, soakEndsAt };
  const message = unproven.length
    ? `Wave ${number} waits for the checks, the soak and the health of ${unproven.slice(0, 3).join(", ")}.`
    : `Wave ${number} is full, so it waits for the next.`;
  const mergeRoom = unproven.length ? 0 : before + (sizes[number - 1] ?? Infinity) - landed.length;
  return { wave, lastWave, mergeRoom, mergeWait: { reason: "waiting_for_wave", message } };
}

/** One that is in a merge queue counts, since it will merge by itself. */
export function hasLanded(job: Job): boolean {
  const pull = pullOf(job);
  return pull?.state === "merged" || pull?.state === "open" && pull.queue === "queued";
}

function mergedAtOf(job: Job): number {
  const pull = pullOf(job);
  return pull?.state === "merged" ? Date.parse(pull.mergedAt ?? "") || 0 : Infinity;
}

export function healthOf({ delivery }: Job): Health | undefined {
  return delivery.is === "pull" ? delivery.health : undefined;
}

function haltBy(job: Job): Halt[] {
  const { state, reason = "" } = healthOf(job) ?? {};
  return state === "unhealthy" ? [{ job: job.name, reason }] : [];
}

/** Tells whether a job's merge may yet turn out to be unhealthy. */
export function isWatched(job: Job, { lastMergeAt, soakMs, lastWave }: Pace): boolean {
  const state = healthOf(job)?.state;
  if (state) return state === "pending" || state === "checked" || state === "healthy";
  if (pullOf(job)?.state !== "merged") return false;
  return lastWave?.has(job.name) || mergedAtOf(job) + soakMs >= lastMergeAt - RECENT_MS;
}

export function hasPassed(job: Job, pace: Pace): boolean {
  return pullOf(job)?.state === "merged" && (!isWatched(job, pace) || PASSED.includes(healthOf(job)?.state));
}

/** Returns when a merge's soak ends. With waves it runs from the newest merge. */
export function soakEndOf(job: Job, { hasWaves, lastMergeAt, soakMs }: Pace): number {
  return Math.max(mergedAtOf(job), hasWaves ? lastMergeAt : 0) + soakMs;
}

/** Returns why a job may neither start nor merge: it is not listed, or comes after one that has not finished. */
export function blockerOf({ plan }: Job, { jobs }: Pace): Wait | undefined {
  if (plan.unlisted) return { reason: "needs_person", message: "It is no longer listed in the fleet file." };
  const opensPulls = Boolean(plan.delivery.push && plan.delivery.pr);
  const names = plan.after?.filter((name) => !hasFinished(jobs.get(name), opensPulls)) ?? [];
  const message = `It waits until ${names.join(", ")} ${names.length > 1 ? "are" : "is"} ${
    opensPulls ? "merged" : "done"
  }.`;
  return names.length ? { reason: "waiting_for_jobs", message } : undefined;
}

/** A job that was skipped, or changed nothing, has nothing to merge. */
function hasFinished(job: Job | undefined, opensPulls: boolean): boolean {
  if (!job || isRejected(job) || roundOf(job) || job.work.is === "waiting") return false;
  const change = changeOf(job);
  return !change || (opensPulls ? pullOf(job)?.state === "merged" : !change.error);
}
