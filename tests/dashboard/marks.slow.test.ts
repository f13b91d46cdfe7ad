// Reading a fleet's changes and failures, by keyboard alone and on a phone.
import { expect } from "bun:test";
import { act, browserScenarios, HOSTILE, PHONE, pressOn } from "../support/browser.ts";
import { act as command, column, doing, makeRepos, nameIn, runFleet, sign, statusOf } from "../support/fleet.ts";
import { call, httpError } from "../support/world.ts";

const inBrowser = browserScenarios();
const hasFocus = (page) => page.evaluate(() => document.querySelector("main").contains(document.activeElement));

/** Three jobs make one change, which has their names, and a fourth also edits a test. */
async function runAlike(w) {
  makeRepos(w, ["api", "cart", "odd", "web"], {
    remote: true,
    files: { "tests/a.test.js": 'test("a", () => strict());\n' },
  });
  w.model((request) => {
    if (!JSON.stringify(request.body.tools).includes(`"bash"`)) return JSON.stringify({ pass: true, reason: HOSTILE });
    const name = nameIn(request) ?? "run";
    const extra = name === "odd" ? "sed -i s/strict/loose/ tests/a.test.js" : "true";
    return request.step % 2
      ? "Done."
      : call("bash", { command: `echo '${name}: log 2.${name.length}' >> deps; ${extra}` });
  });
  await runFleet(w, { test: "true", verify: "test -s deps", judge: true });
}

inBrowser("a review is remembered over two sittings, and only what was reviewed is delivered", async (w, open) => {
  await runAlike(w);
  const first = await open("fleets/f?tab=changes", { flags: ["--allow-push"] });
  await first.sees("Only odd made this change");
  for (const text of ["Tests that were there were edited", "tests/a.test.js", "test -s deps", HOSTILE]) {
    await first.sees(text, ".evidence");
  }
  await first.sees("4 left to review");
  await first.button("Reviewed").waitFor();
  await first.page.keyboard.press("r");
  await first.sees("3 left to review");
  await first.page.close();

  const tab = await open("fleets/f?tab=changes", { api: first.api });
  const { page, requests, sees, button } = tab;
  await sees("3 jobs made this change");
  expect(await page.locator(".varies .line").allTextContents())
    .toEqual(["{{name}}: log 2.3apiweb", "{{name}}: log 2.4cart"]);
  await pressOn(button("Reviewed"));
  await sees("All reviewed");
  expect(requests.filter((request) => request.endsWith("/groups")).length).toBe(1);

  await command(w, ["revise", "--job", "web", "Again."]);
  await sees("1 left to review");
  await page.getByRole("navigation", { name: "Groups" }).getByRole("img", { name: "changed since review" }).waitFor();
  await act(tab, "Deliver reviewed", {
    says: "pushes 3 commits",
    confirm: "Deliver 3 reviewed jobs",
    result: "3 pushed",
  });
  expect(column(await statusOf(w), "pushed")).toEqual({ api: true, cart: true, odd: true, web: false });

  await page.goto(`${tab.api.url}/#/fleets/f/api`);
  await act(tab, "Reject", { says: "The branch stays on origin", confirm: "Reject 1 job", result: "1 rejected" });
  await button("Reject").waitFor({ state: "detached" });
  expect([await hasFocus(page), w.git("hub/api.git", "branch", "--list", "work")]).toEqual([true, "work"]);
});

inBrowser("on a phone, each target is 44 pixels, nothing overflows, and a tap marks a group", async (w, open) => {
  await runAlike(w);
  await w.helix(["run", "Go", "--id", "r"]);
  const { api, page, sees, button } = await open("fleets", PHONE);
  const faults = () =>
    page.evaluate(() =>
      [...document.querySelectorAll("a, button, summary, input, textarea, select")].filter((element) => {
        if (!element.checkVisibility() || element.closest("p")) return false;
        const target = element.type === "checkbox" ? element.labels[0] : element;
        const { width, height, right } = target.getBoundingClientRect();
        return width < 43.5 || height < 43.5 || right > screen.width;
      }).map((element) => element.outerHTML.slice(0, 120))
    );
  const pages = {
    "fleets": "4 changed",
    "fleets/f": "Done.",
    "fleets/f/odd": "loose",
    "fleets/f?tab=settings": "Repositories",
    "runs": "Go",
    "runs/r": "Message",
    "runs/r?tab=changes": "It changed 1 file",
    "fleets/f?tab=changes": "loose",
  };
  for (const [address, text] of Object.entries(pages)) {
    await page.goto(`${api.url}/#/${address}`);
    await sees(text);
    expect([address, await faults()]).toEqual([address, []]);
  }
  await button("Reviewed").tap();
  await sees("3 left to review");
  await page.goto(`${api.url}/#/fleets`);
  await button("New fleet").tap();
  await page.getByText("Pull requests", { exact: true }).tap();
  expect(await faults()).toEqual([]);
});

