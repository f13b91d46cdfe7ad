// Builds jobs from events, as a fleet's log would.
import { applyToJob } from "../../../lib/fleet/job/apply.ts";
import { initialFleet } from "../../../lib/fleet/job/fleet.ts";

export const BASE = "b".repeat(40);

export function jobAfter(events, keys = {}) {
  const plan = {
    uid: "u",
    branch: "work",
    task: "Do it.",
    settings: {},
    ...keys,
    jobs: [{ name: "a", slug: "a", repo: "/a" }],
  };
  return events.reduce(record, initialFleet("f", plan, "").jobs.get("a"));
}

export const record = (job, [type, data]) => applyToJob(job, { type, data: { name: "a", ...data } });

/** An open pull request that is approved and green, apart from `changes`. */
export function pull(changes = {}, memory = {}) {
  return {
    forge: "lab",
    repo: "acme/a",
    number: 1,
    url: "",
    state: "open",
    draft: false,
    head: "c1",
    baseBranch: "main",
    checks: "passed",
    review: "approved",
    approvals: [{ id: "r1", commit: "c1" }],
    requests: [],
    conflicts: false,
    behind: false,
    refusal: null,
    mergedAt: null,
    assigned: true,
    ...changes,
    memory: {
      fleet: "f",
      revision: 0,
      base: BASE,
      by: "agent",
      commits: 1,
      ownHeads: ["c1"],
      modelRounds: 0,
      ...memory,
    },
  };
}

export const stop = (code, status = "failed") => ({ status, error: { code, message: code } });
