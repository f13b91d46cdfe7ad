import { expect, test } from "bun:test";
import { createTwoFilesPatch } from "diff";
import fc from "fast-check";
import { rmSync } from "node:fs";
import { describeChange } from "../../../lib/fleet/report/diff-groups.ts";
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

scenario("jobs that changed the same lines are one group, wherever the lines are", async (w) => {
  await fleetDoing(w, { a: `${RENAME}; echo x > résumé.txt`, b: RENAME, c: RENAME, d: RENAME, e: "true" }, {
    c: { "main.js": "one\ntwo\nthree\noldlog();\nfour\n" },
  });
  const groups = await groupsOf(w);
  expect(groups).toMatchObject([
    { jobs: ["b", "c", "d"], files: ["index.js", "main.js"], added: 1, removed: 1 },
    { jobs: ["a"], files: ["index.js", "résumé.txt"], added: 2, removed: 1 },
  ]);
  expect((await groupsOf(w, "--job", "c", "--job", "e")).map(({ jobs }) => jobs)).toEqual([["c"]]);

  const { out } = await w.helix(["fleet", "diff", "f", "--group"]);
  expect(out.match(/^# .*/gm)).toEqual(["# 3 jobs: b, c, d", "# in index.js, main.js", "# 1 job: a"]);
  expect([out.match(/^\+newlog/gm).length, out.includes("+++ b/résumé.txt")]).toEqual([2, true]);

  const api = await serve(w);
  expect((await api.get("/v1/fleets/f/groups")).groups).toEqual(groups.map(({ diff: _, ...group }) => group));
  expect((await api.get("/v1/fleets/other/groups")).http).toBe(404);

  rmSync(w.path("src/c"), { recursive: true });
  const [, , gone] = await groupsOf(w);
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

test("two patches have one id exactly if they add the same lines", () => {
  const line = fc.constantFrom("a", "b", "", "a\r", "++ b/x", "@@ -1 +1 @@", "diff --git a/x b/x", "\rdiff --git ");
  const lines = fc.array(line, { minLength: 1, maxLength: 3 });
  const idOf = (name, before, added) => {
    const patch = createTwoFilesPatch(`a/${name}`, `b/${name}`, before, `${before}${added.join("\n")}\n`);
    return describeChange(Buffer.from(`diff --git a/${name} b/${name}\n${patch.slice(patch.indexOf("---"))}`)).id;
  };
  holds(fc.property(lines, lines, (first, second) => {
    expect(idOf("x", "one\n", first)).toBe(idOf("y", "two\nthree\n", first));
    expect(idOf("x", "one\n", first) === idOf("x", "one\n", second)).toBe(Bun.deepEquals(first, second));
  }));
});
