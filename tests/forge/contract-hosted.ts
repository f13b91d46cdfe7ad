// The part of the contract that Gitea cannot show: queues and trains, the forge's own verdict, and its own CI.
import { expect } from "bun:test";
import { isNamed } from "../../lib/forge/forge.ts";
import { BRANCH, COMMIT, once, opened, summary } from "./cases.ts";

const QUEUED = { merged: false, why: "queued" };

export function hostedContract(test) {
  test(
    "a merge joins the queue once, even for an administrator, and is merged only when the queue says",
    async (org, forge) => {
      const pull = await opened(org, forge);
      org.protect("api", { queue: true, robotIsAdmin: true });
      expect((await forge.getRules(pull)).hasQueue).toBe(true);
      let isSpoilt = false;
      org.proxy.after = ({ isWrite, method }) =>
        !isSpoilt && (isSpoilt = isWrite && method === "POST") && { status: 502 };
      for (let times = 0; times < 2; times++) {
        expect(await forge.merge(pull, { commit: pull.head, ...COMMIT })).toMatchObject(QUEUED);
      }
      expect(org.repo("api").pulls[0].events.filter(({ kind }) => kind === "enqueue")).toHaveLength(1);
      expect(await forge.readPullRequest(pull, { quick: true })).toMatchObject({
        state: "open",
        queue: { is: "queued" },
      });
      const mergeCommit = org.runQueue("api", pull.number, "passed");
      expect(await forge.readPullRequest(pull)).toMatchObject({ state: "merged", queue: undefined, mergeCommit });
    },
  );

  test("the queue takes neither a commit that was not judged nor one that lacks an approval", async (org, forge) => {
    const pull = await opened(org, forge);
    const merge = () => forge.merge(pull, { commit: pull.head, ...COMMIT });
    org.protect("api", { queue: true, approvals: 1 });
    expect(await merge()).toMatchObject({ why: "blocked" });
    org.review("api", pull.number, "approved");
    org.proxy.before = async ({ isWrite, method }) =>
      void (isWrite && method === "POST" && await org.push("api", BRANCH, { unseen: "x" }));
    expect(await merge()).toMatchObject({ merged: false, why: "moved" });
    expect(org.repo("api").pulls[0].queued).toBeFalsy();
  });

  test("being thrown out of the queue is told from leaving it, and ends with a push", async (org, forge) => {
    const pull = await opened(org, forge);
    org.protect("api", { queue: true });
    const join = () => forge.merge(pull, { commit: pull.head, ...COMMIT });
    const queue = async () => (await forge.readPullRequest(pull)).queue;
    await join();
    for (let times = 0; times < 2; times++) await forge.leaveQueue(pull);
    expect(await queue()).toBeUndefined();
    await join();
    org.dequeue("api", pull.number);
    const byHand = await queue();
    expect(byHand).toMatchObject({ is: "removed", byPerson: true });
    await join();
    const commit = org.runQueue("api", pull.number, "failed", { name: "e2e" });
    const { queue: thrown } = await forge.readPullRequest(pull, { quick: true });
    expect(thrown).toMatchObject({
      is: "removed",
      byPerson: false,
      commit,
      reason: expect.stringMatching(/checks$|succeed$/),
    });
    expect(thrown.id).not.toBe(byHand.id);
    expect(summary(await forge.listCommitChecks(pull.repo, commit))).toEqual(["e2e failed"]);
    await org.push("api", BRANCH, { mended: "x" });
    expect(await queue()).toBeUndefined();
  });

  test("the forge's own refusal shows before a merge is tried", async (org, forge) => {
    const pull = await opened(org, forge);
    const blocked = async () => (org.settle("api", pull.number), (await forge.readPullRequest(pull)).blocked);
    expect(await blocked()).toBeUndefined();
    for (const protection of [{ approvals: 1 }, { checks: ["ci/tests"] }, { adminsOnly: true }]) {
      org.protect("api", protection);
      expect(await blocked()).toBeString();
    }
  });

  test("a job that is skipped, cancelled or waits for a person is no failure", async (org, forge) => {
    const pull = await opened(org, forge);
    for (const name of ["skipped", "cancelled", "action_required"]) {
      org.check("api", pull.head, name, { name, log: "Output" });
    }
    expect(summary(await forge.listChecks(pull)))
      .toEqual(["action_required action_required", "cancelled cancelled", "skipped skipped"]);
  });

  test(
    "failed jobs are run again where the token allows it, and a status from elsewhere is not",
    async (org, forge) => {
      const pull = await opened(org, forge);
      const rerun = async () =>
        forge.rerun(pull.repo, (await forge.listChecks(pull)).filter((it) => it.state === "failed"));
      for (const name of ["a", "b"]) org.check("api", pull.head, "failed", { name, log: "Output" });
      org.check("api", pull.head, "failed", { name: "status" });
      expect(await rerun()).toBe("unable");
      org.repo("api").allowsReruns = true;
      expect(await rerun()).toBe("started");
      expect(summary(await forge.listChecks(pull))).toEqual(["a pending", "b pending", "status failed"]);
      expect(await rerun()).toBe("unable");
    },
  );

  test("a long log gives the part around its error", async (org, forge) => {
    const pull = await opened(org, forge);
    const mark = org.server.api === "github" ? "##[error]Exit code 1" : "section_end:1700000000:step_script";
    const noise = "Some noise\n".repeat(50_000);
    org.check("api", pull.head, "failed", { log: `${noise}THE CAUSE\n${mark}\n${noise}THE END\n` });
    org.proxy.before = once(/logs$|trace$/, { status: 502 });
    expect(await forge.readLog(pull, (await forge.listChecks(pull))[0])).toMatch(/THE CAUSE[^]{1,7000}THE END\n$/);
  });

  test("a repository that the account can only read is not writable", async (org, forge) => {
    await org.createRepo("api", { isReadOnly: true });
    expect(await forge.getRepository({ repo: org.path("api") })).toMatchObject({ archived: false, writable: false });
  });

  test("a quiet pull request whose checks have passed costs one request", async (org, forge) => {
    const pull = await opened(org, forge);
    org.check("api", pull.head, "passed");
    await forge.account();
    org.proxy.reset();
    const checks = await forge.listChecks(await forge.readPullRequest(pull, { quick: true }));
    expect([checks.map(({ state }) => state), org.proxy.requests.length]).toEqual([["passed"], 1]);
    expect(checks.some((check) => isNamed(check, "ci/tests"))).toBe(true);
  });
}
