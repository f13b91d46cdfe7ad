// The HTTP client that all forges share: tokens, retries, pages and errors.
import * as z from "zod";
import { explainIssues } from "../core/schema.ts";
import { attempt } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { sleep } from "../util/waiting.ts";
import type { Credentials } from "./credentials/credentials.ts";
import { ForgeError, ForgeTimeout, hasStatus } from "./error.ts";
import { exchange, type Reply } from "./exchange.ts";
import type { ConnectOptions } from "./forge.ts";
import { type Pace, pauseOf, RateLimitError, serverTime } from "./pace.ts";

const MAX_PAGES = 1000;
const PAGE_SIZE = 100;
/** GitHub's words for the limits that it tells with 422, or with 200 from GraphQL. */
export const RATE_LIMITED = /(API|secondary) rate limit|submitted too quickly/i;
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
  /** A merge that has waited longer than this since its pull request was read has that read again. */
  judgementLastsMs: 30_000,
};

export interface Connection extends ConnectOptions {
  /** The forge's web address, without a final slash. */
  url: string;
  credentials: Credentials;
  pace: Pace;
}

export interface Api {
  /** The address that paths are relative to, with a final slash. */
  root: string;
  pageSizeParameter: string;
  headers?: Record<string, string>;
}

export interface Request {
  method: string;
  path: string;
  body?: object;
  /** Stands for `METHOD path` in messages and quotas. */
  name?: string;
  /** The account whose repositories it is about, where its path does not say. */
  owner?: string;
  isLog?: boolean;
  /** Tells whether an answer of 200 is a refusal for a rate limit. */
  isLimited?(text: string): boolean;
  /** Runs once the request has waited for its turn, and throws to call it off. */
  confirm?(): Promise<void>;
}

export interface Answer<T> {
  value: T;
  /** The forge's time at the moment of its answer. */
  time: number;
}

export class Http {
  readonly #tokens = new Set<string>();
  #failuresInARow = 0;

  constructor(private readonly connection: Connection, private readonly api: Api) {}

  async get<T>(path: string, schema: z.ZodType<T>): Promise<T> {
    return (await this.getWithTime(path, schema)).value;
  }

  getWithTime<T>(path: string, schema: z.ZodType<T>): Promise<Answer<T>> {
    return this.retry(() => this.request({ method: "GET", path }, schema));
  }

