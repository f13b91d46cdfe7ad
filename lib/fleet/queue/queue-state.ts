// What a fleet's submitter and workers share in Redis, beside BullMQ's own keys: the budget, progress and results.
// It can be lost at any time, and is then made again from the fleet's log and the workers' disks.
import type { Redis } from "ioredis";
import { capReached, costCapOf } from "../../core/budget.ts";
import { type Caps, type DefaultBudget, defaultBudgetReached } from "../../core/default-budget.ts";
import type { Stop } from "../../core/errors.ts";
import type { Verdict } from "../../core/proof.ts";
import type { Usage } from "../../core/protocol/outcome.ts";
import { totalTokens } from "../../core/usage.ts";
import type { BundledFile } from "../plan/files.ts";
import type { JobResult } from "../work/order.ts";
import { type Attempt, failureField, startsField, successField } from "./keys.ts";
import { CLAIM_VERDICT, DROP_OWN, RELEASE, RESERVE, SPEND, WRITE } from "./scripts.ts";
import { discard, type PartStore, upload } from "./transfer.ts";
import { type JobProgress, type Updates, updatesIn } from "./updates.ts";
import type { SentResult } from "./wire.ts";

const FEED_WAIT_SECONDS = 30;
const FEED_BATCH = 5000;

export function isSuccess({ status }: Pick<JobResult, "status">): boolean {
  return status === "done" || status === "skipped";
}

export class QueueState {
  readonly #state: string;
  readonly #reserved: string;
  readonly #results: string;
  readonly #files: string;
  /** A set of the fields that have changed, so that a submitter reads only those. It cannot outgrow the state. */
  readonly #feed: string;

  constructor(private readonly redis: Redis, uid: string) {
    this.#state = `helix:fleet:${uid}`;
    this.#reserved = `${this.#state}:reserved`;
    this.#results = `${this.#state}:results`;
    this.#files = `${this.#state}:files`;
    this.#feed = `${this.#state}:feed`;
  }

