// Merging what is approved and green, once or in a watch.
import { expect } from "bun:test";
import { BRANCH, each, forgeScenarios, stages, STEPS, TIP } from "../../support/pulls.ts";
import { eventually, said } from "../../support/world.ts";

const test = forgeScenarios();
const merged = (jobs) => Object.values(jobs).filter(({ pr }) => pr.state === "merged").map(({ name }) => name);

test(
  "merge squashes those that are ready, with its own message, and gives the reason for each other",
  async (f, org) => {
    f.agent("echo stamped > stamp", "closes #1");
    await f.open(["asked", "ready", "running", "unseen", "untested"], { message: "Add a stamp\n\nIt was missing." });
    await org.push("ready", BRANCH, { theirs: "x" });
    for (const name of ["asked", "ready", "running"]) await f.makeReady(name);
    await org.comment("asked", 1, "/helix More");
    await f.check("running", "pending", { name: "slow" });
    await f.check("unseen", "passed");
    await org.review("untested", 1, "approved");

    expect(merged(await f.idle("merge --dry-run"))).toEqual([]);
    expect(f.err).toMatch(/ready .*would be merged/);
    expect(merged(await f.idle("merge"))).toEqual(["ready"]);
    for (
      const reason of [/asked .*no answer/, /running .*still running/, /unseen .*approved/, /untested .*--no-checks/]
    ) {
      expect(f.err).toMatch(reason);
    }
    const log = await org.git("ready", "log", "--format=%B", "origin/main");
    expect(log).toMatch(/^Add a stamp \([#!]1\)\s+It was missing\.\s+(Co-authored-by: .*\s+)*First$/);
    expect(await org.branches("ready")).toEqual(["main"]);
    expect((await f.idle("merge --job running --no-checks --no-review", 1)).running.pr.state).toBe("open");
    expect(merged(await f.idle("merge --no-review"))).toEqual(["ready", "unseen"]);
    expect(merged(await f.idle("merge --no-checks --method merge"))).toEqual(["ready", "unseen", "untested"]);
    expect(await org.git("untested", "rev-list", "--merges", "--count", "origin/main")).toBe("1");
  },
);

test("merge overrides no protection, and takes a method that the repository allows", async (f, org) => {
  await f.open({ guarded: {}, plain: { methods: ["merge"] } });
  await org.protect("guarded", { approvals: 1, robotIsAdmin: true });
  await f.idle("merge --job plain --no-checks --no-review --method squash", 1);
  const jobs = await f.idle("sync --merge --no-checks --no-review");
  expect([merged(jobs), Boolean(jobs.guarded.pr.refusal)]).toEqual([["plain"], true]);
  await f.makeReady("guarded");
  expect(merged(await f.idle("sync --merge"))).toEqual(["guarded", "plain"]);
});

test("an approval from before an agent's last change does not count", async (f, org) => {
  await f.open(["api"]);
  f.agent("echo more >> stamp");
  for (const line of ["sync", "revise --job api More"]) {
    await f.makeReady("api");
    if (line === "sync") await org.comment("api", 1, "/helix More");
    await f.do(line);
    await f.settle("api");
    await f.check("api", "passed");
    await f.idle("merge --job api", 1);
    expect(f.err).toContain("since it was approved");
  }
  await f.makeReady("api");
  expect(merged(await f.idle("merge --job api"))).toEqual(["api"]);
});

test("nor does one that came between a kill and the push", async (f, org) => {
  await f.open(["api"]);
  await org.comment("api", 1, "/helix More");
  f.agent("echo more >> stamp");
  await f.killAt(f.words("sync"), "before", STEPS.push);
  await org.review("api", 1, "approved");
  expect((await f.idle("sync")).api.rounds).toBe(2);
  await f.settle("api");
  await f.check("api", "passed");
  expect(stages(await f.idle("sync --merge"))).toEqual({ api: "waiting_for_review" });
});

test("a push just before the merge is not merged unseen", async (f, org) => {
  await f.open(["api"]);
  await f.makeReady("api");
  let theirs;
  org.proxy.before = async (request) => {
    if (!STEPS.merge(request)) return;
    theirs ??= await org.push("api", BRANCH, { theirs: "x" });
    await f.settle("api");
  };
  await f.idle("merge --job api", 1);
  expect([await f.states("api"), await f.tip("api")]).toEqual([["open"], theirs]);
});

test(
  "a branch that must be up to date gets its base once it is otherwise ready, and an agent only if verify fails",
  async (f, org) => {
    const before = await f.open(["broken", "clean"], { verify: "test ! -e poison" });
    const base = await org.push("clean", "main", { other: "x" });
    await org.push("broken", "main", { poison: "x" });
    for (const name of ["broken", "clean"]) {
      await org.protect(name, { upToDate: true });
      await f.settle(name);
      await f.check(name, "passed");
    }
    expect(each(await f.idle("sync --merge"), ({ rounds }) => rounds)).toEqual({ broken: 1, clean: 1 });
    for (const name of ["broken", "clean"]) await f.makeReady(name);
    f.agent("rm poison");
    await f.do("sync --merge");
    expect(f.turns.slice(2).map(({ repo }) => repo)).toEqual(["broken"]);
    expect(await org.git("clean", "log", "-1", "--format=%P", TIP)).toBe(`${before.clean.commit} ${base}`);
    for (const name of ["broken", "clean"]) {
      await f.settle(name);
      await f.check(name, "passed");
    }
    expect(stages(await f.idle("sync --merge"))).toEqual({ broken: "waiting_for_review", clean: "merged" });
  },
);

test(
  "a watch goes on until each is merged, closed or needs a person, and lets other commands work",
  async (f, _, w) => {
    const { api } = await f.open(["api", "stuck", "web"]);
    f.agent(({ repo }) => repo === "api" ? "echo mended > stamp" : "true");
    for (const name of ["api", "stuck"]) await f.check(name, "failed");
    const watch = w.start(f.words("sync --merge --watch --every 1s"));
    await eventually(async () => (await Bun.sleep(200), await f.tip("api") !== api.commit), "a round");
    await f.makeReady("api");
    await said(watch, "1 merged");
    await f.idle("sync --watch", 2);
    await eventually(
      async () => (await w.start(f.words("reject --job web")).done).code === 0,
      "a pause between passes",
    );
    const { code, json } = await watch.done;
    expect([code, stages(json().jobs)]).toEqual([0, { api: "merged", stuck: "needs_person", web: "closed" }]);
  },
  { on: ["Gitea", "GitHub"] },
);

test("cancel ends a watch between its passes", async (f, _, w) => {
  await f.open(["api"]);
  const watch = w.start(f.words("sync --watch"));
  await said(watch, "1 waiting for checks");
  expect((await w.helix(f.words("cancel"))).json().cancelled).toBe(true);
  expect((await watch.done).code).toBe(1);
}, { on: ["GitLab"] });
