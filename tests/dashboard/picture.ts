// `bun tests/dashboard/picture.ts` takes the manual's picture of the dashboard, from a fleet that it really runs.
// It needs chromium and gitea, and the picture is meant to have the fonts Inter and JetBrains Mono.
import { join } from "node:path";
import { launchChromium } from "../support/browser.ts";
import { Gitea } from "../support/gitea.ts";
import { serve } from "../support/server.ts";
import { World } from "../support/world.ts";
import { runShowcase } from "./showcase.ts";

const world = new World();
try {
  const gitea = await Gitea.start({ pageSize: 50 });
  world.defer(() => gitea.stop());
  const org = await gitea.organisation(world);
  await runShowcase(world, org);
  const api = await serve(world, ["--allow-merge", "--allow-repo", org.url("*")]);
  await using browser = await launchChromium();
  const page = await browser.newPage({ viewport: { width: 1240, height: 990 }, deviceScaleFactor: 1.5 });
  await page.goto(/http\S+#code=\S+/.exec(api.process.err)[0]);
  await page.getByRole("link", { name: "new-logger" }).click();
  await page.getByRole("link", { name: "Changes" }).click();
  await page.getByRole("navigation", { name: "Groups" }).getByRole("link", { name: "23 jobs" }).click();
  await page.getByText("What varies").waitFor();
  await page.locator(".diff .file").first().waitFor();
  await page.mouse.move(0, 0);
  await page.screenshot({ path: join(import.meta.dir, "../../docs/images/dashboard.png") });
} finally {
  await world.close();
}
