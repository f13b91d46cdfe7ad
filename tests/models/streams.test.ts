// How replies end, stall and fail on servers that the scripted model does not imitate.
import { describe, expect, test } from "bun:test";
import { isAccountError } from "../../lib/core/model.ts";
import { fault } from "../support/fake-model.ts";
import { eventStream, jsonError, startCanned } from "../support/fake-model/canned.ts";
import { runOnce, serve } from "../support/fake-model/run.ts";

async function runOn(api, responses, provider = {}) {
  using server = startCanned(...responses);
  const name = api === "google" ? api : "lab";
  const own = { ...name === "lab" && { api }, baseUrl: server.url, maxRetries: 0, ...provider };
  const result = await runOnce({ config: { model: `${name}/m`, providers: { [name]: own } } });
  const dataOf = (wanted) => result.events.filter(({ type }) => type === wanted).map(({ data }) => data);
  const warnings = dataOf("warning").map(({ message }) => message).join();
  return { ...result.outcome, warnings, retries: dataOf("model.retrying") };
}

const chunk = (content, finish_reason, more) => ({ choices: [{ delta: { content }, finish_reason, ...more }] });
const gemini = (text, finishReason) => ({ candidates: [{ content: { parts: [{ text }] }, finishReason }] });

describe("finish reasons", () => {
  test.each([
    ["google", "MALFORMED_RESPONSE", "unavailable"],
    ["google", "UNEXPECTED_TOOL_CALL", "unavailable"],
    ["google", "OTHER", "unavailable"],
    ["google", "LANGUAGE", "refused"],
    ["google", "PUP_LIMITED_DISABLED", "refused"],
    ["chat", "abort", "unavailable"],
    ["chat", "schema_enforcement_failed", "unavailable"],
    ["chat", "insufficient_system_resource", "unavailable"],
    ["chat", "network_error", "unavailable"],
    ["chat", "sensitive", "refused"],
    ["chat", "model_length", "truncated"],
  ])("%s: %s ends as %s", async (api, reason, code) => {
    const { error } = await runOn(api, [eventStream((api === "chat" ? chunk : gemini)("Half", reason))]);
    expect(error.code).toBe(code);
  });

  test("a gateway's `stop` does not hide the bad reason of the provider behind it", async () => {
    const reply = eventStream(chunk("Half", "stop", { native_finish_reason: "MALFORMED_FUNCTION_CALL" }));
    expect((await runOn("chat", [reply])).error.code).toBe("unavailable");
  });

  test("a broken reply is paid for by the server's count, which includes its hidden reasoning", async () => {
    const usageMetadata = { promptTokenCount: 900, candidatesTokenCount: 1, thoughtsTokenCount: 20_000 };
    const { usage } = await runOn("google", [eventStream({ ...gemini("Half", "MALFORMED_RESPONSE"), usageMetadata })]);
    expect(usage).toMatchObject({ inputTokens: 900, outputTokens: 20_001 });
  });

  test.each([
    { error: "THE-CAUSE" },
    { object: "error", message: "THE-CAUSE" },
    chunk("", null, { error: { code: 502, message: "THE-CAUSE" } }),
  ])("[DONE] does not hide the error in %j", async (event) => {
    const { error } = await runOn("chat", [eventStream(chunk("Half"), event, "[DONE]")]);
    expect(error).toMatchObject({ code: "unavailable", message: "lab: THE-CAUSE" });
  });

  test.each([["eos", false], ["over_to_you", true]])("%s completes (warning: %p)", async (reason, warns) => {
    const { text, warnings } = await runOn("chat", [eventStream(chunk("Whole", reason))]);
    expect([text, warnings.includes(reason)]).toEqual(["Whole", warns]);
  });

  test.each([null, ""])("with the reason %p, only a line of [DONE] makes a reply whole", async (reason) => {
    expect((await runOn("chat", [eventStream(chunk("Whole", reason), "[DONE]")])).text).toBe("Whole");
    expect((await runOn("chat", [eventStream(chunk("\ndata: [DONE]\n", reason))])).error.code).toBe("unavailable");
  });
});

