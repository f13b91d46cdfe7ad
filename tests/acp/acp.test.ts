import schema from "@agentclientprotocol/sdk/schema/v1/schema.json" with { type: "json" };
import { Validator } from "@cfworker/json-schema";
import { expect } from "bun:test";
import { testServer } from "../support/mcp.ts";
import { errorsFor, MALFORMED_LINES, startRpc } from "../support/rpc.ts";
import {
  byTask,
  call,
  calls,
  eventually,
  httpError,
  inOrder,
  isRunning,
  KEY,
  scenario,
  script,
} from "../support/world.ts";

const notifications = new Validator({ $defs: schema.$defs, $ref: "#/$defs/SessionNotification" }, "2020-12");

/** Starts `helix acp` as an editor would. Every update that a test looks at is held against the protocol's schema. */
async function editor(w, flags = [], clientCapabilities = {}) {
  const peer = startRpc(w, ["acp", ...flags]);
  await peer.request("initialize", { protocolVersion: 1, clientCapabilities });
  const updates = (...kinds) => {
    const sent = peer.messages().filter(({ method }) => method === "session/update").map(({ params }) => params);
    expect(sent.filter((params) => !notifications.validate(params).valid)).toEqual([]);
    return sent.map(({ update }) => update).filter(({ sessionUpdate }) => kinds.includes(sessionUpdate));
  };
  const place = (more) => ({ cwd: w.path("app"), mcpServers: [], ...more });
  return {
    ...peer,
    updates,
    open: async (more) => (await peer.request("session/new", place(more))).result.sessionId,
    load: (sessionId, more) => peer.request("session/load", place({ sessionId, ...more })),
    prompt: async (sessionId, text, ...blocks) => {
      const { result, error } = await peer.request("session/prompt", {
        sessionId,
        prompt: [{ type: "text", text }, ...blocks],
      });
      return result?.stopReason ?? error;
    },
    text: (kind = "agent_message_chunk") => updates(kind).map(({ content }) => content.text).join(""),
    calls: () =>
      Object.values(Object.groupBy(updates("tool_call", "tool_call_update"), ({ toolCallId }) => toolCallId))
        .map((parts) => Object.assign(...parts)),
  };
}

scenario("a turn streams reasoning, text and calls, with diffs of whole files and no secret", async (w) => {
  w.write({ "app/a.txt": `old words\n${KEY}\n`, "app/b.txt": "before\n" });
  w.model(script(
    calls(
      ["read_file", { path: "a.txt" }],
      ["grep", { pattern: "old" }],
      ["edit_file", { path: "a.txt", old_string: "old", new_string: "new" }],
      ["write_file", { path: "b.txt", content: "after\n" }],
      ["write_file", { path: "c.txt", content: "made\n" }],
      ["bash", { command: "echo '```'; false" }],
    ),
    { reasoning: `Thinking of ${KEY}.`, text: "All done." },
  ));
  const zed = await editor(w, ["--verify", "test -f c.txt"]);
  expect(await zed.prompt(await zed.open(), "go")).toBe("end_turn");
  expect(zed.text("agent_thought_chunk")).toBe("Thinking of [hidden by helix].");
  expect(zed.text()).toEndWith("All done.");
  const shown = zed.calls();
  expect(shown.map(({ kind, status, title }) => `${kind} ${status} ${title.split(" ")[0]}`)).toEqual([
    "read completed read_file",
    "search completed grep",
    "edit completed edit_file",
    "edit completed write_file",
    "edit completed write_file",
    "execute failed bash",
    "execute completed verify",
  ]);
  expect(shown.slice(2, 5).map(({ content: [{ path, oldText, newText }] }) => [path, oldText, newText])).toEqual([
    [w.path("app/a.txt"), "old words\n[hidden by helix]\n", "new words\n[hidden by helix]\n"],
    [w.path("app/b.txt"), "before\n", "after\n"],
    [w.path("app/c.txt"), null, "made\n"],
  ]);
  expect(shown[5].content[0].content.text).toStartWith("````\n```");
});

