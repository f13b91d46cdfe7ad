// `helix acp` with the SDK's own clients, chiefly that of version 2. What the versions share is tested in acp.test.ts.
import * as v1 from "@agentclientprotocol/sdk";
import * as v2 from "@agentclientprotocol/sdk/experimental/v2";
import schema from "@agentclientprotocol/sdk/schema/v2/schema.json" with { type: "json" };
import { Validator } from "@cfworker/json-schema";
import { expect } from "bun:test";
import { testServer } from "../support/mcp.ts";
import { startRpc } from "../support/rpc.ts";
import {
  byTask,
  call,
  calls,
  eventually,
  httpError,
  inOrder,
  jsonLines,
  KEY,
  scenario,
  script,
} from "../support/world.ts";

const notifications = new Validator({ $defs: schema.$defs, $ref: "#/$defs/UpdateSessionNotification" }, "2020-12");
const INFO = { name: "test", version: "1" };

function connect(w, sdk, flags = []) {
  const process = w.start(["acp", ...flags], { cwd: "." });
  const input = new ReadableStream({
    start: (lines) => process.stdout.on("data", (text) => lines.enqueue(Buffer.from(text))),
  });
  const output = new WritableStream({ write: (bytes) => void process.stdin.write(bytes) });
  const heard = [];
  const { agent } = sdk.client(INFO).onNotification("session/update", ({ params }) => void heard.push(params.update))
    .connect(sdk.ndJsonStream(output, input));
  return { process, heard, request: (...args) => agent.request(...args), notify: (...args) => agent.notify(...args) };
}

async function editor(w, flags) {
  const peer = connect(w, v2, flags);
  expect((await peer.request("initialize", { protocolVersion: 2, info: INFO })).protocolVersion).toBe(2);
  // These are read as they were sent, since the SDK would mend some faults.
  const updates = (kind) => {
    const sent = jsonLines(peer.process.out).filter(({ method }) => method).map(({ params }) => params);
    expect(sent.filter((params) => !notifications.validate(params).valid)).toEqual([]);
    return sent.map(({ update }) => update).filter(({ sessionUpdate }) => !kind || sessionUpdate === kind);
  };
  const idle = () => peer.heard.filter(({ state }) => state === "idle");
  return {
    ...peer,
    updates,
    open: async (more) => (await peer.request("session/new", { cwd: w.path("app"), ...more })).sessionId,
    resume: (sessionId, more) => peer.request("session/resume", { sessionId, cwd: w.path("app"), ...more }),
    prompt: (sessionId, text, more) =>
      peer.request("session/prompt", { sessionId, prompt: [{ type: "text", text }], ...more }),
    ending: (index = 0) => eventually(() => idle()[index], `ending ${index}`),
    states: () => updates("state_update").map(({ state, stopReason }) => stopReason ?? state),
    calls: () =>
      Object.values(Object.groupBy(updates("tool_call_update"), ({ toolCallId }) => toolCallId))
        .map((parts) => Object.assign(...parts)),
    /** Each message as it stands after its updates. */
    messages: () => {
      const texts = {};
      for (const { messageId, content } of updates().filter(({ messageId }) => messageId)) {
        texts[messageId] = Array.isArray(content) ? content[0]?.text ?? "" : texts[messageId] + content.text;
      }
      return texts;
    },
  };
}

scenario("a prompt is answered before its turn ends, which streams messages and patches with no secret", async (w) => {
  w.write({ "app/a.txt": `old wörds\n${KEY}\n` });
  const released = Promise.withResolvers();
  const edits = calls(
    ["edit_file", { path: "a.txt", old_string: "old", new_string: "new" }],
    ["write_file", { path: "b.txt", content: "made\n" }],
  );
  w.model(script(() => released.promise.then(() => edits), { reasoning: "Hmm.", text: "All done." }));
  const zed = await editor(w);
  const { messageId } = await zed.prompt(await zed.open(), "go");
  expect([zed.messages(), zed.states()]).toEqual([{ [messageId]: "go" }, ["running"]]);
  released.resolve();
  await zed.ending();
  expect([Object.values(zed.messages()), zed.states()]).toEqual([["go", "Hmm.", "All done."], ["running", "end_turn"]]);
  const [a, b] = [w.path("app/a.txt"), w.path("app/b.txt")];
  expect(zed.calls().map(({ status, content: [{ changes, patch }] }) => [status, changes, patch.text])).toEqual([
    [
      "completed",
      [{ operation: "modify", path: a }],
      `diff --git ${a} ${a}\n--- ${a}\n+++ ${a}\n@@ -1,2 +1,2 @@\n-old wörds\n+new wörds\n [hidden by helix]\n`,
    ],
    [
      "completed",
      [{ operation: "add", path: b }],
      `diff --git ${b} ${b}\nnew file mode 100644\n--- /dev/null\n+++ ${b}\n@@ -0,0 +1,1 @@\n+made\n`,
    ],
  ]);
});

