// A whole review from the page, by keyboard alone, against a real Gitea.
import { expect } from "bun:test";
import { act, browserScenarios, pressOn } from "../support/browser.ts";
import { nameIn, runFleet } from "../support/fleet.ts";
import { Gitea, NO_GITEA } from "../support/gitea.ts";
import { call } from "../support/world.ts";

const inBrowser = browserScenarios();
const RENAME = "sed -i s/oldlog/newlog/ index.js";

inBrowser("a review goes from grouped diffs to merges on Gitea", async (w, open) => {
  const gitea = await Gitea.start();
  w.defer(() => gitea.stop());
  const org = await gitea.organisation(w);
  for (const name of ["api", "bad", "odd", "web"]) {
    await org.createRepo(name, { files: { "AGENTS.md": `This is ${name}.`, "index.js": "oldlog();\n" } });
  }
  const extras = { bad: "rm AGENTS.md", odd: "echo debug > debug.txt" };
  const steps = (request) => [call("bash", { command: `${RENAME}; ${extras[nameIn(request)] ?? ""}` }), "Done."];
  w.model((request) => [...steps(request), call("bash", { command: "rm debug.txt" }), "Removed."][request.step], {
    config: org.config,
  });
  await runFleet(w, { repos: [org.url("*")] });
  const tab = await open("fleets/f?tab=changes", { flags: ["--allow-merge", "--allow-repo", org.url("*")] });
  const { page, sees, link, button } = tab;
  const group = page.getByRole("region", { name: "Change" });
  const header = page.locator(".page-header");

  await sees("2 jobs made this change");
  await page.keyboard.press("j");
  await sees("Only bad made this change");
  await act(tab, "Reject", { within: group, says: "never delivered", confirm: "Reject 1 job", result: "1 rejected" });
  await sees("Only odd made this change");
  await act(tab, "Revise", {
    within: group,
    says: "Nothing is pushed",
    type: "Drop the file.",
    confirm: "Revise 1 job",
    result: "1 revised",
  });
  await sees("3 jobs made this change");

  await act(tab, "Deliver", {
    within: group,
    says: "This pushes 3 commits",
    tick: "Also open 3 pull requests",
    confirm: "Deliver 3 jobs",
    result: "3 with a pull request",
  });
  await pressOn(link("Pull requests 3"));
  expect(await link("#1").first().getAttribute("href")).toBe((await org.pull("api", 1)).url);

  for (const name of ["api", "odd", "web"]) {
    await org.check(name, (await org.settle(name, 1)).head, "passed");
    if (name !== "web") await org.review(name, 1, "approved");
  }
  await org.protect("odd", { approvals: 2 });
  await act(tab, "Refresh", { within: header, says: "changes nothing there", confirm: "Refresh 3 pull requests" });
  await button("ready 1").waitFor();
  await act(tab, "Merge", {
    within: header,
    says: "Ready when last read: 1 of 3.",
    confirm: "Merge 3 pull requests",
    result: "1 merged, 2 waiting for review",
  });
  await sees(/approvals/, "tbody");
  expect(await org.git("api", "show", "origin/main:index.js")).toBe("newlog();");

  await org.call("DELETE", "odd", "/branch_protections/main");
  await act(tab, "Sync", {
    within: header,
    says: "reads each pull request from the forge",
    tick: "Also merge those that are ready",
    confirm: "Sync 2 jobs",
    result: "1 merged, 1 waiting for review",
  });
  await page.getByRole("img", { name: "Merges over time: 2 of 3 merged" }).waitFor();
  expect(await org.git("odd", "ls-tree", "--name-only", "origin/main")).toBe("AGENTS.md\nindex.js");

  await pressOn(link("1 waiting for review"));
  await button("waiting for review 1").and(page.locator("[aria-pressed=true]")).waitFor();
  await pressOn(page.getByLabel("Select all 1"), "Space");
  const within = page.getByRole("group", { name: "Selection" });
  await act(tab, "Reject", {
    within,
    says: "This closes 1 pull request",
    confirm: "Reject 1 job",
    result: "1 rejected",
  });
  expect([(await org.pull("web", 1)).state, await org.pulls("bad")]).toEqual(["closed", []]);
}, { skip: NO_GITEA, seconds: 600 });
