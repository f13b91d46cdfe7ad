// `bun tests/dashboard/picture.ts` takes the manual's picture of the dashboard, from a fleet that it really runs.
import { join } from "node:path";
import { launchChromium } from "../support/browser.ts";
import { serve } from "../support/server.ts";
import { runShowcase } from "../support/showcase.ts";
import { World } from "../support/world.ts";

const world = new World();
try {
  await runShowcase(world);
  const api = await serve(world, ["--allow-merge"]);
  await using browser = await launchChromium();
  const page = await browser.newPage({ viewport: { width: 1180, height: 880 }, deviceScaleFactor: 1.5 });
  await page.goto(/http\S+#code=\S+/.exec(api.process.err)[0]);
  await page.getByRole("link", { name: "new-logger" }).click();
  await page.getByRole("link", { name: "Changes" }).click();
  await page.getByRole("link", { name: "unique" }).first().click();
  await page.locator(".unusual").first().waitFor();
  await page.screenshot({ path: join(import.meta.dir, "../../docs/images/dashboard.png") });
} finally {
  await world.close();
}
