import { expect } from "bun:test";
import { NO_LANDLOCK, testServer, useServers } from "../support/mcp.ts";
import { call, calls, KEY, link, scenario, script } from "../support/world.ts";

const bash = (command) => call("bash", { command });

scenario("commands get the user's variables, but no key under any name", async (w) => {
  const env = { OPENAI_API_KEY: "short", HELIX_API_TOKEN: "t", HELIX_QUEUE: "q", COPY: `Bearer ${KEY}`, MINE: "kept" };
  await w.play([bash("env > seen")], [], { env });
  expect(w.read("app/seen")).toContain("MINE=kept");
  expect(w.read("app/seen")).not.toMatch(/^(LAB_KEY|OPENAI_API_KEY|HELIX_API_TOKEN|HELIX_QUEUE|COPY)=/m);
});

scenario("AWS credentials serve either commands or a sub-agent's model, never both", async (w) => {
  const env = { AWS_ACCESS_KEY_ID: "AKIATEST", AWS_SECRET_ACCESS_KEY: "aws-secret-4711" };
  const spawn = call("spawn_agent", { task: "CHILD", model: "bedrock/claude" });
  const { results } = await w.play([bash("env > seen"), spawn], ["--env", "AWS_*"], { env });
  expect(w.read("app/seen")).toContain(env.AWS_SECRET_ACCESS_KEY);
  expect(results[1]).toContain('"bedrock": {}');

  w.model(script(bash("env > seen"), "done"));
  const config = JSON.parse(w.read("home/.helix/config.json"));
  w.write({ "home/.helix/config.json": { ...config, providers: { ...config.providers, bedrock: {} } } });
  await w.helix(["run", "go", "--env", "AWS_*"], { env });
  expect(w.read("app/seen")).not.toContain(env.AWS_SECRET_ACCESS_KEY);
});

scenario("a key that turns up in a result is neither sent nor stored", async (w) => {
  useServers(w, { s: { ...testServer(), env: { DB_PASSWORD: "db-pass-4711", AUTHOR: "Ada Lovelace" } } });
  w.write({ "app/notes": `${KEY} ${KEY}-longer db-pass-4711 Ada Lovelace placeholder` });
  const env = { OPENAI_API_KEY: `${KEY}-longer`, ANTHROPIC_API_KEY: "placeholder" };
  const { last } = await w.play([bash("cat notes")], ["--id", "r"], { env });
  expect(last).toBe(`${"[hidden by helix] ".repeat(3)}Ada Lovelace placeholder`);
  expect(JSON.stringify(w.log("r"))).not.toContain(KEY);
});

for (const flags of [[], ["--sandbox", "off"]]) {
  scenario(`file tools cannot use helix's secret files ${flags.join(" ")}`, async (w) => {
    w.write({ "home/.helix/api-token": "HIDDEN", "app/alias": link("../home/.helix/api-token") });
    const paths = ["alias", "~/.helix/config.json", "~/.helix/../.helix/mcp.json"];
    const { results } = await w.play([calls(
      ["grep", { pattern: "HID|baseUrl", path: "~" }],
      ["write_file", { path: "~/.helix/mcp.json", content: "{}" }],
      ...paths.map((path) => ["read_file", { path }]),
    )], flags);
    expect(results[0]).not.toMatch(/HIDDEN|"baseUrl"/);
    expect(results.slice(1)).toEqual(Array(4).fill(expect.stringContaining("helix's own secrets")));
  });
}

scenario("no tool reads helix's process or its secret files", async (w) => {
  w.write({
    "home/.helix/api-token": "HIDDEN",
    "home/.cache/dotfiles/mcp.json": "{} // HIDDEN",
    "home/.helix/mcp.json": link("../.cache/dotfiles/mcp.json"),
  });
  const attempts = () =>
    calls(
      ["bash", {
        command:
          `ln ~/.helix/api-token hard; cat hard ~/.helix/{api-token,*.json} /proc/${run.pid}/{,task/*/}environ > seen`,
      }],
      ["read_file", { path: "/proc/self/environ" }],
      ["grep", { pattern: "LAB_KEY", path: `/proc/${run.pid}/environ` }],
    );
  const model = w.model(script(attempts, "done"));
  const run = w.start(["run", "go"]);
  expect((await run.done).code).toBe(0);
  expect(w.read("app/seen")).toBe("");
  expect(model.requests[1].results.slice(1)).toEqual(Array(2).fill(expect.stringContaining("helix's own secrets")));
}, { skip: NO_LANDLOCK });

scenario("without namespaces, a root that holds HELIX_HOME or a file that it links to gets a warning", async (w) => {
  w.env.HELIX_LAUNCHER = "landlock";
  const { err, last } = await w.play([call("write_file", { path: ".helix/AGENTS.md", content: "" })], [], {
    cwd: "home",
  });
  expect(err).toContain("holds HELIX_HOME");
  expect(last).toContain("Refused");
  w.write({ "app/mcp.json": {}, "home/.helix/mcp.json": link(w.path("app/mcp.json")) });
  expect((await w.play([])).err).toContain("holds HELIX_HOME");
}, { skip: NO_LANDLOCK });

scenario("a project's .env and bunfig.toml have no effect", async (w) => {
  w.write({
    "app/.env": "HELIX_MODEL=other/model\nFROM_FILE=1",
    "app/bunfig.toml": 'preload = ["./preload.ts"]',
    "app/preload.ts": 'require("fs").writeFileSync("preloaded", "")',
  });
  expect((await w.play([bash("echo ${FROM_FILE:-unset}")])).last).toBe("unset");
  expect(w.exists("app/preloaded")).toBe(false);
});
