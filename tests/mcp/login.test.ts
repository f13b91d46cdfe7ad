import { expect } from "bun:test";
import { statSync } from "node:fs";
import { mcpTools, useServers } from "../support/mcp.ts";
import { startOAuthServer } from "../support/oauth-server.ts";
import { call, calls, eventually, scenario, script } from "../support/world.ts";

const LOGINS = "home/.helix/mcp-logins.json";
const whoami = call("mcp__tracker__whoami");

async function guardedServer(w) {
  const server = await startOAuthServer(w);
  useServers(w, { tracker: { url: server.url } });
  return server;
}

/** Runs `helix mcp login`, and has `browse` deal with the link that it prints. */
async function logIn(w, browse = (link) => fetch(link)) {
  const login = w.start(["mcp", "login", "tracker"]);
  await browse((await eventually(() => /^ +(http\S+)\n/m.exec(login.err), "the link"))[1], login);
  return await login.done;
}

scenario("a run goes on without a login, uses one once it is there, and not after logout", async (w) => {
  const server = await guardedServer(w);
  const before = await w.play([]);
  expect(mcpTools(before)).toEqual([]);
  expect(before.err).toContain("helix mcp login tracker");
  expect(new Set(server.requests.map(([path]) => path))).toEqual(new Set(["/mcp"]));

  expect(await logIn(w)).toMatchObject({ code: 0, out: "Logged in to tracker, which has 1 tool.\n" });
  expect(statSync(w.path(LOGINS)).mode & 0o777).toBe(0o600);
  expect((await w.play([whoami])).last).toBe("You are [hidden by helix]");

  await w.helix(["mcp", "logout", "tracker"]);
  expect(w.read(LOGINS)).not.toMatch(/access-|refresh-/);
  expect((await w.play([])).err).toContain("helix mcp login tracker");
});

scenario("a server of the 2026-07-28 revision is logged in to, and its token refreshed", async (w) => {
  const server = await guardedServer(w);
  server.isModern = true;
  expect((await w.play([])).err).toContain("helix mcp login tracker");
  expect((await logIn(w)).code).toBe(0);
  expect((await w.play([() => (server.valid.clear(), whoami)])).last).toBe("You are [hidden by helix]");
  expect(server.refreshes).toBe(1);
});

scenario("a login fails if the authorization server claims another's name, or another answers", async (w) => {
  const server = await guardedServer(w);
  const other = "http://127.0.0.1:1";
  server.answer = { iss: other };
  expect(await logIn(w)).toMatchObject({ code: 1, err: expect.stringContaining(`came from ${other}`) });
  server.answer = { iss: new URL("/", server.url).href };
  server.metadata = { authorization_response_iss_parameter_supported: true };
  expect((await logIn(w)).code).toBe(0);
  server.metadata = { issuer: other };
  expect((await w.helix(["mcp", "login", "tracker"], { exit: 1 })).err).toContain(`claims to be ${other}`);
});

scenario("no tool gets the tokens, even in a run that does not use the server", async (w) => {
  await guardedServer(w);
  await logIn(w);
  useServers(w, {});
  const reads = calls(["read_file", { path: w.path(LOGINS) }], ["bash", { command: `cat ${w.path(LOGINS)}` }]);
  for (const flags of [[], ["--sandbox", "off"]]) {
    expect((await w.play([reads], flags)).text).not.toMatch(/(access|refresh)-\w{8}/);
  }
});

scenario("a token goes only to the address that it was issued for", async (w) => {
  const [first, second] = [await guardedServer(w), await startOAuthServer(w)];
  await logIn(w);
  first.requests.length = 0;
  for (const url of [second.url, first.url.replace("/mcp", "/other")]) {
    w.write({ "app/.mcp.json": { tracker: { url } } });
    await w.play([], ["--trust"]);
  }
  // Each is asked once in each era of the protocol.
  expect(second.requests).toEqual(Array(2).fill(["/mcp", undefined]));
  expect(first.requests).toEqual(Array(2).fill(["/other", undefined]));
});

scenario("runs at once refresh a token once, also in the middle of a run", async (w) => {
  const server = await guardedServer(w);
  await logIn(w);
  server.valid.clear();
  const model = w.model(script(whoami, "done"));
  await Promise.all([1, 2, 3].map(() => w.helix(["run", "go"])));
  expect(model.requests.flatMap(({ results }) => results)).toEqual(Array(3).fill("You are [hidden by helix]"));
  expect(server.refreshes).toBe(1);

  expect((await w.play([() => (server.valid.clear(), whoami)])).last).toBe("You are [hidden by helix]");
  expect(server.refreshes).toBe(2);
});

scenario("an expired token is refreshed before it is sent, and a revoked login names the command", async (w) => {
  const server = await guardedServer(w);
  await logIn(w);
  w.write({ [LOGINS]: w.read(LOGINS).replace(/"expiresAt":\d+/, '"expiresAt":1') });
  server.requests.length = 0;
  await w.play([]);
  expect(server.requests[0][0]).toBe("/token");

  for (const tokens of [server.valid, server.refreshTokens]) tokens.clear();
  expect((await w.play([])).err).toMatch(/invalid_grant.*helix mcp login tracker/);
  expect((await logIn(w)).code).toBe(0);
});

scenario("a login ignores another's redirect, takes a pasted one, and reports a refusal", async (w) => {
  const server = await guardedServer(w);
  const pasted = await logIn(w, async (link, login) => {
    const address = (await fetch(link, { redirect: "manual" })).headers.get("location");
    expect((await fetch(address.replace("state=", "state=x"))).status).toBe(400);
    login.stdin.write(`nonsense\n ${address}\r\n`);
  });
  expect(pasted).toMatchObject({ code: 0, err: expect.stringContaining("not the address") });

  server.denies = true;
  expect(await logIn(w)).toMatchObject({ code: 1, err: expect.stringContaining("access_denied") });
  expect((await logIn(w, (_, login) => login.kill("SIGINT"))).code).toBe(130);
  expect(mcpTools(await w.play([]))).toEqual(["mcp__tracker__whoami"]);
});

scenario("a server that cannot be logged in to is refused with the reason", async (w) => {
  const { url } = await startOAuthServer(w);
  useServers(w, { local: { command: "true" }, keyed: { url, headers: { Authorization: "Bearer x" } } });
  w.write({ "app/.mcp.json": { theirs: { url } } });
  const reasons = { local: "is a program", keyed: "Authorization header", theirs: "not trusted", keyd: '"keyed"' };
  for (const [name, reason] of Object.entries(reasons)) {
    expect((await w.helix(["mcp", "login", name], { exit: 2 })).err).toContain(reason);
  }
});
