import { readFileSync } from "node:fs";
import { chromium, type Page } from "playwright-core";
import { fleetOf, stamp } from "./fleets.ts";
import { Lab, median, type Row } from "./lab.ts";

const CHROMIUM = Bun.which("chromium") ?? Bun.which("chromium-headless-shell") ?? undefined;
const SIZE = 2000;
const ODD_EVERY = 10;
const OPENINGS = 5;
const SETTLE_MS = 5000;
const IDLE_MS = 30_000;

const WATCH_ROWS = `{
  const rows = [...document.querySelectorAll(".groups > a")].slice(1);
  window.redrawn = new Set();
  new MutationObserver((changes) => {
    for (const row of rows) if (!row.isConnected || changes.some(({ target }) => row.contains(target))) redrawn.add(row);
  }).observe(document.body, { subtree: true, childList: true, attributes: true, characterData: true });
}`;

export async function dashboard(): Promise<Row[]> {
  using lab = new Lab();
  // One job in ten makes a change of its own, so that the list of groups is long.
  let written = 0;
  lab.mock.answer = (seen) =>
    seen.body.includes('"role":"tool"') || ++written % ODD_EVERY
      ? stamp(seen)
      : { calls: [["write_file", { path: `odd-${written}`, content: "x" }]] };
  await lab.time([...fleetOf(lab, SIZE), "--id", "big"]);
  let steps = 0;
  lab.mock.answer = () => ++steps < SIZE ? { calls: [["read_file", { path: "a.txt" }]] } : "The last answer.";
  await lab.time(["run", "Read.", "--id", "long", "--max-steps", String(SIZE)]);

  await using helix = await lab.serve(".");
  await using browser = await chromium.launch({ executablePath: CHROMIUM, env: { HOME: lab.env.HOME } });
  const origins = [{ origin: helix.url, localStorage: [{ name: "helix-token", value: helix.token }] }];

  /** Opens an address in a new profile, so that nothing is cached, and waits for a text. */
  const open = async (address: string, text: string): Promise<{ page: Page; ms: number }> => {
    const page = await browser.newPage({ storageState: { cookies: [], origins } });
    const began = performance.now();
    await page.goto(`${helix.url}/#/${address}`);
    await page.getByText(text).first().waitFor({ timeout: 300_000 });
    return { page, ms: performance.now() - began };
  };
  const timeToOpen = async (address: string, text: string, openings = OPENINGS): Promise<string> => {
    const times: number[] = [];
    while (times.length < openings) {
      const { page, ms } = await open(address, text);
      times.push(ms);
      await page.close();
    }
    return `${(median(times) / 1000).toFixed(1)} s`;
  };
  const idleCost = async (address: string, text: string): Promise<string> => {
    const { page } = await open(address, text);
    await Bun.sleep(SETTLE_MS);
    let requests = 0;
    page.on("request", () => requests++);
    const before = cpuMs(helix);
    await Bun.sleep(IDLE_MS);
    const share = (cpuMs(helix) - before) / IDLE_MS;
    await page.close();
    return `${requests} requests, ${(share * 100).toFixed(1)}% of a core`;
  };

  /** Marks the largest group, and counts the other rows of the list in which anything changes. */
  const markCost = async (address: string, text: string): Promise<string> => {
    const { page } = await open(address, text);
    await page.locator(".file").first().waitFor();
    await page.evaluate(WATCH_ROWS);
    const began = performance.now();
    await page.getByRole("button", { name: "Reviewed", exact: true }).click();
    await page.getByText("200 left to review").waitFor();
    const ms = performance.now() - began;
    await Bun.sleep(SETTLE_MS);
    const redrawn = await page.evaluate("redrawn.size");
    await page.close();
    return `${(ms / 1000).toFixed(1)} s, ${redrawn} of 200 other rows`;
  };

  const fleet = ["fleets/big", "1–100 of 2,000"] as const;
  const changes = ["fleets/big?tab=changes", "1,800 jobs made this change"] as const;
  return [
    ["Opening a fleet of 2,000 jobs", await timeToOpen(...fleet), "1 s"],
    ["Opening a run of 2,000 steps", await timeToOpen("runs/long", "The last answer."), "2 s"],
    [
      "Grouping its 2,000 diffs, first and later",
      `${await timeToOpen(...changes, 1)}, ${await timeToOpen(...changes)}`,
      "",
    ],
    ["Marking a group of 1,800, and what is redrawn", await markCost(...changes), "No other row"],
    ["An idle page of that fleet", await idleCost(...fleet), "Next to nothing"],
    ["An idle list of 100 runs", await idleCost("runs", "Older"), "Next to nothing"],
  ];
}

/** Returns the processor time that a process has used. Linux counts it in hundredths of a second. */
function cpuMs({ pid }: { pid: number }): number {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1]!.split(" ").slice(11).map(Number);
  return (user! + system!) * 10;
}
