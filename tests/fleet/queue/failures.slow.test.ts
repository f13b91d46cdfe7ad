// Workers, the submitter and Redis fail in turn.
import { expect } from "bun:test";
import { gate, jobOf, kill, queueScenarios, stamp, startCluster, statuses, workerOf } from "../../support/queue.ts";
import { call, eventually, never, said, script } from "../../support/world.ts";

const scenario = queueScenarios("failures on a queue");
const SHORT_LEASE = ["--lease", "1s"];

const stuckOn = (name) => (request) => workerOf(request) === name && request.step ? never() : stamp(request);

scenario("a killed worker's jobs go to another, and what it spent still counts", async (world) => {
  const cluster = await startCluster(world, ["a", "b"], stuckOn("doomed"));
  const doomed = cluster.worker("doomed", SHORT_LEASE);
  const submitter = cluster.submit();
  await cluster.requested(4);
  await kill(doomed);
  cluster.worker("healthy");
  expect((await cluster.finish(submitter)).usage.inputTokens).toBe(600);
});

scenario("SIGTERM hands jobs back without waiting for their lease", async (world) => {
  const cluster = await startCluster(world, ["a", "b"], stuckOn("leaving"));
  const leaving = cluster.worker("leaving", ["--lease", "1h"]);
  const submitter = cluster.submit();
  await cluster.requested(4);
  cluster.worker("staying");
  expect(await kill(leaving, "SIGTERM")).toMatchObject({ code: 143, err: expect.stringContaining("f a: handed back") });
  await cluster.finish(submitter);
});

scenario("a frozen worker's job goes to another, even of the same home, and the first result wins", async (world) => {
  const thawed = gate();
  const late = script(call("write_file", { path: "stamp", content: "late" }), () => thawed.passed.then(() => "Late."));
  const cluster = await startCluster(world, ["a"], (request) => workerOf(request) === "frozen" ? late : stamp);
  const frozen = cluster.worker("frozen", SHORT_LEASE);
  const submitter = cluster.submit();
  await cluster.requested(2);
  frozen.kill("SIGSTOP");
  await kill(submitter);
  await said(cluster.worker("other", [], { home: "frozen" }), "f a: done");
  thawed.open();
  frozen.kill("SIGCONT");
  await said(frozen, "f a: ", 2);
  expect((await cluster.finish(cluster.resume())).jobs[0].text).toBe("Stamped.");
});

scenario("a job that keeps killing workers fails, and the job beside it does not", async (world) => {
  let round = 0;
  const cluster = await startCluster(world, ["deadly", "harmless"], (request) => {
    return jobOf(request) === "deadly" || round < 2 ? never() : stamp(request);
  });
  const asked = (job) => cluster.model.requests.some((r) => jobOf(r) === job && workerOf(r) === `w${round}`);
  const submitter = cluster.submit();
  for (; round < 3; round++) {
    const worker = cluster.worker(`w${round}`, SHORT_LEASE);
    await eventually(() => asked("deadly") && (round === 2 || asked("harmless")));
    await kill(worker);
  }
  cluster.worker("last");
  const report = await cluster.report(submitter, 1);
  expect(statuses(report)).toEqual(["failed", "changed"]);
  expect(report.jobs[0].error).toMatchObject({ code: "worker_lost", message: expect.stringContaining("3 workers") });
});

scenario(
  "workers go on without the submitter, and one resume collects successes and retries failures",
  async (world) => {
    const dead = gate();
    const cluster = await startCluster(world, ["a", "b"], (request) => dead.passed.then(() => stamp(request)));
    const worker = cluster.worker("one");
    const submitter = cluster.submit(["--verify", "grep -q JOB=a AGENTS.md"]);
    await cluster.requested(2);
    await kill(submitter);
    dead.open();
    await said(worker, "f a: done");
    await said(worker, "f b: failed (verify_failed)");
    expect((await world.helix(["fleet", "status", "f", "--json"])).json().status).toBe("interrupted");

    const paid = cluster.model.requests.length;
    await cluster.finish(cluster.resume(["--verify", "true"]));
    expect(cluster.model.requests.length).toBe(paid);
  },
);

for (const [kept, args] of [["all", ["--appendonly", "yes", "--appendfsync", "always"]], ["nothing", []]]) {
  scenario(`Redis restarts with ${kept} kept, and no request is repeated`, async (world) => {
    const down = gate();
    const answer = async (request) => (request.step && await down.passed, stamp(request));
    const cluster = await startCluster(world, ["a", "b", "c"], answer, { args });
    for (const name of ["one", "two"]) cluster.worker(name, ["--concurrency", "1"]);
    const submitter = cluster.submit();
    await cluster.requested(4);
    await cluster.redis.kill();
    down.open();
    await said(submitter, "Lost the queue");
    await cluster.redis.start();
    expect((await cluster.finish(submitter)).usage.inputTokens).toBe(600);
    expect(cluster.model.requests.length).toBe(6);
  });
}

scenario("Redis restarts from an old snapshot, and an idle worker repeats nothing", async (world) => {
  const down = gate();
  const cluster = await startCluster(world, ["a"], async (request) => (request.step && await down.passed, stamp));
  const submitter = cluster.submit();
  await eventually(() => cluster.redis.call("EXISTS", "bull:helix:wait"));
  await cluster.redis.call("SAVE");
  const busy = cluster.worker("busy", ["--concurrency", "1"]);
  await cluster.requested(2);
  await said(cluster.worker("idle"), "Taking");
  await cluster.redis.kill();
  await cluster.redis.start();
  await said(busy, "is back");
  await eventually(() => cluster.redis.call("EXISTS", "bull:helix:delayed"), "the idle worker to leave the job");
  down.open();
  await cluster.finish(submitter);
  expect(cluster.model.requests.map(workerOf)).toEqual(["busy", "busy"]);
  expect(busy.err).not.toContain("MaxListeners");
});

scenario("finished jobs and their spend outlive both the submitter and Redis's data", async (world) => {
  const dead = gate();
  const cluster = await startCluster(world, ["a", "b"], (request) => dead.passed.then(() => stamp(request)));
  const worker = cluster.worker("one");
  const submitter = cluster.submit();
  await cluster.requested(2);
  await kill(submitter);
  dead.open();
  await said(worker, ": done", 2);
  await cluster.redis.kill();
  await cluster.redis.start();
  for (const idle of [cluster.worker("two"), cluster.worker("three")]) await said(idle, "Taking");
  expect((await cluster.finish(cluster.resume())).usage.inputTokens).toBe(400);
  expect(cluster.model.requests.length).toBe(4);
});

scenario("a Redis that is full is reported at both ends, and the fleet goes on when it has room", async (world) => {
  const full = gate();
  const cluster = await startCluster(world, ["a"], (request) => full.passed.then(() => stamp(request)));
  const worker = cluster.worker("one");
  const submitter = cluster.submit();
  await cluster.requested(1);
  await cluster.redis.call("CONFIG", "SET", "maxmemory", "1");
  full.open();
  await said(worker, "The queue failed: OOM");
  await said(submitter, "warning: ");
  await cluster.redis.call("CONFIG", "SET", "maxmemory", "0");
  await cluster.finish(submitter);
});
