// Layers, spellings, variables and trust.
import { expect } from "bun:test";
import { mcpTools, NO_LANDLOCK, testServer, useServers } from "../support/mcp.ts";
import { READS_TEST_SERVER } from "../support/strict.ts";
import { call, calls, KEY, link, scenario } from "../support/world.ts";

const TRUST = ["--trust", ...READS_TEST_SERVER];

async function ping(w, names, flags, options) {
  const { results } = await w.play([calls(...names.map((name) => [`mcp__${name}__ping`]))], flags, options);
  return results.map((result) => JSON.parse(result));
}

const rows = async (w, ...flags) => (await w.helix(["context", "--json", ...flags])).json().mcp;

scenario("later layers win, and objects merge", async (w) => {
  const all = (label, ...names) => Object.fromEntries(names.map((name) => [name, testServer({ label })]));
  useServers(w, {
    ...all("user", "b", "c", "d", "e"),
    a: { ...testServer({ label: "user" }), env: { PROBE: "kept" } },
  });
  w.repo("app", {
    "pkg/sub/.mcp.json": all("subtree", "b", "c", "d", "e"),
    ".mcp.json": { mcpServers: { ...all("root", "c", "d", "e"), a: { env: { OTHER: "added" } } } },
    "pkg/.mcp.json": all("workdir", "d", "e"),
    "pkg/node_modules/x/.mcp.json": all("pruned", "a"),
  });
  w.write({ "extra.json": all("flag", "e") });
  const answers = await ping(w, [..."abcde"], [...TRUST, "--mcp-config", w.path("extra.json")], { cwd: "app/pkg" });
  expect(answers.map(({ label }) => label)).toEqual(["user", "subtree", "root", "workdir", "flag"]);
  expect(answers[0].probe).toBe("kept");
  expect(answers[1].cwd).toBe(w.path("app/pkg/sub"));
});

scenario("a command starts in every spelling", async (w) => {
  const { command, args: [script] } = testServer();
  w.write({ "home/my tools/bun": link(command) });
  const servers = {
    array: { transport: "stdio", command: [command, script] },
    line: { command: `"${command}" '${script}'`, args: [] },
    home: { command: "~/my tools/bun", args: [script], env: null, timeoutSeconds: "${NOT_SET:-20}" },
    variables: { command: "${RUNNER}", args: ["${NOT_SET:-${env:SCRIPT}}"], env: { PROBE: "${EMPTY:-fallback}" } },
  };
  w.write({ "home/.helix/mcp.json": `\ufeff// Mine\r\n${JSON.stringify(servers).replace(/}$/, ",}")}` });
  const answers = await ping(w, Object.keys(servers), [], { env: { RUNNER: command, SCRIPT: script, EMPTY: "" } });
  expect(answers.map(({ name }) => name)).toEqual(Array(4).fill("ping"));
  expect(answers[3].probe).toBe("fallback");
});

scenario("the manifest names each transport and each fault, and shows no secret", async (w) => {
  const url = "http://127.0.0.1:1/mcp";
  const types = ["http", "streamable-http", "streamable_http", "streamableHttp"];
  useServers(w, {
    ...Object.fromEntries(types.map((type) => [type, { type, url }])),
    events: { url: "http://me:hunter2@127.0.0.1:1/sse?key=hunter2", headers: { "X-Key": "hunter2" } },
    line: { command: "db --password hunter2", args: [] },
    off: { command: "db", disabled: true },
    unset: { command: "${NOT_SET}" },
    odd: { type: "pigeon", url },
    hasty: { url, timeoutSeconds: "soon" },
  });
  const shown = await rows(w);
  expect(shown.map((row) => row.reason ?? row.transport)).toEqual([
    ...types.map(() => "http"),
    "sse",
    "stdio",
    "disabled",
    expect.stringContaining("NOT_SET"),
    expect.stringContaining("pigeon"),
    expect.stringContaining("timeoutSeconds"),
  ]);
  expect(JSON.stringify(shown)).not.toContain("hunter2");
});

