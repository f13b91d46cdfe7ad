import { expect } from "bun:test";
import { byTask, call, calls, eventually, isRunning, jsonLines, scenario, script } from "../support/world.ts";

const SETTINGS = ".claude/settings.json";
const hook = (command, matcher?, more?) => ({ matcher, hooks: [{ type: "command", command, ...more }] });
const prints = (json) => `echo '${JSON.stringify(json)}'`;
const bash = (command) => ["bash", { command }];
const write = (path, content = "") => ["write_file", { path, content }];
const keepInput = (w) => `cat /dev/stdin >> ${w.path("app/inputs")}`;
const inputs = (w) => jsonLines(w.read("app/inputs"));

scenario("a project's hooks need consent and a shell, and the user's need neither", async (w) => {
  w.repo("app", { [SETTINGS]: { hooks: { SessionStart: [hook("echo PROJECT-$((1 + 1))")] } } });
  const hooks = { SessionStart: [hook("echo USER-$((1 + 1))")] };
  const ran = async (...flags) => {
    const model = w.model("done", { config: { hooks } });
    const { err } = await w.helix(["run", "go", ...flags]);
    const sent = JSON.stringify(model.requests[0].body);
    expect(sent).toContain("USER-2");
    expect(err.includes("Skipped the SessionStart hooks")).toBe(!sent.includes("PROJECT-2"));
    return sent.includes("PROJECT-2");
  };
  expect([await ran("--trust"), await ran("--hooks"), await ran("--hooks", "--read-only")]).toEqual([
    false,
    true,
    false,
  ]);
  await w.helix(["trust"]);
  expect(await ran()).toBe(false);
  await w.helix(["trust", "--hooks", w.dir]);
  expect(await ran()).toBe(true);
  await w.helix(["trust", "--remove", "--hooks"], { exit: 1 });
  const left = (await w.helix(["trust", "--remove", "--hooks", "--json", w.dir])).json();
  expect([left.trusted, left.hooks, await ran()]).toEqual([true, false, false]);
});

scenario("each way to block a call stops it, and any other ending only warns", async (w) => {
  const decides = (fields) => prints({ hookSpecificOutput: fields });
  const endings = {
    exit: ["echo WHY >&2; exit 2", false],
    deny: [decides({ permissionDecision: "deny", permissionDecisionReason: "WHY" }), false],
    ask: [decides({ permissionDecision: "ask", permissionDecisionReason: "WHY" }), false],
    updated: [decides({ permissionDecision: "allow", updatedInput: { command: "WHY" } }), false],
    old: [prints({ decision: "block", reason: "WHY" }), false],
    allow: [decides({ permissionDecision: "allow" }), true],
    broken: ["exit 1", true],
    noisy: [`echo hello; ${decides({ permissionDecision: "deny" })}`, true],
    slow: ["sleep 300 & echo $! > sleeper; wait", true],
  };
  const guards = Object.entries(endings).map(([name, [command]]) =>
    hook(`if grep -q 'touch ${name}'; then ${command}; fi`, "Bash", name === "slow" ? { timeout: 2 } : {})
  );
  w.repo("app", { [SETTINGS]: { hooks: { PreToolUse: guards } } });
  const { results, err } = await w.play([calls(...Object.keys(endings).map((name) => bash(`touch ${name}`)))], [
    "--hooks",
  ]);
  Object.entries(endings).forEach(([name, [, runs]], at) => {
    expect([name, w.exists(`app/${name}`), results[at].includes("WHY")]).toEqual([name, runs, !runs]);
  });
  for (const warning of ["exited with 1", "not valid JSON", "stopped after 2s"]) expect(err).toContain(warning);
  await eventually(() => !isRunning(w.read("app/sleeper")));
});

scenario("a hook's input has Claude Code's names, whatever spelling the model used", async (w) => {
  const hooks = {
    PreToolUse: [hook(keepInput(w), "^(Wr|Ba)"), hook(keepInput(w), "Write")],
    PostToolUse: [hook(keepInput(w), "Bash")],
  };
  w.model(
    script(calls(["write_file", { filePath: "a", content: "x" }], ["bash", { cmd: "echo hi" }], bash("false")), "done"),
    {
      config: { hooks },
    },
  );
  await w.helix(["run", "go", "--id", "top"]);
  const common = { session_id: "top", cwd: w.path("app") };
  expect(inputs(w)).toMatchObject([
    {
      ...common,
      hook_event_name: "PreToolUse",
      tool_name: "Write",
      tool_input: { file_path: w.path("app/a"), content: "x" },
    },
    { tool_name: "Bash", tool_input: { command: "echo hi" } },
    { hook_event_name: "PostToolUse", tool_response: { stdout: "hi" } },
    { hook_event_name: "PreToolUse", tool_input: { command: "false" } },
  ]);
});