  /** Sends a request once, unless it is refused for a rate limit or an expired token. */
  async request<T>(request: Request, schema: z.ZodType<T>): Promise<Answer<T>> {
    const reply = await this.#send(request);
    return { value: this.#parse(request.path, reply, schema), time: serverTime(reply.headers) };
  }

  /**
   * Reads every page. `field` names the list in pages that are objects.
   * Pages are asked for by number, since the address in a `Link` header may be another host's.
   */
  async list<T>(where: string | Pick<Request, "path" | "owner">, item: z.ZodType<T>, field?: string): Promise<T[]> {
    const { path, owner } = typeof where === "string" ? { path: where } : where;
    const items = z.array(item).nullable();
    const schema = field ? z.object({ [field]: items }).transform((page) => page[field]) : items;
    const all: T[] = [];
    for (let page = 1, pageSize = 1; page <= MAX_PAGES; page++) {
      const paged = `${path}${path.includes("?") ? "&" : "?"}${this.api.pageSizeParameter}=${PAGE_SIZE}&page=${page}`;
      const reply = await this.retry(() => this.#send({ method: "GET", path: paged, owner }));
      const some = this.#parse(path, reply, schema) ?? [];
      if (reply.headers.get("x-github-sso")?.startsWith("partial-results")) {
        throw this.error("gives only part of the list, since the token is not authorised for single sign-on", 400);
      }
      all.push(...some);
      // A forge may cap its pages, and may hide items after it has counted them, so a short page is not the last.
      pageSize = Math.max(pageSize, some.length);
      const link = reply.headers.get("link");
      const hasMore = link ? /rel="?next/.test(link) : page * pageSize < Number(reply.headers.get("x-total-count"));
      if (!hasMore) return all;
    }
    throw this.error(`lists more than ${MAX_PAGES} pages for ${path}`);
  }

  /** Returns an excerpt of a log as plain text. */
  async log(path: string): Promise<string | undefined> {
    const reply = await this.retry(() => this.#send({ method: "GET", path, isLog: true })).catch(withoutLog);
    return reply?.text || undefined;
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

  /** Words a failure as one line that names the forge. */
  error(text: string, status?: number, reason?: string): ForgeError {
    return new ForgeError(
      `${new URL(this.connection.url).host} ${this.#clean(text)}`,
      status,
      reason && this.#clean(reason),
    );
  }

  async #send(request: Request): Promise<Reply> {
    const { credentials, signal, onWait } = this.connection;
    const need = { signal, onWait, owner: request.owner ?? /^(?:repos|orgs|users)\/([^/?]+)/.exec(request.path)?.[1] };
    const token = await credentials.token(need);
    try {
      return await this.#sendWith(token, request);
    } catch (error) {
      if (!hasStatus(error, 401) || !await credentials.renew?.(token, need)) throw error;
      return await this.#sendWith(await credentials.token(need), request);
    }
  }

  #sendWith(token: string, request: Request): Promise<Reply> {
    const { pace, credentials } = this.connection;
    const { method, path, name = `${method} ${path.split("?")[0]}` } = request;
    this.#tokens.add(token);
    return pace.run(name, this.connection, async () => {
      const reply = await this.#exchange(name, token, request);
      const { status, headers } = reply;
      const pauseMs = pauseOf(headers);
      if (status < 500) this.#failuresInARow = 0;
      if (status < 300 && !request.isLimited?.(reply.text)) {
        credentials.accept?.(token);
        if (pauseMs) pace.pause(pauseMs);
        return reply;
      }
      const reason = reasonOf(reply);
      const what = status === 401 ? `refused the token ${credentials.source}` : `answered ${name} with ${status}`;
      const error = this.error(reason ? `${what}: ${reason}` : what, status, reason);
      const isLimited = status < 300 || status === 429 || status === 422 && RATE_LIMITED.test(reason) ||
        status === 403 && (pauseMs !== undefined || /rate limit|too quickly/i.test(reason));
      const limit = isLimited ? new RateLimitError(error.message, status, pauseMs) : undefined;
      const waitMs = limit?.pauseMs ?? pauseMs;
      if (waitMs) pace.pause(waitMs);
      throw limit ?? error;
    }, request.confirm);
  }

  #exchange(name: string, token: string, { method, path, body, isLog }: Request): Promise<Reply> {
    return exchange({
      name,
      method,
      url: new URL(path, this.api.root),
      headers: {
        "accept": "application/json",
        "authorization": `Bearer ${token}`,
        "user-agent": "helix",
        ...body && { "content-type": "application/json" },
        ...this.api.headers,
      },
      body,
      isLog,
      deadlineMs: this.#isDown ? TIMING.deadlineWhenDownMs : TIMING.deadlineMs,
      signal: this.connection.signal,
      fail: (text, status) => this.error(text, status),
    });
  }

  #parse<T>(path: string, { text }: Reply, schema: z.ZodType<T>): T {
    const value = attempt(() => JSON.parse(text));
    if (value === undefined) throw this.#unexpected(path, "It is not JSON");
    return this.check(path, value, schema);
  }

  /** Holds a part of an answer to its schema. */
  check<T>(path: string, value: unknown, schema: z.ZodType<T>): T {
    const result = schema.safeParse(value);
    if (!result.success) throw this.#unexpected(path, explainIssues(result.error.issues));
    return result.data;
  }

  #unexpected(path: string, why: string): ForgeError {
    return this.error(`gave an unexpected answer for ${path.split("?")[0]}. Check the forge's api and url. ${why}`);
  }

  /** Makes a forge's words fit for one line of a terminal. A server may echo the request, and with it the token. */
  #clean(text: string): string {
    for (const token of this.#tokens) text = text.replaceAll(token, "[token]");
    return oneLine(text.replace(/\p{Cc}/gu, " "), 600);
  }
}

/** Finds the explanation in an error's body, which each forge shapes in several ways. */
function reasonOf({ text }: Reply): string {
  const body = attempt(() => JSON.parse(text));
  if (!body) return text.trimStart().startsWith("<") ? /<title>([^<]*)/i.exec(text)?.[1] ?? "" : text;
  const parts = [body.message, body.error_description ?? body.error, body.errors].flat().filter(Boolean);
  return parts.map((part) => typeof part === "string" ? part : part.message ?? JSON.stringify(part)).join(": ");
}

/** A handler for `catch`. A check can be mended without its log, so one that cannot be had is undefined. */
export function withoutLog(error: unknown): undefined {
  if (!(error instanceof ForgeError) || error.status === 401) throw error;
}

/** Builds a path from a template, and escapes each value. Slashes stay, as in `owner/name` and branch names. */
export function route(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw(parts, ...values.map((value) => String(value).split("/").map(segment).join("/")));
}

/** Escapes a name as one part of a path, slashes and all. */
export function segment(name: string): string {
  // A URL parser would resolve these, however they were escaped.
  if (/^\.\.?$/.test(name)) throw new ForgeError(`"${name}" cannot be part of a name on a forge`, 400);
  return encodeURIComponent(name);
}
