import { expect, test } from "bun:test";
import { judgeChecks } from "../../../lib/fleet/pulls/checks.ts";

/** Reads "name:state" or "name:state:workflow". */
function check(text) {
  const [name, state, workflow] = text.split(":");
  return { id: text, name, state, workflow, description: "" };
}

const NOTHING = { required: [], earlier: [], ignored: [], isOverdue: false };
const SLOW = [{ name: "slow" }];

test.each([
  [[], {}, "none"],
  [["a:passed", "b:skipped"], {}, "passed"],
  [["a:skipped", "b:skipped"], {}, "none"],
  [["a:passed", "b:pending"], {}, "pending"],
  [["a:failed", "b:pending"], {}, "failed a:failed"],
  [["a:cancelled"], {}, "failed a:cancelled"],
  [["a:passed", "b:action_required"], {}, "pending b:action_required"],
  [["a:passed"], { required: ["b"] }, "pending"],
  [["a:failed"], { required: ["b"] }, "failed a:failed"],
  [["a:passed"], { required: ["b"], isOverdue: true }, "pending b:missing"],
  [["a:pending"], { required: ["b"], isOverdue: true }, "pending"],
  [["ci/a:passed"], { required: ["ci/*"] }, "passed"],
  [["a:passed"], { earlier: SLOW }, "pending"],
  [["a:passed"], { earlier: SLOW, isOverdue: true }, "passed"],
  [["a:passed"], { earlier: SLOW, ignored: ["s*"] }, "passed"],
  [["a:passed:CI (push)"], { earlier: [{ name: "a", workflow: "Lint (push)" }] }, "pending"],
  [["a:passed:CI (push)"], { earlier: [{ name: "CI (push)", workflow: "CI (push)" }] }, "passed"],
  [["a:passed", "cov/patch:failed", "cov/all:pending"], { ignored: ["cov/*"] }, "passed"],
  [["cov/patch:passed"], { ignored: ["cov*"] }, "none"],
  [["cov/patch:failed"], { ignored: ["cov/*"], required: ["cov/patch"] }, "failed cov/patch:failed"],
  [["a:failed", "b:failed"], { onBase: ["a:failed", "b:passed"] }, "failed a:failed_on_base b:failed"],
  [["a:failed:CI (pull_request)"], { onBase: ["a:failed:CI (push)"] }, "failed CI (pull_request) / a:failed_on_base"],
  [["a:failed:CI (push)"], { onBase: ["a:failed:Lint (push)"] }, "failed CI (push) / a:failed"],
])("the checks %j with %j are: %s", (checks, { onBase = [], ...facts }, expected) => {
  const verdict = judgeChecks({ ...NOTHING, ...facts, checks: checks.map(check), onBase: onBase.map(check) });
  expect([verdict.checks, ...verdict.troubles.map(({ name, is }) => `${name}:${is}`)].join(" ")).toBe(expected);
  expect(verdict.failed).toHaveLength(verdict.troubles.filter(({ is }) => is === "failed").length);
});
