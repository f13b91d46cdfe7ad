// What today's helix shares with workers and submitters of the first release.
import { expect } from "bun:test";
import { Queue } from "bullmq";
import { hostname } from "node:os";
import { kill, queueScenarios, startCluster } from "../../support/queue.ts";
import { eventually, said } from "../../support/world.ts";

const scenario = queueScenarios("formats on a queue");

const waitingOrder = (redis) =>
  redis.use((connection) => eventually(async () => (await new Queue("helix", { connection }).getJobs())[0]?.data));

scenario("an order is in format 1 unless it needs what the first release lacks", async (world) => {
  const cluster = await startCluster(world, ["a"]);
  const sources = cluster.publish();
  const formatWith = async (...flags) => {
    const submitter = cluster.submit(flags, { sources });
    const { v } = await waitingOrder(cluster.redis);
    await kill(submitter);
    await world.helix(["fleet", "clean", "f", "--force"]);
    return v;
  };
  expect(await formatWith("--verify", "true", "--read-only", "--deny", "Read(.env)", "--signoff")).toBe(1);
  for (
    const flags of [["--script", "true"], ["--depth", "1"], ["--sandbox", "strict"], ["--when", "test $HELIX_JOB"]]
  ) {
    expect(await formatWith(...flags), flags[0]).toBe(2);
  }
});

scenario("a revision does not wait for a worker that has the conversation and cannot read the order", async (world) => {
  const cluster = await startCluster(world, ["a"]);
  const first = cluster.worker("first");
  await cluster.finish(cluster.submit());
  await kill(first, "SIGTERM");
  // This is the heartbeat of a worker of the first release.
  await cluster.redis.call("SET", `helix:worker:${hostname()}:${world.read("workers/first/.helix/worker/1/id")}`, 1);
  const second = cluster.worker("second");
  await cluster.report(cluster.command("revise", "--all", "Look again"));
  await said(second, "f a: done");
});

scenario("changes go inline to the first release's submitter, and are read from its workers' disks", async (world) => {
  const cluster = await startCluster(world, ["a"]);
  const { redis } = cluster;
  const submitter = cluster.submit();
  const { uid } = await waitingOrder(redis);
  await kill(submitter);
  // That submitter gives no format.
  await redis.call("HDEL", `helix:fleet:${uid}`, "format");
  const worker = cluster.worker("one");
  await said(worker, "f a: done");
  await kill(worker);
  const result = JSON.parse(await redis.call("HGET", `helix:fleet:${uid}:results`, "a"));
  expect(atob(result.changes.pack)).toStartWith("PACK");
  expect((await redis.call("KEYS", "helix:fleet:*")).sort()).toEqual([
    `helix:fleet:${uid}`,
    `helix:fleet:${uid}:results`,
  ]);

  world.write({ [`workers/one/.helix/worker/1/jobs/${uid}/a/kept.json`]: { result } });
  await cluster.loseData();
  await said(cluster.worker("one"), "Taking");
  await cluster.finish(cluster.resume());
  expect(cluster.model.requests.length).toBe(2);
});
