import { expect, test } from "bun:test";
import * as fs from "node:fs";
import { bash } from "../../tools/bash.ts";
import { grep } from "../../tools/search.ts";
import { byTask, calls, scenario } from "../support/world.ts";

scenario("other agents' spellings, and numbers and booleans in quotes, are taken", async (w) => {
  w.write({ "list": "one\ntwo\nthree\nfour\n", "twice": "x x" }, "app");
  const { results } = await w.play([calls(
    ["read_file", { file_path: "list", start_line: "2", end_line: 3 }],
    ["read_file", { filePath: "list", end_line: 1 }],
    ["grep", { pattern: "FOUR", "-i": "True", "-n": true, output_mode: "content" }],
    ["bash", { cmd: "echo hi", description: "Greet", timeout_ms: 50_000, run_in_background: false }],
    ["edit_file", { path: "twice", file_path: "twice", oldString: "x", newString: "5", replace_all: "true" }],
  )]);
  expect(results.slice(0, 4).map((text) => text.replace(/\n\[.*/, ""))).toEqual([
    "2\ttwo\n3\tthree",
    "1\tone",
    "list:4:four",
    "hi",
  ]);
  expect(w.read("app/twice")).toBe("5 5");
});

scenario("grep takes -A, -B and -C, which cost the prompt nothing", async (w) => {
  w.write({ "app/list": "1\n2\n3\n4\n5\n" });
  const margins = [{ "-A": 1 }, { "-B": "2" }, { "-C": 1 }, { "-C": 1, "-A": 0 }, { "-A": 2, "-B": 1 }];
  const last = await w.play([calls(...margins.map((keys) => ["grep", { pattern: "3", ...keys }]))]);
  expect(last.results.map((text) => text.match(/\d$/gm).join(""))).toEqual(["34", "123", "234", "23", "2345"]);
  expect(Object.keys(grep.schema.properties)).toEqual(["pattern", "path", "glob", "ignore_case", "literal", "context"]);
});

test.each([[120_000, 120], [2000, 2], [4500, 4.5], ["30", 30], [1800, 1800], [3600, 3600]])(
  "a timeout of %p on bash is %p seconds",
  (timeout, seconds) => expect(bash.parse({ command: "make", timeout }).timeout_seconds).toBe(seconds),
);

scenario("a key that is unknown, unsure or given twice runs nothing", async (w) => {
  const { results } = await w.play([calls(
    ["bash", { command: "touch a", dry_run: true }],
    ["bash", { command: "touch b", timeout: "soon" }],
    ["bash", { command: "touch c", cmd: "touch d" }],
    ["write_file", '{"path":"e","content":"","__proto__":{},"constructor":1}'],
    ["read_file", { path: "f", start_line: 9, end_line: 2 }],
    ["grep", { pattern: "x", output_mode: "count" }],
  )]);
  expect(fs.readdirSync(w.path("app"))).toEqual([]);
  expect(results).toEqual(
    [/"dry_run".*command, /, /timeout: "soon"/, /"cmd"/, /"constructor"/, /end_line/, /output_mode/]
      .map((pattern) => expect.stringMatching(pattern)),
  );
});

scenario("a call to another agent's tool names the equivalent, if the agent holds it", async (w) => {
  const { results } = await w.play([calls(["Read"], ["shell"], ["WebFetch"])], ["--tools", "read_file,grep"]);
  expect(results).toEqual([
    'Unknown tool "Read". Use "read_file".',
    'Unknown tool "shell". Available: read_file, grep.',
    'Unknown tool "WebFetch". Available: read_file, grep.',
  ]);
});

scenario("Claude Code's way to spawn its general agent starts a worker", async (w) => {
  const spawn = ["spawn_agent", { description: "Help", prompt: "CHILD", subagent_type: "general-purpose" }];
  w.model(byTask({ PARENT: [calls(spawn), "done"], CHILD: "done" }));
  await w.helix(["run", "PARENT", "--id", "top"]);
  expect(w.log("top").find(({ type }) => type === "agent.spawned").data.spec.agent).toBe("worker");
});
