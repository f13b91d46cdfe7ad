// The manual must not name a command, a flag or a page that does not exist.
import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { COMMANDS } from "../../lib/cli/registry.ts";
import { withTables } from "../../scripts/manual-tables.ts";

const ROOT = join(import.meta.dir, "../..");
const PAGES = ["README.md", ...new Bun.Glob("docs/*.md").scanSync(ROOT)];
const read = (page) => readFileSync(join(ROOT, page), "utf8");

/** Returns the words of each helix command in a page's code, without quoted text or what follows the command. */
function commandsIn(text) {
  const blocks = [...text.matchAll(/```sh\n(.*?)```/gs)].flatMap(([, block]) => block.split("\n"));
  const spans = [...text.matchAll(/`(helix [^`\n]+)`/g)].map(([, span]) => span);
  return [...blocks, ...spans].filter((line) => line.startsWith("helix ")).map((line) =>
    line.replace(/"[^"]*"|'[^']*'/g, "TEXT").split(/ [#|>&]/)[0].trim().split(/\s+/).slice(1)
  );
}

function isKnown(words) {
  const [first, second] = words;
  const command = COMMANDS[`${first} ${second}`] ?? COMMANDS[first];
  const isGroup = Object.keys(COMMANDS).some((name) => name.startsWith(`${first} `));
  if (!command) return /^(--version|[A-Z]+)$/.test(first) || isGroup && !/^[a-z]/.test(second ?? "");
  return words.filter((word) => word.startsWith("--")).every((word) =>
    word === "--help" || word.slice(2) in command.flags()
  );
}

const anchorOf = (heading) => heading.toLowerCase().replace(/[^\w -]/g, "").replaceAll(" ", "-");

function leadsSomewhere(page, link) {
  const [path, anchor] = link.split("#");
  const target = path ? join(dirname(page), path) : page;
  if (!existsSync(join(ROOT, target))) return false;
  return !anchor || [...read(target).matchAll(/^#+ (.*)/gm)].some(([, heading]) => anchorOf(heading) === anchor);
}

test("every command and flag in the manual exists", () => {
  const commands = PAGES.flatMap((page) => commandsIn(read(page)));
  expect(commands.length).toBeGreaterThan(50);
  expect(commands.filter((words) => !isKnown(words)).map((words) => words.join(" "))).toEqual([]);
});

test("every link in the manual leads to a file, and to a heading in it", () => {
  const links = PAGES.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!http)(\S+?)\)/g)].map(([, link]) => [page, link])
  );
  expect(links.length).toBeGreaterThan(50);
  expect(links.filter(([page, link]) => !leadsSomewhere(page, link))).toEqual([]);
});

test("the manual's tables are those of the code", () => {
  expect(PAGES.filter((page) => read(page).includes("<!-- table: ")).length).toBeGreaterThan(1);
  for (const page of PAGES) expect(read(page), "Run: npx bun scripts/manual-tables.ts").toBe(withTables(read(page)));
});