  /** Makes the state if it is not there. */
  async create(given: Caps, byDefault?: DefaultBudget): Promise<void> {
    const caps = { maxCost: costCapOf(given) ?? "", maxTokens: given.maxTokens ?? "" };
    await this.redis.hset(this.#state, { ...caps, byDefault: JSON.stringify(byDefault) ?? "", refusal: "" });
  }

  /** Asks every worker to enter what its disk has of this fleet. */
  async requestRestore(): Promise<void> {
    await this.#set("restore", crypto.randomUUID());
  }

  /** Returns the id of the latest such request, or null if Redis does not have the fleet. */
  restoreRequest(): Promise<string | null> {
    return this.redis.hget(this.#state, "restore");
  }

  /** No request to a model is granted until this is done, so what was spent must be entered first. */
  async open(): Promise<void> {
    await this.#set("open", 1);
  }

  async isOpen(): Promise<boolean> {
    return await this.redis.hexists(this.#state, "open") === 1;
  }

  /** Waits until workers have changed something, and returns the fields. `blocking` is a connection of its own. */
  async nextChanges(blocking: Redis): Promise<string[]> {
    const first = await blocking.bzpopmin(this.#feed, FEED_WAIT_SECONDS);
    if (!first) return [];
    const rest = await blocking.zpopmin(this.#feed, FEED_BATCH);
    return [first[1], ...rest.flat().filter((_, at) => at % 2 === 0)];
  }

  async readChanges(fields: string[]): Promise<Updates> {
    const values = fields.length ? await this.redis.hmget(this.#state, ...fields) : [];
    return updatesIn(fields.map((field, at) => [field, values[at]]));
  }

  async readAll(): Promise<Updates> {
    // Results first: a job's spend is entered before its result, and so is never missed.
    const [results, fields] = await Promise.all([this.redis.hkeys(this.#results), this.redis.hgetall(this.#state)]);
    return updatesIn([...results.map((field): [string, null] => [`result:${field}`, null]), ...Object.entries(fields)]);
  }

  /** Returns false if the budget is spent, or the requests in flight might spend it. */
  async reserve(id: string, heartbeat: string, estimate: Usage): Promise<boolean> {
    const reservation = JSON.stringify({ heartbeat, cost: estimate.costUsd ?? 0, tokens: totalTokens(estimate) });
    return await this.redis.eval(RESERVE, 2, this.#state, this.#reserved, id, reservation) === 1;
  }

  async release(id: string, used: Usage): Promise<void> {
    await this.redis.eval(RELEASE, 2, this.#state, this.#reserved, id, used.costUsd ?? 0, totalTokens(used));
  }

  /** Tells whether the fleet has a cap of its own, or may have one: Redis can lack the fleet for a while. */
  async isCapped(): Promise<boolean> {
    const caps = await this.redis.hmget(this.#state, "maxCost", "maxTokens");
    return caps.some((cap) => cap !== "");
  }

  async capReached(): Promise<Stop | undefined> {
    const fields = ["byDefault", "maxCost", "maxTokens", "cost", "tokens", "unpricedTokens"];
    const [byDefault, ...texts] = await this.redis.hmget(this.#state, ...fields);
    const figures = texts.map((text) => text ? Number(text) : undefined);
    const [maxCost, maxTokens, cost = 0, tokens = 0, unpricedTokens = 0] = figures;
    return capReached({ maxCost, maxTokens }, cost, tokens) ??
      defaultBudgetReached(byDefault ? JSON.parse(byDefault) : undefined, { cost, tokens, unpricedTokens });
  }

  async enterSpend(slug: string, run: string, total: Usage): Promise<void> {
    await this.redis.eval(SPEND, 2, this.#state, this.#feed, `spend:${slug}:${run}`, JSON.stringify(total));
  }

  /** Returns the verdict for a key, or else whether this worker may now give it. */
  async claimVerdict(key: string, heartbeat: string): Promise<Verdict | boolean> {
    const found = await this.redis.eval(CLAIM_VERDICT, 1, this.#state, `verdict:${key}`, `judging:${key}`, heartbeat);
    return typeof found === "string" ? JSON.parse(found) : found === 1;
  }

  async enterVerdict(key: string, verdict: Verdict): Promise<void> {
    await this.#set(`verdict:${key}`, JSON.stringify(verdict));
  }

  async dropVerdictClaim(key: string, heartbeat: string): Promise<void> {
    await this.redis.eval(DROP_OWN, 1, this.#state, `judging:${key}`, heartbeat);
  }

  /** Stores the fleet's files, unless Redis has them. */
  async storeFiles(digest: string, read: () => BundledFile[]): Promise<void> {
    if (await this.redis.hexists(this.#files, digest)) return;
    await this.#write("HSET", this.#files, digest, JSON.stringify(read()));
  }

  async filesOf(digest: string): Promise<BundledFile[] | null> {
    return JSON.parse(await this.redis.hget(this.#files, digest) ?? "null");
  }

  partsOf(slug: string): PartStore {
    const key = this.#partsKey(slug);
    return {
      put: (name, bytes) => this.#write("HSET", key, name, bytes),
      get: (name) => this.redis.hgetBuffer(key, name),
      remove: async (names) => names.length && await this.redis.hdel(key, ...names),
    };
  }

  async reportProgress(slug: string, progress: JobProgress): Promise<void> {
    await this.#announce(`progress:${slug}`, JSON.stringify(progress));
  }

  async refuse(reason: string): Promise<void> {
    await this.#announce("refusal", reason);
  }

  /** Asks the submitter to send a job again, although this attempt's failure has been posted. */
  async handBack({ slug, tries }: Attempt): Promise<void> {
    await this.#announce(`handback:${slug}`, tries);
  }

  /** Returns the id of the worker's storage that has this job's clone or conversation. */
  holderOf(slug: string): Promise<string | null> {
    return this.redis.hget(this.#state, `holder:${slug}`);
  }

  /** Has no effect if another storage holds the job, unless this one is at work on it. */
  async claim(slug: string, storage: string, isAtWork: boolean): Promise<void> {
    await this.#write(isAtWork ? "HSET" : "HSETNX", this.#state, `holder:${slug}`, storage);
  }

  async dropClaim(slug: string, storage: string): Promise<void> {
    if (await this.holderOf(slug) === storage) await this.redis.hdel(this.#state, `holder:${slug}`);
  }

  /** Returns how many workers have begun this attempt, and have neither ended it nor handed it back. */
  async lostWorkers(order: Attempt): Promise<number> {
    return Number(await this.redis.hget(this.#state, startsField(order)));
  }

  async begin(order: Attempt, storage: string): Promise<void> {
    await Promise.all([
      this.claim(order.slug, storage, true),
      this.#write("HINCRBY", this.#state, startsField(order), 1),
    ]);
  }

  async end(order: Attempt): Promise<void> {
    await this.#write("HINCRBY", this.#state, startsField(order), -1);
  }

  /** Says that this attempt and all before it are no longer wanted, and that all after it are. */
  async cancelThrough({ slug, tries }: Omit<Attempt, "roundNumber">): Promise<void> {
    await this.#set(`cancelled:${slug}`, tries);
  }

  /** Tells whether an attempt is cancelled, or a worker has already ended it. */
  async isOver(order: Attempt): Promise<boolean> {
    const [cancelled, ...ended] = await Promise.all([
      this.redis.hget(this.#state, `cancelled:${order.slug}`),
      this.redis.hexists(this.#results, successField(order)),
      this.redis.hexists(this.#results, failureField(order)),
    ]);
    return order.tries <= Number(cancelled ?? -1) || ended.includes(1);
  }

  async hasSucceeded(round: Omit<Attempt, "tries">): Promise<boolean> {
    return await this.redis.hexists(this.#results, successField(round)) === 1;
  }

  /** Stores a result, unless there is one: the first wins. */
  async post(order: Attempt, result: JobResult): Promise<void> {
    const field = isSuccess(result) ? successField(order) : failureField(order);
    const parts = this.partsOf(order.slug);
    const changes = result.changes && await upload(parts, result.changes);
    let isStored;
    try {
      const sent: SentResult = { ...result, changes };
      isStored = await this.#write("HSETNX", this.#results, field, JSON.stringify(sent), `result:${field}`);
    } finally {
      if (changes && !isStored) await discard(parts, changes);
    }
  }

  async resultOf(order: Attempt): Promise<SentResult | undefined> {
    const [success, failure] = await this.redis.hmget(this.#results, successField(order), failureField(order));
    return success || failure ? JSON.parse(success || failure!) : undefined;
  }

  /** Lets an attempt that failed be made again. */
  async dropFailure(order: Attempt): Promise<void> {
    if (await this.redis.hdel(this.#results, failureField(order))) {
      await this.redis.hdel(this.#state, startsField(order));
    }
  }

  /** Lets a round whose result has lost its files be sent again. */
  async dropSuccess(order: Attempt): Promise<void> {
    await this.redis.hdel(this.#results, successField(order));
  }

  /** Frees a result's memory. Its field stays, so that no worker starts that round again, or restores its result. */
  async closeRound(round: Omit<Attempt, "tries">): Promise<void> {
    await this.#write("HSET", this.#results, successField(round), "");
  }

  /** Frees all the memory that a job's latest round has taken. */
  async acknowledge(order: Attempt): Promise<void> {
    await Promise.all([
      this.closeRound(order),
      this.redis.hdel(this.#state, `progress:${order.slug}`),
      this.redis.del(this.#partsKey(order.slug)),
    ]);
  }

  /** Unlike a success, a skip leaves no mark, since another `when` may undo it. */
  async acknowledgeSkip(order: Attempt): Promise<void> {
    await Promise.all([this.cancelThrough(order), this.redis.hdel(this.#results, successField(order))]);
  }

  async erase(slugs: string[]): Promise<void> {
    const parts = slugs.map((slug) => this.#partsKey(slug));
    await this.redis.del([this.#state, this.#reserved, this.#results, this.#files, this.#feed, ...parts]);
  }

  #partsKey(slug: string): string {
    return `${this.#state}:parts:${slug}`;
  }

  #set(field: string, value: string | number): Promise<unknown> {
    return this.#write("HSET", this.#state, field, value);
  }

  #announce(field: string, value: string | number): Promise<unknown> {
    return this.#write("HSET", this.#state, field, value, field);
  }

  #write(command: string, key: string, field: string, value: string | number | Buffer, change = ""): Promise<unknown> {
    return this.redis.eval(WRITE, 3, this.#state, key, this.#feed, command, field, value, change);
  }
}
