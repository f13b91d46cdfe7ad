// Scripts, learning, shallow clones and later rounds under the strict sandbox, on one machine and on a worker.
import { expect } from "bun:test";
import { FakeGitHub } from "../support/fake-forge/github.ts";
import { changedFiles, commit, doing, fates, makeRepos, nameIn, runFleet } from "../support/fleet.ts";
import { NO_REDIS, startRedis } from "../support/redis.ts";
import { NO_STRICT, SECRET, STRICT } from "../support/strict.ts";
import { call, scenario } from "../support/world.ts";

/** Fails wherever the home or the user's variables can be seen. */
const confined = (w) => `test ! -e ${w.path("home/key")} && test -z "$PRIVATE"`;

/** Runs a scenario twice. `body` gets a function that runs the fleet, and one for later commands. */
function everywhere(name, answer, body) {
  for (const onWorker of [false, true]) {
    scenario(onWorker ? `on a worker, ${name}` : name, async (w) => {
      w.write({ "home/key": SECRET });
      w.env.PRIVATE = SECRET;
      w.model(answer(w));
      // A worker must be strict by its own flag, with no help from the fleet.
      const run = async (keys) =>
        runFleet(w, onWorker ? keys : { sandbox: "strict", ...keys }, { flags: onWorker ? await startWorker(w) : [] });
      const later = async (command, ...more) => (await w.helix(["fleet", command, "f", "--json", ...more])).json();
      await body(w, { run, later });
    }, { skip: NO_STRICT || onWorker && NO_REDIS });
  }
}

async function startWorker(w) {
  const queue = ["--queue", (await startRedis(w)).url];
  w.write({ "worker/config.json": w.read("home/.helix/config.json") });
  w.start(["worker", ...queue, ...STRICT], { env: { HELIX_HOME: w.path("worker") } });
  return queue;
}

/** Runs the command that the last message gives after RUN:, and answers. */
const obedient = () => ({ last }) => {
  const command = /RUN: (.*)/.exec(last)?.[1];
  return command ? call("bash", { command }) : "Done.";
};

everywhere(
  "a script and its agent can read the fleet's files, but not change them",
  () => doing('cat "$HELIX_FILES/words" > by-agent'),
  async (w, { run }) => {
    makeRepos(w, ["a"]);
    w.write({ "words": "WORDS", "mod.sh": `${confined(w)} && ! touch "$HELIX_FILES/words" && echo $HELIX_JOB > job` });
    const report = await run({ files: ["words", "mod.sh"], script: 'sh "$HELIX_FILES/mod.sh"' });
    expect(report.jobs[0]).toMatchObject({ status: "changed", by: "both" });
    expect(["job", "by-agent"].map((name) => w.git("src/a", "show", `work:${name}`))).toEqual(["a", "WORDS"]);
  },
);

everywhere(
  "a learnt script is tried and used in the sandbox",
  (w) => (request) => nameIn(request) ? doing("touch note")(request) : `${confined(w)} && touch note`,
  async (w, { run }) => {
    makeRepos(w, ["a", "b"]);
    const { jobs } = await run({ learn: 1, verify: "test -e note" });
    expect(jobs.map(({ status, by }) => `${status} ${by}`)).toEqual(["changed agent", "changed script"]);
  },
);

everywhere("a shallow clone has its history, and can be revised", obedient, async (w, { run, later }) => {
  makeRepos(w, ["a"], { remote: true });
  commit(w, "src/a", { more: "" }, "Second");
  w.git("src/a", "push");
  const logTo = (name) => `RUN: ${confined(w)} && git log --format=%s > ${name}`;
  await run({ repos: [`file://${w.path("hub/a.git")}`], depth: 1, task: logTo("first"), message: "Work" });
  await later("revise", "--all", logTo("unpushed"));
  await later("deliver");
  expect((await later("revise", "--all", logTo("pushed"))).jobs[0].rounds).toBe(3);
  const logs = ["first", "unpushed", "pushed"].map((name) => w.git("hub/a.git", "show", `work:${name}`));
  expect(logs).toEqual(["Second", "Work\nSecond", "Work\nSecond"]);
});

everywhere(
  "a base that has moved is merged into a shallow clone",
  () => ({ last }) =>
    /conflicts in/.test(last)
      ? call("bash", { command: "git show MERGE_HEAD:note > note && echo ours >> note" })
      : "Done.",
  async (w, { run, later }) => {
    const forge = await FakeGitHub.start();
    w.defer(() => forge.stop());
    const org = forge.organisation(w);
    w.write({ "home/.helix/config.json": { ...JSON.parse(w.read("home/.helix/config.json")), ...org.config } });
    await org.createRepo("a");
    const keys = { script: "echo ours > note", verify: `${confined(w)} && grep -q ours note` };
    await run({ ...keys, repos: [org.url("a.git")], depth: 1, pr: true });
    const base = await org.push("a", "main", { note: "theirs\n" });
    org.settle("a", 1);
    await later("sync");
    expect(await org.git("a", "rev-parse", "origin/work^2")).toBe(base);
    expect(await org.git("a", "show", "origin/work:note")).toBe("theirs\nours");
  },
);

everywhere("the user's line endings and ignore list hold in a job's commit", obedient, async (w, { run }) => {
  makeRepos(w, ["a"], { files: { edited: "one\n", touched: "one\n" } });
  w.git(".", "config", "--global", "core.autocrlf", "true");
  w.write({ "home/.config/git/ignore": "*.swp\n" });
  const report = await run({ task: String.raw`RUN: printf 'two\r\n' >> edited; touch -d tomorrow touched left.swp` });
  expect(fates(report)).toEqual({ a: "changed" });
  expect(changedFiles(w, "src/a")).toEqual(["edited"]);
  expect(w.git("src/a", "show", "work:edited")).toBe("one\ntwo");
  expect(report.jobs[0].leftOut).toEqual(["left.swp"]);
});
