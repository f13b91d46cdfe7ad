// What GitHub's limits ask of helix: batches, few writes, and waiting.
import { expect } from "bun:test";
import { fixedToken } from "../../lib/forge/credentials/credentials.ts";
import { GITHUB_QUOTAS } from "../../lib/forge/forges.ts";
import { GitHub } from "../../lib/forge/github/client.ts";
import { TIMING } from "../../lib/forge/http.ts";
import { Pace } from "../../lib/forge/pace.ts";
import { FakeGitHub } from "../support/fake-forge/github.ts";
import { BRANCH, casesOn, COMMIT, connect, opened, REQUEST, summary } from "./cases.ts";

const test = casesOn(() => FakeGitHub.start());
const QUICK = { quick: true };
const writes = (org) => org.proxy.apiRequests.filter(({ isWrite }) => isWrite);

async function readAll(forge, ref, options) {
  const pull = await forge.readPullRequest(ref, options);
  const asks = ["listChecks", "getRules", "listReviews", "listReviewComments", "listAwaitedReviewers", "listComments"];
  const [checks, , reviews] = await Promise.all(asks.map((ask) => forge[ask](pull)));
  for (const { author } of reviews) expect(await forge.canWrite(pull.repo, author.login)).toBe(true);
  return { pull, checks, reviews };
}

/** Connects as to github.com, but with these of its quotas. */
function hosted(org, quotas, options) {
  const connection = {
    url: org.proxy.url,
    credentials: fixedToken(org.tokens.robot, "T"),
    pace: new Pace("host", quotas),
  };
  return new GitHub({ signal: new AbortController().signal, ...connection, ...options });
}

test("120 pull requests are read whole in 3 requests, and each only once from them", async (org, forge) => {
  const first = await opened(org, forge);
  org.check("api", first.head, "passed", { log: "Output" });
  org.review("api", 1, "approved");
  const pulls = org.copyPull("api", first, 120);
  await forge.account();
  org.proxy.reset();
  await forge.prefetch(pulls);
  for (const ref of pulls.slice(1)) {
    const { pull, checks, reviews } = await readAll(forge, ref, QUICK);
    expect([pull.number, summary(checks), reviews[0].commit]).toEqual([ref.number, ["ci/tests passed"], first.head]);
  }
  expect(org.proxy.requests).toHaveLength(3);
  for (const number of [1, 2]) org.closePull("api", number);
  const states = [[pulls[0]], [pulls[0], QUICK], [pulls[1], QUICK]].map((args) => forge.readPullRequest(...args));
  expect((await Promise.all(states)).map(({ state }) => state)).toEqual(["closed", "closed", "closed"]);
});

test(
  "a batch brings the checks of a merge commit, and those of a base where a check has failed",
  async (org, forge) => {
    const [red, merged] = [await opened(org, forge, "red"), await opened(org, forge, "merged")];
    const { commit } = await forge.merge(merged, { commit: merged.head, ...COMMIT });
    const base = org.repo("red").branches.get("main");
    for (const [name, on] of [["red", red.head], ["red", base], ["merged", commit]]) {
      org.check(name, on, "failed", {
        name,
      });
    }
    await forge.prefetch([red, merged]);
    org.proxy.reset();
    expect(summary(await forge.listCommitChecks(red.repo, base, QUICK))).toEqual(["red failed"]);
    expect(summary(await forge.listCommitChecks(merged.repo, commit, QUICK))).toEqual(["merged failed"]);
    expect(org.proxy.requests).toEqual([]);
  },
);

test(
  "a batch that GitHub cannot finish is halved, and a node that it refuses costs only its own read",
  async (org, forge) => {
    const pulls = org.copyPull("api", await opened(org, forge, "api", { isPublic: true }), 49);
    const hidden = await opened(org, forge, "hidden");
    org.server.tokenKind = "fine-grained";
    await forge.account();
    org.proxy.reset();
    org.proxy.before = ({ body }) => body.variables.ids?.length > 25 && { status: 502 };
    await forge.prefetch([hidden, ...pulls]);
    for (const pull of pulls) await forge.readPullRequest(pull, QUICK);
    expect(org.proxy.requests.map(({ body }) => body.variables.ids.length)).toEqual([50, 25, 25]);
    await expect(forge.listChecks(await forge.readPullRequest(hidden, QUICK))).rejects.toThrow(
      /not accessible.*classic token/,
    );
  },
);