describe.concurrent("stalls", () => {
  const pings = Array(8).fill([200, { type: "ping" }]).flat();
  const start = { type: "message_start", message: { id: "m", usage: { input_tokens: 5000 } } };
  const open = { type: "content_block_start", index: 0, content_block: { type: "thinking", thinking: "" } };
  const close = { type: "content_block_stop", index: 0 };
  const answer = [
    { type: "content_block_start", index: 1, content_block: { type: "text", text: "" } },
    { type: "content_block_delta", index: 1, delta: { type: "text_delta", text: "Done" } },
    { type: "content_block_stop", index: 1 },
    { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: { output_tokens: 5 } },
    { type: "message_stop" },
  ];

  test.each([
    ["pings inside a thinking block are no stall", [open, ...pings, close], "completed"],
    ["pings after a thinking block are a stall", [open, close, ...pings], "failed"],
    ["silence inside a thinking block is a stall", [open, 1600, close], "failed"],
  ])("%s", async (_, events, status) => {
    const outcome = await runOn("messages", [eventStream(start, ...events, ...answer)], { stallSeconds: 1 });
    expect(outcome.status).toBe(status);
    expect(outcome.usage.inputTokens).toBeGreaterThan(0);
  });

  test("encrypted reasoning from OpenRouter is no stall", async () => {
    const sealed = { choices: [{ delta: { reasoning_details: [{ type: "reasoning.encrypted", data: "c2VhbGVk" }] } }] };
    const reply = eventStream(...Array(8).fill([sealed, 200]).flat(), chunk("Done", "stop"));
    expect((await runOn("chat", [reply], { stallSeconds: 1 })).text).toBe("Done");
  });
});

describe("a Responses server that streams no deltas", () => {
  const item = { type: "message", id: "m1", role: "assistant", content: [{ type: "output_text", text: "Whole" }] };
  const added = { type: "response.output_item.added", item: { ...item, content: [] } };
  const done = { type: "response.output_item.done", item };
  const completed = { type: "response.completed", response: { output: [item] } };

  test.each([[[added, done]], [[done]], [[]]])("gives its text once (%#)", async (events) => {
    expect((await runOn("responses", [eventStream(...events, completed)])).text).toBe("Whole");
  });

  test.each([["incomplete", "truncated"], ["failed", "unavailable"]])("can end as %s", async (status, code) => {
    const end = { type: "response.completed", response: { status } };
    expect((await runOn("responses", [eventStream(done, end)])).error.code).toBe(code);
  });
});

describe("errors", () => {
  test.each([
    [400, { error: "Input does not fit in context length." }, "context_overflow"],
    [400, { error: { message: "the input length exceeds the context length" } }, "context_overflow"],
    [429, { error: { message: "Request too large for m", code: "rate_limit_exceeded" } }, "context_overflow"],
    [400, [{ error: { message: "The input token count (9) exceeds the maximum" } }], "context_overflow"],
    [429, { error: { message: "Too many tokens, please wait." } }, "rate_limited"],
    [402, { error: { message: "Wait", metadata: { limit_source: "openrouter_in_flight_budget" } } }, "rate_limited"],
    [403, { error: { message: "m requires moderation. Your input was flagged." } }, "rejected"],
    [498, { error: { message: "No capacity" } }, "unavailable"],
  ])("%i %j is %s", async (status, body, code) => {
    expect((await runOn("chat", [jsonError(status, body)])).error.code).toBe(code);
  });

  test.each([
    ["messages", 429, { type: "rate_limit_error", details: { error_code: "enforced_spend_limit_reached" } }],
    ["messages", 400, { type: "invalid_request_error", message: "Your credit balance is too low" }],
    ["responses", 429, { code: "project_spend_limit_exceeded" }],
    ["chat", 402, {}],
    ["chat", 401, {}],
  ])("over %s, a %i with %j is a fault of the account", async (api, status, fields) => {
    const { error } = await runOn(api, [jsonError(status, { type: "error", error: { message: "No", ...fields } })]);
    expect(isAccountError(error)).toBe(true);
  });

  test("a connection that breaks during a reply is reported as that", async () => {
    using model = serve(fault("cut"));
    const providers = { lab: { api: "chat", baseUrl: model.url, maxRetries: 0 } };
    const { error } = (await runOnce({ config: { model: "lab/m", providers } })).outcome;
    expect(error).toEqual({ code: "unavailable", message: "lab: the connection closed before the reply was complete" });
  });

  test("a rate limit inside a stream is waited out for as long as its text says", async () => {
    const error = { code: "rate_limit_exceeded", message: "Please try again in 1.2s." };
    const failed = eventStream({ type: "response.failed", sequence_number: 0, response: { error } });
    const { retries } = await runOn("responses", [failed], { maxRetries: 1 });
    expect(retries[0].delayMs).toBeGreaterThanOrEqual(1200);
    expect(retries[0].reason).toEndWith(`: ${error.message}`);
  });

  test.each([
    [200, { error: { message: "THE-CAUSE" } }],
    [422, { message: { detail: [{ msg: "THE-CAUSE" }] } }],
    [422, { detail: [{ msg: "THE-CAUSE" }] }],
  ])("the words of a %i with %j reach the user", async (status, body) => {
    expect((await runOn("chat", [jsonError(status, body)])).error.message).toContain("THE-CAUSE");
  });
});
