// What the fake GitHub lets be merged, and by whom. REST and GraphQL share it.
import { refuse } from "../server.ts";

const METHOD_NAMES = { squash: "Squash merges", merge: "Merge commits", rebase: "Rebase merges" };
export const MERGEABLE = ["CLEAN", "UNSTABLE"];

export function mergeState(repo, pull, judgement) {
  if (!judgement || pull.state !== "open") return "UNKNOWN";
  if (!judgement.tree) return "DIRTY";
  if (pull.draft) return "DRAFT";
  if (repo.protection.upToDate && judgement.isBehind) return "BEHIND";
  if (repo.lacksApprovals(pull) || repo.lacksChecks(pull) || repo.protection.adminsOnly) return "BLOCKED";
  return repo.checksOn(pull.head).every(({ state }) => state === "passed") ? "CLEAN" : "UNSTABLE";
}

export function merge({ repo, pull, login, body: { sha, merge_method = "merge", commit_title, commit_message } }) {
  const state = mergeState(repo, pull, repo.judge(pull));
  if (state === "UNKNOWN" || state === "DIRTY") refuse(405, "Pull Request is not mergeable");
  if (sha && sha !== pull.head) refuse(409, "Head branch was modified. Review and try the merge again.");
  if (pull.draft) refuse(405, "Pull Request is still a draft");
  // By default, neither branch protection nor its queue holds for an administrator. A ruleset does.
  const { ruleset, queue, methods = repo.methods } = repo.protection;
  if (ruleset || repo.roleOf(login) !== "admin") {
    if (queue) refuse(405, "Changes must be made through the merge queue");
    if (!MERGEABLE.includes(state)) {
      refuse(405, ruleset ? "Repository rule violations found" : "Branch protection is not satisfied.");
    }
  }
  if (!repo.methods.includes(merge_method) || !methods.includes(merge_method)) {
    refuse(405, `${METHOD_NAMES[merge_method]} are not allowed on this repository.`);
  }
  const message = `${commit_title ?? pull.title}\n\n${commit_message ?? pull.body}`;
  return { sha: repo.merge(pull, merge_method, message), merged: true, message: "Pull Request successfully merged" };
}

export function requestReviews(repo, pull, logins, teams) {
  if (logins.includes(pull.author)) refuse(422, "Review cannot be requested from pull request author.");
  if (!logins.every((login) => repo.canWrite(login)) || teams.some((team) => team !== "developers")) {
    refuse(422, "Reviews may only be requested from collaborators.");
  }
  return repo.update(repo.ask(pull, logins), { teams: [...new Set([...pull.teams, ...teams])] });
}

/**
 * Groups a commit's check runs into suites. One with a `log` is a check run, and a job unless it has an `app`. Its
 * `workflow`, `event` and `suite` tell its workflow run. One that `isRun` is a workflow run without jobs.
 */
export function suitesOn(repo, commit) {
  const runs = repo.checks.filter((check) => check.commit === commit && (check.log || check.isRun));
  const keyOf = ({ app, workflow, event, suite }) => JSON.stringify([app, workflow, event, suite]);
  return [...Map.groupBy(runs, keyOf).values()].map((all) => {
    const [{ id, app, at, workflow = "CI", event = "pull_request" }] = all;
    const latest = [...new Map(all.map((check) => [check.isRun || check.name, check])).values()];
    const state = ["pending", "failed"].find((state) => latest.some((check) => check.state === state));
    const jobs = latest.filter(({ isRun }) => !isRun);
    return { id, commit, app, at, workflow, event, state: state ?? latest[0].state, jobs };
  });
}
