// What commands are given, and how helix copes when a machine runs short or is shared.
import { expect } from "bun:test";
import * as fs from "node:fs";
import { readRealFile, writeRealFile } from "../../lib/system/real-files.ts";
import { LANDLOCK, NO_LANDLOCK } from "../support/mcp.ts";
import { bash, becomeOrdinaryUser, IS_ROOT, needs, NO_STRICT, spawnAsOrdinaryUser, STRICT } from "../support/strict.ts";
import { call, calls, eventually, HELIX, KEY, link, never, said, scenario, script } from "../support/world.ts";

const notLinux = process.platform !== "linux" && "needs Linux";

scenario("a workdir holds for one call, and must exist", async (w) => {
  w.write({ "app/docs/x": "" });
  const { results } = await w.play([
    calls(bash("pwd", { workdir: "docs" }), bash("pwd"), bash("touch ran", { workdir: "no" })),
  ]);
  expect(results).toEqual([w.path("app/docs"), w.path("app"), expect.stringContaining("nothing ran")]);
});

scenario("commands get the first bash on the PATH, rg, and unbuffered Python", async (w) => {
  w.write({
    "first/bash": (path) => fs.writeFileSync(path, '#!/bin/sh\nWHICH=first exec /bin/bash "$@"\n', { mode: 0o755 }),
  });
  const env = { PATH: `${w.path("first")}:/usr/bin:/bin` };
  expect((await w.play([calls(bash("echo $WHICH $PYTHONUNBUFFERED | rg ."))], [], { env })).last).toBe("first 1");
});

scenario("a result has no colours, and the last frame of each progress line, however many there were", async (w) => {
  const { results } = await w.play([calls(
    bash(String.raw`printf '\e[31mFAIL\e[0m\n1%%\r2%%\r\e[K\nCRLF\r\nend'`),
    bash(String.raw`echo start; printf 'frame %d\r' $(seq 100000); echo; echo end`),
  )]);
  expect(results).toEqual(["FAIL\n2%\r\nCRLF\r\nend", "start\nframe 100000\r\nend"]);
});

scenario("tool caches can be made in a fresh home", async (w) => {
  const folders = [".m2/repository", ".cargo/registry", ".gradle/caches", "go/pkg/mod", ".cargo/bin", ".other"];
  const make = (name) => bash(`mkdir -p ~/${name} && touch ~/${name}/x && echo MADE`);
  const { results } = await w.play([calls(...folders.map(make))]);
  expect(folders.filter((_, at) => results[at] === "MADE")).toEqual(folders.slice(0, 4));
  expect(folders.filter((name) => w.exists(`home/${name}`))).toEqual([]);
}, { skip: NO_LANDLOCK });

scenario("a run and its sub-agents keep their newest 256 MiB of output, without secrets", async (w) => {
  w.write({ "app/key": KEY });
  const flood = (n) => bash(`cat key; yes "output-${n} $(seq -s ' ' 200)" | head -c 60000000`);
  w.model(({ task, step }) =>
    (task === "child"
      ? [calls(flood(3), flood(4), flood(5))]
      : [calls(flood(1), flood(2)), call("spawn_agent", { task: "child" })])[step] ?? "done"
  );
  await w.helix(["run", "parent"]);
  const files = [...new Bun.Glob("*/output/*").scanSync({ cwd: w.path("home/.helix/runs"), absolute: true })];
  const starts = await Promise.all(files.map((path) => Bun.file(path).slice(0, 25).text()));
  expect(starts.sort()).toEqual([2, 3, 4, 5].map((n) => `[hidden by helix]output-${n}`));
});

scenario("the next helix removes a killed one's temporary folder, and no live one's", async (w) => {
  const folders = [];
  w.model(({ task, step, last }) => {
    if (task === "next") return "done";
    return step ? (folders.push(last), never()) : calls(bash('cd "$TMPDIR"; mkdir -p a/b; chmod 500 a; pwd'));
  });
  const killed = w.start(["run", "wait"]);
  await eventually(() => folders[0]);
  w.start(["run", "wait"]);
  await eventually(() => folders[1]);
  killed.kill("SIGKILL");
  await killed.done;
  await w.helix(["run", "next"]);
  expect(folders.map((folder) => w.exists(folder))).toEqual([false, true]);
  fs.chmodSync(`${folders[1]}/a`, 0o700);
});

