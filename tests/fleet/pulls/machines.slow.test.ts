// One fleet on several machines: adoption on a fresh one, a queue's workers, and the strict sandbox.
import { expect } from "bun:test";
import { BRANCH, each, forgeScenarios, stages, STEPS, TIP } from "../../support/pulls.ts";
import { NO_REDIS, startRedis } from "../../support/redis.ts";
import { NO_STRICT } from "../../support/strict.ts";

const test = forgeScenarios();
const codes = (jobs) => each(jobs, ({ error }) => error?.code ?? null);

test(
  "a fresh machine adopts pull requests with their count of rounds, calls no model and answers nothing twice",
  async (f, org) => {
    await f.open(["closed", "merged", "open"], { maxRounds: 2 });
    f.agent("echo more >> stamp");
    await org.comment("open", 1, "/helix FIRST");
    await f.do("sync");
    await f.settle("open");
    await f.check("open", "failed");
    await f.do("sync");
    await f.settle("open");
    await f.check("open", "passed");
    await org.closePull("closed", 1);
    await f.idle("merge --job merged --no-checks --no-review");
    await f.create(["taken"]);
    await org.push("taken", BRANCH, { theirs: "x" });

    f.forget();
    const turns = f.turns.length;
    const jobs = await f.run(f.keys, { exit: 1 });
    expect(stages(jobs)).toEqual({ closed: "closed", merged: "merged", open: "waiting_for_review", taken: undefined });
    expect([jobs.taken.error.code, jobs.open.rounds, f.turns.length]).toEqual(["branch_exists", 3, turns]);
    await f.check("open", "failed");
    expect((await f.idle("sync")).open.pr.needs).toContain("maxRounds");
    await org.comment("open", 1, "/helix SECOND");
    await f.do("sync");
    expect(f.turns.at(-1).text).toMatch(/Stamp it.*\+stamped.*SECOND/s);
    expect(f.turns.at(-1).text).not.toContain("FIRST");
    expect([await f.answers("open"), await f.states("closed"), await f.states("merged")]).toEqual([
      ["has pushed", "maxRounds", "has pushed"].map((text) => expect.stringContaining(text)),
      ["closed"],
      ["merged"],
    ]);
  },
);

test("another fleet's pull request is not adopted", async (f, _, w) => {
  await f.open(["api"]);
  const { jobs } = (await w.helix(f.args().map((word) => word === "f" ? "other" : word), { exit: 1 })).json();
  expect([codes(jobs), f.turns.length]).toEqual([{ api: "branch_exists" }, 1]);
}, { on: ["GitHub"] });

test(
  "the diff of an adopted job is fetched, even if its branch is gone, or helix says that it cannot be",
  async (f, org, w) => {
    await f.open(["merged", "open"]);
    await f.idle("merge --job merged --no-checks --no-review");
    f.forget();
    const { open } = await f.run();
    org.proxy.before = () => ({ status: 404 });
    const { out } = await w.helix(["fleet", "diff", "f", "--job", "open"]);
    expect(out).toContain(`is not on this machine, and could not be fetched. See ${open.pr.url}`);
    org.proxy.reset();
    const { groups } = (await w.helix(f.words("diff --group"))).json();
    expect(groups).toMatchObject([{ jobs: ["merged", "open"], diff: expect.stringContaining("+stamped") }]);
  },
  { on: ["Gitea", "GitHub"] },
);

test(
  "a branch that was pushed just before a kill gets its pull request on a fresh machine, with no model",
  async (f, org) => {
    await f.create(["api"]);
    await f.killAt(f.args({ verify: "test -s stamp", signoff: true, depth: 1 }), "before", STEPS.open);
    const commit = await f.tip("api");
    await org.push("api", "main", { other: "x" });
    f.forget();
    expect((await f.run()).api).toMatchObject({ status: "changed", by: "agent", commit, pr: { number: 1 } });
    expect([await org.pulls("api"), f.turns.length]).toMatchObject([[{ head: commit }], 1]);
    expect(await org.git("api", "log", "-1", "--format=%(trailers:keyonly)", TIP)).toBe("Helix-Job\nSigned-off-by");
  },
);

