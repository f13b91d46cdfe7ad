// A fleet on a queue does what a fleet on one machine does.
import { expect } from "bun:test";
import { rmSync } from "node:fs";
import {
  gate,
  jobOf,
  kill,
  queueScenarios,
  rewriteJob,
  stamp,
  startCluster,
  statuses,
  workerOf,
} from "../../support/queue.ts";
import { freePort } from "../../support/ports.ts";
import { call, eventually, isRunning, never, said, script } from "../../support/world.ts";

const scenario = queueScenarios("fleets on a queue");

scenario("workers need only a git:// remote, and the submitter diffs, pushes and publishes", async (world) => {
  const both = gate();
  const cluster = await startCluster(world, ["a", "b"], async (request, model) => {
    if (model.requests.length === 2) both.open();
    await both.passed;
    return stamp(request);
  });
  for (const name of ["a", "b"]) world.git(".", "clone", "--bare", `repos/${name}`, `remotes/${name}.git`);
  rmSync(world.path("repos"), { recursive: true });
  const port = await freePort();
  const serve = ["--listen=127.0.0.1", `--port=${port}`, `--base-path=${world.path("remotes")}`, "--export-all"];
  // Started directly: killing `git daemon` would leave the program that it starts.
  const program = `${world.git(".", "--exec-path")}/git-daemon`;
  await said(world.spawn(program, [...serve, "--enable=receive-pack", "--verbose"]), "Ready");

  const submitter = cluster.submit([], { sources: ["a", "b"].map((name) => `git://127.0.0.1:${port}/${name}.git`) });
  await said(submitter, `Waiting for a worker. Start one with: helix worker --queue ${cluster.redis.url}`);
  const workers = ["one", "two"].map((name) => cluster.worker(name, ["--concurrency", "1"]));
  const report = await cluster.report(submitter);
  expect(report.jobs).toMatchObject(Array(2).fill({ status: "changed", text: "Stamped.", pushed: false }));
  expect(report.usage).toMatchObject({ inputTokens: 400, outputTokens: 40 });
  expect(cluster.model.requests.map(workerOf).sort()).toEqual(["one", "one", "two", "two"]);

  expect((await world.helix(["fleet", "diff", "f"])).out).toContain("+stamped");
  const delivered = await cluster.report(cluster.resume(["--push", "--publish", "echo $HELIX_JOB $(cat stamp)"]));
  for (const { name, commit, publishOutput } of delivered.jobs) {
    expect(world.git(`remotes/${name}.git`, "rev-parse", "stamp")).toBe(commit);
    expect(publishOutput).toBe(`${name} stamped`);
  }
  await world.helix(["fleet", "clean", "f"]);
  await Promise.all(workers.map((worker) => kill(worker, "SIGTERM")));
  expect(await cluster.redis.call("KEYS", "*")).toEqual([]);
});

scenario("a failed canary says why, and a mended --verify goes back to the worker that has its work", async (world) => {
  const cluster = await startCluster(world, ["a", "b", "c"]);
  const workers = ["one", "two", "three"].map((name) => cluster.worker(name));
  for (const worker of workers) await said(worker, "Taking");
  const flags = ["--canary", "1", "--when", "! grep -q JOB=c AGENTS.md", "--verify", "echo $((6 * 7)) faults; false"];
  const failed = await cluster.report(cluster.submit(flags), 1);
  expect(statuses(failed)).toEqual(["failed", "queued", "queued"]);
  expect(failed.jobs[0].error).toMatchObject({ code: "verify_failed", message: expect.stringContaining("42 faults") });

  const paid = cluster.model.requests.length;
  const mended = await cluster.report(cluster.resume(["--verify", "test -f stamp"]));
  expect(statuses(mended)).toEqual(["changed", "changed", "skipped"]);
  expect(cluster.model.requests.slice(paid).map(jobOf)).toEqual(["b", "b"]);
});

scenario("one budget holds across workers and resumes", async (world) => {
  const busy = (request) => ({ ...request.step < 3 ? stamp({ step: 0 }) : { text: "Done." }, usage: [9000, 1000] });
  const cluster = await startCluster(world, ["a", "b", "c", "d"], busy);
  const { requests } = cluster.model;
  for (const name of ["one", "two"]) cluster.worker(name, ["--concurrency", "2"]);
  const first = await cluster.report(cluster.submit(["--max-tokens", "55000", "--canary", "1"]), 3);
  expect(requests.length).toBe(6);
  expect(first.usage.inputTokens).toBe(54_000);
  expect(first.jobs[1].error.code).toBe("max_tokens");

  await cluster.report(cluster.resume(), 3);
  expect(requests.length).toBe(6);
  await cluster.report(cluster.resume(["--max-tokens", "999999", "--max-cost", "0.12"]), 3);
  expect(requests.length).toBe(9);
  const last = await cluster.finish(cluster.resume(["--max-cost", "1"]));
  expect(requests.length).toBe(16);
  expect(last.usage.costUsd).toBeCloseTo(16 * 0.014, 9);
});

