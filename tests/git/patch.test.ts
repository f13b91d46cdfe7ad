import { expect, test } from "bun:test";
import { showPatch } from "../../lib/git/patch.ts";

const fileOf = (path, lines) =>
  `diff --git a/${path} b/${path}\n--- a/${path}\n+++ b/${path}\n@@ -1 +1,${lines} @@\n--- old\n${
    "+new\n".repeat(lines)
  }`;

test("a long patch loses its largest files, and keeps its true totals", () => {
  const [first, large, last] = [fileOf("a", 1), fileOf("lock", 500), fileOf("z", 2)];
  const totals = { files: 3, added: 503, removed: 3 };
  expect(showPatch(first + large + last)).toEqual({ diff: first + large + last, totals, omitted: [] });
  expect(showPatch(first + large + last, 1000))
    .toEqual({ diff: first + last, totals, omitted: [{ path: "lock", added: 500, removed: 1 }] });
  expect(showPatch("It is gone.\n")).toMatchObject({ diff: "It is gone.\n", totals: { files: 0 } });
});
