import { expect } from "bun:test";
import { isAccountError } from "../../lib/core/model.ts";
import { call, calls, httpError, scenario } from "../support/world.ts";

const RUN = ["run", "THE-EXACT-TASK", "--id", "top", "--agent", "prime", "--json"];
const OVERFLOW = httpError(400, "This model's maximum context length is exceeded.", {
  code: "context_length_exceeded",
});

/** A server with a real window, which counts a token for every `density` bytes. */
function windowed(w, window, next, { declared = window, density = 4, summary = "SUMMARY", api } = {}) {
  let step = 0;
  return w.model((request) => {
    const tokens = Math.ceil((request.text.length + JSON.stringify(request.body.tools ?? "").length) / density);
    if (tokens > window) return OVERFLOW;
    const reply = request.tools.length ? next(step++, request) : summary;
    return { ...typeof reply === "string" ? { text: reply } : reply, usage: [tokens, 10] };
  }, { api, entry: { contextWindow: declared } });
}

const print = (step, chars) => call("bash", { command: `echo OUT-${step}; printf %${chars}s | tr ' ' x` });
const ponder = (step) => ({ ...print(step, 10), text: "thought ".repeat(600), reasoning: `reason ${step}` });
const summariesIn = (model) => model.requests.filter(({ tools }) => !tools.length);
const compactions = (w) => w.log("top").filter(({ type }) => type === "history.compacted");

scenario("old output is dropped before any summary is paid for", async (w) => {
  const model = windowed(w, 12_000, (step) => step < 15 ? print(step, 4000) : "done");
  await w.helix(RUN);
  expect(compactions(w).length).toBeGreaterThan(0);
  expect(summariesIn(model)).toEqual([]);
  for (const { last } of model.requests.slice(1)) expect(last.length).toBeGreaterThan(4000);
});

for (const api of ["chat", "responses", "messages"]) {
  scenario(`the task, instructions, skills and nested rules survive repeated summaries (${api})`, async (w) => {
    w.repo("app", {
      "AGENTS.md": "ROOT-RULE",
      "sub/AGENTS.md": "NESTED-RULE",
      "sub/file": "",
      ".claude/skills/tidy/SKILL.md": "Tidy\nTIDY-STEPS",
    });
    const opening = calls(["read_file", { path: "sub/file" }], ["activate_skill", { name: "tidy" }]);
    const model = windowed(w, 8000, (step) => step ? step < 16 ? ponder(step) : "done" : opening, { api });
    const { usage } = (await w.helix(RUN)).json();
    expect(summariesIn(model).length).toBeWithin(2, 6);
    expect(usage.outputTokens).toBe(10 * model.requests.length);
    for (const { text } of model.requests.slice(1).filter(({ tools }) => tools.length)) {
      const found = text.match(/THE-EXACT-TASK|ROOT-RULE|NESTED-RULE|TIDY-STEPS/g).sort();
      expect(found).toEqual(["NESTED-RULE", "ROOT-RULE", "THE-EXACT-TASK", "TIDY-STEPS"]);
    }
  });
}

scenario("results too large for the window are cut, so that the model still reads each", async (w) => {
  const big = calls(...[1, 2, 3].flatMap((step) => print(step, 25_000).calls));
  const model = windowed(w, 8000, (_, { results }) => results.join().match(/OUT-\d/g)?.length === 3 ? "done" : big);
  await w.helix([...RUN, "--max-steps", "3"]);
  expect(model.requests).toHaveLength(2);
});

scenario("the provider's overflow error brings compaction when the window was overstated", async (w) => {
  windowed(w, 6000, (step) => step < 12 ? ponder(step) : "done", { declared: 200_000 });
  expect((await w.helix(RUN)).json().text).toBe("done");
  expect(compactions(w).length).toBeGreaterThan(1);
});

scenario("a refused size is remembered, across a resume too", async (w) => {
  windowed(w, 9000, (step) => step < 40 ? ponder(step) : "done", { declared: 200_000 });
  await w.helix([...RUN, "--max-steps", "15"], { exit: 3 });
  await w.helix(["resume", "top", "--max-steps", "30"]);
  expect(compactions(w).length).toBeGreaterThan(4);
  expect(compactions(w).filter(({ data }) => data.refusedTokens)).toHaveLength(1);
});

scenario("lack of credit shows in the outcome when it is the summary that fails", async (w) => {
  windowed(w, 8000, ponder, { summary: httpError(402, "Top up") });
  expect(isAccountError((await w.helix(RUN, { exit: 1 })).json().error)).toBe(true);
});

scenario("dense instructions that fill most of the window do not bring a summary at every step", async (w) => {
  w.write({ "app/AGENTS.md": "rule ".repeat(5800) });
  const model = windowed(w, 20_000, (step) => step < 8 ? print(step, 300) : "done", { density: 2 });
  await w.helix(RUN);
  expect(summariesIn(model)).toEqual([]);
});

scenario("a long conversation keeps its first and latest messages, and goes on", async (w) => {
  const model = windowed(w, 12_000, () => "noted");
  await w.helix(RUN);
  for (let turn = 1; turn <= 8; turn++) await w.helix(["resume", "top", `SAID-${turn} ${"word ".repeat(1600)}`]);
  expect(model.requests.at(-1).text).toMatch(/THE-EXACT-TASK[^]*SAID-7[^]*SAID-8/);
});

scenario("a summary that is no shorter fails the run", async (w) => {
  const model = windowed(w, 8000, ponder, { summary: "long ".repeat(8000) });
  expect((await w.helix(RUN, { exit: 1 })).json().error.code).toBe("context_overflow");
  expect(summariesIn(model)).toHaveLength(1);
});

for (const sound of [0, 3]) {
  scenario(`a server that overflows for ever after ${sound} steps ends the run`, async (w) => {
    const model = w.model(() => model.requests.length > sound ? OVERFLOW : print(0, 9000));
    expect((await w.helix(RUN, { exit: 1 })).json().error.code).toBe("context_overflow");
    expect(model.requests.length).toBeLessThanOrEqual(sound + 6);
  });
}
