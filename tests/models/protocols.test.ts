// What helix sends and understands on the three protocols that any configured provider may speak.
import { describe, expect, test } from "bun:test";
import { isAccountError } from "../../lib/core/model.ts";
import { call, calls, fault, httpError, inOrder, script } from "../support/fake-model.ts";
import { runOnce, serve } from "../support/fake-model/run.ts";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const files = { "a.txt": "alpha\n", "b.txt": "beta\n", "dot.png": Buffer.from(PIXEL, "base64") };
const read = (path) => ["read_file", { path }];
const AT_ONCE = { headers: { "retry-after": "0" } };

async function runOn(api, answer, { provider, models, ...options } = {}) {
  using model = serve(answer);
  const config = { model: "lab/coder", providers: { lab: { api, baseUrl: model.url, ...provider } }, models };
  return { ...await runOnce({ config, files, ...options }), requests: model.requests };
}

describe.each(["chat", "responses", "messages"])("%s", (api) => {
  test("a tool loop sends back every result, and reasoning with its signature", async () => {
    const { outcome, requests } = await runOn(
      api,
      script(
        { reasoning: "Read both.", text: "Reading.", calls: [read("a.txt"), read("b.txt")] },
        { reasoning: "Now count.", ...call("bash", { command: "cat a.txt b.txt | wc -l" }) },
        "Two lines.",
      ),
    );
    expect(outcome).toMatchObject({ status: "completed", text: "Two lines.", steps: 3 });
    expect(requests[2].results).toEqual(["alpha", "beta", "2"].map(expect.stringContaining));
    // The server has checked the signatures.
    expect(JSON.stringify(requests[2].body)).toMatch(/Read both\..*Now count\./);
  });

  test("each request extends the last", async () => {
    const steps = [{ reasoning: "Hm.", calls: [read("a.txt")] }, calls(read("dot.png")), calls(read("b.txt")), "Done"];
    const { requests } = await runOn(api, script(...steps));
    const withoutBreakpoints = (key, value) => key === "cache_control" ? undefined : value;
    const sent = requests.map(({ body: { messages, input, ...rest } }) =>
      JSON.stringify([rest, ...messages ?? input], withoutBreakpoints).slice(0, -1)
    );
    expect(sent).toHaveLength(4);
    for (const step of [1, 2, 3]) expect(sent[step]).toStartWith(sent[step - 1]);
  });

  test("an image from read_file arrives as an image", async () => {
    const { requests } = await runOn(api, script(calls(read("dot.png"), read("a.txt")), "A dot."));
    expect(requests[1].images).toEqual([`data:image/png;base64,${PIXEL}`]);
  });

  test("a bad call does not spoil later requests", async () => {
    const bad = calls(["read_file", '{"path": "a.t'], ["no.such tool", {}], ["grep", '{"pattern": "\\ud83d"}']);
    const { outcome, requests } = await runOn(api, script({ text: "Half \ud83d", ...bad }, "Sorry."));
    expect(outcome.status).toBe("completed");
    expect(requests[1].results).toHaveLength(3);
  });

  test("usage adds up, and cached tokens have their own price", async () => {
    const steps = [{ calls: [read("a.txt")], usage: [2000, 100] }, { text: "Done", usage: [3000, 50], cached: 2000 }];
    const models = { "lab/coder": { price: { input: 1, output: 5, cachedInput: 0.1 } } };
    const { outcome } = await runOn(api, script(...steps), { models });
    expect(outcome.usage).toEqual({ inputTokens: 5000, outputTokens: 150, cachedTokens: 2000, costUsd: 0.00395 });
  });

  test("missing usage is estimated, and an unknown price is null", async () => {
    const { usage } = (await runOn(api, { text: "Done", usage: null })).outcome;
    expect(usage.inputTokens).toBeGreaterThan(100);
    expect(usage.outputTokens).toBeGreaterThan(0);
    expect(usage.costUsd).toBeNull();
  });

  test("effort is sent only when it is asked for", async () => {
    const effortIn = ({ requests: [{ body }] }) =>
      body.reasoning_effort ?? body.reasoning?.effort ?? body.thinking?.type;
    expect(effortIn(await runOn(api, "Done"))).toBeUndefined();
    const asked = await runOn(api, "Done", { flags: ["--effort", "high"] });
    expect(effortIn(asked)).toBe(api === "messages" ? "enabled" : "high");
  });

  test("the provider's key, headers and the model's output limit are sent", async () => {
    const { requests: [{ headers, body }] } = await runOn(api, "Done", {
      provider: { apiKeyEnv: "LAB_KEY", headers: { "x-team": "blue" } },
      models: { "lab/coder": { maxOutputTokens: 777 } },
      env: { LAB_KEY: "lab-key-123" },
    });
    expect(headers["x-api-key"] ?? headers.authorization).toEndWith("lab-key-123");
    expect(headers["x-team"]).toBe("blue");
    expect(body.max_tokens ?? body.max_output_tokens).toBe(777);
  });

  test("a provider without a key never gets another's", async () => {
    const env = {
      OPENAI_API_KEY: "not-yours-1",
      ANTHROPIC_API_KEY: "not-yours-2",
      ANTHROPIC_AUTH_TOKEN: "not-yours-3",
    };
    const { requests } = await runOn(api, "Done", { env });
    expect(JSON.stringify(requests[0].headers)).not.toContain("not-yours");
  });

  test("408, 429 and 5xx are retried", async () => {
    const errors = [408, 429, 500, 529].map((status) => httpError(status, "Later", AT_ONCE));
    const { outcome, requests } = await runOn(api, inOrder(...errors, "Done"));
    expect(outcome.text).toBe("Done");
    expect(requests).toHaveLength(5);
  });

  test.each(["cut", "stall", "reset", "error-in-200", "no-end-marker"])("%s is retried, and not kept", async (kind) => {
    const provider = kind === "stall" ? { stallSeconds: 1 } : {};
    const { outcome, requests } = await runOn(api, inOrder(fault(kind), "Whole"), { provider });
    expect(outcome).toMatchObject({ status: "completed", text: "Whole" });
    expect(requests.at(-1).body).toEqual(requests[0].body);
  });

  test("retries end at maxRetries", async () => {
    const { exitCode, outcome, requests } = await runOn(api, httpError(503, "Down for repair", AT_ONCE), {
      provider: { maxRetries: 2 },
    });
    expect(exitCode).toBe(1);
    expect(outcome.error.message).toContain("Down for repair");
    expect(requests).toHaveLength(3);
  });

  test.each([
    [402, "Payment required", undefined, true],
    [429, "You exceeded your current quota.", "insufficient_quota", true],
    [400, "Your credit balance is too low to access the API.", undefined, true],
    [400, "Not like that", undefined, false],
  ])("%i %s is rejected, and the outcome tells lack of credit", async (status, message, code, lacksCredit) => {
    const { outcome: { error }, requests } = await runOn(api, httpError(status, message, { code }));
    expect([error.code, isAccountError(error), requests.length]).toEqual(["rejected", lacksCredit, 1]);
  });

  test.each([400, 401, 404])("%i fails at once, in the server's words", async (status) => {
    const { exitCode, outcome, requests } = await runOn(api, httpError(status, "Not like that"));
    expect(exitCode).toBe(1);
    expect(outcome.error.message).toContain(`${status}: Not like that`);
    expect(requests).toHaveLength(1);
  });
});

