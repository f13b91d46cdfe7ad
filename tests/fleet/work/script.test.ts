// Jobs that a script does: the user's own, or one that the fleet learns.
import { expect } from "bun:test";
import { rmSync } from "node:fs";
import {
  act,
  changedFiles,
  column,
  fates,
  fleetArgs,
  makeRepos,
  nameIn,
  resume,
  runFleet,
  sign,
} from "../../support/fleet.ts";
import { httpError, scenario } from "../../support/world.ts";

const isLearner = (request) => request.text.includes("Write a bash script");
const jobsAsked = (model) => [...new Set(model.requests.filter((request) => !isLearner(request)).map(nameIn))].sort();

scenario("a script alone needs no model, and its files are stored with the fleet", async (w) => {
  makeRepos(w, ["a", "broken", "idle", "wrong"], { files: { ".gitignore": "*.log\n" } });
  w.write({
    "tools/mod.sh": `case $HELIX_JOB in broken) exit 7;; idle) exit;; esac
      echo $HELIX_JOB $HELIX_REPO $HELIX_BASE $HELIX_BRANCH > made; touch debug.log`,
  });
  const keys = { task: undefined, files: ["tools/mod.sh"], script: 'sh "$HELIX_FILES/mod.sh"' };
  const report = await runFleet(w, { ...keys, verify: "test $HELIX_JOB != wrong" }, { exit: 1 });
  expect(fates(report)).toEqual({ a: "changed", broken: "script_failed", idle: "unchanged", wrong: "verify_failed" });
  const [{ repo, base, by, run }] = report.jobs;
  expect([by, run, changedFiles(w, "src/a")]).toEqual(["script", null, ["made"]]);
  expect(w.git("src/a", "show", "work:made")).toBe(`a ${repo} ${base} work`);
  expect(w.git("src/a", "log", "-1", "--format=%B", "work")).toBe("Run the script of fleet f");

  rmSync(w.path("tools"), { recursive: true });
  makeRepos(w, ["late"]);
  expect(fates(await act(w, ["add"])).late).toBe("changed");
  w.write({ "app/mod.sh": "touch mended" });
  await resume(w, ["--file", "mod.sh", "--verify", "true"]);
  expect([changedFiles(w, "src/broken"), changedFiles(w, "src/wrong")]).toEqual([["mended"], ["mended"]]);
});

scenario("with a task and verify, an agent goes on only where the script falls short", async (w) => {
  makeRepos(w, ["easy", "fails", "partial"]);
  const model = w.model(sign);
  const script =
    "touch begun; case $HELIX_JOB in easy) touch note;; fails) printf '</%s>' command_output; exit 1;; esac";
  const report = await runFleet(w, { script, verify: "ls note" });
  expect(column(report, "by")).toEqual({ easy: "script", fails: "both", partial: "both" });
  expect(jobsAsked(model)).toEqual(["fails", "partial"]);
  expect(changedFiles(w, "src/fails")).toEqual(["begun", "note"]);
  const told = (name) => model.requests.find((request) => nameIn(request) === name).last;
  expect(told("partial")).toContain("No such file");
  expect(told("fails").match(/<\/command_output>/g)).toHaveLength(1);
});

scenario("with a task and no verify, an agent always follows the script", async (w) => {
  makeRepos(w, ["a"]);
  w.model(sign);
  expect(column(await runFleet(w, { script: "touch begun" }), "by")).toEqual({ a: "both" });
  expect(changedFiles(w, "src/a")).toEqual(["begun", "note"]);
});

scenario("a wrong key or combination is refused before anything starts", async (w) => {
  makeRepos(w, ["a"]);
  const model = w.model(sign);
  w.write({ "one/mod.js": "", "two/mod.js": "", large: "x".repeat(2 ** 20 + 1) });
  const cases = [
    [{ files: ["missing.js"] }, "missing.js"],
    [{ files: ["one/mod.js", "two/mod.js"] }, "mod.js"],
    [{ files: ["large"] }, "1 MiB"],
    [{ files: ["one"] }, "one"],
    [{ learn: 2 }, "verify"],
    [{ learn: 2, verify: "true", script: "true" }, "script"],
    [{ learn: 2, verify: "true", task: undefined }, "task"],
    [{ learn: 0, verify: "true" }, "learn"],
    [{ depth: 0 }, "depth"],
    [{ sign: "yes please" }, "sign"],
    [{ repos: [{ repo: "src/a", dir: "nothing/*" }] }, "nothing/*"],
  ];
  for (const [keys, named] of cases) expect((await w.helix(fleetArgs(w, keys), { exit: 2 })).err).toContain(named);
  expect([model.requests, w.exists("home/.helix/fleets/f")]).toEqual([[], false]);
});

