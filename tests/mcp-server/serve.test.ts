import { Client as ModernClient } from "@modelcontextprotocol/client";
import { StdioClientTransport as ModernTransport } from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expect } from "bun:test";
import { fates, makeRepos, sign, statusOf as fleetStatus } from "../support/fleet.ts";
import { errorsFor, MALFORMED_LINES, startRpc } from "../support/rpc.ts";
import { byTask, call, eventually, HELIX, httpError, isRunning, never, scenario, script } from "../support/world.ts";

/** Connects the protocol's own client, of the revisions before 2026-07-28. */
async function connect(w, ...flags) {
  const client = new Client({ name: "test", version: "1" });
  const server = { command: HELIX, args: ["mcp", "serve", ...flags], env: w.env, cwd: w.dir };
  await client.connect(new StdioClientTransport(server));
  w.defer(() => client.close());
  return {
    client,
    use: (name, input = {}, options) => client.callTool({ name, arguments: input }, undefined, options),
  };
}

const statusOf = (w, run) => w.log(run).at(-1).data.status;

scenario("a task runs in a registered project with its instructions, reports progress, and is continued", async (w) => {
  w.repo("shop", { "AGENTS.md": "SHOP-RULE" });
  await w.helix(["project", "add", "shop", w.path("shop")]);
  const model = w.model(script(call("bash", { command: "touch made" }), "first", "second"));
  const { use } = await connect(w, "--workdir", "app");
  expect((await use("list_projects")).structuredContent.projects).toMatchObject([{ name: "shop" }]);

  const progress = [];
  const onprogress = ({ message }) => progress.push(message);
  const first = await use("run_task", { task: "go", project: "shop", id: "r" }, { onprogress });
  expect(first).toMatchObject({ isError: false, structuredContent: { run: "r", status: "completed", text: "first" } });
  expect(JSON.parse(first.content[0].text)).toEqual(first.structuredContent);
  expect(progress).toContain("bash touch made");
  expect([w.exists("shop/made"), model.requests[0].system.includes("SHOP-RULE")]).toEqual([true, true]);
  expect((await use("continue_run", { run: "r", message: "more" })).structuredContent.text).toBe("second");
});

scenario("what is refused or fails is an error that says why", async (w) => {
  const model = w.model(httpError(401));
  const { use } = await connect(w, "--workdir", "app", "--read-only");
  const cases = [
    ["run_task", {}, "bad_input", "task"],
    ["run_task", { task: "x", maxStep: 1 }, "bad_input", '"maxSteps"'],
    ["run_task", { task: "x", workdir: w.path("home") }, "forbidden", "workdir"],
    ["run_task", { task: "x", verify: "true" }, "forbidden", "verify"],
    ["continue_run", { run: "none", message: "x" }, "not_found", "none"],
    ["start_fleet", { task: "x", repos: ["."], push: true }, "forbidden", "--allow-push"],
    ["fleet_status", { fleet: "none" }, "not_found", "none"],
  ];
  for (const [tool, input, code, named] of cases) {
    const { isError, content, structuredContent } = await use(tool, input);
    expect([isError, structuredContent.error.code, content[0].text]).toEqual([
      true,
      code,
      expect.stringContaining(named),
    ]);
  }
  expect(model.requests).toEqual([]);
  expect(await use("run_task", { task: "x" })).toMatchObject({
    isError: true,
    structuredContent: { status: "failed" },
  });
});

scenario("a fleet starts at once, and has a report and diffs", async (w) => {
  w.repo("app");
  const released = Promise.withResolvers();
  w.model(script(() => released.promise.then(() => call("write_file", { path: "new", content: "line\n" })), "done"));
  const { use } = await connect(w);
  const { fleet } = (await use("start_fleet", { task: "x", repos: ["app"] })).structuredContent;
  released.resolve();
  await eventually(async () => (await use("fleet_status", { fleet })).structuredContent.status === "completed");
  expect((await use("fleet_diff", { fleet, job: "app" })).content[0].text).toContain("\n+line\n");
});

scenario("a fleet is held to the flags, runs a script with its files, and is the command line's too", async (w) => {
  makeRepos(w, ["a", "b"], { remote: true });
  w.write({ "src/edit.sh": 'test "$HELIX_JOB" = b || echo line > made', "outside": "" });
  w.model(sign);
  const { use } = await connect(w, "--workdir", "src", "--allow-push", "--allow-repo", `file://${w.path("hub/b")}`);
  const url = (name) => `file://${w.path(`hub/${name}.git`)}`;
  const fleet = { id: "f", repos: ["a", url("b")], script: 'sh "$HELIX_FILES/edit.sh"', files: ["edit.sh"] };
  const refusals = [{ pr: true }, { publish: "true" }, { files: ["../outside"] }, { repos: [url("a")] }];
  for (const keys of refusals) {
    expect((await use("start_fleet", { ...fleet, ...keys })).structuredContent.error)
      .toEqual({ code: "forbidden", message: expect.stringContaining(`${Object.keys(keys)}:`) });
  }

  expect((await use("start_fleet", { ...fleet, push: true })).structuredContent).toEqual({ fleet: "f" });
  const status = async () => (await use("fleet_status", { fleet: "f" })).structuredContent;
  await eventually(async () => (await status()).status !== "running");
  expect(await status()).toEqual(await fleetStatus(w));
  expect(fates(await status())).toEqual({ a: "changed", b: "unchanged" });
  expect(w.git("hub/a.git", "show", "helix/f:made")).toBe("line");
  expect(await use("fleet_diff", { fleet: "f", job: "b" }))
    .toMatchObject({ content: [{ text: "The job b has no commit." }], structuredContent: { diff: null } });
  expect((await use("fleet_diff", { fleet: "f", job: "c" })).structuredContent.error.code).toBe("not_found");
  expect((await use("start_fleet", fleet)).structuredContent.error.code).toBe("conflict");
});

