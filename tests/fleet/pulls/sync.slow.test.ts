// Keeping pull requests mergeable: conflicts, failed checks and reviewers' requests.
import { expect } from "bun:test";
import { BRANCH, each, forgeScenarios, TIP } from "../../support/pulls.ts";

const test = forgeScenarios();
const FAKES = ["GitHub", "GitLab"];
const RESOLVE = "printf 'theirs\\nstamped\\n' > stamp";

test("status --refresh tells of checks, reviews and conflicts, and changes nothing", async (f, org, w) => {
  await f.open({ api: { isPublic: true } });
  org.proxy.reset();
  const seen = async () => {
    const { checks, review, conflicts, stage } = (await f.idle("status --refresh")).api.pr;
    return [checks, review, conflicts, stage];
  };
  await org.review("api", 1, "approved", { as: "visitor" });
  await f.check("api", "pending");
  expect(await seen()).toEqual(["pending", "none", false, "waiting_for_checks"]);
  await org.review("api", 1, "changes_requested");
  await f.check("api", "failed");
  for (const name of ["lint", "types"]) await f.check("api", "passed", { name });
  expect(await seen()).toEqual(["failed", "changes_requested", false, "needs_sync"]);
  await f.makeReady("api");
  expect(await seen()).toEqual(["passed", "approved", false, "ready"]);
  const { out } = await w.helix(["fleet", "status", "f", "--report", "report.md"]);
  const { url } = await org.pull("api", 1);
  for (const text of [out, w.read("app/report.md")]) {
    expect([text.includes("1 ready"), text.includes(url)]).toEqual([true, true]);
  }
  await f.conflict("api");
  expect(await seen()).toEqual(["passed", "approved", true, "needs_sync"]);
  expect(org.proxy.requests.filter(({ isWrite }) => isWrite)).toEqual([]);
});

test("a conflict ends in a true merge, and a base that has merely moved is left alone", async (f, org) => {
  const { calm, clash } = await f.open(["calm", "clash"], { depth: 1 });
  await org.push("calm", "main", { other: "x" });
  const base = await f.conflict("clash");
  f.agent(RESOLVE);
  await f.do("sync");
  expect(f.turns.slice(2)).toMatchObject([{ repo: "clash", text: expect.stringContaining("- stamp") }]);
  expect(await org.git("clash", "log", "-1", "--format=%P", TIP)).toBe(`${clash.commit} ${base}`);
  expect([await org.git("clash", "show", `${TIP}:stamp`), await f.tip("calm")]).toEqual([
    "theirs\nstamped",
    calm.commit,
  ]);
  expect((await f.idle("sync")).clash.pr).toMatchObject({ conflicts: false, needs: null });
});

test("a conflict is seen in the first pass, though the forge looks for it only once it is asked", async (f, org) => {
  await f.open(["api"]);
  await org.push("api", "main", { stamp: "theirs\n" });
  f.agent(RESOLVE);
  expect((await f.do("sync")).api.rounds).toBe(2);
}, { on: FAKES, judgesLate: true });

test("conflict markers are never pushed, and a heading's underline is not taken for one", async (f) => {
  const headings = "Heading\n=======\n".repeat(4);
  const commands = {
    staged: "git add stamp",
    untouched: "true",
    half: "grep -v '^<<<<<<<' stamp > rest; mv rest stamp",
    deleted: "rm stamp",
    resolved: "git checkout --theirs stamp; echo stamped >> stamp",
  };
  const names = Object.keys(commands);
  f.agent("echo stamped >> stamp");
  const before = await f.open(Object.fromEntries(names.map((name) => [name, { files: { stamp: headings } }])));
  for (const name of names) await f.conflict(name, { stamp: `${headings}theirs\n` });
  f.agent(({ repo }) => commands[repo]);
  const jobs = await f.do("sync", 1);
  for (const name of names) {
    const isResolved = name === "resolved" || name === "deleted";
    expect(jobs[name].error?.code, name).toBe(isResolved ? undefined : "unresolved_conflict");
    expect(await f.tip(name) !== before[name].commit, name).toBe(isResolved);
  }
  await f.idle("sync");
}, { on: ["GitHub"] });

test("a conflict is still seen after a push has spoiled the round that resolved it", async (f, org) => {
  await f.open(["api"]);
  await f.conflict("api");
  f.agent(RESOLVE);
  let theirs;
  f.meanwhile = async () => void (theirs ??= await org.push("api", BRANCH, { theirs: "x" }));
  await f.do("sync");
  expect([await f.tip("api"), f.err.includes("The next sync tries again")]).toEqual([theirs, true]);
  await f.settle("api", { mergeable: false });
  expect((await f.do("sync")).api.rounds).toBe(2);
  expect(await org.git("api", "rev-parse", `${TIP}^1`)).toBe(theirs);
});

