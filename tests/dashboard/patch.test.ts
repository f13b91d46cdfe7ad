import { expect, test } from "bun:test";
import { createTwoFilesPatch } from "diff";
import fc from "fast-check";
import { readPatch, wordsOf } from "../../lib/dashboard/diff/patch.ts";
import { holds } from "../support/property.ts";

const patchOf = (before, after) => {
  const patch = createTwoFilesPatch("a/x", "b/x", before, after, undefined, undefined, { context: 1 });
  return `diff --git a/x b/x\n${patch.slice(patch.indexOf("---"))}`;
};

test("each line of a diff has its number in the file, and its words make up its text", () => {
  const line = fc.constantFrom(
    "a b c",
    "a x c",
    "",
    "b\r",
    "-- a/x",
    "++ b/x",
    "diff --git a/y b/y",
    "\\ note",
    "😀 b",
  );
  const lines = fc.array(line, { maxLength: 12 });
  holds(fc.property(lines, lines, (before, after) => {
    const [file, ...others] = readPatch(
      patchOf(...[before, after].map((lines) => lines.map((line) => `${line}\n`).join(""))),
    );
    expect([file.path, others, file.added - file.removed]).toEqual(["x", [], after.length - before.length]);
    for (const line of file.lines) {
      if (line.oldNumber) expect(line.text).toBe(before[line.oldNumber - 1]);
      if (line.newNumber) expect(line.text).toBe(after[line.newNumber - 1]);
      expect(wordsOf(line).map(({ text }) => text).join("")).toBe(line.text);
    }
  }));
});

test("quoted names are read, changes without lines are named, and a part that was cut stays text", () => {
  const cut = patchOf("a\nb\n", "c\nd\n").replace("+c", "[Cut here.]");
  const patch = [
    'diff --git "a/r\\303\\251sum\\303\\251.txt" "b/r\\303\\251sum\\303\\251.txt"\nold mode 100644\nnew mode 100755\n',
    "diff --git a/a b b/c d\nsimilarity index 100%\nrename from a b\nrename to c d\n",
    "diff --git a/logo.png b/logo.png\ndeleted file mode 100644\nBinary files a/logo.png and /dev/null differ\n",
    cut,
  ].join("");
  expect(readPatch(patch)).toMatchObject([
    { path: "résumé.txt", notes: ["executable"] },
    { path: "c d", notes: ["renamed from a b"] },
    { path: "logo.png", notes: ["deleted", "binary"] },
    cut,
  ]);
});
