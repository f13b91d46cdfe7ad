import { expect, test as plainTest } from "bun:test";
import { FakeGitHub } from "../support/fake-forge/github.ts";
import { checkExchange, exampleFor, NO_OPENAPI } from "../support/fake-forge/openapi.ts";
import { FakeOrganisation } from "../support/fake-forge/organisation.ts";
import { BRANCH, casesOn, COMMIT, opened, REQUEST, summary } from "./cases.ts";
import { contract } from "./contract.ts";
import { factsContract } from "./contract-facts.ts";
import { hostedContract } from "./contract-hosted.ts";

const test = casesOn(() => FakeGitHub.start());
contract(test);
factsContract(test);
hostedContract(test);

test(
  "an organisation's forks and mirrors are left out, and a user's private repositories are in",
  async (org, forge) => {
    await org.createRepo("fork", { isFork: true });
    await org.createRepo("mirror", { isMirror: true });
    expect(await forge.listRepositories(org.name)).toEqual([]);
    await org.createRepo("theirs");
    const own = new FakeOrganisation(org.world, org.server, "robot");
    await own.createRepo("hidden");
    await own.createRepo("open", { isPublic: true });
    expect((await forge.listRepositories("robot")).map(({ path }) => path)).toEqual(["robot/hidden", "robot/open"]);
  },
);

test("an app's token learns its account from GraphQL, and an app's comment is a bot's", async (org, forge) => {
  org.server.tokenKind = "app";
  const pull = await opened(org, forge);
  org.comment("api", pull.number, "/helix go", { as: "renovate[bot]" });
  expect(await forge.account()).toBe("robot");
  expect(await forge.listComments(pull)).toMatchObject([{ author: { login: "renovate[bot]", isBot: true } }]);
});

test("check runs count beside statuses, and a neutral one passes", async (org, forge) => {
  const pull = await opened(org, forge);
  org.check("api", pull.head, "error", { name: "status" });
  for (const name of ["neutral", "skipped", "timed_out", "action_required", "pending"]) {
    org.check("api", pull.head, name, { name, log: "Output" });
  }
  expect(summary(await forge.listChecks(pull))).toEqual([
    "action_required action_required",
    "neutral passed",
    "pending pending",
    "skipped skipped",
    "status failed",
    "timed_out failed",
  ]);
});

test("only a workflow's newest run for an event counts, and namesakes in others are told apart", async (org, forge) => {
  const pull = await opened(org, forge);
  const job = (state, run) => org.check("api", pull.head, state, { name: "test", log: "Output", ...run });
  job("cancelled", { suite: 1 });
  job("failed", { suite: 2 });
  job("failed", { suite: 2, name: "only in the old run" });
  job("passed", { suite: 3 });
  job("failed", { event: "push" });
  job("cancelled", { workflow: "Docs" });
  expect((await forge.listChecks(pull)).map(({ workflow, name, state }) => `${workflow} ${name} ${state}`).sort())
    .toEqual(["CI (pull_request) test passed", "CI (push) test failed", "Docs (pull_request) test cancelled"]);
});

test("a workflow run whose jobs do not tell all is a check of its own", async (org, forge) => {
  const pull = await opened(org, forge);
  const runs = {
    Queued: "queued",
    Unapproved: "action_required",
    Broken: "startup_failure",
    Staged: "pending",
    Idle: "skipped",
  };
  for (const [workflow, state] of Object.entries(runs)) org.check("api", pull.head, state, { workflow, isRun: true });
  org.check("api", pull.head, "failed", { workflow: "Staged", name: "build", log: "Output" });
  const checks = await forge.listChecks(await forge.readPullRequest(pull));
  expect(summary(checks)).toEqual([
    "Broken (pull_request) failed",
    "Queued (pull_request) pending",
    "Staged (pull_request) pending",
    "Unapproved (pull_request) pending",
    "build failed",
  ]);
  expect(await forge.rerun(pull.repo, checks.filter(({ name }) => name === "build"))).toBe("later");
});

test("checks, reviews and comments past a query's first page are all read", async (org, forge) => {
  const opening = await opened(org, forge);
  for (let at = 0; at < 210; at++) {
    org.check("api", opening.head, "passed", { name: `c${at}`, workflow: `W${at % 60}`, log: "Output" });
    org.comment("api", 1, `Comment ${at}`);
    org.review("api", 1, "changes_requested");
  }
  const pull = await forge.readPullRequest(opening);
  const lists = [await forge.listChecks(pull), await forge.listReviews(pull), await forge.listComments(pull)];
  expect(lists.map(({ length }) => length)).toEqual([210, 210, 210]);
});

test(
  "a ruleset's checks and methods count, and a failed check that is not required blocks nothing",
  async (org, forge) => {
    const pull = await opened(org, forge);
    org.protect("api", { ruleset: true, checks: ["ci/tests"], methods: ["merge", "rebase"], linear: true });
    expect(await forge.getRules(pull)).toMatchObject({ requiredChecks: ["ci/tests"], methods: ["rebase"] });
    org.check("api", pull.head, "passed");
    org.check("api", pull.head, "failed", { name: "coverage" });
    expect(await forge.merge(pull, { commit: pull.head, ...COMMIT })).toMatchObject({ merged: true });
  },
);