scenario("a cancel ends the open call, also when it comes with the prompt, and the session goes on", async (w) => {
  let isWanted = false;
  w.model(() => isWanted ? "answer" : call("bash", { command: "touch began; sleep 100" }));
  const zed = await editor(w);
  const sessionId = await zed.open();
  for (const moment of [() => true, () => w.exists("app/began")]) {
    const turn = zed.prompt(sessionId, "wait");
    if (!moment()) await eventually(moment);
    zed.notify("session/cancel", { sessionId });
    expect(await turn).toBe("cancelled");
  }
  expect(zed.calls().map(({ status }) => status)).toEqual(["failed"]);
  isWanted = true;
  expect(await zed.prompt(sessionId, "again")).toBe("end_turn");
});

scenario("a prompt that comes right behind a cancel begins a new turn", async (w) => {
  w.model(inOrder(call("bash", { command: "touch began; sleep 100" }), "answer"));
  const zed = await editor(w);
  const sessionId = await zed.open();
  const first = zed.prompt(sessionId, "wait");
  await eventually(() => w.exists("app/began"));
  zed.process.stdin.cork();
  zed.notify("session/cancel", { sessionId });
  const second = zed.prompt(sessionId, "again");
  zed.process.stdin.uncork();
  expect([await first, await second]).toEqual(["cancelled", "end_turn"]);
});

scenario("a sub-agent's steps show in its call, and its words are not the answer", async (w) => {
  w.model(byTask({
    CHILD: [call("glob", { pattern: "*" }), "CHILD-WORDS"],
    TOP: [call("spawn_agent", { task: "CHILD" }), "Done."],
  }));
  const zed = await editor(w, ["--sandbox", "off"]);
  await zed.prompt(await zed.open(), "TOP");
  expect([zed.text(), zed.calls().map(({ title }) => title)]).toEqual(["Done.", ["spawn_agent CHILD"]]);
  expect(JSON.stringify(zed.updates("tool_call_update")[0].content)).toContain("glob *");
});

scenario("two prompts at once are one run, and both get its end", async (w) => {
  const model = w.model();
  const zed = await editor(w);
  const sessionId = await zed.open();
  expect(await Promise.all(["ONE", "TWO"].map((text) => zed.prompt(sessionId, text)))).toEqual([
    "end_turn",
    "end_turn",
  ]);
  expect(model.requests.at(-1).text).toMatch(/ONE[^]*TWO/);
  zed.process.kill("SIGTERM");
  expect((await zed.process.done).code).toBe(143);
});

scenario("a limit has its stop reason, and a failure is an error", async (w) => {
  w.model(byTask({ LOOP: call("glob", { pattern: "*" }), FAIL: httpError(401, "No such key") }));
  const zed = await editor(w, ["--max-steps", "1"], { session: { notices: {} } });
  expect(await zed.prompt(await zed.open(), "LOOP")).toBe("max_turn_requests");
  expect(zed.updates("notice").at(-1).title).toContain("--max-steps");
  expect(await zed.prompt(await zed.open(), "FAIL"))
    .toEqual({ code: -32603, message: expect.stringContaining("No such key"), data: { code: "auth" } });
});

