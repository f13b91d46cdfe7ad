import { describe, expect } from "bun:test";
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { eventually, HELIX, scenario, script } from "../support/world.ts";
import { bash, refusedUndo, runDoing, sh, treeOf, undo } from "./support.ts";

const canMount = spawnSync("unshare", ["-rm", "mount", "-t", "tmpfs", "none", "/tmp"]).status === 0;

describe.concurrent("snapshots when things go wrong", () => {
  scenario("past the limit the run stops before it writes, and --no-snapshot goes on", async (w) => {
    await sh(w, "truncate -s 600M a b");
    const { error, status } = await runDoing(w, "rm a", [], { exit: 3 });
    expect([status, error.code, w.exists("app/a")]).toEqual(["limit", "snapshot_too_large", true]);
    expect(error.message).toMatch(/limit of 1 GiB.*--no-snapshot/);
    const { changed } = (await w.helix(["resume", "r", "--no-snapshot", "--json"])).json();
    expect([changed, w.exists("app/a")]).toEqual([undefined, false]);
    expect((await w.helix(["runs", "undo", "r"], { exit: 2 })).err).toContain("has no snapshot");
  });

  scenario("what a run makes past the limit is listed and undone all the same", async (w) => {
    expect((await runDoing(w, "truncate -s 2G large")).changed).toEqual(["large"]);
    expect((await w.helix(["runs", "diff", "r"])).out).toContain("Binary files");
    await undo(w);
    expect(w.exists("app/large")).toBe(false);
  });

  scenario("a full disk stops the run before it writes, and it goes on once there is room", async (w) => {
    w.model(script(bash("rm a*"), "Done."));
    await sh(w, "for n in 1 2 3 4; do head -c 300k /dev/urandom > a$n; done");
    const before = treeOf(w);
    const steps = `mount -t tmpfs -o size=1m none ~/.helix/runs
      ${HELIX} run go --id r --json || ls
      mount -o remount,size=8m ~/.helix/runs
      ${HELIX} resume r && ls && ${HELIX} runs undo r`;
    await sh(w, "mkdir ~/.helix/runs");
    const { code, out, err } = await w.spawn("unshare", ["-rm", "bash", "-ec", steps]).done;
    expect(code, err).toBe(0);
    const [outcome, ...rest] = out.split("\n");
    expect(JSON.parse(outcome).error).toMatchObject({ code: "storage", message: expect.stringContaining("ENOSPC") });
    expect(rest.slice(0, 6)).toEqual(["a1", "a2", "a3", "a4", "Done.", "Put back 4 files, and removed 0."]);
    expect(treeOf(w)).toEqual(before);
  }, { skip: !canMount && "no mount namespaces" });

  scenario("an undo that is killed again and again loses nothing, and the last one finishes", async (w) => {
    w.repo("app", Object.fromEntries(Array.from({ length: 600 }, (_, n) => [`d/f${n}`, `old ${n}`])));
    await sh(w, "echo mine | tee d/f1?? mine > /dev/null");
    const before = treeOf(w);
    await runDoing(w, "rm -rf .git d/f[12]?? mine; mkdir mine; echo run | tee mine/x d/f[345]?? > /dev/null");
    let kills = 0;
    for (const file of ["f150", "f350", "f550"]) {
      const child = w.start(["runs", "undo", "r"]);
      while (child.exitCode === null && !(w.exists(`app/d/${file}`) && w.read(`app/d/${file}`) !== "run\n")) {
        await new Promise(setImmediate);
      }
      child.kill("SIGKILL");
      if ((await child.done).code === null) kills++;
    }
    await undo(w);
    expect(kills).toBeGreaterThan(0);
    expect(treeOf(w)).toEqual(before);
    w.git("app", "fsck", "--full");
    expect(await sh(w, "find ~/.helix/runs/r/undo-* -name 'f[345]??' -printf '%f\\n' | sort -u | wc -l")).toBe("300\n");
  });

  scenario("a killed run can be undone, and what the user did after the kill is told from it", async (w) => {
    w.repo("app", { a: "old\n", b: "old\n" });
    w.write({ "app/mine": "mine" });
    w.model(script(bash("rm mine; echo run | tee a made; sleep 60")));
    const child = w.start(["run", "go", "--id", "r"]);
    await eventually(() => w.exists("app/made"));
    expect((await w.helix(["runs", "undo", "r"], { exit: 2 })).err).toContain("still running");
    child.kill("SIGKILL");
    await child.done;
    await Bun.sleep(2100);
    w.write({ b: "later\n", later: "" }, "app");
    expect(await refusedUndo(w)).toContain("apart from the run: b.");
    await undo(w, "--force");
    expect(readdirSync(w.path("app")).sort()).toEqual([".git", "a", "b", "later", "mine"]);
    expect(w.read("app/a")).toBe("old\n");
  });

  scenario("a run that is interrupted still says what it changed, and prune deletes its snapshot", async (w) => {
    w.write({ "app/mine": "mine" });
    w.model(script(bash("rm mine; sleep 60")));
    const child = w.start(["run", "go", "--id", "r", "--json"]);
    await eventually(() => !w.exists("app/mine"));
    child.kill("SIGINT");
    const { json, err } = await child.done;
    expect([json().changed, err.includes("helix runs undo r")]).toEqual([["mine"], true]);
    await w.helix(["runs", "prune", "--older-than", "0s"]);
    expect(readdirSync(w.path("home/.helix/runs"))).toEqual([]);
  });
});
