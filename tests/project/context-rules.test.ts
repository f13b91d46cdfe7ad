// Rules that arrive when a file is first touched.
import { expect } from "bun:test";
import { call, calls, link, scenario } from "../support/world.ts";

const read = (path) => call("read_file", { path });
const write = (path, content = "new") => call("write_file", { path, content });
const rulesIn = (text) => text.match(/RULE-\w+/g) ?? [];

scenario("nested files arrive on the first read, weakest first, at any depth", async (world) => {
  const deep = "api/1/2/3/4/5/6";
  world.repo("app", {
    "AGENTS.md": "RULE-root",
    ".claude/CLAUDE.md": "RULE-shadowed",
    ".claude/notes.txt": "-",
    "api/AGENTS.md": "RULE-api @more.md",
    "api/more.md": "RULE-imported",
    "api/CLAUDE.local.md": "RULE-local",
    [`${deep}/CLAUDE.md`]: "RULE-deep",
    [`${deep}/a.ts`]: "-",
    "web/AGENTS.md": link("../AGENTS.md"),
    "web/a.ts": "-",
    "node_modules/x/AGENTS.md": "RULE-foreign",
    "node_modules/x/a.js": "-",
  });
  const paths = [`${deep}/a.ts`, `${deep}/a.ts`, "web/a.ts", "node_modules/x/a.js", ".claude/notes.txt"];
  const { system, results } = await world.play(paths.map(read));
  expect(rulesIn(system)).toEqual(["RULE-root"]);
  expect(results.map(rulesIn)).toEqual([["RULE-api", "RULE-imported", "RULE-local", "RULE-deep"], [], [], [], []]);
});

scenario("nothing changes before its rules are seen, even by a link or beside a read", async (world) => {
  world.repo("app", { "api/AGENTS.md": "RULE-api", "api/a.ts": "old", "short.ts": link("api/a.ts") });
  const edit = ["edit_file", { path: "short.ts", old_string: "old", new_string: "new" }];
  let between;
  const { results } = await world.play([
    calls(["read_file", { path: "short.ts" }], edit),
    () => (between = world.read("app/api/a.ts"), calls(edit)),
    write("api/AGENTS.md", "First draft"),
    write("api/AGENTS.md", "Second draft"),
  ]);
  expect(results[1]).toContain("Nothing was changed");
  expect([between, world.read("app/api/a.ts"), world.read("app/api/AGENTS.md")]).toEqual([
    "old",
    "new",
    "Second draft",
  ]);
});

scenario("paths: governs what it names, however it is written", async (world) => {
  const cases = [
    ['\n  - "db/**/*.{sql,ddl}" # schema', "db/x/1.ddl", "db/1.txt"],
    ["\n- **/*.go\n- !**/*_test.go", "x/a.go", "x/a_test.go"],
    [" *.rs, *.toml", "x/y/a.toml", "a.tom"],
    [" ['./docs/', \"/site\"] # both", "docs/a/b.txt", "x/site/a.txt"],
    [' "a/**, {b,{c,d}}/*.c"', "d/a.c", "e/a.c"],
    [" routes/[id]/**", "routes/[id]/page.txt", "routes/new/page.txt"],
    [' "**/*.yml"', ".github/ci.yml", "ci.yaml"],
  ];
  for (const [at, [globs, governed, free]] of cases.entries()) {
    world.write(
      { [`.claude/rules/${at}.md`]: `---\npaths:${globs}\n---\nRULE-${at}`, [governed]: "-", [free]: "-" },
      "app",
    );
  }
  const { results } = await world.play(cases.flatMap(([, governed, free]) => [read(free), read(governed)]));
  expect(results.map(rulesIn)).toEqual(cases.flatMap((_, at) => [[], [`RULE-${at}`]]));
});

scenario("a run in one package gets the rules of another", async (world) => {
  world.repo("app", { "api/a.ts": "-", "web/AGENTS.md": "RULE-web" });
  const { results } = await world.play([write("../web/new/a.ts")], [], { cwd: "app/api" });
  expect(rulesIn(results[0])).toEqual(["RULE-web"]);
  expect(world.exists("app/web/new")).toBe(false);
});
