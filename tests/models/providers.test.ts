// Each built-in provider, pointed at a fake on loopback that answers as its documentation says.
import { describe, expect, test } from "bun:test";
import { call, httpError, script } from "../support/fake-model.ts";
import { awsEventStream, eventStream, jsonError, startCanned } from "../support/fake-model/canned.ts";
import { runOnce, serve } from "../support/fake-model/run.ts";

const KEY = "test-key-123";
const files = { "a.txt": "alpha\n" };
const readThenAnswer = script({ reasoning: "Look first.", ...call("read_file", { path: "a.txt" }) }, "Done");
const originOf = (model) => new URL(model.url).origin;

function runAt(name, baseUrl, options) {
  return runOnce({ config: { providers: { [name]: { baseUrl, maxRetries: 1 } } }, files, ...options });
}

test.each([
  ["anthropic", "ANTHROPIC_API_KEY", "messages", "x-api-key", "claude-sonnet-5-5"],
  ["openai", "OPENAI_API_KEY", "responses", "authorization", "gpt-6.2-sol"],
  ["azure", "AZURE_API_KEY", "responses", "api-key", "gpt-6.2-sol"],
  ["openrouter", "OPENROUTER_API_KEY", "chat", "authorization", "anthropic/claude-sonnet-5.5"],
])("%s: %s alone picks a default model that has a price", async (name, variable, api, header, id) => {
  using model = serve(readThenAnswer);
  const { outcome } = await runAt(name, model.url, { env: { [variable]: KEY } });
  expect(outcome).toMatchObject({ status: "completed", steps: 2 });
  expect(outcome.usage.costUsd).toBeGreaterThan(0);
  expect(model.requests[0]).toMatchObject({ api, body: { model: id } });
  expect(model.requests[0].headers[header]).toEndWith(KEY);
});

test.each([
  ["ANTHROPIC_BASE_URL", originOf, "anthropic/m", "/v1/messages"],
  ["ANTHROPIC_BASE_URL", (model) => `${model.url}/`, "anthropic/m", "/v1/messages"],
  ["OPENAI_BASE_URL", (model) => model.url, "openai/m", "/v1/responses"],
  ["AZURE_OPENAI_ENDPOINT", (model) => `${originOf(model)}/`, "azure/m", "/openai/v1/responses"],
  ["OLLAMA_HOST", (model) => new URL(model.url).host, "ollama/m", "/v1/chat/completions"],
])("%s moves its provider (%#)", async (variable, address, name, path) => {
  using model = serve("Done");
  const env = { [variable]: address(model), ANTHROPIC_API_KEY: KEY, OPENAI_API_KEY: KEY, AZURE_API_KEY: KEY };
  await runOnce({ flags: ["--model", name], env });
  expect(model.requests.map((request) => request.url)).toEqual([path]);
});

