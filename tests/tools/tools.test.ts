import { expect } from "bun:test";
import * as fs from "node:fs";
import { call, calls, link, scenario, seeded } from "../support/world.ts";

const edit = (
  path,
  old_string,
  new_string,
  replace_all,
) => ["edit_file", { path, old_string, new_string, replace_all }];

scenario("read_file pages through text, and refuses what is not text", async (w) => {
  w.write({
    "a.txt": "one\r\ntwo\r\nthree\r\n",
    "wide.txt": Buffer.from("\ufeffwide", "utf16le"),
    "blob": Buffer.from([1, 0, 2]),
  }, "app");
  Bun.spawnSync(["mkfifo", w.path("app/pipe")]);
  const read = (path, more) => ["read_file", { path, ...more }];
  const { results } = await w.play([
    calls(
      read("a.txt", { offset: 2, limit: 1 }),
      read("wide.txt", { limit: null }),
      read("blob"),
      read("pipe"),
      read("."),
      read("gone"),
    ),
  ]);
  expect(results).toEqual([
    "2\ttwo\n[3 lines in all. Continue with offset 3.]",
    "1\twide",
    ...["binary", "not a regular file", "directory", "does not exist"].map((part) => expect.stringContaining(part)),
  ]);
});

scenario("an edit changes no byte outside its match, in files of any line ending", async (w) => {
  const random = seeded("edits");
  const cases = Array.from({ length: 60 }, (_, n) => {
    const ending = random.pick(["\n", "\r\n"]);
    const noise = () =>
      Array.from({ length: random.below(5) }, () => random.pick(["\xe9", "\xff", "\r\n", "\n", "$&", " ", "x"])).join(
        "",
      );
    const [before, after] = [noise(), noise()];
    const replacement = random.pick(["$& $1 $$", "", "e\nu"]);
    const inserted = Buffer.from(replacement.replaceAll("\n", ending)).toString("latin1");
    w.write({ [`app/${n}`]: Buffer.from(`${before}<a${ending}b>${after}`, "latin1") });
    return { call: edit(String(n), "<a\nb>", replacement), expected: before + inserted + after };
  });
  await w.play([calls(...cases.map(({ call }) => call))]);
  expect(cases.map((_, n) => fs.readFileSync(w.path(`app/${n}`), "latin1"))).toEqual(
    cases.map(({ expected }) => expected),
  );
});

scenario("writes keep modes and links", async (w) => {
  w.write(
    { "tool.sh": "echo A", "soft": link("tool.sh"), "first": "long old text", "dangling": link("made/later") },
    "app",
  );
  fs.chmodSync(w.path("app/tool.sh"), 0o750);
  fs.linkSync(w.path("app/first"), w.path("app/second"));
  await w.play([
    calls(edit("soft", "A", "B"), ["write_file", { path: "second", content: "new" }], ["write_file", {
      path: "dangling",
      content: "x",
    }]),
  ]);
  expect(["tool.sh", "first", "made/later"].map((name) => w.read(`app/${name}`))).toEqual(["echo B", "new", "x"]);
  expect(fs.statSync(w.path("app/tool.sh")).mode & 0o777).toBe(0o750);
  expect(fs.readdirSync(w.path("app")).sort()).toEqual(["dangling", "first", "made", "second", "soft", "tool.sh"]);
});

scenario("an edit that cannot be made says what to do", async (w) => {
  w.write({ "app/a": "x\n\tif (y) {\n\t\tgo();\nx\n" });
  const { results } = await w.play([
    calls(edit("a", "x", "z"), edit("a", "  if (y) {\n    go();", ""), edit("a", "x\n", "z\n", true)),
  ]);
  expect(results[0]).toContain("2 times (lines 1, 4)");
  expect(results[1]).toContain("2\t\tif (y) {\n3\t\t\tgo();");
  expect(w.read("app/a")).toBe("z\n\tif (y) {\n\t\tgo();\nz\n");
});

scenario("a bad call runs nothing, and is answered", async (w) => {
  const { results } = await w.play([
    calls(["write_file", '{"path":"a","content":"cut'], ["write_file", { path: "a", content: 1 }], ["red_file", {}], [
      "bash",
      "[]",
    ]),
  ]);
  expect(results).toEqual(
    ["not a whole JSON object", "content", "Available: read_file", "not a whole JSON object"].map((part) =>
      expect.stringContaining(part)
    ),
  );
  expect(fs.readdirSync(w.path("app"))).toEqual([]);
});

scenario("grep and glob skip what git ignores, whatever the glob", async (w) => {
  w.repo("app", {
    ".gitignore": "out\n*.log",
    "src/a.ts": "-needle",
    ".github/b.yml": "-needle",
    "out/c.ts": "-needle",
    "d.log": "-needle",
  });
  const { results } = await w.play([calls(
    ["grep", { pattern: "-needle" }],
    ["grep", { pattern: "needle", glob: "*.{ts,log}" }],
    ["glob", { pattern: "**/*" }],
    ["glob", { pattern: "*.ts", path: "src" }],
    ["grep", { pattern: "(" }],
  )]);
  expect(results).toEqual([
    ".github/b.yml:1:-needle\nsrc/a.ts:1:-needle",
    "src/a.ts:1:-needle",
    ".github/b.yml\n.gitignore\nsrc/a.ts",
    "src/a.ts",
    expect.stringContaining("regex parse error"),
  ]);
});

scenario("bash gives both streams in order, the exit code, and no stdin", async (w) => {
  const { results } = await w.play([calls(
    ["bash", { command: "echo a; echo b > /dev/stderr; cat; echo c; exit 7" }],
    ["bash", { command: "echo early; sleep 100", timeout_seconds: 0.3 }],
  )]);
  expect(results[0]).toBe("a\nb\nc\n[exit code 7]");
  expect(results[1]).toStartWith("early\n[timed out]");
});

scenario("long output keeps its head and tail, and the whole is in the file that it names", async (w) => {
  const { results } = await w.play([call("bash", { command: "seq 9000" }), call("bash", { command: "seq 200000" })]);
  for (const [at, last] of [9000, 200_000].entries()) {
    expect(results[at].length).toBeLessThanOrEqual(30_000);
    expect(results[at]).toMatch(new RegExp(`^1\n2\n[^]*\n${last}$`));
    expect(w.read(/is in (\S+)/.exec(results[at])[1]).trim().split("\n")).toHaveLength(last);
  }
});

scenario("a search does not deny what is there", async (w) => {
  w.write({ "app/[id]/page.ts": "", "app/d/set.ts": "", "app/data.bin": "needle\0" });
  const searches = calls(["glob", { pattern: "[id]/*.ts" }], ["grep", { pattern: "needle", path: "data.bin" }]);
  expect((await w.play([searches])).results).toEqual([
    "[id]/page.ts\nd/set.ts",
    "data.bin matches, but is a binary file.",
  ]);
});

scenario("a folder's path is not written as a file", async (w) => {
  expect((await w.play([calls(["write_file", { path: "new/", content: "" }])])).last).toContain("names a folder");
  expect(w.exists("app/new")).toBe(false);
});