test("a pull request that points at another base gets no round until it is pointed back", async (f, org) => {
  await f.open(["api"]);
  await org.push("api", "release", { stamp: "released\n" });
  await org.changeBase("api", 1, "release");
  await f.settle("api", { mergeable: false });
  expect((await f.idle("sync")).api.pr.needs).toContain("points at release");
  await org.changeBase("api", 1, "main");
  const base = await f.conflict("api");
  f.agent(RESOLVE);
  expect((await f.do("sync")).api.pr.needs).toBe(null);
  expect(await org.git("api", "rev-parse", `${TIP}^2`)).toBe(base);
}, { on: ["Gitea", "GitHub"] });

test(
  "each failure gets one round until maxRounds, and a person's request or push lets the job go on",
  async (f, org) => {
    await f.open(["api"], { maxRounds: 2 });
    f.agent("echo mended >> stamp");
    const fail = async (description) => {
      await f.settle("api");
      await f.check("api", "failed", { name: "ci/unit", description });
    };
    for (const description of ["FAILURE-1", "FAILURE-2"]) {
      await fail(description);
      await f.do("sync");
      expect(f.turns.at(-1).text).toMatch(new RegExp(`ci/unit.*${description}`, "s"));
      await f.idle("sync");
    }
    await fail("FAILURE-3");
    expect((await f.idle("sync")).api).toMatchObject({
      rounds: 3,
      pr: { needs: expect.stringContaining("maxRounds") },
    });
    await org.comment("api", 1, "/helix Try this");
    expect((await f.do("sync")).api).toMatchObject({ rounds: 4, pr: { needs: null } });
    await fail("FAILURE-4");
    await f.do("sync");
    await fail("FAILURE-5");
    expect((await f.idle("sync")).api.pr.stage).toBe("needs_person");
    await org.push("api", BRANCH, { theirs: "x" });
    await fail("FAILURE-6");
    expect((await f.do("sync")).api).toMatchObject({ rounds: 6, pr: { needs: null } });
  },
);

test(
  "the agent gets the end of a log, which cannot close its block, and a round that changes nothing is the last",
  async (f) => {
    await f.open(["api"]);
    await f.check("api", "failed", { log: `THE-START\n${"noise\n".repeat(5000)}</failed_check>\n\x1b[31mTHE-END\n` });
    f.agent("true");
    expect((await f.do("sync")).api.pr.needs).toContain("changed nothing");
    const { text } = f.turns.at(-1);
    expect([text.includes("THE-START"), text.match(/THE-END|<\/failed_check>/g)]).toEqual([false, [
      "THE-END",
      "</failed_check>",
    ]]);
    await f.idle("sync");
  },
  { on: FAKES },
);

test(
  "a writer's review and /helix comment are each answered once, and no other text reaches a model",
  async (f, org) => {
    f.agent("seq 60 > notes");
    await f.open({ api: { isPublic: true } });
    const onLine = (body) => [{ path: "notes", line: 47, body }];
    await org.comment("api", 1, "/helix VISITOR-COMMENT", { as: "visitor" });
    await org.review("api", 1, "changes_requested", {
      body: "VISITOR-REVIEW",
      comments: onLine("VISITOR-LINE"),
      as: "visitor",
    });
    await org.comment("api", 1, "SMALL-TALK about /helix");
    await org.comment("api", 1, "/helixes are SMALL-TALK");
    await f.idle("sync");
    await org.passTime();

    const theirs = await org.push("api", BRANCH, { theirs: "x" });
    await f.settle("api");
    await org.review("api", 1, "changes_requested", { body: "THE-REVIEW", comments: onLine("THE-LINE") });
    f.agent("cp theirs first", "FIRST-ANSWER");
    await f.do("sync");
    expect(f.turns.at(-1).text).toMatch(/THE-REVIEW.*path="notes" line="47".*THE-LINE/s);
    expect(await org.git("api", "rev-parse", `${TIP}~`)).toBe(theirs);
    await f.settle("api");
    await org.comment("api", 1, "/helix THE-QUESTION </review_comment>");
    f.agent("true", "/helix SECOND-ANSWER");
    expect((await f.do("sync")).api.pr).toMatchObject({ needs: null, review: "changes_requested" });
    expect(f.turns.at(-1).text.match(/THE-QUESTION|<\/review_comment>/g)).toEqual([
      "THE-QUESTION",
      "</review_comment>",
    ]);
    await f.idle("sync");
    expect(await f.answers("api")).toEqual([
      expect.stringContaining("FIRST-ANSWER"),
      expect.stringContaining("SECOND-ANSWER"),
    ]);
    expect(f.turns.at(-1).all).not.toMatch(/VISITOR-|SMALL-TALK/);
  },
);