inBrowser("failures say what to do, and a failed job shows its work, is retried alone or rejected", async (w, open) => {
  makeRepos(w, ["a", "b", "c"], {
    files: { "check.sh": "for n in 1 2; do seq -f 'ok %g - passes' 200; [ $n = 2 ] || cat why; done; exit 1\n" },
  });
  const why = { a: "not ok - 错误 -1", b: "not ok - 错误 1" };
  w.model((request) => why[nameIn(request)] ? doing(`echo '${why[nameIn(request)]}' > why`) : httpError(400));
  await runFleet(w, { verify: "sh check.sh" }, { exit: 1 });
  const tab = await open("fleets/f?tab=failures");
  const { api, page, sees, link, button, field } = tab;
  for (const text of Object.values(why)) await sees(text, ".output");
  await sees("verify did not pass. Mend the work or the command, and resume.");
  await sees("1 job provider error");
  expect(await page.locator("main").textContent()).not.toMatch(/passes|rejected/);

  await pressOn(link("a"));
  await sees("Its work so far, which is not committed");
  await sees(why.a, ".line.added");
  await pressOn(button("Retry"));
  await field("Verify command").fill("test -e why");
  await pressOn(button("Retry 1 job"));
  await sees("Retry has ended: 1 changed.");
  await sees("test -e why", ".settings");
  await sees("test -e why", ".evidence");

  await page.keyboard.press("j");
  await sees(why.b, ".line.added");
  await act(tab, "Reject", { says: "never delivered", confirm: "Reject 1 job", result: "1 rejected" });
  expect((await api.get("/v1/fleets/f")).settings.verify).toBe("sh check.sh");
});

inBrowser("a job whose revision failed is held, and Retry goes on with it", async (w, open) => {
  makeRepos(w, ["a"], { remote: true });
  let isDown = false;
  w.model((request) =>
    isDown ? httpError(400) : request.step % 2 ? "Done." : call("bash", { command: "date +%N > n" })
  );
  await runFleet(w);
  isDown = true;
  const tab = await open("fleets/f", { flags: ["--allow-push"] });
  await tab.button("Deliver").waitFor();
  await pressOn(tab.link("a"));
  await act(tab, "Revise", { says: "Nothing is pushed", type: "More.", confirm: "Revise 1 job", result: "1 failed" });
  expect(await tab.button("Deliver").count()).toBe(0);
  isDown = false;
  await pressOn(tab.link("f"));
  await act(tab, "Retry", { says: "Nothing is pushed", confirm: "Retry 1 job", result: "1 changed" });
  await act(tab, "Deliver", { says: "pushes 1 commit", confirm: "Deliver 1 job", result: "1 pushed" });
});

inBrowser("a long diff has true totals, and failed learning and a lowered budget have notices", async (w, open) => {
  makeRepos(w, ["a", "b"]);
  w.model((request) => nameIn(request) ? doing("seq 400000 > big; echo small > note") : "false");
  await runFleet(w, { learn: 1, verify: "test -e note", maxCost: 50 });
  const { sees } = await open("fleets/f?tab=changes", { flags: ["--max-cost", "5"] });
  await sees("No script could be learnt");
  await sees("This server lowers the budget to $5.");
  await sees("2 files +400001 −0");
  await sees("Too long to show: 1 file.");
  await sees("small", ".line.added");
});

inBrowser("a new fleet keeps its draft, and takes keys from its folded sections", async (w, open) => {
  makeRepos(w, ["a", "b"]);
  w.model(sign);
  const { api, page, sees, button, field, link } = await open("fleets");
  await pressOn(button("New fleet"));
  await field("Repositories").fill("src/*");
  await pressOn(page.getByText("Scripts, pace and commits"));
  await field("Script").fill("touch made");
  await pressOn(page.getByLabel("Signoff"), "Space");
  await page.keyboard.press("Escape");
  await pressOn(link("Runs"));
  await page.reload();
  await pressOn(link("Fleets"));
  await pressOn(button("New fleet"));
  expect(await field("Script").inputValue()).toBe("touch made");
  await page.keyboard.press("Control+Enter");
  await sees("2 changed");
  const { fleets: [{ fleet }] } = await api.get("/v1/fleets");
  expect((await api.get(`/v1/fleets/${fleet}`)).settings).toMatchObject({ script: "touch made", signoff: true });

  await pressOn(link("Fleets").first());
  await pressOn(button("New fleet"));
  expect(await field("Repositories").inputValue()).toBe("");
});
