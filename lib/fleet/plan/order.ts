// Checks the order that `after` gives to a fleet's jobs.
import { UsageError } from "../../core/errors.ts";
import { unknownName } from "../../util/suggest.ts";
import type { JobPlan } from "../protocol/plan.ts";

/** Throws if an `after` names no job, or jobs wait for each other in a circle. */
export function checkOrder(jobs: Pick<JobPlan, "name" | "after">[]): void {
  const waitsFor = new Map(jobs.map(({ name, after }) => [name, new Set(after)]));
  const followers = new Map<string, string[]>();
  for (const [name, earlier] of waitsFor) {
    for (const other of earlier) {
      if (!waitsFor.has(other)) throw new UsageError(`after: ${unknownName("job", other, [...waitsFor.keys()])}`);
      followers.getOrInsert(other, []).push(name);
    }
  }
  // Jobs that wait for nothing are taken away, until only those in or behind a circle are left.
  const free = jobs.filter(({ after }) => !after?.length).map(({ name }) => name);
  for (const name of free) {
    waitsFor.delete(name);
    for (const follower of followers.get(name) ?? []) {
      const earlier = waitsFor.get(follower);
      if (earlier?.delete(name) && !earlier.size) free.push(follower);
    }
  }
  const path = new Set<string>();
  let [name] = waitsFor.keys();
  for (; name !== undefined && !path.has(name); [name] = waitsFor.get(name) ?? []) path.add(name);
  if (name === undefined) return;
  const circle = [...path].slice([...path].indexOf(name));
  throw new UsageError(`after: These wait for each other in a circle: ${[...circle, name].join(" → ")}.`);
}
