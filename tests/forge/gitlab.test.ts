import { expect } from "bun:test";
import { FakeGitLab } from "../support/fake-forge/gitlab.ts";
import { FakeOrganisation } from "../support/fake-forge/organisation.ts";
import { BRANCH, casesOn, COMMIT, opened } from "./cases.ts";
import { contract } from "./contract.ts";
import { factsContract } from "./contract-facts.ts";
import { hostedContract } from "./contract-hosted.ts";

const test = casesOn(() => FakeGitLab.start());
contract(test);
factsContract(test);
hostedContract(test);
const checksOf = async (forge, pull) => (await forge.listChecks(pull)).map(({ name, state }) => `${name} ${state}`);

test("a group has its subgroups' projects, but no fork, mirror or project shared with it", async (org, forge) => {
  await org.createRepo("team/api");
  await org.createRepo("fork", { isFork: true });
  await org.createRepo("mirror", { isMirror: true });
  await new FakeOrganisation(org.world, org.server, "alice").createRepo("own", { sharedWith: org.name });
  const paths = async (owner) => (await forge.listRepositories(owner)).map(({ path }) => path);
  expect(await paths(org.name)).toEqual([org.path("team/api")]);
  expect(await paths(org.path("team"))).toEqual([org.path("team/api")]);
  expect(await paths("alice")).toEqual(["alice/own"]);
});

test("a project in a subgroup is merged without a squash, though it squashes by default", async (org, forge) => {
  const pull = await opened(org, forge, "team/api");
  expect(await forge.merge(pull, { commit: pull.head, method: "merge", ...COMMIT })).toMatchObject({ merged: true });
  expect(await org.git("team/api", "rev-parse", "origin/main^2")).toBe(pull.head);
});

test("another obstacle does not hide that GitLab is still looking for conflicts", async (org, forge) => {
  const { repo, number } = await opened(org, forge);
  org.protect("api", { approvals: 1 });
  await org.push("api", "main", { stamp: "theirs\n" });
  const read = async () => (await forge.readPullRequest({ repo, number })).mergeability;
  expect([await read(), await read()]).toEqual(["unknown", "conflicts"]);
});

test("the 401 for an account that may not merge is no refused token", async (org, forge) => {
  const pull = await opened(org, forge);
  org.protect("api", { adminsOnly: true });
  expect(await forge.merge(pull, { commit: pull.head, ...COMMIT }))
    .toEqual({ merged: false, why: "blocked", message: "This account may not merge into main" });
});

test("a job that may fail passes, and a pipeline can fail with no job to show for it", async (org, forge) => {
  const pull = await opened(org, forge);
  org.check("api", pull.head, "failed", { name: "lint", mayFail: true });
  expect(await checksOf(forge, pull)).toEqual(["lint passed"]);
  org.check("api", pull.head, "failed", { name: "child", isChild: true });
  expect(await checksOf(forge, pull)).toEqual(["lint passed", "pipeline failed"]);
});

test("a pipeline for merged results counts only while it is of the newest commit", async (org, forge) => {
  const { repo, number, head } = await opened(org, forge);
  const merged = org.repo("api").git("commit-tree", `${head}^{tree}`, "-p", "main", "-p", head, "-m", "Merge");
  org.check("api", merged, "failed", { ref: `refs/merge-requests/${number}/merge`, log: "It broke\n" });
  org.proxy.reset();
  const pull = await forge.readPullRequest({ repo, number }, { quick: true });
  const [check] = await forge.listChecks(pull);
  expect([org.proxy.requests.length, await forge.readLog(pull, check)]).toEqual([3, "It broke\n"]);
  await org.push("api", BRANCH, { more: "x" });
  expect(await checksOf(forge, await forge.readPullRequest({ repo, number }))).toEqual([]);
});

test("an approval withdraws its author's request for changes, and a bot is known for one", async (org, forge) => {
  const pull = await opened(org, forge);
  org.review("api", pull.number, "changes_requested");
  org.review("api", pull.number, "approved");
  org.review("api", pull.number, "changes_requested", { as: "project_1_bot" });
  expect((await forge.listReviews(pull)).map(({ verdict, author }) => [verdict, author.isBot]))
    .toEqual([["approved", false], ["changes_requested", true]]);
});

test("a reviewer whom GitLab drops, and a label with a comma, are warnings", async (org, forge) => {
  const pull = await opened(org, forge);
  expect(await forge.assign(pull, { labels: ["a,b"], reviewers: ["visitor"] }))
    .toEqual([expect.stringContaining('"a,b"'), expect.stringContaining("visitor")]);
  expect(org.pull("api", pull.number).labels).toEqual([]);
});

test("without an approval's own time, one that closely follows a push is for no commit", async (org, forge) => {
  const pull = await opened(org, forge, "api", { hidesApprovalTimes: true });
  const approve = async () => (org.review("api", pull.number, "approved"), (await forge.listReviews(pull))[0].commit);
  expect(await approve()).toBe(pull.head);
  const head = await org.push("api", BRANCH, { more: "x" });
  expect(await approve()).toBeUndefined();
  org.passTime();
  expect(await approve()).toBe(head);
});

test("a train that keeps a merge request is a failure, though GitLab answers 201", async (org, forge) => {
  const pull = await opened(org, forge);
  org.protect("api", { queue: true });
  await forge.merge(pull, { commit: pull.head, ...COMMIT });
  org.proxy.before = ({ isWrite }) => isWrite && { status: 201, body: { status: "error" } };
  await expect(forge.leaveQueue(pull)).rejects.toThrow("on its train");
});
