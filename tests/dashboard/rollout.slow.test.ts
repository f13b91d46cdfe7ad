// Steering a rollout from the page, by keyboard alone, against a real Gitea.
import { expect } from "bun:test";
import { act, browserScenarios, pressOn } from "../support/browser.ts";
import { Gitea, NO_GITEA } from "../support/gitea.ts";
import { PullFleet, STEPS } from "../support/pulls.ts";

const inBrowser = browserScenarios();

inBrowser("a rollout merges what was reviewed, soaks, halts, is reverted and goes on", async (w, open) => {
  const gitea = await Gitea.start();
  w.defer(() => gitea.stop());
  const org = await gitea.organisation(w);
  const fleet = new PullFleet(w, org);
  await fleet.open(["api", "cart", "web"], { merge: { waves: [1], soak: "1h" }, pr: { reviewers: ["alice"] } });
  await org.push("cart", "work", { "theirs.txt": "by a person\n" });
  for (const name of ["api", "cart"]) await fleet.makeReady(name);

  const locked = await open("fleets/f", { flags: ["--allow-merge"] });
  await act(locked, "Merge", { says: "needs a server with an --allow-repo" });
  expect(locked.requests.filter((request) => request.startsWith("POST"))).toEqual([]);

  const tab = await open("fleets/f?tab=pulls", { flags: ["--allow-merge", "--allow-repo", org.url("*")] });
  const { api, page, sees, link, button } = tab;
  const header = page.locator(".page-header");
  await act(tab, "Refresh", { says: "changes nothing there", confirm: "Refresh 3 pull requests" });
  await sees("It is ready to be merged.");
  await pressOn(link("alice 1"));
  await link("api").waitFor({ state: "detached" });
  await sees("waiting on alice", "tbody");

  await pressOn(link("Changes 3"));
  await sees("2 jobs made this change");
  await page.keyboard.press("j");
  await sees("by a person", ".line.added");
  await sees("The branch has commits that helix has not checked");
  await pressOn(button("Reviewed"));
  await act(tab, "Merge reviewed", { says: "1 of 1", confirm: "Merge 1 reviewed pull request", result: "1 merged" });
  expect([await fleet.states("api"), await fleet.states("cart")]).toEqual([["open"], ["merged"]]);

  await pressOn(link("Pull requests 3"));
  await sees(/waits for the checks of these merges, and for a soak until/);
  await sees("Wave 2 waits for the checks, the soak and the health of cart.", "tbody");

  await org.check("cart", await org.git("cart", "rev-parse", "origin/main"), "failed");
  await act(tab, "Sync", { within: header, says: "from the forge", confirm: "Sync 3 jobs" });
  await sees("Nothing more is merged.");
  await sees("Sync has ended", "[role=status]");
  await sees("halted", ".page-header");
  await sees("The merge of cart is unhealthy.");
  await act(tab, "Merge", { within: header, says: "The fleet is halted." });
  const halt = page.getByRole("group", { name: "Halt" });
  await act(tab, "Revert", {
    within: halt,
    says: "The fleet f-revert opens 1 pull request",
    confirm: "Revert 1 merge",
  });
  await sees("f-revert", "h1");
  await link("Pull requests 1").waitFor();

  await page.goto(`${api.url}/#/fleets/f`);
  await act(tab, "Continue", { says: "This ends the halt", confirm: "Continue the rollout" });
  await sees("Continue has ended: 1 merged", "[role=status]");
  expect([await halt.count(), await fleet.states("api")]).toEqual([0, ["merged"]]);
}, { skip: NO_GITEA, seconds: 400 });

inBrowser("a failed Reject or Merge goes on, and a push after the review is not merged unseen", async (w, open) => {
  const gitea = await Gitea.start();
  w.defer(() => gitea.stop());
  const org = await gitea.organisation(w);
  const fleet = new PullFleet(w, org);
  await fleet.open(["dropped", "good", "moved", "unwanted"]);
  await fleet.makeReady("good");
  await fleet.do("review --job good --job moved");
  await org.push("moved", "work", { "theirs.txt": "by a person\n" });
  await fleet.makeReady("moved");
  org.proxy.before = (request) => STEPS.merge(request) || STEPS.edit(request) ? { status: 403 } : undefined;

  const tab = await open("fleets/f/unwanted", { flags: ["--allow-merge", "--allow-repo", org.url("*")] });
  const { api, page, sees, link } = tab;
  const reject = { says: "This closes 1 pull request", confirm: "Reject 1 job" };
  await act(tab, "Reject", { ...reject, result: "1 failed" });
  await sees("Its branch has yet to be removed.");
  await page.goto(`${api.url}/#/fleets/f?tab=changes`);
  await act(tab, "Merge reviewed", {
    says: "of 2",
    confirm: "Merge 2 reviewed pull requests",
    result: "1 failed, 1 changed since review",
  });

  org.proxy.before = () => {};
  await pressOn(link("See why"));
  const causeOf = (name) => page.locator("section", { hasText: `/${name}/pulls/1` });
  await act(tab, "Merge", {
    within: causeOf("good"),
    says: "of 1",
    confirm: "Merge 1 pull request",
    result: "1 merged",
  });
  await act(tab, "Reject", { within: causeOf("unwanted"), ...reject, result: "1 rejected" });
  await sees("No job has failed.");
  expect(await page.evaluate(() => document.querySelector("main").contains(document.activeElement))).toBe(true);
  expect(await Promise.all(["good", "moved", "unwanted"].map((name) => fleet.states(name))))
    .toEqual([["merged"], ["open"], ["closed"]]);

  await org.closePull("dropped", 1);
  await fleet.do("status --refresh");
  await page.goto(`${api.url}/#/fleets/f/dropped`);
  await sees("closed", ".facts");
  await act(tab, "Reject", {
    says: "deletes the branch on origin of 1 closed pull request",
    confirm: "Reject 1 job",
    result: "1 rejected",
  });
  expect(await org.branches("dropped")).toEqual(["main"]);
}, { skip: NO_GITEA, seconds: 400 });
