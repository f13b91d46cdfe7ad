// helix is killed at random moments, and often loses its machine too, while people work on its pull requests.
// HELIX_TEST_SEED picks other moments.
import { expect } from "bun:test";
import { BRANCH, forgeScenarios, TIP } from "../../support/pulls.ts";
import { call, eventually, seeded } from "../../support/world.ts";

const test = forgeScenarios();
const SEED = process.env.HELIX_TEST_SEED ?? "1";
const NAMES = ["api", "cli", "web"];
const STARTS = 24;
/** How many starts end before their kill depends on timing, so there may be more starts. */
const MIN_KILLS = 7;
const LAST_PASSES = 20;
const REQUEST = /REQUEST-\d+/g;

/** The requests that a comment of helix's answers, by the hidden record at its start. */
const answeredIn = (comment) => JSON.parse(atob(/^<!-- helix:(\S+) -->/.exec(comment)[1])).answers;

/** An agent that resolves conflicts, and writes a file for each request. It runs its command again if that was cut off. */
function agent({ body: { messages }, last }) {
  const opening = messages.map(({ content }) => JSON.stringify(content)).findLast((text) =>
    /Stamp it|fresh clone/.test(text)
  );
  const requests = opening.match(/(?<=review_comment[^>]*>\\n)REQUEST-\d+/g) ?? [];
  if (last.includes("FINISHED")) return `Done: ${requests.join(" ")}`;
  const writes = ["work", ...requests].map((name) => `echo ${crypto.randomUUID()} >> ${name}`);
  const resolve = "test -e stamp || echo stamped > stamp; sed -i.old '/^[<=>]\\{7\\}/d' stamp; rm stamp.old";
  return call("bash", { command: [resolve, ...writes, "echo FINISHED"].join("; ") });
}

/** What people do, one thing at a time, with a record of it for each repository. */
class People {
  records = Object.fromEntries(NAMES.map((name) => [name, { commits: [], requests: [], hasReview: false }]));
  #count = 0;
  #busy = Promise.resolve();

  constructor(fleet, org, random) {
    Object.assign(this, { fleet, org, random });
  }

  act() {
    const [name, deed] = [
      this.random.pick(NAMES),
      this.random.pick(["move", "clash", "fail", "ask", "review", "push"]),
    ];
    return this.#busy = this.#busy.then(() => this.#do(name, deed, ++this.#count));
  }

  async #do(name, deed, count) {
    const { org, fleet } = this;
    const record = this.records[name];
    if (deed === "move") return void await org.push(name, "main", { [`base-${count}`]: "x" });
    if (deed === "clash") return void await org.push(name, "main", { stamp: `theirs ${count}\n` });
    if (!(await org.pulls(name)).length) return;
    if (deed === "fail") return await fleet.check(name, "failed");
    if (deed === "push") {
      // helix may get there first, and then git refuses.
      return await org.push(name, BRANCH, { [`theirs-${count}`]: "x" }).then(
        (commit) => record.commits.push(commit),
        (error) => {
          if (!/rejected/.test(error.message)) throw error;
        },
      );
    }
    const text = `REQUEST-${count}`;
    record.requests.push(text);
    // On Gitea a second review would dismiss the first.
    if (deed === "ask" || record.hasReview) return await org.comment(name, 1, `/helix ${text}`);
    record.hasReview = true;
    await org.review(name, 1, "changes_requested", { body: text });
  }

  /** Notes each branch's commit, which must never be lost either. */
  async noteTips() {
    await this.#busy;
    for (const name of NAMES) {
      if ((await this.org.branches(name)).includes(BRANCH)) this.records[name].commits.push(await this.fleet.tip(name));
    }
  }
}

