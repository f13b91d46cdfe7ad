// The part of the contract about the facts that a merge rests on: whose it is, where it is, and who has said what.
import { expect } from "bun:test";
import { PullRequestGone } from "../../lib/forge/error.ts";
import { isNamed } from "../../lib/forge/forge.ts";
import { eventually } from "../support/world.ts";
import { BRANCH, COMMIT, opened, summary } from "./cases.ts";

export function factsContract(test) {
  test(
    "a repository is followed through a rename, past one that takes its name, until it is deleted",
    async (org, forge) => {
      const pull = await opened(org, forge, "old");
      const state = {
        repo: org.path("old"),
        repoId: pull.repoId,
        defaultBranch: "main",
        archived: false,
        writable: true,
      };
      expect(await forge.getRepository({ repo: pull.repo })).toEqual(state);
      await org.renameRepo("old", "new");
      const moved = { repo: org.path("new"), repoId: pull.repoId, author: "robot", isFromFork: false };
      expect(await forge.readPullRequest({ repo: pull.repo, number: 1 })).toMatchObject(moved);
      await org.createRepo("old");
      await org.push("old", BRANCH, { theirs: "x" });
      await org.openPull("old", BRANCH);
      expect(await forge.readPullRequest(pull)).toMatchObject(moved);
      expect(await forge.getRepository(pull)).toEqual({ ...state, repo: org.path("new") });
      expect(await forge.readPullRequest({ repo: pull.repo, number: 1 })).toMatchObject({ author: "alice" });

      await org.archive("new");
      expect(await forge.readPullRequest(pull, { quick: true })).toMatchObject({ archived: true });
      expect(await forge.getRepository(pull)).toMatchObject({ archived: true, writable: false });
      await org.deleteRepo("new");
      await forge.prefetch([pull]);
      await expect(forge.readPullRequest(pull, { quick: true })).rejects.toBeInstanceOf(PullRequestGone);
      expect(await forge.getRepository(pull)).toBeUndefined();
    },
  );

  test("a pull request that was pointed at another base is not merged, and that is no rename", async (org, forge) => {
    const pull = await opened(org, forge);
    await org.push("api", "release", { other: "x" });
    await org.changeBase("api", pull.number, "release");
    expect(await forge.merge(pull, { commit: pull.head, ...COMMIT })).toMatchObject({ merged: false, why: "moved" });
    expect(await forge.isBaseRenamed(await forge.readPullRequest(pull), "main")).toBe(false);
  });

  test("a renamed base is known for one, where the forge can rename", async (org, forge) => {
    const pull = await opened(org, forge);
    await org.renameBranch("api", "main", "trunk");
    const after = await forge.readPullRequest(pull);
    expect([after.baseBranch, await forge.isBaseRenamed(after, "main")]).toEqual([
      "trunk",
      org.server.api !== "gitlab",
    ]);
  });

  test(
    "an approval stays with its commit through a push and a forced one, whose pusher is known",
    async (org, forge) => {
      const pull = await opened(org, forge);
      const approved = async () => (await forge.listReviews(await forge.readPullRequest(pull))).at(-1).commit;
      await org.review("api", pull.number, "approved");
      expect(await approved()).toBe(pull.head);
      for (const push of ["forcePush", "push"]) {
        const head = await org[push]("api", BRANCH, { [push]: "x" });
        await org.settle("api", pull.number);
        expect(await approved()).toBe(pull.head);
        expect(await eventually(() => forge.pusherOf({ ...pull, head }))).toEqual({ login: "alice", isBot: false });
      }
      await org.review("api", pull.number, "approved");
      expect(await approved()).toBe((await org.pull("api", pull.number)).head);
    },
  );

  test("the rules have the required checks and the allowed methods, and a missing check blocks", async (org, forge) => {
    const pull = await opened(org, forge, "api", { methods: ["merge"] });
    expect(await forge.getRules(pull)).toMatchObject({ requiredChecks: [], methods: ["merge"], hasQueue: false });
    await org.protect("api", { checks: ["ci/tests"] });
    const merge = () => forge.merge(pull, { commit: pull.head, ...COMMIT });
    expect(await merge()).toMatchObject({ merged: false, why: "blocked" });
    await org.check("api", pull.head, "passed");
    const [[required], [check]] = [(await forge.getRules(pull)).requiredChecks, await forge.listChecks(pull)];
    expect(isNamed(check, required)).toBe(true);
    expect(await merge()).toMatchObject({ merged: true });
  });

  test("the commit that landed is told, with its parent and the checks of both", async (org, forge) => {
    const pull = await opened(org, forge);
    const base = await org.git("api", "rev-parse", "origin/main");
    expect((await forge.readPullRequest(pull)).mergeCommit).toBeUndefined();
    const { commit } = await forge.merge(pull, { commit: pull.head, ...COMMIT });
    expect(commit).toBe(await org.git("api", "rev-parse", "origin/main"));
    expect([(await forge.readPullRequest(pull)).mergeCommit, await forge.parentOf(pull.repo, commit)]).toEqual([
      commit,
      base,
    ]);
    await org.check("api", base, "skipped", { log: "Output" });
    await org.check("api", commit, "failed");
    expect(summary(await forge.listCommitChecks(pull.repo, base))).toEqual(["ci/tests skipped"]);
    expect(summary(await forge.listCommitChecks(pull.repo, commit))).toEqual(["ci/tests failed"]);
  });

  test(
    "what a review says in passing is listed once, and the lines of a request for changes are not",
    async (org, forge) => {
      const pull = await opened(org, forge);
      const on = (line, body) => [{ path: "stamp", line, body }];
      await org.review("api", pull.number, "changes_requested", { comments: on(1, "/helix Part of the request") });
      await org.review("api", pull.number, "commented", { body: "/helix Whole", comments: on(2, "/helix Line") });
      await org.review("api", pull.number, "approved", { body: "/helix hold" });
      const read = await forge.readPullRequest(pull);
      const all = [...await forge.listComments(read), ...await forge.listReviewComments(read)];
      expect(all.filter(({ body }) => body.startsWith("/helix")).sort((a, b) => a.body < b.body ? -1 : 1))
        .toMatchObject([
          { body: "/helix Line", author: { login: "alice" }, path: "stamp", line: 2 },
          { body: "/helix Whole", author: { login: "alice" } },
          { body: "/helix hold", author: { login: "alice" } },
        ]);
      expect(new Set(all.map(({ id }) => id)).size).toBe(all.length);
    },
  );

  test("a reviewer is awaited until they answer, and again once they are asked again", async (org, forge) => {
    const pull = await opened(org, forge);
    const awaited = async () => forge.listAwaitedReviewers(await forge.readPullRequest(pull));
    await forge.assign(pull, { labels: [], reviewers: ["alice"] });
    expect(await awaited()).toEqual(["alice"]);
    await org.review("api", pull.number, "changes_requested");
    expect(await awaited()).toEqual([]);
    expect(await forge.askAgain(pull, ["alice", "nobody"])).toEqual([expect.stringContaining("nobody")]);
    expect(await awaited()).toEqual(["alice"]);
    expect(await forge.unassign(pull, { labels: [], reviewers: ["alice"] })).toEqual([]);
    expect(await awaited()).toEqual([]);
  });

  test("the title, the draft state and the labels are edited apart from each other", async (org, forge) => {
    let pull = await opened(org, forge, "api", { labels: ["area/api", "bug"] });
    const edited = async (changes) => (await forge.edit(pull, changes), pull = await forge.readPullRequest(pull));
    expect(await edited({ draft: true })).toMatchObject({ draft: true, title: "Add a stamp", body: "Why" });
    expect(await edited({ title: "Other" })).toMatchObject({ draft: true, title: "Other", body: "Why" });
    expect(await edited({ draft: false, body: "New" })).toMatchObject({ draft: false, title: "Other", body: "New" });
    await forge.assign(pull, { labels: ["area/api", "bug"], reviewers: [] });
    expect(await forge.unassign(pull, { labels: ["area/api", "absent"], reviewers: [] })).toEqual([]);
    expect((await forge.readPullRequest(pull)).labels).toEqual(["bug"]);
  });
}
