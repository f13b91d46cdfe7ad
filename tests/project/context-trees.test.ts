// What holds for any tree.
import { expect } from "bun:test";
import { realpathSync } from "node:fs";
import { dirname } from "node:path";
import { link, scenario, seeded } from "../support/world.ts";

const NAMES = ["AGENTS.override.md", "AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", ".werbos.md"];
const EXTRAS = [".claude/rules/a.md", ".claude/rules/b/c.md", "CLAUDE.local.md"];
const BUNDLE = "home/.helix/bundle/v";

function randomFolders(random, names, count) {
  const folders = new Set(["app"]);
  while (folders.size < count) {
    const parent = random.pick([...folders]);
    if (parent.split("/").length <= 4) folders.add(`${parent}/${random.pick(names)}`);
  }
  return [...folders];
}

for (let seed = 1; seed <= 20; seed++) {
  scenario(`tree ${seed}: nearest last, no real path twice, nothing from the bundle`, async (world) => {
    const random = seeded(seed);
    const folders = randomFolders(random, ["a", "bundle", "é x"], 6);
    const paths = folders.flatMap((folder) => [...NAMES, ...EXTRAS].map((name) => `${folder}/${name}`))
      .filter(() => random.chance(0.5));
    const plain = new Set();
    world.write({ [`${BUNDLE}/AGENTS.md`]: "BUNDLED", "app/note.md": `[note] @~/.helix/bundle/v/AGENTS.md` });
    world.write(Object.fromEntries(folders.map((folder) => [`${folder}/keep`, ""])));
    for (const path of paths) {
      const odd = random.pick([
        link(world.path(random.pick(paths))),
        link(world.path(`${BUNDLE}/AGENTS.md`)),
        link(world.path(random.pick([BUNDLE, ...folders.slice(0, 1)]))),
        `[${path}] @${world.path("app/note.md")}`,
        "",
      ]);
      if (random.chance(0.5)) plain.add(path);
      world.write({ [path]: plain.has(path) ? `[${path}]` : odd });
    }
    if (random.chance(0.5)) world.git("app", "init");

    const cwd = folders.at(-1);
    const flags = ["context", "--trust", "--context-style", random.pick(["helix", "helix", "mewbo"])];
    const [json, { out }] = await Promise.all(["--json", "--prompt"].map((f) => world.helix([...flags, f], { cwd })));
    const loaded = json.json().instructions.filter((row) => row.status === "loaded").map((row) => row.path)
      .filter((path) => path.startsWith(world.dir));
    const reals = loaded.map((path) => realpathSync(path).slice(world.dir.length + 1));
    expect(new Set(reals).size).toBe(reals.length);
    expect(out).not.toContain("BUNDLED");
    expect(out.match(/^\[.*?\]/gm) ?? []).toEqual(reals.map((real) => real === "app/note.md" ? "[note]" : `[${real}]`));

    const homes = loaded.filter((path) => !path.endsWith("note.md")).map((path) => dirname(path).split("/.claude")[0]);
    for (const [at, home] of homes.entries()) expect(`${homes[at + 1] ?? world.path(cwd)}/`).toStartWith(`${home}/`);
    const isOnTheWay = (path) => `${cwd}/`.startsWith(`${dirname(path).split("/.claude")[0]}/`);
    const certain = [...plain].filter((path) => isOnTheWay(path) && EXTRAS.some((name) => path.endsWith(name)));
    expect(reals).toEqual(expect.arrayContaining(certain));
  });
}

const FOLDER_NAMES = ["a", "ab", "out", "x.log", "{a,b}", "!a", "a b", "#a"];
const PATTERNS = String
  .raw`a a/ /a a* *b/ a? [ao]* [!a]b out **/out a/** a/* */ab a/**/out /*/a/ *.log {a,b} \!a \#a #a`
  .split(" ").concat("a b", "out  ", "*");

for (let seed = 1; seed <= 15; seed++) {
  scenario(`ignore files ${seed}: the index leaves out just the folders that git does`, async (world) => {
    const random = seeded(seed);
    const folders = randomFolders(random, FOLDER_NAMES, 40);
    const lines = () => [1, 2, 3].map(() => (random.chance(0.3) ? "!" : "") + random.pick(PATTERNS)).join("\n");
    world.git("app", "init");
    for (const folder of folders) {
      world.write({ [`${folder}/AGENTS.md`]: folder });
      // The index goes by folders, so no pattern may hide the file alone.
      if (folder === "app" || random.chance(0.3)) world.write({ [`${folder}/.gitignore`]: `${lines()}\n!AGENTS.md` });
    }
    const kept = world.git("app", "ls-files", "-z", "--others", "--exclude-standard", "*/AGENTS.md").split("\0");
    const { instructions } = (await world.helix(["context", "--json"])).json();
    expect(instructions.filter((row) => row.status === "on-demand").map((row) => row.path).sort())
      .toEqual(kept.filter(Boolean).map((path) => world.path(`app/${path}`)).sort());
  });
}
