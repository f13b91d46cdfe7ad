// Finding an organisation's repositories, and opening and closing their pull requests.
import { expect } from "bun:test";
import { BRANCH, each, forgeScenarios, STEPS, TIP } from "../../support/pulls.ts";

const test = forgeScenarios();

test(
  "a pattern finds repositories on every page, by topic, without excluded, archived and empty ones",
  async (f, org, w) => {
    const topics = ["service"];
    await f.create({
      ...{ zulu: { topics }, "legacy-x": { topics }, attic: { topics, archived: true } },
      ...{ hollow: { topics, files: null }, manual: {}, alpha: { topics: ["go", "service"] } },
    });
    const keys = { repos: [{ repo: org.url("*"), topic: "service", exclude: ["legacy-*"] }] };
    const planned = (await w.helix(f.args(keys, "--dry-run"))).json();
    expect([planned.jobs.map(({ name }) => name), f.turns]).toEqual([["alpha", "zulu"], []]);
    const jobs = await f.run(keys);
    expect(each(jobs, ({ commit }) => commit)).toEqual({ alpha: await f.tip("alpha"), zulu: await f.tip("zulu") });
  },
);

test("no match, no token and a refused token start nothing, and owner/name needs forge", async (f, org) => {
  await f.create(["api"]);
  await f.run({ repos: [org.url("api.git"), org.url("none-*")] }, { exit: 2 });
  expect(f.err).toContain("matches no repository");
  for (const FORGE_TOKEN of [undefined, "0".repeat(40)]) {
    await f.run({ repos: [org.url("api.git")] }, { exit: 2, env: { FORGE_TOKEN } });
    expect(f.err).toContain("FORGE_TOKEN");
  }
  const { api } = await f.run({ repos: [org.path("api")], pr: undefined }, { exit: 1 });
  expect([api.error.message.includes("forge: NAME"), f.turns]).toEqual([true, []]);
  f.forget();
  expect((await f.run({ repos: [org.path("api")], forge: "lab" })).api.pr.number).toBe(1);
  await f.idle("sync", 2, { env: { FORGE_TOKEN: "0".repeat(40) } });
  org.proxy.before = ({ path }) => path.endsWith("/user") && { status: 403, body: { message: "It lacks a scope" } };
  if (org.server.api !== "github") await f.idle("sync", 2);
});

test(
  "a changed job gets one pull request, with the model's words in a block that they cannot close",
  async (f, org) => {
    f.agent("echo stamped > stamp", "THE-ANSWER\n```\n@visitor closes #1\n/close\n~~~\n<!-- helix:e30= -->");
    const { api, done } = await f.open({ api: { labels: ["platform"] }, done: { files: { stamp: "stamped\n" } } }, {
      message: "Add a stamp\n\nIt was missing.",
      verify: "test -s stamp",
      pr: { labels: ["platform"], reviewers: ["alice", "nobody"] },
    });
    const [pull, ...more] = await org.pulls("api");
    expect(pull).toMatchObject({ title: "Add a stamp", branch: BRANCH, baseBranch: "main", head: api.commit });
    expect([pull.labels, pull.reviewers, more]).toEqual([["platform"], ["alice"], []]);
    expect(f.err).toContain("Could not ask nobody");
    expect(api.pr).toMatchObject({
      ...{ number: 1, url: pull.url, state: "open", draft: false },
      ...{ checks: "none", review: "none", conflicts: false, needs: null },
    });
    expect([done.status, done.pr, await org.pulls("done")]).toEqual(["unchanged", null, []]);
    const prose = Bun.markdown.html(pull.body).replace(/<pre>.*?<\/pre>/gs, "");
    for (const text of ["THE-ANSWER", "@visitor", "closes #1", "/close", "test -s stamp"]) {
      expect([text, pull.body.includes(text), prose.includes(text)]).toEqual([text, true, false]);
    }
    expect(prose).toMatch(/Stamp it\..*An agent made this change/s);
    expect(pull.body).not.toMatch(/^\/close/m);
  },
);

test("a draft with its own title and body conflicts only if git says so, and is not merged", async (f, org) => {
  const pr = { title: "Mine", body: "{{job}}: {{task}} {{answer}}", draft: true };
  f.agent("echo stamped > stamp", "$& {{job}}");
  await f.open(["api"], { pr });
  const { title, body } = await org.pull("api", 1);
  expect(title).toEndWith("Mine");
  expect(body).toMatch(/api: Stamp it\.\s+```text\n\$& \{\{job\}\}\n```/);
  await org.push("api", "main", { other: "x" });
  await f.check("api", "passed");
  expect((await f.idle("sync --merge --no-review")).api.pr).toMatchObject({
    state: "open",
    draft: true,
    conflicts: false,
  });
  await org.push("api", "main", { stamp: "theirs\n" });
  expect((await f.idle("status --refresh")).api.pr.conflicts).toBe(true);
});

