// Rules that only some servers have, and limits on the length of a reply.
import { expect } from "bun:test";
import { call, httpError, scenario, script } from "../support/world.ts";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const CAPPED = ["run", "go", "--max-tokens", "1000000"];
const list = call("glob", { pattern: "*" });
const limitsOf = (model) => model.requests.map(({ body }) => body.max_tokens ?? body.max_output_tokens);

// Only the first name tells helix whose model it is.
for (const [id, refusals] of [["devstral-2", 1], ["house-stral", 2]]) {
  scenario(`${id} gets images and a resume's message in the order and with the ids that Mistral takes`, async (w) => {
    w.write({ "app/dot.png": Buffer.from(PIXEL, "base64") });
    const look = call("read_file", { path: "dot.png" });
    const model = w.model(({ text }) => text.includes("AGAIN") ? "done" : look, { config: { model: `lab/${id}` } });
    await w.helix(["run", "go", "--id", "r", "--max-steps", "1"], { exit: 3 });
    expect((await w.helix(["resume", "r", "AGAIN"])).out).toBe("done\n");
    expect(model.requests.at(-1).images).toHaveLength(1);
    expect(model.refusals).toHaveLength(refusals);
  });
}

for (
  const [field, words] of [
    ["max_tokens", "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead."],
    ["stream_options", "body.stream_options: Extra inputs are not permitted"],
    ["reasoning_content", "'messages.2' : property 'reasoning_content' is unsupported"],
  ]
) {
  scenario(`a server that refuses ${field} is sent it only once`, async (w) => {
    const sends = ({ body }) => JSON.stringify(body).includes(`"${field}"`);
    const answer = script({ reasoning: "Hm.", text: "cut", finish: "length" }, list, "done");
    const model = w.model((request) => sends(request) ? httpError(400, words) : answer, {
      provider: { maxRetries: 0 },
    });
    await w.helix(CAPPED);
    expect(model.requests.filter(sends)).toHaveLength(1);
  });
}

for (const api of ["chat", "responses", "messages"]) {
  scenario(`under a cap, a reply over ${api} is limited to 32,000 tokens, thinking included`, async (w) => {
    const model = w.model("done", { api });
    await w.helix([...CAPPED, "--effort", "high"]);
    expect(limitsOf(model)).toEqual([32_000]);
  });
}

scenario("the limit is the configured one, or what the window has left, and is sent only under a cap", async (w) => {
  const limitWith = async (entry, args = CAPPED) => {
    const model = w.model("done", { entry });
    await w.helix(args);
    return limitsOf(model)[0];
  };
  expect(await limitWith({ maxOutputTokens: 50_000 })).toBe(50_000);
  expect(await limitWith({ contextWindow: 16_000 })).toBeWithin(12_000, 15_000);
  expect(await limitWith({}, ["run", "go"])).toBeUndefined();
});

for (
  const [words, limits] of [
    ["max_tokens is too large: 32000. This model supports at most 8192 completion tokens", [32_000, 8192, 8192]],
    ["maxOutputTokens is 32000 but the range is from 1 (inclusive) to 8193 (exclusive)", [32_000, 8192, 8192]],
    ["Invalid max_tokens value", [32_000, 16_000, 8000, 8000]],
    ["'max_tokens' is too large for the maximum context length", [32_000, 16_000, 8000, 32_000, 16_000, 8000]],
  ]
) {
  scenario(`the limit falls after "${words}"`, async (w) => {
    const model = w.model(({ body }) => body.max_tokens > 8192 ? httpError(400, words) : script(list, "done"));
    await w.helix(CAPPED);
    expect(limitsOf(model)).toEqual(limits);
  });
}

scenario("a configured limit that is refused fails in the server's words", async (w) => {
  const model = w.model(httpError(400, "max_tokens must be at most 8192"), { entry: { maxOutputTokens: 20_000 } });
  expect((await w.helix(CAPPED, { exit: 1 })).err).toContain("at most 8192");
  expect(model.requests).toHaveLength(1);
});
