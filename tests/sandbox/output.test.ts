import { expect } from "bun:test";
import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { call, eventually, HELIX, never, scenario, script } from "../support/world.ts";

const LONG = "y".repeat(600_000);

/** A shell gives its commands pipes, and Node gives them sockets. */
for (const kind of ["pipe", "socket"]) {
  /** Starts helix with the descriptor `unread` going to a reader that takes nothing. */
  const start = (w, unread, args) => {
    const stdio = ["ignore", "ignore", "ignore"];
    if (kind === "pipe") {
      Bun.spawnSync(["mkfifo", w.path("fifo")]);
      const fd = stdio[unread] = fs.openSync(w.path("fifo"), "r+");
      w.defer(() => fs.closeSync(fd));
    } else stdio[unread] = "pipe";
    const child = spawn(HELIX, ["run", "go", "--id", "r", ...args], { cwd: w.path("app"), env: w.env, stdio });
    w.defer(() => child.kill("SIGKILL"));
    return { child, code: once(child, "exit").then(([code]) => code) };
  };

  scenario(`--timeout ends a run whose stdout is a ${kind} that nobody reads`, async (w) => {
    w.model(script({ ...call("glob", { pattern: "*" }), text: LONG }, never()), { entry: { contextWindow: 1e7 } });
    expect(await start(w, 1, ["--events", "--timeout", "1s"]).code).toBe(3);
    expect(w.log("r").at(-1).data.error.code).toBe("timeout");
  });

  scenario(`SIGTERM ends the wait for a ${kind} to take the answer`, async (w) => {
    const model = w.model(LONG, { entry: { contextWindow: 1e7 } });
    const { child, code } = start(w, 1, []);
    await eventually(() => model.requests.length && w.read("home/.helix/runs/r/events.jsonl").includes("run.finished"));
    child.kill("SIGTERM");
    expect(await code).toBe(143);
  });

  scenario(`a run completes though its stderr is a ${kind} that nobody reads`, async (w) => {
    const calls = Array.from({ length: 1500 }, (_, at) => ["read_file", { path: `${"n".repeat(200)}${at}` }]);
    w.model(script({ calls }, "done"), { entry: { contextWindow: 1e7 } });
    expect(await start(w, 2, []).code).toBe(0);
  });
}

scenario(
  "with 2>&1 into a slow pipe the answer stays in one piece, and the pipe still blocks for others",
  async (w) => {
    w.model(LONG, { entry: { contextWindow: 1e7 } });
    const line = '{ "$0" run go 2>&1; head -c 300000 /dev/zero; } | { sleep 0.5; head -c 620000; sleep 0.5; cat; }';
    const { code, out } = await w.spawn("bash", ["-o", "pipefail", "-c", line, HELIX]).done;
    expect([code, out.includes(`\n${LONG}\n`)]).toEqual([0, true]);
  },
);
