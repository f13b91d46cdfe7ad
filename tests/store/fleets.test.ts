// Fleets that a release stored, opened by today's binary. tests/fixtures/make-fleets.ts shows how each came to be.
import { describe, expect, test } from "bun:test";
import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { column, fates, nameIn } from "../support/fleet.ts";
import { each, STEPS } from "../support/pulls.ts";
import { serve } from "../support/server.ts";
import { inFixedWorld } from "../support/stored-fleets.ts";
import { call } from "../support/world.ts";

const FIXTURES = join(import.meta.dir, "../fixtures");
const ARCHIVES = [...new Bun.Glob("fleets-*.tar.gz").scanSync(FIXTURES)].sort();
const FLEETS = ["learnt", "publishing", "pushes", "rollout", "rounds", "statuses"];

/** The stored fleets, with a model whose agents make sure of a stamp, and add a line to `today`, in each new turn. */
class Stored {
  constructor(world, org) {
    Object.assign(this, { world, org });
    const command = "test -s stamp || echo stamped > stamp; echo today >> today";
    this.model = world.model(
      ({ body }) => body.messages.at(-1).role === "tool" ? "Done." : call("bash", { command }),
      { config: org.config },
    );
  }

  /** Runs a line such as "resume rounds", and returns the report. */
  async do(line, exit = 0) {
    return (await this.world.helix(["fleet", ...line.split(" "), "--json"], { exit })).json();
  }

  /** What the release printed. */
  said(name) {
    return JSON.parse(this.world.read(`said/${name}.json`));
  }

  /** The jobs for which a model was called. */
  get asked() {
    return [...new Set(this.model.requests.map(nameIn))].sort();
  }

  requestsOf(name) {
    return this.model.requests.filter((request) => nameIn(request) === name);
  }

  /** The lines that a branch adds to each file, such as "1 more, 1 stamp". `git` runs git in its repository. */
  added(git, from = "main", to = "work") {
    return git("diff", "--numstat", from, to).replaceAll("\t0\t", " ").replaceAll("\n", ", ");
  }

  addedIn(folder) {
    return this.added((...args) => this.world.git(folder, ...args));
  }

  /** What a repository's main branch on the forge has gained since its first commit. */
  merged(name) {
    const repo = this.org.repo(name);
    return this.added((...args) => repo.git(...args), repo.git("rev-list", "--max-parents=0", "main"), "main");
  }

  check(name, state) {
    this.org.check(name, this.org.settle(name, 1).head, state);
  }

  makeReady(name) {
    this.check(name, "passed");
    this.org.review(name, 1, "approved");
  }

  answers(name) {
    return this.org.comments(name, 1).filter(({ author }) => author === "robot").length;
  }
}

const stagesIn = ({ jobs }) => each(jobs, ({ pr }) => pr?.stage);

test("there is a fixture of the first release", () => expect(ARCHIVES).toContain("fleets-1.tar.gz"));

