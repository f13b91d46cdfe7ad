import { expect } from "bun:test";
import { statSync } from "node:fs";
import { COMMANDS } from "../../lib/cli/registry.ts";
import { scenario } from "../support/world.ts";

scenario("each mistake is exit 2, with one message that names the way out", async (w) => {
  const model = w.model();
  w.write({ "app/list.json": "[]", "app/bad.json": { type: "integr" } });
  const mistakes = [
    [["rnu"], 'Did you mean "run"'],
    [["runs", "shwo"], 'Did you mean "runs show"'],
    [["run", "go", "--verfy", "x"], 'Did you mean "--verify"'],
    [["run", "go", "--model"], "--model needs a value"],
    [["run", "go", "--verify", "--json"], "--verify needs a value"],
    [["run", "go", "--json=yes"], "takes no value"],
    [["run", "go", "--json", "--events"], "cannot be used together"],
    [["run", "fix", "it"], "quotes"],
    [["run", " "], "empty"],
    [["run", "go", "--max-steps", "0"], "at least 1"],
    [["run", "go", "--max-cost", "$5"], "--max-cost takes"],
    [["run", "go", "--timeout", "soon"], "90s"],
    [["run", "go", "--effort", "hihg"], 'Did you mean "high"'],
    [["run", "go", "--tools", "raed_file"], 'Did you mean "read_file"'],
    [["run", "go", "--tools", "Bash(ls)"], "deny rule"],
    [["run", "go", "--model", "lbo/coder"], 'Did you mean "lab"'],
    [["run", "go", "--model", "lab/unpriced", "--max-cost", "1"], "price"],
    [["run", "go", "--workdir", "gone"], "gone does not exist"],
    [["run", "go", "--id", "../up"], "letters, digits"],
    [["run", "--task-file", "gone.txt"], "gone.txt does not exist"],
    [["run", "go", "--output-schema", "list.json"], "not a JSON object"],
    [["run", "go", "--output-schema", "bad.json"], "integr"],
    [["fleet", "run", "--task", "go", "--repo", ".", "--project-context-file", "gone.md"], "gone.md cannot be used"],
    [["resume", "nothing"], "no run"],
  ];
  for (const [args, hint] of mistakes) {
    const { out, err } = await w.helix(args, { exit: 2 });
    expect([out, err.trim().split("\n")]).toEqual(["", [expect.stringContaining(hint)]]);
  }
  expect(model.requests).toEqual([]);
  expect(w.exists("home/.helix/runs")).toBe(false);
});

scenario("with no model, it shows a hosted and a local way to start", async (w) => {
  expect((await w.helix(["run", "go"], { exit: 2 })).err).toMatch(/ANTHROPIC_API_KEY[^]*--model ollama/);
  expect(statSync(w.path("home/.helix")).mode & 0o777).toBe(0o700);
});

scenario("a home that cannot be written is named", async (w) => {
  expect((await w.helix(["run", "go"], { exit: 2, env: { HELIX_HOME: "/dev/null/home" } })).err).toContain(
    "HELIX_HOME",
  );
});

scenario("errors in config.json name the key", async (w) => {
  const errorFor = async (config) => {
    w.write({ "home/.helix/config.json": config });
    return (await w.helix(["run", "go"], { exit: 2 })).err;
  };
  expect(await errorFor({ providers: { lab: { baseURL: "x" } } })).toContain(
    'providers.lab: Unknown key "baseURL". Did you mean "baseUrl"',
  );
  expect(await errorFor({ providers: { lab: { maxRetries: "6" } } })).toContain("providers.lab.maxRetries");
  expect(await errorFor({ maxCost: "5" })).toContain("maxCost: Expected a number such as 2.5, without quotes");
  expect(await errorFor('{ "model": ')).toContain("config.json");
});

scenario("flags beat variables, which beat config.json with its comments", async (w) => {
  const model = w.model();
  w.write({ "home/.helix/config.json": `\ufeff// mine\r\n${w.read("home/.helix/config.json").slice(0, -1)},\r\n}` });
  await w.helix(["run", "go"]);
  await w.helix(["run", "go"], { env: { HELIX_MODEL: "lab/variable" } });
  await w.helix(["run", "go", "--model", "lab/org/flag"], { env: { HELIX_MODEL: "lab/variable" } });
  expect(model.requests.map((request) => request.body.model)).toEqual(["coder", "variable", "org/flag"]);
});

scenario("every command has help with an example, and needs no home for it", async (w) => {
  for (const name of Object.keys(COMMANDS)) {
    expect((await w.helix([...name.split(" "), "--help"])).out).toContain(`Example:\n  helix ${name}`);
  }
  expect((await w.helix(["--version"])).out).toMatch(/^helix \d+\.\d+\.\d+\n$/);
  expect(w.exists("home/.helix")).toBe(false);
});
