import { expect } from "bun:test";
import { browserScenarios, HOSTILE, openTab, pressOn } from "../support/browser.ts";
import { serve } from "../support/server.ts";
import { byTask, call, eventually, fault, httpError, inOrder, never, script } from "../support/world.ts";

const inBrowser = browserScenarios();
const HEADER = ".page-header";
const untilFile = (name) => call("bash", { command: `until [ -e ${name} ]; do sleep 0.1; done` });

inBrowser("a run is started, steered during a long command and cancelled, by keyboard", async (w, open) => {
  const model = w.model(script(untilFile("go"), never()));
  const { api, page, sees, button, field } = await open("runs");
  await pressOn(button("New run"));
  await page.keyboard.type("Wait for it");
  await page.keyboard.press("Control+Enter");
  await page.locator(".step", { hasText: "until [ -e go ]" }).getByRole("img", { name: "running" }).waitFor();

  await pressOn(field("Message"), null);
  await page.keyboard.type("Just jot this / now?");
  await pressOn(button("Send"));
  await sees("Just jot this / now?", ".message.pending");
  await sees("Waiting for this step to end");
  w.write({ go: "" });
  await sees("Just jot this / now?", ".message:not(.pending)");
  await eventually(() => model.requests.length === 2);

  await pressOn(button("Cancel"));
  await button("Resume").waitFor();
  expect((await api.get("/v1/runs")).runs).toMatchObject([{ task: "Wait for it", status: "cancelled" }]);
});

inBrowser(
  "a double click sends one run or message, and a nested rule stays loaded in a later turn",
  async (w, open) => {
    w.write({ "sub/AGENTS.md": "A nested rule.", "sub/a.txt": "a" });
    w.model(script(call("read_file", { path: "sub/a.txt" }), "First answer", "Second answer"));
    const { api, page, sees, button, field } = await open("runs");
    await button("New run").click();
    await field("Task").fill("Read");
    await button("Start the run").dblclick();
    await sees("First answer");
    await sees("completed", HEADER);
    await field("Message").fill("More");
    await button("Send").dblclick();
    await sees("Second answer");
    await sees("completed", HEADER);

    const { runs } = await api.get("/v1/runs");
    expect(runs.length).toBe(1);
    const said = w.log(runs[0].run).filter(({ type }) => type === "user.message");
    expect(said.map(({ data }) => data.text)).toEqual(["Read", "More"]);
    expect(await page.getByRole("list", { name: "Loaded", exact: true }).textContent()).toContain("sub/AGENTS.md");
    expect([await page.getByRole("alert").count(), await field("Message").inputValue()]).toEqual([0, ""]);
  },
);

inBrowser("a resume asks for a new budget, and mends a mistyped verify command", async (w, open) => {
  w.model(script(call("bash", { command: "true" }), "Done."));
  await w.helix(["run", "Go", "--id", "poor", "--max-cost", "0.0001"], { exit: 3 });
  await w.helix(["run", "Go", "--id", "typo", "--verify", "ture"], { exit: 1 });
  const { api, page, sees, button, field } = await open("runs/poor");
  await pressOn(button("Resume"));
  await page.keyboard.press("Enter");
  await sees("The budget is spent. Enter a new total.");
  await field("Total budget in USD").fill("0.0001");
  await page.keyboard.press("Enter");
  await sees("already used");
  await field("Total budget in USD").fill("1");
  await page.keyboard.press("Enter");
  await sees("completed", HEADER);
  await sees("$0.0003 of $1");

  await page.goto(`${api.url}/#/runs/typo`);
  await sees("Check failed");
  await button("Resume").click();
  expect(await field("Verify command").inputValue()).toBe("ture");
  await field("Verify command").fill("true");
  await page.keyboard.press("Control+Enter");
  await page.locator(".step", { hasText: "Check passed" }).getByText("true").waitFor();
  await sees("completed", HEADER);
});

inBrowser("with eight live runs in eight tabs, Cancel works in each", async (w, open) => {
  w.model(fault("stall"));
  const { api, page } = await open("runs");
  const tabs = [];
  for (let n = 0; n < 8; n++) {
    await api.post("/v1/runs", { task: "Talk", id: `r${n}` });
    tabs.push(await openTab(page.context(), api, `runs/r${n}`));
    // This text is in no log yet, so it can only have been streamed.
    // Its last letters are held back whenever one of the server's random secrets starts with them.
    await tabs[n].sees("PART");
  }
  for (const { button, sees } of tabs) {
    await button("Cancel").click();
    await sees("cancelled", HEADER);
  }
  await eventually(async () => await page.getByRole("row").filter({ hasText: "cancelled" }).count() === 8);
});