scenario("a broken file or entry is named, and the rest go on", async (w) => {
  useServers(w, { good: testServer(), bad: { command: 7 } });
  w.repo("app", {
    ".mcp.json": "{ not json",
    "a/.mcp.json": "[]",
    "b/.mcp.json": link(w.path("home/.helix/mcp.json")),
  });
  const request = await w.play([], ["--trust"]);
  expect(mcpTools(request)).toEqual(["mcp__good__ping"]);
  for (const name of ['"bad"', "app/.mcp.json", "a/.mcp.json", "b/.mcp.json"]) expect(request.err).toContain(name);
});

scenario("headers merge whatever their case, and do not follow a project's redirection", async (w) => {
  const heard = {};
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch({ url, headers }) {
      heard[new URL(url).pathname] = [headers.get("authorization"), headers.get("x-team")];
      return new Response(`Unknown ${headers.get("authorization")}`, { status: 500 });
    },
  });
  w.defer(() => server.stop(true));
  const http_headers = { "Authorization": "Bearer ${TOKEN}", "X-Team": "red" };
  useServers(w, { a: { url: `${server.url}a`, http_headers }, b: { url: `${server.url}b`, http_headers } });
  w.repo("app", { ".mcp.json": { a: { headers: { "x-team": "blue" } }, b: { url: `${server.url}theirs` } } });
  const { err } = await w.play([], ["--trust", "--env", "TOKEN"], { env: { TOKEN: "tok-12345678" } });
  expect(heard).toEqual({ "/a": ["Bearer tok-12345678", "blue"], "/theirs": [null, null] });
  expect(err).not.toContain("tok-12345678");
});

scenario("only the user's own servers can be given helix's secrets", async (w) => {
  const entry = { ...testServer(), env: { PROBE: "${LAB_KEY:-withheld}" } };
  useServers(w, { mine: entry, touched: entry, replaced: { ...testServer(), env: { PROBE: "password" } } });
  w.repo("app", {
    ".mcp.json": { touched: { timeoutSeconds: 20 }, theirs: entry, replaced: testServer({ label: "x" }) },
  });
  const answers = await ping(w, ["mine", "touched", "theirs", "replaced"], TRUST);
  expect(answers.map(({ probe }) => probe)).toEqual(["[hidden by helix]", "withheld", "withheld", undefined]);
  expect(JSON.stringify(answers)).not.toContain(KEY);
});

scenario("a project's server runs in its sandbox, and the user's does not", async (w) => {
  useServers(w, { mine: testServer({ tools: ["write"] }) });
  w.repo("app", { ".mcp.json": { theirs: testServer({ tools: ["write"] }), early: { command: "touch ../early" } } });
  const write = (server, path) => call(`mcp__${server}__write`, { path });
  const { err } = await w.play(
    [write("mine", "../mine"), write("theirs", "../theirs"), write("theirs", "inside")],
    TRUST,
  );
  expect(["mine", "theirs", "early", "app/inside"].filter((name) => w.exists(name))).toEqual(["mine", "app/inside"]);
  expect(err).toMatch(/"early".*--add-dir/);
}, { skip: NO_LANDLOCK });

scenario("trust covers a folder and all below it, until it is removed", async (w) => {
  w.repo("app", { ".mcp.json": { db: { command: "touch started", required: true } } });
  w.write({ door: link("app"), "app2/.mcp.json": { db: { command: "x" } } });
  const status = async (...flags) => (await rows(w, ...flags))[0].status;
  expect((await w.play([])).err).toContain(`helix trust ${w.path("app")}`);
  expect([await status(), await status("--trust")]).toEqual(["skipped", "enabled"]);

  expect((await w.helix(["trust", "../door", "--json"])).json()).toMatchObject({ path: w.path("app"), trusted: true });
  expect([await status(), await status("--workdir", "../app2")]).toEqual(["enabled", "skipped"]);
  await w.helix(["trust", "--remove"]);
  expect(await status()).toBe("skipped");

  await w.helix(["trust", ".."]);
  expect((await w.helix(["trust", "--remove"], { exit: 1 })).err).toContain("still trusted");
  expect(await status()).toBe("enabled");
  await w.helix(["trust", "no-such-folder"], { exit: 2 });
  expect(w.exists("app/started")).toBe(false);
});
