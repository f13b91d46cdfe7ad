// Reasoning goes back as it came while it holds, and a run goes on when it no longer does.
import { expect } from "bun:test";
import { writeFileSync } from "node:fs";
import { awsEventStream, eventStream, jsonError, startCanned } from "../support/fake-model/canned.ts";
import { testServer, useServers } from "../support/mcp.ts";
import { call, eventually, KEY, scenario, script } from "../support/world.ts";

const CLAUDE = "lab/claude-sonnet-5-5";
const think = (word) => ({ reasoning: `THOUGHT-${word}`, ...call("bash", { command: `echo ${word}` }) });
const thoughtsIn = ({ body }) => JSON.stringify(body).match(/THOUGHT-\w+/g) ?? [];
const TWO_TURNS = script(think("a"), "one", think("b"), think("c"), "two");

function claude(w, answer, entry = {}) {
  return w.model(answer, { api: "messages", config: { model: CLAUDE, models: { [CLAUDE]: entry } } });
}

scenario("a resume sends thinking back if nothing changed", async (w) => {
  const model = claude(w, TWO_TURNS);
  await w.helix(["run", "go", "--id", "r"]);
  await w.helix(["resume", "r", "again"]);
  expect(thoughtsIn(model.requests.at(-1))).toEqual(["THOUGHT-a", "THOUGHT-b", "THOUGHT-c"]);
});

for (const [route, refusals] of [["Claude", 0], ["a gateway's alias for Claude", 1]]) {
  scenario(`${route} reads changed instructions on a resume, and keeps only the thinking since`, async (w) => {
    const model = refusals ? w.model(TWO_TURNS, { api: "messages" }) : claude(w, TWO_TURNS);
    await w.helix(["run", "go", "--id", "r"]);
    w.write({ "app/AGENTS.md": "NEW-RULE" });
    expect((await w.helix(["resume", "r", "again"])).out).toBe("two\n");
    expect(model.requests.at(-1).system).toContain("NEW-RULE");
    expect(thoughtsIn(model.requests.at(-1))).toEqual(["THOUGHT-b", "THOUGHT-c"]);
    expect(model.refusals).toHaveLength(refusals);
  });
}

scenario("Claude goes on after a switch of project, tool_search and a resume with --verify", async (w) => {
  w.repo("red", { "AGENTS.md": "RED-RULE" });
  await w.helix(["project", "add", "red", w.path("red")]);
  useServers(w, { many: testServer({ tools: Array.from({ length: 41 }, (_, n) => ({ name: `tool${n}` })) }) });
  const move = { ...think("a"), ...call("switch_project", { project: "red" }) };
  const search = { ...think("b"), ...call("tool_search", { query: "tool7" }) };
  const model = claude(w, script(move, search, think("c"), "one", think("d"), "two"));
  await w.helix(["run", "go", "--id", "r", "--project", "auto"]);
  expect((await w.helix(["resume", "r", "again", "--verify", "true"])).out).toBe("two\n");
  expect(model.requests.map(thoughtsIn)).toEqual([[], [], [], ["THOUGHT-c"], [], ["THOUGHT-d"]]);
  expect(model.refusals).toEqual([]);
});

scenario("a server that leaves earlier reasoning out of its count is not taken to cut the prompt", async (w) => {
  const usage = [4000, 10];
  w.model(script({ ...think("a"), reasoning: "hm ".repeat(20_000), usage }, { text: "done", usage }));
  expect((await w.helix(["run", "go"])).err).not.toContain("fewer input tokens");
});

scenario("thinking that redaction altered is left out", async (w) => {
  const model = claude(w, script({ reasoning: `THOUGHT-key ${KEY}`, text: "one" }, think("b"), "two"));
  await w.helix(["run", "go", "--id", "r"]);
  await w.helix(["resume", "r", "again"]);
  expect([thoughtsIn(model.requests.at(-1)), model.refusals]).toEqual([["THOUGHT-b"], []]);
});

for (const changed of [false, true]) {
  scenario(`thinking stored without its binding is ${changed ? "dropped once refused" : "sent back"}`, async (w) => {
    const model = claude(w, TWO_TURNS);
    await w.helix(["run", "go", "--id", "r"]);
    const log = "home/.helix/runs/r/events.jsonl";
    expect(w.read(log)).toContain('"binding"');
    writeFileSync(w.path(log), w.read(log).replace(/,"binding":"\w+"/g, ""));
    if (changed) w.write({ "app/AGENTS.md": "NEW-RULE" });
    await w.helix(["resume", "r", "again"]);
    expect(thoughtsIn(model.requests.at(-1))).toEqual([...changed ? [] : ["THOUGHT-a"], "THOUGHT-b", "THOUGHT-c"]);
    expect(model.refusals).toHaveLength(changed ? 1 : 0);
  });
}

