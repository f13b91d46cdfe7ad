// The Lua scripts with which a fleet's shared state in Redis is changed in one step. KEYS[1] is always that state.

/** Only a submitter makes the state. A late write from a worker must not bring back one that was erased. */
const IF_PRESENT = `if redis.call("EXISTS", KEYS[1]) == 0 then return 0 end`;

/** Runs the command ARGV[1] on a field of KEYS[2]. If ARGV[4] names the change, it goes into the feed, KEYS[3]. */
export const WRITE = `${IF_PRESENT}
if ARGV[4] ~= "" then redis.call("ZADD", KEYS[3], 0, ARGV[4]) end
return redis.call(ARGV[1], KEYS[2], ARGV[2], ARGV[3])`;

/**
 * Follows the rule of `BudgetMeter`: no reservation counts for less than the largest request so far.
 * Reservations of processes whose heartbeat has stopped are dropped.
 */
export const RESERVE = `
local open, maxCost, maxTokens, cost, tokens, largestCost, largestTokens =
  unpack(redis.call("HMGET", KEYS[1], "open", "maxCost", "maxTokens", "cost", "tokens", "largestCost", "largestTokens"))
if not open then return 0 end
cost, tokens = tonumber(cost) or 0, tonumber(tokens) or 0
local byDefault, unpriced = unpack(redis.call("HMGET", KEYS[1], "byDefault", "unpricedTokens"))
if byDefault and byDefault ~= "" then
  byDefault = cjson.decode(byDefault)
  if cost >= byDefault.usd or (tonumber(unpriced) or 0) >= byDefault.unpricedTokens then return 0 end
end
local held = redis.call("HGETALL", KEYS[2])
for i = 1, #held, 2 do
  local other = cjson.decode(held[i + 1])
  if held[i] == ARGV[1] or redis.call("EXISTS", other.heartbeat) == 0 then
    redis.call("HDEL", KEYS[2], held[i])
  else
    cost = cost + math.max(other.cost, tonumber(largestCost) or 0)
    tokens = tokens + math.max(other.tokens, tonumber(largestTokens) or 0)
  end
end
if cost >= (tonumber(maxCost) or math.huge) or tokens >= (tonumber(maxTokens) or math.huge) then return 0 end
redis.call("HSET", KEYS[2], ARGV[1], ARGV[2])
return 1`;

export const RELEASE = `${IF_PRESENT}
redis.call("HDEL", KEYS[2], ARGV[1])
for field, amount in pairs({largestCost = ARGV[2], largestTokens = ARGV[3]}) do
  if tonumber(amount) > (tonumber(redis.call("HGET", KEYS[1], field)) or 0) then redis.call("HSET", KEYS[1], field, amount) end
end`;

/** Takes a run's total and not an increment, so that sending it twice, or after Redis lost it, counts it once. */
export const SPEND = `${IF_PRESENT}
local function amounts(json)
  if not json then return 0, 0, 0 end
  local usage = cjson.decode(json)
  local cost, tokens = tonumber(usage.costUsd), usage.inputTokens + usage.outputTokens
  return cost or 0, tokens, cost and 0 or tokens
end
local oldCost, oldTokens, oldUnpriced = amounts(redis.call("HGET", KEYS[1], ARGV[1]))
local cost, tokens, unpriced = amounts(ARGV[2])
if tokens < oldTokens then return end
redis.call("HSET", KEYS[1], ARGV[1], ARGV[2])
redis.call("ZADD", KEYS[2], 0, ARGV[1])
redis.call("HINCRBYFLOAT", KEYS[1], "cost", string.format("%.12f", cost - oldCost))
redis.call("HINCRBY", KEYS[1], "unpricedTokens", unpriced - oldUnpriced)
redis.call("HINCRBY", KEYS[1], "tokens", tokens - oldTokens)`;

/** Returns the verdict in the field ARGV[1]. Without one, it claims ARGV[2] for ARGV[3], unless a living worker has. */
export const CLAIM_VERDICT = `${IF_PRESENT}
local verdict, holder = unpack(redis.call("HMGET", KEYS[1], ARGV[1], ARGV[2]))
if verdict then return verdict end
if holder and holder ~= ARGV[3] and redis.call("EXISTS", holder) == 1 then return 0 end
redis.call("HSET", KEYS[1], ARGV[2], ARGV[3])
return 1`;

/** Deletes the field ARGV[1], if it still holds ARGV[2]. */
export const DROP_OWN = `
if redis.call("HGET", KEYS[1], ARGV[1]) == ARGV[2] then redis.call("HDEL", KEYS[1], ARGV[1]) end`;
