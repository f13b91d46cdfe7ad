// How commands start and end, under both launchers.
import { expect } from "bun:test";
import { existsSync } from "node:fs";
import { testServer, useServers } from "../support/mcp.ts";
import { call, calls, eventually, isRunning, never, scenario, script } from "../support/world.ts";

const bash = (command, more) => ["bash", { command, ...more }];
const pidsIn = (w) => w.exists("app/pids") ? w.read("app/pids").trim().split("\n") : [];
const SLEEPER = "sh -c 'echo $$ >> pids; exec sleep 600'";
const IN_GROUP = [`${SLEEPER} &`, `nohup ${SLEEPER} >/dev/null &`, `( (trap '' TERM; ${SLEEPER}) & ) &`];
const ESCAPING = [`set -m; ${SLEEPER} &`, ...Bun.which("setsid") ? [`setsid ${SLEEPER} &`] : []];

for (const launcher of ["native", "portable"]) {
  const options = { env: { HELIX_LAUNCHER: launcher, HELIX_SANDBOX: "auto", script: "mine", mode: "too" } };
  const each = (name, body) =>
    scenario(`${launcher}: ${name}`, body, {
      skip: launcher === "native" && process.platform !== "linux" && "needs Linux",
    });
  const starters = launcher === "native" ? [...IN_GROUP, ...ESCAPING] : IN_GROUP;

  each("output, exit codes and odd commands", async (w) => {
    const { results } = await w.play(
      [calls(
        bash("echo out; echo err >&2; exit 3"),
        bash("cat; read -r line || echo no input"),
        bash("yes | head -1"),
        bash("kill -KILL $$"),
        bash("sleep 600 & echo returned"),
        bash(`grep -c x <<END\n${"x\n".repeat(100_000)}END`),
        bash("echo \0"),
      )],
      [],
      options,
    );
    expect(results).toEqual([
      "out\nerr\n[exit code 3]",
      "no input",
      "y",
      "[exit code 137]",
      "returned",
      "100000",
      expect.stringContaining("nothing ran"),
    ]);
  });

  each("nothing of one command carries over to the next", async (w) => {
    w.write({ "app/sub/old": "" });
    const { results } = await w.play(
      [calls(
        bash("export LEFT=1; umask 077; cd /; trap 'seq 3' EXIT; exit 200"),
        bash('echo "[$LEFT] $script $mode"; test -c /dev/stdin && test -d sub && echo fresh'),
        bash("seq 5000 | tr -d '\\n' | tail -c 20000"),
        bash("true"),
        bash("mv ../sub ../gone; mkdir ../sub; touch ../sub/new", { workdir: "sub" }),
        bash("ls", { workdir: "sub" }),
        bash("kill -HUP $PPID", { timeout_seconds: 5 }),
        bash("echo after a signal"),
        bash("kill -STOP $PPID", { timeout_seconds: 0.2 }),
        bash("echo after a timeout"),
      )],
      [],
      options,
    );
    expect(results.slice(0, 2)).toEqual(["1\n2\n3\n[exit code 200]", "[] mine too\nfresh"]);
    expect(results[2]).toBe(Array.from({ length: 5000 }, (_, n) => n + 1).join(""));
    expect([results[3], results[5], results[7], results[9]])
      .toEqual(["(no output)", "new", "after a signal", "after a timeout"]);
    expect(results[8]).toContain("[timed out]");
  });

  each("a timeout ends the group, and endless output is cut", async (w) => {
    const endless = bash(`trap '' TERM; sleep 600 & echo $! > pids; yes`, { timeout_seconds: 0.5 });
    const check = () => eventually(() => !isRunning(pidsIn(w)[0])).then(() => "done");
    const { last } = await w.play([calls(endless), check], [], options);
    expect(last).toContain("[timed out]");
    expect(last.length).toBeLessThanOrEqual(30_000);
    expect(Bun.file(/output is in (\S+)/.exec(last)[1]).size).toBeLessThanOrEqual(64 * 1024 * 1024);
  });

  for (const ending of ["its end", "SIGKILL"]) {
    each(`nothing outlives the run after ${ending}`, async (w) => {
      useServers(w, { s: testServer({ stubborn: true }) });
      const { promise: started, resolve } = Promise.withResolvers();
      const whenStarted = async ({ last }) => {
        await eventually(() => pidsIn(w).length === starters.length + 1);
        const pids = [...pidsIn(w), JSON.parse(last).pid];
        resolve([pids, pids.every(isRunning)]);
        return ending === "SIGKILL" ? never() : "done";
      };
      w.model(
        script(
          calls(...starters.map((command) => bash(command)), bash(SLEEPER, { background: true }), ["mcp__s__ping"]),
          whenStarted,
        ),
      );
      const run = w.start(["run", "go"], options);
      const [pids, wereRunning] = await started;
      expect(wereRunning).toBe(true);
      if (ending === "SIGKILL") run.kill("SIGKILL");
      await run.done;
      await eventually(() => !pids.some(isRunning));
    });
  }

  each("--keep-background leaves commands running, and able to write", async (w) => {
    const talker = (name) =>
      `for i in $(seq 600); do test -e go && break; sleep 0.05; done; for i in 1 2 3; do echo $i; sleep 0.05; done; mktemp > ${name}`;
    const { results } = await w.play(
      [calls(bash(`(${talker("a")}) & echo started`), bash(talker("b"), { background: true }))],
      ["--keep-background"],
      options,
    );
    expect(results[0]).toBe("started");
    w.write({ "app/go": "" });
    await eventually(() => ["app/a", "app/b"].every((name) => w.exists(name) && w.read(name)));
  });

  each(
    "a background command that ends at once gives its exit code, and a later end comes with the next result",
    async (w) => {
      const fileOf = ({ results }) => /goes to (\S+)/.exec(results[1])[1];
      const letItEnd = async (request) => {
        w.write({ "app/go": "" });
        await eventually(() => w.read(fileOf(request)).includes("[exit"));
        return call("read_file", { path: "go" });
      };
      const slow = bash("echo hello; until test -e go; do sleep 0.05; done; exit 4", { background: true });
      const request = await w.play([calls(bash("exit 3", { background: true }), slow), letItEnd], [], options);
      // On a busy machine even the first may take over a second, and then its end is told later.
      expect(request.results.join("\n")).toContain("[exit code 3]");
      expect(request.last).toMatch(/pid \d+\) has ended: \[exit code 4\]/);
      expect(w.read(fileOf(request))).toBe("hello\n[exit code 4]\n");
    },
  );

  for (const signal of ["TERM", "KILL"]) {
    each(`kill -${signal} ends a background command with all that it started`, async (w) => {
      const kill = async ({ last }) => {
        await eventually(() => pidsIn(w).length === starters.length);
        return call(...bash(`kill -${signal} ${/pid (\d+)/.exec(last)[1]}`));
      };
      const wait = () => eventually(() => !pidsIn(w).some(isRunning)).then(() => "done");
      const server = bash(`${starters.join("\n")}\ntrap 'exit 0' TERM; wait`, { background: true });
      expect((await w.play([calls(server), kill, wait], [], options)).step).toBe(2);
    });
  }

  each("a background command is stopped at its timeout, if it has one", async (w) => {
    const wait = async ({ last }) => {
      await eventually(() => w.read(/goes to (\S+)/.exec(last)[1]).includes("[timed out]"));
      return call(...bash("true"));
    };
    const { last } = await w.play(
      [calls(bash("sleep 600", { background: true, timeout_seconds: 3 })), wait],
      [],
      options,
    );
    expect(last).toContain("has ended: [timed out]");
  });
}

scenario("commands share a launcher, and get another if it ends while it waits", async (w) => {
  const parent = calls(bash("echo $PPID"));
  const endIt = async ({ last }) => {
    process.kill(Number(last), "SIGKILL");
    await eventually(() => !existsSync(`/proc/${last}`));
    return parent;
  };
  const seen = [];
  const noting = (step) => (request) => (seen.push(request.last), typeof step === "function" ? step(request) : step);
  await w.play([parent, noting(parent), noting(endIt), noting("done")]);
  expect(seen).toEqual([expect.stringMatching(/^\d+$/), seen[0], expect.stringMatching(/^\d+$/)]);
  expect(seen[2]).not.toBe(seen[0]);
  expect(isRunning(seen[2])).toBe(false);
}, { skip: process.platform !== "linux" && "needs Linux" });
