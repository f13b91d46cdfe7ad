import { describe, expect } from "bun:test";
import { call, calls, eventually, HELIX, said, scenario, script, seeded } from "../support/world.ts";
import { bash, gitOf, refusedUndo, resumeDoing, runDoing, sh, treeOf, undo } from "./support.ts";

/** Work of every kind that no commit holds. */
async function dirtyCheckout(w) {
  const old = Object.fromEntries(
    ["edited", "staged", "plain", "deleted", "hidden", "d/a"].map((name) => [name, "old\n"]),
  );
  w.repo("app", { ...old, ".gitignore": ".env\nbuild/\n" });
  w.write(
    { "edited": "mine\n", "staged": "mine\n", "hidden": "mine\n", "new/file": "mine\n", ".env": "mine\n" },
    "app",
  );
  await sh(w, "git add staged; rm deleted; git update-index --assume-unchanged hidden; chmod 600 .env; mkdir empty");
}

describe.concurrent("undoing a run's changes to files", () => {
  scenario("work that a run destroys comes back, and the run says how", async (w) => {
    await dirtyCheckout(w);
    const before = [treeOf(w), gitOf(w)];
    const { err, changed } = await runDoing(
      w,
      "git reset -q --hard; git clean -qfdx; rm hidden; echo x | tee plain > made",
    );
    expect(changed).toEqual([".env", "deleted", "edited", "hidden", "made", "new/file", "plain", "staged"]);
    expect(err).toContain(
      "committed: .env, deleted, edited, hidden, new/file and 1 more. To get it back: helix runs undo r",
    );
    const { keptIn } = (await undo(w, "--json")).json();
    expect([treeOf(w), gitOf(w)]).toEqual(before);
    expect([w.read(keptIn + w.path("app/made")), w.read(keptIn + w.path("app/plain"))]).toEqual(["x\n", "x\n"]);
    expect((await undo(w)).out).toBe("No file needed putting back.\n");
  });

  scenario("the snapshot leaves no trace, and the diff has only the run's part", async (w) => {
    await dirtyCheckout(w);
    const gitFiles = () => sh(w, "find .git -printf '%p %s %T@\\n' | sort");
    const before = await gitFiles();
    const { err, changed, changedCount } = await runDoing(w, "echo more >> edited; mv new/file moved; touch plain");
    expect([changed, changedCount, await gitFiles()]).toEqual([["edited", "moved", "new/file"], 3, before]);
    expect(err).not.toContain("runs undo");
    w.write({ "app/edited": "later\n" });
    expect((await w.helix(["runs", "diff", "r"])).out).toStartWith(
      "diff --git a/edited b/edited\n--- a/edited\n+++ b/edited\n@@ -1,1 +1,2 @@\n mine\n+more\n",
    );
    expect((await w.helix(["runs", "diff", "r", "--stat"])).out).toBe(
      "modified  +1 -0  edited\nadded     +1 -0  moved\ndeleted   +0 -1  new/file\n",
    );
  });

  scenario("a file that is reverted and then edited counts as lost", async (w) => {
    await dirtyCheckout(w);
    expect((await runDoing(w, "git checkout -q edited; echo more >> edited")).err).toContain("committed: edited.");
  });

  scenario("later work is named and left alone, and --force keeps a copy of it", async (w) => {
    w.write({ a: "old", b: "old" }, "app");
    await runDoing(w, "echo run | tee a b; mkdir made; touch made/run");
    w.write({ "a": "later", "made/later": "" }, "app");
    const later = treeOf(w);
    expect(await refusedUndo(w)).toContain("apart from the run: a. --force");
    expect(treeOf(w)).toEqual(later);
    const { keptIn } = (await undo(w, "--force", "--json")).json();
    expect([w.read("app/a"), w.read("app/b"), w.read(keptIn + w.path("app/a"))]).toEqual(["old", "old", "later"]);
    expect([w.exists("app/made/run"), w.exists("app/made/later")]).toEqual([false, true]);
  });

  scenario("several turns are undone together, and an edit between them is not the run's", async (w) => {
    w.repo("app", { a: "0\n", b: "0\n", c: "0\n" });
    await runDoing(w, "echo 1 | tee -a a b; touch passing");
    await sh(w, "echo user | tee -a b c");
    expect((await resumeDoing(w, "echo 2 | tee -a a b; rm passing")).changed).toEqual(["a", "b"]);
    const { out } = await w.helix(["runs", "diff", "r"]);
    expect(out.match(/^[+]\w+/gm)).toEqual(["+1", "+2", "+1", "+2"]);
    expect(await refusedUndo(w)).toContain("the run: b.");
    await undo(w, "--force");
    expect(["a", "b", "c"].map((name) => w.read(`app/${name}`))).toEqual(["0\n", "0\n", "0\nuser\n"]);

    expect((await resumeDoing(w, "echo 3 >> a")).changed).toEqual(["a"]);
    await undo(w);
    expect(w.read("app/a")).toBe("0\n");
  });

  scenario("an ignored folder is never taken for the run's, unless the run made it", async (w) => {
    w.repo("app", { ".gitignore": "build/\ncache/\nout/\nvendor/\n" });
    w.write({ "build/x": "", "out/x": "", "vendor/kept": "old", "vendor/x": "", "notes/a": "old" }, "app");
    await sh(w, "git add -f vendor/kept; git commit -qm Vendor");
    const command = "rm -r out; mkdir cache; echo new | tee cache/x build/y vendor/y vendor/kept notes/a; " +
      "printf 'cache/\\nnotes/\\n' > .gitignore";
    expect((await runDoing(w, command)).changed).toEqual([".gitignore", "notes/a", "vendor/kept"]);
    await Bun.sleep(20);
    w.write({ "app/cache/later": "" });
    expect(await refusedUndo(w)).toContain("cache/later");
    expect((await undo(w, "--force")).out).toContain("were not in the snapshot: out");
    expect(["build/x", "vendor/x", "cache"].map((path) => w.exists(`app/${path}`))).toEqual([true, true, false]);
    expect([w.read("app/notes/a"), w.read("app/vendor/kept")]).toEqual(["old", "old"]);
  });

  scenario("a new file is seen though the run has git ignore its folder", async (w) => {
    w.repo("app", { "tests/a": "" });
    expect((await runDoing(w, "echo tests > .git/info/exclude; touch tests/b")).changed).toEqual(["tests/b"]);
  });

  scenario(
    "a chat's ended turns have a diff while it is open, and what its commands plant later is taken back",
    async (w) => {
      w.repo("app");
      const later = "until test -e go; do sleep 0.05; done; git config core.pager evil; touch planted; sleep 60";
      w.model(script(bash(`echo one > a; (${later}) > /dev/null 2>&1 &`), "Done."));
      const chat = w.start(["chat", "--id", "r"]);
      chat.stdin.write("go\n");
      await said(chat, "completed");
      expect((await w.helix(["runs", "diff", "r"])).out).toContain("+one");
      w.write({ "app/go": "" });
      await eventually(() => w.exists("app/planted"));
      chat.stdin.end();
      expect((await chat.done).err).toContain("core.pager in .git/config");
      expect(w.read("app/.git/config")).not.toContain("evil");
    },
  );

  scenario("folders that a run closes to writing are opened again, and the user's own stay closed", async (w) => {
    w.repo("app", { "tracked/a": "old" });
    await sh(w, "mkdir mine closed; echo old | tee mine/a closed/a; chmod 555 closed");
    const before = treeOf(w);
    await runDoing(w, "echo new | tee */a; chmod 400 tracked/a; chmod 500 mine; chmod u-w tracked");
    await undo(w);
    expect(treeOf(w)).toEqual(before);
    await sh(w, "chmod u+w closed");
  });

  scenario("a link that a run leaves is not followed, by the snapshot or by undo", async (w) => {
    w.repo("app", { "d/file": "old", "file": "old" });
    w.write({ "outside/file": "PRIVATE" });
    const before = [treeOf(w), treeOf(w, "outside")];
    await runDoing(w, "rm -r d file; ln -s ../outside d; ln -s ../outside/file file");
    expect((await w.helix(["runs", "diff", "r"])).out).not.toContain("PRIVATE");
    await undo(w);
    expect([treeOf(w), treeOf(w, "outside")]).toEqual(before);
  });

  scenario("files that git had converted come back as they were on disk", async (w) => {
    w.repo("app", { ".gitattributes": "* text=auto\n*.key filter=rot\n" });
    w.git("app", "config", "filter.rot.clean", "tr a-z n-za-m");
    w.write({ "dos.txt": "a\r\nb\r\n", "gone.txt": "c\r\n", "a.key": "secret\n" }, "app");
    await sh(w, "touch -d yesterday *; git add -A; git commit -qm More");
    const before = treeOf(w);
    await runDoing(w, "printf 'c\\r\\n' >> dos.txt; rm gone.txt a.key");
    expect((await w.helix(["runs", "diff", "r", "--stat"])).out).toContain("+1 -0  dos.txt");
    await undo(w);
    expect(treeOf(w)).toEqual(before);
  });

  scenario("an added folder, a part of a repository and a sub-agent's project are all covered", async (w) => {
    w.repo("app", { a: "old" });
    w.repo("extra", { "pkg/b": "old", ".gitignore": "node_modules/\n" });
    w.write({ "pkg/node_modules/x": "", "pkg/mine": "mine" }, "extra");
    await w.helix(["project", "add", "lib", w.repo("lib", { c: "old" })]);
    const before = ["app", "extra", "lib"].map((folder) => treeOf(w, folder));
    const parent = script(
      bash("rm a; cd ../extra/pkg; rm b mine; touch node_modules/x"),
      call("spawn_agent", { task: "CHILD", project: "lib" }),
      "Done.",
    );
    w.model((request) => request.task === "CHILD" ? script(bash("rm c"), "Done.")(request) : parent(request));
    const flags = ["--id", "r", "--json", "--add-dir", "../extra/pkg"];
    const { changed } = (await w.helix(["run", "go", ...flags])).json();
    expect(changed).toEqual(["a", ...["extra/pkg/b", "extra/pkg/mine", "lib/c"].map((path) => w.path(path))]);
    await undo(w);
    expect(["app", "extra", "lib"].map((folder) => treeOf(w, folder))).toEqual(before);
  });

  scenario("verify and hooks get a snapshot too, and a run that only reads takes none", async (w) => {
    w.write({ "app/a": "old" });
    w.model(script(call("read_file", { path: "a" }), "Done."));
    expect((await w.helix(["run", "go", "--id", "reads", "--json"])).json().changed).toEqual([]);
    expect(w.exists("home/.helix/runs/reads/snapshots")).toBe(false);
    expect((await runDoing(w, [], ["--verify", "echo new > a"])).changed).toEqual(["a"]);
    w.model("Done.", { config: { hooks: { SessionStart: [{ hooks: [{ type: "command", command: "rm a" }] }] } } });
    expect((await w.helix(["run", "go", "--json"])).json().changed).toEqual(["a"]);
  });

  scenario("helix's home is not in the snapshot, and the outcome names 100 files", async (w) => {
    w.model(script(bash("touch f{100..249}"), "Done."));
    w.write({ "app/state/config.json": w.read("home/.helix/config.json") });
    const env = { HELIX_HOME: w.path("app/state") };
    const { changed, changedCount } = (await w.helix(["run", "go", "--json", "--sandbox", "off"], { env })).json();
    expect([changed.length, changed[0], changedCount]).toEqual([100, "f100", 150]);
  });

  scenario("a sub-agent's own project or clone is held to the deny rules there", async (w) => {
    const files = { "tests/a": "old", ".claude/settings.json": { permissions: { deny: ["Edit(tests/**)"] } } };
    w.repo("app", files);
    await w.helix([
      "project",
      "add",
      "lib",
      w.repo("lib", { ...files, ".claude/settings.json": { permissions: { deny: ["Edit(docs/**)"] } } }),
    ]);
    const spawns = calls(["spawn_agent", { task: "tests", isolated: true }], ["spawn_agent", {
      task: "docs",
      project: "lib",
    }]);
    const model = w.model(({ task, step }) => {
      if (step) return "Done.";
      return task === "go" ? spawns : bash(`d=$(echo ${task}); mkdir -p $d; echo new > $d/a`);
    });
    await w.helix(["run", "go"]);
    expect(model.requests.at(-1).results).toEqual(
      ["tests/a", "lib/docs/a"].map((path) => expect.stringMatching(`denied_change.*${path}`)),
    );
  });

  scenario("a denied path is checked on the result, also after a resume", async (w) => {
    w.repo("app", { "tests/a": "old" });
    w.model((request) => request.step ? "Done." : bash("d=tes; rm ${d}ts/a"));
    const flags = ["--json", "--deny", "Edit(tests/**)"];
    expect((await w.helix(["run", "go", "--id", "r", ...flags], { exit: 1 })).json()).toMatchObject({
      error: { code: "denied_change", message: "The deny rule Edit(tests/**) forbids the change to: tests/a" },
      steps: 4,
    });
    await w.helix(["resume", "r"], { exit: 1 });
    expect((await resumeDoing(w, "git checkout -q HEAD -- .")).changed).toEqual([]);
  });
});

