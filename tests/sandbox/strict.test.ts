// What a strict run can read, write and signal, and that nothing below it can loosen that.
import { expect } from "bun:test";
import * as fs from "node:fs";
import { BUN, testServer } from "../support/mcp.ts";
import {
  bash,
  IS_ROOT,
  NO_STRICT,
  playStrict,
  program,
  READS_TEST_SERVER,
  SECRET,
  STRICT,
  strictScenario,
} from "../support/strict.ts";
import { call, calls, eventually, HELIX, isRunning, KEY, link, never, scenario, script } from "../support/world.ts";

const leaks = ({ results }) => results.map((text) => text.includes(SECRET));
/** Lists the processes whose arguments mention this text. A strict command's own ids mean nothing outside its run. */
const processesWith = (text) =>
  Bun.spawnSync(["ps", "-eww", "-o", "args="]).stdout.toString().split("\n").filter((line) => line.includes(text));

strictScenario("files outside are hidden from commands and file tools alike, until --read-dir", async (w) => {
  w.write({ [`other/${SECRET}`]: SECRET, "other/key": SECRET, "app/door": link("../other") });
  const reads = [
    bash("cat ../other/key"),
    bash("cat door/key"),
    bash("ls ../*"),
    bash("cat key", { workdir: "../other" }),
    ["read_file", { path: "door/key" }],
    ["grep", { pattern: "DUMMY", path: "../other" }],
    ["glob", { pattern: "*", path: "../other" }],
  ];
  const hidden = await playStrict(w, reads);
  expect(leaks(hidden)).not.toContain(true);
  for (const told of [hidden.results[0], hidden.results[4], hidden.err]) expect(told).toMatch(/other\/key.*--read-dir/);

  const shown = await playStrict(w, [...reads, bash("touch ../other/new")], ["--read-dir", "../other"]);
  expect(leaks(shown).slice(0, -1)).not.toContain(false);
  expect(shown.last).toContain("--add-dir");
  expect(w.exists("other/new")).toBe(false);
});

strictScenario("helix's own files stay hidden in a folder that is shown", async (w) => {
  await w.play([], ["--id", SECRET]);
  const reads = [bash("ls ~/.helix/runs; cat ~/.helix/config.json"), ["grep", { pattern: "DUMMY|LAB_KEY", path: "~" }]];
  const { results } = await playStrict(w, [...reads, bash("cat ~/.gitconfig")], ["--read-dir", w.path("home")]);
  expect(results.join()).not.toMatch(/DUMMY-|LAB_KEY/);
  expect(results[2]).toContain("defaultBranch");
});

strictScenario("a project's links and imports bring nothing from outside into the prompt", async (w) => {
  w.write({ "home/key.md": SECRET, "app/AGENTS.md": link("../home/key.md") });
  expect((await playStrict(w, [bash("cat AGENTS.md")])).system).not.toContain(SECRET);
  expect((await w.play([])).system).not.toContain(SECRET);
  expect((await w.play([], ["--trust"])).system).toContain(SECRET);
});

strictScenario("toolchains on the PATH work, without what lies beside them", async (w) => {
  w.write({
    ".manager/shims/managed": program('cat "$HOME/.manager/versions/1/data"'),
    ".manager/versions/1/data": "MANAGED",
    ".sdk/v2/bin/current": program('cat "$(dirname "$0")/../lib/data"'),
    ".sdk/v2/lib/data": "CURRENT",
    ".sdk/current": link("v2"),
    ".local/share/apps/one/bin/linked": program('cat "$HOME/.local/share/apps/one/lib/data"'),
    ".local/share/apps/one/lib/data": "LINKED",
    ".local/bin/linked": link("../share/apps/one/bin/linked"),
    "bin/own": program("printf OWN"),
  }, "home");
  const closed = [
    ".manager/credentials.toml",
    ".sdk/v2/conf/settings.xml",
    ".local/share/keyrings/login",
    "lib/x",
    "key",
  ];
  for (const name of closed) w.write({ [name]: SECRET }, "home");
  // The project's own folders on the PATH open nothing, wherever their links lead.
  w.write({
    "private/tool": program(SECRET),
    "app/bin/tool": link("../../private/tool"),
    "app/sbin": link("../private"),
  });
  const folders = [
    "home/.manager/shims",
    "home/.sdk/current/bin",
    "home/.local/bin",
    "home/bin",
    "home",
    "app/bin",
    "app/sbin",
  ];
  const env = { PATH: [...folders.map((name) => w.path(name)), w.env.PATH].join(":") };
  const tries = [bash("managed; current; linked; own"), bash(`cat bin/tool; cd; cat ${closed.join(" ")}`)];
  const { results } = await playStrict(w, tries, [], { env });
  expect(results[0]).toBe("MANAGEDCURRENTLINKEDOWN");
  expect(results[1]).not.toContain(SECRET);
});

