// A large fleet on a provider that fails at random. HELIX_TEST_SEED picks other faults.
import { expect } from "bun:test";
import { fates, makeRepos, nameIn, resume, runFleet } from "../support/fleet.ts";
import { call, fault, httpError, scenario, seeded } from "../support/world.ts";

const DOWN = httpError(503, "Overloaded");
const SEED = Number(process.env.HELIX_TEST_SEED ?? 1);
const JOBS = 50;
const MAX_REPLY = 4000;
const MAX_TOKENS = 70_000;

const isProbe = (request) => !nameIn(request);
const fatesInOrder = (report) => Object.values(fates(report));

/**
 * A provider that limits rates, breaks streams, and goes down until it is probed. Waiting can save every job, since no
 * request meets more faults than it has retries, and an outage always finds three jobs to fail.
 */
function unreliableProvider(seed) {
  const random = seeded(seed);
  const provider = { outages: 0, faults: 0, billed: 0 };
  // By tokens billed: one well before the cap and one after it, since near the cap fewer than three jobs may still ask.
  const outagesAt = new Set([1 + random.below(20_000), MAX_TOKENS + 5000 + random.below(10_000)]);
  const faulted = new Set();
  const repliedSinceOutage = new Set();
  const asked = new Set();
  let [probesToRefuse, isDown] = [0, false];
  provider.answer = (request) => {
    const [name, step] = [nameIn(request), `${nameIn(request)} ${request.step}`];
    if (isProbe(request)) {
      if (probesToRefuse-- <= 0) isDown = false;
      return isDown ? DOWN : "OK";
    }
    if (isDown) return (faulted.add(step), asked.add(name), DOWN);
    // A job that meets a second outage with no reply since the first fails, as it should.
    const due = [...outagesAt].find((at) => at <= provider.billed);
    if (due && repliedSinceOutage.isSupersetOf(asked) && outagesAt.delete(due)) {
      [isDown, probesToRefuse] = [true, random.below(2)];
      provider.outages++;
      repliedSinceOutage.clear();
      asked.clear();
      return provider.answer(request);
    }
    if (!faulted.has(step) && random.chance(0.25)) {
      faulted.add(step);
      provider.faults++;
      const slowDown = httpError(429, "Slow down", { headers: random.pick([{}, { "retry-after": "0.2" }]) });
      return random.pick([slowDown, slowDown, fault("cut"), fault("no-end-marker"), fault("reset"), DOWN]);
    }
    const usage = [100 + random.below(400), random.pick([10, 200, MAX_REPLY])];
    provider.billed += usage[0] + usage[1];
    repliedSinceOutage.add(name);
    return { ...request.step ? { text: "Done." } : call("bash", { command: "echo signed >> note" }), usage };
  };
  return provider;
}

scenario(
  `${JOBS} jobs survive rate limits, outages and broken streams, within their cap (seed ${SEED})`,
  async (world) => {
    const names = Array.from({ length: JOBS }, (_, at) => `r${at}`);
    makeRepos(world, names);
    const provider = unreliableProvider(SEED);
    world.model(provider.answer, { provider: { maxRetries: 1 }, entry: { maxOutputTokens: MAX_REPLY } });
    const spent = ({ usage }) => usage.inputTokens + usage.outputTokens;

    const capped = await runFleet(world, { maxTokens: MAX_TOKENS, concurrency: 8 }, { exit: 3 });
    expect(new Set(fatesInOrder(capped))).toEqual(new Set(["changed", "max_tokens"]));
    expect(spent(capped)).toBeGreaterThanOrEqual(Math.max(MAX_TOKENS, provider.billed));
    expect(spent(capped)).toBeLessThan(MAX_TOKENS + 500 + MAX_REPLY);

    const report = await resume(world, ["--max-tokens", "9999999"]);
    expect(fatesInOrder(report)).toEqual(Array(JOBS).fill("changed"));
    for (const name of names) expect(world.git(`src/${name}`, "show", "work:note")).toBe("signed");
    expect(provider.outages).toBe(2);
    expect(provider.faults).toBeGreaterThan(5);
  },
  { seconds: 180 },
);
