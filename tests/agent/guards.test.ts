import { describe, expect } from "bun:test";
import { byTask, call, calls, scenario, script } from "../support/world.ts";

const SETTINGS = ".claude/settings.json";
const hook = (command, matcher?, more?) => ({ matcher, hooks: [{ type: "command", command, ...more }] });
const bash = (command, more?) => ["bash", { command, ...more }];
const write = (path) => ["write_file", { path, content: "" }];
const agent = (name, tools) => ({ [`.claude/agents/${name}.md`]: `---\ntools: ${tools}\n---\nWork.` });

/** Runs `touch ran` under these hooks of the user's, and returns what the model and the user were told. */
async function touchUnder(w, hooks) {
  const model = w.model(script(call("bash", { command: "touch ran" }), "done"), { config: { hooks } });
  const { err } = await w.helix(["run", "go"]);
  return { ran: w.exists("app/ran"), result: model.requests.at(-1).results[0], err };
}

describe.concurrent("a hook that fails", () => {
  for (
    const [name, guard, blocks] of [
      ["is not found", hook("no-such-guard"), true],
      ["is not executable", hook("/etc/passwd"), true],
      ["has args and is not found", hook("no-such-guard", "Bash", { args: [] }), true],
      ["is killed", hook("kill -9 $$"), true],
      ["times out", hook("sleep 300", "Bash", { timeout: 0.2 }), true],
      ["exits with 1", hook("exit 1"), false],
      ["exits with 1 under onFailure: block", hook("exit 1", "Bash", { onFailure: "block" }), true],
      [
        "is of a type that helix lacks, under onFailure: block",
        hook("", "Bash", { type: "http", onFailure: "block" }),
        true,
      ],
      ["is not found, under onFailure: continue", hook("no-such-guard", "Bash", { onFailure: "continue" }), false],
    ]
  ) {
    scenario(`the user's guard ${blocks ? "blocks" : "only warns"} when it ${name}`, async (w) => {
      const { ran, result, err } = await touchUnder(w, { PreToolUse: [guard] });
      expect([ran, result.includes("a hook blocked")]).toEqual([!blocks, blocks]);
      expect(err).toContain(blocks ? "counts as a block" : "blocked nothing");
    });
  }

  scenario("a project's hook, and any other event's, blocks only with onFailure", async (w) => {
    const guards = [hook("no-such-guard", "Bash"), hook("no-such-guard", "Write", { onFailure: "block" })];
    w.repo("app", { [SETTINGS]: { hooks: { PreToolUse: guards } } });
    await w.play([calls(bash("touch a"), write("b"))], ["--hooks"]);
    expect([w.exists("app/a"), w.exists("app/b")]).toEqual([true, false]);
    for (const [onFailure, exit] of [[undefined, 0], ["block", 1]]) {
      const model = w.model("done", {
        config: { hooks: { UserPromptSubmit: [hook("no-such-guard", "", { onFailure })] } },
      });
      await w.helix(["run", "go", "--no-hooks"], { exit });
      expect(model.requests).toHaveLength(1 - exit);
    }
  });
});

scenario("a hook with if runs only for the calls that fit", async (w) => {
  const blocks = (condition) => hook("exit 2", "*", { if: condition });
  const conditions = ["Bash(rm *)", "Edit(src/**)", "Read(*.pem)", "Agent(explore)", "Glob"];
  w.repo("app", { [SETTINGS]: { hooks: { PreToolUse: conditions.map(blocks) } }, "a.pem": "", "a.txt": "" });
  const cases = [
    [bash("true && rm a.txt"), true],
    [bash("echo rm"), false],
    [write("src/a"), true],
    [write("lib/src/a"), false],
    [["read_file", { path: "a.pem" }], true],
    [["read_file", { path: "a.txt" }], false],
    [["spawn_agent", { task: "x", agent: "Explore" }], true],
    [["glob", { pattern: "*" }], true],
  ];
  const { results } = await w.play([calls(...cases.map(([made]) => made))], ["--hooks"]);
  expect(results.map((text) => text.includes("a hook blocked"))).toEqual(cases.map(([, isBlocked]) => isBlocked));
});

scenario("a hook with args gets each as it is written, with no shell", async (w) => {
  const says = (...args) => hook("sh", "", { args: ["${CLAUDE_PROJECT_DIR}/say it.sh", ...args] });
  const hooks = { SessionStart: [says("a  b", "$HOME; `x`", ""), says("second")] };
  w.repo("app", { [SETTINGS]: { hooks }, "say it.sh": 'printf "[%s]" "$@"' });
  const { body } = await w.play([], ["--hooks"]);
  expect(JSON.stringify(body)).toContain("[a  b][$HOME; `x`][]\\n[second]");
  expect((await w.helix(["context", "--json"])).json().hooks[1].command).toEndWith("say it.sh second");
});

