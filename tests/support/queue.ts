// A queue, repositories and a model, with a submitter that has no key and workers that have a home and a key each.
import { expect } from "bun:test";
import { Queue } from "bullmq";
import { NO_REDIS, startRedis } from "./redis.ts";
import { call, eventually, scenario, script } from "./world.ts";

/** The scenarios of one file. Without a server they are skipped, and a line says so. */
export function queueScenarios(what) {
  if (NO_REDIS) console.warn(`Skipping the tests of ${what}: ${NO_REDIS}.`);
  return (name, body, { skip } = {}) => scenario(name, body, { skip: NO_REDIS ?? skip });
}

/** Two requests: writes a file, and answers. */
export const stamp = script(call("write_file", { path: "stamp", content: "stamped" }), "Stamped.");

export const keyOf = (worker) => `sk-key-of-${worker}`;
export const workerOf = (request) => request.headers.authorization.replace(`Bearer ${keyOf("")}`, "");
export const jobOf = (request) => /JOB=(\w+)/.exec(request.system)[1];
export const statuses = (report) => report.jobs.map((job) => job.status);

/** Holds whoever awaits `passed` until it is opened. */
export function gate() {
  const { promise, resolve } = Promise.withResolvers();
  return { passed: promise, open: resolve };
}

export async function kill(child, signal = "SIGKILL") {
  child.kill(signal);
  return await child.done;
}

/** Changes the one waiting job, as anyone who can write to the queue might. */
export function rewriteJob(redis, change) {
  return redis.use(async (connection) => {
    const queue = new Queue("helix", { connection });
    const job = await eventually(async () => (await queue.getJobs())[0]);
    await job.updateData(change(job.data));
  });
}

/** The fleet is "f", and its branch is "stamp". */
export async function startCluster(world, names, answer = stamp, redisOptions = {}) {
  const redis = await startRedis(world, redisOptions);
  const model = world.model(answer);
  const repos = names.map((name) => world.repo(`repos/${name}`, { "AGENTS.md": `JOB=${name}` }));
  const keyless = (env) => ({ env: { LAB_KEY: undefined, ...env } });
  const cluster = {
    redis,
    model,
    worker(name, flags = [], { home = name, env } = {}) {
      world.write({ [`workers/${home}/.helix/config.json`]: world.read("home/.helix/config.json") });
      const own = { HOME: world.path(`workers/${home}`), LAB_KEY: keyOf(name), ...env };
      return world.start(["worker", "--queue", redis.url, ...flags], { env: own });
    },
    submit(flags = [], { sources = repos, env } = {}) {
      const fleet = ["--id", "f", "--task", "Stamp it", "--branch", "stamp", "--queue", redis.url, "--json"];
      const listed = sources.flatMap((source) => ["--repo", source]);
      return world.start(["fleet", "run", ...fleet, ...listed, ...flags], keyless(env));
    },
    /** Runs a fleet file with these keys, and no task unless they give one. */
    submitFile(keys, flags = []) {
      world.write({ "fleet.yaml": Bun.YAML.stringify({ repos, branch: "stamp", ...keys }, null, 2) });
      const fleet = [world.path("fleet.yaml"), "--id", "f", "--queue", redis.url, "--json"];
      return world.start(["fleet", "run", ...fleet, ...flags], keyless());
    },
    command: (name, ...args) => world.start(["fleet", name, "f", "--json", ...args], keyless()),
    resume: (flags = []) => cluster.command("resume", ...flags),
    /** Gives each repository an origin in hub/, and returns their URLs. Workers cannot use a submitter's clone of one. */
    publish: () =>
      names.map((name) => {
        world.git(".", "init", "--bare", `hub/${name}.git`);
        world.git(`repos/${name}`, "remote", "add", "origin", `file://${world.path(`hub/${name}.git`)}`);
        world.git(`repos/${name}`, "push", "origin", "main");
        return `file://${world.path(`hub/${name}.git`)}`;
      }),
    async loseData() {
      await redis.kill();
      await redis.start();
    },
    requested: (count) => eventually(() => model.requests.length >= count, `${count} requests`),
    async report(submitter, exit = 0) {
      const { code, err, json } = await submitter.done;
      expect(code, err).toBe(exit);
      return json();
    },
    /** Expects one commit in each repository. */
    async finish(submitter) {
      const report = await cluster.report(submitter);
      expect(statuses(report)).toEqual(names.map(() => "changed"));
      for (const repo of repos) {
        expect(world.git(repo, "show", "stamp:stamp")).toBe("stamped");
        expect(world.git(repo, "rev-list", "--count", "main..stamp")).toBe("1");
      }
      return report;
    },
  };
  return cluster;
}
