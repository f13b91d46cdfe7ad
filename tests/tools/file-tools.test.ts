import { expect, test } from "bun:test";
import fc from "fast-check";
import * as fs from "node:fs";
import { findExact, findLoose, splice } from "../../tools/splice.ts";
import { holds } from "../support/property.ts";
import { calls, scenario } from "../support/world.ts";

const edit = (path, old_string, new_string, more?) => ["edit_file", { path, old_string, new_string, ...more }];
const write = (path, content) => ["write_file", { path, content }];

test("a loose match is found whatever its spaces, quotes and line endings, and nothing around it changes", () => {
  const noise = fc.array(fc.constantFrom("x", " ", "\t", "\n", "\r\n", "’", "“", "é")).map((parts) => parts.join(""));
  const ending = fc.constantFrom("\n", " \n", "\t \r\n", "\r\n");
  const quote = fc.constantFrom("'", "‘", "’");
  const target = fc.tuple(ending, quote).map(([ending, quote]) => `<a${ending}${quote}b>`);
  return holds(fc.property(noise, target, target, noise, (before, stored, typed, after) => {
    const file = Buffer.from(before + stored + after);
    const matches = findLoose(file, typed);
    expect(splice(file, matches, "NEW", true)[0].toString()).toBe(`${before}NEW${after}`);
    expect(findExact(file, stored, true)).toEqual(matches);
  }));
});

scenario("a loose match is taken only if it is the only one", async (w) => {
  w.write({ one: "a \nb\nbc\n", two: "it’s\nit’s\n", three: "aaa" }, "app");
  const { results } = await w.play([calls(edit("one", "a\nb ", "z"), edit("two", "it's", "z", { replace_all: true }))]);
  expect([w.read("app/one"), w.read("app/two")]).toEqual(["z\nbc\n", "it’s\nit’s\n"]);
  expect(results[1]).toContain("2 times");
  expect((await w.play([calls(edit("three", "aa", "z"))])).last).toContain("2 times");
});

scenario("an edit shows what it changed, and a miss shows the closest place or none", async (w) => {
  const method = (body) => `def close(self):\n    ${body}\n${"\n".repeat(9)}`;
  w.write({
    "io.py": method("self.socket.shutdown()") + method("self.handle.release(force=True)") + method("self.drain()"),
    "min.js": `${"a=1;".repeat(9000)}port=80;${"b=2;".repeat(9000)}`,
  }, "app");
  const { results } = await w.play([calls(
    edit("io.py", "def close(self):\n    self.handle.release(forced=True)", ""),
    edit("io.py", "import quite.another.thing", ""),
    edit("io.py", "drain", "empty"),
    edit("min.js", "80", "8080"),
  )]);
  expect(results[0]).toEndWith("11\t\n12\tdef close(self):\n13\t    self.handle.release(force=True)\n14\t");
  expect(results[1]).toContain("Nothing in the file is like it");
  expect(results[2]).toEndWith(":\n22\t\n23\tdef close(self):\n24\t    self.empty()\n25\t\n26\t");
  expect(results[3]).toMatch(/^.*\n1\t.{1,200}port=8080;.{1,400}$/);
});

scenario("a miss names a cause that is hard to see", async (w) => {
  w.write({ "app/a.c": "int main() {\n\tint words = 0;\n\treturn words + 1;\n}\n" });
  const { results } = await w.play([calls(
    edit("a.c", "    int words = 0;", ""),
    edit("a.c", "2\t\tint words = 0;", ""),
    edit("a.c", "return words + 2;", "return words + 1;"),
  )]);
  expect(results).toEqual(["tabs", "line numbers", "there already"].map((cause) => expect.stringContaining(cause)));
});

scenario("edits and writes keep a file's encoding, or change nothing", async (w) => {
  const utf16 = (text) => Buffer.from(`\ufeff${text}`, "utf16le");
  const latin1 = Buffer.from("café=1\n", "latin1");
  const cases = {
    crlf: ["\ufeffa\r\nb\r\n", write("crlf", "c\nd\n"), "\ufeffc\r\nd\r\n"],
    mostlyLf: ["a\r\nb\nc\n", write("mostlyLf", "d\n"), "d\n"],
    wide: [utf16("a\r\n"), write("wide", "é\n"), utf16("é\r\n")],
    bigEndian: [utf16("a=1\r\n").swap16(), edit("bigEndian", "1", "é\n2"), utf16("a=é\r\n2\r\n").swap16()],
    ascii: [latin1, edit("ascii", "1", "2"), Buffer.from("café=2\n", "latin1")],
    accent: [latin1, edit("accent", "1", "thé"), latin1],
    lossy: [latin1, write("lossy", "caf\ufffd=2\n"), latin1],
    binary: ["a\0b", edit("binary", "a", "cd"), "a\0b"],
  };
  for (const [name, [before]] of Object.entries(cases)) w.write({ [name]: before }, "app");
  await w.play([calls(...Object.values(cases).map(([, call]) => call))]);
  for (const [name, [, , after]] of Object.entries(cases)) {
    expect(fs.readFileSync(w.path(`app/${name}`)), name).toEqual(Buffer.from(after));
  }
});

scenario("a long line is clipped for reading, and shown around its match for a search", async (w) => {
  w.write({ "app/min.js": `first\n${"é=1;".repeat(20_000)}NEEDLE${"b=2;".repeat(20_000)}\nlast\n` });
  const { results } = await w.play([calls(
    ["read_file", { path: "min.js" }],
    ["read_file", { path: "min.js", offset: 2, limit: 1 }],
    ["grep", { pattern: "needle", ignore_case: true, context: 1 }],
    ["grep", { pattern: "N.EDLE", literal: true }],
  )]);
  expect(results[0]).toMatch(/^1\tfirst\n2\t.{2000,2200}\n3\tlast$/);
  expect(results[1].length).toBeWithin(25_000, 30_000);
  expect(results[2]).toMatch(/^min.js-1-first\nmin.js:2:.{1,200}NEEDLE.{1,400}\nmin.js-3-last$/);
  expect(results[3]).toBe("No matches.");
});

scenario("an empty search names an ignored file that it would have covered", async (w) => {
  w.repo("app", { ".gitignore": "dist\n", "dist/main.js": "needle" });
  const { results } = await w.play([calls(
    ["grep", { pattern: "needle" }],
    ["glob", { pattern: "*.js" }],
    ["glob", { pattern: "*.py" }],
    ["grep", { pattern: "needle", path: "dist" }],
  )]);
  const named = expect.stringContaining("Ignored files, such as dist/main.js");
  expect(results).toEqual([named, named, "No files match.", "dist/main.js:1:needle"]);
});

scenario("file tools understand $TMPDIR, and names in another Unicode form", async (w) => {
  w.write({ "app/cafe\u0301/re\u0301sume\u0301": "old" });
  const { results } = await w.play([calls(
    write("${TMPDIR}/note", "kept"),
    ["bash", { command: 'cat "$TMPDIR/note"' }],
    ["grep", { pattern: "kept", path: "$TMPDIR" }],
    edit("caf\u00e9/r\u00e9sum\u00e9", "old", "new"),
  )]);
  expect(results.slice(1, 3)).toEqual(["kept", expect.stringMatching(/note:1:kept$/)]);
  expect(fs.readdirSync(w.path("app"))).toHaveLength(1);
  expect(w.read("app/cafe\u0301/re\u0301sume\u0301")).toBe("new");
});