test(
  "an approval counts for the commit that it names, and for none if a push came in its second",
  async (org, forge) => {
    const pull = await opened(org, forge);
    const commits = async () =>
      (await forge.listReviews(await forge.readPullRequest(pull))).map(({ commit }) => commit);
    await org.push("api", BRANCH, { more: "x" });
    org.review("api", 1, "approved", { commit: pull.head });
    org.review("api", 1, "approved");
    await org.forcePush("api", BRANCH, { unseen: "x" });
    const { events, pushes } = org.repo("api").pulls[0];
    const second = Math.floor(pushes.at(-1).at / 1000) * 1000;
    events.findLast(({ kind }) => kind === "review").at = second;
    pushes.at(-1).at = second + 1;
    expect(await commits()).toEqual([pull.head, undefined]);
  },
);

test("a job's log comes from another host, and another app's from its summary", async (org, forge) => {
  const pull = await opened(org, forge);
  org.check("api", pull.head, "failed", { name: "job", log: "\x1b[31mIt broke\x1b[0m\n" });
  org.check("api", pull.head, "failed", { name: "lint", log: "Two faults", app: "linter" });
  const logs = await Promise.all((await forge.listChecks(pull)).map((check) => forge.readLog(pull, check)));
  expect(logs.sort()).toEqual(["It broke\n", "Two faults"]);
});

test(
  "a token that cannot read check runs is a failure that names the remedy, not an absence of checks",
  async (org, forge) => {
    const pull = await opened(org, forge);
    org.server.tokenKind = "fine-grained";
    await expect(forge.listChecks(pull)).rejects.toThrow(/not accessible.*classic token/);
  },
);

test("mergeability is unknown until GitHub has looked", async (org, forge) => {
  const { repo, number } = await opened(org, forge);
  const read = async () => (await forge.readPullRequest({ repo, number })).mergeability;
  expect([await read(), await read()]).toEqual(["unknown", "clean"]);
});

test("a private repository on a plan without rulesets has no rules", async (org, forge) => {
  const pull = await opened(org, forge, "api", { isOnFreePlan: true });
  expect(await forge.getRules(pull)).toMatchObject({ requiredChecks: [] });
});

test("a team can be a reviewer, and the author cannot", async (org, forge) => {
  const reviewers = [`${org.name}/developers`, "robot"];
  expect(await forge.assign(await opened(org, forge), { labels: [], reviewers }))
    .toEqual(["Could not ask robot for a review: Review cannot be requested from pull request author."]);
});

test("a commit pushed just after the merge keeps its branch", async (org, forge) => {
  const pull = await opened(org, forge);
  org.proxy.after = async ({ method }) => void (method === "PUT" && await org.push("api", BRANCH, { late: "x" }));
  expect(await forge.merge(pull, { commit: pull.head, ...COMMIT }))
    .toMatchObject({ merged: true, warning: expect.stringContaining("not merged") });
  expect(await org.branches("api")).toContain(BRANCH);
});

test("the client reads the examples in GitHub's own description", async (org, forge) => {
  org.proxy.before = exampleFor;
  const pull = await forge.openPullRequest("octocat/Hello-World", REQUEST);
  expect(pull).toMatchObject({ number: 1347, repo: "octocat/Hello-World", author: "octocat" });
  expect(await forge.getRepository(pull)).toMatchObject({ repoId: pull.repoId, defaultBranch: "master" });
  expect(await forge.account()).toBe("octocat");
  expect(await forge.canWrite(pull.repo, "octocat")).toBe(true);
  // The one repository in the example has a `mirror_url`.
  expect(await forge.listRepositories("octocat")).toEqual([]);
  expect(await forge.findPullRequests(pull.repo, "new-topic")).toMatchObject([{ number: 1347 }]);
  expect(await forge.listAwaitedReviewers(pull)).toEqual(["octocat", "octocat/justice-league"]);
  expect(await forge.parentOf(pull.repo, pull.head)).toMatch(/^[\da-f]{40}$/);
  expect(await forge.listLineComments(pull, { id: "42" })).toMatchObject([{ path: "file1.txt", line: 2 }]);
  expect(await forge.assign(pull, { labels: ["bug"], reviewers: [] })).toEqual([]);
  expect(await forge.assign(pull, { labels: [], reviewers: ["octocat"] })).toEqual([]);
}, { skip: NO_OPENAPI });

test("a query that GitHub's schema does not allow is caught", async (org) => {
  const headers = { authorization: `Bearer ${org.tokens.robot}`, "x-github-api-version": "2022-11-28" };
  const body = JSON.stringify({ query: "query Wrong { viewer { nickname } }" });
  await fetch(`${org.proxy.url}/api/graphql`, { method: "POST", headers, body });
  expect(org.server.violations.splice(0)).toEqual([expect.stringContaining("nickname")]);
});

plainTest.skipIf(Boolean(NO_OPENAPI))(
  `what differs from GitHub's description is caught (${NO_OPENAPI ?? "in use"})`,
  () => {
    const merge = { method: "PUT", path: "/api/v3/repos/a/b/pulls/1/merge", body: { sha: "abc" }, status: 200 };
    const faults = (request, answer = {}) => checkExchange({ ...merge, ...request }, JSON.stringify(answer));
    expect(faults({}, { merged: true })).toEqual([]);
    const wrong = [{ method: "POST" }, { path: `${merge.path}?force=1` }, { body: { merge_method: "ff" } }, {
      status: 201,
    }];
    for (const request of wrong) expect(faults(request)).not.toEqual([]);
    for (const answer of [{ merged: "yes" }, { done: true }]) expect(faults({}, answer)).not.toEqual([]);
  },
);
