// Scripts, learning and review on a queue, while workers, submitters and Redis fail.
import { expect } from "bun:test";
import { execFileSync } from "node:child_process";
import { commit } from "../../support/fleet.ts";
import { gate, jobOf, kill, queueScenarios, stamp, startCluster, statuses, workerOf } from "../../support/queue.ts";
import { call, eventually, never, said } from "../../support/world.ts";

const scenario = queueScenarios("rounds on a queue");
const SHORT_LEASE = ["--lease", "1s"];
const STAMP = "printf stamped > stamp";
const LEARN = { task: "Stamp it", verify: "test -f stamp", learn: 1 };

const each = ({ jobs }, key) => jobs.map((job) => job[key]);
const isLearner = (request) => !request.tools.length;
/** A command that waits until the test makes app/go. A worker needs --read-dir to see that. */
const untilGo = (world) => `until test -e ${world.path("app/go")}; do sleep 0.05; done`;

/** Stamps, and runs the command of each message that holds "RUN: COMMAND". */
function reviser(request) {
  const command = /RUN: (.*)$/.exec(request.last)?.[1];
  return command ? call("bash", { command }) : request.step ? "Done." : stamp;
}

scenario("a script gets its files and variables, and an agent does only what it could not", async (world) => {
  const cluster = await startCluster(world, ["a", "odd"]);
  world.write({ "mod.sh": `test $HELIX_JOB != odd && ${STAMP} && echo $HELIX_JOB $HELIX_BRANCH $HELIX_BASE > seen` });
  cluster.worker("one");
  const keys = { ...LEARN, learn: undefined, files: ["mod.sh"], script: 'sh "$HELIX_FILES/mod.sh"' };
  const report = await cluster.finish(cluster.submitFile(keys));
  expect(each(report, "by")).toEqual(["script", "both"]);
  expect(cluster.model.requests.map(jobOf)).toEqual(["odd", "odd"]);
  expect(world.git("repos/a", "show", "stamp:seen")).toBe(`a stamp ${world.git("repos/a", "rev-parse", "main")}`);
  expect(world.git("repos/a", "diff", "--name-only", "main", "stamp")).toBe("seen\nstamp");
});

scenario("a script's job outlives its worker, its submitter and Redis's data, and runs once", async (world) => {
  const cluster = await startCluster(world, ["a"]);
  world.write({ "mod.sh": `printf stamped >> stamp; touch ${world.path("app/begun")}; ${untilGo(world)}` });
  const doomed = cluster.worker("one", [...SHORT_LEASE, "--add-dir", world.path("app")]);
  const submitter = cluster.submitFile({ files: ["mod.sh"], script: 'sh "$HELIX_FILES/mod.sh"' });
  await eventually(() => world.exists("app/begun"));
  await Promise.all([kill(doomed), kill(submitter), cluster.loseData()]);
  world.write({ "app/go": "", "mod.sh": "exit 1" });
  cluster.worker("two", ["--read-dir", world.path("app")]);
  await cluster.finish(cluster.resume());
  expect(cluster.model.requests).toEqual([]);
});

scenario("a job whose files Redis has lost is sent again, and does not fail", async (world) => {
  const cluster = await startCluster(world, ["a"]);
  world.write({ "mod.sh": STAMP });
  const submitter = cluster.submitFile({ files: ["mod.sh"], script: 'sh "$HELIX_FILES/mod.sh"' });
  await eventually(() => cluster.redis.call("EXISTS", "bull:helix:wait"));
  submitter.kill("SIGSTOP");
  await cluster.redis.call("DEL", ...await cluster.redis.call("KEYS", "helix:fleet:*:files"));
  await said(cluster.worker("one"), "f a: started");
  await eventually(async () => !await cluster.redis.call("EXISTS", "bull:helix:active"));
  submitter.kill("SIGCONT");
  await cluster.finish(submitter);
});

scenario("a script's failed job goes back to the worker whose clone the user has mended", async (world) => {
  const cluster = await startCluster(world, ["a"]);
  const holder = cluster.worker("one");
  const failed = await cluster.report(cluster.submitFile({ script: STAMP, verify: "test -f mended" }), 1);
  world.write({ mended: "by hand" }, failed.jobs[0].clone.replace(/^[^:]*:/, ""));
  await said(cluster.worker("two"), "Taking");
  holder.kill("SIGSTOP");
  const resumed = cluster.resume();
  await eventually(async () => await cluster.redis.call("EXISTS", "bull:helix:delayed", "bull:helix:active"));
  holder.kill("SIGCONT");
  await cluster.finish(resumed);
  expect(world.git("repos/a", "show", "stamp:mended")).toBe("by hand");
});

