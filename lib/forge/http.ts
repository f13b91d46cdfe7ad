// The HTTP client that all forges share: deadlines, retries, redirects, pages and errors.
import * as z from "zod";
import { explainIssues } from "../core/schema.ts";
import { formatDuration } from "../util/duration.ts";
import { attempt, messageOf } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { sleep } from "../util/waiting.ts";
import { ForgeError, ForgeTimeout } from "./error.ts";
import type { ConnectOptions } from "./forge.ts";
import { excerptOf } from "./log.ts";
import { type Pace, pauseOf, RateLimitError, serverTime } from "./pace.ts";

const MAX_REDIRECTS = 5;
const MAX_PAGES = 1000;
const PAGE_SIZE = 100;
const MAX_JSON_MB = 32;
/** A forge is taken to be down once this many requests in a row have failed for good, until it answers one. */
const FAILURES_WHEN_DOWN = 3;

/** Tests shorten these. */
export const TIMING = {
  deadlineMs: 60_000,
  /** With this deadline and no repeats, a large fleet soon gets through its jobs while the forge is down. */
  deadlineWhenDownMs: 10_000,
  /** The waits before each repeat of a request that failed for a reason that may pass. */
  retryDelaysMs: [500, 2000, 6000],
  /** The time given to a forge to finish looking for conflicts. */
  recheckMs: 2000,
};

export interface Connection extends ConnectOptions {
  /** The forge's web address, without a final slash. */
  url: string;
  token: string;
  tokenEnv: string;
  pace: Pace;
}

export interface Api {
  /** The address that paths are relative to, with a final slash. */
  root: string;
  pageSizeParameter: string;
  headers?: Record<string, string>;
}

interface Request {
  method: string;
  path: string;
  body?: object;
  /** A log may be served by another host, and only an excerpt is kept. */
  isLog?: boolean;
}

interface Reply {
  status: number;
  headers: Headers;
  text: string;
}

export class Http {
  #failuresInARow = 0;

  constructor(private readonly connection: Connection, private readonly api: Api) {}

  async get<T>(path: string, schema: z.ZodType<T>): Promise<T> {
    return (await this.getWithTime(path, schema)).value;
  }