for (const submitter of ["live", "dead"]) {
  scenario(`cancel stops a worker's commands when the submitter is ${submitter}, and resume goes on`, async (world) => {
    const nap = call("bash", { command: `echo $$ > ${world.path("app/pid")}; exec sleep 600` });
    const cluster = await startCluster(world, ["a", "b"], (request, model) => {
      if (model.requests.length === 1) return nap;
      return request.text.includes("stamped") ? "Stamped." : stamp({ step: 0 });
    });
    const worker = cluster.worker("one", ["--concurrency", "1", "--add-dir", world.path("app")]);
    const fleet = cluster.submit();
    const pid = await eventually(() => world.exists("app/pid") && world.read("app/pid"));
    if (submitter === "dead") await kill(fleet);

    expect((await world.helix(["fleet", "cancel", "f", "--json"])).json().cancelled).toBe(true);
    await said(worker, ": cancelled");
    await eventually(() => !isRunning(pid));
    const report = (await world.helix(["fleet", "status", "f", "--json"])).json();
    expect([report.status, ...statuses(report)]).toEqual(["cancelled", "cancelled", "cancelled"]);
    expect(cluster.model.requests.length).toBe(1);
    await cluster.finish(cluster.resume());
  });
}

scenario("clean --force leaves nothing of a fleet that a live and a dead worker have jobs of", async (world) => {
  const cluster = await startCluster(world, ["a", "b", "c"], never);
  const [live, dead] = ["live", "dead"].map((name) => cluster.worker(name, ["--concurrency", "1"]));
  const submitter = cluster.submit();
  await cluster.requested(2);
  await Promise.all([kill(submitter), kill(dead)]);
  await world.helix(["fleet", "clean", "f", "--force"]);
  await said(live, ": cancelled");
  await kill(live, "SIGTERM");
  // What expires by itself is the dead worker's heartbeat, and BullMQ's turn to look for stalled jobs.
  for (const key of await cluster.redis.call("KEYS", "*")) {
    expect(await cluster.redis.call("TTL", key), key).not.toBe(-1);
  }
  expect(await cluster.redis.call("KEYS", "*:lock")).toEqual([]);
});

scenario("a job with an unknown format or key is left for another worker, and both ends say so", async (world) => {
  const cluster = await startCluster(world, ["a"]);
  const submitter = cluster.submit();
  let original;
  await rewriteJob(cluster.redis, (order) => (original = order, { v: 99 }));
  const worker = cluster.worker("one");
  await said(worker, "for another worker: it is in format 99");
  await said(submitter, "format 99");
  await rewriteJob(cluster.redis, () => ({ ...original, noPush: true }));
  await said(submitter, "the format of its noPush");
  await rewriteJob(cluster.redis, () => ({ ...original, settings: { noDisk: true } }));
  await said(submitter, "the format of its settings.noDisk");
  expect(cluster.model.requests).toEqual([]);
  await rewriteJob(cluster.redis, () => original);
  await cluster.finish(submitter);
});

scenario("a job can narrow a worker's settings, and cannot widen them", async (world) => {
  const outside = world.path("app/outside");
  const cluster = await startCluster(world, ["a"], script(call("write_file", { path: outside, content: "x" })));
  const submitter = cluster.submit(["--tools", "write_file,bash", "--max-steps", "50"]);
  const wider = {
    sandbox: "off",
    addDirs: [world.path("app")],
    baseUrl: `${cluster.model.url}/other`,
    readOnly: false,
  };
  await rewriteJob(cluster.redis, (order) => ({ ...order, settings: { ...order.settings, ...wider } }));
  cluster.worker("one", ["--tools", "write_file,read_file", "--max-steps", "2"]);
  expect((await cluster.report(submitter, 3)).jobs[0].error.code).toBe("max_steps");
  const expected = { tools: ["write_file"], url: "/v1/chat/completions" };
  expect(cluster.model.requests).toMatchObject([expected, expected]);
  expect(world.exists(outside)).toBe(false);

  const commanded = await cluster.report(cluster.resume(["--setup", "true"]), 1);
  expect(commanded.jobs[0].error).toMatchObject({ code: "forbidden", message: expect.stringContaining("bash") });
  const refused = await cluster.resume(["--sandbox", "off"]).done;
  expect(refused).toMatchObject({ code: 2, err: expect.stringContaining("each worker's own choice") });
});
