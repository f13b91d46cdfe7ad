// A run's changes, its result, its drafts and its list.
import { expect } from "bun:test";
import { act, browserScenarios, pressOn } from "../support/browser.ts";
import { byTask, call, eventually, never, script } from "../support/world.ts";

const inBrowser = browserScenarios();

inBrowser("a run shows what it changed, keeps a draft, and is undone", async (w, open) => {
  w.repo("app", { "a.txt": "old\n" });
  w.repo("other");
  w.model(script(call("bash", { command: "echo new > a.txt" }), "Done."));
  await w.helix(["run", "Go", "--id", "r"]);
  const outside = await open("runs/r", { flags: ["--workdir", w.path("other")] });
  await outside.sees("This server cannot send it a message.");
  await pressOn(outside.link("Changes 1"));
  await act(outside, "Undo", { says: "or a directory in" });

  const tab = await open("runs/r");
  const { page, sees, link, button, field } = tab;
  await field("Message").fill("Half a thought");
  await pressOn(link("Changes 1"));
  await sees("new", ".line.added");
  await act(tab, "Undo", { says: "is put back", confirm: "Undo the run" });
  await sees("Put back 1 file");
  await button("Undo").waitFor({ state: "detached" });
  expect([w.read("app/a.txt"), await page.evaluate(() => document.activeElement.tagName)]).toEqual(["old\n", "DIV"]);
  await pressOn(link("Transcript"));
  expect(await field("Message").inputValue()).toBe("Half a thought");
});

inBrowser("a long run that has ended opens at its result, and a sub-agent has its own title", async (w, open) => {
  const steps = Array.from({ length: 400 }, (_, n) => call("glob", { pattern: `${n}*` }));
  w.model(
    byTask({ CHILD: "From the child", TOP: [call("spawn_agent", { task: "CHILD work" }), ...steps, "The result."] }),
  );
  await w.helix(["run", "TOP", "--id", "r", "--max-steps", "500"]);
  const { page, sees } = await open("runs/r");
  await sees("The result.");
  await eventually(async () => (await page.getByText("The result.").boundingBox()).y < page.viewportSize().height);
  await page.getByRole("link", { name: "worker" }).click();
  await sees("worker: CHILD work", "h1");
  expect(await page.title()).toBe("worker: CHILD work · helix");
});

inBrowser("a slow model shows a wait, and a filtered list follows runs that end and begin again", async (w, open) => {
  const model = w.model(never());
  const run = w.start(["run", "Slow one", "--id", "r"]);
  await eventually(() => model.requests.length);
  const { api, sees } = await open("runs/r");
  await sees("Waiting for the model");

  const cancelled = await open("runs?status=cancelled", { api });
  await cancelled.sees("No run matches.");
  // By now the folder of runs has settled, and is no longer reported as changed.
  await Bun.sleep(3000);
  run.kill("SIGINT");
  await cancelled.sees("Slow one");
  const running = await open("runs?status=running&q=app+one+slow", { api });
  await running.sees("No run matches.");
  await run.done;
  w.start(["resume", "r"]);
  await running.sees("Slow one");
});