scenario("a helix that cannot see the holder's process still sees its lock", async (w) => {
  const model = w.model(() => model.requests.length === 1 ? never() : "done");
  const container = ["--map-root-user", "--pid", "--fork", "--mount-proc", "--kill-child"];
  const resume = async () => (await w.spawn("unshare", [...container, HELIX, "resume", "r"]).done).code;
  const holder = w.start(["run", "go", "--id", "r"]);
  await eventually(() => model.requests.length);
  expect([await resume(), await resume()]).toEqual([2, 2]);
  holder.kill("SIGKILL");
  await holder.done;
  expect(await resume()).toBe(0);
}, { skip: NO_STRICT });

scenario("with no processes left, a command waits for one", async (w) => {
  becomeOrdinaryUser(w);
  const usual = /^Max processes +(\S+)/m.exec(fs.readFileSync("/proc/self/limits", "utf8"))[1];
  const limit = async (soft) =>
    expect((await spawnAsOrdinaryUser(w, ["prlimit", `--pid=${run.pid}`, `--nproc=${soft}:`]).done).code).toBe(0);
  const model = w.model(script(calls(bash("true")), () => limit(1).then(() => calls(bash("echo RAN"))), "done"));
  const run = w.start(["run", "go"]);
  await said(run, "echo RAN");
  await Bun.sleep(500);
  await limit(usual);
  expect([(await run.done).code, model.requests.at(-1).last]).toEqual([0, "RAN"]);
}, { skip: notLinux || needs("prlimit", ...IS_ROOT ? ["setpriv"] : []) });

for (
  const [mode, flags, env] of [["native", []], ["portable", ["--sandbox", "auto"], { HELIX_LAUNCHER: "portable" }], [
    "strict",
    STRICT,
  ]]
) {
  scenario(`${mode}: commands are the first to go when memory runs out`, async (w) => {
    expect((await w.play([calls(bash("cat /proc/self/oom_score_adj"))], flags, { env })).last).toBe("1000");
  }, { skip: notLinux || mode === "strict" && NO_STRICT });
}

scenario("--no-network refuses MPTCP sockets, and leaves Unix and UDP ones", async (w) => {
  const kinds = ["AF_INET, SOCK_STREAM, 262", "AF_UNIX, SOCK_STREAM, 0", "AF_INET, SOCK_DGRAM, 0"];
  const tries = kinds.map((kind) => bash(`perl -MSocket -e 'print socket(S, ${kind}) ? "made" : $!'`));
  const { results } = await w.play([calls(...tries)], ["--no-network"]);
  expect(results).toEqual([expect.stringContaining("Permission denied"), "made", "made"]);
}, { skip: LANDLOCK < 4 && "needs Landlock 4" || needs("perl") });

for (const flags of [[], STRICT]) {
  scenario(
    `${["with Landlock's first version", ...flags].join(" ")}, helix confines and warns of renames`,
    async (w) => {
      w.write({ "app/a/x": "" });
      const model = w.model(
        script(calls(bash("touch inside ../stray; perl -e 'rename(q(a/x), q(x)) or print $!'")), "done"),
      );
      // In each process, the first such call asks for the version. The kernel then acts as that version would.
      const asFirstVersion = [
        "-f",
        "-o",
        "/dev/null",
        "-e",
        "trace=landlock_create_ruleset",
        "-e",
        "inject=landlock_create_ruleset:retval=1:when=1",
      ];
      const { code, err } = await w.spawn("strace", [...asFirstVersion, HELIX, "run", "go", ...flags]).done;
      expect([code, w.exists("app/inside"), w.exists("stray")]).toEqual([0, true, false]);
      expect(model.requests.at(-1).last).toContain("cross-device");
      expect(err).toMatch(/first version.*--sandbox off/);
    },
    { skip: (flags.length ? NO_STRICT : NO_LANDLOCK) || needs("strace", "perl") },
  );
}

scenario("a checked path is not followed once a link has taken its place", (w) => {
  w.write({ "outside/file": "OUTSIDE", "app/folder": link("../outside"), "app/file": link("../outside/file") });
  for (const path of ["app/folder/file", "app/file", "app/folder/new/file"].map((name) => w.path(name))) {
    expect(() => readRealFile(path, 100)).toThrow();
    expect(() => writeRealFile(path, "changed")).toThrow();
  }
  expect([fs.readdirSync(w.path("outside")), w.read("outside/file")]).toEqual([["file"], "OUTSIDE"]);
}, { skip: notLinux });