scenario("a worker learns the script, --limit stops for a look, and the rest cost no model call", async (world) => {
  const cluster = await startCluster(world, ["a", "b", "odd"], (request) => {
    return isLearner(request) ? `\`\`\`sh\ntest $HELIX_JOB != odd && ${STAMP}\n\`\`\`` : stamp;
  });
  cluster.worker("one");
  const pilot = await cluster.report(cluster.submitFile({ ...LEARN, repos: cluster.publish() }, ["--limit", "1"]), 3);
  expect(pilot).toMatchObject({ error: { code: "max_jobs" }, script: `test $HELIX_JOB != odd && ${STAMP}` });
  expect(statuses(pilot)).toEqual(["changed", "queued", "queued"]);
  expect(pilot.usage.inputTokens).toBe(300);

  await cluster.loseData();
  const report = await cluster.report(cluster.resume());
  expect(each(report, "by")).toEqual(["agent", "script", "agent"]);
  expect([cluster.model.requests.length, report.usage.inputTokens]).toEqual([5, 500]);
});

scenario(
  "learning moves to another worker if its own dies, and is collected after its submitter did",
  async (world) => {
    const dead = gate();
    const cluster = await startCluster(world, ["a", "b"], (request) => {
      if (!isLearner(request)) return stamp;
      return workerOf(request) === "doomed" ? never() : dead.passed.then(() => STAMP);
    });
    const doomed = cluster.worker("doomed", SHORT_LEASE);
    const submitter = cluster.submitFile(LEARN);
    await cluster.requested(3);
    await kill(doomed);
    const other = cluster.worker("other");
    await cluster.requested(4);
    await kill(submitter);
    dead.open();
    await said(other, "f .learn: done");
    await cluster.loseData();
    expect(each(await cluster.finish(cluster.resume()), "by")).toEqual(["agent", "script"]);
    expect(cluster.model.requests.length).toBe(4);
  },
);

scenario("revise goes on with its worker's conversation, even after Redis has lost everything", async (world) => {
  const cluster = await startCluster(world, ["a"], reviser);
  cluster.worker("first");
  await cluster.finish(cluster.submit());
  await said(cluster.worker("second"), "Taking");
  await cluster.report(cluster.command("revise", "--job", "a", "RUN: touch one"));
  await cluster.loseData();
  const report = await cluster.report(cluster.command("revise", "--all", "RUN: touch two"));
  expect(report.jobs[0]).toMatchObject({ status: "changed", rounds: 3 });
  expect(cluster.model.requests.map((request) => `${workerOf(request)} ${request.step}`))
    .toEqual([0, 1, 2, 3, 4, 5].map((step) => `first ${step}`));
  expect(world.git("repos/a", "diff", "--name-only", "stamp~", "stamp")).toBe("one\nstamp\ntwo");
  // Nothing of any round stays in Redis's memory.
  expect(await cluster.redis.call("KEYS", "*:parts:*")).toEqual([]);
  const [results] = await cluster.redis.call("KEYS", "*:results");
  expect((await cluster.redis.call("HVALS", results)).join("")).toBe("");
});

scenario("an unpushed commit and its LFS objects travel to the worker that revises it", async (world) => {
  const cluster = await startCluster(world, ["a"], reviser);
  for (const home of ["home", "workers/first", "workers/second"]) {
    world.write({ ".keep": "" }, home);
    execFileSync("git", ["lfs", "install", "--skip-repo"], { cwd: "/", env: { ...world.env, HOME: world.path(home) } });
  }
  commit(world, "repos/a", { ".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n" });
  const first = cluster.worker("first");
  // Each file takes several parts.
  const script = "head -c 600000 /dev/urandom > large.bin; cp large.bin plain";
  await cluster.report(cluster.submitFile({ repos: cluster.publish(), script }));
  await kill(first, "SIGTERM");
  cluster.worker("second");
  await cluster.report(cluster.command("revise", "--job", "a", "RUN: cmp large.bin plain && echo same > seen.bin"));
  await cluster.report(cluster.command("deliver"));
  world.git(".", "clone", "--branch", "stamp", "hub/a.git", "out");
  expect(world.read("out/seen.bin")).toBe("same\n");
  expect(world.git("out", "show", "stamp:large.bin")).toContain("size 600000");
  expect(world.read("out/large.bin")).toBe(world.read("out/plain"));
}, { skip: !Bun.which("git-lfs") && "needs git-lfs" });

scenario("resume finishes a revision whose worker, submitter and Redis all died, with a new agent", async (world) => {
  const cluster = await startCluster(world, ["a"], (request) => {
    return workerOf(request) === "doomed" && request.step > 2 ? never() : reviser;
  });
  const doomed = cluster.worker("doomed", SHORT_LEASE);
  await cluster.report(cluster.submit([], { sources: cluster.publish() }));
  const revise = cluster.command("revise", "--job", "a", "RUN: echo more >> note");
  await cluster.requested(4);
  await Promise.all([kill(doomed), kill(revise), cluster.loseData()]);
  cluster.worker("other");
  const report = await cluster.report(cluster.resume(["--push"]));
  expect(report.jobs[0]).toMatchObject({ rounds: 2, pushed: true });
  expect(cluster.model.requests.at(-1).task).toMatch(/Stamp it[^]*\+stamped/);
  expect(world.git("hub/a.git", "show", "stamp:note")).toBe("more");
  expect(world.git("hub/a.git", "rev-list", "--count", "main..stamp")).toBe("1");
});