const ROUTES = {
  openrouter: eventStream({
    choices: [{
      delta: {
        content: "Done",
        reasoning: "THOUGHT-a",
        reasoning_details: [{ type: "reasoning.text", text: "THOUGHT-a", signature: "signed" }],
      },
      finish_reason: "stop",
    }],
  }),
  bedrock: awsEventStream(
    ["contentBlockDelta", { contentBlockIndex: 0, delta: { reasoningContent: { text: "THOUGHT-a" } } }],
    ["contentBlockDelta", { contentBlockIndex: 0, delta: { reasoningContent: { signature: "signed" } } }],
    ["contentBlockStop", { contentBlockIndex: 0 }],
    ["contentBlockDelta", { contentBlockIndex: 1, delta: { text: "Done" } }],
    ["contentBlockStop", { contentBlockIndex: 1 }],
    ["messageStop", { stopReason: "end_turn" }],
  ),
};

for (const [name, reply] of Object.entries(ROUTES)) {
  scenario(`Claude on ${name} gets its thinking back only until something before it changes`, async (w) => {
    using server = startCanned(reply);
    w.write({ "home/.helix/config.json": { providers: { [name]: { baseUrl: server.url } } } });
    const env = name === "bedrock" ? { AWS_BEARER_TOKEN_BEDROCK: KEY } : { OPENROUTER_API_KEY: KEY };
    await w.helix(["run", "go", "--id", "r"], { env });
    await w.helix(["resume", "r", "again"], { env });
    w.write({ "app/AGENTS.md": "NEW-RULE" });
    await w.helix(["resume", "r", "once more"], { env });
    expect(server.requests.map((request) => thoughtsIn(request).length > 0)).toEqual([false, true, false]);
    if (name === "bedrock") {
      expect(server.requests[0].body.additionalModelRequestFields.thinking.display).toBe("summarized");
    }
  });
}

scenario("a server that refuses signatures for ever ends the run", async (w) => {
  const refusal = jsonError(400, { error: { message: "Invalid `signature` in `thinking` block" } });
  using server = startCanned(ROUTES.openrouter, refusal);
  const flags = ["--base-url", server.url, "--model", "alias"];
  await w.helix(["run", "go", "--id", "r", ...flags]);
  expect((await w.helix(["resume", "r", "again", "--json"], { exit: 1 })).json().error.code).toBe("rejected");
  expect(server.requests.map((request) => thoughtsIn(request).length > 0)).toEqual([false, true, true, false]);
});

for (const reasoningField of ["reasoning", "reasoning_content"]) {
  scenario(`chat reasoning that came as ${reasoningField} goes back as that`, async (w) => {
    const { body } = await w.play([{ ...think("a"), reasoningField }]);
    const fields = Object.entries(body.messages[2]).filter(([name]) => name.startsWith("reasoning"));
    expect(fields).toEqual([[reasoningField, "THOUGHT-a"]]);
  });
}

scenario("Claude does 300 steps, through compactions, a kill and a resume with new instructions", async (w) => {
  const STEPS = 300;
  let mayGoOn = false;
  let isHeld = false;
  const model = claude(w, (request) => {
    const usage = [Math.ceil(JSON.stringify(request.body).length / 4), 50];
    if (!request.tools.length) return { reasoning: "Sum up.", text: "A summary.", usage };
    // The next step is read from the last result, so a result that is lost or repeated shows in the file.
    const step = Number(request.results.at(-1)?.match(/DID-(\d+)/)[1] ?? 0) + 1;
    if (step === STEPS / 2 && !mayGoOn) return isHeld = true, { fault: "never" };
    if (step > STEPS) return { reasoning: "All done.", text: "finished", usage };
    const command = `echo ${step} >> steps; echo DID-${step}; seq 1000 1200`;
    return { reasoning: `THOUGHT-${step} ${"hm ".repeat(100)}`, ...call("bash", { command }), usage };
  }, { contextWindow: 20_000 });

  const first = w.start(["run", "go", "--id", "r", "--max-steps", "400"]);
  await eventually(() => isHeld);
  first.kill("SIGKILL");
  await first.done;
  mayGoOn = true;
  w.write({ "app/AGENTS.md": "NEW-RULE" });
  expect((await w.helix(["resume", "r", "--json"])).json()).toMatchObject({ text: "finished", steps: STEPS + 1 });

  expect(w.read("app/steps").trim().split("\n").map(Number)).toEqual(Array.from({ length: STEPS }, (_, at) => at + 1));
  const compactions = w.log("r").filter(({ type }) => type === "history.compacted");
  expect(new Set(compactions.map(({ data }) => "summary" in data))).toEqual(new Set([true, false]));
  expect(model.refusals).toEqual([]);
  expect(model.requests.at(-1).system).toContain("NEW-RULE");
  expect(model.requests.filter((request) => thoughtsIn(request).length).length).toBeGreaterThan(STEPS * 0.8);
}, { seconds: 120 });
