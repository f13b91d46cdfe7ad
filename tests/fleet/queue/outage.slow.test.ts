// Workers whose provider goes down or refuses their key.
import { expect } from "bun:test";
import { jobOf, queueScenarios, stamp, startCluster, statuses, workerOf } from "../../support/queue.ts";
import { eventually, httpError, said } from "../../support/world.ts";

const scenario = queueScenarios("unhealthy workers");
const NAMES = [..."abcde"];
const DOWN = httpError(503, "THE CAUSE");
const ONE_AT_A_TIME = ["--concurrency", "1"];

const isProbe = (request) => !request.tools.length;
const healthy = (request) => isProbe(request) ? "OK" : stamp;
const jobsOn = (cluster, worker) =>
  cluster.model.requests.filter((request) => workerOf(request) === worker && !isProbe(request)).map(jobOf);

async function startWithoutRetries(world, names, answer, provider = {}) {
  const cluster = await startCluster(world, names, answer);
  const config = JSON.parse(world.read("home/.helix/config.json"));
  Object.assign(config.providers.lab, { maxRetries: 0 }, provider);
  world.write({ "home/.helix/config.json": config });
  return cluster;
}

for (const refusal of [DOWN, httpError(401, "THE CAUSE"), httpError(402, "THE CAUSE")]) {
  const { status } = refusal.error;
  scenario(`a worker that gets ${status} hands back three jobs, and a healthy one does them all`, async (world) => {
    const cluster = await startWithoutRetries(
      world,
      NAMES,
      (request) => workerOf(request) === "sick" ? refusal : stamp,
    );
    const sick = cluster.worker("sick", ONE_AT_A_TIME);
    const submitter = cluster.submit();
    await said(submitter, "Waiting for a healthy worker");
    const { waiting } = await cluster.report(cluster.command("status"));
    expect(waiting).toMatchObject({ reason: "worker", message: expect.stringContaining("THE CAUSE") });
    await said(sick, "Taking no job until the provider answers");

    cluster.worker("healthy");
    expect((await cluster.finish(submitter)).waiting).toBe(null);
    expect(jobsOn(cluster, "sick").length).toBe(3);
  });
}

scenario("a paused worker probes, and goes on when its key works again", async (world) => {
  let isRevoked = true;
  const cluster = await startWithoutRetries(world, NAMES, () => isRevoked ? httpError(401) : healthy);
  const worker = cluster.worker("one");
  const submitter = cluster.submit();
  await eventually(() => cluster.model.requests.some(isProbe));
  isRevoked = false;
  await cluster.finish(submitter);
  await said(worker, "The provider answers again");
});

scenario("jobs that fail again after a probe's reply fail, and the worker goes on", async (world) => {
  const cluster = await startWithoutRetries(world, NAMES.slice(0, 3), (request) => isProbe(request) ? "OK" : DOWN);
  cluster.worker("one", ONE_AT_A_TIME);
  const report = await cluster.report(cluster.submit(), 1);
  expect(report.jobs.map((job) => job.error.code)).toEqual(Array(3).fill("unavailable"));
  expect(jobsOn(cluster, "one").sort().join("")).toBe("aabbcc");
});

/** The worker "sick" gets a reply for each job, and then its provider is down. */
async function startHalfDone(world, provider) {
  const state = { isDown: true };
  const cluster = await startWithoutRetries(world, NAMES.slice(0, 3), async (request, { requests }) => {
    if (workerOf(request) !== "sick" || !state.isDown) return healthy;
    if (!isProbe(request) && !request.step) return stamp;
    await eventually(() => requests.length >= 6);
    return DOWN;
  }, provider);
  const sick = cluster.worker("sick");
  const submitter = cluster.submit();
  await said(sick, "Taking no job");
  cluster.worker("healthy");
  return { cluster, submitter, state };
}

scenario("jobs that have had replies wait for their worker, and are not paid for again", async (world) => {
  const { cluster, submitter, state } = await startHalfDone(world);
  await eventually(() => cluster.redis.call("EXISTS", "bull:helix:delayed"), "the healthy worker to leave a job");
  await said(submitter, "has paused (unavailable)");
  state.isDown = false;
  expect((await cluster.finish(submitter)).usage.inputTokens).toBe(600);
  expect(jobsOn(cluster, "healthy")).toEqual([]);
});

scenario("after maxWaitSeconds they go to a healthy worker", async (world) => {
  const { cluster, submitter } = await startHalfDone(world, { maxWaitSeconds: 1 });
  expect((await cluster.finish(submitter)).usage.inputTokens).toBe(900);
});

scenario("a model that only one fleet asks for does not stop a worker for ever", async (world) => {
  const answer = (request) => request.body.model === "coder" ? healthy : httpError(403, "Not for you");
  const cluster = await startWithoutRetries(world, NAMES.slice(0, 3), answer, { maxWaitSeconds: 1 });
  const worker = cluster.worker("one", ONE_AT_A_TIME);
  expect(statuses(await cluster.report(cluster.submit(["--model", "lab/other"]), 1))).toEqual(Array(3).fill("failed"));
  expect(worker.err).not.toContain("answers again");
  await cluster.finish(cluster.resume(["--model", "lab/coder"]));
});

scenario("a sick worker hands back revisions too", async (world) => {
  let isSick = false;
  const cluster = await startWithoutRetries(world, NAMES.slice(0, 3), (request) => {
    return isSick && workerOf(request) === "first" ? httpError(401) : stamp;
  });
  const first = cluster.worker("first");
  await cluster.finish(cluster.submit());
  isSick = true;
  const revise = cluster.command("revise", "--all", "Look again");
  await said(first, "Taking no job");
  cluster.worker("second");
  expect((await cluster.finish(revise)).jobs.map((job) => job.error ?? null)).toEqual([null, null, null]);
  expect(new Set(jobsOn(cluster, "second")).size).toBe(3);
});