test("such a branch is not adopted if it was added to or amended, or passed another check", async (f, org) => {
  await f.create(["added", "amended", "same"]);
  org.proxy.before = (request) => STEPS.open(request) && { status: 403 };
  await f.run({}, { exit: 1 });
  org.proxy.reset();
  await org.push("added", BRANCH, { theirs: "x" });
  const message = await org.git("amended", "log", "-1", "--format=%B", TIP);
  await org.deleteBranch("amended", BRANCH);
  await org.push("amended", BRANCH, { stamp: "theirs" }, message);
  const refused = { added: "branch_exists", amended: "branch_exists" };
  f.forget();
  expect(codes(await f.run({ verify: "true" }, { exit: 1 }))).toEqual({ ...refused, same: "branch_exists" });
  f.forget();
  expect(codes(await f.run({}, { exit: 1 }))).toEqual({ ...refused, same: null });
}, { on: ["GitHub"] });

test(
  "a request whose commit was pushed just before a kill is answered on a fresh machine, and not done again",
  async (f, org) => {
    await f.open(["api"]);
    await org.comment("api", 1, "/helix More");
    f.agent("echo more >> stamp");
    await f.killAt(f.words("sync"), "before", STEPS.comment);
    const commit = await f.tip("api");
    await org.push("api", BRANCH, { theirs: "x" });
    await f.settle("api");
    f.forget();
    await f.run();
    for (let pass = 0; pass < 2; pass++) await f.idle("sync");
    expect(await f.answers("api")).toEqual([expect.stringContaining(commit)]);
  },
  { on: ["Gitea", "GitLab"] },
);

test("a round that was killed before its push is done again on a fresh machine", async (f, org) => {
  await f.open(["api"]);
  const base = await f.conflict("api");
  await org.comment("api", 1, "/helix More");
  f.agent("echo resolved > stamp");
  await f.killAt(f.words("sync"), "before", STEPS.push);
  f.forget();
  expect((await f.run()).api.pr.conflicts).toBe(true);
  await f.do("sync");
  expect([await org.git("api", "rev-parse", `${TIP}^2`), (await f.answers("api")).length]).toEqual([base, 1]);
}, { on: ["Gitea", "GitHub"] });

/** Has one round resolve a conflict, mend a check and answer a request, and then merges. */
async function mendAndMerge(f, org, command, options) {
  const theirs = await org.push("api", BRANCH, { theirs: "x" });
  const base = await f.conflict("api");
  await f.check("api", "failed", { description: "THE-FAILURE" });
  await org.comment("api", 1, "/helix THE-REQUEST");
  f.agent(command, "THE-ANSWER");
  await f.do("sync", 0, options);
  expect(f.turns.at(-1).text).toMatch(/conflicts in.*THE-FAILURE.*THE-REQUEST/s);
  expect(await org.git("api", "log", "-1", "--format=%P", TIP)).toBe(`${theirs} ${base}`);
  expect(await f.answers("api")).toEqual([expect.stringContaining("THE-ANSWER")]);
  await f.makeReady("api");
  expect(stages(await f.idle("sync --merge", 0, options))).toEqual({ api: "merged" });
  return await org.git("api", "show", "origin/main:stamp");
}

test("a queue's workers do the rounds, and their commands do not get the token", async (f, org, w) => {
  const { url } = await startRedis(w);
  const worker = (name) => {
    w.write({ [`${name}/.helix/config.json`]: w.read("home/.helix/config.json") });
    return w.start(["worker", "--queue", url], { env: { HOME: w.path(name) } });
  };
  const keyless = { env: { LAB_KEY: undefined } };
  await f.create(["api"]);
  const first = worker("first");
  await w.helix(f.args({}, "--queue", url), keyless);
  first.kill("SIGTERM");
  await first.done;
  worker("second");
  expect(await mendAndMerge(f, org, 'echo "token=$FORGE_TOKEN" > stamp', keyless)).toBe("token=");
}, { on: ["Gitea", "GitHub"], skip: NO_REDIS });

test("in the strict sandbox a round's agent reaches neither the user's files nor the forge", async (f, org, w) => {
  w.write({ "home/private": "PRIVATE" });
  await f.open({ api: { isPublic: true } }, { sandbox: "strict", verify: "test -s stamp" });
  const tries = [`cat ${w.path("home/private")}`, `git ls-remote ${org.url("api.git")}`];
  const command = `{ ${tries.map((line) => `${line} 2>/dev/null || echo refused`).join("; ")}; } > stamp`;
  expect(await mendAndMerge(f, org, command)).toBe("refused\nrefused");
}, { on: ["Gitea", "GitHub"], skip: NO_STRICT });
