import { expect } from "bun:test";
import { join } from "node:path";
import { scenario } from "../support/world.ts";

async function check(w, files) {
  w.write({ "main.ts": 'import "./lib/cli/a.ts";', ...files }, "app");
  const { code, out } = await w.spawn(process.execPath, [join(import.meta.dir, "../../scripts/check-imports.ts"), "."])
    .done;
  return [code, out];
}

scenario("the import check refuses imports that point up or sideways", async (w) => {
  const files = {
    "lib/core/a.ts": 'import { b } from "../agent/b.ts";',
    "tools/a.ts": 'await import("../lib/store/b.ts"); import "../lib/core/a.ts";',
  };
  expect(await check(w, files)).toEqual([
    1,
    "lib/core/a.ts may not import ../agent/b.ts\ntools/a.ts may not import ../lib/store/b.ts\n",
  ]);
});

scenario("the import check refuses a circle, even one that only types close", async (w) => {
  const files = {
    "lib/core/a.ts": 'import { b } from "./b.ts";',
    "lib/core/b.ts": 'import {\n  a,\n} from "./a.ts";',
    "lib/core/c.ts": 'import { d } from "./d.ts";',
    "lib/core/d.ts": 'import type { C } from "./c.ts";',
  };
  expect(await check(w, files)).toEqual([
    1,
    "These import each other: lib/core/a.ts → lib/core/b.ts → lib/core/a.ts\n" +
    "These import each other: lib/core/c.ts → lib/core/d.ts → lib/core/c.ts\n",
  ]);
});