scenario("a blocked prompt never reaches the model, and the next message takes its place", async (w) => {
  const hooks = { UserPromptSubmit: [hook("! grep -q SECRET || exit 2")], SessionStart: [hook("echo HELLO")] };
  const model = w.model("done", { config: { hooks } });
  const blocked = async (...args) =>
    expect((await w.helix([...args, "--json"], { exit: 1 })).json()).toMatchObject({
      text: "",
      error: { code: "hook_blocked" },
    });
  await blocked("run", "SECRET one", "--id", "top");
  await blocked("resume", "top");
  await w.helix(["resume", "top", "first"]);
  await blocked("resume", "top", "SECRET two");
  await blocked("resume", "top");
  await w.helix(["resume", "top", "second"]);
  const sent = JSON.stringify(model.requests.at(-1).body.messages);
  expect([model.requests.length, sent.match(/SECRET|first\b"|second"|HELLO/g)]).toEqual([2, [
    'first"',
    "HELLO",
    'second"',
  ]]);
});

scenario("continue: false ends the run with the call's result stored, so a resume repeats nothing", async (w) => {
  const hooks = { PostToolUse: [hook(prints({ continue: false, stopReason: "Enough." }), "Write")] };
  const model = w.model(script(calls(write("a"), bash("touch b")), "done"), { config: { hooks } });
  const { error } = (await w.helix(["run", "go", "--id", "top", "--json"], { exit: 1 })).json();
  expect([error.code, error.message.includes("Enough."), w.exists("app/b")]).toEqual(["hook_blocked", true, false]);
  await w.helix(["resume", "top"]);
  expect([model.requests.at(-1).results[0], w.exists("app/b")]).toEqual(["Wrote 0 bytes to a.", true]);
});

scenario("Stop and SubagentStop send an answer back, and the third block fails that agent", async (w) => {
  const refuse = `${keepInput(w)}; echo MORE >&2; exit 2`;
  const hooks = {
    SubagentStop: [hook(refuse, "worker")],
    Stop: [hook(`grep -q 'active":true' || { echo AGAIN >&2; exit 2; }`)],
  };
  const model = w.model(byTask({ PARENT: [call("spawn_agent", { task: "CHILD" }), "early", "final"], CHILD: "done" }), {
    config: { hooks },
  });
  expect((await w.helix(["run", "PARENT"])).out).toBe("final\n");
  expect(inputs(w).map((input) => input.stop_hook_active)).toEqual([false, true, true]);
  expect(model.requests.at(-1).results[0]).toContain("hook_blocked");
  expect(model.requests.at(-1).last).toContain("AGAIN");
});

scenario("hooks stay as they were read for the whole turn, for every sub-agent in the project", async (w) => {
  const guard = (word) => ({ hooks: { PreToolUse: [hook(`echo ${word} >&2; exit 2`, "Read")] } });
  w.repo("app", { [SETTINGS]: guard("OUTER"), [`pkg/${SETTINGS}`]: guard("INNER"), "pkg/a": "x" });
  const read = call("read_file", { path: "a" });
  const spawn = (task, more) => ["spawn_agent", { task, project: "pkg", ...more }];
  const model = w.model(byTask({
    PARENT: [
      calls(write(SETTINGS, "{}"), write(`pkg/${SETTINGS}`, "{}"), bash("git commit -qam Unguard")),
      calls(spawn("CHILD", { agent: "explore" }), spawn("CHILD", { isolated: true })),
      "done",
    ],
    CHILD: [read, "done"],
  }));
  await w.helix(["run", "PARENT", "--hooks"]);
  const results = model.requests.filter(({ task, step }) => task.includes("CHILD") && step).map(({ last }) => last);
  expect(results).toEqual(Array(2).fill(expect.stringContaining("INNER\nOUTER")));
});

scenario("helix context lists every hook, and one that is invalid costs no other", async (w) => {
  const hooks = {
    PreToolUse: [hook("a", "Bash"), hook("b", "("), { command: "c" }, hook("d", "Bash", { async: true })],
    Notification: [hook("e")],
    PostToolUse: [hook("f", "Write|edit|WebFetch", { timeout: "5" })],
  };
  w.repo("app", { [SETTINGS]: `\ufeff// Ours\r\n${JSON.stringify({ hooks })}\r\n` });
  const listed = async () => (await w.helix(["context", "--hooks", "--json"])).json();
  const { hooks: rows, warnings } = await listed();
  expect(rows.map(({ status }) => status)).toEqual(["enabled", "skipped", "skipped", "skipped", "skipped", "enabled"]);
  expect(warnings).toHaveLength(5);
  expect(warnings.at(-1)).toContain("no tool matches edit in");
  w.write({ "app/.claude/settings.local.json": { disableAllHooks: true } });
  expect((await listed()).hooks[0].reason).toContain("disableAllHooks");
});

scenario("the arguments of the user's hooks are not stored", async (w) => {
  w.model("done", { config: { hooks: { Stop: [hook("TOKEN=hunter2hunter2 false --token hunter2hunter2")] } } });
  expect((await w.helix(["run", "go", "--id", "top"])).err).toContain("Stop hook `false`");
  expect(JSON.stringify(w.log("top"))).not.toContain("hunter2");
});
