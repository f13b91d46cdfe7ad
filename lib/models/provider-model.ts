import type { LanguageModelV4 } from "@ai-sdk/provider";
import type { ModelConfig } from "../config/config.ts";
import type { Env } from "../core/host.ts";
import { type Message, withoutReasoning } from "../core/message.ts";
import {
  type Model,
  ModelError,
  type ModelRequest,
  NO_TOKENS,
  type Reply,
  type ReplyListener,
  type Tokens,
} from "../core/model.ts";
import type { ReplyPart } from "../core/protocol/message.ts";
import { withoutCredentials } from "../core/secrets.ts";
import type { Gate } from "../util/gate.ts";
import { bindReasoning, withoutStaleReasoning } from "./binding.ts";
import { costAt, lookUp } from "./catalogue.ts";
import { connect } from "./connect.ts";
import { dialectOf } from "./dialect.ts";
import { Exchange } from "./exchange.ts";
import { discountedOf, hasFlex, refusesFlex } from "./flex.ts";
import type { Provider } from "./providers.ts";
import { BAD_SIGNATURE, knownQuirks, lowerOutputLimit, quirkIn, type Quirks } from "./quirks.ts";
import { toCallOptions } from "./request.ts";
import { askWindow } from "./window.ts";

/** The longest reply under a cap, unless the model's configuration gives another. */
const CAPPED_OUTPUT_TOKENS = 32_000;
const MIN_OUTPUT_TOKENS = 256;
/** Allows for an input that is larger than its estimate, since some servers refuse a limit that overruns the window. */
const INPUT_MARGIN = 1.1;

const PROBE: ModelRequest = {
  system: "Answer in one word.",
  messages: [{ role: "user", text: "Say OK." }],
  tools: [],
  cacheKey: "probe",
  // The Responses API takes no smaller limit.
  maxOutputTokens: 16,
};

const NO_LISTENER: ReplyListener = { onAccepted() {}, onOutput() {}, onTokens() {} };

export interface ModelParts {
  /** The name that the user gave, usually `PROVIDER/ID`. */
  name: string;
  id: string;
  provider: Provider;
  config: ModelConfig;
  gate: Gate;
  env: Env;
}

/** One model at one provider. It remembers what the server's refusals have shown, for all agents of the process. */
export class ProviderModel implements Model {
  readonly name: string;
  readonly provider: string;
  readonly maxRetries: number;
  readonly maxWaitSeconds: number;
  readonly gate: Gate;
  #quirks: Quirks;
  /** Making a client costs a third of a step, so it is kept for as long as the quirks stay the same. */
  readonly #clients = new WeakMap<Quirks, Promise<LanguageModelV4>>();
  /** The parts of each reply whose reasoning the server could not verify. */
  readonly #unverified = new WeakSet<ReplyPart[]>();
  /** The last message of each request for which flex had no capacity. */
  readonly #withoutFlex = new WeakSet<object>();
  #hasWarnedOfTier = false;
  #window?: Promise<number | undefined>;
  #hasReplied = false;

  constructor(private readonly parts: ModelParts) {
    this.name = parts.name;
    this.provider = withoutCredentials(parts.provider.name);
    this.maxRetries = parts.provider.maxRetries;
    this.maxWaitSeconds = parts.provider.maxWaitSeconds;
    this.gate = parts.gate;
    this.#quirks = knownQuirks(parts.id);
  }

  async probe(signal: AbortSignal): Promise<void> {
    await this.gate.run(signal, () => this.reply(PROBE, signal, NO_LISTENER));
  }

