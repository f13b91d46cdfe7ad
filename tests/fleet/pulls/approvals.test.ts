// What voids an approval, and what people and time do to a pull request, with real git.
import { expect } from "bun:test";
import { BRANCH, each, forgeScenarios, stages, TIP } from "../../support/pulls.ts";

const test = forgeScenarios();
const FAKES = { on: ["GitHub", "GitLab"] };

/** alice merges the base into the branch, and with `file` also deletes that in the merge. */
async function mergeBase(org, repo, file) {
  await org.git(repo, "checkout", "--detach", TIP);
  await org.git(repo, "merge", "--no-commit", "--no-ff", "origin/main");
  if (file) await org.git(repo, "rm", file);
  await org.git(repo, "commit", "-m", "Merge");
  await org.git(repo, "push", "origin", `HEAD:${BRANCH}`);
}

test("an approval outlives a clean merge of the base, but not an edited one or a rewritten base", async (f, org) => {
  const names = ["clean", "edited", "purged"];
  await f.open(names, { depth: 1 });
  for (const name of names) await f.makeReady(name);
  for (const name of ["clean", "edited"]) {
    await org.push(name, "main", { other: "x" });
    await mergeBase(org, name, name === "edited" && "AGENTS.md");
    await f.settle(name);
    await f.check(name, "passed");
  }
  await org.git("purged", "checkout", "--detach", "origin/main");
  await org.git("purged", "commit", "--amend", "-m", "Rewritten");
  await org.git("purged", "push", "--force", "origin", "HEAD:main");
  const jobs = await f.idle("sync --merge --no-review");
  expect(stages(jobs)).toEqual({ clean: "merged", edited: "waiting_for_review", purged: "needs_person" });
  expect(jobs.clean.pr.mergeCommit).toBe(await org.git("clean", "rev-parse", "origin/main"));
  await f.idle("sync");
  expect(await f.answers("purged")).toEqual([expect.stringContaining("rewritten")]);
}, FAKES);

test(
  "a check is run again before a round, and a merge queue is joined, left for a hold, and obeyed",
  async (f, org) => {
    await f.open({ api: { allowsReruns: true } });
    org.protect("api", { queue: true });
    await f.check("api", "failed", { log: "By chance" });
    expect(stages(await f.idle("sync"))).toEqual({ api: "waiting_for_checks" });
    await f.check("api", "passed", { log: "Fine" });
    org.review("api", 1, "approved");
    expect(stages(await f.idle("sync --merge"))).toEqual({ api: "in_queue" });
    org.comment("api", 1, "/helix hold until Monday");
    expect([stages(await f.idle("sync --merge")), Boolean(org.pull("api", 1).queued)]).toEqual([
      { api: "held" },
      false,
    ]);
    org.comment("api", 1, "/helix release");
    expect(stages(await f.idle("sync --merge"))).toEqual({ api: "in_queue" });
    org.runQueue("api", 1, "failed", { log: "IN-THE-QUEUE" });
    f.agent("echo mended >> stamp");
    await f.do("sync --merge");
    expect(f.turns.at(-1).text).toMatch(/merge queue.*IN-THE-QUEUE/s);
  },
  FAKES,
);

test("a repository that is renamed goes on, though its name is reused, and one that is gone ends", async (f, org) => {
  await f.open(["attic", "doomed", "old"]);
  org.archive("attic");
  org.deleteRepo("doomed");
  org.renameRepo("old", "new");
  org.renameBranch("new", "main", "trunk");
  await f.create(["old"]);
  await org.push("old", BRANCH, { theirs: "x" });
  org.openPull("old", BRANCH);
  expect(Object.keys(await f.idle("add"))).toEqual(["attic", "doomed", "old"]);
  org.comment("new", 1, "/helix More");
  f.agent("echo more >> stamp");
  await f.do("sync");
  await f.makeReady("new");
  const jobs = await f.idle("sync --merge --watch");
  expect(stages(jobs)).toEqual({ attic: "closed", doomed: "closed", old: "merged" });
  expect((await f.idle("reject --job attic --job doomed")).doomed.waitingFor).toBe(null);
  expect([await f.states("old"), await org.git("new", "show", "origin/trunk:stamp")]).toEqual([
    ["open"],
    "stamped\nmore",
  ]);
}, { on: ["GitHub"] });

