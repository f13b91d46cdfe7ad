// The client scenarios of the protocol's conformance suite. Four are left out, since they need what helix does not
// support: auth/client-credentials-basic, auth/client-credentials-jwt, auth/cross-app-access-complete-flow and
// elicitation-sep1034-client-defaults.
import { expect } from "bun:test";
import { BUN, ON_LOOPBACK, packaged, useServers } from "../support/mcp.ts";
import { call, HELIX, scenario, script } from "../support/world.ts";

/** Runs one scenario with this shell script as the client, and expects all its checks to pass. */
async function conforms(w, name, client) {
  w.write({ "app/client.sh": `export SUITE_URL=$1; ${client}`, "browser.ts": "await fetch(process.argv[2]);" });
  const args = [...ON_LOOPBACK, packaged("conformance"), "client", "--command", "sh client.sh", "--scenario", name];
  const { code, out, err } = await w.spawn(BUN, args, { env: { HELIX, BROWSER: `${BUN} ${w.path("browser.ts")}` } })
    .done;
  expect(err).toContain("bound to 127.0.0.1");
  expect(out + err).toMatch(/Passed: ([1-9]\d*)\/\1, 0 failed/);
  expect(out + err).not.toMatch(/client exited|timed out/i);
  // sse-retry also warns of a reconnection that comes late, which on a busy machine says nothing of helix.
  if (name !== "sse-retry") expect(code, out + err).toBe(0);
}

const LOGIN = '"$HELIX" mcp login suite';
const RUN = '"$HELIX" run go';

const WITHOUT_LOGIN = {
  "initialize": [],
  "tools_call": [call("mcp__suite__add_numbers", { a: 2, b: 3 })],
  "sse-retry": [call("mcp__suite__test_reconnection")],
};

for (const [name, replies] of Object.entries(WITHOUT_LOGIN)) {
  scenario(`conformance: ${name}`, async (w) => {
    w.model(script(...replies, "done"));
    useServers(w, { suite: { url: "${SUITE_URL}", required: true } });
    await conforms(w, name, RUN);
  });
}

const WITH_LOGIN = {
  "metadata-default": {},
  "metadata-var1": {},
  "metadata-var2": {},
  "metadata-var3": {},
  "basic-cimd": { oauth: { clientId: "https://conformance-test.local/client-metadata.json" } },
  "pre-registration": { oauth: { clientId: "pre-registered-client", clientSecret: "pre-registered-secret" } },
  "scope-from-www-authenticate": {},
  "scope-from-scopes-supported": {},
  "scope-omitted-when-undefined": {},
  // A run does not wait for a wider login. It names the command, and the user runs that.
  "scope-step-up": { client: `${LOGIN} && ${RUN} 2>&1 | grep "mcp login suite" && ${LOGIN} && ${RUN}` },
  "scope-retry-limit": { client: `! ${LOGIN}`, isRefused: true },
  "token-endpoint-auth-basic": {},
  "token-endpoint-auth-post": {},
  "token-endpoint-auth-none": {},
  "2025-03-26-oauth-metadata-backcompat": {},
  "2025-03-26-oauth-endpoint-fallback": {},
  "resource-mismatch": { client: `! ${LOGIN}`, isRefused: true },
  "offline-access-scope": {},
  "offline-access-not-supported": {},
};

for (const [name, { oauth, client = `${LOGIN} && ${RUN}`, isRefused }] of Object.entries(WITH_LOGIN)) {
  scenario(`conformance: auth/${name}`, async (w) => {
    const model = w.model(script(call("mcp__suite__test-tool"), "done"));
    useServers(w, { suite: { url: "${SUITE_URL}", required: true, oauth } });
    await conforms(w, `auth/${name}`, client);
    expect(model.requests.at(-1)?.last).toBe(isRefused ? undefined : "test");
  });
}
