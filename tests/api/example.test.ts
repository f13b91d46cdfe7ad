import { expect } from "bun:test";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { makeRepos, nameIn } from "../support/fleet.ts";
import { serve } from "../support/server.ts";
import { call, link, scenario, script } from "../support/world.ts";

const ROOT = join(import.meta.dir, "../..");
const COMMANDS = { small: "seq 2 > list", large: "seq 200 > list", idle: "true" };

scenario("the example fits a client generated from openapi.json, and drives a fleet through it", async (w) => {
  makeRepos(w, Object.keys(COMMANDS), { remote: true });
  w.model(script((request) => call("bash", { command: COMMANDS[nameIn(request)] }), "Done."));
  const api = await serve(w, ["--allow-push"]);
  w.write({
    "openapi.json": await (await api.send("GET", "/v1/openapi.json")).text(),
    "node_modules": link(join(ROOT, "node_modules")),
    "tsconfig.json": {
      extends: join(ROOT, "tsconfig.json"),
      compilerOptions: { noUnusedLocals: false },
      include: ["*.ts"],
    },
  }, "app");
  copyFileSync(join(ROOT, "examples/api-client.ts"), w.path("app/api-client.ts"));
  const run = async (program, ...args) => {
    const { code, out, err } = await w.spawn(program, args, { env: { HELIX_URL: api.url, HELIX_API_TOKEN: api.token } })
      .done;
    expect(code, out + err).toBe(0);
    return { out, err };
  };
  await run(join(ROOT, "node_modules/.bin/oazapfts"), "--optimistic", "openapi.json", "helix-api.ts");
  await run(join(ROOT, "node_modules/.bin/tsc"));

  const { out, err } = await run(process.execPath, "api-client.ts", "Make a list.", "src/*");
  expect(out).toMatch(/^idle: unchanged\nlarge: review it with .* --job large\nsmall: pushed\n$/);
  expect(err).toContain("small: changed");
  expect(["small", "large"].map((name) => w.git(`hub/${name}.git`, "branch", "--list", "helix/*") !== ""))
    .toEqual([true, false]);
}, { seconds: 120 });