inBrowser("a run shows retries and sub-agents, and its Markdown loads and runs nothing", async (w, open) => {
  const answer = [
    "## Findings",
    `**Bold** &amp; \`<code>\` ${HOSTILE}`,
    HOSTILE,
    "![chart](https://example.invalid/a.png) [docs](https://example.invalid) [trap](javascript:alert(1))",
    "| a | b |\n| - | - |\n| 1 | 2 |",
    `${">".repeat(100)} deep`,
  ].join("\n\n");
  w.repo("app", { "AGENTS.md": "A rule." });
  w.model(byTask({
    CHILD: ["From the child"],
    PARENT: [call("spawn_agent", { task: `CHILD ${HOSTILE}` }), answer],
    LIMITED: inOrder(httpError(429, "Slow down", { headers: { "retry-after": "50" } })),
  }));
  const api = await serve(w);
  await api.post("/v1/runs?wait=true", { task: "PARENT", id: "r", workdir: "app" });
  const { page, sees, link } = await open("runs/r", { api });
  await page.getByRole("heading", { name: "Findings" }).waitFor();
  await sees(`Bold & <code> ${HOSTILE}`);
  await page.getByRole("cell", { name: "2" }).waitFor();
  expect(await page.locator(".markdown a").allTextContents()).toEqual(["[image: chart]", "docs"]);
  expect(await link("docs").getAttribute("rel")).toContain("noreferrer");
  expect([await page.title(), await page.locator("main img, main script").count()]).toEqual(["r · helix", 0]);

  await pressOn(page.getByRole("link", { name: "worker" }));
  await sees("From the child", ".transcript");
  await sees("AGENTS.md", ".instructions");

  await api.post("/v1/runs", { task: "LIMITED", id: "limited" });
  await page.goto(`${api.url}/#/runs/limited`);
  await sees(/Retry 1, after .*Slow down/);
});

inBrowser(
  "the page follows a run's end until the user scrolls up, and draws earlier steps on request",
  async (w, open) => {
    w.write({ "a.txt": "a" });
    const reads = Array.from(
      { length: 110 },
      (_, n) => ({ text: `Step ${n}.`, ...call("glob", { pattern: `${n}*` }) }),
    );
    w.model(script(...reads, untilFile("one"), { text: "Later.", ...untilFile("two") }, "The end."));
    const api = await serve(w, ["--max-steps", "200"]);
    await api.post("/v1/runs", { task: "Long", id: "r" });
    await eventually(() => w.log("r").some(({ data }) => data.name === "bash"));
    const { page, sees, button } = await open("runs/r", { api });
    const atEnd = () => page.waitForFunction(() => document.documentElement.scrollHeight - scrollY - innerHeight < 2);
    await sees("until [ -e one ]");
    await atEnd();

    await page.evaluate(() => scrollTo(0, 0));
    await button("Follow the end").waitFor();
    w.write({ one: "" });
    await sees("Later.");
    expect([await page.evaluate(() => scrollY), await page.getByText("Step 0.").count()]).toEqual([0, 0]);
    await page.getByRole("button", { name: "Show earlier" }).click();
    await sees("Step 0.");

    await button("Follow the end").click();
    w.write({ two: "" });
    await sees("The end.");
    await atEnd();
  },
);

inBrowser("the list gives the spend of running and interrupted runs, and keeps its filter", async (w, open) => {
  const model = w.model(byTask({ Quick: "Done.", "": [call("bash", { command: "true" }), never()] }));
  await w.helix(["run", "Quick one"]);
  const killed = w.start(["run", "Killed one"]);
  w.start(["run", "Live one"]);
  await eventually(() => model.requests.length === 5);
  const { page, sees } = await open("runs");
  const rows = page.locator("tbody tr");
  await rows.filter({ hasText: /Killed one.*running\$0\.000[12]/ }).waitFor();
  killed.kill("SIGKILL");
  await rows.filter({ hasText: /Killed one.*interrupted\$0\.000[12]/ }).waitFor();

  await page.getByRole("button", { name: "running" }).click();
  await page.keyboard.press("/");
  await page.keyboard.type("ONE");
  await page.reload();
  await sees("Live one");
  expect([await rows.count(), new URL(page.url()).hash]).toEqual([1, "#/runs?status=running&q=ONE"]);
  await page.getByRole("searchbox").fill("quick");
  await sees("No run matches.");
});
