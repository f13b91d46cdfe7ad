// With reftable, HEAD and its like are not files.
import { describe, expect } from "bun:test";
import { existsSync } from "node:fs";
import { scenario } from "../support/world.ts";
import { bash, expectUndone, runDoing, sh, undo } from "./support.ts";

const hasReftable = (folder) =>
  existsSync(`${folder}/git`) &&
  Bun.spawnSync([`${folder}/git`, "init", "-h"]).stdout.toString().includes("ref-format");
const FOLDER = process.env.PATH.split(":").find(hasReftable);

const withReftable = (name, body) =>
  scenario(name, (w) => {
    Object.assign(w.env, { PATH: `${FOLDER}:${w.env.PATH}`, GIT_DEFAULT_REF_FORMAT: "reftable" });
    return body(w);
  }, { skip: !FOLDER && "needs git 2.45" });

const START = "git init -qb main; echo old > a; git add a; git commit -qm First; test -d .git/reftable";
const SIDE = "git switch -qc side; echo side > a; git commit -qam Side; git switch -q main";

describe.concurrent("undoing a run in a repository that uses reftable", () => {
  const CASES = {
    "a switch of branch": [`${START}; ${SIDE}`, "git commit -q --amend -m Other; git switch -q side"],
    "a detached HEAD": [`${START}; ${SIDE}; git switch -qd side`, "git switch -q main"],
    "a branch with no commit": ["git init -qb main; echo old > a; git add a", "git commit -qm First"],
    "a cherry-pick in progress": [
      `${START}; ${SIDE}; echo main > a; git commit -qam Main; git cherry-pick side || true`,
      "git cherry-pick --abort",
    ],
    "a deleted table": [`${START}; echo mine > a; git stash -q`, "rm -rf .git/reftable"],
    "a deleted repository": [`${START}; ${SIDE}`, "rm -rf .git"],
  };
  for (const [name, [setUp, command]] of Object.entries(CASES)) {
    withReftable(name, async (w) => {
      await sh(w, setUp);
      const picked = () => sh(w, "git rev-parse -q --verify CHERRY_PICK_HEAD || true");
      const before = await picked();
      await expectUndone(w, command);
      expect(await picked()).toBe(before);
    });
  }

  withReftable("work that is reverted counts as lost", async (w) => {
    await sh(w, `${START}; echo mine > a`);
    expect((await runDoing(w, "git reset -q --hard")).err).toContain("not committed: a.");
  });

  withReftable("a linked worktree gets its own table back", async (w) => {
    w.write({ "main/.keep": "" });
    await sh(w, `${START}; git worktree add -q ../app -b work`, "main");
    await expectUndone(w, "rm -r $(git rev-parse --git-dir)/reftable");
  });

  withReftable("a linked worktree gets its branch back, and another's stays where it was moved", async (w) => {
    w.write({ "main/.keep": "" });
    await sh(w, `${START}; git worktree add -q ../app -b work`, "main");
    w.model(async (request) => {
      if (request.step) await sh(w, "git commit -q --allow-empty -m Meanwhile", "main");
      return request.step ? "Done." : bash("git commit -q --allow-empty -m Run; git switch -qc other");
    });
    await w.helix(["run", "go", "--id", "r"]);
    await undo(w);
    const lastIn = (folder) => sh(w, "git branch --show-current; git log -1 --format=%s", folder);
    expect([await lastIn("app"), await lastIn("main")]).toEqual(["work\nFirst\n", "main\nMeanwhile\n"]);
  });
});
