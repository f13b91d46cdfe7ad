import { expect, test } from "bun:test";
import { createTwoFilesPatch } from "diff";
import fc from "fast-check";
import { rmSync } from "node:fs";
import { describeChange, groupChanges } from "../../../lib/fleet/report/diff-groups.ts";
import { makeRepos, nameIn, runFleet } from "../../support/fleet.ts";
import { holds } from "../../support/property.ts";
import { serve } from "../../support/server.ts";
import { call, scenario } from "../../support/world.ts";

const RENAME = "sed -i s/oldlog/newlog/ *.js";

/** Runs the fleet "f", in which each job runs its own command. */
async function fleetDoing(w, commands, files = {}) {
  for (const name of Object.keys(commands)) {
    makeRepos(w, [name], { files: files[name] ?? { "index.js": `// ${name}\noldlog();\n` } });
  }
  w.model((request) => request.step ? "Done." : call("bash", { command: commands[nameIn(request)] }));
  await runFleet(w);
}

const groupsOf = async (w, ...flags) =>
  (await w.helix(["fleet", "diff", "f", "--group", "--json", ...flags])).json().groups;

scenario("jobs that changed the same lines are one group, but not with one that changed another file", async (w) => {
  await fleetDoing(w, {
    a: `${RENAME}; echo x > résumé.txt`,
    b: RENAME,
    c: RENAME,
    d: RENAME,
    e: "true",
    other: RENAME,
  }, {
    c: { "index.js": "one\ntwo\nthree\nreturn oldlog(1);\nfour\n" },
    other: { "main.js": "oldlog();\n" },
  });
  const groups = await groupsOf(w);
  expect(groups).toMatchObject([
    { jobs: ["b", "c", "d"], files: ["index.js"], added: 1, removed: 1 },
    { jobs: ["a"], files: ["index.js", "résumé.txt"], added: 2, removed: 1 },
    { jobs: ["other"], files: ["main.js"] },
  ]);
  expect((await groupsOf(w, "--job", "c", "--job", "e")).map(({ jobs }) => jobs)).toEqual([["c"]]);

  const { out } = await w.helix(["fleet", "diff", "f", "--group"]);
  expect(out).toStartWith(
    ["3 jobs: b, c, d", "in index.js", "varies in index.js:", "  -oldlog();  (b, d)", "  -return oldlog(1);  (c)"]
      .map((line) => `# ${line}\n`).join(""),
  );
  expect([out.match(/^\+newlog/gm).length, out.includes("+++ b/résumé.txt")]).toEqual([3, true]);

  const api = await serve(w);
  expect((await api.get("/v1/fleets/f/groups")).groups).toEqual(groups.map(({ diff: _, ...group }) => group));
  expect((await api.get("/v1/fleets/other/groups")).http).toBe(404);

  rmSync(w.path("src/c"), { recursive: true });
  const gone = (await groupsOf(w)).find(({ jobs }) => jobs.includes("c"));
  expect(gone).toMatchObject({ jobs: ["c"], diff: expect.stringContaining("is gone") });
});

scenario("a change that has no lines, or that differs only in bytes, is not hidden in a group", async (w) => {
  const extras = {
    plain: "true",
    binary1: "printf '\\0a' > blob",
    binary2: "printf '\\0b' > blob",
    latin1: "printf '\\351\\n' > text",
    latin2: "printf '\\350\\n' > text",
    mode: "chmod +x index.js",
    renamed: "mv AGENTS.md RULES.md",
    empty: "touch empty",
    file: "printf target > entry",
    link: "ln -s target entry",
    twin: "printf '\\0a' > blob",
  };
  await fleetDoing(w, Object.fromEntries(Object.entries(extras).map(([name, extra]) => [name, `${RENAME}; ${extra}`])));
  const groups = await groupsOf(w);
  expect([groups.length, groups[0].jobs]).toEqual([10, ["binary1", "twin"]]);
});

function patchOf(path, before, after) {
  const patch = createTwoFilesPatch(`a/${path}`, `b/${path}`, before, after, undefined, undefined, { context: 0 });
  return Buffer.from(`diff --git a/${path} b/${path}\n${patch.slice(patch.indexOf("---"))}`);
}

/** Groups jobs, each given as [line before, line after, path, dir]. */
const grouped = (jobs, flagged = []) =>
  groupChanges(
    Object.entries(jobs).map(([name, [before, after, path = "file", dir]]) => ({
      name,
      commit: name,
      isFlagged: flagged.includes(name),
      ...describeChange(patchOf(path, before && `${before}\n`, `${after}\n`), dir, [name]),
    })),
  );