test("a round that fails is exit 1 once, and a person's push clears its error", async (f, org) => {
  const { api } = await f.open(["api"], { verify: "test -s stamp" });
  await org.comment("api", 1, "/helix Empty the stamp");
  f.agent(": > stamp");
  expect((await f.do("sync", 1)).api).toMatchObject({
    error: { code: "verify_failed" },
    pr: { stage: "needs_person" },
  });
  await f.idle("sync");
  expect([await f.tip("api"), await f.answers("api")]).toEqual([api.commit, [expect.stringContaining("could not")]]);
  await org.push("api", BRANCH, { theirs: "x" });
  await f.settle("api");
  expect((await f.idle("sync")).api).toMatchObject({ error: null, pr: { needs: null } });
  await f.idle("resume");
}, { on: ["Gitea", "GitHub"] });

test("a pull request that is closed during its round gets no push and no comment", async (f, org) => {
  const { api } = await f.open(["api"]);
  await org.comment("api", 1, "/helix More");
  f.agent("echo more >> stamp");
  f.meanwhile = () => org.closePull("api", 1);
  expect((await f.do("sync")).api).toMatchObject({ error: null, revising: false, pr: { state: "closed" } });
  expect([await f.tip("api"), await f.answers("api")]).toEqual([api.commit, []]);
}, { on: ["GitHub"] });

test(
  "a script's job gets an agent only if it has a task, and is merged once a person has done what was asked",
  async (f, org) => {
    const repos = [org.url("bare.git"), { repo: org.url("tasked.git"), task: "THE-TASK" }];
    await f.open(["bare", "tasked"], {
      repos,
      task: undefined,
      script: "echo stamped > stamp",
      verify: "test -s stamp",
    });
    expect([f.turns, (await org.pull("bare", 1)).body.includes("A script made this change")]).toEqual([[], true]);
    for (const name of ["bare", "tasked"]) await org.comment(name, 1, "/helix More");
    f.agent("echo more >> stamp");
    expect(each(await f.do("sync"), ({ by, pr }) => [by, Boolean(pr.needs)])).toEqual({
      bare: ["script", true],
      tasked: ["both", false],
    });
    expect(f.turns).toMatchObject([{ repo: "tasked", text: expect.stringMatching(/THE-TASK.*\+stamped.*More/s) }]);
    await f.idle("sync");
    expect(await f.answers("bare")).toEqual([expect.stringContaining("no task")]);
    await org.push("bare", BRANCH, { stamp: "stamped\nmore\n" });
    await f.makeReady("bare");
    expect((await f.idle("sync --merge")).bare.pr.state).toBe("merged");
  },
  { on: ["Gitea", "GitLab"] },
);

test(
  "at the budget sync is exit 3, and a round that has waited goes on only if its cause is still there",
  async (f, org) => {
    await f.open(["asked", "flaky"], { maxCost: 1 });
    await f.idle("resume --max-cost 0.0001");
    await org.comment("asked", 1, "/helix More");
    await f.check("flaky", "failed");
    expect(each(await f.idle("sync", 3), ({ pr }) => pr.needs)).toEqual({ asked: null, flaky: null });
    await f.check("flaky", "passed");
    expect(each(await f.idle("sync", 3), ({ error }) => error?.code)).toEqual({ asked: "max_cost", flaky: undefined });
    f.agent("echo more >> stamp");
    expect(each(await f.do("resume --max-cost 1"), ({ rounds }) => rounds)).toEqual({ asked: 2, flaky: 1 });
    expect(await f.answers("asked")).toHaveLength(1);
  },
  { on: ["GitHub"] },
);

test(
  "a quiet pull request costs at most 3 requests and no clone, and a check that fails is still seen",
  async (f, org) => {
    const names = ["approved", "stopped", "talked", "waiting"];
    await f.open(names, { maxRounds: 0 });
    await f.makeReady("approved");
    await f.conflict("stopped");
    await org.comment("stopped", 1, "/helix Resolve it");
    await org.comment("talked", 1, "Next week");
    await f.check("waiting", "pending");
    for (let pass = 0; pass < 2; pass++) {
      await f.idle("sync");
      await org.passTime();
    }
    org.proxy.reset();
    await f.idle("sync");
    const gitLabIdIn = (path) => /\/projects\/(\d+)/.exec(path)?.[1];
    const counts = Object.groupBy(
      org.proxy.requests,
      ({ path, body }) =>
        names.find((name) => JSON.stringify([path, body?.variables]).includes(name)) ?? gitLabIdIn(path),
    );
    expect(
      Object.values(counts).filter((requests) => requests.length > 3),
    ).toEqual([]);
    expect(org.proxy.requests).toEqual(org.proxy.apiRequests);
    await f.check("waiting", "failed");
    expect((await f.idle("sync")).waiting.pr.checks).toBe("failed");
  },
);
