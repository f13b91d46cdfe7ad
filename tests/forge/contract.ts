// What the `Forge` interface promises. The same tests run against each forge, at two items a page.
import { expect } from "bun:test";
import { eventually } from "../support/world.ts";
import { BRANCH, COMMIT, connect, forgesOf, once, opened, REQUEST } from "./cases.ts";

export function contract(test) {
  test("the account is fetched once, and a refused token is forge_auth", async (org, forge) => {
    expect([await forge.account(), await forge.account(), org.proxy.requests.length]).toEqual(["robot", "robot", 1]);
    org.world.env.FORGE_TOKEN = "f".repeat(40);
    const error = await (await connect(org)).account().catch((error) => error);
    expect(error).toMatchObject({ code: "forge_auth", status: 401, message: expect.stringContaining("FORGE_TOKEN") });
  });

  test("repositories come sorted from all pages, without archived and empty ones", async (org, forge) => {
    const repos = { zulu: { topics: ["go"] }, old: { archived: true }, bare: { files: null }, alpha: {}, mike: {} };
    for (const [name, options] of Object.entries(repos)) await org.createRepo(name, options);
    expect(await forge.listRepositories(org.name)).toEqual(["alpha", "mike", "zulu"].map((name) => ({
      path: org.path(name),
      cloneUrl: org.url(`${name}.git`),
      topics: repos[name].topics ?? [],
    })));
    await expect(forge.listRepositories("nobody")).rejects.toMatchObject({ code: "forge_failed", status: 404 });
  });

  test("git clones a private repository with the site's user and token, and not without", async (org) => {
    await org.createRepo("api");
    const site = forgesOf(org).named("lab");
    const clone = (...options) => org.world.spawn("git", [...options, "clone", site.cloneUrl(org.path("api"))]).done;
    expect((await clone()).code).not.toBe(0);
    await clone("-c", `http.extraHeader=Authorization: Basic ${btoa(`${site.gitUser}:${site.token}`)}`);
    expect(org.world.read("app/api/README.md")).toBe("api");
  });

  test("only writers can write, even on a public repository, and answers are remembered", async (org, forge) => {
    await org.createRepo("api", { isPublic: true });
    const ask = () =>
      Promise.all(["alice", "visitor", "nobody"].map((login) => forge.canWrite(org.path("api"), login)));
    expect(await ask()).toEqual([true, false, false]);
    org.proxy.reset();
    expect([await ask(), org.proxy.requests]).toEqual([[true, false, false], []]);
  });

  test(
    "a pull request is opened, edited and closed, and found among others once its branch is gone",
    async (org, forge) => {
      const first = await opened(org, forge);
      const { url, head } = await org.pull("api", first.number);
      expect(first).toMatchObject({ ...REQUEST, repo: org.path("api"), state: "open", url, head });
      await forge.edit(first, { body: "Other words" });
      for (let times = 0; times < 2; times++) await forge.close(first);
      await org.closePull("api", await org.openPull("api", BRANCH));
      await org.push("api", "other", { other: "x" });
      await forge.openPullRequest(first.repo, { ...REQUEST, branch: "other" });
      await forge.close(await forge.openPullRequest(first.repo, REQUEST));
      await org.deleteBranch("api", BRANCH);
      expect(await forge.findPullRequests(first.repo, BRANCH)).toMatchObject([
        { number: 4, state: "closed", branch: BRANCH },
        { number: 1, state: "closed", body: "Other words" },
      ]);
      expect(await forge.findPullRequests(first.repo, "helix")).toEqual([]);
    },
  );

  test("a draft keeps its title, has no false conflict and is not merged", async (org, forge) => {
    const { repo, number, head } = await opened(org, forge, "api", { draft: true });
    await org.push("api", "main", { other: "x" });
    const pull = await forge.readPullRequest({ repo, number });
    expect(pull).toMatchObject({ draft: true, title: REQUEST.title });
    expect(pull.mergeability).not.toBe("conflicts");
    expect(await forge.merge(pull, { commit: head, ...COMMIT })).toMatchObject({ merged: false, why: "blocked" });
  });

  for (const [when, instead] of [["before", { status: 502 }], ["after", { status: 502 }], ["after", "reset"]]) {
    test(
      `each write happens once, despite a ${instead.status ?? instead} ${when} the forge acts`,
      async (org, forge) => {
        org.proxy[when] = once(/^POST .*(pulls|merge_requests)$/, instead);
        const pull = await opened(org, forge);
        expect((await forge.openPullRequest(pull.repo, REQUEST)).number).toBe(pull.number);
        expect(await org.pulls("api")).toHaveLength(1);
        await forge.comment(pull, "Done.\r\n");
        org.proxy[when] = once(/^POST .*(comments|notes)$/, instead);
        await forge.comment(pull, "Done.\r\n");
        expect(await org.comments("api", pull.number)).toHaveLength(2);
        org.proxy[when] = once(/^(POST|PUT) .*merge$/, instead);
        expect(await forge.merge(pull, { commit: pull.head, ...COMMIT })).toMatchObject({ merged: true });
        expect(await org.branches("api")).toEqual(["main"]);
      },
    );
  }

  test("a label or reviewer that cannot be set is a warning, and assign can be repeated", async (org, forge) => {
    const pull = await opened(org, forge, "api", { labels: ["bug", "chore", "platform"] });
    for (let times = 0; times < 2; times++) {
      const warnings = await forge.assign(pull, { labels: ["platform", "new"], reviewers: ["nobody", "alice"] });
      const { labels, reviewers } = await org.pull("api", pull.number);
      // Some forges make a label that they do not have.
      const missing = labels.includes("new") ? ["nobody"] : ['"new"', "nobody"];
      expect(warnings).toEqual(missing.map((name) => expect.stringContaining(name)));
      expect([labels.includes("platform"), reviewers]).toEqual([true, ["alice"]]);
    }
  });

  test("checks are the latest run of each, on the newest commit, from all pages", async (org, forge) => {
    const pull = await opened(org, forge);
    const checks = async () => (await forge.listChecks(await forge.readPullRequest(pull)));
    const failure = async () => (await checks()).find(({ state }) => state === "failed");
    expect(await checks()).toEqual([]);
    await org.check("api", pull.head, "failed", { name: "a", description: "It broke" });
    const first = await failure();
    expect(first).toMatchObject({ name: "a", description: "It broke" });
    expect(await forge.readLog(pull, first)).toBeUndefined();
    for (
      const [name, state] of [["a", "failed"], ["b", "failed"], ["b", "passed"], ["c", "pending"], ["d", "passed"]]
    ) {
      await org.check("api", pull.head, state, { name });
    }
    expect((await checks()).map(({ name, state }) => `${name} ${state}`).sort())
      .toEqual(["a failed", "b passed", "c pending", "d passed"]);
    const second = await failure();
    const head = await org.push("api", BRANCH, { more: "x" });
    await org.settle("api", pull.number);
    expect(await checks()).toEqual([]);
    await org.check("api", head, "failed", { name: "a" });
    expect(new Set([first.id, second.id, (await failure()).id]).size).toBe(3);
  });

  test("reviews have verdicts and line comments, and leave out remarks and dismissed ones", async (org, forge) => {
    const pull = await opened(org, forge, "api", { isPublic: true });
    await org.review("api", pull.number, "commented", { as: "visitor" });
    await org.dismiss("api", pull.number, await org.review("api", pull.number, "approved"));
    const comments = [1, 2, 3].map((line) => ({ path: "stamp", line, body: `About line ${line}` }));
    await org.review("api", pull.number, "changes_requested", { body: "Not yet", comments });
    await org.review("api", pull.number, "approved", { as: "visitor" });
    const reviews = await forge.listReviews(pull);
    expect(reviews).toMatchObject([
      { verdict: "changes_requested", body: "Not yet", author: { login: "alice", isBot: false } },
      { verdict: "approved", author: { login: "visitor" } },
    ]);
    expect(Math.abs(Date.parse(reviews[0].at) - Date.now())).toBeLessThan(600_000);
    expect(await forge.listLineComments(pull, reviews[0])).toEqual(comments);
    expect(await forge.listLineComments(pull, reviews[1])).toEqual([]);
  });

  test("comments come oldest first, without the forge's own notes", async (org, forge) => {
    const pull = await opened(org, forge);
    await org.comment("api", pull.number, "One");
    await org.push("api", BRANCH, { more: "x" });
    await forge.comment(pull, "Two");
    await org.comment("api", pull.number, "Three");
    expect((await forge.listComments(pull)).map(({ author, body }) => `${author.login} ${body}`))
      .toEqual(["alice One", "robot Two", "alice Three"]);
  });

  test(
    "a quiet pull request costs 2 requests at most, and no comment or review hides behind its activity",
    async (org, forge) => {
      const { repo, number, head } = await opened(org, forge);
      const read = () => forge.readPullRequest({ repo, number }, { quick: true });
      const settled = () => eventually(async () => (await org.passTime(), (await read()).activity));
      await org.check("api", head, "passed");
      const quiet = await settled();
      org.proxy.reset();
      const pull = await read();
      await forge.listChecks(pull);
      expect(pull.activity).toBe(quiet);
      expect(org.proxy.requests.length).toBeLessThanOrEqual(2);
      await org.comment("api", number, "Hello");
      const commented = (await read()).activity;
      expect(commented).not.toBe(quiet);
      await org.review("api", number, "approved", { body: "" });
      expect([quiet, commented]).not.toContain(await settled());
    },
  );

  test("a conflict is told from a base that has merely moved, and is not merged", async (org, forge) => {
    const pull = await opened(org, forge);
    await org.push("api", "main", { other: "x" });
    await org.settle("api", pull.number);
    expect((await forge.readPullRequest(pull)).mergeability).toBe("clean");
    await org.push("api", "main", { stamp: "theirs\n" });
    await org.settle("api", pull.number, { mergeable: false });
    expect((await forge.readPullRequest(pull)).mergeability).toBe("conflicts");
    expect(await forge.merge(pull, { commit: pull.head, ...COMMIT })).toMatchObject({ merged: false, why: "blocked" });
  });

  test("a merge squashes the judged commit under helix's own message, and deletes the branch", async (org, forge) => {
    const pull = await opened(org, forge);
    let head;
    org.proxy.before = async ({ path }) => {
      if (!path.endsWith("/merge") || head) return;
      head = await org.push("api", BRANCH, { unseen: "x" });
      await org.settle("api", pull.number);
    };
    for (let times = 0; times < 2; times++) {
      expect(await forge.merge(pull, { commit: pull.head, ...COMMIT })).toMatchObject({ merged: false, why: "moved" });
    }
    for (let times = 0; times < 2; times++) {
      expect(await forge.merge(pull, { commit: head, ...COMMIT })).toMatchObject({ merged: true });
    }
    expect(await org.git("api", "log", "--first-parent", "--format=%s", "origin/main")).toBe("The title\nFirst");
    expect(await org.git("api", "log", "-1", "--format=%b", "origin/main")).toStartWith("The message");
    expect(await org.git("api", "log", "--format=%H", "origin/main")).not.toContain(head);
    expect(await org.branches("api")).toEqual(["main"]);
    expect(await forge.findPullRequests(pull.repo, BRANCH)).toMatchObject([{
      state: "merged",
      mergedAt: expect.any(String),
    }]);
  });

  test(
    "without squash the default is a method that the repository allows, but a named one is kept to",
    async (org, forge) => {
      const pull = await opened(org, forge, "api", { methods: ["merge"] });
      const merge = (method) => forge.merge(pull, { commit: pull.head, method, ...COMMIT });
      for (const method of ["squash", "rebase"]) {
        expect(await merge(method)).toMatchObject({
          merged: false,
          why: "blocked",
        });
      }
      expect(await merge()).toMatchObject({ merged: true });
      expect(await org.git("api", "rev-parse", "origin/main^2")).toBe(pull.head);
    },
  );

  test("branch protection holds, even for an administrator", async (org, forge) => {
    const pull = await opened(org, forge);
    const merge = () => forge.merge(pull, { commit: pull.head, ...COMMIT });
    await org.protect("api", { approvals: 1, robotIsAdmin: true });
    expect(await merge()).toMatchObject({
      merged: false,
      why: "blocked",
      message: expect.stringMatching(/approv|protect/),
    });
    await org.review("api", pull.number, "approved");
    expect(await merge()).toMatchObject({ merged: true });
  });

  test("a branch that must be up to date, and is not, is behind", async (org, forge) => {
    const pull = await opened(org, forge);
    await org.push("api", "main", { other: "x" });
    await org.protect("api", { upToDate: true });
    await org.settle("api", pull.number);
    expect(await forge.merge(pull, { commit: pull.head, ...COMMIT })).toMatchObject({ merged: false, why: "behind" });
  });
}
