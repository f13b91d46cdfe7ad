import { describe, expect } from "bun:test";
import { doing, fates, makeRepos, resume, runFleet } from "../../support/fleet.ts";
import { call, KEY, scenario, script } from "../../support/world.ts";

/** A command that prints helix's own key, as if it had found it somewhere. */
const PRINT_KEY = `printf '%s%s\\n' ${KEY.slice(0, 5)} ${KEY.slice(5)}`;
const bash = (command) => call("bash", { command });
const hasBranch = (w) => w.git("src/a", "branch", "--list", "work") !== "";

describe.concurrent("the checks of a job's change", () => {
  scenario("a credential is named by its file once, and then fails the job with no commit", async (w) => {
    makeRepos(w, ["a"]);
    const model = w.model(script(bash(`${PRINT_KEY} > .npmrc`), "Done.", "Done."));
    expect(fates(await runFleet(w, {}, { exit: 1 }))).toEqual({ a: "secret_in_change" });
    expect([model.requests.length, hasBranch(w)]).toEqual([3, false]);
    expect(model.requests[2].last).toContain("credential to: .npmrc");
    expect(model.requests[2].text).not.toContain(KEY);

    w.model((request) => request.last.includes("credential to") ? bash("echo ok > .npmrc") : "Done.");
    expect(fates(await resume(w))).toEqual({ a: "changed" });
  });

  scenario("a value that the base holds anywhere may be copied", async (w) => {
    makeRepos(w, ["a"], { files: { "old.env": KEY } });
    w.model(doing("cp old.env new.env"));
    expect(fates(await runFleet(w, {}))).toEqual({ a: "changed" });
  });

  scenario("what a script or verify writes is checked too", async (w) => {
    makeRepos(w, ["a", "b"], { files: { tracked: "" } });
    w.model(doing("echo x > x"));
    const keys = {
      script: `test $HELIX_JOB = b || { ${PRINT_KEY} > tracked; touch x; }`,
      verify: `test -f x && ${PRINT_KEY} > tracked`,
    };
    expect(fates(await runFleet(w, keys, { exit: 1 }))).toEqual({ a: "secret_in_change", b: "secret_in_change" });
  });

  scenario("so is a file that Git LFS holds", async (w) => {
    w.git("home", "lfs", "install", "--skip-repo");
    makeRepos(w, ["a"], { files: { ".gitattributes": "*.json filter=lfs -text\n" } });
    const keys = { task: undefined, script: `${PRINT_KEY} > c.json` };
    w.model();
    expect(fates(await runFleet(w, keys, { exit: 1 }))).toEqual({ a: "secret_in_change" });
  }, { skip: !Bun.which("git-lfs") && "needs git-lfs" });

  scenario("a denied path that is still changed at the third answer fails the job", async (w) => {
    makeRepos(w, ["a"], { files: { "tests/a.test": "" } });
    const model = w.model(script(bash("d=tes; rm ${d}ts/a.test"), "Done.", "Done.", "Done."));
    expect(fates(await runFleet(w, { deny: ["Edit(tests/**)"] }, { exit: 1 }))).toEqual({ a: "denied_change" });
    expect([model.requests.length, hasBranch(w)]).toEqual([4, false]);
    expect(model.requests[2].last).toContain("Edit(tests/**) forbids the change to: tests/a.test");
  });
});