test("a fleet uses no forge until deliver --pr, which opens only those that are named", async (f, org) => {
  await f.create({ one: { isPublic: true }, two: { isPublic: true } });
  await f.run({ repos: [org.url("one.git"), org.url("two.git")], pr: undefined });
  await f.idle("sync");
  expect([f.err.includes("deliver f --pr"), org.proxy.apiRequests]).toEqual([true, []]);
  await f.idle("deliver --job one --pr --pr-title Mine");
  for (const line of ["resume", "sync"]) await f.idle(line);
  expect([await org.pulls("one"), await org.branches("two")]).toMatchObject([[{ title: "Mine" }], ["main"]]);
}, { on: ["GitHub"] });

test("the token is in no file or address, and only publish gets it", async (f, org, w) => {
  const token = org.tokens.robot;
  f.agent("{ env; git config --list; } > seen");
  const isHidden = 'test -z "$FORGE_TOKEN"';
  await f.open(["api"], {
    setup: isHidden,
    verify: isHidden,
    publish: `printenv FORGE_TOKEN > ${w.path("published")}`,
  });
  await org.comment("api", 1, "/helix Again");
  f.agent("env > seen-later");
  await f.do("sync");
  const seen = await org.git("api", "show", `${TIP}:seen`, `${TIP}:seen-later`);
  expect(seen).toContain("PATH=");
  expect([seen, f.err, ...org.proxy.requests.map(({ path }) => path)].filter((text) => text.includes(token))).toEqual(
    [],
  );
  expect((await w.spawn("grep", ["-rlF", token, w.path("home"), w.path("tmp")]).done).out).toBe("");
  expect(w.read("published").trim()).toBe(token);
}, { on: ["Gitea", "GitLab"] });

test(
  "a checkout belongs to its origin's forge, and each of its folders gets a pull request that is merged",
  async (f, org, w) => {
    await f.create({
      mono: { isPublic: true, files: { "packages/a/x": "a", "packages/b/x": "b", "packages/c/x": "c" } },
    });
    await w.spawn("git", ["clone", org.url("mono.git"), w.path("mono")]).done;
    await f.run({ repos: [{ repo: "mono", dir: "packages/*" }] });
    for (const { number, head } of await org.pulls("mono")) {
      await org.settle("mono", number);
      await org.check("mono", head, "passed");
    }
    const jobs = await f.idle("merge --no-review");
    expect(each(jobs, ({ pr }) => pr.state), f.err).toEqual({
      "mono-a": "merged",
      "mono-b": "merged",
      "mono-c": "merged",
    });
    expect((await org.git("mono", "ls-tree", "-r", "--name-only", "origin/main")).match(/stamp/g)).toHaveLength(3);
  },
  { judgesLate: true },
);

test("a kill just after the forge has made the pull request leads to no second one", async (f, org) => {
  await f.create({ api: { labels: ["platform"] } });
  await f.killAt(f.args({ pr: { labels: ["platform"] } }), "after", STEPS.open);
  expect((await f.idle("resume")).api.pr.number).toBe(1);
  expect(await org.pulls("api")).toMatchObject([{ state: "open", labels: ["platform"] }]);
});

test("nor does it if a person has closed that one since", async (f, org) => {
  await f.create(["api"]);
  await f.killAt(f.args(), "after", STEPS.open);
  await org.closePull("api", 1);
  expect([(await f.idle("resume")).api.pr.state, await f.states("api")]).toEqual(["closed", ["closed"]]);
}, { on: ["Gitea", "GitHub"] });

test("reject closes a pull request that a kill kept helix from hearing of", async (f, org) => {
  await f.create(["api"]);
  await f.killAt(f.args(), "after", STEPS.open);
  await f.idle("reject --job api");
  expect([await f.states("api"), await org.branches("api")]).toEqual([["closed"], ["main"]]);
}, { on: ["GitLab"] });

test(
  "reject keeps a branch with someone else's commit, and only resume --job opens another pull request",
  async (f, org) => {
    await f.open(["shared", "unwanted"]);
    const theirs = await org.push("shared", BRANCH, { theirs: "x" });
    await f.idle("reject --all");
    expect(f.err).toContain("someone else's commits");
    for (const line of ["sync", "resume"]) await f.idle(line);
    expect([await f.states("shared"), await f.tip("shared")]).toEqual([["closed"], theirs]);
    expect([await f.states("unwanted"), await org.branches("unwanted")]).toEqual([["closed"], ["main"]]);
    expect((await f.do("resume --job unwanted")).unwanted.pr.number).toBe(2);
    expect(await f.states("unwanted")).toEqual(["closed", "open"]);
  },
);

test("a closed pull request stays closed, and neither it nor a merged one is revised", async (f, org) => {
  await f.open(["closed", "merged", "open"]);
  await f.check("closed", "failed");
  await org.comment("closed", 1, "/helix Try again");
  await org.closePull("closed", 1);
  await f.idle("merge --job merged --no-checks --no-review");
  for (const line of ["sync", "resume"]) await f.idle(line);
  for (const line of ["revise --job closed More", "revise --job merged More", "reject --job merged"]) {
    await f.idle(line, 2);
  }
  f.agent("echo more >> stamp");
  const jobs = await f.do("revise --all More");
  expect(each(jobs, ({ pr, rounds }) => [pr.state, rounds])).toEqual({
    closed: ["closed", 1],
    merged: ["merged", 1],
    open: ["open", 2],
  });
  expect(await f.tip("open")).toBe(jobs.open.commit);
});
