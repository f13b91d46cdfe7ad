import { expect } from "bun:test";
import { column, fates, fleetArgs, makeRepos, statusOf } from "../support/fleet.ts";
import { FLEET_SEEDS, runWithKills } from "../support/kills.ts";
import { serve } from "../support/server.ts";
import { call, scenario, seeded } from "../support/world.ts";

const NAMES = ["a", "b", "c", "d", "e", "f"];

/** Half of the jobs are the user's own checkouts, and half are URLs. */
const reposIn = (w) => NAMES.map((name, at) => at % 2 ? `src/${name}` : `file://${w.path(`hub/${name}.git`)}`);

/** A command whose end was not recorded has an unknown result, so this model looks and then tries again. */
function writeOnce(request, file) {
  const done = `${file} is written`;
  return request.results.includes(done)
    ? "Done."
    : call("bash", { command: `test -s ${file} || echo signed >> ${file}; echo ${done}` });
}

for (const seed of FLEET_SEEDS) {
  scenario(`killed at random, each repository gets one commit and no second publish (seed ${seed})`, async (w) => {
    makeRepos(w, NAMES, { remote: true, files: { log: "" } });
    w.model((request) => writeOnce(request, "note"));
    const args = fleetArgs(w, {
      repos: reposIn(w),
      setup: "echo set up >> log; touch from-setup",
      verify: "touch from-verify; test -s note",
      push: true,
      publish: `echo $HELIX_JOB >> ${w.path("published")}`,
      concurrency: 3,
    });
    expect(await runWithKills(w, seeded(seed), args)).toBeGreaterThan(2);

    const published = w.exists("published") ? w.read("published").split("\n") : [];
    for (const { name, status, commit, error } of (await statusOf(w)).jobs) {
      expect([status, error?.code ?? "publish_unknown"], error?.message).toEqual(["changed", "publish_unknown"]);
      const hub = `hub/${name}.git`;
      expect(w.git(hub, "rev-list", "--all", "--not", "main")).toBe(commit);
      expect(w.git(hub, "diff", "--numstat", "main", "work")).toBe("1\t0\tlog\n1\t0\tnote");
      expect(error ? [0, 1] : [1]).toContain(published.filter((line) => line === name).length);
    }
  }, { seconds: 120 });

  scenario(`killed at random, a fleet learns once and each round makes one commit (seed ${seed})`, async (w) => {
    const random = seeded(seed);
    makeRepos(w, NAMES, { remote: true });
    // The script appends, so that running it twice would show. It leaves half of its work in e, and fails there.
    const learnt = "echo signed >> note; ! grep -q 'is e' AGENTS.md || { touch half; exit 1; }";
    const model = w.model((request) => {
      if (request.text.includes("Write a bash script")) return learnt;
      return writeOnce(request, request.text.includes("Add the second.") ? "second" : "note");
    });
    const keys = { repos: reposIn(w), learn: 2, verify: "touch from-verify; test -s note", concurrency: 3 };
    let kills = await runWithKills(w, random, fleetArgs(w, keys));
    const first = await statusOf(w);
    expect(column(first, "by")).toEqual({ a: "agent", b: "agent", c: "script", d: "script", e: "agent", f: "script" });
    expect(first.script).toBe(learnt);
    const events = await (await serve(w)).events("/v1/fleets/f/events");
    expect(events.filter(({ type }) => type === "learning.finished")).toHaveLength(1);

    const pushed = ["a", "b", "c"];
    await w.helix(["fleet", "deliver", "f", ...pushed.flatMap((name) => ["--job", name])]);
    kills += await runWithKills(w, random, ["fleet", "revise", "f", "--all", "Add the second."]);
    expect(kills).toBeGreaterThan(4);
    const revised = await statusOf(w);
    expect(Object.values(fates(revised))).toEqual(NAMES.map(() => "changed"));
    expect(Object.values(column(revised, "rounds"))).toEqual(NAMES.map(() => 2));

    await w.helix(["fleet", "deliver", "f"]);
    for (const [at, { name, commit }] of revised.jobs.entries()) {
      const hub = `hub/${name}.git`;
      const commits = pushed.includes(name) ? [commit, first.jobs[at].commit] : [commit];
      expect(w.git(hub, "rev-list", "--all", "--not", "main").split("\n")).toEqual(commits);
      expect(w.git(hub, "diff", "--numstat", "main", "work")).toBe("1\t0\tnote\n1\t0\tsecond");
    }
    const told = model.requests.map((request) => JSON.stringify(request.body).split("Add the second.").length - 1);
    expect(Math.max(...told)).toBe(1);
  }, { seconds: 180 });
}
