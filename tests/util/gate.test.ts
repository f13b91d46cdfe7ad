import { expect, test } from "bun:test";
import { Gate, parseRetryAfter } from "../../lib/util/gate.ts";

const { signal } = new AbortController();
/** Requests in these tests throw the backpressure itself. */
const newGate = (maxConcurrent) => new Gate(maxConcurrent, (error) => error);
const refuse = (gate, backpressure) => gate.run(signal, () => Promise.reject(backpressure)).catch(() => {});

async function mostOpen(gate, requests) {
  let open = 0, most = 0;
  await Promise.all(Array.from({ length: requests }, () =>
    gate.run(signal, async () => {
      most = Math.max(most, ++open);
      await Bun.sleep(5);
      open--;
    })));
  return most;
}

test("the limit holds, falls on a rate limit, and rises with successes", async () => {
  const gate = newGate(3);
  expect(await mostOpen(gate, 10)).toBe(3);
  await refuse(gate, { rateLimited: true });
  expect(await mostOpen(gate, 2)).toBe(1);
  expect(await mostOpen(gate, 30)).toBe(3);
});

test("a pause holds back every request, and they start again one by one, in order", async () => {
  const gate = newGate(10);
  const pausedAt = performance.now();
  await refuse(gate, { pauseMs: 150 });
  const starts = await Promise.all([1, 2, 3].map(() => gate.run(signal, () => Promise.resolve(performance.now()))));
  expect(starts[0] - pausedAt).toBeGreaterThanOrEqual(150);
  expect(starts[2] - starts[0]).toBeGreaterThan(100);
  expect(starts).toEqual(starts.toSorted((a, b) => a - b));
});

test("a request that is cancelled during a pause never starts", async () => {
  const gate = newGate(1);
  gate.pause(60_000);
  let started = false;
  await expect(gate.run(AbortSignal.timeout(10), () => Promise.resolve(started = true))).rejects.toThrow();
  expect(started).toBe(false);
});

test("waiting for open requests ends at the first success, or when all have failed", async () => {
  const gate = newGate(3);
  const [failing, succeeding, slow] = [1, 2, 3].map(() => Promise.withResolvers());
  for (const { promise } of [failing, succeeding, slow]) gate.run(signal, () => promise).catch(() => {});
  await Bun.sleep(1);
  const waited = gate.waitForOpenRequests(signal).then(() => gate.successes);
  failing.reject({});
  setTimeout(succeeding.resolve, 10);
  expect(await waited).toBe(1);
  setTimeout(slow.reject, 10, {});
  await gate.waitForOpenRequests(signal);
  expect(gate.successes).toBe(1);
});

test("Retry-After is seconds or a date", () => {
  expect(["2", "0.5", "-1", "soon", null].map(parseRetryAfter)).toEqual([2000, 500, 0, undefined, undefined]);
  expect(parseRetryAfter(new Date(Date.now() + 60_000).toUTCString())).toBeWithin(50_000, 60_001);
});
