import { expect } from "bun:test";
import { FakeGitLab } from "../support/fake-forge/gitlab.ts";
import { scenario } from "../support/world.ts";

scenario("doctor checks each forge of config.json, and shows no token", async (w) => {
  const server = await FakeGitLab.start();
  w.defer(() => server.stop());
  w.model("OK", { config: server.organisation(w).config });
  const examine = async (options) =>
    (await w.helix(["doctor", "--json"], options)).json().checks.filter(({ name }) => name.startsWith("forge"))
      .map(({ name, status, message }) => `${name} ${status}: ${message}`).join("\n");

  expect(await examine()).toBe(`forge lab ok: ${server.proxy.url} knows the token as robot.`);
  expect(await examine({ env: { FORGE_TOKEN: "" } })).toMatch(/^forge lab warning: .*Set FORGE_TOKEN\.$/);
  server.proxy.before = ({ headers }) => ({ status: 401, body: { message: `Bad ${headers.authorization}` } });
  expect(await examine({ exit: 1 })).toMatch(/^forge lab failed: .*the token in FORGE_TOKEN: Bad Bearer \[token\]$/);
  server.proxy.before = () => ({ status: 429, headers: { "retry-after": "600" } });
  expect(await examine()).toMatch(/^forge lab warning: .*limiting requests/);
});