scenario("a prompt steers a turn, one after a cancel waits for its end, and a close ends the turn first", async (w) => {
  w.model(() => call("bash", { command: "echo >> began; sleep 100" }));
  const zed = await editor(w);
  const sessionId = await zed.open();
  const began = (count) => eventually(() => w.exists("app/began") && w.read("app/began").length === count);
  await zed.prompt(sessionId, "one");
  await began(1);
  await zed.prompt(sessionId, "two");
  zed.notify("session/cancel", { sessionId });
  await zed.prompt(sessionId, "three");
  await began(2);
  await zed.request("session/close", { sessionId });
  expect(zed.states()).toEqual(["running", "cancelled", "running", "cancelled"]);
  expect(Object.values(zed.messages())).toEqual(["one", "two", "three"]);
  expect(zed.calls().filter(({ status }) => status === "in_progress")).toEqual([]);
  expect(await zed.request("session/close", { sessionId })).toEqual({});
  await expect(zed.prompt(sessionId, "four")).rejects.toMatchObject({ code: -32002, data: { sessionId } });
});

scenario("a limit and a failure end the turn in its last update", async (w) => {
  w.model(byTask({ LOOP: call("glob", { pattern: "*" }), FAIL: httpError(401, "No such key") }));
  const zed = await editor(w, ["--max-steps", "1"]);
  await zed.prompt(await zed.open(), "LOOP");
  expect((await zed.ending(0)).stopReason).toBe("max_turn_requests");
  expect(zed.updates("notice").at(-1).title).toContain("--max-steps");
  await zed.prompt(await zed.open(), "FAIL");
  expect(await zed.ending(1)).toMatchObject({
    stopReason: "error",
    error: { code: -32603, message: expect.stringContaining("No such key"), data: { code: "auth" } },
  });
  expect(zed.states()).toEqual(["running", "max_turn_requests", "running", "error"]);
});

scenario("a new process replays the same messages, and does not act twice on a prompt's key", async (w) => {
  const model = w.model(inOrder(call("write_file", { path: "a", content: "a" }), "first", "second", "third"));
  const zed = await editor(w);
  const sessionId = await zed.open();
  const [first, again] = await Promise.all([1, 2].map(() => zed.prompt(sessionId, "ONE", { idempotencyKey: "k" })));
  expect(again).toEqual(first);
  await zed.ending(0);
  await zed.prompt(sessionId, "TWO");
  await zed.ending(1);
  zed.process.stdin.end();
  expect((await zed.process.done).code).toBe(0);

  const later = await editor(w);
  expect((await later.request("session/list", {})).sessions).toMatchObject([{ sessionId, title: "ONE" }]);
  await expect(later.resume(sessionId, { replayFrom: { type: "_middle" } })).rejects.toMatchObject({ code: -32602 });
  await expect(later.resume("none")).rejects.toMatchObject({ code: -32002 });
  await later.resume(sessionId);
  expect(later.updates()).toEqual([{ sessionUpdate: "state_update", state: "idle" }]);
  await later.resume(sessionId, { replayFrom: { type: "start" } });
  expect(later.messages()).toEqual(zed.messages());
  expect(later.calls()).toMatchObject([{ status: "completed", content: [{ changes: [{ path: w.path("app/a") }] }] }]);
  expect(later.updates().slice(-2).map(({ sessionUpdate }) => sessionUpdate)).toEqual([
    "replay_complete",
    "state_update",
  ]);
  expect(await later.prompt(sessionId, "ONE", { idempotencyKey: "k" })).toEqual(first);
  await later.prompt(sessionId, "THREE");
  await later.ending(2);
  expect(Object.values(later.messages())).toEqual(["ONE", "first", "TWO", "second", "THREE", "third"]);
  expect(model.requests).toHaveLength(4);
});

scenario("a session has skills and the editor's MCP servers, and refuses what it cannot take", async (w) => {
  w.write({ "app/.claude/skills/release/SKILL.md": "---\ndescription: Cuts a release.\n---\nSKILL-BODY" });
  const model = w.model();
  const zed = await editor(w);
  const mcpServers = [{ type: "stdio", name: "db", ...testServer() }];
  const { sessionId, availableCommands } = await zed.request("session/new", { cwd: w.path("app"), mcpServers });
  expect(availableCommands).toMatchObject([{ type: "command", name: "release", input: { type: "text" } }]);
  for (const prompt of [[{ type: "_hologram" }], [{ type: "text", text: " " }]]) {
    await expect(zed.request("session/prompt", { sessionId, prompt })).rejects.toMatchObject({ code: -32602 });
  }
  await expect(zed.open({ mcpServers: [{ type: "sse", headers: 7 }] })).rejects.toThrow('"sse" is neither');
  await zed.prompt(sessionId, "/release");
  await zed.ending();
  expect(model.requests).toMatchObject([{ tools: expect.arrayContaining(["mcp__db__ping"]) }]);
});

scenario("an editor gets the latest version that both speak", async (w) => {
  w.model(script("hello"));
  const hellos = [{ protocolVersion: 3, info: INFO }, { protocolVersion: 2 }, { protocolVersion: 0 }];
  const answers = await Promise.all(hellos.map((hello) => startRpc(w, ["acp"]).request("initialize", hello)));
  expect(answers.map(({ result }) => result.protocolVersion)).toEqual([2, 1, 1]);

  const { request, heard } = connect(w, v1);
  expect((await request("initialize", { protocolVersion: 1 })).protocolVersion).toBe(1);
  const { sessionId } = await request("session/new", { cwd: w.path("app"), mcpServers: [] });
  expect(await request("session/prompt", { sessionId, prompt: [{ type: "text", text: "go" }] }))
    .toEqual({ stopReason: "end_turn" });
  expect(heard.map(({ content }) => content?.text).join("")).toEndWith("hello");
});
