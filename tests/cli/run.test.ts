import { expect } from "bun:test";
import * as fs from "node:fs";
import { call, eventually, HELIX, httpError, isRunning, KEY, never, scenario, script } from "../support/world.ts";

for (const api of ["chat", "responses", "messages"]) {
  scenario(`a copy of the binary, alone, mends a bug over ${api}`, async (w) => {
    w.repo("app", { "greet.sh": "echo helo\n", "AGENTS.md": "Spell words out." });
    fs.copyFileSync(HELIX, w.path("tmp/helix"));
    const steps = [
      call("glob", { pattern: "*.sh" }),
      call("grep", { pattern: "hel+o" }),
      call("edit_file", { path: "greet.sh", old_string: "helo", new_string: "hello" }),
      call("bash", { command: "sh greet.sh" }),
    ];
    const model = w.model(script(...steps, "Mended."), { api });
    const { code, out, err } = await w.spawn(w.path("tmp/helix"), ["run", "mend it"], {
      env: { PATH: "/usr/bin:/bin" },
    }).done;
    expect([code, out]).toEqual([0, "Mended.\n"]);
    expect(model.requests.at(-1).results).toEqual([
      "greet.sh",
      "greet.sh:1:echo helo",
      "Made 1 replacement in greet.sh:\n1\techo hello",
      "hello",
    ]);
    expect(model.requests[0].system).toContain("Spell words out.");
    expect(err).toMatch(/^Project ctx: 16 chars\n[^]*> bash sh greet.sh\ncompleted: 5 steps, 550 tokens, \$0\.000\d, /);
  });
}

scenario("the printed events are the stored ones, and the last is the outcome", async (w) => {
  w.model(script(call("bash", { command: "env" }), `The key is ${KEY}`));
  const events = (await w.helix(["run", "go", "--events", "--id", "one"])).events();
  expect(events.filter((event) => event.seq)).toEqual(w.log("one"));
  expect(w.log("one").map((event) => event.type)).toEqual(
    [
      "run.started",
      "context.loaded",
      "user.message",
      "model.replied",
      "tool.started",
      "tool.finished",
      "model.replied",
      "run.finished",
    ],
  );
  expect(events.at(-1).data).toEqual({
    run: "one",
    status: "completed",
    text: "The key is [hidden by helix]",
    steps: 2,
    usage: { inputTokens: 200, outputTokens: 20, cachedTokens: 0, costUsd: 0.0003 },
    changed: [],
    changedCount: 0,
  });
  expect(JSON.stringify(w.log("one"))).not.toContain(KEY);
  expect(fs.readdirSync(w.path("app"))).toEqual([]);
});

scenario("a failure prints no answer, and exits 1 in every output mode", async (w) => {
  w.model(httpError(401, "No such key"));
  const plain = await w.helix(["run", "go"], { exit: 1 });
  expect([plain.out, plain.err]).toEqual(["", expect.stringContaining("LAB_KEY")]);
  expect((await w.helix(["run", "go", "--json"], { exit: 1 })).json().error.code).toBe("auth");
  expect((await w.helix(["run", "go", "--events"], { exit: 1 })).events().at(-1).data.status).toBe("failed");
});

scenario("--task-file may be a pipe", async (w) => {
  const model = w.model();
  await w.helix(["run", "--task-file", "/dev/stdin"], { input: "FIRST" });
  await w.spawn("bash", ["-c", '"$0" run --task-file <(echo SECOND)', HELIX]).done;
  expect(model.requests.map((request) => request.last)).toEqual(["FIRST", "SECOND"]);
});

scenario("the task comes from an argument, a file or stdin", async (w) => {
  const model = w.model();
  w.write({ "app/task.txt": Buffer.from("\ufeffcafé\r\nlatte\r\n", "utf16le") });
  await w.helix(["run", "--task-file", "task.txt"]);
  await w.helix(["run", "-"], { input: "piped\n" });
  await w.helix(["run", "explain", "--stdin"], { input: "a log" });
  await w.helix(["run", "--", "--odd task"]);
  expect(model.requests.map((request) => request.task)).toEqual([
    "café\nlatte",
    "piped",
    "explain\n\na log",
    "--odd task",
  ]);
});

scenario("each limit is exit 3, and says which it was", async (w) => {
  const codeOf = async (...flags) => (await w.helix(["run", "go", "--json", ...flags], { exit: 3 })).json().error.code;
  const model = w.model(call("glob", { pattern: "*" }));
  expect(await codeOf("--max-steps", "2")).toBe("max_steps");
  expect(await codeOf("--max-tokens", "220")).toBe("max_tokens");
  expect(await codeOf("--max-cost", "0.0003")).toBe("max_cost");
  expect(model.requests).toHaveLength(6);
  w.model(never());
  expect(await codeOf("--timeout", "0.2s")).toBe("timeout");
});

for (const [signal, code] of [["SIGINT", 130], ["SIGTERM", 143]]) {
  scenario(`${signal} ends the running command, and exits ${code}`, async (w) => {
    w.model(call("bash", { command: "echo $$ > pid; exec sleep 100" }));
    const helix = w.start(["run", "go", "--json"]);
    const pid = await eventually(() => w.exists("app/pid") && w.read("app/pid"));
    helix.kill(signal);
    const result = await helix.done;
    expect([result.code, result.json().status, isRunning(pid)]).toEqual([code, "cancelled", false]);
  });
}

scenario("a slow reader gets the whole answer, and a closed pipe is a failure", async (w) => {
  w.model("y".repeat(400_000));
  const shell = (line) => w.spawn("bash", ["-o", "pipefail", "-c", line, HELIX]).done;
  expect((await shell('"$0" run go | { sleep 0.5; wc -c; }')).out.trim()).toBe("400001");
  const closed = await shell('"$0" run go --events | head -c 10');
  expect([closed.code, closed.err]).toEqual([1, expect.stringContaining("closed the pipe")]);
});

scenario("a terminal gets colour and diffs, and none of a model's control codes", async (w) => {
  const onTerminal = async (env) => {
    w.write({ "app/a.txt": "old\n" });
    let screen = "";
    const closed = Promise.withResolvers();
    const terminal = { data: (_, bytes) => screen += Buffer.from(bytes), exit: closed.resolve };
    Bun.spawn([HELIX, "run", "go"], { cwd: w.path("app"), env: { ...w.env, ...env }, terminal });
    await closed.promise;
    return screen;
  };
  w.model(script(
    call("edit_file", { path: "a.txt", old_string: "old", new_string: "new" }),
    call("bash", { command: "printf '\\033]0;TITLE\\007\\033[2J'; false # \x1b[2J" }),
    "Done\x1b[2J\x1b]52;c;x\x07\x9b2J",
  ));
  const coloured = await onTerminal({});
  expect(coloured).toContain("\x1b[31m  - old");
  expect(coloured).toContain("\x1b[32m  + new");
  for (const code of ["\x1b[2J", "\x1b]", "\x07", "\x9b"]) expect(coloured).not.toContain(code);
  expect(await onTerminal({ NO_COLOR: "1" })).not.toContain("\x1b[0m");
});

scenario("a project's .env and bunfig.toml have no effect", async (w) => {
  w.write({ ".env": "HELIX_MODEL=none/none", "bunfig.toml": 'preload = ["./x.js"]', "x.js": "process.exit(9)" }, "app");
  expect((await w.play([])).body.model).toBe("coder");
});
