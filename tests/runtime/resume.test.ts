import { expect } from "bun:test";
import { byTask, call, calls, eventually, HELIX, isRunning, never, scenario, script } from "../support/world.ts";

const RUN = ["run", "PARENT", "--id", "top"];
const LOG = "home/.helix/runs/top/events.jsonl";

/** Starts a run, and ends it with the signal once `ready` says so. */
async function interrupt(w, ready, flags = [], signal = "SIGKILL") {
  const run = w.start([...RUN, ...flags]);
  await eventually(ready);
  run.kill(signal);
  return await run.done;
}

/** A parent whose child writes a file, and then hangs until the run is interrupted. */
async function interruptChild(w, { request, flags, signal } = {}) {
  const model = w.model(byTask({
    PARENT: call("spawn_agent", { task: "CHILD", ...request }),
    CHILD: [call("write_file", { path: "half", content: "x" }), never()],
  }));
  return await interrupt(w, () => model.requests.length === 3, flags, signal);
}

scenario("a command that a crash interrupted ends, and is not repeated", async (w) => {
  const model = w.model(script(call("bash", { command: "echo $$ >> pids; sleep 60" }), "done"));
  const run = w.start(RUN);
  const pids = await eventually(() => w.exists("app/pids") && w.read("app/pids"));
  expect((await w.helix(["resume", "top"], { exit: 2 })).err).toContain("still running");
  run.kill("SIGKILL");
  await eventually(() => !isRunning(pids));
  // The tool has gone by then, and the model must still hear that it may have run.
  await w.helix(["resume", "top", "--read-only"]);
  expect(model.requests.at(-1).last).toContain("result is unknown");
  expect(w.read("app/pids")).toBe(pids);
});

scenario("a finished run costs nothing to resume, and takes another turn with a message", async (w) => {
  const model = w.model(script("first", "second"));
  await w.helix(RUN);
  expect((await w.helix(["resume", "top"])).out).toBe("first\n");
  expect((await w.helix(["resume", "top", "MORE", "--json"])).json()).toMatchObject({ text: "second", steps: 2 });
  expect(model.requests.map(({ last }) => last)).toEqual(["PARENT", "MORE"]);
});

scenario("a message outlives a turn that could not begin", async (w) => {
  w.model(script("first", ({ last }) => last));
  await w.helix(RUN);
  w.write({ "home/.helix/mcp.json": { servers: { db: { command: "/no/such/server", required: true } } } });
  expect((await w.helix(["resume", "top", "MORE", "--json"], { exit: 1 })).json().text).toBe("");
  w.write({ "home/.helix/mcp.json": {} });
  expect((await w.helix(["resume", "top"])).out).toBe("MORE\n");
});

scenario("a wrong flag leaves the run as it was, and no flag raises the ceiling", async (w) => {
  const model = w.model();
  await w.helix([...RUN, "--tools", "read_file,grep"]);
  const log = w.read(LOG);
  await w.helix(["resume", "top", "more", "--agent", "nobody"], { exit: 2 });
  expect(w.read(LOG)).toBe(log);
  await w.helix(["resume", "top", "more", "--tools", "grep,bash"]);
  expect(model.requests.at(-1).tools).toEqual(["grep"]);
});

scenario("the model and limits given to a resume reach the children", async (w) => {
  expect((await interruptChild(w, { signal: "SIGTERM" })).code).toBe(143);
  const model = w.model();
  await w.helix(["resume", "top", "--base-url", model.url, "--model", "other", "--read-only"]);
  expect(model.requests.map(({ task, body, tools }) => [task, body.model, tools.includes("bash")])).toEqual([
    ["CHILD", "other", false],
    ["PARENT", "other", false],
  ]);
});

scenario("a new message is read before interrupted children finish", async (w) => {
  expect((await interruptChild(w, { signal: "SIGINT" })).code).toBe(130);
  const cancel = ({ results }) => call("steer_agent", { agent: /of (\S+)\. /.exec(results[0])[1], cancel: true });
  const model = w.model(byTask({ PARENT: ["unused", cancel, "done"], CHILD: never() }));
  await w.helix(["resume", "top", "Drop that"]);
  expect(model.requests.at(-1).last).toContain("cancelled");
});