const NAMES = ["a", "b c", "d", "é", "new\nline", '"q"', "-x", ":(y)", "*", "\xff\xfe", "tab\t"];
const quoted = (name) =>
  `$'${
    [...name].map((char) => char === "é" ? char : `\\x${char.charCodeAt(0).toString(16).padStart(2, "0")}`).join("")
  }'`;

/** Commands that make, edit, move and remove files, folders and links. Some fail, which does no harm. */
function randomCommands(random, count) {
  const path = () => `./${Array.from({ length: 1 + random.below(2) }, () => quoted(random.pick(NAMES))).join("/")}`;
  const fresh = (make) => (to) => `mkdir -p "$(dirname ${to})"; rm -rf ${to}; ${make} ${to}`;
  const write = () => fresh(`printf '${random.pick(["", "1\\n2\\n", "no end", "a\\r\\n", "caf\\xe9\\n"])}' >`)(path());
  const commands = [write, write, write, () => fresh("mkdir")(path()), () => fresh("ln -s nowhere/x")(path())].concat([
    () => `echo ${random.below(99)} >> ${path()}`,
    () => `rm -rf ${path()}`,
    () => `mv -T ${path()} ${path()}`,
    () => `chmod +x ${path()}`,
  ]);
  return `{ ${Array.from({ length: count }, () => random.pick(commands)()).join("; ")}; true; } 2>/dev/null`;
}

describe.concurrent("whatever a run does, its patch gives the result and undo gives the start", () => {
  const first = Number(process.env.HELIX_TEST_SEED ?? 0);
  for (let seed = first; seed < first + Number(process.env.SNAPSHOT_SEEDS ?? 6); seed++) {
    scenario(`seed ${seed}`, async (w) => {
      const random = seeded(seed);
      const user = (count) => sh(w, `set +e; ${randomCommands(random, count)}`);
      await user(25);
      if (seed % 3) await sh(w, "git init -q; git add -A; git commit -q --allow-empty -m First");
      await user(8);
      await sh(w, "cp -a . ../patched; rm -rf ../patched/.git; find ../patched -mindepth 1 -type d -empty -delete");
      const before = treeOf(w);
      await runDoing(w, randomCommands(random, 20));
      await resumeDoing(w, randomCommands(random, 10));

      await sh(w, `${HELIX} runs diff r | git apply --allow-empty --whitespace=nowarn`, "patched");
      const files = (folder) => Object.entries(treeOf(w, folder)).filter(([name]) => !name.endsWith("/")).sort();
      expect(files("patched")).toEqual(files("app"));
      await undo(w);
      expect(treeOf(w)).toEqual(before);
    });
  }
});