test.each([
  ["the name", ["", "app: billing-api"], ["", "app: web"]],
  ["the name in another case", ["", "BILLING_API_URL="], ["", "WEB_URL="]],
  ["the name in the path", ["", "x", "docs/billing-api.md"], ["", "x", "docs/web.md"]],
  ["the job's folder", ["", "x", "a/file", "a"], ["", "x", "b/c/file", "b/c"]],
  ["a version", ['"log": "^1.2.3",', '"log": "^2.0.0",'], ['"log": "~1.9",', '"log": "^2.0.1",']],
  ["a tag", ["uses: checkout@v2", "uses: checkout@v4"], ["uses: checkout@v3", "uses: checkout@v4"]],
  ["the number before", ["FROM node:16", "FROM node:22"], ["FROM node:18", "FROM node:22"]],
  ["JSON's layout", ["", '  "a": 1,', "p.json"], ["", '\t"a": 1', "p.json"]],
  ["the rest of a renamed line", ["old(1)", "fresh(1)"], ["  return old(2);", "  return fresh(2);"]],
])("changes that differ in %s are one group, which shows it", (_, first, second) => {
  const groups = grouped({ "billing-api": first, "web": second });
  expect(groups.map(({ jobs }) => jobs)).toEqual([["billing-api", "web"]]);
  expect(groups[0].varies.length).toBeGreaterThan(0);
});

test.each([
  ["the file", ["a", "b", "src/a.js"], ["a", "b", "test/a.js"]],
  ["a file outside the job's folder", ["", "x", "a/file", "a"], ["", "x", "file", "b"]],
  ["the package", ['"log": "1.0"', '"log": "2.0"'], ['"tls": "1.0"', '"tls": "2.0"']],
  ["the setting", ["debug: true", "debug: false"], ["verify: true", "verify: false"]],
  ["the setting with a word", ["a = slow", "a = fast"], ["b = slow", "b = fast"]],
  ["the new number", ["timeout: 5", "timeout: 30"], ["timeout: 5", "timeout: 300"]],
  ["an address", ["", "host 10.0.0.1"], ["", "host 10.0.0.2"]],
  ["the line that is commented out", ["log()", "// log()"], ["auth()", "// auth()"]],
  ["the indentation of a new line", ["", "run()", "a.py"], ["", "  run()", "a.py"]],
])("changes that differ in %s are apart", (_, first, second) => {
  expect(grouped({ one: first, two: second }).length).toBe(2);
});

test("a job that is named like a word of every diff stays in their group, and flagged jobs come first", () => {
  const [common, odd] = [["", "import api"], ["", "other"]];
  const groups = grouped({ api: common, web: common, cart: common, odd }, ["odd", "cart"]);
  expect(groups).toMatchObject([{ jobs: ["cart", "api", "web"], flagged: 1, varies: [] }, { jobs: ["odd"] }]);
  expect(grouped({ api: common, web: common, odd }, ["odd"]).map(({ jobs }) => jobs)).toEqual([["odd"], [
    "api",
    "web",
  ]]);
});

test("a group hides no line: each is in the diff that is shown, or among what varies", () => {
  const word = fc.constantFrom("old", "fresh", " ", "1.2", "3.4.5", "7", ": ", "(", "true", "é", "\r", "++ b/x");
  const line = fc.array(word, { minLength: 1, maxLength: 3 }).map((words) => words.join(""));
  const change = fc.tuple(line, line).filter(([before, after]) => before !== after);
  holds(fc.property(fc.array(change, { minLength: 2, maxLength: 40 }), (changes) => {
    const jobs = Object.fromEntries(changes.map((change, at) => [`job${at}x`, change]));
    for (const { jobs: names, varies } of grouped(jobs)) {
      for (const name of names) {
        const listed = (kind) =>
          varies.find((it) => it.kind === kind)?.values.find((it) => it.jobs.includes(name)).text;
        expect(["removed", "added"].map((kind, at) => listed(kind) ?? jobs[names[0]][at])).toEqual(jobs[name]);
      }
    }
  }));
});

test("two patches have one id exactly if they add the same lines", () => {
  const line = fc.constantFrom("a", "b", "", "a\r", "++ b/x", "@@ -1 +1 @@", "diff --git a/x b/x", "\rdiff --git ");
  const lines = fc.array(line, { minLength: 1, maxLength: 3 });
  const idOf = (before, added) => describeChange(patchOf("x", before, `${before}${added.join("\n")}\n`)).forms[0].id;
  holds(fc.property(lines, lines, (first, second) => {
    expect(idOf("one\n", first)).toBe(idOf("two\nthree\n", first));
    expect(idOf("one\n", first) === idOf("one\n", second)).toBe(Bun.deepEquals(first, second));
  }));
});