strictScenario("skills, long outputs, $TMPDIR, rg and apply_patch work", async (w) => {
  w.write({ "SKILL.md": "Tidy up.", "notes.md": "NOTES" }, "home/.helix/skills/tidy");
  const patch = "apply_patch <<'END'\n*** Begin Patch\n*** Add File: made\n+MADE\n*** End Patch\nEND";
  const fileOf = ({ last }) => /output is in (\S+)/.exec(last)[1];
  const { results } = await w.play([
    calls(bash("seq 50000; echo MIDDLE; seq 50000")),
    (request) =>
      calls(
        bash(`grep MIDDLE ${fileOf(request)}`),
        bash("cat ~/.helix/skills/tidy/notes.md"),
        ["read_file", { path: "~/.helix/skills/tidy/notes.md" }],
        ["write_file", { path: "$TMPDIR/x", content: "SHARED" }],
        bash('cat "$TMPDIR/x"'),
        bash(`${patch}\nrg MADE .`),
      ),
  ], STRICT);
  const expected = ["MIDDLE", "NOTES", "NOTES", "", "SHARED", "./made:MADE"];
  expect(results.slice(1)).toEqual(expected.map((text) => expect.stringContaining(text)));
});

strictScenario("/tmp is the run's own, and a project in it is still kept from its neighbours", async (w) => {
  const shared = fs.mkdtempSync("/tmp/helix-test-");
  w.defer(() => fs.rmSync(shared, { recursive: true }));
  w.write({ "app/x": "", "key": SECRET }, shared);
  for (const folder of [shared, `${shared}/app`]) fs.chmodSync(folder, 0o777);
  const tries = [
    bash(`echo OWN > ${shared}-own && cat ${shared}-own`),
    bash("cat ../key"),
    bash("touch made ../stray"),
  ];
  const { results } = await playStrict(w, tries, [], { cwd: `${shared}/app` });
  expect(results).toEqual(["OWN", expect.stringContaining("--read-dir"), expect.stringContaining("--add-dir")]);
  expect([`${shared}-own`, `${shared}/stray`, `${shared}/app/made`].map((path) => w.exists(path))).toEqual([
    false,
    false,
    true,
  ]);
});

strictScenario("commands get the usual variables and those that are named", async (w) => {
  const env = { TZ: "Europe/Oslo", LC_TIME: "C", LC_TOKEN: SECRET, TOKEN: SECRET, WANTED: "yes" };
  const { last } = await playStrict(w, [bash("env; cat /proc/*/environ")], ["--env", "WANTED", "--env", "LAB_KEY"], {
    env,
  });
  for (const line of ["TZ=Europe/Oslo", "LC_TIME=C", "WANTED=yes", "GIT_EDITOR=true"]) expect(last).toContain(line);
  expect(last).not.toMatch(new RegExp(`${SECRET}|${KEY}|LAB_KEY`));
});

strictScenario("git reads the objects that its repository borrowed, but none that the agent names later", async (w) => {
  w.repo("origin", { "a": "BORROWED" });
  w.repo("other", { "a": SECRET });
  w.git(".", "clone", "--shared", "origin", "app");
  const blob = w.git("other", "rev-parse", "HEAD:a");
  const borrowMore = bash(`git show HEAD:a; echo ${w.path("other/.git/objects")} >> .git/objects/info/alternates`);
  const model = w.model(script(calls(borrowMore), "done", calls(bash(`git show ${blob}; cat ../origin/a`)), "done"));
  await w.helix(["run", "go", "--id", "r", ...STRICT]);
  expect(model.requests.at(-1).last).toBe("BORROWED");
  await w.helix(["resume", "r", "again"]);
  expect(model.requests.at(-1).last).not.toMatch(/DUMMY|BORROWED/);
  await w.helix(["resume", "r", "again", "--sandbox", "off"], { exit: 2 });
});

strictScenario("sub-agents are strict too, and have their history in a clone or a subfolder", async (w) => {
  w.write({ "home/key": SECRET });
  w.repo("app", { "pkg/x": "", "beside": SECRET });
  const seen = [];
  w.model(({ task, step, last }) => {
    if (!task.includes("TASK-parent")) {
      return step ? (seen.push(last), "done") : calls(bash("git log --format=%s; touch made; cat ~/key ../beside"));
    }
    return [{ isolated: true }, { project: "pkg" }].map((how) =>
      call("spawn_agent", { task: "child", ...how })
    )[step] ?? "done";
  });
  await w.helix(["run", "TASK-parent", ...STRICT]);
  expect(seen.map((text) => [text.startsWith("First"), text.includes(SECRET)])).toEqual([[true, false], [true, false]]);
  expect(w.git("app", "log", "--branches=helix/*", "--name-only", "--format=")).toContain("made");
});

