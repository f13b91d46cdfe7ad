// Drives the dashboard in a real Chromium. A test file has one browser, and each test its own profile in it.
import { afterAll, expect } from "bun:test";
import { mkdtempSync, rmSync } from "node:fs";
import { serve } from "./server.ts";
import { scenario } from "./world.ts";

/** The headless shell is the same engine without the browser around it, so it costs less to start and to open a tab. */
const CHROMIUM = Bun.which("chromium-headless-shell") ?? Bun.which("chromium");

export const PHONE = { viewport: { width: 375, height: 700 }, isMobile: true, hasTouch: true };
export const HOSTILE = `<img src=x onerror="document.title='owned'"><script>document.title='owned'</script>`;

/** Starts Chromium with a home of its own, which goes when it is closed. */
export async function launchChromium() {
  const { chromium } = await import("playwright-core");
  const home = mkdtempSync("/var/tmp/helix-chromium-");
  const browser = await chromium.launch({ executablePath: CHROMIUM, env: { PATH: process.env.PATH, HOME: home } });
  return browser.on("disconnected", () => rmSync(home, { recursive: true, force: true, maxRetries: 5 }));
}

/**
 * Returns a `scenario` whose body also gets `open(address, options)`. That starts a server, unless given one as `api`,
 * and returns a signed-in page. The test fails if any page throws, breaks its content policy or asks another server.
 */
export function browserScenarios() {
  let browser;
  afterAll(async () => await (await browser)?.close());
  return (name, body, { skip, seconds = 180 } = {}) =>
    scenario(name, async (w) => {
      const faults = [];
      await body(w, async (address, { api, flags, env, signedIn = true, ...device } = {}) => {
        api ??= await serve(w, flags, { env });
        const origins = [{
          origin: api.url,
          localStorage: signedIn ? [{ name: "helix-token", value: api.token }] : [],
        }];
        browser ??= launchChromium();
        const context = await (await browser).newContext({ ...device, storageState: { cookies: [], origins } });
        w.defer(() => context.close());
        context.setDefaultTimeout(60_000);
        context.on("weberror", (error) => faults.push(error.error().stack));
        context.on("request", (request) => request.url().startsWith(api.url) || faults.push(request.url()));
        context.on("console", (message) => {
          // The browser logs each request that is refused, which tests cause on purpose.
          const isRefusal = /^(Failed to load resource|WebSocket connection)/.test(message.text());
          if (message.type() === "error" && !isRefusal) faults.push(message.text());
        });
        return await openTab(context, api, address);
      });
      expect(faults).toEqual([]);
    }, { seconds, skip: skip || !CHROMIUM && "chromium is not on PATH" });
}

/** Opens an address, such as "fleets/f", in a new tab. Returns the page, with short ways to find what is on it. */
export async function openTab(context, api, address) {
  const page = await context.newPage();
  const requests = [];
  page.on("request", (request) => requests.push(`${request.method()} ${new URL(request.url()).pathname}`));
  await page.goto(`${api.url}/#/${address}`);
  const byRole = (role) => (name, within = page) => within.getByRole(role, { name, exact: true });
  return {
    api,
    page,
    requests,
    dialog: page.getByRole("dialog"),
    button: byRole("button"),
    link: byRole("link"),
    field: byRole("textbox"),
    sees: (text, where = "main") => page.locator(where).getByText(text).first().waitFor(),
  };
}

/** Presses Tab until the element has the focus, and then a key. It fails for one that the keyboard cannot reach. */
export async function pressOn(locator, key = "Enter") {
  const { keyboard } = locator.page();
  for (let presses = 0; !await locator.evaluate((element) => element === document.activeElement); presses++) {
    if (presses > 100) throw new Error(`Tab never reaches ${locator}`);
    await keyboard.press("Tab");
  }
  if (key) await keyboard.press(key);
}

/** Opens an action's dialog, and checks what it says. With `confirm`, it sends it and waits for its result. */
export async function act({ page, dialog, button, sees }, label, { within, says, tick, type, confirm, result }) {
  await pressOn(button(label, within));
  await dialog.getByText(says).waitFor();
  if (tick) await pressOn(dialog.getByLabel(tick), "Space");
  if (type) await page.keyboard.type(type);
  if (confirm) await pressOn(button(confirm, dialog));
  else await page.keyboard.press("Escape");
  await dialog.waitFor({ state: "detached" });
  if (result) await sees(`${label} has ended: ${result}.`, "[role=status]");
}