test(
  `kills at random moments leave one pull request a job, lose no commit and answer nothing twice (seed ${SEED})`,
  async (f, org, w) => {
    const random = seeded(`${SEED} ${org.server.api}`);
    const people = new People(f, org, random);
    let onMoment = () => {};
    w.model(async (request) => (await onMoment(true), agent(request)), { config: org.config });
    await f.create(NAMES);
    const run = f.args({ maxRounds: 100, verify: "test -s stamp" });

    // A moment is a request to the model, or just before or after one to the forge.
    let inFlight = 0;
    org.proxy.before = async (request) => {
      if (await onMoment(request.isWrite)) return "reset";
      inFlight++;
    };
    org.proxy.after = async (request) => (inFlight--, await onMoment(request.isWrite) && "reset");

    async function nextCommand() {
      const { code, json } = await w.start(f.words("status")).done;
      if (code !== 0) return run;
      return f.words(json().jobs.every(({ pr }) => pr) && random.chance(0.9) ? "sync" : "resume");
    }

    let kills = 0;
    for (let start = 0; start < STARTS || kills < MIN_KILLS; start++) {
      if (random.chance(0.2)) f.forget();
      for (let deeds = random.below(3); deeds > 0; deeds--) await people.act();
      const child = w.start(await nextCommand());
      // The moments around writes matter most, so most kills count only those.
      const countsAll = random.chance(0.25);
      const [killAt, actAt] = [random.below(countsAll ? 80 : 14), random.below(countsAll ? 80 : 10)];
      const delayMs = random.chance(0.5) ? random.below(150) : undefined;
      let moments = 0;
      onMoment = async (isMajor) => {
        if (!isMajor && !countsAll) return false;
        const moment = moments++;
        if (moment === actAt) await people.act();
        if (moment !== killAt) return false;
        if (delayMs !== undefined) return void setTimeout(() => child.kill("SIGKILL"), delayMs);
        child.kill("SIGKILL");
        return Boolean(await child.done);
      };
      const { code, err } = await child.done;
      onMoment = () => {};
      expect([0, null], err).toContain(code);
      if (code === null) kills++;
      await eventually(() => inFlight === 0, "the forge to finish");
      await people.noteTips();
    }

    await w.helix((await nextCommand()) === run ? run : f.words("resume"));
    const isSettled = ({ pr, revising }) => pr.stage === "waiting_for_checks" && !revising;
    await eventually(async () => {
      await f.do("sync");
      const jobs = Object.values(await f.do("status --refresh"));
      expect(jobs.map(({ error, pr }) => error ?? pr.needs)).toEqual(NAMES.map(() => null));
      return jobs.every(isSettled);
    }, "sync to have nothing left to do");

    for (const [name, { commits, requests }] of Object.entries(people.records)) {
      expect(await f.states(name)).toEqual(["open"]);
      const history = (await org.git(name, "rev-list", TIP)).split("\n");
      expect(commits.filter((commit) => !history.includes(commit))).toEqual([]);
      const changed = await org.git(name, "log", "--first-parent", "--name-only", "--format=", TIP);
      expect((changed.match(REQUEST) ?? []).sort(), "each request is in one commit").toEqual(requests.toSorted());
      const answers = await f.answers(name);
      const [ids, quoted] = [answers.flatMap(answeredIn), answers.join().match(REQUEST) ?? []];
      expect([ids.length, new Set(ids).size, new Set(quoted).size]).toEqual([
        requests.length,
        requests.length,
        quoted.length,
      ]);
    }
    // Gitea may be slow to notice the last conflict, which a later pass then resolves. So nothing waits for its verdict.
    let open = NAMES;
    for (let pass = 0; open.length && pass < LAST_PASSES; pass++) {
      for (const name of open) {
        await f.check(name, "passed");
        await org.review(name, 1, "approved");
      }
      const jobs = await f.do("sync --merge");
      open = NAMES.filter((name) => jobs[name].pr.state !== "merged");
    }
    expect(open, f.err).toEqual([]);
  },
  { judgesLate: true, seconds: 600 },
);