test.each([
  [[], {}, /ANTHROPIC_API_KEY[^]*ollama\//],
  [["--model", "openai/gpt-5.5"], {}, /OPENAI_API_KEY/],
  [["--model", "antropic/claude"], {}, /antropic.*anthropic/],
  [["--model", "azure/mine"], { AZURE_API_KEY: KEY }, /AZURE_OPENAI_ENDPOINT/],
])("a choice that cannot work is exit 2, with the remedy: %j", async (flags, env, remedy) => {
  const { exitCode, stderr } = await runOnce({ flags, env });
  expect(exitCode).toBe(2);
  expect(stderr).toMatch(remedy);
});

test.each([
  ["anthropic", "claude-fable-5-2", 100_000, 0.84],
  ["anthropic", "claude-mythos-5-1", 100_000, 1.05],
  ["anthropic", "claude-opus-5-6", 100_000, 0.42],
  ["anthropic", "claude-sonnet-5-6", 100_000, 0.21],
  ["openrouter", "anthropic/claude-fable-5.2", 100_000, 0.84],
  ["openai", "gpt-6.2-sol", 100_000, 0.21],
  ["openai", "gpt-6.2-sol", 300_000, 1.215],
])("%s: %s has its list price for %i tokens", async (name, id, input, cost) => {
  using model = serve({ text: "Done", usage: [input, 1000] });
  const { outcome } = await runAt(name, model.url, { flags: ["--model", `${name}/${id}`] });
  expect(outcome.usage.costUsd).toBeCloseTo(cost, 6);
});

test("openai: a model that cannot reason is sent no reasoning options", async () => {
  using model = serve("Done");
  await runAt("openai", model.url, { flags: ["--model", "openai/gpt-4.1", "--effort", "high"] });
  expect(Object.keys(model.requests[0].body)).not.toContainAnyValues(["reasoning", "include"]);
});

test("openai: a spent quota is not retried, though it is a 429", async () => {
  using model = serve(httpError(429, "You exceeded your current quota", { code: "insufficient_quota" }));
  const { outcome } = await runAt("openai", model.url, { env: { OPENAI_API_KEY: KEY } });
  expect(outcome.error.code).toBe("rejected");
  expect(model.requests).toHaveLength(1);
});

test.each([
  ["anthropic", { error: { type: "invalid_request_error", message: "prompt is too long: 9 tokens > 8 maximum" } }],
  ["openai", { error: { code: "context_length_exceeded", message: "Your input is too big." } }],
  ["google", { error: { code: 400, message: "The input token count (9) exceeds the maximum number of tokens" } }],
  ["bedrock", { message: "Input is too long for requested model." }],
  ["openrouter", { error: { code: 400, message: "This endpoint's maximum context length is 8 tokens." } }],
  ["openrouter", { error: { message: "Provider returned error", metadata: { raw: "prompt is too long" } } }],
])("%s: overflow is recognised (%#)", async (name, body) => {
  using server = startCanned(jsonError(400, body));
  const { outcome } = await runAt(name, server.url, {
    flags: ["--model", `${name}/m`],
    env: { AWS_BEARER_TOKEN_BEDROCK: KEY },
  });
  expect(outcome.error.code).toBe("context_overflow");
});

describe("openrouter", () => {
  const env = { OPENROUTER_API_KEY: KEY };
  const delta = (delta, finish_reason) => ({ choices: [{ delta, finish_reason }] });
  const answer = eventStream(delta({ content: "Done" }, "stop"));

  test("reasoning details go back whole, and Claude's requests ask for caching", async () => {
    const thought = { type: "reasoning.text", format: "anthropic-claude-v1", index: 0 };
    const sealed = { type: "reasoning.encrypted", data: "c2VhbGVk", index: 1 };
    const read = { index: 0, id: "c1", function: { name: "read_file", arguments: '{"path":"a.txt"}' } };
    using server = startCanned(
      eventStream(
        delta({ reasoning: "Look ", reasoning_details: [{ ...thought, text: "Look ", signature: "" }] }),
        delta({ reasoning: "first.", reasoning_details: [{ ...thought, text: "first." }] }),
        delta({ reasoning_details: [{ ...thought, signature: "signed" }, sealed] }),
        delta({ tool_calls: [read] }, "tool_calls"),
      ),
      answer,
    );
    await runAt("openrouter", server.url, { env, flags: ["--effort", "low"] });
    const { body } = server.requests[1];
    expect(body.messages[2].reasoning_details).toEqual([
      { ...thought, text: "Look first.", signature: "signed" },
      sealed,
    ]);
    expect(body).toMatchObject({ cache_control: { type: "ephemeral" }, reasoning: { effort: "low" } });
  });

  test("a stream that finishes with the reason `error` is retried", async () => {
    using server = startCanned(eventStream(delta({ content: "Half" }, "error")), answer);
    expect((await runAt("openrouter", server.url, { env })).outcome.text).toBe("Done");
  });
});

describe("google", () => {
  const env = { GEMINI_API_KEY: KEY };
  const usageMetadata = { promptTokenCount: 2000, cachedContentTokenCount: 500, candidatesTokenCount: 10 };
  const reply = (part, finishReason) =>
    eventStream({ candidates: [{ content: { role: "model", parts: [part] }, finishReason }], usageMetadata });
  const answer = reply({ text: "Done" }, "STOP");

  test("a tool loop sends thought signatures back", async () => {
    const read = { functionCall: { name: "read_file", args: { path: "a.txt" } }, thoughtSignature: "signed" };
    using server = startCanned(reply(read, "STOP"), answer);
    const { outcome } = await runAt("google", server.url, { env, flags: ["--effort", "low"] });
    expect(outcome).toMatchObject({ text: "Done", usage: { inputTokens: 4000, cachedTokens: 1000 } });
    expect(outcome.usage.costUsd).toBeGreaterThan(0);
    const { url, headers, body } = server.requests[1];
    expect(url).toBe("/models/gemini-4-hydrogen:streamGenerateContent?alt=sse");
    expect(headers["x-goog-api-key"]).toBe(KEY);
    expect(body.generationConfig.thinkingConfig).toEqual({ thinkingLevel: "low", includeThoughts: true });
    expect(body.contents[1].parts).toMatchObject([read]);
    expect(JSON.stringify(body.contents[2].parts[0].functionResponse)).toContain("alpha");
  });

  test("a model that cannot think is not asked for its thoughts", async () => {
    using server = startCanned(answer);
    await runAt("google", server.url, { env, flags: ["--model", "google/gemini-2.0-flash"] });
    expect(JSON.stringify(server.requests[0].body)).not.toContain("thinkingConfig");
  });

  test("a stream without a finish reason is retried", async () => {
    using server = startCanned(reply({ text: "Half" }), answer);
    expect((await runAt("google", server.url, { env })).outcome.text).toBe("Done");
  });

  test("the delay in a 429's body is honoured", async () => {
    const error = { code: 429, message: "You exceeded your current quota", details: [{ retryDelay: "1.5s" }] };
    using server = startCanned(jsonError(429, { error }), answer);
    const { events } = await runAt("google", server.url, { env });
    expect(events.find((event) => event.type === "model.retrying").data.delayMs).toBeGreaterThanOrEqual(1500);
  });

  test("a wrong key names its variable", async () => {
    const error = { code: 400, message: "API key not valid.", details: [{ reason: "API_KEY_INVALID" }] };
    using server = startCanned(jsonError(400, { error }));
    expect((await runAt("google", server.url, { env })).outcome.error.message).toContain("GEMINI_API_KEY");
  });
});

describe("bedrock", () => {
  const env = { AWS_BEARER_TOKEN_BEDROCK: KEY };
  const usage = { inputTokens: 1000, cacheReadInputTokens: 700, cacheWriteInputTokens: 300, outputTokens: 10 };
  const delta = (contentBlockIndex, delta) => ["contentBlockDelta", { contentBlockIndex, delta }];
  const stop = (contentBlockIndex) => ["contentBlockStop", { contentBlockIndex }];
  const end = (
    stopReason,
  ) => [["messageStop", { stopReason }], ["metadata", { usage: { ...usage, totalTokens: 2010 } }]];
  const answer = awsEventStream(delta(0, { text: "Done" }), stop(0), ...end("end_turn"));

  test("Claude gets its reasoning back, cache points and room to write", async () => {
    using server = startCanned(
      awsEventStream(
        delta(0, { reasoningContent: { text: "Look first." } }),
        delta(0, { reasoningContent: { signature: "signed" } }),
        stop(0),
        ["contentBlockStart", { contentBlockIndex: 1, start: { toolUse: { toolUseId: "t1", name: "read_file" } } }],
        delta(1, { toolUse: { input: '{"path":"a.txt"}' } }),
        stop(1),
        ...end("tool_use"),
      ),
      answer,
    );
    const { outcome } = await runAt("bedrock", server.url, { env });
    expect(outcome).toMatchObject({ text: "Done", usage: { inputTokens: 4000, cachedTokens: 1400 } });
    expect(outcome.usage.costUsd).toBeGreaterThan(0);
    const { url, headers, body } = server.requests[1];
    expect(url).toBe("/model/global.anthropic.claude-sonnet-5-5/converse-stream");
    expect(headers.authorization).toBe(`Bearer ${KEY}`);
    expect(body.inferenceConfig.maxTokens).toBe(32_000);
    expect(body.messages[1].content[0].reasoningContent.reasoningText).toEqual({
      text: "Look first.",
      signature: "signed",
    });
    const cachePoint = { cachePoint: { type: "default" } };
    expect([body.system.at(-1), body.messages[2].content.at(-1)]).toEqual([cachePoint, cachePoint]);
  });

  test("a regional endpoint costs a tenth more than the global one", async () => {
    using server = startCanned(answer);
    const costOf = async (region) => {
      const flags = ["--model", `bedrock/${region}.anthropic.claude-fable-5-2`];
      return (await runAt("bedrock", server.url, { env, flags })).outcome.usage.costUsd;
    };
    expect(await costOf("us") / await costOf("global")).toBeCloseTo(1.1);
  });

  test("access keys sign the request, and other models get no cache points", async () => {
    using server = startCanned(answer);
    const env = {
      AWS_ACCESS_KEY_ID: "TESTID",
      AWS_SECRET_ACCESS_KEY: KEY,
      AWS_SESSION_TOKEN: "t0",
      AWS_REGION: "eu-west-1",
    };
    await runAt("bedrock", server.url, { env, flags: ["--model", "bedrock/qwen.qwen3-coder-480b-a35b-v1:0"] });
    const [{ headers, body }] = server.requests;
    expect(headers.authorization).toMatch(/^AWS4-HMAC-SHA256 Credential=TESTID\/\d+\/eu-west-1\/bedrock\//);
    expect(headers["x-amz-security-token"]).toBe("t0");
    expect(JSON.stringify(body)).not.toContain("cachePoint");
  });

  test.each(["throttlingException", "modelStreamErrorException"])("%s in a stream is retried", async (type) => {
    using server = startCanned(
      awsEventStream(delta(0, { text: "Half" }), [type, { message: "Too many tokens" }]),
      answer,
    );
    expect((await runAt("bedrock", server.url, { env })).outcome.text).toBe("Done");
  });
});
