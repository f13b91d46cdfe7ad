import { expect } from "bun:test";
import { browserScenarios, HOSTILE, PHONE, pressOn } from "../support/browser.ts";
import { doing, fleetArgs, makeRepos, nameIn, runFleet, sign } from "../support/fleet.ts";
import { call, eventually, never } from "../support/world.ts";

const inBrowser = browserScenarios();
const HEADER = ".page-header";
const names = (page) => page.locator("tbody .name").allTextContents();

inBrowser("a fleet that stopped at its budget is finished with a new total and a mended check", async (w, open) => {
  makeRepos(w, ["a", "b", "c"]);
  w.model(sign);
  await runFleet(w, { maxCost: 0.0001, concurrency: 1, verify: "ture" }, { exit: 3 });
  const { page, sees, button, field, link } = await open("fleets/f");
  await sees("that --max-cost allows");
  await pressOn(button("Resume"));
  await page.keyboard.press("Enter");
  await sees("The budget is spent. Enter a new total.");
  await page.keyboard.type("2");
  expect(await field("Verify command").inputValue()).toBe("ture");
  await field("Verify command").fill("test -e note");
  await page.keyboard.press("Control+Enter");
  await sees("3 changed");
  await sees("of $2");
  await link("Settings").click();
  await sees("test -e note");
});

inBrowser("each of 30 clicks on Cancel is sent, while the fleet keeps changing", async (w, open) => {
  makeRepos(w, ["a", "b"]);
  const model = w.model(({ step }) => Bun.sleep(50).then(() => call("glob", { pattern: `${step}*` })));
  const fleet = w.start(fleetArgs(w, { maxSteps: 5000 }));
  await eventually(() => model.requests.length);
  const { page, requests, sees, button } = await open("fleets/f");
  await sees("2 running");
  await page.route("**/cancel", (route) => route.fulfill({ json: {} }));
  const count = (request) => requests.filter((sent) => sent === request).length;
  const before = count("GET /v1/fleets/f");
  const { x, y } = await button("Cancel").boundingBox();
  for (let n = 0; n < 30; n++) await page.mouse.click(x + 10, y + 10, { delay: 80 });
  await eventually(() => count("POST /v1/fleets/f/cancel") === 30);
  expect(count("GET /v1/fleets/f")).toBeGreaterThan(before);

  await page.unroute("**/cancel");
  await button("Cancel").click();
  await sees("cancelled", HEADER);
  expect((await fleet.done).json().status).toBe("cancelled");
});

inBrowser("Back keeps the filter and the place, and a failed delivery counts as failed", async (w, open) => {
  const failing = Array.from({ length: 20 }, (_, n) => `bad${n + 10}`);
  makeRepos(w, [...failing, "idle", "undelivered"]);
  makeRepos(w, ["delivered"], { remote: true });
  w.model((request) => nameIn(request) === "idle" ? "Nothing to do." : sign);
  await runFleet(w, { setup: "! grep -q bad AGENTS.md", push: true }, { exit: 1 });
  const { page, sees, link, button } = await open("fleets/f");
  await button("changed 2").click();
  expect(await names(page)).toEqual(["delivered", "undelivered"]);
  await button("failed 21").click();
  expect(await names(page)).toEqual([...failing, "undelivered"]);

  await link("bad29").focus();
  const place = await page.evaluate(() => scrollY);
  expect(place).toBeGreaterThan(0);
  await page.keyboard.press("Enter");
  await sees("Job 20 of 21");
  await page.keyboard.press("j");
  await sees("undelivered", "h1");
  await page.goBack();
  await page.goBack();
  await link("bad29").waitFor();
  expect(await page.evaluate(() => [location.hash, scrollY, document.activeElement.textContent]))
    .toEqual(["#/fleets/f?status=failed", place, "bad29"]);

  await link("Failures 21").click();
  await sees("20 jobs setup_failed");
  await sees("1 job push_failed");
  await button("Deliver").last().click();
  await sees("The server was not started with --allow-push.");
});