  /** Also returns the forge's time at the moment of its answer. */
  async getWithTime<T>(path: string, schema: z.ZodType<T>): Promise<{ value: T; time: number }> {
    const reply = await this.retry(() => this.#send({ method: "GET", path }));
    return { value: this.#parse(path, reply, schema), time: serverTime(reply.headers) };
  }

  /**
   * Reads every page. `field` names the list in pages that are objects.
   * Pages are asked for by number, since the address in a `Link` header may be another host's.
   */
  async list<T>(path: string, item: z.ZodType<T>, field?: string): Promise<T[]> {
    const items = z.array(item).nullable();
    const schema = field ? z.object({ [field]: items }).transform((page) => page[field]) : items;
    const all: T[] = [];
    for (let page = 1, pageSize = 1; page <= MAX_PAGES; page++) {
      const paged = `${path}${path.includes("?") ? "&" : "?"}${this.api.pageSizeParameter}=${PAGE_SIZE}&page=${page}`;
      const reply = await this.retry(() => this.#send({ method: "GET", path: paged }));
      const some = this.#parse(path, reply, schema) ?? [];
      all.push(...some);
      // A forge may cap its pages, and may hide items after it has counted them, so a short page is not the last.
      pageSize = Math.max(pageSize, some.length);
      const link = reply.headers.get("link");
      const hasMore = link ? /rel="?next/.test(link) : page * pageSize < Number(reply.headers.get("x-total-count"));
      if (!hasMore) return all;
    }
    throw this.#error(`lists more than ${MAX_PAGES} pages for ${path}`);
  }

  /** Returns an excerpt of a log. A check can be mended without it, so one that cannot be had is undefined. */
  async log(path: string): Promise<string | undefined> {
    try {
      return (await this.retry(() => this.#send({ method: "GET", path, isLog: true }))).text ||
        undefined;
    } catch (error) {
      if (!(error instanceof ForgeError) || error.status === 401) throw error;
    }
  }

  /** Sends a write once, unless it is refused for a rate limit. Wrap it in `retry` if it is safe to repeat. */
  async write<T = unknown>(method: string, path: string, body?: object, schema?: z.ZodType<T>): Promise<T> {
    const reply = await this.#send({ method, path, body });
    return schema ? this.#parse(path, reply, schema) : undefined as T;
  }

  /** Sends a write that is safe to repeat. */
  set<T = unknown>(method: string, path: string, body?: object, schema?: z.ZodType<T>): Promise<T> {
    return this.retry(() => this.write(method, path, body, schema));
  }

  /** Repeats `action` a few times while it fails for a reason that may pass. */
  async retry<T>(action: () => Promise<T>): Promise<T> {
    for (let tries = 0;; tries++) {
      try {
        return await action();
      } catch (error) {
        if (!(error instanceof ForgeError && error.isTransient)) throw error;
        const delay = this.#isDown || error instanceof ForgeTimeout ? undefined : TIMING.retryDelaysMs[tries];
        if (delay === undefined) {
          this.#failuresInARow++;
          throw error;
        }
        await this.sleep(delay);
      }
    }
  }

  get #isDown(): boolean {
    return this.#failuresInARow >= FAILURES_WHEN_DOWN;
  }

  sleep(ms: number): Promise<void> {
    return sleep(ms, this.connection.signal);
  }

  #send(request: Request): Promise<Reply> {
    const { pace, tokenEnv } = this.connection;
    const name = `${request.method} ${request.path.split("?")[0]}`;
    return pace.run(name, this.connection, async () => {
      const reply = await this.#exchange(name, request);
      const { status, headers } = reply;
      const pauseMs = pauseOf(headers);
      if (status < 500) this.#failuresInARow = 0;
      if (status < 300) {
        if (pauseMs) pace.pause(pauseMs);
        return reply;
      }
      const reason = this.#clean(reasonOf(reply));
      const what = status === 401 ? `refused the token in ${tokenEnv}` : `answered ${name} with ${status}`;
      const error = this.#error(reason ? `${what}: ${reason}` : what, status, reason);
      const isLimited = status === 429 || status === 403 && (pauseMs !== undefined || /rate limit/i.test(reason));
      const limit = isLimited ? new RateLimitError(error.message, status, pauseMs) : undefined;
      if (limit ?? pauseMs) pace.pause(limit?.pauseMs ?? pauseMs!);
      throw limit ?? error;
    });
  }

  /** Sends a request and reads its answer within the deadline. It follows redirects itself, to keep the token safe. */
  async #exchange(name: string, { method, path, body, isLog }: Request): Promise<Reply> {
    const deadlineMs = this.#isDown ? TIMING.deadlineWhenDownMs : TIMING.deadlineMs;
    const deadline = AbortSignal.timeout(deadlineMs);
    const signal = AbortSignal.any([this.connection.signal, deadline]);
    const ownHeaders = {
      "accept": "application/json",
      "authorization": `Bearer ${this.connection.token}`,
      "user-agent": "helix",
      ...body && { "content-type": "application/json" },
      ...this.api.headers,
    };
    const { origin } = new URL(this.api.root);
    let url = new URL(path, this.api.root);
    try {
      for (let redirects = 0;; redirects++) {
        const headers = url.origin === origin ? ownHeaders : {};
        const response = await fetch(url, { method, headers, body: JSON.stringify(body), redirect: "manual", signal });
        const { status } = response;
        const location = status >= 300 && status < 400 && response.headers.get("location");
        if (!location) {
          const text = await (isLog ? readLog(response) : readWhole(response));
          if (text === undefined) throw this.#error(`answered ${name} with more than ${MAX_JSON_MB} MB`, status);
          if (url.origin === origin) return { status, headers: response.headers, text };
          // Another host has not seen the token, and its limits are not the forge's.
          return { status: response.ok ? status : 404, headers: new Headers(), text };
        }
        await response.body?.cancel();
        url = new URL(location, url);
        if (redirects === MAX_REDIRECTS) throw this.#error(`redirects ${name} too many times`, status);
        if (url.origin !== origin && !(isLog && /^https?:$/.test(url.protocol))) {
          throw this.#error(`redirects ${name} to ${url.origin}, which gets no token. Check the forge's url`, status);
        }
      }
    } catch (error) {
      this.connection.signal.throwIfAborted();
      if (error instanceof ForgeError) throw error;
      if (!deadline.aborted) throw this.#error(`did not answer ${name}: ${messageOf(error)}`);
      throw new ForgeTimeout(this.#error(`did not answer ${name} within ${formatDuration(deadlineMs)}`).message);
    }
  }

  #parse<T>(path: string, { text }: Reply, schema: z.ZodType<T>): T {
    const value = attempt(() => JSON.parse(text));
    const result = schema.safeParse(value);
    if (result.success) return result.data;
    const why = value === undefined ? "It is not JSON" : explainIssues(result.error.issues);
    throw this.#error(`gave an unexpected answer for ${path.split("?")[0]}. Check the forge's api and url. ${why}`);
  }

  #error(text: string, status?: number, reason?: string): ForgeError {
    return new ForgeError(`${new URL(this.connection.url).host} ${this.#clean(text)}`, status, reason);
  }

  /** Makes a forge's words fit for one line of a terminal. A server may echo the request, and with it the token. */
  #clean(text: string): string {
    return oneLine(text.replaceAll(this.connection.token, "[token]").replace(/\p{Cc}/gu, " "), 600);
  }
}

/** Returns undefined for a body that is too large. */
async function readWhole({ body }: Response): Promise<string | undefined> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > MAX_JSON_MB * 2 ** 20) return undefined;
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

function readLog({ body }: Response): Promise<string> {
  return excerptOf(body?.pipeThrough(new TextDecoderStream()) ?? []);
}

/** Finds the explanation in an error's body, which each forge shapes in several ways. */
function reasonOf({ text }: Reply): string {
  const body = attempt(() => JSON.parse(text));
  if (!body) return text.trimStart().startsWith("<") ? /<title>([^<]*)/i.exec(text)?.[1] ?? "" : text;
  const parts = [body.message, body.error_description ?? body.error, body.errors].flat().filter(Boolean);
  return parts.map((part) => typeof part === "string" ? part : part.message ?? JSON.stringify(part)).join(": ");
}

/** Builds a path from a template, and escapes each value. Slashes stay, as in `owner/name` and branch names. */
export function route(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  const escape = (segment: string): string => {
    // A URL parser would resolve these, however they were escaped.
    if (/^\.\.?$/.test(segment)) throw new ForgeError(`"${segment}" cannot be part of a name on a forge`, 400);
    return encodeURIComponent(segment);
  };
  return String.raw(parts, ...values.map((value) => String(value).split("/").map(escape).join("/")));
}