scenario("an isolated child's clone survives a crash and a prune", async (w) => {
  w.repo("app");
  await interruptChild(w, { request: { isolated: true } });
  expect((await w.helix(["runs", "prune", "--older-than", "0s", "--json"])).json().kept).toEqual(["top"]);
  w.model();
  await w.helix(["resume", "top"]);
  expect(w.git("app", "log", "--branches", "--not", "main", "--format=", "--name-only")).toBe("half");
  expect((await w.helix(["runs", "prune", "--older-than", "0s", "--json"])).json().deleted).toEqual(["top"]);
});

scenario("a child keeps the deny rules of a project that its parent has left", async (w) => {
  w.repo("red", { ".claude/settings.json": { permissions: { deny: ["Bash(touch *)"] } } });
  for (const name of ["red", "app"]) await w.helix(["project", "add", name, w.path(name)]);
  const before = w.model(byTask({
    PARENT: [
      call("switch_project", { project: "red" }),
      calls(["spawn_agent", { task: "CHILD", project: "app", background: true }], ["switch_project", {
        project: "app",
      }]),
      never(),
    ],
    CHILD: never(),
  }));
  await interrupt(w, () => before.requests.length === 4, ["--project", "auto"]);
  const after = w.model(byTask({ PARENT: "done", CHILD: [call("bash", { command: "touch stray" }), "done"] }));
  await w.helix(["resume", "top"]);
  expect(after.requests.findLast(({ task }) => task === "CHILD").last).toContain("Bash(touch *)");
  expect(w.exists("app/stray")).toBe(false);
});

scenario("children are taken up again after the reader of --events has gone", async (w) => {
  const scripts = { PARENT: [call("spawn_agent", { task: "CHILD" }), ({ last }) => last] };
  const model = w.model(byTask({ ...scripts, CHILD: ({ step }) => call("glob", { pattern: `${step}` }) }));
  const run = w.start([...RUN, "--events"]);
  await eventually(() => model.requests.length > 1);
  run.stdout.destroy();
  await run.done;
  expect(w.log("top").at(-1).data.error.code).toBe("output_closed");
  w.model(byTask({ ...scripts, CHILD: "CHILD-DONE" }));
  expect((await w.helix(["resume", "top"])).out).toContain("CHILD-DONE");
});

scenario("a log from a newer format, or a damaged one, is refused and left alone", async (w) => {
  await interruptChild(w);
  const child = w.log("top").find(({ type }) => type === "agent.spawned").data.run;
  expect((await w.helix(["resume", child], { exit: 2 })).err).toContain("Resume its parent");
  for (const path of [LOG, LOG.replace("top", child)]) {
    const sound = w.read(path);
    const cases = [[sound.replaceAll('{"v":1', '{"v":2'), "newer helix"], [`${sound}null\n`, "damaged"]];
    for (const [text, complaint] of cases) {
      w.write({ [path]: text });
      for (const command of [["resume"], ["runs", "show"]]) {
        expect((await w.helix([...command, "top"], { exit: 2 })).err).toContain(complaint);
      }
      expect(w.read(path)).toBe(text);
    }
    w.write({ [path]: sound });
  }
});

const DISK_FAILURES = {
  "the log": { PARENT: [{ ...call("glob", { pattern: "*" }), text: "x".repeat(90_000) }, "done"] },
  "a long result's file": { PARENT: [call("grep", { pattern: "x" }), "done"] },
  "a command's output": {
    PARENT: [call("bash", { command: "cat long long" }), call("grep", { pattern: "x" }), "done"],
  },
  "a child's log": {
    PARENT: [calls(["spawn_agent", { task: "LOUD" }], ["spawn_agent", { task: "STUCK" }]), "done"],
    LOUD: "x".repeat(90_000),
    STUCK: (_, model) => model.mended ? "done" : never(),
  },
};

for (const [what, scripts] of Object.entries(DISK_FAILURES)) {
  scenario(`a disk that cannot take ${what} stops the run, which can be resumed`, async (w) => {
    w.write({ "app/long": `${"x".repeat(399)}\n`.repeat(500) });
    // Whatever the binary unpacks on first use must be there already.
    await w.play([calls(["glob", { pattern: "*" }], ["bash", { command: "true" }])]);
    const model = w.model(byTask(scripts));
    const limited = ["-c", 'ulimit -f 64; exec "$@"', "bash", HELIX, ...RUN, "--json", "--no-snapshot"];
    const { code, json, err } = await w.spawn("bash", limited).done;
    expect(code, err).toBe(1);
    expect(json().error).toEqual({ code: "storage", message: expect.stringContaining("Cannot write") });
    await w.helix(["runs", "show", "top"]);
    model.mended = true;
    expect((await w.helix(["resume", "top"])).out).toBe("done\n");
  });
}
