import type { Redis } from "ioredis";
import { capReached } from "../../core/budget.ts";
import type { Stop } from "../../core/errors.ts";
import type { Usage } from "../../core/protocol/outcome.ts";
import type { Caps } from "../../core/settings.ts";
import { totalTokens } from "../../core/usage.ts";
import type { JobOrder, JobResult } from "../order.ts";

/** What workers say of a job while they have it. */
export interface JobProgress {
  attempt: number;
  doing: string;
  warnings: string[];
}

export interface Snapshot {
  /** False if Redis has lost the fleet. */
  open: boolean;
  news: Map<string, JobProgress>;
  /** By job, then by run. */
  spend: Map<string, Record<string, Usage>>;
  /** The fields that hold results. */
  results: Set<string>;
  /** Why a worker left the fleet's jobs for another. */
  refusal?: string;
}

type Attempt = Pick<JobOrder, "slug" | "attempt">;

/** Only a submitter makes a board. A late write from a worker must not bring back one that was erased. */
const IF_PRESENT = `if redis.call("EXISTS", KEYS[1]) == 0 then return 0 end`;

const WRITE = `${IF_PRESENT}
return redis.call(ARGV[1], KEYS[2], unpack(ARGV, 2))`;

/** Reservations of processes whose heartbeat has stopped are dropped. */
const RESERVE = `
local open, maxCost, maxTokens, cost, tokens, dearCost, dearTokens =
  unpack(redis.call("HMGET", KEYS[1], "open", "maxCost", "maxTokens", "cost", "tokens", "dearCost", "dearTokens"))
if not open then return 0 end
cost, tokens = tonumber(cost) or 0, tonumber(tokens) or 0
local held = redis.call("HGETALL", KEYS[2])
for i = 1, #held, 2 do
  local other = cjson.decode(held[i + 1])
  if held[i] == ARGV[1] or redis.call("EXISTS", other.heartbeat) == 0 then
    redis.call("HDEL", KEYS[2], held[i])
  else
    cost = cost + math.max(other.cost, tonumber(dearCost) or 0)
    tokens = tokens + math.max(other.tokens, tonumber(dearTokens) or 0)
  end
end
if cost >= (tonumber(maxCost) or math.huge) or tokens >= (tonumber(maxTokens) or math.huge) then return 0 end
redis.call("HSET", KEYS[2], ARGV[1], ARGV[2])
return 1`;

/** Takes a run's total and not an increment, so that sending it twice, or after Redis lost it, counts it once. */
const SPEND = `${IF_PRESENT}
local function amounts(json)
  if not json then return 0, 0 end
  local usage = cjson.decode(json)
  return tonumber(usage.costUsd) or 0, usage.inputTokens + usage.outputTokens
end
local oldCost, oldTokens = amounts(redis.call("HGET", KEYS[1], ARGV[1]))
local cost, tokens = amounts(ARGV[2])
if tokens < oldTokens then return end
redis.call("HSET", KEYS[1], ARGV[1], ARGV[2])
redis.call("HINCRBYFLOAT", KEYS[1], "cost", string.format("%.12f", cost - oldCost))
redis.call("HINCRBY", KEYS[1], "tokens", tokens - oldTokens)`;

const RELEASE = `${IF_PRESENT}
redis.call("HDEL", KEYS[2], ARGV[1])
for field, amount in pairs({dearCost = ARGV[2], dearTokens = ARGV[3]}) do
  if tonumber(amount) > (tonumber(redis.call("HGET", KEYS[1], field)) or 0) then redis.call("HSET", KEYS[1], field, amount) end
end`;

/** Exists while a worker lives. */
export function heartbeatKey(worker: string): string {
  return `helix:worker:${worker}`;
}

/** Exists while any worker lives. The server's list of clients would count a frozen one, and some servers hide it. */
export const ANY_WORKER_KEY = heartbeatKey("any");

