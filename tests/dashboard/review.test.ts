// Acting on a fleet from the page, by keyboard alone.
import { expect } from "bun:test";
import { act, browserScenarios, pressOn } from "../support/browser.ts";
import { fates, makeRepos, nameIn, resume, runFleet, sign } from "../support/fleet.ts";
import { call } from "../support/world.ts";

const inBrowser = browserScenarios();
const RENAME = "sed -i s/oldlog/newlog/ index.js";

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
  await sees("Retry has ended: 2 changed.");

  await act(tab, "Deliver", { says: "The server was not started with --allow-push." });
  expect(requests.filter((request) => request.startsWith("POST"))).toEqual(["POST /v1/fleets/f/resume"]);
  expect((await api.get("/v1/fleets/f")).jobs.map(({ status }) => status)).toEqual(["changed", "failed", "changed"]);
});

inBrowser("a fleet says why it waits, which jobs a script did, and what that script is", async (w, open) => {
  makeRepos(w, ["a", "b", "c"], { files: { "index.js": "oldlog();\n" } });
  w.model((request) => !nameIn(request) ? RENAME : request.step ? "Done." : call("bash", { command: RENAME }));
  await runFleet(w, { learn: 1, verify: "grep -q newlog index.js" }, { flags: ["--limit", "1"], exit: 3 });
  const tab = await open("fleets/f");
  await tab.sees("Stopped at a limit.");
  await act(tab, "Resume", { says: "Nothing is pushed", confirm: "Resume 2 jobs", result: "2 changed" });
  await tab.sees("by script", "tbody");
  await pressOn(tab.link("Changes 3"));
  await tab.sees("A script did 2 jobs, and no model looked at the result.");
  await pressOn(tab.link("Read the script"));
  await tab.page.locator(".card", { hasText: "Learnt script" }).getByText(RENAME).waitFor();
});

inBrowser("a resume lets jobs past a failed canary, and a failed delivery is offered again", async (w, open) => {
  makeRepos(w, ["a", "b"]);
  w.model(sign);
  await runFleet(w, { canary: 1, setup: "! grep -q 'is a' AGENTS.md" }, { exit: 1 });
  const tab = await open("fleets/f", { flags: ["--allow-push"] });
  const { page, sees, link, button } = tab;
  await sees("Waiting for the canary.");
  await act(tab, "Resume", {
    says: "Nothing is pushed",
    tick: "Let the rest go",
    confirm: "Resume 2 jobs",
    result: "1 changed, 1 failed",
  });

  await act(tab, "Deliver", { says: "started with --allow-pr", confirm: "Deliver 1 job", result: "1 failed" });
  await pressOn(link("See why"));
  const cause = page.locator("section", { hasText: "push_failed" });
  await cause.getByText("has no origin").waitFor();
  expect(await cause.getByRole("button").allTextContents()).toEqual(["Reject", "Retry", "Deliver"]);
  await pressOn(button("Dismiss"));
  await link("See why").waitFor({ state: "detached" });
});

inBrowser("a dialog and its text outlast the rows that it was opened from", async (w, open) => {
  makeRepos(w, ["a", "b"]);
  w.model(sign);
  await runFleet(w, { verify: "false" }, { exit: 1 });
  const { page, sees, button, field } = await open("fleets/f?tab=failures");
  await pressOn(button("Retry"));
  await field("Verify command").fill("typed with care");
  await resume(w, ["--verify", "true"]);
  await sees("No job has failed.");
  expect(await field("Verify command").inputValue()).toBe("typed with care");
  await page.keyboard.press("Escape");
  await pressOn(page.getByRole("link", { name: "2 changed" }));
  await sees("Done.", "tbody");
});

inBrowser("repositories are added to a fleet, and its clones are deleted", async (w, open) => {
  makeRepos(w, ["a"]);
  w.model(sign);
  await runFleet(w, { verify: "! grep -q 'is c' AGENTS.md", setup: "! grep -q 'is d' AGENTS.md" });
  makeRepos(w, ["b", "c", "d"]);
  const tab = await open("fleets/f?tab=settings");
  const { api, sees, link } = tab;
  await act(tab, "Add repositories", { says: "is not pushed", confirm: "Add and run" });
  await sees("2 failed");
  await api.until("/v1/fleets/f", "failed");
  const report = await api.get("/v1/fleets/f");
  expect(fates(report)).toEqual({ a: "changed", b: "changed", c: "verify_failed", d: "setup_failed" });

  await pressOn(link("Settings"));
  await act(tab, "Delete clones", { says: "the only copy of some work", confirm: "Delete the clones" });
  await sees("Kept the unfinished work of c");
  expect(report.jobs.slice(2).map(({ clone }) => w.exists(clone))).toEqual([true, false]);
});
