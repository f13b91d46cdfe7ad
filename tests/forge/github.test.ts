import { expect, test as plainTest } from "bun:test";
import { FakeGitHub } from "../support/fake-forge/github.ts";
import { checkExchange, exampleFor, NO_OPENAPI } from "../support/fake-forge/openapi.ts";
import { FakeOrganisation } from "../support/fake-forge/organisation.ts";
import { BRANCH, COMMIT, connect, contract, opened, REQUEST } from "./contract.ts";

const test = contract(() => FakeGitHub.start());
const summary = (checks) => checks.map(({ name, state }) => `${name} ${state}`).sort();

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

test("check runs count beside statuses, and neutral and skipped ones pass", async (org, forge) => {
  const pull = await opened(org, forge);
  org.check("api", pull.head, "error", { name: "status" });
  for (const name of ["neutral", "skipped", "timed_out", "action_required", "pending"]) {
    org.check("api", pull.head, name, { name, log: "Output" });
  }
  expect(summary(await forge.listChecks(pull))).toEqual([
    "action_required failed",
    "neutral passed",
    "pending pending",
    "skipped passed",
    "status failed",
    "timed_out failed",
  ]);
});

test("a run that was cancelled for a newer one does not count, but a namesake's failure does", async (org, forge) => {
  const pull = await opened(org, forge);
  const runs = [["a", "cancelled"], ["a", "passed"], ["b", "failed"], ["b", "passed"], ["c", "cancelled"]];
  for (const [suite, [name, state]] of runs.entries()) {
    org.check("api", pull.head, state, { name, suite, log: "Output" });
  }
  expect(summary(await forge.listChecks(pull))).toEqual(["a passed", "b failed", "b passed", "c failed"]);
});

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
  const read = async () => (await forge.getPullRequest(repo, number)).mergeability;
  expect([await read(), await read()]).toEqual(["unknown", "clean"]);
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
    .toEqual({ merged: true, warning: expect.stringContaining("not merged") });
  expect(await org.branches("api")).toContain(BRANCH);
});

test("the 81st creation within a minute waits, and says so, while reading goes on", async (org) => {
  const [stop, told] = [new AbortController(), Promise.withResolvers()];
  const forge = await connect(org, { signal: stop.signal, onWait: told.resolve });
  const pull = await opened(org, forge);
  const label = () => forge.assign(pull, { labels: ["bug"], reviewers: [] });
  await Promise.all(Array.from({ length: 79 }, label));
  const waiting = label().catch((error) => error);
  expect(await told.promise).toMatch(/allows 80 creations in 1m 0s\. Waiting (\d+s|1m 0s)\.$/);
  await forge.getPullRequest(pull.repo, pull.number);
  stop.abort("Stopped");
  expect([await waiting, org.proxy.apiRequests.filter(({ method }) => method === "POST").length]).toEqual([
    "Stopped",
    80,
  ]);
});

test("the client reads the examples in GitHub's own description", async (org, forge) => {
  org.proxy.before = exampleFor;
  const pull = await forge.openPullRequest("octocat/Hello-World", REQUEST);
  expect(await forge.getPullRequest(pull.repo, pull.number)).toMatchObject({ number: 1347, mergeability: "clean" });
  expect(await forge.account()).toBe("octocat");
  expect(await forge.canWrite(pull.repo, "octocat")).toBe(true);
  // The one repository in the example has a `mirror_url`.
  expect(await forge.listRepositories("octocat")).toEqual([]);
  expect(await forge.findPullRequests(pull.repo, "new-topic")).toMatchObject([{ number: 1347 }]);
  expect(summary(await forge.listChecks(pull))).toContain("mighty_readme passed");
  expect(await forge.listReviews(pull)).toMatchObject([{ verdict: "approved" }]);
  expect(await forge.listLineComments(pull, { id: "42" })).toMatchObject([{ path: "file1.txt", line: 2 }]);
  expect(await forge.listComments(pull)).toMatchObject([{ body: "Me too" }]);
  expect(await forge.assign(pull, { labels: ["bug"], reviewers: ["octocat"] })).toEqual([]);
}, { skip: NO_OPENAPI });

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
