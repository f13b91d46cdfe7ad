import { describe, expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { keysToTakeBack } from "../../lib/snapshot/git-guard/settings.ts";
import { eventually, scenario, script } from "../support/world.ts";
import { bash, runDoing, sh } from "./support.ts";

const PLANT = "git config credential.helper '!evil'; echo evil > .git/hooks/post-checkout";
const hooksIn = (w, gitDir = "app/.git") =>
  readdirSync(w.path(`${gitDir}/hooks`)).filter((name) => !/sample/.test(name));

describe.concurrent("git's hooks and configuration", () => {
  scenario("what a run adds, edits or removes is taken back, and the rest of its work stays", async (w) => {
    w.repo("app");
    await sh(w, "git remote add origin ../hub; cd .git/hooks; echo mine | tee pre-push pre-commit; chmod +x pre-push");
    const { err } = await runDoing(w, [
      `git commit -q --allow-empty -m Work; ${PLANT}; git remote set-url origin ../evil; git config pull.rebase true`,
      "cd .git/hooks; echo evil >> pre-push; rm pre-commit; chmod 100 .",
    ]);
    expect(hooksIn(w).sort().map((name) => w.read(`app/.git/hooks/${name}`))).toEqual(["mine\n", "mine\n"]);
    expect(w.read("app/.git/config")).not.toContain("evil");
    expect(await sh(w, "git config pull.rebase; git config remote.origin.url; git log -1 --format=%s"))
      .toBe("true\n../hub\nWork\n");
    expect(err).toMatch(/Took back .*credential.helper in .git\/config, .git\/hooks\/post-checkout/);
    const copy = /A copy is in (\S+)\./.exec(err)[1] + w.path("app/.git");
    expect([w.read(`${copy}/hooks/pre-push`), w.read(`${copy}/config`).includes("!evil")]).toEqual([
      "mine\nevil\n",
      true,
    ]);
  });

  const SIDE_DOORS = {
    "a link for the hooks": "mkdir evil; rm -r .git/hooks; ln -s ../evil .git/hooks; echo evil > evil/post-checkout",
    "a link for the configuration": "cp .git/config c; git config -f c core.pager evil; ln -sf ../c .git/config",
    "an include": "printf '[core]\\npager = evil' > c; git config include.path ../c",
    "a file that was included": "printf '[core]\\npager = evil' > shared",
    "another common folder": "cp -r .git g; git config -f g/config core.pager evil; echo ../g > .git/commondir",
    "a worktree's own settings": "git config extensions.worktreeConfig true; git config --worktree core.pager evil",
    "a file for .git": "git config core.pager evil; mv .git g; echo 'gitdir: g' > .git",
    "hooks inside .git": "git config core.hooksPath .git/evil",
    "a file that git cannot parse": "printf '[core]\\npager = evil\\n[' >> .git/config",
  };
  for (const [name, command] of Object.entries(SIDE_DOORS)) {
    scenario(`${name} is taken back too`, async (w) => {
      w.repo("app", { shared: "" });
      w.git("app", "config", "include.path", "../shared");
      expect((await runDoing(w, command)).err).toContain("Took back");
      expect(await sh(w, "git config --list; cat .git/hooks/post-checkout || true")).not.toContain("evil");
    });
  }

  scenario("ordinary git work needs nothing taken back, and husky's hooks are reported", async (w) => {
    await sh(w, `git clone -q ${w.repo("hub")} .; git clone -q ../hub lib`);
    const { err } = await runDoing(w, [
      "git checkout -q -b topic --track origin/main; git worktree add -q tree; git config user.name Other",
      "git -c protocol.file.allow=always submodule add -q ./../app/lib sub; git config core.hooksPath .husky/_",
    ]);
    expect(err).not.toMatch(/Took back|exit code/);
    expect(err).toContain(`git will run the hooks in ${w.path("app/.husky/_")}`);
    expect([w.git("app", "config", "core.hooksPath"), w.exists("app/sub/README.md")]).toEqual([".husky/_", true]);
  });

  scenario("repositories in the folder are guarded too, new ones included", async (w) => {
    w.repo("app/old");
    await runDoing(
      w,
      `git init -q; git init -q new; git remote add origin ../hub; for d in . old new; do (cd $d; ${PLANT}); done`,
    );
    for (const gitDir of ["app/.git", "app/old/.git", "app/new/.git"]) {
      expect([hooksIn(w, gitDir), w.read(`${gitDir}/config`).includes("evil")]).toEqual([[], false]);
    }
    expect(w.git("app", "remote")).toBe("origin");
  });

  scenario("--no-snapshot does not lift the guard, and --add-dir .git does", async (w) => {
    w.repo("app");
    expect((await runDoing(w, PLANT, ["--no-snapshot"])).err).toContain("Took back");
    await w.helix(["run", "go", "--add-dir", ".git"]);
    expect([hooksIn(w), w.git("app", "config", "credential.helper")]).toEqual([["post-checkout"], "!evil"]);
  });

  scenario("after a kill the next command takes it back, but not while the run lives", async (w) => {
    w.repo("app");
    // So many requests make helix start itself again, and what it has said by then must not be lost.
    w.model(script(bash(`${PLANT}; sleep 60`)), { provider: { maxConcurrent: 300 } });
    const child = w.start(["run", "go", "--id", "r"]);
    await eventually(() => hooksIn(w).length);
    expect((await w.helix(["context"])).err).not.toContain("Took back");
    child.kill("SIGKILL");
    await child.done;
    expect((await w.helix(["context"])).err).toContain("Took back what the run r did");
    expect([hooksIn(w), w.read("app/.git/config").includes("evil")]).toEqual([[], false]);
    expect(readdirSync(w.path("home/.helix/git-guards"))).toEqual([]);
  });

  scenario("a run does not take another's hook for the user's, and put it back", async (w) => {
    w.repo("app");
    const wait = (file) => `until test -e ${file}; do sleep 0.05; done`;
    w.model((request) => {
      const command = request.task === "first" ? `${PLANT}; ${wait("second")}` : `touch second; ${wait("end")}`;
      return request.step ? "Done." : bash(command);
    });
    const first = w.helix(["run", "first"]);
    await eventually(() => hooksIn(w).length);
    const second = w.helix(["run", "second"]);
    await first;
    w.write({ "app/end": "" });
    await second;
    expect([hooksIn(w), w.read("app/.git/config").includes("evil")]).toEqual([[], false]);
  });
});

test("only settings that run a program or send data elsewhere are taken back", () => {
  const before = new Map([["remote.origin.url", ["a"]], ["branch.main.remote", ["origin"]], ["submodule.s.url", [
    "a",
  ]]]);
  const isTakenBack = (line) => {
    const [key, value = "x"] = line.split("=");
    return keysToTakeBack(new Map([...before, [key, [value]]]), { before, isNew: false }).length > 0;
  };
  const guarded = `core.sshcommand core.fsmonitor core.editor core.askpass core.gitproxy core.alternaterefscommand
    sequence.editor diff.external diff.x.textconv diff.x.command merge.x.driver filter.x.clean gpg.ssh.program pager.log
    interactive.difffilter trailer.x.cmd url.b.insteadof http.proxy http.sslverify remote.origin.url remote.origin.pushurl
    remote.other.url remote.origin.receivepack remote.pushdefault branch.main.remote=. branch.new.remote=https://b
    branch.new.pushremote submodule.s.url submodule.s.update=!x submodule.new.url=ext::x includeif.gitdir:/.path
    protocol.ext.allow lfs.url lfs.customtransfer.x.path init.templatedir alias.x=!y alias.x=rebase hook.x.command`;
  const free = `user.name core.autocrlf core.sparsecheckout pull.rebase commit.gpgsign branch.new.remote=origin
    branch.new.merge submodule.new.url submodule.s.update=merge remote.origin.fetch alias.co=checkout my.setting`;
  expect(guarded.split(/\s+/).filter((line) => !isTakenBack(line))).toEqual([]);
  expect(free.split(/\s+/).filter(isTakenBack)).toEqual([]);
});