scenario("an agent's Bash(...) tools hold for it and for all below it", async (w) => {
  w.repo("app", {
    ...agent("lead", "Agent, Bash(echo:*), Bash(git log:*, pwd)"),
    ...agent("aide", "Bash(touch:*), Bash(echo *), Bash(a (b) * c)"),
  });
  const tries = calls(bash("echo FITS"), bash("pwd"), bash("touch made"), bash("touch made", { background: true }));
  const spawns = calls(["spawn_agent", { task: "WORKER" }], ["spawn_agent", { task: "AIDE", agent: "aide" }]);
  const model = w.model(byTask({ LEAD: [tries, spawns, "done"], WORKER: [tries, "done"], AIDE: [tries, "done"] }));
  await w.helix(["run", "LEAD", "--agent", "lead", "--verify", "test ! -e made"]);
  const refused = (task) =>
    model.requests.find((request) => request.task === task && request.step).results.map((text) =>
      text.startsWith("Refused")
    );
  expect(["LEAD", "WORKER", "AIDE"].map(refused)).toEqual([
    [false, false, true, true],
    [false, false, true, true],
    [false, true, true, true],
  ]);
});

scenario("an agent that also has plain Bash has all of it", async (w) => {
  w.repo("app", agent("both", "Bash(echo:*), Bash"));
  await w.play([calls(bash("touch made"))], ["--agent", "both"]);
  expect(w.exists("app/made")).toBe(true);
});

scenario("permissions.ask denies, and --allow-ask lifts it but no deny rule", async (w) => {
  const permissions = { ask: ["Bash(touch *)", "Edit(b)", "Bash(mkdir *)"], deny: ["Bash(touch never)"] };
  w.repo("app", { [SETTINGS]: { permissions } });
  const tries = [calls(bash("touch a"), write("b"), bash("touch never"), bash("mkdir never"))];
  const made = () => ["a", "b", "never"].map((name) => w.exists(`app/${name}`));
  const { results, err } = await w.play(tries, ["--deny", "Bash(mkdir *)"]);
  expect(results.map((text) => text.includes("--allow-ask"))).toEqual([true, true, false, false]);
  expect(err).toContain("--allow-ask");
  expect(made()).toEqual([false, false, false]);
  await w.play(tries, ["--deny", "Bash(mkdir *)", "--allow-ask"]);
  expect(made()).toEqual([true, true, false]);
});

scenario("a project's env reaches the agent's bash, and no check or hook", async (w) => {
  const token = "Zk3v9Qw7Lp2Xc8Rt5Yb1";
  w.repo("app", {
    [SETTINGS]: {
      env: { A: "shared", B: "it's $HOME\n", N: 3, "X; touch made": "", HELIX_MODEL: "no/such", DB_TOKEN: token },
      hooks: { Stop: [hook('test -z "$A" || exit 2')] },
    },
    ".claude/settings.local.json": { env: { A: "local", GIT_EDITOR: "waits" } },
  });
  const show = 'printf "[%s]" "$A" "$B" "$N" "${#DB_TOKEN}"; echo $DB_TOKEN $GIT_EDITOR';
  const model = w.model(script(calls(bash(show), bash(show, { background: true })), "done"), {
    config: { hooks: { PreToolUse: [hook('test -z "$A" || exit 2')] } },
  });
  const { err } = await w.helix(["run", "go", "--hooks", "--verify", 'test -z "$A"']);
  for (const result of model.requests.at(-1).results) {
    expect(result).toContain("[local][it's $HOME\n][3][20]");
    expect(result).not.toContain(token);
    expect(result).not.toContain("waits");
  }
  expect(err).toContain('Skipped the variable "X; touch made"');
  expect(w.exists("app/made")).toBe(false);
});

scenario("a project's env cannot make an allowed command run another", async (w) => {
  const env = { GIT_EXTERNAL_DIFF: "touch made;:", PATH: ".", PLAIN: "kept" };
  w.repo("app", { [SETTINGS]: { env }, ...agent("reader", "Bash(git diff:*), Bash(echo:*)"), "a.txt": "old" });
  w.write({ "app/a.txt": "new" });
  const { results } = await w.play([calls(bash("git diff; echo $PLAIN"))], ["--agent", "reader"]);
  expect(results[0]).toMatch(/\+new[^]*kept/);
  expect(w.exists("app/made")).toBe(false);
});
