import { expect } from "bun:test";
import * as fs from "node:fs";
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

scenario("a key that is unknown, unsure or given twice runs nothing", async (w) => {
  const { results } = await w.play([calls(
    ["bash", { command: "touch a", dry_run: true }],
    ["bash", { command: "touch b", timeout: 5000 }],
    ["bash", { command: "touch c", cmd: "touch d" }],
    ["write_file", '{"path":"e","content":"","__proto__":{},"constructor":1}'],
    ["read_file", { path: "f", start_line: 9, end_line: 2 }],
    ["grep", { pattern: "x", output_mode: "count" }],
  )]);
  expect(fs.readdirSync(w.path("app"))).toEqual([]);
  expect(results).toEqual(
    [/"dry_run".*command, /, /"timeout".*timeout_seconds/, /"cmd"/, /"constructor"/, /end_line/, /output_mode/]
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