test("Messages marks the system prompt, the last request's end and this one's for caching", async () => {
  const { requests } = await runOn("messages", script(calls(read("a.txt")), calls(read("b.txt")), "Done"));
  const { system, messages } = requests[2].body;
  expect(system.at(-1).cache_control).toEqual({ type: "ephemeral" });
  expect(messages.map(({ content }) => "cache_control" in content.at(-1))).toEqual([false, false, true, false, true]);
});

test("Responses stores nothing, and keeps one cache key for the run", async () => {
  const { requests: [first, second] } = await runOn("responses", script(calls(read("a.txt")), "Done"));
  expect(first.body).toMatchObject({ store: false, prompt_cache_key: expect.any(String) });
  expect(second.body.prompt_cache_key).toBe(first.body.prompt_cache_key);
});

test("--base-url reaches a chat server, with the whole model name and only HELIX_API_KEY", async () => {
  using model = serve("Done");
  const flags = ["--base-url", model.url, "--model", "openai/gpt-oss-20b"];
  await runOnce({ flags, env: { OPENAI_API_KEY: "not-yours-1" } });
  await runOnce({ flags, env: { HELIX_API_KEY: "for-this-server" } });
  expect(model.requests[0]).toMatchObject({ api: "chat", body: { model: "openai/gpt-oss-20b" } });
  expect(model.requests.map(({ headers }) => headers.authorization)).toEqual([undefined, "Bearer for-this-server"]);
});