scenario("a run from the command line is listed, loaded, continued within the flags, and handed back", async (w) => {
  w.write({ "app/a.txt": "old" });
  const edit = call("edit_file", { path: "a.txt", old_string: "old", new_string: "new" });
  const model = w.model(inOrder(edit, { reasoning: "Hmm.", text: "first" }, "second", "third"));
  await w.helix(["run", "QUESTION", "--id", "r"]);
  const zed = await editor(w, ["--read-only"]);
  const listed = async (cwd) => (await zed.request("session/list", { cwd: w.path(cwd) })).result.sessions;
  expect([await listed("app"), await listed("tmp")]).toMatchObject([[{ sessionId: "r", title: "QUESTION" }], []]);
  expect((await zed.load("none")).error.code).toBe(-32002);
  expect((await zed.load("r", { cwd: w.path("tmp") })).error.message).toContain(w.path("app"));

  await zed.load("r");
  expect(["user_message_chunk", "agent_thought_chunk", "agent_message_chunk"].map(zed.text))
    .toEqual(["QUESTION", "Hmm.", "first"]);
  expect(zed.calls()).toMatchObject([{ status: "completed", content: [{ oldText: "old", newText: "new" }] }]);
  expect(await zed.prompt("r", "more")).toBe("end_turn");
  await zed.request("session/close", { sessionId: "r" });
  await w.helix(["resume", "r", "again"]);
  expect(model.requests.slice(2).map(({ tools }) => tools.includes("bash"))).toEqual([false, true]);
});

scenario("each session has its own project, skills and MCP servers, and the editor's are not stored", async (w) => {
  w.write({ "app/.claude/skills/release/SKILL.md": "---\ndescription: Cuts a release.\n---\nSKILL-BODY" });
  const model = w.model(byTask({ "/release": [call("mcp__db__ping"), "done"], OTHER: "done" }));
  const zed = await editor(w);
  const env = [{ name: "PROBE", value: "${as-typed}" }, { name: "DB_URL", value: "NOT-FOR-THE-LOG" }];
  const first = await zed.open({ mcpServers: [{ name: "db", ...testServer(), env }] });
  const second = await zed.open({ cwd: w.path("tmp") });
  await zed.prompt(first, "/release now");
  await zed.prompt(second, "OTHER");
  expect(zed.updates("available_commands_update").map(({ availableCommands }) => availableCommands))
    .toMatchObject([[{ name: "release", description: "Cuts a release." }], []]);
  expect(model.requests.map(({ text, tools }) => [text.includes("SKILL-BODY"), tools.includes("mcp__db__ping")]))
    .toEqual([[true, true], [true, true], [false, false]]);
  const { probe, pid } = JSON.parse(model.requests[1].last);
  expect(probe).toBe("${as-typed}");
  expect(JSON.stringify(w.log(first))).not.toContain("NOT-FOR-THE-LOG");

  zed.process.stdin.end();
  expect([(await zed.process.done).code, isRunning(pid)]).toEqual([0, false]);
});

scenario("mentioned and embedded files reach the model", async (w) => {
  const model = w.model();
  const zed = await editor(w);
  const link = { type: "resource_link", name: "a b.txt", uri: `file://${w.path("app")}/a%20b.txt` };
  const embedded = { type: "resource", resource: { uri: "file:///src/c.ts#L1:2", text: "UNSAVED </file>" } };
  await zed.prompt(await zed.open(), "Compare", link, { type: "text", text: " with " }, embedded);
  expect(model.requests[0].last).toBe(
    `Compare ${w.path("app/a b.txt")} with /src/c.ts#L1:2\n\n<file path="/src/c.ts#L1:2">\nUNSAVED &lt;/file>\n</file>`,
  );
});

scenario("a malformed message gets the protocol's error, and the agent goes on", async (w) => {
  w.model();
  const zed = await editor(w);
  const request = (id, method, params) => JSON.stringify({ jsonrpc: "2.0", id, method, params });
  const lines = [
    ...MALFORMED_LINES,
    [request("d", "session/new", {}), "d", -32602],
    [request("e", "session/new", { cwd: "app", mcpServers: [] }), "e", -32602],
    [request("f", "session/new", { cwd: w.path("gone"), mcpServers: [] }), "f", -32602],
    [request("g", "session/prompt", { sessionId: "none", prompt: [] }), "g", -32002],
  ];
  expect(await errorsFor(zed, lines)).toEqual(lines.map(([, id, code]) => [id, code]));
  const sessionId = await zed.open();
  expect([(await zed.prompt(sessionId, " ")).code, await zed.prompt(sessionId, "go")]).toEqual([-32602, "end_turn"]);
});
