// Acting on a fleet from the page, by keyboard alone.
import { expect } from "bun:test";
import { browserScenarios, pressOn } from "../support/browser.ts";
import { makeRepos, nameIn, runFleet, sign } from "../support/fleet.ts";
import { Gitea, NO_GITEA } from "../support/gitea.ts";
import { call, eventually } from "../support/world.ts";

const inBrowser = browserScenarios();
const RENAME = "sed -i s/oldlog/newlog/ index.js";

/** Opens an action's dialog, and checks what it says. With `confirm`, it sends it and waits for the fleet to finish. */
async function act({ api, page, dialog, button }, label, { within, says, type, confirm }) {
  await pressOn(button(label, within));
  await dialog.getByText(says).waitFor();
  if (type) await page.keyboard.type(type);
  if (confirm) await pressOn(button(confirm, dialog));
  else await page.keyboard.press("Escape");
  await dialog.waitFor({ state: "detached" });
  await eventually(async () => (await api.get("/v1/fleets/f")).status !== "running");
}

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
  const { page, dialog, sees, link, button } = tab;
  const group = page.getByRole("region", { name: "Change" });
  const header = page.locator(".page-header");

  await sees("2 jobs made this change");
  await page.keyboard.press("j");
  await sees("Only bad made this change");
  await act(tab, "Reject", { within: group, says: "never delivered", confirm: "Reject 1 job" });
  await sees("Only odd made this change");
  await act(tab, "Revise", {
    within: group,
    says: "Nothing is pushed",
    type: "Drop the file.",
    confirm: "Revise 1 job",
  });
  await sees("3 jobs made this change");

  await pressOn(button("Deliver", group));
  await dialog.getByText("This pushes 3 commits").waitFor();
  await pressOn(dialog.getByLabel("Also open 3 pull requests"), "Space");
  await pressOn(button("Deliver 3 jobs"));
  await pressOn(link("Pull requests 3"));
  await sees("completed", ".page-header");
  expect(await link("#1").first().getAttribute("href")).toBe((await org.pull("api", 1)).url);

  for (const name of ["api", "odd", "web"]) {
    await org.check(name, (await org.settle(name, 1)).head, "passed");
    if (name !== "web") await org.review(name, 1, "approved");
  }
  await act(tab, "Sync", { within: header, says: "reads each from the forge", confirm: "Sync 3 pull requests" });
  await button("ready 2").waitFor();
  await act(tab, "Merge", { within: header, says: "2 of 3 were", confirm: "Merge 3 pull requests" });
  await page.getByRole("img", { name: "Merges over time: 2 of 3 merged" }).waitFor();
  expect(await org.git("odd", "ls-tree", "--name-only", "origin/main")).toBe("AGENTS.md\nindex.js");
  expect(await org.git("api", "show", "origin/main:index.js")).toBe("newlog();");

  await pressOn(button("waiting for review 1"));
  await pressOn(page.getByLabel("Select all 1"), "Space");
  const within = page.getByRole("group", { name: "Selection" });
  await act(tab, "Reject", { within, says: "This closes 1 pull request", confirm: "Reject 1 job" });
  expect([(await org.pull("web", 1)).state, await org.pulls("bad")]).toEqual(["closed", []]);
}, { skip: NO_GITEA });

inBrowser("a selection is retried, and an action that the server does not allow names its flag", async (w, open) => {
  makeRepos(w, ["a", "b", "c"], { remote: true });
  w.model(sign);
  await runFleet(w, { setup: "flase" }, { exit: 1 });
  const tab = await open("fleets/f");
  const { api, page, requests, sees, field, button } = tab;
  for (const name of ["a", "c"]) await pressOn(page.getByLabel(`Select ${name}`, { exact: true }), "Space");
  await pressOn(button("Retry"));
  await pressOn(field("Setup command"), "ControlOrMeta+a");
  await page.keyboard.type("true");
  await pressOn(button("Retry 2 jobs"));
  await sees("2 changed, 1 failed");

  await act(tab, "Deliver", { says: "Start it with helix serve --allow-push." });
  expect(requests.filter((request) => request.startsWith("POST"))).toEqual(["POST /v1/fleets/f/resume"]);
  expect((await api.get("/v1/fleets/f")).jobs.map(({ status }) => status)).toEqual(["changed", "failed", "changed"]);
});

inBrowser("a fleet says why it waits, which jobs a script did, and what that script is", async (w, open) => {
  makeRepos(w, ["a", "b", "c"], { files: { "index.js": "oldlog();\n" } });
  w.model((request) => !nameIn(request) ? RENAME : request.step ? "Done." : call("bash", { command: RENAME }));
  await runFleet(w, { learn: 1, verify: "grep -q newlog index.js" }, { flags: ["--limit", "1"], exit: 3 });
  const tab = await open("fleets/f");
  await tab.sees("Stopped at a limit.");
  await act(tab, "Resume", { says: "Nothing is pushed", confirm: "Resume 2 jobs" });
  await tab.sees("by script", "tbody");
  await pressOn(tab.link("Changes 3"));
  await tab.sees("A script did 2 jobs, and no model looked at the result.");
  await pressOn(tab.link("Read the script"));
  await tab.page.locator(".card", { hasText: "Learnt script" }).getByText(RENAME).waitFor();
});
