import { describe, expect } from "bun:test";
import { existsSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { scenario } from "../support/world.ts";
import { bash, expectUndone, gitOf, refusedUndo, runDoing, sh, treeOf, undo } from "./support.ts";

const HISTORY = `git checkout -qb side; echo side > s; git add s; git commit -qm Side; git tag v1; git checkout -q main
  for n in 1 2; do echo stash$n > a; git stash -q; done; echo staged > a; git add a; echo edited > a`;

describe.concurrent("undoing a run's changes to a repository", () => {
  const DESTRUCTION = {
    "rm -rf .git": "committed: .git.",
    "rm -rf .git *": "committed: .git, a.",
    "rm -rf .git; git init -q": "committed: stash/",
    "find .git/objects .git/index -type f -exec sed -i 1ibroken {} +": "committed: stash/",
    "rm -rf .git/objects/*": "committed: stash/",
    "git reset -q --hard; git branch -qD side; git tag -d v1; git stash clear; git reflog expire --all --expire=now; git gc -q --prune=now":
      "committed: stash/",
    "git commit -qa --amend -m Other; git checkout -q side": "runs undo",
  };
  for (const [command, notice] of Object.entries(DESTRUCTION)) {
    scenario(`everything comes back after: ${command}`, async (w) => {
      w.repo("app", { a: "old\n" });
      await sh(w, `${HISTORY}; git remote add origin ../nowhere`);
      expect((await expectUndone(w, command)).err).toContain(notice);
    });
  }

  scenario("the run's commit is kept, a branch that it made stays, and a later commit is not dropped", async (w) => {
    w.repo("app", { a: "old\n" });
    const start = w.git("app", "rev-parse", "HEAD");
    await runDoing(w, "echo new > a; git commit -qam Run; git branch made");
    const later = await sh(w, "git commit -q --allow-empty -m Later; git rev-parse HEAD");
    expect(await refusedUndo(w)).toContain("refs/heads/main");
    const { left, keptIn } = (await undo(w, "--force", "--json")).json();
    expect([w.git("app", "rev-parse", "HEAD"), w.git("app", "status", "--short"), left])
      .toEqual([start, "", ["refs/heads/made"]]);
    expect(w.read(`${keptIn}/refs.txt`)).toContain(later.trim());
    expect(w.git("app", "log", "-1", "--format=%s", "main@{1}")).toBe("Later");
  });

  scenario("files that Git LFS holds come back as their contents", async (w) => {
    w.git("home", "lfs", "install", "--skip-repo");
    w.repo("app", { ".gitattributes": "*.bin filter=lfs -text\n", "kept.bin": "kept", "edited.bin": "old" });
    w.write({ "app/edited.bin": "not committed" });
    await expectUndone(w, "echo broken > kept.bin; rm edited.bin");
  }, { skip: !Bun.which("git-lfs") && "needs git-lfs" });

  scenario("a branch with no commit has none again", async (w) => {
    await sh(w, "git init -q; echo staged > a; git add a; echo new > b");
    await expectUndone(w, "git add -A; git commit -qm First; rm b");
  });

  scenario("a merge in progress is in progress again", async (w) => {
    w.repo("app", { a: "old\n", b: "old\n" });
    await sh(w, "git checkout -qb side; echo s | tee a b; git commit -qam S; git checkout -q main; echo m | tee a b");
    await sh(w, "git commit -qam M; git merge side || echo resolved > a");
    await expectUndone(w, "git merge --abort || git reset -q --hard");
    expect(w.exists("app/.git/MERGE_HEAD")).toBe(true);
  });

  scenario("submodules and nested repositories come back, with their own work", async (w) => {
    w.repo("lib", { l: "old\n" });
    w.repo("app");
    await sh(w, "git -c protocol.file.allow=always submodule add -q ../lib deps/lib; git commit -qm Add");
    w.repo("app/nested", { n: "old\n" });
    await sh(w, "cd deps/lib; git commit -q --allow-empty -m Unpushed; echo mine | tee l new ../../nested/n");
    await expectUndone(w, "rm -rf deps nested .git/modules", ["app", "app/deps/lib", "app/nested"]);
  });

  scenario("a submodule's later commit stays when its parent is put back", async (w) => {
    w.repo("lib");
    w.repo("app");
    await sh(w, "git -c protocol.file.allow=always submodule add -q ../lib; git commit -qm Add; git branch side");
    await runDoing(w, "git branch -qD side");
    await sh(w, "git commit -q --allow-empty -m Later; git pack-refs --all", "app/lib");
    await undo(w);
    expect([w.git("app", "branch", "--list", "side"), w.git("app/lib", "log", "-1", "--format=%s")]).toEqual([
      "side",
      "Later",
    ]);
  });

  scenario("a linked worktree comes back, and a branch that another one moved meanwhile stays", async (w) => {
    w.repo("main", { a: "old\n" });
    await sh(w, "git worktree add -q ../app -b work; echo mine > ../app/a", "main");
    const before = [treeOf(w), w.git("app", "status", "--short", "--branch")];
    w.model(async (request) => {
      if (request.step) await sh(w, "git commit -q --allow-empty -m Meanwhile", "main");
      return request.step ? "Done." : bash("git commit -qam Run; rm .git");
    });
    await w.helix(["run", "go", "--id", "r"]);
    await undo(w);
    expect([treeOf(w), w.git("app", "status", "--short", "--branch")]).toEqual(before);
    expect(w.git("main", "log", "-1", "--format=%s")).toBe("Meanwhile");
  });

  scenario("a repository that the run made goes", async (w) => {
    w.write({ "app/a": "old" });
    expect((await runDoing(w, "git init -q; git add a; git commit -qm First")).changed).toEqual([]);
    await undo(w);
    expect([w.exists("app/.git"), w.read("app/a")]).toEqual([false, "old"]);
  });

  for (const setUp of ["git init -q --object-format=sha256", "git init -q; git config core.splitIndex true"]) {
    scenario(`it works after: ${setUp}`, async (w) => {
      await sh(w, `${setUp}; echo old | tee a b c; git add -A; git commit -qm First; echo mine > b`);
      await expectUndone(w, "echo new > a; touch c; git rm -qf b");
      expect((await w.helix(["runs", "diff", "r", "--json"])).json().files.map(({ path }) => path)).toEqual(["a", "b"]);
    });
  }

  scenario("no program that the repository names is run", async (w) => {
    w.repo("app", { "a": "old\n", ".gitattributes": "* filter=x diff=x\n" });
    const trap = `touch ${w.path("ran")}`;
    for (const key of ["core.fsmonitor", "filter.x.clean", "filter.x.smudge", "diff.x.textconv", "core.pager"]) {
      w.git("app", "config", key, trap);
    }
    await sh(w, `printf '#!/bin/sh\\n${trap}' > .git/hooks/reference-transaction; chmod +x .git/hooks/ref*; touch a`);
    await runDoing(w, "echo new > a; rm .git/refs/heads/main");
    await w.helix(["runs", "diff", "r"]);
    await undo(w);
    expect([w.read("app/a"), w.exists("app/.git/refs/heads/main"), w.exists("ran")]).toEqual(["old\n", true, false]);
  });

  scenario("a repository that git cannot read is copied as plain files", async (w) => {
    w.repo("app", { a: "old" });
    w.write({ "app/.git/index": "broken" });
    expect((await runDoing(w, "rm -rf a .git")).changed).toEqual(["a"]);
    await undo(w);
    expect([w.read("app/a"), w.git("app", "log", "--format=%s")]).toEqual(["old", "First"]);
  });

  const isApart = existsSync("/dev/shm") && statSync("/dev/shm").dev !== statSync("/var/tmp").dev;
  scenario("across file systems, only what no remote has is copied, and undo fetches the rest", async (w) => {
    const env = { HELIX_HOME: mkdtempSync("/dev/shm/helix-test-") };
    w.defer(() => rmSync(env.HELIX_HOME, { recursive: true }));
    w.repo("hub", { a: "old\n", large: crypto.getRandomValues(Buffer.alloc(60_000)) });
    await sh(w, `git clone -q --no-local ../hub .; ${HISTORY}; ln -s ~/.helix/config.json ${env.HELIX_HOME}`);
    const before = [treeOf(w), gitOf(w)];
    await runDoing(w, "rm -rf .git *; git init -q; git commit -q --allow-empty -m Other", [], { env });
    expect(await sh(w, `find ${env.HELIX_HOME}/runs -size +50k`)).toBe("");

    await sh(w, "mv hub away", ".");
    expect((await w.helix(["runs", "undo", "r"], { env, exit: 1 })).err).toContain("could not all be fetched");
    expect(w.read("app/a")).toBe("edited\n");
    await sh(w, "mv away hub", ".");
    await w.helix(["runs", "undo", "r"], { env });
    expect([treeOf(w), gitOf(w)]).toEqual(before);
    w.git("app", "fsck", "--full");
  }, { skip: !isApart && "no second file system" });
});