inBrowser("long names and errors can be read in full, on a phone and on a desktop", async (w, open) => {
  const repos = [1, 2, 3, 4, 5].map((n) => `platform-payments-reconciliation-service-for-the-region-${n}`);
  makeRepos(w, repos);
  w.model(sign);
  await runFleet(w, { setup: "cat AGENTS.md; false" }, { exit: 1 });
  await w.helix(["run", "A task with a long word: ".concat("x".repeat(40))]);
  const phone = await open("fleets/f", PHONE);
  for (const { api, page, sees } of [phone, await open("fleets/f", { api: phone.api })]) {
    const pages = { "fleets/f": `This is ${repos[4]}.`, fleets: "5 failed", runs: "$0.0003" };
    for (const [address, text] of Object.entries(pages)) {
      await page.goto(`${api.url}/#/${address}`);
      await sees(text, "tbody");
      const cut = await page.evaluate(() =>
        [...document.querySelectorAll("td, td *")].filter((element) =>
          element.getBoundingClientRect().right > screen.width ||
          element.clientWidth &&
            (element.scrollWidth > element.clientWidth + 1 || element.scrollHeight > element.clientHeight + 1)
        ).map((element) => element.textContent)
      );
      expect(cut).toEqual([]);
    }
  }
});

inBrowser("alike diffs are read once, and a diff can be walked by keyboard", async (w, open) => {
  const text = Array.from({ length: 20 }, (_, n) => n === 11 ? "call(oldlog, 1);\n" : `line ${n + 1}\n`).join("");
  makeRepos(w, ["a", "b", "c", "odd"], { files: { "résumé.txt": text } });
  const change = "sed -i s/oldlog/newlog/ résumé.txt";
  const extra = `printf '%s\\342\\200\\256\\n' ${Bun.$.escape(HOSTILE)} > page.html; seq 1500 > long.txt`;
  w.model((request) => doing(nameIn(request) === "odd" ? `${change}; ${extra}` : change));
  await runFleet(w);
  const { page, sees, link } = await open("fleets/f");
  await pressOn(link("Changes 4"));
  await sees("3 jobs made this change");
  await sees("résumé.txt", ".file > summary");
  await sees("8 unchanged lines");
  expect(await page.locator("mark").allTextContents()).toEqual(["oldlog", "newlog"]);
  expect(await page.locator(".line.added [data-number]").getAttribute("data-number")).toBe("12");

  await page.keyboard.press("j");
  await sees("Only odd made this change");
  await sees(`${HOSTILE}U+202E`, ".line.unusual");
  expect([await page.locator(".line.unusual").count(), await page.locator("main img").count()]).toEqual([1, 0]);
  const focused = () => page.evaluate(() => document.activeElement.querySelector(".path").textContent);
  for (const key of "nnnp") await page.keyboard.press(key);
  expect(await focused()).toBe("page.html");
  await page.keyboard.press("Enter");
  await page.getByText(HOSTILE).waitFor({ state: "detached" });

  await page.getByRole("list", { name: "Files" }).getByText("long.txt").click();
  expect(await focused()).toBe("long.txt");
  await page.keyboard.press("Enter");
  await sees("Show more (500 left)");

  await page.reload();
  await sees("Only odd made this change");
  await page.keyboard.press("k");
  await sees("3 jobs made this change");
  await page.keyboard.press("?");
  await sees("Next file", "dialog");
});

inBrowser("an odd change lists the lines that it lacks, and an answer's row has no Markdown", async (w, open) => {
  makeRepos(w, ["a", "b", "half"]);
  const write = (request) => call("bash", { command: `seq ${nameIn(request) === "half" ? 1 : 2} > note` });
  w.model((request) => request.step ? "## Done\n\nWrote **the** `note`:\n\n- one\n- two" : write(request));
  await runFleet(w);
  const { page, sees, link } = await open("fleets/f");
  await sees("Done: Wrote the note: one; two", "tbody");
  await link("Changes 3").click();
  await page.getByRole("link", { name: "unique" }).click();
  await pressOn(page.getByText("It lacks 1 line of the commonest change"));
  await sees("2", ".lacking ins");
});

inBrowser("a job's run has no buttons that would be refused, and links to its job and fleet", async (w, open) => {
  makeRepos(w, ["a"]);
  const model = w.model(never());
  w.start(fleetArgs(w));
  await eventually(() => model.requests.length);
  const { page, sees, link } = await open("fleets/f/a");
  await link("Transcript").click();
  await sees("This run is part of the job a in the fleet f.");
  expect(await page.locator("main").getByRole("button").count()).toBe(0);
  await link("a").click();
  await sees("a", "h1");
});