scenario("a project's MCP server is strict too", async (w) => {
  w.write({ "home/key": SECRET });
  const { args } = testServer();
  const command = `cat ~/key > copy; echo $TOKEN >> copy; exec "$@"`;
  w.repo("app", {
    ".mcp.json": {
      mcpServers: { s: { env: { TOKEN: "${TOKEN:-}" }, command: "sh", args: ["-c", command, "sh", BUN, ...args] } },
    },
  });
  const { last } = await playStrict(w, [["mcp__s__ping"]], ["--trust", ...READS_TEST_SERVER], {
    env: { TOKEN: SECRET },
  });
  expect(JSON.parse(last).pid).toBeNumber();
  expect(w.read("app/copy")).toBe("\n");
}, { skip: NO_STRICT });

strictScenario("a command can signal the run's own processes and no others", async (w) => {
  const outside = w.spawn("sleep", ["600"]);
  const { results } = await w.play([
    calls(bash(`kill ${outside.pid}`), bash("sleep 600", { background: true })),
    ({ last }) => calls(bash(`kill ${/pid (\d+)/.exec(last)[1]} && echo SIGNALLED`)),
  ], STRICT);
  expect(isRunning(outside.pid)).toBe(true);
  expect(results[2]).toContain("SIGNALLED");
});

for (const ending of ["its end", "SIGKILL"]) {
  strictScenario(`nothing outlives a run after ${ending}, even a process that has killed its launcher`, async (w) => {
    w.write({ "app/stay": program("trap '' TERM; touch up; while :; do sleep 1; done") });
    const stay = bash(
      `setsid ${w.path("app/stay")} >/dev/null 2>&1 & until test -e up; do sleep 0.05; done; kill -KILL $PPID`,
    );
    let wasRunning;
    w.model(script(calls(stay), () => {
      wasRunning = processesWith(w.path("app/stay")).length > 0;
      return ending === "SIGKILL" ? (run.kill("SIGKILL"), never()) : "done";
    }));
    const run = w.start(["run", "go", ...STRICT]);
    await run.done;
    expect(wasRunning).toBe(true);
    await eventually(() => !processesWith(w.dir).length);
  });
}

strictScenario("--keep-background leaves commands confined, and nothing stays once they end", async (w) => {
  w.write({ "home/key": SECRET });
  const later =
    "for i in $(seq 600); do test -e go && break; sleep 0.05; done; sleep 1; (cat ~/key; mktemp) > draft; mv draft out";
  await playStrict(w, [bash(`(${later}) &`)], ["--keep-background"]);
  w.write({ "app/go": "" });
  await eventually(() => w.exists("app/out"));
  expect(w.read("app/out")).toStartWith(w.path("tmp"));
  await eventually(() => !processesWith(w.dir).length);
});

scenario("root can use a project that another user owns, but not the system's private files", async (w) => {
  w.write({ "app/file": "" });
  Bun.spawnSync(["chown", "-R", "1234:1234", w.path("app")]);
  const { results } = await playStrict(w, [
    bash("echo x >> file && touch new && stat -c %u file"),
    bash("find /etc -type f ! -perm -o=r | wc -l"),
  ]);
  expect(results).toEqual(["1234", "0"]);
}, { skip: NO_STRICT || !IS_ROOT && "needs root" });

scenario("where strict cannot be enforced, nothing starts and doctor says why", async (w) => {
  const model = w.model();
  const env = { HELIX_LAUNCHER: "portable" };
  expect((await w.helix(["run", "go", ...STRICT], { env, exit: 2 })).err).toContain("Landlock");
  expect(model.requests).toEqual([]);
  expect((await w.helix(["doctor"], { env: { ...env, HELIX_SANDBOX: "auto" } })).out).toContain(
    "strict is not available",
  );
});

scenario("without user namespaces, the error names them", async (w) => {
  w.model();
  // The limit is that of a user namespace made for this test.
  const limited = ["--map-root-user", "sh", "-c", 'echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"', "sh"];
  const { code, err } = await w.spawn("unshare", [...limited, HELIX, "run", "go", ...STRICT]).done;
  expect([code, err]).toEqual([2, expect.stringContaining("needs user namespaces")]);
}, { skip: NO_STRICT });

scenario("a bad value is refused, and --allow-net without strict gets a warning", async (w) => {
  w.model();
  for (const flag of [["--allow-net", "https://a.test"], ["--env", `A=${SECRET}`], ["--read-dir", "missing"]]) {
    expect((await w.helix(["run", "go", ...flag], { exit: 2 })).err).not.toContain(SECRET);
  }
  expect((await w.helix(["run", "go", "--allow-net", "a.test"])).err).toContain("no effect without --sandbox strict");
});
