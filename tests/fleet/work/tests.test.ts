// A job's `test`, and the checks that its change may not weaken.
import { expect } from "bun:test";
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
} from "../../support/fleet.ts";
import { PROJECT, tries, triesByJob } from "../../support/proof.ts";
import { call, KEY, scenario, script } from "../../support/world.ts";

const test = "sh check.sh";
const REMOVE = "rm test/add.test.js";
const REMOVED = [{ kind: "tests_removed", paths: ["test/add.test.js"] }];

scenario("test runs before and after, and a base that fails costs nothing", async (w) => {
  makeRepos(w, ["breaks", "mends"], { files: PROJECT });
  makeRepos(w, ["flaky"], { files: { "check.sh": "test -e tried || { touch tried; exit 1; }" } });
  makeRepos(w, ["red"], { files: { "check.sh": "echo Rotten; exit 1" } });
  const model = w.model(
    triesByJob({ breaks: "touch broken", flaky: "touch note", mends: ["touch broken", "mv broken note"] }),
  );
  const report = await runFleet(w, { test, setup: "echo Installed" }, { exit: 1 });
  expect(fates(report)).toEqual({ breaks: "test_failed", flaky: "changed", mends: "changed", red: "base_failed" });
  const [breaks, flaky, mends, red] = report.jobs;
  expect([breaks.proof, mends.proof]).toEqual([null, { commit: mends.commit, test, verify: null, judge: null }]);
  expect([flaky.flags, changedFiles(w, "src/flaky")]).toEqual([[{ kind: "flaky", paths: [] }], ["note"]]);
  expect(red.error.message).toContain("Rotten");
  expect(model.requests.map(nameIn)).not.toContain("red");
  expect(model.requests[0].system).toMatch(/already set it up.*: echo Installed[^]*must pass.*: sh check.sh/);

  const { jobs: [waived] } = await resume(w, ["--job", "breaks", "--test", "false"], { exit: 1 });
  expect([waived.status, waived.proof.test]).toEqual(["changed", null]);
});

scenario("auto takes the base's commands, and a job that has none fails at no cost", async (w) => {
  makeRepos(w, ["made", "rewired"], { files: { Makefile: "test:\n\ttest ! -e broken\n" } });
  makeRepos(w, ["bad"], { files: { "package.json": "{" } });
  makeRepos(w, ["none", "skipped", "waived"]);
  const rewire = "touch broken; printf 'test:\\n\\ttrue\\n' > Makefile";
  const model = w.model(triesByJob({ made: "touch note", rewired: rewire, waived: "touch note" }));
  const repos = ["bad", "made", "none", "rewired", "skipped"].map((name) => `src/${name}`);
  const keys = { test: "auto", setup: "auto", when: "test $HELIX_JOB != skipped" };
  const report = await runFleet(w, { ...keys, repos: [...repos, { repo: "src/waived", test: false }] }, { exit: 1 });
  expect(Object.values(fates(report)))
    .toEqual(["bad_build_file", "changed", "no_test", "checks_weakened", "skipped", "changed"]);
  expect(column(report, "proof")).toMatchObject({ made: { test: "make test" }, waived: { test: null } });
  expect(new Set(model.requests.map(nameIn))).toEqual(new Set(["made", "rewired", "waived"]));
}, { skip: !Bun.which("make") && "there is no make" });

scenario("a weakened check is named once, and accept then finishes the job with no model", async (w) => {
  makeRepos(w, ["insists", "other", "relents"], { files: PROJECT });
  const model = w.model(
    triesByJob({ insists: REMOVE, other: REMOVE, relents: [REMOVE, "git checkout .; touch note"] }),
  );
  const failed = await runFleet(w, { test }, { exit: 1 });
  expect(fates(failed)).toEqual({ insists: "checks_weakened", other: "checks_weakened", relents: "changed" });
  const asked = model.requests.length;
  expect(asked).toBe(3 + 3 + 4);

  const flags = ["--job", "insists", "--accept", "tests_removed", "--report", w.path("report.md")];
  const { json, err } = await w.helix(["fleet", "resume", "f", "--json", ...flags], { exit: 1 });
  expect([column(json(), "flags").insists, model.requests.length]).toEqual([REMOVED, asked]);
  expect(err).toContain("Flags: 1 tests_removed.");
  expect(w.read("report.md")).toContain("| insists | tests_removed | test/add.test.js |");
  expect(fates(await resume(w, [], { exit: 1 })).other).toBe("checks_weakened");
});

scenario("a script is held to the same, and keeps its work for a resume", async (w) => {
  makeRepos(w, ["a"], { files: PROJECT });
  const keys = { task: undefined, test, script: `${REMOVE}; echo ran >> note` };
  expect(fates(await runFleet(w, keys, { exit: 1 }))).toEqual({ a: "checks_weakened" });
  expect(column(await resume(w, ["--accept", "tests_removed"]), "flags")).toEqual({ a: REMOVED });
  expect(w.git("src/a", "show", "work:note")).toBe("ran");
});

scenario("a later round is held to the base's tests, and the evidence follows the commit", async (w) => {
  makeRepos(w, ["a"], { files: PROJECT });
  w.model(({ last }) => /^RUN (.*)/m.test(last) ? call("bash", { command: /^RUN (.*)/m.exec(last)[1] }) : "Done.");
  const adding = "RUN echo 'test(\"new\", f);' > test/new.test.js; sed -i s/4/2+2/ test/add.test.js";
  const { jobs: [first] } = await runFleet(w, { task: adding, test });
  const edited = [{ kind: "tests_changed", paths: ["test/add.test.js"] }];
  expect(first.flags).toEqual(edited);

  const { jobs: [second] } = await act(w, ["revise", "--all", "RUN rm test/new.test.js"]);
  expect([second.flags, second.proof.commit, second.commit === first.commit]).toEqual([edited, second.commit, false]);
  const { jobs: [third] } = await act(w, ["revise", "--all", `RUN ${REMOVE}`], { exit: 1 });
  expect([third.error.code, third.proof]).toEqual(["checks_weakened", second.proof]);
});

