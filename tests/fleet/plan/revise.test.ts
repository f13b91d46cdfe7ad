// Which jobs a resume's flags reach.
import { expect, test } from "bun:test";
import { planFor, plannedJobs } from "../../../lib/fleet/job/planned.ts";
import { revisePlan } from "../../../lib/fleet/plan/plan.ts";

const jobs = ["a", "b"].map((name) => ({ name, slug: name, repo: `/${name}` }));
const PLAN = {
  uid: "u",
  task: "Go.",
  verify: "old",
  branch: "work",
  judge: { model: "m/1" },
  settings: { deny: ["x"] },
  jobs,
};
const revise = (plan, changes, named = []) => revisePlan(plan, { settings: {}, ...changes }, named);
const each = (plan, read) => plannedJobs(plan).map((job) => read(job, planFor(plan, job)));

test.each([
  [{ verify: "new" }, (job) => job.steps.verify, ["new", "old"]],
  [{ test: false }, (job) => job.steps.test, [false, undefined]],
  [{ judge: { criteria: "c" } }, (job) => job.steps.judge, [{ model: "m/1", criteria: "c" }, { model: "m/1" }]],
  [{ judge: false }, (job) => job.steps.judge, [false, { model: "m/1" }]],
  [{ push: true }, (job) => job.delivery.push, [true, undefined]],
  [{ branch: "other" }, (job) => job.branch, ["other", "work"]],
  [{ sign: false }, (_, plan) => plan.sign, [false, undefined]],
  [{ settings: { model: "m/2" } }, (_, plan) => plan.settings.model, ["m/2", undefined]],
  [{ settings: { deny: ["y"] } }, (_, plan) => plan.settings.deny, [["x", "y"], ["x"]]],
  [{ settings: { maxCost: 5 } }, (_, plan) => plan.settings.maxCost, [5, 5]],
  [{ concurrency: 2 }, (_, plan) => plan.concurrency, [2, 2]],
])("--job a with %j", (changes, read, expected) => {
  expect(each(revise(PLAN, changes, ["a"]), read)).toEqual(expected);
});

test("what is later given to the whole fleet reaches a job that has options of its own", () => {
  const own = revise(PLAN, { push: true, accept: ["tests_removed"], settings: { maxSteps: 5, model: "m/2" } }, ["a"]);
  const plan = revise(own, { push: false, accept: ["tests_skipped"], settings: { maxSteps: 9 } });
  expect(each(plan, (job, { settings }) => [job.delivery.push, job.steps.accept, settings.maxSteps, settings.model]))
    .toEqual([
      [false, ["tests_removed", "tests_skipped"], 9, "m/2"],
      [false, ["tests_skipped"], 9, undefined],
    ]);
});