describe.skipIf(process.platform !== "linux").each(ARCHIVES)("%s", (archive) => {
  const stored = (name, body) =>
    test(name, () =>
      inFixedWorld((w, org) => {
        execFileSync("tar", ["-xzf", join(FIXTURES, archive), "--no-same-owner", "-C", w.dir]);
        org.server.restore(w.path("forge"));
        org.server.judgesLate = false;
        return body(new Stored(w, org), w, org).then(() => expect(org.server.violations).toEqual([]));
      }), 180_000);

  stored("each fleet is listed, and has the report and the diff that the release gave", async (s, w, org) => {
    const list = await s.do("list");
    expect(list.fleets.map(({ fleet }) => fleet).sort()).toEqual(FLEETS);
    expect(list).toMatchObject(s.said("list"));
    for (const id of FLEETS) {
      expect(await s.do(`status ${id}`), id).toMatchObject(s.said(id));
      expect((await w.helix(["fleet", "diff", id])).out, id).toBe(w.read(`said/${id}.diff`));
    }
    expect([s.asked, org.proxy.requests]).toEqual([[], []]);
  });

  stored("the API gives each fleet's report, and events that fit its document", async (s, w) => {
    const api = await serve(w);
    for (const id of FLEETS) {
      expect(await api.get(`/v1/fleets/${id}`), id).toMatchObject(s.said(id));
      const types = (await api.events(`/v1/fleets/${id}/events`)).map(({ type }) => type);
      expect([types[0], types.includes("job.updated")], id).toEqual(["fleet.started", true]);
    }
  });

  stored("clean keeps all the work that is unfinished", async (s, w) => {
    const { fleets } = await s.do("clean");
    const kept = fleets.flatMap(({ kept }) => kept.map(({ reason }) => reason)).join("\n");
    const unfinished = ["failed", "cancelled", "running", "misrevised", "revising", "revising-pushed", "begun"];
    for (const name of [...unfinished, "answering", "lost"]) expect(kept).toContain(name);
    expect(w.read(`${column(s.said("statuses"), "clone").cancelled}/stamp`)).toBe("stamped\n");
  });

  stored("jobs in every status go on from where they were, and finished ones cost nothing", async (s, w) => {
    const before = s.said("statuses");
    const report = await s.do("resume statuses --max-steps 20", 1);
    expect(fates(report)).toEqual({
      changed: "changed",
      unchanged: "unchanged",
      skipped: "skipped",
      unprepared: "setup_failed",
      failed: "changed",
      limit: "changed",
      rejected: "rejected",
      cancelled: "changed",
      running: "changed",
      queued: "changed",
    });
    expect(s.asked).toEqual(["cancelled", "failed", "limit", "queued", "running"]);
    for (const at of [0, 1, 2, 6]) expect(report.jobs[at]).toMatchObject(before.jobs[at]);
    for (const name of ["failed", "limit", "cancelled"]) {
      expect(column(report, "run")[name]).toBe(column(before, "run")[name]);
    }
    for (const name of ["cancelled", "running"]) {
      expect([s.addedIn(`src/${name}`), s.requestsOf(name).length], name).toEqual(["1 stamp", 1]);
    }
    expect(s.addedIn("src/failed")).toBe("0 begun, 1 stamp, 1 today");
    expect(report.usage.inputTokens).toBe(before.usage.inputTokens + 100 * s.model.requests.length);

    expect(w.git("src/rejected", "branch", "--list", "work")).toBe("");
    expect(fates(await s.do("resume statuses --job rejected", 1)).rejected).toBe("changed");
    expect(s.addedIn("src/rejected")).toBe("1 stamp, 1 today");
  });

  stored("a killed round is finished once, and a failed one is tried again when its job is named", async (s, w) => {
    const before = s.said("rounds");
    const report = await s.do("resume rounds", 1);
    expect(column(report, "rounds")).toEqual({ revised: 2, misrevised: 1, revising: 2, "revising-pushed": 2 });
    expect([fates(report).misrevised, s.model.requests.length]).toEqual(["verify_failed", 2]);
    for (const folder of ["src/revised", "src/revising", "hub/revising-pushed.git"]) {
      expect(s.addedIn(folder), folder).toBe("1 more, 1 stamp");
    }
    const commits = (folder) => w.git(folder, "rev-list", "main..work").split("\n");
    const [old, now] = [column(before, "commit"), column(report, "commit")];
    expect([commits("src/misrevised"), commits("src/revising"), commits("hub/revising-pushed.git")]).toEqual([
      [old.misrevised],
      [now.revising],
      [now["revising-pushed"], old["revising-pushed"]],
    ]);

    const { jobs } = await s.do("resume rounds --job misrevised");
    expect(jobs[1]).toMatchObject({ rounds: 2, error: null, revising: false, run: before.jobs[1].run });
    expect(s.requestsOf("misrevised")[0].text).toContain("Add more.");
    expect(s.addedIn("src/misrevised")).toBe("1 stamp, 1 today");
  });

  stored("a finished job is revised with its conversation", async (s) => {
    expect((await s.do("revise rounds --job revised Again.")).jobs[0]).toMatchObject({ rounds: 3, error: null });
    expect(s.requestsOf("revised")[0].text).toMatch(/Stamp it\..*Add more\..*Again\./s);
    expect(s.addedIn("src/revised")).toBe("1 more, 1 stamp, 1 today");
  });

  stored("a learnt script does the rest, with no model", async (s) => {
    const report = await s.do("resume learnt");
    expect(column(report, "by")).toEqual({ teacher: "agent", scripted: "script", waiting: "script" });
    expect([report.script, s.addedIn("src/waiting"), s.asked]).toEqual([s.said("learnt").script, "1 stamp", []]);
  });

  stored("a failed publish is repeated, and one whose result is unknown only when its job is named", async (s, w) => {
    w.write({ mended: "", published: "" });
    expect(fates(await s.do("resume publishing", 1))).toEqual({
      published: "changed",
      unpublished: "changed",
      unknown: "publish_unknown",
    });
    expect(w.read("published")).toBe("unpublished\n");
    await s.do("resume publishing --job unknown");
    expect([w.read("published"), s.asked]).toEqual(["unpublished\nunknown\n", []]);
  });

  stored("a push that was cut short is finished, whether or not it had arrived", async (s, _, org) => {
    const tips = () => ["arrived", "lost"].map((name) => org.repo(name).branches.get("work"));
    const commits = s.said("pushes").jobs.map(({ commit }) => commit);
    expect(tips()).toEqual([commits[0], undefined]);
    const { jobs } = await s.do("deliver pushes");
    expect(jobs).toMatchObject(commits.map((commit) => ({ commit, pushed: true, error: null })));
    expect([tips(), s.asked]).toEqual([commits, []]);
  });

  stored("a rollout that was left half done goes on to merged", async (s, _, org) => {
    await s.do("resume rollout");
    const first = await s.do("sync rollout --merge");
    expect(stagesIn(first)).toEqual({
      merged: "merged",
      closed: "closed",
      approved: "merged",
      stuck: "needs_person",
      mended: "waiting_for_checks",
      outdated: "waiting_for_review",
      answered: "waiting_for_checks",
      answering: "waiting_for_checks",
      cut: "waiting_for_checks",
      begun: "waiting_for_checks",
      later: "waiting_for_checks",
    });
    expect([s.asked, s.model.requests.length]).toEqual([["answering", "begun", "later"], 4]);

    // Its one round was spent by the release.
    s.check("mended", "failed");
    expect(column(await s.do("sync rollout"), "pr").mended.needs).toContain("maxRounds");
    for (const name of ["stuck", "mended"]) await org.push(name, "work", { theirs: "x\n" });
    const open = first.jobs.filter(({ pr }) => pr.state === "open").map(({ name }) => name);
    for (const name of open) s.makeReady(name);
    const { jobs } = await s.do("sync rollout --merge");
    expect(jobs.filter(({ pr }) => pr.state !== "merged").map(({ name }) => name)).toEqual(["closed"]);
    expect(each(jobs, ({ name }) => s.merged(name))).toEqual({
      merged: "1 stamp",
      closed: "",
      approved: "1 stamp",
      stuck: "1 stamp, 1 theirs",
      mended: "1 more, 1 stamp, 1 theirs",
      outdated: "1 more, 1 stamp",
      answered: "1 more, 1 stamp",
      answering: "1 more, 1 stamp",
      cut: "1 stamp",
      begun: "1 stamp",
      later: "1 stamp, 1 today",
    });
    for (const { name } of jobs) expect(org.pulls(name), name).toMatchObject([{ labels: ["platform"] }]);
    expect([s.answers("answered"), s.answers("answering"), s.model.requests.length]).toEqual([1, 1, 4]);
  });

  stored("an empty machine adopts the pull requests from their hidden records", async (s, w, org) => {
    for (const name of ["fleets", "runs"]) rmSync(w.path(`home/.helix/${name}`), { recursive: true });
    const before = s.said("rollout");
    const report = await s.do(`run ${w.path("rollout.yaml")} --id rollout`);
    // The other two had nothing on the forge. `cut` had only its branch.
    expect(s.asked).toEqual(["begun", "later"]);
    expect(org.proxy.requests.filter(STEPS.open)).toHaveLength(3);
    const known = ({ name, status, by, base, commit, rounds, pr }) => {
      return { name, status, by, base, commit, rounds, number: pr.number, stage: pr.stage, needs: pr.needs };
    };
    expect(report.jobs.slice(0, 8).map(known)).toEqual(before.jobs.slice(0, 8).map(known));
    expect(column(report, "commit").cut).toBe(column(before, "commit").cut);

    s.check("mended", "failed");
    const synced = await s.do("sync rollout --merge");
    expect(stagesIn(synced)).toMatchObject({
      approved: "merged",
      stuck: "needs_person",
      mended: "needs_person",
      outdated: "waiting_for_review",
    });
    expect(s.asked).toEqual(["answering", "begun", "later"]);
    expect([s.answers("answered"), s.answers("answering")]).toEqual([1, 1]);
  });
});