  /** A request that is refused for a rule which helix can follow is sent again at once, in a form that follows it. */
  async reply(request: ModelRequest, signal: AbortSignal, listener: ReplyListener): Promise<Reply> {
    const { id, provider, config, env } = this.parts;
    let limit = request.maxOutputTokens ?? config.maxOutputTokens ?? this.#loweredDefaultLimit(request);
    while (true) {
      await this.gate.waitOutPause(signal);
      const quirks = this.#quirks;
      const sent = { ...request, messages: this.#messagesToSend(request) };
      const dialect = dialectOf(provider, id, request, limit);
      const isFlex = this.#takesFlex(request);
      const exchange = new Exchange(provider, env, listener, isFlex);
      const client = await this.#clients.getOrInsertComputed(
        quirks,
        () => connect(provider, id, { env, quirks, send: Exchange.send }),
      );
      try {
        const reply = await exchange.run(
          client,
          toCallOptions(sent, dialect, { ...quirks, api: provider.api }),
          signal,
        );
        // Ollama tells its window only once a request has loaded the model, so it is asked again.
        if (!this.#hasReplied) this.#window = undefined;
        this.#hasReplied = true;
        return {
          ...reply,
          parts: bindReasoning(reply.parts, sent),
          warning: reply.warning ?? this.#warnOfTier(request),
        };
      } catch (error) {
        // An attempt that may be billed must be counted, so the caller makes the next one.
        if (isFlex && this.#leaveFlex(error, request) && !exchange.isAccepted) continue;
        if (!(error instanceof ModelError) || exchange.hasOutput) throw error;
        if (this.#learnFrom(error, quirks, request.messages)) continue;
        // A limit that the user configured is theirs to change.
        const refused = config.maxOutputTokens ? undefined : limit ?? dialect.maxOutputTokens;
        limit = refused && lowerOutputLimit(error, refused);
        if (!limit) throw error;
        // An overflow depends on this request's input, so it says nothing of the model's own limit.
        if (error.code === "rejected") this.#quirks = { ...this.#quirks, maxOutputTokens: limit };
      }
    }
  }

  async outputLimit(inputTokens: number): Promise<number> {
    if (this.parts.config.maxOutputTokens) return this.parts.config.maxOutputTokens;
    const left = (await this.contextWindow() ?? Infinity) - Math.ceil(inputTokens * INPUT_MARGIN);
    return Math.min(CAPPED_OUTPUT_TOKENS, this.#quirks.maxOutputTokens ?? Infinity, Math.max(MIN_OUTPUT_TOKENS, left));
  }

  async cost(tokens: Tokens): Promise<number | null> {
    const cost = await this.#standardCost(tokens);
    if (cost === null || !tokens.isFlex) return cost;
    return cost - (await this.#standardCost(discountedOf(this.parts.provider, tokens)) ?? 0) / 2;
  }

  async #standardCost(tokens: Tokens): Promise<number | null> {
    const { id, provider: { catalogue }, config: { price } } = this.parts;
    if (price) return costAt(price, tokens);
    return catalogue ? (await lookUp(catalogue, id, tokens))?.cost ?? null : null;
  }

  async contextWindow(): Promise<number | undefined> {
    return this.parts.config.contextWindow ?? await (this.#window ??= this.#findWindow());
  }

  async #findWindow(): Promise<number | undefined> {
    const { id, provider } = this.parts;
    return provider.catalogue
      ? (await lookUp(provider.catalogue, id, NO_TOKENS))?.contextWindow
      : askWindow(provider, id);
  }

  /** Returns the model's own limit, if the protocol's default limit is above it. */
  #loweredDefaultLimit(request: ModelRequest): number | undefined {
    const { maxOutputTokens = Infinity } = this.#quirks;
    const byDefault = dialectOf(this.parts.provider, this.parts.id, request).maxOutputTokens ?? 0;
    return byDefault > maxOutputTokens ? maxOutputTokens : undefined;
  }

  #offersFlex(): boolean {
    return hasFlex(this.parts.provider) && !this.#quirks.refusesFlex;
  }

  #takesFlex({ tier, messages }: ModelRequest): boolean {
    return tier === "flex" && this.#offersFlex() && !this.#withoutFlex.has(messages.at(-1) ?? messages);
  }

  /** Returns true if the error is the flex tier's, so that the request's next attempt is on the standard one. */
  #leaveFlex(error: unknown, { messages }: ModelRequest): boolean {
    if (!(error instanceof ModelError)) return false;
    if (refusesFlex(error)) this.#quirks = { ...this.#quirks, refusesFlex: true };
    else if (error.code === "unavailable" || error.code === "rate_limited") {
      this.#withoutFlex.add(messages.at(-1) ?? messages);
    } else return false;
    return true;
  }

  #warnOfTier({ tier }: ModelRequest): string | undefined {
    if (tier !== "flex" || this.#offersFlex() || this.#hasWarnedOfTier) return undefined;
    this.#hasWarnedOfTier = true;
    return `${this.name} has no flex tier, so its requests are at the standard price.`;
  }

  #messagesToSend(request: ModelRequest): Message[] {
    const messages = request.messages.map((message) =>
      message.role === "assistant" && this.#unverified.has(message.parts) ? withoutReasoning(message) : message
    );
    return this.#quirks.bindsReasoning ? withoutStaleReasoning({ ...request, messages }) : messages;
  }

  /** Notes the rule that a refusal reveals. Returns whether the request is worth sending again. */
  #learnFrom(error: ModelError, followed: Quirks, messages: Message[]): boolean {
    const quirk = quirkIn(error, followed);
    if (quirk) this.#quirks = { ...this.#quirks, ...quirk };
    if (quirk || !BAD_SIGNATURE.test(error.message)) return quirk !== undefined;
    // helix cannot tell which reasoning is at fault: it may be from an older log or another account, or a gateway may
    // have changed the request. So all of it so far is left out.
    const replies = messages.flatMap((message) => message.role === "assistant" ? [message.parts] : []);
    const remaining = replies.filter((parts) => !this.#unverified.has(parts));
    for (const parts of remaining) this.#unverified.add(parts);
    return remaining.length > 0;
  }
}
