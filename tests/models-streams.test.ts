// How replies end, stall and fail on servers that the scripted model does not imitate.
import { describe, expect, test } from "bun:test";
import { isAccountError } from "../lib/core/model.ts";
import { eventStream, jsonError, startCanned } from "./support/fake-model/canned.ts";
import { runOnce } from "./support/fake-model/run.ts";

async function runOn(api, responses, provider = {}) {
  using server = startCanned(...responses);
  const name = api === "google" ? api : "lab";
  const own = { ...name === "lab" && { api }, baseUrl: server.url, maxRetries: 0, ...provider };
  const result = await runOnce({ config: { model: `${name}/m`, providers: { [name]: own } } });
  const warnings = result.events.filter(({ type }) => type === "warning").map(({ data }) => data.message);
  return { ...result.outcome, warnings: warnings.join(), requests: server.requests };
}

const chunk = (content, finish_reason, more) => ({ choices: [{ delta: { content }, finish_reason, ...more }] });
const gemini = (text, finishReason) => ({ candidates: [{ content: { parts: [{ text }] }, finishReason }] });

describe("finish reasons", () => {
  test.each([
    ["google", "MALFORMED_RESPONSE", "unavailable"],
    ["google", "UNEXPECTED_TOOL_CALL", "unavailable"],
    ["google", "OTHER", "unavailable"],
    ["google", "LANGUAGE", "refused"],
    ["chat", "abort", "unavailable"],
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
});

describe("a Responses server that streams no deltas", () => {
  const item = { type: "message", id: "m1", role: "assistant", content: [{ type: "output_text", text: "Whole" }] };
  const added = { type: "response.output_item.added", item: { ...item, content: [] } };
  const done = { type: "response.output_item.done", item };
  const completed = { type: "response.completed", response: { output: [item] } };

  test.each([[[added, done]], [[done]], [[]]])("gives its text once (%#)", async (events) => {
    expect((await runOn("responses", [eventStream(...events, completed)])).text).toBe("Whole");
  });
});

describe("errors", () => {
  test.each([
    [400, { error: "Input does not fit in context length." }, "context_overflow"],
    [400, { error: { message: "the input length exceeds the context length" } }, "context_overflow"],
    [429, { error: { message: "Request too large for m", code: "rate_limit_exceeded" } }, "context_overflow"],
    [400, [{ error: { message: "The input token count (9) exceeds the maximum" } }], "context_overflow"],
    [429, { error: { message: "Too many tokens, please wait." } }, "rate_limited"],
    [498, { error: { message: "No capacity" } }, "unavailable"],
  ])("%i %j is %s", async (status, body, code) => {
    expect((await runOn("chat", [jsonError(status, body)])).error.code).toBe(code);
  });

  test("Anthropic's monthly spend cap is lack of credit, though it is a 429", async () => {
    const error = { type: "rate_limit_error", message: "Cap", details: { error_code: "enforced_spend_limit_reached" } };
    expect(isAccountError((await runOn("messages", [jsonError(429, { type: "error", error })])).error)).toBe(true);
  });

  test.each([
    [200, { error: { message: "THE-CAUSE" } }],
    [422, { message: { detail: [{ msg: "THE-CAUSE" }] } }],
    [422, { detail: [{ msg: "THE-CAUSE" }] }],
  ])("the words of a %i with %j reach the user", async (status, body) => {
    expect((await runOn("chat", [jsonError(status, body)])).error.message).toContain("THE-CAUSE");
  });
});
