// A forge that is down, slow or refuses one repository costs only that job's step.
import { expect } from "bun:test";
import { each, forgeScenarios, STEPS } from "../../support/pulls.ts";
import { eventually, httpError, said } from "../../support/world.ts";

const test = forgeScenarios();
const codes = (jobs) => each(jobs, ({ error }) => error?.code ?? null);
const REFUSAL = { status: 403, body: { message: "THE-FORGES-WORDS" } };

test(
  "a pull request that the forge refuses costs only its job, and the next sync finishes its delivery",
  async (f, org, w) => {
    await f.create(["fine", "locked"]);
    org.proxy.before = (request) => STEPS.open(request) && request.path.includes("locked") && REFUSAL;
    const jobs = await f.run({ publish: `echo $HELIX_JOB >> ${w.path("published")}` }, { exit: 1 });
    expect([codes(jobs), f.err.includes("THE-FORGES-WORDS")]).toEqual([{ fine: null, locked: "forge_failed" }, true]);
    await f.idle("sync", 1);
    org.proxy.reset();
    expect(codes(await f.idle("sync"))).toEqual({ fine: null, locked: null });
    expect([await f.states("locked"), w.read("published")]).toEqual([["open"], "fine\nlocked\n"]);
  },
);

test("a repository that is refused holds up no other's round or merge", async (f, org) => {
  await f.open(["asked", "locked", "ready"]);
  for (const name of ["asked", "locked"]) await org.comment(name, 1, "/helix More");
  await f.makeReady("ready");
  f.agent("echo more >> stamp");
  org.proxy.before = ({ path, body }) => JSON.stringify([path, body?.variables]).includes("locked") && REFUSAL;
  const { asked, locked, ready } = await f.do("sync --merge", 1);
  expect([asked.rounds, ready.pr.state, locked.pr.needs]).toEqual([2, "merged", null]);
  expect(locked.error.message).toContain("THE-FORGES-WORDS");
  expect(codes(await f.idle("status --refresh")).locked).toBe("forge_failed");
  org.proxy.reset();
  expect((await f.do("sync")).locked).toMatchObject({ error: null, rounds: 2 });
});

test("a round's work outlasts a failure at each later step, and is answered once", async (f, org) => {
  await f.open(["api"]);
  await org.comment("api", 1, "/helix More");
  f.agent("echo more >> stamp");
  for (const step of ["edit", "push", "comment"]) {
    org.proxy.before = (request) => STEPS[step](request) && REFUSAL;
    expect((await f.do("sync", 1)).api.pr.needs, step).toBe(null);
  }
  org.proxy.reset();
  org.proxy.after = (request) => STEPS.comment(request) && "reset";
  expect((await f.idle("sync")).api).toMatchObject({ error: null, rounds: 2 });
  expect([f.turns.length, (await f.answers("api")).length]).toEqual([2, 1]);
});

test("a forge that is down is exit 1, and a watch goes on once it is back", async (f, org, w) => {
  await f.open(["api"]);
  await f.makeReady("api");
  org.proxy.before = () => ({ status: 503, body: { message: "MAINTENANCE" } });
  const watch = w.start(f.words("sync --merge --watch --every 1s"));
  await said(watch, "MAINTENANCE");
  org.proxy.reset();
  expect([(await watch.done).code, await f.states("api")]).toEqual([0, ["merged"]]);
}, { on: ["GitHub"] });

test("a merge that is slow holds up no other, and cancel ends the wait", async (f, org, w) => {
  await f.open(["a", "b"]);
  for (const name of ["a", "b"]) await f.makeReady(name);
  let merges = 0;
  org.proxy.before = (request) => STEPS.merge(request) && ++merges === 1 && new Promise(() => {});
  const sync = w.start(f.words("sync --merge"));
  await eventually(() => /^merged +[ab] /m.test(sync.err), "the other merge");
  await w.helix(f.words("cancel"));
  expect((await sync.done).code).toBe(1);
  org.proxy.reset();
  expect(each(await f.idle("sync --merge"), ({ pr }) => pr.state)).toEqual({ a: "merged", b: "merged" });
}, { on: ["Gitea", "GitLab"] });

test("a rate limit is waited out, and helix says for how long", async (f, org) => {
  await f.create(["api"]);
  let refused;
  org.proxy.before = (request) =>
    STEPS.open(request) && !refused && (refused = request, { status: 429, headers: { "retry-after": "2" } });
  await f.run();
  const next = org.proxy.apiRequests[org.proxy.apiRequests.indexOf(refused) + 1];
  expect(next.at - refused.at).toBeGreaterThan(1900);
  expect([/Waiting 2s/.test(f.err), await f.states("api")]).toEqual([true, ["open"]]);
}, { on: ["GitHub"] });

test("a provider that refuses its key costs no round and needs no person", async (f, org) => {
  await f.open(["api"], { maxRounds: 1 });
  await org.comment("api", 1, "/helix More");
  f.agent("echo more >> stamp");
  f.meanwhile = () => httpError(401);
  expect((await f.do("sync", 1)).api.pr.needs).toBe(null);
  f.meanwhile = () => {};
  expect([(await f.do("sync")).api.rounds, (await f.answers("api")).length]).toEqual([2, 1]);
}, { on: ["GitLab"] });
