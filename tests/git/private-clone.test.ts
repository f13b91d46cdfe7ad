import { expect } from "bun:test";
import { Git } from "../../lib/git/git.ts";
import { makeClone } from "../../lib/git/private-clone.ts";
import { stageWork } from "../../lib/git/staging.ts";
import { commit } from "../support/fleet.ts";
import { scenario } from "../support/world.ts";

function cloneOf(w, folder, revision = "HEAD") {
  const host = { cwd: w.dir, env: w.env, userHome: w.path("home"), home: w.path("home/.helix") };
  const source = new Git(host, { cwd: w.path(folder), env: w.env }, new AbortController().signal);
  return makeClone(source, w.path("clone"), w.git(folder, "rev-parse", revision), "job");
}

const refsIn = (w, folder) => w.git(folder, "for-each-ref", "--format=%(refname) %(objectname) %(symref)");

scenario("a private clone has the refs that git's own clone has, and no object of its own", async (w) => {
  w.repo("app", { a: "1" });
  w.git("app", "tag", "-am", "One", "v1");
  w.git("app", "branch", "feature/é");
  commit(w, "app", { a: "2" });
  await cloneOf(w, "app", "HEAD~");
  w.git(".", "clone", "--shared", "app", "usual");
  w.git("usual", "checkout", "-b", "job", "HEAD~");
  expect(refsIn(w, "clone")).toBe(refsIn(w, "usual"));
  expect([w.read("clone/a"), w.git("clone", "describe"), w.git("clone", "status", "--porcelain")]).toEqual([
    "1",
    "v1",
    "",
  ]);
  expect(w.git("clone", "count-objects")).toStartWith("0 objects");
  w.git("clone", "fsck");
  expect(() => w.git("clone", "push", "origin", "job")).toThrow();
});

scenario("a later clone, for which git init is not run, has the same settings", async (w) => {
  w.repo("app", { a: "1" });
  w.git(".", "init", "usual");
  await cloneOf(w, "app");
  await cloneOf(w, "app");
  const coreOf = (folder) => w.git(folder, "config", "--local", "--get-regexp", "^core");
  expect(coreOf("clone")).toBe(coreOf("usual"));
  commit(w, "clone", { a: "2" });
  w.git("clone", "gc");
  expect(w.git("clone", "status", "--short", "--branch")).toBe("## job");
});

const SOURCES = {
  "is shallow": (w) => w.git(".", "clone", "--depth=1", `file://${w.path("app")}`, "source"),
  "is bare": (w) => w.git(".", "clone", "--bare", "app", "source"),
  "is a linked worktree with no branch": (w) => w.git("app", "worktree", "add", "--detach", w.path("source")),
  "uses SHA-256": (w) => {
    w.git(".", "init", "--object-format=sha256", "source");
    commit(w, "source", { a: "2" });
  },
};

for (const [kind, make] of Object.entries(SOURCES)) {
  scenario(`a source that ${kind} gives a whole clone`, async (w) => {
    w.repo("app", { a: "1" });
    commit(w, "app", { a: "2" });
    make(w);
    await cloneOf(w, "source");
    expect([w.read("clone/a"), w.git("clone", "log", "--format=%H")]).toEqual([
      "2",
      w.git("source", "log", "--format=%H"),
    ]);
  });
}

scenario("an edit that keeps a file's size, in the second of its checkout, is staged", async (w) => {
  w.repo("app", { edited: "old", same: "old" });
  const start = w.git("app", "rev-parse", "HEAD");
  for (let round = 0; round < 3; round++) {
    const clone = await cloneOf(w, "app");
    await Bun.write(w.path("clone/edited"), "new");
    expect((await stageWork(clone, start)).entries.map(({ path }) => path)).toEqual(["edited"]);
  }
});

/** Makes `source`, which has only the top folder's files, and fetches others from `remote`. */
function clonePartly(w, remote) {
  w.repo("app", { "a": "1", "far/b": "2" });
  w.git("app", "config", "uploadpack.allowFilter", "true");
  w.git(".", "clone", "--filter=blob:none", "--sparse", "-o", remote, `file://${w.path("app")}`, "source");
}

scenario("a partial clone's files come from its own remote, at that one's first address", async (w) => {
  clonePartly(w, "upstream");
  w.git("source", "remote", "set-url", "--add", "upstream", `file://${w.path("mirror")}`);
  await cloneOf(w, "source");
  expect(w.read("clone/far/b")).toBe("2");
  expect(() => w.git("clone", "push", "upstream", "job")).toThrow();
});

scenario("a file that cannot be checked out is a failure, and never a removal", async (w) => {
  clonePartly(w, "origin");
  w.git("source", "remote", "remove", "origin");
  await expect(cloneOf(w, "source")).rejects.toThrow("git checkout failed");
});
