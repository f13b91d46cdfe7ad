// The routes of the fake GitHub below a repository. Each gets `forge`, `repo`, `login`, and `pull` if it has a number.
import { USERS } from "../owner.ts";
import { refuse } from "../server.ts";
import {
  checkLength,
  describeComment,
  describePull,
  describeRepo,
  eventsOf,
  invalid,
  notFound,
  time,
  user,
} from "./answers.ts";
import { merge, requestReviews, suitesOn } from "./rules.ts";

const ok = (body) => Response.json(body);
const labelsOf = (pull) => ok(pull.labels.map((name) => ({ name })));
const checkOf = (repo, id) => repo.checks.find((check) => check.id === Number(id)) ?? notFound();
const runOf = (repo, id) => suitesOn(repo, checkOf(repo, id).commit).find((run) => run.id === Number(id)) ?? notFound();

export const REPO_ROUTES = {
  "GET ": ({ repo, login }) => describeRepo(repo, login),
  "GET branches": (call) => call.forge.page(call, [...call.repo.branches.keys()].map((name) => ({ name }))),
  "GET branches/:branch+": ({ repo, branch, url }) => {
    if (repo.branches.has(branch)) return { name: branch };
    const location = url.pathname.slice(0, -branch.length) + (repo.renamedBranches[branch] ?? notFound());
    return Response.json({ message: "Moved Permanently" }, { status: 301, headers: { location } });
  },
  "GET collaborators/:who/permission": ({ repo, who }) =>
    USERS.includes(who) ? { permission: repo.roleOf(who) ?? "none" } : refuse(404, `${who} is not a user`),
  "GET git/ref/heads/:branch+": ({ repo, branch }) => ({ object: { sha: repo.branches.get(branch) ?? notFound() } }),
  "GET git/commits/:commit": ({ repo, commit }) => ({
    parents: (repo.parentsOf(commit) ?? notFound()).map((sha) => ({ sha })),
  }),
  "GET activity": ({ repo, query }) =>
    ok(
      repo.pulls.filter(({ branch }) => query.ref === `refs/heads/${branch}`).flatMap(({ pushes }) => pushes)
        .map(({ commit, at, by }) => ({ after: commit, timestamp: time(at), actor: user(by) })).reverse(),
    ),

  "GET pulls": (call) => {
    const { forge, repo, query: { state = "open", head } } = call;
    // A `head` without an owner is ignored.
    const pulls = repo.pulls.filter((pull) => !head?.includes(":") || head === `${repo.owner}:${pull.branch}`)
      .map((pull) => describePull(repo, pull));
    return forge.page(call, pulls.filter((pull) => state === "all" || pull.state === state).reverse());
  },
  "POST pulls": ({ repo, login, body: { head, base, title, body = null, draft = false } }) => {
    if (!repo.branches.has(head) || !repo.branches.has(base) || !title) invalid("A field is invalid");
    if (repo.findOpen(head, base)) invalid(`A pull request already exists for ${head}.`);
    if (!repo.git("rev-list", "-1", `${base}..${head}`)) invalid(`No commits between ${base} and ${head}`);
    checkLength(body);
    return describePull(repo, repo.open({ author: login, branch: head, baseBranch: base, title, body, draft }));
  },
  "PATCH pulls/:number": ({ repo, pull, body }) => {
    if (body.state && pull.state === "merged") invalid("The state of a merged pull request cannot be changed");
    checkLength(body.body);
    return describePull(repo, repo.update(pull, body));
  },
  "PUT pulls/:number/merge": merge,

  "GET pulls/:number/requested_reviewers": ({ repo, pull }) => ({
    users: repo.awaited(pull).map(user),
    teams: pull.teams.map((slug) => ({ slug })),
  }),
  "POST pulls/:number/requested_reviewers": ({ repo, pull, body: { reviewers = [], team_reviewers = [] } }) =>
    describePull(repo, requestReviews(repo, pull, reviewers, team_reviewers)),
  "DELETE pulls/:number/requested_reviewers": ({ repo, pull, body: { reviewers, team_reviewers = [] } }) =>
    describePull(
      repo,
      repo.update(pull, {
        reviewers: pull.reviewers.filter((login) => !reviewers.includes(login)),
        teams: pull.teams.filter((team) => !team_reviewers.includes(team)),
      }),
    ),
  "POST issues/:number/labels": ({ repo, pull, body }) => labelsOf(repo.addLabels(pull, body.labels)),
  "DELETE issues/:number/labels/:label": ({ repo, pull, label }) => {
    if (!pull.labels.includes(label)) refuse(404, "Label does not exist");
    return labelsOf(repo.update(pull, { labels: pull.labels.filter((name) => name !== label) }));
  },

  "GET pulls/:number/comments": (call) =>
    call.forge.page(
      call,
      eventsOf(call.pull, "line").map(({ review, path, line, ...comment }) => ({
        ...describeComment(comment),
        pull_request_review_id: review,
        path,
        line,
      })),
    ),
  "POST issues/:number/comments": ({ repo, pull, login, body: { body } }) => {
    if (!body.trim()) invalid("Body cannot be blank");
    checkLength(body);
    return describeComment(repo.addEvent(pull, { kind: "comment", author: login, body }));
  },

  "GET check-runs/:id": ({ repo, id }) => {
    const { app, log } = checkOf(repo, id);
    return { output: { summary: app ? log : null, text: null } };
  },
  "GET actions/jobs/:id/logs": ({ forge, id }) =>
    new Response(null, { status: 302, headers: { location: `${forge.logsUrl}${id}` } }),
  "GET actions/runs/:id": ({ repo, id }) => ({
    status: runOf(repo, id).state === "pending" ? "in_progress" : "completed",
  }),
  "POST actions/runs/:id/rerun-failed-jobs": ({ repo, id }) => {
    const run = runOf(repo, id);
    if (!repo.allowsReruns) refuse(403, "Resource not accessible by integration");
    if (run.state === "pending") refuse(403, "This workflow is already running");
    for (const job of run.jobs) if (job.state === "failed") repo.rerun(job);
    return {};
  },
};
