import { expect, test } from "bun:test";
import { initialFleet } from "../../../lib/fleet/job/fleet.ts";
import { newFailures, stateOf } from "../../../lib/fleet/job/health.ts";
import { paceOf } from "../../../lib/fleet/job/pace.ts";
import { checkOrder } from "../../../lib/fleet/plan/order.ts";
import { pull } from "./support.ts";

/** A job for each letter: open, skipped, in a queue, or merged and pending, healthy, unhealthy or continued. */
function fleetOf(letters, keys) {
  const jobs = [...letters].map((_, at) => ({ name: `j${at}`, slug: `j${at}`, repo: `/j${at}` }));
  const fleet = initialFleet("f", { uid: "u", branch: "work", settings: {}, jobs, ...keys }, "");
  [...letters].forEach((letter, at) => {
    const state = { p: "pending", h: "healthy", u: "unhealthy", c: "continued" }[letter];
    const merge = { state: "merged", mergeCommit: "m", mergedAt: new Date(at * 1000).toISOString() };
    const pr = pull(state ? merge : letter === "q" ? { queue: "queued" } : {});
    const delivery = letter === "s" ? { is: "none" } : { is: "pull", pull: pr, health: state && { state } };
    Object.assign(fleet.jobs.get(`j${at}`), { work: { is: letter === "s" ? "skipped" : "done" }, delivery });
  });
  return fleet;
}

test.each([
  ["oooooo", [1, 2], 1],
  ["pooooo", [1, 2], 0],
  ["qooooo", [1, 2], 0],
  ["hooooo", [1, 2], 2],
  ["hpoooo", [1, 2], 1],
  ["hphooo", [1, 2], 0],
  ["hchooo", [1, 2], Infinity],
  ["huoooo", [1, 2], 0],
  ["oooossss", ["50%"], 2],
  ["ooo", ["1%"], 1],
  ["ppo", undefined, Infinity],
  ["puo", undefined, 0],
])("%s in waves of %j may merge %d more", (letters, waves, room) => {
  expect(paceOf(fleetOf(letters, { merge: { waves } })).mergeRoom).toBe(room);
});

test("maxOpen counts those that are open, in a queue or not", () => {
  expect(paceOf(fleetOf("oqhs", { pr: { maxOpen: 3 } })).openRoom).toBe(1);
});

const checks = (states) => states.map((state, at) => ({ id: `${at}`, name: `c${at}`, state }));
test.each([
  [[], [], 5, undefined, "pending"],
  [[], [], 10, undefined, "checked"],
  [["passed", "pending"], [], 10, undefined, "pending"],
  [["cancelled"], [], 10, undefined, "checked"],
  [["action_required"], ["passed"], 10, undefined, "pending"],
  [["action_required"], ["action_required"], 10, undefined, "checked"],
  [["failed"], ["failed"], 10, undefined, "checked"],
  [["failed"], ["pending"], 10, undefined, "pending"],
  [["failed"], ["passed"], 5, undefined, "failed"],
  [["passed", "failed"], ["failed"], 10, "healthy", "failed"],
  [["passed"], [], 10, "healthy", "healthy"],
  [["pending"], [], 1e7, "healthy", "healthy"],
  [["passed"], [], 1e7, "healthy", "final"],
])("a merge with %j, after %j, at %d, that was %s, is %s", (own, parent, now, before, state) => {
  const facts = { checks: checks(own), parentChecks: checks(parent), soakEnd: 10, now, hasCommand: true };
  expect(newFailures(facts).length ? "failed" : stateOf(before, facts)).toBe(state);
});

test.each([
  [{ a: ["a"] }, "a → a"],
  [{ x: ["a"], a: ["b"], b: ["c", "a"], c: [] }, "a → b → a"],
  [{ app: ["lbi"], lib: [] }, "lib"],
])("the order %j is refused", (order, message) => {
  expect(() => checkOrder(Object.entries(order).map(([name, after]) => ({ name, after })))).toThrow(message);
});
