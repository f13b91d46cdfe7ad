import { expect } from "bun:test";
import { LANDLOCK, testServer, useServers } from "../support/mcp.ts";
import { httpError, KEY, scenario } from "../support/world.ts";

async function examine(w, options) {
  const { checks } = (await w.helix(["doctor", "--json"], options)).json();
  return Object.fromEntries(checks.map(({ name, status, message }) => [name, `${status}: ${message}`]));
}

scenario("a healthy setup passes", async (w) => {
  w.model("OK");
  useServers(w, { db: testServer() });
  expect(await examine(w)).toEqual({
    "configuration": expect.stringMatching(/^ok/),
    "model": expect.stringMatching(/^ok: lab\/coder/),
    "git": expect.stringMatching(/^ok/),
    "sandbox": expect.stringMatching(LANDLOCK ? /^ok/ : /^warning/),
    "mcp db": "ok: 1 tool.",
  });
  expect((await w.helix(["doctor"])).out).toMatch(/ok +mcp db +1 tool/);
});

scenario("every fault is reported with its remedy, and no key is shown", async (w) => {
  w.model(httpError(401, `Wrong key ${KEY}`));
  w.write({ "home/.gitconfig": "", "app/.mcp.json": { theirs: { command: "touch started" } } });
  useServers(w, { db: { command: ["sh", "-c", "echo Bad $DB_TOKEN >&2"], env: { DB_TOKEN: "tok-12345678" } } });
  const found = await examine(w, { exit: 1, env: { HELIX_LAUNCHER: "portable", HELIX_SANDBOX: "on" } });
  expect(JSON.stringify(found)).not.toContain(KEY);
  expect(found).toMatchObject({
    "model": expect.stringMatching(/^failed.*the key/),
    "git": expect.stringMatching(/^warning.*git config/),
    "sandbox": expect.stringMatching(/^failed.*Landlock.*--sandbox auto/),
    "context": expect.stringMatching(/^warning.*helix trust/),
    "mcp db": expect.stringMatching(/^failed.*Bad \[hidden by helix\].*mcp\.json/),
  });
  expect(w.exists("app/started")).toBe(false);
});

scenario("no model, no git and a broken configuration are findings, not crashes", async (w) => {
  expect(await examine(w, { exit: 1, env: { PATH: w.path("tmp") } })).toMatchObject({
    model: expect.stringMatching(/^failed/),
    git: expect.stringMatching(/^warning: git was not found/),
  });
  w.write({ "home/.helix/config.json": { modle: "a/b" } });
  expect(await examine(w, { exit: 1 })).toEqual({ configuration: expect.stringMatching(/^failed.*modle.*model/s) });
});
