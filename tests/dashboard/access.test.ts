// Signing in, forms, and what the page says when something is wrong.
import { expect } from "bun:test";
import { browserScenarios, pressOn } from "../support/browser.ts";
import { makeRepos, sign } from "../support/fleet.ts";
import { freePort } from "../support/ports.ts";
import { serve } from "../support/server.ts";
import { eventually, scenario } from "../support/world.ts";

const inBrowser = browserScenarios();

/** Returns the text that a screen reader gives with a field, once it matches. */
const notesOf = (field, pattern) =>
  eventually(
    async () => pattern.test(await field.evaluate((input) => input.ariaDescribedByElements[0].textContent)),
    `${field}: ${pattern}`,
  );

inBrowser("a wrong token says so, a right one or a link signs in, and one can sign out", async (w, open) => {
  w.model();
  const { api, page, sees, button } = await open("runs", { signedIn: false });
  const token = page.getByLabel("Token");
  for (const [typed, said] of [["wrong", /not this server's token/], [`“${api.token}”`, /quotes/], [" ", /Paste/]]) {
    await token.fill(typed);
    await token.press("Enter");
    await notesOf(token, said);
  }
  await token.fill(` ${api.token} `);
  await token.press("Enter");
  await sees("Nothing has run yet.");
  await pressOn(button("Sign out"));
  await token.waitFor();
  expect(await page.evaluate(() => localStorage.length)).toBe(0);

  await page.goto(`${api.url}/#code=stale`);
  await sees("That link has expired.");
  await page.goto(/http\S+#code=\S+/.exec(api.process.err)[0]);
  await sees("No fleet has run yet.");
  expect(page.url()).toBe(`${api.url}/#/fleets`);

  // An earlier release stored whatever was pasted.
  await page.evaluate(() => localStorage.setItem("helix-token", "“abc”"));
  await page.reload();
  await token.waitFor();
});

inBrowser("a form explains each error by its field, and a double click starts one fleet", async (w, open) => {
  makeRepos(w, ["a", "b"]);
  w.model(sign);
  const { api, page, requests, sees, button, field } = await open("fleets", { flags: ["--max-cost", "5"] });
  await button("New fleet").dblclick();
  await field("Task").fill("  ");
  await field("Repositories").fill("# none yet\n");
  for (const [budget, said] of [["-1", /above 0/], ["1,5", /above 0/], ["6", /at most 5.*--max-cost/]]) {
    await field("Budget in USD").fill(budget);
    await button("Start the fleet").click();
    await notesOf(field("Budget in USD"), said);
  }
  await notesOf(field("Task"), /Say what each agent is to do/);
  await notesOf(field("Repositories"), /name no repository/);
  expect(requests).not.toContain("POST /v1/fleets");

  await field("Task").fill("Sign it.");
  await field("Budget in USD").fill("$2");
  await field("Repositories").fill("../outside");
  await button("Start the fleet").click();
  await notesOf(field("Repositories"), /Name a registered project, or a directory in/);

  await field("Repositories").fill("\ufeff# services\r\n src/a  # the first\r\n\r\nsrc/b");
  await button("Start the fleet").dblclick();
  await sees("2 changed");
  expect((await api.get("/v1/fleets")).fleets).toMatchObject([{ counts: { changed: 2 } }]);
  expect(await page.title()).toEndWith(" · helix");
});

inBrowser("an unknown id is said once, and is not asked for again and again", async (w, open) => {
  w.model();
  const { api, page, requests, sees } = await open("fleets/nope");
  await sees('There is no fleet "nope".');
  await page.goto(`${api.url}/#/runs/nope`);
  await sees('There is no run "nope".');
  await page.waitForTimeout(3000);
  // The second request is the one that follows the start of watching.
  expect(requests.filter((request) => request.includes("runs/nope")).length).toBeLessThanOrEqual(2);
  for (const address of ["fleets/..%2Fserver", "runs/%E0", "elsewhere"]) {
    await page.goto(`${api.url}/#/${address}`);
    await sees("There is no page at this address.");
  }
});

inBrowser("the page says when the server is down, and catches up when it is back", async (w, open) => {
  w.model();
  const port = ["--port", String(await freePort())];
  const { api, page, dialog, sees, button, field } = await open("runs", { flags: port });
  await sees("Nothing has run yet.");
  api.process.kill("SIGKILL");
  await sees("The server does not answer.", "[role=status]");
  await button("New run").click();
  await field("Task").fill("Typed with care");
  await button("Start the run").click();
  await dialog.getByText("Check that helix serve is running.").waitFor();

  await w.helix(["run", "Done meanwhile"]);
  const again = await serve(w, port);
  await sees("Done meanwhile");
  await page.locator(".connection").waitFor({ state: "detached" });
  expect(await field("Task").inputValue()).toBe("Typed with care");

  again.process.kill("SIGKILL");
  await again.process.done;
  await serve(w, port, { env: { HELIX_API_TOKEN: "another" } });
  await sees("no longer accepts this browser's token");
});

scenario("the socket for live updates needs the token and this server's origin", async (w) => {
  w.model();
  const api = await serve(w);
  const answer = (token, message, headers) =>
    new Promise((resolve) => {
      const protocols = token ? [Buffer.from(token).toString("hex")] : [];
      const socket = new WebSocket(`${api.url.replace("http", "ws")}/live`, { protocols, headers });
      socket.onopen = () => socket.send(message);
      socket.onmessage = ({ data }) => (resolve(JSON.parse(data)), socket.close());
      socket.onerror = () => resolve("refused");
      socket.onclose = ({ code }) => resolve(code);
    });
  const request = JSON.stringify({ watch: ["runs", "runs/../x"], follow: [{ id: 1, run: "../x", after: 0 }] });
  expect(await answer(api.token, request)).toEqual({ changed: ["runs", "runs/../x"] });
  expect(await answer(api.token, "{}")).toBe(1008);
  expect(await answer("wrong", request)).toBe("refused");
  expect(await answer(undefined, request)).toBe("refused");
  expect(await answer(api.token, request, { origin: "https://other.example" })).toBe("refused");
});
