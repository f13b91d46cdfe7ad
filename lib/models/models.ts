import type { LanguageModelV4, LanguageModelV4CallOptions } from "@ai-sdk/provider";
import type { Config } from "../config/config.ts";
import type { Env } from "../core/host.ts";
import { type Model, ModelError, type ModelRequest, NO_TOKENS, type OnOutput, type Reply } from "../core/model.ts";
import { withoutCredentials } from "../core/secrets.ts";
import { type Backpressure, Gate } from "../util/gate.ts";
import { orAbort } from "../util/waiting.ts";
import { configuredCost, lookUp } from "./catalogue.ts";
import { classify } from "./classify.ts";
import { connect } from "./connect.ts";
import { dialectOf } from "./dialect.ts";
import { type ModelChoice, type Provider, resolveModel } from "./providers.ts";
import { toCallOptions } from "./request.ts";
import { readReply } from "./stream.ts";
import { probeWindow } from "./window.ts";

const PROBE: ModelRequest = {
  system: "Answer in one word.",
  messages: [{ role: "user", text: "Say OK." }],
  tools: [],
  cacheKey: "probe",
  // The Responses API takes no smaller limit.
  maxOutputTokens: 16,
};

function backpressureOf(error: unknown): Backpressure | undefined {
  if (!(error instanceof ModelError && error.retryable)) return undefined;
  return { rateLimited: error.code === "rate_limited", pauseMs: error.retryAfterMs };
}

/** The models of one process. All its agents share one gate for each provider. */
export class Models {
  readonly #gates = new Map<string, Gate>();
  readonly #models = new Map<string, Model>();

  constructor(private readonly config: Config, private readonly env: Env) {}

  /** Throws a `UsageError` that says how to mend a choice that cannot work. */
  open(choice: ModelChoice): Model {
    const { provider, id } = resolveModel(choice, this.config, this.env);
    return this.#models.getOrInsertComputed(`${provider.name} ${id}`, () => this.#create(choice.model!, provider, id));
  }

  #create(name: string, provider: Provider, id: string): Model {
    const own = this.config.models?.[name] ?? {};
    const gate = this.#gates.getOrInsertComputed(provider.name, () => new Gate(provider.maxConcurrent, backpressureOf));
    let client: Promise<LanguageModelV4> | undefined;
    let window: Promise<number | undefined> | undefined;
    let hasReplied = false;
    const findWindow = async (): Promise<number | undefined> =>
      provider.catalogue ? (await lookUp(provider.catalogue, id, NO_TOKENS))?.contextWindow : probeWindow(provider, id);
    const model: Model = {
      name,
      provider: withoutCredentials(provider.name),
      maxRetries: provider.maxRetries,
      maxWaitSeconds: provider.maxWaitSeconds,
      gate,
      probe: async (signal) => void await gate.run(signal, () => model.reply(PROBE, signal, () => {})),
      reply: async (request, signal, onOutput) => {
        await gate.waitOutPause(signal);
        const ready = await (client ??= connect(provider, id, this.env));
        const dialect = dialectOf(provider, id, request);
        dialect.maxOutputTokens = request.maxOutputTokens ?? own.maxOutputTokens ?? dialect.maxOutputTokens;
        const reply = await streamReply(ready, provider, toCallOptions(request, dialect), signal, onOutput);
        // Ollama tells its window only once a request has loaded the model, so an earlier answer is void.
        if (!hasReplied) window = undefined;
        hasReplied = true;
        return reply;
      },
      cost: async (tokens) => {
        if (own.price) return configuredCost(own.price, tokens);
        return provider.catalogue ? (await lookUp(provider.catalogue, id, tokens))?.cost ?? null : null;
      },
      contextWindow: async () => own.contextWindow ?? await (window ??= findWindow()),
    };
    return model;
  }
}

async function streamReply(
  client: LanguageModelV4,
  provider: Provider,
  options: LanguageModelV4CallOptions,
  signal: AbortSignal,
  onOutput: OnOutput,
): Promise<Reply> {
  const stalled = new AbortController();
  const abortSignal = AbortSignal.any([signal, stalled.signal]);
  // Only model output resets the timer: a server can send pings for ever.
  const timer = setTimeout(() => {
    const hint = `Raise providers.${provider.name}.stallSeconds if it is only slow.`;
    stalled.abort(new ModelError("unavailable", `The model sent nothing for ${provider.stallSeconds}s. ${hint}`));
  }, provider.stallSeconds * 1000);
  const read = async (): Promise<Reply> => {
    const { stream } = await client.doStream({ ...options, abortSignal });
    return readReply(stream, (kind, delta) => {
      timer.refresh();
      onOutput(kind, delta);
    });
  };
  try {
    return await orAbort(read(), abortSignal);
  } catch (error) {
    signal.throwIfAborted();
    stalled.abort();
    throw classify(error, provider);
  } finally {
    clearTimeout(timer);
  }
}