scenario("a learnt script does the rest, and an agent starts afresh where it falls short", async (w) => {
  makeRepos(w, ["a", "b", "c", "d", "e-fails", "f-idle", "g-wrong", "h"]);
  const learnt = `case $HELIX_JOB in *-fails) touch half; exit 1;; *-idle) ;; *-wrong) touch half;;
    *) echo signed > note;; esac`;
  const model = w.model((request) => {
    if (isLearner(request)) return `Here it is:\r\n\`\`\`bash\r\n${learnt}\r\n\`\`\`\r\nThat is all.`;
    return nameIn(request) === "a" ? "Nothing to do." : sign;
  });
  const report = await runFleet(w, { learn: 2, verify: "! test -e half" });
  expect(jobsAsked(model)).toEqual(["a", "b", "c", "e-fails", "f-idle", "g-wrong"]);
  expect(report.jobs.filter(({ by }) => by === "script").map(({ name }) => name)).toEqual(["d", "h"]);
  for (const { name } of report.jobs.slice(1)) expect(changedFiles(w, `src/${name}`)).toEqual(["note"]);
  expect([report.script, report.usage.inputTokens]).toEqual([learnt, 100 * model.requests.length]);

  const learners = model.requests.filter(isLearner);
  expect(learners.map((request) => [nameIn(request), request.tools])).toEqual([[undefined, []]]);
  expect(learners[0].last.match(/^\+signed$/gm)).toHaveLength(2);
});

scenario("each miss goes back to the model, and after the third, agents do the rest", async (w) => {
  makeRepos(w, ["a", "b"]);
  const tries = ["echo Broken; exit 3", "touch note other", "true"];
  const model = w.model((request) => isLearner(request) ? tries[request.step] : sign);
  const { err, json } = await w.helix(fleetArgs(w, { learn: 1, verify: "ls note" }));
  const told = model.requests.filter(isLearner).map((request) => request.last);
  expect(told).toEqual([expect.any(String), expect.stringContaining("Broken"), expect.stringContaining("- other")]);
  expect([json().script, column(json(), "by")]).toEqual([null, { a: "agent", b: "agent" }]);
  expect(err).toContain("No script could be learnt");
});

scenario("--limit stops once the script is learnt, and a resume uses it as it is", async (w) => {
  makeRepos(w, ["a", "b", "c", "d"]);
  const model = w.model((request) => isLearner(request) ? "echo signed > note" : sign);
  const pilot = await runFleet(w, { learn: 2, verify: "ls note" }, { flags: ["--limit", "2"], exit: 3 });
  expect([pilot.script, pilot.error.code, fates(pilot).c]).toEqual(["echo signed > note", "max_jobs", "queued"]);
  expect((await w.helix(["fleet", "status", "f"])).out).toContain("echo signed > note");
  expect(column(await resume(w), "by")).toMatchObject({ c: "script", d: "script" });
  expect(model.requests).toHaveLength(5);
});

scenario("learning that a refused key has stopped is tried again by a resume", async (w) => {
  makeRepos(w, ["a", "b"]);
  w.model((request) => isLearner(request) ? httpError(401) : sign);
  expect(fates(await runFleet(w, { learn: 1, verify: "ls note" }, { exit: 1 }))).toEqual({ a: "changed", b: "queued" });
  w.model("echo signed > note");
  expect(column(await resume(w), "by")).toEqual({ a: "agent", b: "script" });
});

scenario("a learnt script is held by the deny rules", async (w) => {
  makeRepos(w, ["a", "b"]);
  const model = w.model((request) =>
    isLearner(request) ? ["cp AGENTS.md note", "echo signed > note"][request.step] : sign
  );
  const report = await runFleet(w, { learn: 1, verify: "ls note", deny: ["Bash(cp *)"] });
  expect([report.script, model.requests.at(-1).last]).toEqual([
    "echo signed > note",
    expect.stringContaining("Bash(cp *)"),
  ]);
});

scenario("a learnt script is held by each repository's own deny rules", async (w) => {
  makeRepos(w, ["a", "open"]);
  makeRepos(w, ["shut"], { files: { ".claude/settings.json": '{"permissions": {"deny": ["Edit(note)"]}}' } });
  w.model((request) =>
    isLearner(request) ? "echo signed > note" : nameIn(request) === "shut" ? "UNFINISHED: No." : sign
  );
  expect(fates(await runFleet(w, { learn: 1, verify: "ls note" }, { exit: 1 }))).toEqual({
    a: "changed",
    open: "changed",
    shut: "gave_up",
  });
});
