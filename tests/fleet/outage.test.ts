// A fleet on one machine, whose provider goes down or refuses its key.
import { expect } from "bun:test";
import { fates, fleetArgs, makeRepos, nameIn, resume, runFleet, sign, statusOf } from "../support/fleet.ts";
import { gate, kill } from "../support/queue.ts";
import { eventually, httpError, never, said, scenario } from "../support/world.ts";

const NAMES = [..."abcdef"];
const DOWN = httpError(503, "Overloaded");
const NO_RETRIES = { provider: { maxRetries: 0 } };

const isProbe = (request) => !nameIn(request);
const fatesInOrder = (report) => Object.values(fates(report));
const all = (fate, count = NAMES.length) => Array(count).fill(fate);

scenario("a fleet says that it waits, starts no job, probes, and goes on with those that failed", async (world) => {
  makeRepos(world, NAMES);
  let isDown = true;
  const model = world.model((request) => isDown ? DOWN : isProbe(request) ? "OK" : sign, NO_RETRIES);
  const fleet = world.start(fleetArgs(world, { concurrency: 1 }));
  await said(fleet, "lab does not answer. The fleet waits for up to 30m");
  await eventually(() => model.requests.some(isProbe));
  const paused = await statusOf(world);
  expect(paused.waiting).toMatchObject({ reason: "outage", message: expect.stringContaining("Overloaded") });
  expect(fatesInOrder(paused)).toEqual([...all("unavailable", 3), ...all("queued", 3)]);
  expect(model.requests.filter((request) => !isProbe(request)).map(nameIn)).toEqual(["a", "b", "c"]);
  expect(model.requests.find(isProbe)).toMatchObject({ tools: [], task: "Say OK." });

  isDown = false;
  const { code, err, json } = await fleet.done;
  expect([code, fatesInOrder(json()), json().waiting]).toEqual([0, all("changed"), null]);
  expect(err).toContain("lab answers again");
});

scenario("jobs that fail alone, or again after a probe's reply, fail, and the rest go on", async (world) => {
  makeRepos(world, NAMES);
  const answer = (request) =>
    isProbe(request) ? "OK" : nameIn(request) === "e" || nameIn(request) === "f" ? sign : DOWN;
  const model = world.model(answer, NO_RETRIES);
  const report = await runFleet(world, { concurrency: 1 }, { exit: 1 });
  expect(fatesInOrder(report)).toEqual([...all("unavailable", 4), "changed", "changed"]);
  expect(model.requests.map((request) => nameIn(request) ?? "?").join("")).toBe("abc?abcdeeff");
});

scenario("a job's reply ends the wait, and a request from before it fails no job", async (world) => {
  makeRepos(world, NAMES.slice(0, 5));
  const [paused, goneOn] = [gate(), gate()];
  const tried = new Set();
  const model = world.model(async (request) => {
    const name = nameIn(request);
    if (!name) return never();
    if (tried.has(name)) return sign;
    tried.add(name);
    // No reply must come between the three failures.
    await eventually(() => tried.size === 5);
    if (name === "a") return paused.passed.then(() => sign);
    return name === "b" ? goneOn.passed.then(() => DOWN) : DOWN;
  }, NO_RETRIES);
  const fleet = world.start(fleetArgs(world));
  await eventually(() => model.requests.some(isProbe));
  paused.open();
  await said(fleet, "answers again");
  goneOn.open();
  expect(fatesInOrder((await fleet.done).json())).toEqual(all("changed", 5));
});

for (const maxWaitSeconds of [0, 1]) {
  scenario(`after a maxWaitSeconds of ${maxWaitSeconds}, the rest stay queued for a resume`, async (world) => {
    makeRepos(world, NAMES);
    world.model(httpError(429, "Slow down"), { provider: { maxRetries: 0, maxWaitSeconds } });
    const report = await runFleet(world, { concurrency: 1 }, { exit: 1 });
    expect(fatesInOrder(report)).toEqual([...all("rate_limited", 3), ...all("queued", 3)]);
    expect(report.waiting).toMatchObject({ reason: "outage", message: expect.stringContaining("stay queued") });
    world.model(sign);
    expect(fatesInOrder(await resume(world))).toEqual(all("changed"));
  });
}

scenario("a job's timeout runs during an outage, and a fleet with no job left stops waiting", async (world) => {
  makeRepos(world, NAMES.slice(0, 3));
  world.model(DOWN, NO_RETRIES);
  const report = await runFleet(world, { timeout: "6s" }, { exit: 3 });
  expect([fatesInOrder(report), report.waiting]).toEqual([all("timeout", 3), null]);
});

scenario("a signal ends the wait, and a resume goes on", async (world) => {
  makeRepos(world, NAMES);
  world.model(DOWN, NO_RETRIES);
  const fleet = world.start(fleetArgs(world, { concurrency: 1 }));
  await said(fleet, "does not answer");
  expect((await kill(fleet, "SIGTERM")).json()).toMatchObject({ status: "cancelled", waiting: null });
  world.model(sign);
  expect(fatesInOrder(await resume(world))).toEqual(all("changed"));
});

for (const refusal of [httpError(401, "THE CAUSE"), httpError(402, "THE CAUSE")]) {
  scenario(
    `after three answers of ${refusal.error.status}, the rest stay queued, and it is said once`,
    async (world) => {
      makeRepos(world, NAMES);
      const model = world.model(refusal);
      const { out } = await world.helix(fleetArgs(world, { concurrency: 1 }).filter((arg) => arg !== "--json"), {
        exit: 1,
      });
      expect(out.split("THE CAUSE").length - 1).toBe(1);
      const report = await statusOf(world);
      expect(report.jobs.map((job) => job.status)).toEqual([...all("failed", 3), ...all("queued", 3)]);
      expect([report.waiting.reason, model.requests.length]).toEqual(["account", 3]);
    },
  );
}

scenario("the provider that is probed is the one that the jobs' agent chose", async (world) => {
  makeRepos(world, NAMES.slice(0, 3));
  const other = world.model((request, { requests }) => isProbe(request) ? "OK" : requests.some(isProbe) ? sign : DOWN);
  const usual = world.model("unused");
  const config = JSON.parse(world.read("home/.helix/config.json"));
  config.providers.other = { api: "chat", baseUrl: other.url, maxRetries: 0 };
  world.write({
    "home/.helix/config.json": config,
    "home/.helix/agents/special.md": "---\ndescription: Special\nmodel: other/coder\n---\nYou are special.",
  });
  expect(fatesInOrder(await runFleet(world, { agent: "special" }))).toEqual(all("changed", 3));
  expect(usual.requests).toEqual([]);
});

scenario("waiting out an outage keeps to canary and --limit", async (world) => {
  makeRepos(world, NAMES);
  world.model((request, { requests }) => isProbe(request) ? "OK" : requests.some(isProbe) ? sign : DOWN, NO_RETRIES);
  const report = await runFleet(world, { canary: 3 }, { flags: ["--limit", "4"], exit: 3 });
  expect(fatesInOrder(report)).toEqual([...all("changed", 4), "queued", "queued"]);
});