test("a merge costs 3 requests with its read, also after a round, and never rests on a batch", async (org, forge) => {
  const opening = await opened(org, forge);
  const head = await org.push("api", BRANCH, { more: "x" });
  org.check("api", head, "passed", { log: "Output" });
  org.review("api", 1, "approved");
  org.settle("api", 1);
  await forge.prefetch([opening]);
  org.protect("api", { approvals: 2, robotIsAdmin: true });
  const stale = await forge.readPullRequest(opening, QUICK);
  expect(await forge.merge(stale, { commit: head, ...COMMIT })).toMatchObject({ why: "blocked" });
  org.protect("api", {});
  org.proxy.reset();
  const { pull, reviews } = await readAll(forge, opening);
  expect(await forge.merge(pull, { commit: reviews[0].commit, ...COMMIT })).toMatchObject({ merged: true });
  expect([org.proxy.requests.length, await org.branches("api")]).toEqual([3, ["main"]]);
});

test(
  "a merge that has waited long for its turn is called off if an approval has gone meanwhile",
  async (org, forge) => {
    const opening = await opened(org, forge);
    const review = org.review("api", 1, "approved");
    org.settle("api", 1);
    const merge = (pull) => forge.merge(pull, { commit: pull.head, ...COMMIT });
    const usual = TIMING.judgementLastsMs;
    org.world.defer(() => TIMING.judgementLastsMs = usual);
    TIMING.judgementLastsMs = 0;
    const pull = await forge.readPullRequest(opening);
    org.dismiss("api", 1, review);
    expect(await merge(pull)).toMatchObject({ merged: false, why: "moved" });
    expect(await merge(await forge.readPullRequest(opening))).toMatchObject({ merged: true });
  },
);

test("labels and reviewers take one write together, and a wrong one spoils no other", async (org, forge) => {
  const pull = await opened(org, forge, "api", { labels: ["bug", 'say "hi"'] });
  const wanted = { labels: ["bug", 'say "hi"'], reviewers: ["alice", org.path("developers")] };
  org.proxy.reset();
  expect([await forge.assign(pull, wanted), writes(org).length]).toEqual([[], 1]);
  const after = await forge.readPullRequest(pull);
  expect([after.labels, await forge.listAwaitedReviewers(after)]).toEqual([wanted.labels, wanted.reviewers]);
  const other = await opened(org, forge, "web", { labels: ["bug"] });
  expect(await forge.assign(other, { labels: ["bug"], reviewers: ["visitor", "alice"] }))
    .toEqual([expect.stringContaining("visitor")]);
  expect(org.pull("web", 1)).toMatchObject({ labels: ["bug"], reviewers: ["alice"] });
});

test("on github.com writes go a second apart, and on Enterprise Server they do not wait", async (org, forge) => {
  const pull = await opened(org, forge);
  const label = (forge) => forge.assign(pull, { labels: ["bug"], reviewers: [] });
  const waits = [];
  const onWait = (message) => waits.push(message);
  const server = await connect(org, { onWait });
  for (let count = 0; count < 81; count++) await label(server);
  org.server.limits.writeGapMs = 500;
  await Bun.sleep(500);
  org.proxy.reset();
  const paced = hosted(org, GITHUB_QUOTAS, { onWait });
  await Promise.all([label(paced), paced.edit(pull, { draft: true }), paced.close(pull)]);
  expect([writes(org).map(({ status }) => status), waits]).toEqual([[200, 200, 200], []]);
});

test("the 501st creation within an hour waits, and says so, while reading goes on", async (org) => {
  const [stop, told] = [new AbortController(), Promise.withResolvers()];
  const quotas = GITHUB_QUOTAS.filter(({ isSerial }) => !isSerial);
  const forge = hosted(org, quotas, { signal: stop.signal, onWait: told.resolve });
  const pull = await opened(org, forge);
  const label = () => forge.assign(pull, { labels: ["bug"], reviewers: [] });
  org.proxy.before = ({ isWrite }) => isWrite && { status: 200, body: [{ name: "bug" }] };
  await Promise.all(Array.from({ length: 499 }, label));
  const waiting = label().catch((error) => error);
  expect(await told.promise).toMatch(/allows 500 creations in 1h.*\. Waiting /);
  await forge.readPullRequest(pull);
  stop.abort("Stopped");
  expect([await waiting, writes(org).length]).toEqual(["Stopped", 500]);
});

test("a secondary limit, and GraphQL's limit that comes with a 200, are waited out", async (org, forge) => {
  const pull = await opened(org, forge);
  Object.assign(org.server.limits, { writeGapMs: 900, queries: 0 });
  await forge.edit(pull, { title: "Other", draft: true });
  expect(writes(org).map(({ status }) => status)).toContain(403);
  expect(await forge.readPullRequest(pull)).toMatchObject({ title: "Other", draft: true });
});

test("a pull request that was submitted too quickly is waited for, and is no failure", async (org) => {
  const stop = new AbortController();
  const forge = await connect(org, { signal: stop.signal, onWait: (message) => stop.abort(message) });
  const pull = await opened(org, forge);
  org.server.limits.writeGapMs = 600_000;
  await expect(forge.openPullRequest(pull.repo, REQUEST)).rejects.toMatch(/slow down\. Waiting/);
});