scenario("with depth, a pushed job is revised on top of what others pushed, and signed", async (world) => {
  const cluster = await startCluster(world, ["a"], reviser);
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", world.path("key")]);
  world.git(".", "config", "--global", "gpg.format", "ssh");
  world.git(".", "config", "--global", "user.signingKey", world.path("key"));
  commit(world, "repos/a", { second: "" });
  cluster.worker("one");
  const keys = { task: "Stamp it", repos: cluster.publish(), depth: 1, sign: true, signoff: true, push: true };
  await cluster.report(cluster.submitFile({ ...keys, verify: "test $(git rev-list --count $HELIX_BASE) = 1" }));
  world.git("repos/a", "fetch", "origin");
  world.git("repos/a", "checkout", "stamp");
  const theirs = commit(world, "repos/a", { theirs: "kept" });
  world.git("repos/a", "push", "origin", "stamp");

  await cluster.report(cluster.command("revise", "--job", "a", "RUN: cp theirs ours"));
  expect(world.git("hub/a.git", "rev-parse", "stamp~")).toBe(theirs);
  expect(world.git("hub/a.git", "show", "stamp:ours")).toBe("kept");
  for (const own of ["stamp", "stamp~2"]) {
    expect(world.git("hub/a.git", "cat-file", "commit", own)).toMatch(/BEGIN SSH SIGNATURE[^]*Signed-off-by: Test/);
  }
}, { skip: !Bun.which("ssh-keygen") && "needs ssh-keygen" });

scenario("reject and deliver need no queue, and a rejected job is done afresh", async (world) => {
  const cluster = await startCluster(world, ["a", "b"]);
  cluster.publish();
  cluster.worker("one");
  await cluster.finish(cluster.submit());
  await cluster.redis.kill();
  await cluster.report(cluster.command("reject", "--job", "a"));
  const delivered = await cluster.report(cluster.command("deliver"));
  expect([statuses(delivered), each(delivered, "pushed")]).toEqual([["rejected", "changed"], [false, true]]);

  await cluster.redis.start();
  await cluster.finish(cluster.resume(["--job", "a"]));
  expect(cluster.model.requests.slice(4).map((request) => [jobOf(request), request.step])).toEqual([["a", 0], [
    "a",
    1,
  ]]);
});

scenario("dir globs make a job of each folder, and add runs only the new ones", async (world) => {
  const cluster = await startCluster(world, ["mono"]);
  commit(world, "repos/mono", { "packages/x/file": "", "packages/y/file": "" });
  const [repo] = cluster.publish();
  cluster.worker("one");
  const keys = { task: "Stamp it", repos: [{ repo, dir: "packages/*" }], push: true };
  await cluster.report(cluster.submitFile(keys));
  commit(world, "repos/mono", { "packages/z/file": "" });
  world.git("repos/mono", "push", "origin", "main");
  const { jobs } = await cluster.report(cluster.command("add"));
  expect(jobs.map(({ name, branch }) => [name, world.git("hub/mono.git", "diff", "--name-only", `${branch}~`, branch)]))
    .toEqual(["x", "y", "z"].map((name) => [`mono-${name}`, `packages/${name}/stamp`]));
  expect(cluster.model.requests.length).toBe(6);
});

scenario("a result that a later resume collects keeps the base and the task that it had", async (world) => {
  const dead = gate();
  const cluster = await startCluster(world, ["a"], () => dead.passed.then(() => stamp));
  cluster.publish();
  const submitter = cluster.submit();
  await eventually(() => cluster.redis.call("EXISTS", "bull:helix:wait"));
  await kill(submitter);
  dead.open();
  await said(cluster.worker("one"), "f a: done");
  await world.helix(["fleet", "cancel", "f"]);
  const base = world.git("repos/a", "rev-parse", "main");
  commit(world, "repos/a", { newer: "" });
  world.git("repos/a", "push", "origin", "main");

  const report = await cluster.report(cluster.resume(["--task", "Another task"]));
  expect(world.git("repos/a", "diff", "--name-only", "stamp~", "stamp")).toBe("stamp");
  expect(report.jobs[0]).toMatchObject({ base, task: "Stamp it" });
});

scenario("a result that has lost part of its changes is posted again from its worker's disk", async (world) => {
  const cluster = await startCluster(world, ["a"]);
  const submitter = cluster.submit();
  await eventually(() => cluster.redis.call("EXISTS", "bull:helix:wait"));
  await kill(submitter);
  await said(cluster.worker("one"), "f a: done");
  expect(await cluster.redis.call("DEL", ...await cluster.redis.call("KEYS", "*:parts:*"))).toBe(1);
  await cluster.finish(cluster.resume());
  expect(cluster.model.requests.length).toBe(2);
});
