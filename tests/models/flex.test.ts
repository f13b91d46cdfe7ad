// The flex tier: what is sent, what it costs, and the way back to the standard tier.
import { expect, test } from "bun:test";
import { call, httpError, inOrder } from "../support/fake-model.ts";
import { eventStream, jsonError, startCanned } from "../support/fake-model/canned.ts";
import { runOnce, serve } from "../support/fake-model/run.ts";

const KEYS = { OPENAI_API_KEY: "k", AZURE_API_KEY: "k", ANTHROPIC_API_KEY: "k", GEMINI_API_KEY: "k" };
const price = { input: 1e6, output: 1e6 };
const tiersOf = (model) => model.requests.map(({ body }) => body.service_tier ?? body.serviceTier);
const tokensOf = ({ usage }) => usage.inputTokens + usage.outputTokens;
const read = call("read_file", { path: "a.txt" });

function runOnFlex(model, baseUrl, provider = {}) {
  const providers = { [model.split("/")[0]]: { baseUrl, ...provider } };
  const config = { model, maxCost: "none", providers, models: { [model]: { price } } };
  return runOnce({ config, env: KEYS, files: { "a.txt": "" }, flags: ["--tier", "flex"] });
}

test.each(["openai/gpt-6.2-sol", "azure/gpt-6.2-sol", "azure/my-deployment"])(
  "%s is asked for it, at half price",
  async (name) => {
    using model = serve("Done");
    const { outcome } = await runOnFlex(name, model.url);
    expect([tiersOf(model), outcome.usage.costUsd]).toEqual([["flex"], tokensOf(outcome) / 2]);
  },
);

test("a request that finds no capacity goes to the standard tier at once, and the next tries flex again", async () => {
  const full = httpError(429, "Resource unavailable on flex.", { code: "resource_unavailable" });
  using model = serve(inOrder(full, read, "Done"));
  const { outcome, events } = await runOnFlex("openai/m", model.url, { maxRetries: 0 });
  expect([outcome.status, tiersOf(model)]).toEqual(["completed", ["flex", undefined, "flex"]]);
  const shares = events.filter(({ data }) => data.usage && data !== outcome).map(({ data }) =>
    data.usage.costUsd / tokensOf(data)
  );
  expect(shares).toEqual([1, 0.5]);
});

test.each([
  ["openai/m", [httpError(400, "Invalid service_tier argument")], ["flex", undefined, undefined]],
  ["anthropic/m", [], [undefined, undefined]],
])("%s has none, and says so once", async (name, refusals, tiers) => {
  using model = serve(inOrder(...refusals, read, "Done"));
  const { outcome, events } = await runOnFlex(name, model.url);
  expect([tiersOf(model), outcome.usage.costUsd]).toEqual([tiers, tokensOf(outcome)]);
  expect(events.filter(({ data }) => /no flex tier/.test(data.message))).toHaveLength(1);
});

test.each([["flex", 80], ["standard", 110]])(
  "Gemini may take long, and a reply from %s costs %d",
  async (serviceTier, cost) => {
    const usageMetadata = { promptTokenCount: 100, cachedContentTokenCount: 50, candidatesTokenCount: 10, serviceTier };
    const reply = { candidates: [{ content: { parts: [{ text: "Done" }] }, finishReason: "STOP" }], usageMetadata };
    using model = startCanned(eventStream(1500, reply), jsonError(400, {}));
    const { outcome } = await runOnFlex("google/gemini-4-hydrogen", model.url, { stallSeconds: 1 });
    expect([tiersOf(model), outcome.usage.costUsd]).toEqual([["flex"], cost]);
  },
);