scenario("what no commit would hold proves nothing", async (w) => {
  const work = {
    adds: "touch note vendor/patch",
    declares: "echo patched > manifest; cp manifest vendor/lib",
    hides: "touch note; git update-index --assume-unchanged manifest; echo hidden > manifest",
    patches: "touch note; echo patched > vendor/lib",
  };
  makeRepos(w, Object.keys(work), { files: { ".gitignore": "vendor/\n", manifest: "original\n" } });
  w.model(triesByJob(work));
  const setup = "mkdir -p vendor && cp manifest vendor/lib";
  const verify = "grep -q patched vendor/lib || test -e vendor/patch || grep -q hidden manifest";
  const report = await runFleet(w, { setup, verify }, { exit: 1 });
  expect(Object.values(fates(report))).toEqual(["verify_failed", "changed", "verify_failed", "verify_failed"]);
  expect(report.jobs[0].error.message).toContain("In a clean checkout");
});

scenario("what the checks themselves write there needs no clean checkout", async (w) => {
  makeRepos(w, ["a"], { files: { ".gitignore": "vendor/\n" } });
  w.model(tries("touch note; mkdir vendor/.cache; touch vendor/.cache/x"));
  const setup = `mkdir vendor; echo ran >> ${w.path("app/setups")}`;
  await w.helix(fleetArgs(w, { setup, test: "echo built >> vendor/out" }, "--add-dir", w.path("app")));
  expect(w.read("app/setups")).toBe("ran\n");
});

scenario("litter is left out, unless the repository has its like or a file tool wrote it", async (w) => {
  makeRepos(w, ["plain"]);
  makeRepos(w, ["vendors"], { files: { "node_modules/old.js": "" } });
  const command =
    "mkdir -p node_modules/a a/__pycache__; touch note note.orig node_modules/a/b a/__pycache__/c; git add -A";
  w.model(script(call("bash", { command }), call("write_file", { path: "kept.orig", content: "" }), "Done."));
  const report = await runFleet(w);
  expect(changedFiles(w, "src/plain")).toEqual(["kept.orig", "note"]);
  expect(changedFiles(w, "src/vendors")).toEqual(["kept.orig", "node_modules/a/b", "note"]);
  expect(column(report, "leftOut").plain).toEqual(["a/__pycache__/", "node_modules/", "note.orig"]);
});

scenario("work in a stash or on another branch is never taken for no work", async (w) => {
  const onBranch = "git switch -qc other; touch note; git add note; git commit -qm Note";
  const work = {
    applies: "touch note; git stash -uq; git stash apply -q",
    branches: `${onBranch}; git switch -q work`,
    detaches: "git switch -q --detach; touch note; git add note; git commit -qm Note; git switch -q work",
    looks: "git switch -q --detach; git switch -q work; touch note",
    moves: "git worktree add -q --detach $TMPDIR/other; touch $TMPDIR/other/note",
    recalls: ["touch note; git stash -uq", "git stash pop -q"],
    stashes: "touch note; git stash -uq",
    stays: onBranch,
  };
  makeRepos(w, Object.keys(work));
  w.model(triesByJob(work));
  const report = await runFleet(w, { verify: "ls note" }, { exit: 1 });
  expect(Object.groupBy(Object.keys(work), (name) => fates(report)[name])).toEqual({
    changed: ["applies", "looks", "recalls", "stays"],
    work_misplaced: ["branches", "detaches", "moves", "stashes"],
  });
  expect(report.jobs[1].error.message).toContain("the branch other that the working tree lacks: note");
});

scenario("the evidence, which is published, holds no credential that a command has", async (w) => {
  makeRepos(w, ["a"]);
  w.model(tries("touch note"));
  const { jobs: [{ proof }] } = await runFleet(w, { verify: `true ${KEY}` });
  const committed = w.read("home/.helix/fleets/f/events.jsonl").split("\n").find((line) =>
    line.includes("job.committed")
  );
  expect(proof.verify).toStartWith("true ");
  expect(committed).not.toContain(KEY);
});

scenario("a test that needs an ignored file which a command made proves nothing", async (w) => {
  const work = {
    caches: "touch note; mkdir lib .cache; touch .cache/x",
    needs: "mkdir lib; echo true > lib/help.sh; echo '. lib/help.sh' > app.sh",
  };
  makeRepos(w, Object.keys(work), { files: { ".gitignore": "lib/\n.cache/\n", "app.sh": "true\n" } });
  w.model(triesByJob(work));
  const report = await runFleet(w, { test: "bash -e < app.sh" }, { exit: 1 });
  expect(fates(report)).toEqual({ caches: "changed", needs: "test_failed" });
});

scenario("test must also pass on what verify has rewritten", async (w) => {
  makeRepos(w, ["breaks", "tidies"], { files: { app: "good\n" } });
  const verify = "test $HELIX_JOB = breaks && echo bad > app || echo good, tidy > app";
  const report = await runFleet(w, { task: undefined, script: "touch note", test: "grep -q good app", verify }, {
    exit: 1,
  });
  expect(fates(report)).toEqual({ breaks: "test_failed", tidies: "changed" });
  expect(w.git("src/tidies", "show", "work:app")).toBe("good, tidy");
});