test("a repository that cannot be pushed to costs no model call", async (f, org) => {
  await f.create({ attic: { archived: true }, locked: { isReadOnly: true } });
  const jobs = await f.run({ repos: [org.url("attic.git"), org.url("locked/pulls")] }, { exit: 1 });
  expect([each(jobs, ({ error }) => error.code), f.turns]).toEqual([
    { attic: "not_writable", locked: "not_writable" },
    [],
  ]);
}, { on: ["GitHub"] });

test(
  "the template stays, the body stays true, the reviewer is asked again, and nothing empty is merged",
  async (f, org, w) => {
    const files = { ".github/PULL_REQUEST_TEMPLATE.md": "- [ ] THE-BOX\n" };
    await f.create({ api: { files } });
    expect((await w.helix(f.args({}, "--pr-body", "{{anwser}}"), { exit: 2 })).err).toContain("{{anwser}}");
    await f.run({ verify: "true", message: "chore: stamp" });
    await org.review("api", 1, "changes_requested");
    f.agent("echo more >> stamp");
    const { api } = await f.do("sync");
    const { body } = await org.pull("api", 1);
    expect(body).toMatch(new RegExp(`On commit ${api.commit}.*- \\[ \\] THE-BOX$`, "s"));
    expect(await org.git("api", "log", "-1", "--format=%s", TIP)).toBe("chore: stamp");
    const { out } = await w.helix(["fleet", "status", "f", "--refresh", "--report", w.path("report.md")]);
    expect(out).toContain("Waiting on alice: api (under an hour).");
    expect(w.read("report.md")).toMatch(/Waiting on alice\s+- \[api #1\]/);

    await org.comment("api", 1, "/helix Take it all back");
    f.agent("rm stamp");
    expect(stages(await f.do("sync"))).toEqual({ api: "closed" });
    expect((await f.answers("api")).at(-1)).toContain("nothing is left");
  },
);

test("a rebase merge does not drop what a round has resolved, and the pull request is told", async (f) => {
  await f.open({ api: { methods: ["rebase"] } });
  await f.conflict("api");
  f.agent("echo both > stamp");
  await f.do("sync");
  await f.makeReady("api");
  expect(stages(await f.idle("sync --merge"))).toEqual({ api: "needs_person" });
  expect(await f.answers("api")).toEqual([expect.stringContaining("Rebase this branch")]);
}, { on: ["GitHub", "Gitea"] });

test("a push during each round, as the agent's own would be, does not make maxRounds start again", async (f, org) => {
  await f.open(["api"], { maxRounds: 1 });
  await f.check("api", "failed");
  f.agent("echo mended >> stamp");
  f.meanwhile = () => org.push("api", BRANCH, { unseen: "x" });
  await f.do("sync");
  await f.settle("api");
  await f.check("api", "failed");
  expect((await f.idle("sync")).api.pr.needs).toContain("maxRounds");
});

test("a quiet pass costs GitHub the batch and no git, and a merge three requests more", async (f, org) => {
  await f.open(["ready", "red"]);
  await f.makeReady("ready");
  await org.check("red", await org.git("red", "rev-parse", "origin/main"), "failed");
  await f.check("red", "failed");
  for (let pass = 0; pass < 2; pass++) {
    await f.idle("sync");
    org.passTime();
  }
  org.proxy.reset();
  expect(stages(await f.idle("sync"))).toEqual({ ready: "ready", red: "needs_person" });
  const quiet = org.proxy.requests.map(({ path }) => path);
  // The second batch has the checks of the bases of all that are red.
  expect(quiet).toEqual(["/api/v3/user", "/api/graphql", "/api/graphql"]);
  org.proxy.reset();
  expect((await f.idle("sync --merge")).ready.pr.state).toBe("merged");
  expect(org.proxy.apiRequests).toHaveLength(quiet.length + 3);
}, { on: ["GitHub"] });
