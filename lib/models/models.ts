import type { LanguageModelV4, LanguageModelV4CallOptions } from "@ai-sdk/provider";
import type { Config } from "../config/config.ts";
import type { Env } from "../core/host.ts";
import { type Model, ModelError, NO_TOKENS, type OnOutput, type Reply } from "../core/model.ts";
import { orAbort } from "../util/waiting.ts";
import { configuredCost, lookUp } from "./catalogue.ts";
import { classify } from "./classify.ts";
import { connect } from "./connect.ts";
import { dialectOf } from "./dialect.ts";
import { Limiter } from "./limiter.ts";
import { type ModelChoice, type Provider, resolveModel } from "./providers.ts";
import { toCallOptions } from "./request.ts";
import { readReply } from "./stream.ts";
import { probeWindow } from "./window.ts";

/** The models of one process. All its agents share one limiter a provider. */
export class Models {
  readonly #limiters = new Map<string, Limiter>();
  readonly #models = new Map<string, Model>();

  constructor(private readonly config: Config, private readonly env: Env) {}

  /** Throws a `UsageError` that says how to mend a choice that cannot work. */
  open(choice: ModelChoice): Model {
    const { provider, id } = resolveModel(choice, this.config, this.env);
    return this.#models.getOrInsertComputed(`${provider.name} ${id}`, () => this.#create(choice.model!, provider, id));
  }

  #create(name: string, provider: Provider, id: string): Model {
    const own = this.config.models?.[name] ?? {};
    const limiter = this.#limiters.getOrInsertComputed(provider.name, () => new Limiter(provider.maxConcurrent));
    let client: Promise<LanguageModelV4> | undefined;
    let window: Promise<number | undefined> | undefined;
    let hasReplied = false;
    const findWindow = async (): Promise<number | undefined> =>
      provider.catalogue ? (await lookUp(provider.catalogue, id, NO_TOKENS))?.contextWindow : probeWindow(provider, id);
    return {
      name,
      maxRetries: provider.maxRetries,
      whenAdmitted: (signal, work) => limiter.run(signal, work),
      reply: async (request, signal, onOutput) => {
        const ready = await (client ??= connect(provider, id, this.env));
        const dialect = dialectOf(provider, id, request);
        dialect.maxOutputTokens = own.maxOutputTokens ?? dialect.maxOutputTokens;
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