/** Also the job's id in BullMQ, which ignores a second job with the same one. */
export function attemptId({ uid, slug, attempt }: Pick<JobOrder, "uid" | "slug" | "attempt">): string {
  return `${uid}_${slug}_${attempt}`;
}

/** The fleet of a job, even of one in a format that this version cannot read. */
export function uidOf(attemptId: string): string {
  return attemptId.split("_")[0]!;
}

/** Success belongs to the job, whichever attempt it comes from. Any other ending belongs to one attempt. */
export function resultFields({ slug, attempt }: Attempt): [success: string, other: string] {
  return [slug, `${slug}:${attempt}`];
}

export function isSuccess({ status }: JobResult): boolean {
  return status === "done" || status === "skipped";
}

/**
 * What a fleet's submitter and workers share in Redis, beside BullMQ's own keys: budget, news and results.
 * It can be lost at any time, and is then made again from the fleet's log and the workers' disks.
 */
export class QueueState {
  readonly #state: string;
  readonly #reserved: string;
  readonly #results: string;

  constructor(private readonly redis: Redis, uid: string) {
    this.#state = `helix:fleet:${uid}`;
    this.#reserved = `${this.#state}:reserved`;
    this.#results = `${this.#state}:results`;
  }

  /** Makes the board if it is not there. */
  async create({ maxCost, maxTokens }: Caps): Promise<void> {
    await this.redis.hset(this.#state, { maxCost: maxCost ?? "", maxTokens: maxTokens ?? "", refusal: "" });
  }

  /** Asks every worker to enter what it has of this fleet. */
  async callRoll(): Promise<void> {
    await this.#set("roll", crypto.randomUUID());
  }

  /** Names the latest roll call. Nothing if there is no board. */
  roll(): Promise<string | null> {
    return this.redis.hget(this.#state, "roll");
  }

  /** No request is granted until this is done, so what was spent must be entered first. */
  async open(): Promise<void> {
    await this.#set("open", 1);
  }

  async isOpen(): Promise<boolean> {
    return await this.redis.hexists(this.#state, "open") === 1;
  }

  async snapshot(): Promise<Snapshot> {
    // Results first: a job's spend is entered before its result, and so is never missed.
    const [results, fields] = await Promise.all([this.redis.hkeys(this.#results), this.redis.hgetall(this.#state)]);
    const [news, spend]: [Snapshot["news"], Snapshot["spend"]] = [new Map(), new Map()];
    for (const [field, value] of Object.entries(fields)) {
      const [kind, slug = "", run = ""] = field.split(":");
      if (kind === "news") news.set(slug, JSON.parse(value));
      if (kind === "spend") spend.getOrInsert(slug, {})[run] = JSON.parse(value);
    }
    return { open: "open" in fields, news, spend, results: new Set(results), refusal: fields.refusal };
  }

  /** False if the budget is spent, or the requests in flight might spend it. */
  async reserve(id: string, heartbeat: string, estimate: Usage): Promise<boolean> {
    const reservation = JSON.stringify({ heartbeat, cost: estimate.costUsd ?? 0, tokens: totalTokens(estimate) });
    return await this.redis.eval(RESERVE, 2, this.#state, this.#reserved, id, reservation) === 1;
  }

  async release(id: string, used: Usage): Promise<void> {
    await this.redis.eval(RELEASE, 2, this.#state, this.#reserved, id, used.costUsd ?? 0, totalTokens(used));
  }

  async capReached(): Promise<Stop | undefined> {
    const figures = await this.redis.hmget(this.#state, "maxCost", "maxTokens", "cost", "tokens");
    const [maxCost, maxTokens, cost = 0, tokens = 0] = figures.map((figure) => figure ? Number(figure) : undefined);
    return capReached({ maxCost, maxTokens }, cost, tokens);
  }

  async enterSpend(slug: string, run: string, total: Usage): Promise<void> {
    await this.redis.eval(SPEND, 1, this.#state, `spend:${slug}:${run}`, JSON.stringify(total));
  }

  async tell(slug: string, news: JobProgress): Promise<void> {
    await this.#set(`news:${slug}`, JSON.stringify(news));
  }

  async refuse(reason: string): Promise<void> {
    await this.#set("refusal", reason);
  }

  /** The storage that has this job's clone. */
  holderOf(slug: string): Promise<string | null> {
    return this.redis.hget(this.#state, `holder:${slug}`);
  }

  /** Has no effect if another storage holds the job. */
  async claim(slug: string, storage: string): Promise<void> {
    await this.#write("HSETNX", this.#state, `holder:${slug}`, storage);
  }

  async letGo(slug: string): Promise<void> {
    await this.redis.hdel(this.#state, `holder:${slug}`);
  }

  /** How many workers have begun this attempt, and have neither ended it nor handed it back. */
  async lostWorkers(order: Attempt): Promise<number> {
    return Number(await this.redis.hget(this.#state, startsField(order)));
  }

  async begin(order: Attempt, storage: string): Promise<void> {
    await Promise.all([
      this.#set(`holder:${order.slug}`, storage),
      this.#write("HINCRBY", this.#state, startsField(order), 1),
    ]);
  }

  async end(order: Attempt): Promise<void> {
    await this.#write("HINCRBY", this.#state, startsField(order), -1);
  }

  /** This attempt and all before it are no longer wanted, and all after it are. */
  async cancelThrough({ slug, attempt }: Attempt): Promise<void> {
    await this.#set(`cancelled:${slug}`, attempt);
  }

  /** Whether it is cancelled, or another worker has already ended it. */
  async isOver(order: Attempt): Promise<boolean> {
    const [cancelled, ...ended] = await Promise.all([
      this.redis.hget(this.#state, `cancelled:${order.slug}`),
      ...resultFields(order).map((field) => this.redis.hexists(this.#results, field)),
    ]);
    return order.attempt <= Number(cancelled ?? -1) || ended.includes(1);
  }

  async hasSucceeded(slug: string): Promise<boolean> {
    return await this.redis.hexists(this.#results, slug) === 1;
  }

  /** The first result wins. */
  async post(order: Attempt, result: JobResult): Promise<void> {
    await this.#write("HSETNX", this.#results, resultFields(order)[isSuccess(result) ? 0 : 1], JSON.stringify(result));
  }

  async resultAt(field: string): Promise<JobResult | undefined> {
    const json = await this.redis.hget(this.#results, field);
    return json ? JSON.parse(json) : undefined;
  }

  /** Lets an attempt that failed be made again. */
  async dropFailure(order: Attempt): Promise<void> {
    if (await this.redis.hdel(this.#results, resultFields(order)[1])) {
      await this.redis.hdel(this.#state, startsField(order));
    }
  }

  /** Frees the result's memory. Its field stays, so that no worker starts the job again. */
  async acknowledge(slug: string): Promise<void> {
    await Promise.all([this.#write("HSET", this.#results, slug, ""), this.redis.hdel(this.#state, `news:${slug}`)]);
  }

  /** Unlike a success, a skip leaves no mark: another `when` may undo it. */
  async acknowledgeSkip(order: Attempt): Promise<void> {
    await Promise.all([this.cancelThrough(order), this.redis.hdel(this.#results, order.slug)]);
  }

  async erase(): Promise<void> {
    await this.redis.del(this.#state, this.#reserved, this.#results);
  }

  #set(field: string, value: string | number): Promise<unknown> {
    return this.#write("HSET", this.#state, field, value);
  }

  #write(command: string, key: string, field: string, value: string | number): Promise<unknown> {
    return this.redis.eval(WRITE, 2, this.#state, key, command, field, value);
  }
}

function startsField({ slug, attempt }: Attempt): string {
  return `starts:${slug}:${attempt}`;
}