scenario("a cancelled call stops its run, and a client that leaves stops the rest", async (w) => {
  w.repo("app");
  const model = w.model(byTask({ WAIT: [call("bash", { command: "sleep 100 & echo $!" }), never()] }));
  const peer = startRpc(w, ["mcp", "serve"]);
  const use = (name, input) => peer.send("tools/call", { name, arguments: { task: "WAIT", ...input } });
  const [requestId, other] = ["a", "b"].map((id) => use("run_task", { id, workdir: "app" }));
  use("start_fleet", { id: "f", repos: ["app"] });
  await eventually(() => model.requests.length === 6);
  peer.notify("notifications/cancelled", { requestId });
  await eventually(() => statusOf(w, "a") === "cancelled");
  expect(statusOf(w, "b")).toBeUndefined();

  peer.process.stdin.end();
  expect((await peer.process.done).code).toBe(0);
  expect((await peer.answer(other)).result.structuredContent.status).toBe("cancelled");
  expect(model.requests.flatMap(({ results }) => results).map(isRunning)).toEqual([false, false, false]);
  expect((await w.start(["fleet", "status", "f", "--json"]).done).json().status).toBe("cancelled");
});

scenario("a malformed message gets the protocol's error, and the server goes on", async (w) => {
  const peer = startRpc(w, ["mcp", "serve"]);
  const lines = [
    ...MALFORMED_LINES,
    ['{"jsonrpc":"2.0","id":"d","method":"tools/call","params":{"name":7}}', "d", -32602],
    ['{"jsonrpc":"2.0","id":"e","method":"tools/call","params":{"name":"no_such"}}', "e", -32602],
    ['{"jsonrpc":"2.0","id":"f","method":"ping","params":7}', "f", -32600],
  ];
  expect(await errorsFor(peer, lines)).toEqual(lines.map(([, id, code]) => [id, code]));
  const listed = peer.send("tools/list");
  peer.process.stdin.end();
  expect((await peer.answer(listed)).result.tools).toHaveLength(6);
});

scenario("a client of the 2026-07-28 revision lists, runs with progress, is refused, and cancels", async (w) => {
  const model = w.model(byTask({ GO: [call("bash", { command: "touch made" }), "done"], WAIT: never() }));
  const client = new ModernClient({ name: "test", version: "1" }, {
    versionNegotiation: { mode: { pin: "2026-07-28" } },
  });
  await client.connect(new ModernTransport({ command: HELIX, args: ["mcp", "serve"], env: w.env, cwd: w.path("app") }));
  w.defer(() => client.close());
  const run = (input, options) => client.callTool({ name: "run_task", arguments: input }, options);
  expect([client.getServerVersion().name, (await client.listTools()).tools.length]).toEqual(["helix", 6]);
  expect(client.getInstructions()).toContain(w.path("app"));

  const progress = [];
  const done = await run({ task: "GO" }, { onprogress: ({ message }) => progress.push(message) });
  expect([done.structuredContent.text, progress]).toEqual(["done", expect.arrayContaining(["bash touch made"])]);
  expect(await run({})).toMatchObject({ isError: true, structuredContent: { error: { code: "bad_input" } } });

  const stop = new AbortController();
  const waiting = run({ task: "WAIT", id: "r" }, { signal: stop.signal }).catch(() => {});
  await eventually(() => model.requests.length === 3);
  stop.abort();
  await waiting;
  await eventually(() => statusOf(w, "r") === "cancelled");
});

scenario("a client that asks for a later revision is told which there is, and may go back to initialize", async (w) => {
  const peer = startRpc(w, ["mcp", "serve"]);
  const discover = (revision) =>
    peer.request("server/discover", {
      _meta: { "io.modelcontextprotocol/protocolVersion": revision, "io.modelcontextprotocol/clientCapabilities": {} },
    });
  expect((await discover("2099-01-01")).error).toMatchObject({ code: -32022, data: { supported: ["2026-07-28"] } });
  expect((await discover("2026-07-28")).result.supportedVersions).toContain("2026-07-28");
  expect((await peer.request("initialize", {})).error.code).toBe(-32602);
  const hello = { protocolVersion: "2024-11-05", capabilities: {}, clientInfo: { name: "test", version: "1" } };
  expect((await peer.request("initialize", hello)).result.protocolVersion).toBe("2024-11-05");
});
