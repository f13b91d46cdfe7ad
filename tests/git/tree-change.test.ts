import { expect } from "bun:test";
import { rmSync, utimesSync } from "node:fs";
import { bytesOf } from "../../lib/core/change.ts";
import { Blobs } from "../../lib/git/blobs.ts";
import { Git } from "../../lib/git/git.ts";
import { stageWork } from "../../lib/git/staging.ts";
import { changeToTree } from "../../lib/git/tree-change.ts";
import { commit } from "../support/fleet.ts";
import { link, scenario } from "../support/world.ts";

const changeInClone = async (git, base, options) =>
  changeToTree(git, base, (await stageWork(git, base.start, options)).tree);
function gitIn(w) {
  const host = { cwd: w.dir, env: w.env, userHome: w.path("home"), home: w.path("home/.helix") };
  return new Git(host, { cwd: w.path("app"), env: w.env }, new AbortController().signal);
}

async function contents({ files }) {
  const text = async (content) => content && (await bytesOf(content)).toString();
  const rows = [];
  for (const { path, before, after } of files) rows.push([path, await text(before), await text(after)]);
  return rows;
}

scenario("a clone's change has what is committed, staged or neither, and leaves the index alone", async (w) => {
  w.repo("app", { "edited": "old", "gone": "bye", "same": "same", ".gitignore": "*.log" });
  const start = w.git("app", "rev-parse", "HEAD");
  commit(w, "app", { committed: "c" });
  w.git("app", "rm", "gone");
  w.write({ "edited": "new", "a\nb": "", "link": link("same"), "x.log": "no", "left": "no" }, "app");
  const status = w.git("app", "status", "--porcelain");
  const change = await changeInClone(gitIn(w), { start }, { leftovers: ["left"] });
  expect(await contents(change)).toEqual([
    ["a\nb", undefined, ""],
    ["committed", undefined, "c"],
    ["edited", "old", "new"],
    ["gone", "bye", undefined],
    ["link", undefined, "same"],
  ]);
  expect([await change.baseHolds("bye"), await change.baseHolds("new")]).toEqual([true, false]);
  expect(w.git("app", "status", "--porcelain")).toBe(status);
});

scenario("what a merge brings in is not the change, but undoing a part of it is", async (w) => {
  const lines = (first, last) => `${first}\n2\n3\n4\n5\n${last}\n`;
  w.repo("app", { both: lines("a", "z"), theirs: "old", reverted: "old", conflict: "old\n" });
  const merge = commit(w, "app", { both: lines("A", "z"), theirs: "new", reverted: "new", conflict: "theirs\n" });
  w.git("app", "checkout", "-b", "work", "HEAD~");
  const start = commit(w, "app", { both: lines("a", "Z"), conflict: "ours\n" });
  expect(() => w.git("app", "merge", merge)).toThrow();
  w.write({ conflict: "resolved\n", reverted: "old" }, "app");
  const { files } = await changeInClone(gitIn(w), { start, merge });
  expect(files.map(({ path }) => path)).toEqual(["conflict", "reverted"]);
  expect(w.git("app", "status", "--porcelain")).toContain("UU conflict");
});

scenario("files come whole, however large they are, alone or together", async (w) => {
  w.repo("app");
  const sizes = { a: 3e6, b: 17e6, c: 3e6, d: 1, e: 3e6, f: 4 * 2 ** 20, g: 0, h: 2 };
  for (const [name, size] of Object.entries(sizes)) w.write({ [name]: Buffer.alloc(size, name) }, "app");
  const { files } = await changeInClone(gitIn(w), { start: "HEAD" });
  expect(files).toHaveLength(8);
  for (const { path, after } of files) {
    expect((await bytesOf(after)).equals(Buffer.alloc(sizes[path], path))).toBe(true);
  }
});

scenario("a blob that the repository lacks is an error, and costs no other", async (w) => {
  w.repo("app", { a: "one", b: "two" });
  const [a, b] = ["a", "b"].map((path) => w.git("app", "rev-parse", `HEAD:${path}`));
  const missing = "1".repeat(40);
  const blobs = new Blobs(gitIn(w), [a, missing, b]);
  expect(`${await bytesOf(blobs.content(a))} ${await bytesOf(blobs.content(b))}`).toBe("one two");
  await expect(bytesOf(blobs.content(missing))).rejects.toThrow(missing);
  expect([await blobs.sizeOf(b), await blobs.sizeOf(missing)]).toEqual([3, undefined]);
});

scenario("an index that is a link out of the clone is not read", async (w) => {
  w.repo("app");
  w.repo("other", { private: "" });
  rmSync(w.path("app/.git/index"));
  w.write({ "app/.git/index": link(w.path("other/.git/index")) });
  await expect(stageWork(gitIn(w), "HEAD")).rejects.toThrow("leads out of the clone");
});

scenario("an edit that keeps a file's size, in the second of its checkout, is seen", async (w) => {
  w.repo("app", { a: "old" });
  const second = new Date("2020-01-01");
  w.git("app", "config", "core.trustctime", "false");
  utimesSync(w.path("app/a"), second, second);
  w.git("app", "update-index", "--refresh");
  w.write({ "app/a": "new" });
  for (const path of ["app/a", "app/.git/index"]) utimesSync(w.path(path), second, second);
  expect(await contents(await changeInClone(gitIn(w), { start: "HEAD" }))).toEqual([["a", "old", "new"]]);
});
