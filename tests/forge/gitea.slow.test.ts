import { expect } from "bun:test";
import { TIMING } from "../../lib/forge/http.ts";
import { Gitea, NO_GITEA } from "../support/gitea.ts";
import { eventually } from "../support/world.ts";
import { BRANCH, casesOn, COMMIT, connect, once, opened } from "./cases.ts";
import { contract } from "./contract.ts";
import { factsContract } from "./contract-facts.ts";

// A real Gitea needs its usual time to look for conflicts.
const test = casesOn(() => Gitea.start(), { skip: NO_GITEA, timing: { recheckMs: TIMING.recheckMs } });
contract(test);
factsContract(test);

test("a user's repositories are listed, without forks", async (org, forge) => {
  await org.createRepo("api", { isPublic: true });
  await org.call("POST", "api", "/forks", {}, "visitor");
  await org.server.call("POST", "user/repos", { name: "own", auto_init: true }, "visitor");
  expect((await forge.listRepositories("visitor")).map(({ path }) => path)).toEqual(["visitor/own"]);
});

test("a reviewer's new verdict dismisses their earlier one, and assign does not ask them again", async (org, forge) => {
  const pull = await opened(org, forge);
  for (const body of ["First", "Second"]) await org.review("api", pull.number, "changes_requested", { body });
  await forge.assign(pull, { labels: [], reviewers: ["alice"] });
  expect(await forge.listReviews(pull)).toMatchObject([{ body: "Second" }]);
  expect(org.proxy.requests.filter(({ path }) => path.endsWith("requested_reviewers"))).toEqual([]);
});

test("a merge that comes while Gitea looks for conflicts is tried again", async (org, forge) => {
  const pull = await opened(org, forge);
  org.proxy.before = once(/merge$/, { status: 405, body: { message: "Please try again later" } });
  expect(await forge.merge(pull, { commit: pull.head, ...COMMIT })).toMatchObject({ merged: true });
});

test("helix's own account as a reviewer is a warning", async (org, forge) => {
  expect(await forge.assign(await opened(org, forge), { labels: [], reviewers: ["robot"] }))
    .toEqual([expect.stringContaining("Could not ask robot")]);
});

test(
  "a failed job of Gitea Actions has a log for an owner, and for a writer if its link has its run's id",
  async (org, forge) => {
    const workflow = "on: push\njobs:\n  test:\n    runs-on: lab\n    steps:\n      - run: npm test\n";
    org.world.env.FORGE_TOKEN = org.tokens.alice;
    const owner = await connect(org);
    const logs = [];
    // Each run is its repository's number 1, but only the server's first has the id 1.
    for (const name of ["first", "second"]) {
      const opening = await opened(org, forge, name);
      const pull = { ...opening, head: await org.push(name, BRANCH, { ".gitea/workflows/ci.yaml": workflow }) };
      await org.failJob(name, ["Testing", `The ${name} broke`]);
      const check = await eventually(async () =>
        (await forge.listChecks(pull)).find(({ state }) => state === "failed")
      );
      logs.push(await owner.readLog(pull, check), await forge.readLog(pull, check));
    }
    expect(logs.map((log) => log?.match(/The .*/)[0]))
      .toEqual(["The first broke", "The first broke", "The second broke", undefined]);
  },
);
