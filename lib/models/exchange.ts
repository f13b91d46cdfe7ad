// One HTTP request to a model and the stream that answers it.
import type { LanguageModelV4, LanguageModelV4CallOptions } from "@ai-sdk/provider";
import type { Env } from "../core/host.ts";
import { ModelError, type OutputKind, type Reply, type ReplyListener, type Tokens } from "../core/model.ts";
import { withoutCredentials } from "../core/secrets.ts";
import { describeProxy, patientFetch } from "../system/fetch.ts";
import { errnoOf } from "../util/errors.ts";
import { orAbort } from "../util/waiting.ts";
import { classify } from "./classify.ts";
import { FLEX_STALL_SECONDS, isBilledAsFlex, withFlex } from "./flex.ts";
import type { Fetch } from "./loose-responses.ts";
import type { Provider } from "./providers.ts";
import { readReply, type StreamWatcher } from "./stream.ts";

/** Pings keep an open block of reasoning alive for this long, so that even that wait has an end. */
const MAX_SILENT_THINKING_MS = 60 * 60_000;
const DONE_LINE = /[\r\n]data: ?\[DONE\]/;
const MAX_OPENING_CHARS = 4096;

/** Watches one request for stalls, and for what the SDK does not report. */
export class Exchange implements StreamWatcher {
  /** The exchanges under way. `fetch` keeps a signal after its request, so a weak map would keep whole runs in memory. */
  static readonly #bySignal = new Map<AbortSignal, Exchange>();
  /** The `fetch` that the SDK's client must use. Many requests share a client, so each is found by its signal. */
  static readonly send: Fetch = (url, init) => {
    const exchange = Exchange.#bySignal.get(init.signal!);
    // An exchange can be stopped while the SDK still prepares its request.
    return exchange ? exchange.#send(url, init) : Promise.reject(init.signal!.reason);
  };

  sawDone = false;
  /** Whether the model has produced anything, after which the request was certainly not refused. */
  hasOutput = false;
  /** Whether the provider has answered 200, from which point it may bill the request. */
  isAccepted = false;
  readonly #ended = new AbortController();
  #stallTimer?: ReturnType<typeof setTimeout>;
  /** Until this time, any bytes show that the model is still thinking. */
  #thinksUntil = 0;
  #url?: string;
  /** The start of the response's body. */
  #opening = "";

  constructor(
    private readonly provider: Provider,
    private readonly env: Env,
    private readonly listener: ReplyListener,
    private readonly isFlex: boolean,
  ) {}

  async #send(url: string, init: RequestInit): Promise<Response> {
    this.#url = url;
    const body = this.isFlex ? withFlex(this.provider, init.body as string) : init.body;
    const response = await patientFetch(url, { ...init, body });
    if (!response.ok || !response.body) return response;
    this.isAccepted = true;
    this.listener.onAccepted();
    return new Response(response.body.pipeThrough(this.#watchBytes()), response);
  }

  /** Sends the request and reads its reply. Throws a `ModelError`, or the signal's reason. */
  async run(client: LanguageModelV4, options: LanguageModelV4CallOptions, signal: AbortSignal): Promise<Reply> {
    const { name } = this.provider;
    const stallSeconds = Math.max(this.provider.stallSeconds, this.isFlex ? FLEX_STALL_SECONDS : 0);
    const abortSignal = AbortSignal.any([signal, this.#ended.signal]);
    Exchange.#bySignal.set(abortSignal, this);
    this.#stallTimer = setTimeout(() => {
      const hint = `Raise providers.${withoutCredentials(name)}.stallSeconds if it is only slow.`;
      this.#ended.abort(new ModelError("unavailable", `The model sent nothing for ${stallSeconds}s. ${hint}`));
    }, stallSeconds * 1000);
    const read = async (): Promise<Reply> =>
      readReply((await client.doStream({ ...options, abortSignal })).stream, this);
    try {
      return await orAbort(read(), abortSignal);
    } catch (error) {
      signal.throwIfAborted();
      this.#ended.abort();
      throw this.#explain(error);
    } finally {
      clearTimeout(this.#stallTimer);
      this.#stallTimer = undefined;
      Exchange.#bySignal.delete(abortSignal);
    }
  }

  onOutput(kind: OutputKind, delta: string): void {
    this.hasOutput = true;
    this.#stallTimer?.refresh();
    this.listener.onOutput(kind, delta);
  }

  onTokens(tokens: Tokens, tier?: string): void {
    this.listener.onTokens(this.isFlex ? { ...tokens, isFlex: isBilledAsFlex(this.provider, tier) } : tokens);
  }

  onThinking(isOpen: boolean): void {
    this.#stallTimer?.refresh();
    // Chat completions and Gemini have no such blocks. The SDK makes them up around reasoning that it has seen.
    const hasBlocks = this.provider.api !== "chat" && this.provider.api !== "google";
    this.#thinksUntil = isOpen && hasBlocks ? performance.now() + MAX_SILENT_THINKING_MS : 0;
  }

  #watchBytes(): TransformStream<Uint8Array, Uint8Array> {
    const decoder = new TextDecoder();
    let recent = "\n";
    return new TransformStream({
      transform: (bytes, controller) => {
        // Outside a block of reasoning only output counts, because a server can send pings for ever.
        if (performance.now() < this.#thinksUntil) this.#stallTimer?.refresh();
        const text = decoder.decode(bytes, { stream: true });
        if (this.#opening.length < MAX_OPENING_CHARS) this.#opening += text.slice(0, MAX_OPENING_CHARS);
        recent = recent.slice(-16) + text;
        this.sawDone ||= DONE_LINE.test(recent);
        controller.enqueue(bytes);
      },
    });
  }

  #explain(error: unknown): ModelError {
    // A 200 whose body is an error or a web page says more than the SDK's complaint that no event came.
    const body = this.#opening.trim();
    const cause = /^[{<]/.test(body)
      ? { message: `the answer is not a stream: ${body}`, responseBody: body }
      : withPlainMessage(error);
    const proxy = this.#url && !this.hasOutput ? describeProxy(this.#url, this.env) : undefined;
    return classify(cause, this.provider, proxy);
  }
}

/** The SDK reports a connection that broke during a reply as a failure to process it, which hides what happened. */
function withPlainMessage(error: unknown): unknown {
  const isBrokenConnection = error instanceof Error && errnoOf(error.cause) === "ECONNRESET";
  return isBrokenConnection ? { message: "the connection closed before the reply was complete" } : error;
}
