// The `apply_patch` that commands find on their PATH.
import { expect } from "bun:test";
import fc from "fast-check";
import * as fs from "node:fs";
import { applyPatch } from "../../lib/sandbox/apply-patch.ts";
import { holds } from "../support/property.ts";
import { bash } from "../support/strict.ts";
import { calls, scenario } from "../support/world.ts";

const patch = (...lines) => ["*** Begin Patch", ...lines, "*** End Patch"].join("\n");
const heredoc = (...lines) => `apply_patch <<'END'\n${patch(...lines)}\nEND`;

scenario("a patch adds, updates, moves and deletes files", async (w) => {
  w.write({ "code.py": "def a():\n    pass\n\ndef b():\n    pass\n", "old": "x\n", "run.sh": "one\n" }, "app");
  fs.chmodSync(w.path("app/run.sh"), 0o755);
  const { last } = await w.play([calls(bash(heredoc(
    ...["*** Update File: code.py", "@@ def b():", "-    pass", "+    return 2", ""],
    ...["*** Update File: run.sh", "*** Move to: bin/run.sh", "@@", "+two"],
    ...["*** Add File: docs/new.md", "+# New", "*** Delete File: old"],
  )))]);
  expect(last).toEndWith("M code.py\nM bin/run.sh\nA docs/new.md\nD old");
  expect(["code.py", "bin/run.sh", "docs/new.md"].map((name) => w.read(`app/${name}`)))
    .toEqual(["def a():\n    pass\n\ndef b():\n    return 2\n", "one\ntwo\n", "# New\n"]);
  expect([w.exists("app/old"), w.exists("app/run.sh"), fs.statSync(w.path("app/bin/run.sh")).mode & 0o100]).toEqual([
    false,
    false,
    0o100,
  ]);
});

scenario("a patch that does not wholly fit changes nothing, and says why", (w) => {
  w.write({ "a": "one\n", "b": "two\n", "latin": Buffer.from("caf\xe9\nx\n", "latin1") }, "app");
  const faults = {
    "does not have these lines": ["*** Update File: b", "-three", "+four"],
    "does not exist": ["*** Delete File: missing"],
    "which exists": ["*** Update File: b", "*** Move to: a"],
    "not UTF-8": ["*** Update File: latin", "-x", "+é"],
    "stands for a secret": ["*** Update File: b", "-two", "+[hidden by helix]"],
    "Line 6 does not fit": ["*** Add File: c", "no sign"],
  };
  for (const [message, lines] of Object.entries(faults)) {
    expect(() => applyPatch(patch("*** Update File: a", "-one", "+changed", ...lines), w.path("app"))).toThrow(message);
  }
  expect(() => applyPatch("*** Begin Patch\n*** Delete File: a", w.path("app"))).toThrow("End Patch");
  expect([w.read("app/a"), fs.readdirSync(w.path("app")).sort()]).toEqual(["one\n", ["a", "b", "latin"]]);
});

scenario("a patch keeps every byte that it does not name, and the file's line ending", (w) => {
  const style = fc.record({
    texts: fc.array(fc.constantFrom("", "  ", "\t", " é", " “q”"), { minLength: 2, maxLength: 8 }),
    at: fc.nat(),
    bom: fc.constantFrom("", "\uFEFF"),
    newline: fc.constantFrom("\n", "\r\n"),
    ends: fc.boolean(),
  });
  holds(fc.property(style, ({ texts, at, bom, newline, ends }) => {
    const lines = texts.map((text, n) => `line ${n}${text}`);
    const file = (lines) => bom + lines.join(newline) + (ends ? newline : "");
    at %= lines.length;
    w.write({ "app/f": file(lines) });
    const typed = (line) => line.trimEnd().replace(/[“”]/g, '"');
    const context = at ? [` ${typed(lines[at - 1])}`] : [];
    applyPatch(patch("*** Update File: f", "@@", ...context, `-${typed(lines[at])}`, "+new", "+newer"), w.path("app"));
    expect(w.read("app/f")).toBe(file(lines.toSpliced(at, 1, "new", "newer")));
  }));
});

scenario("Edit deny rules cover a patch, wherever it runs and however it is given", async (w) => {
  const add = (path) => [`*** Add File: ${path}`, "+x"];
  w.write({ "vendor/kept": "", "free": "", "saved": patch(...add("vendor/a")) }, "app");
  const { results } = await w.play([calls(
    bash(heredoc(...add("vendor/a"))),
    bash(heredoc(...add("a")), { workdir: "vendor" }),
    bash(`cd vendor && apply_patch '${patch("*** Delete File: kept")}'`),
    bash(heredoc("*** Update File: free", "*** Move to: vendor/a")),
    bash("apply_patch < saved"),
    bash(heredoc(...add("allowed"))),
  )], ["--deny", "Edit(/vendor/**)"]);
  expect(results.map((text) => text.includes("deny rule"))).toEqual([true, true, true, true, true, false]);
  expect([fs.readdirSync(w.path("app/vendor")), w.exists("app/allowed")]).toEqual([["kept"], true]);
});
