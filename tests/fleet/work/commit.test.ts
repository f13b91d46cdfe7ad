// A job's commit is what was verified, or the report names the difference.
import { expect } from "bun:test";
import { execFileSync } from "node:child_process";
import { createServer } from "node:net";
import {
  act,
  changedFiles,
  column,
  commit,
  doing,
  fates,
  fleetArgs,
  makeRepos,
  nameIn,
  resume,
  runFleet,
  sign,
} from "../../support/fleet.ts";
import { call, calls, httpError, scenario, script } from "../../support/world.ts";

const write = (path) => ["write_file", { path, content: "x\n" }];

scenario("the user's own ignore list drops only what nobody meant to add, and it is named", async (w) => {
  makeRepos(w, ["a"]);
  w.write({ "home/.config/git/ignore": "*.local\n" });
  const command = "touch stray.local forced.local && git add -f forced.local";
  w.model(script(calls(write("dir with space/é.local"), ["bash", { command }]), "Done."));
  const { jobs: [job] } = await runFleet(w);
  expect(w.git("src/a", "ls-tree", "-rz", "--name-only", "work")).toBe(
    "AGENTS.md\0dir with space/é.local\0forced.local\0",
  );
  expect(job.leftOut).toEqual(["stray.local"]);
});

scenario("a job is changed only if verify passes without the files that the repository ignores", async (w) => {
  makeRepos(w, ["adds", "insists", "spare"], { files: { ".gitignore": "build/\n" } });
  const scripts = {
    adds: script(call(...write("build/made")), "Done.", call("bash", { command: "git add -f build/made" }), "Added."),
    insists: script(call(...write("build/made")), "Done."),
    spare: script(calls(write("build/made"), write("made")), "Done."),
  };
  const model = w.model((request) => scripts[nameIn(request)]);
  const report = await runFleet(w, { verify: "test -e made || test -e build/made" }, { exit: 1 });
  expect(fates(report)).toEqual({ adds: "changed", insists: "verify_failed", spare: "changed" });
  expect([changedFiles(w, "src/adds"), changedFiles(w, "src/spare")]).toEqual([["build/made"], ["made"]]);
  expect(report.jobs[2].leftOut).toEqual(["build/made"]);
  expect(w.read(`${report.jobs[1].clone}/build/made`)).toBe("x\n");
  expect(model.requests.findLast((request) => nameIn(request) === "insists").text).toMatch(/build\/made[^]*git add -f/);
});

scenario("a file that the user adds in a stopped job's clone is committed, and what setup left is not", async (w) => {
  makeRepos(w, ["a"]);
  w.model(sign);
  const keys = { setup: "for n in $(seq 25); do touch left$n; done", verify: "touch report; test -e mine" };
  const { jobs: [{ clone }] } = await runFleet(w, keys, { exit: 1 });
  w.write({ mine: "" }, clone);
  const { err, json } = await w.helix(["fleet", "resume", "f", "--json"]);
  expect(changedFiles(w, "src/a")).toEqual(["mine", "note"]);
  expect([json().jobs[0].leftOut.length, json().jobs[0].leftOutCount]).toEqual([20, 26]);
  expect(err).toContain("26 files");
});

scenario("a file that differs in a fresh checkout is not work", async (w) => {
  makeRepos(w, ["edits", "idles"], { files: { "run.bat": "one\r\ntwo\r\n" } });
  for (const repo of ["src/edits", "src/idles"]) {
    w.write({ ".gitattributes": "*.bat text eol=crlf\n" }, repo);
    w.git(repo, "add", ".gitattributes");
    w.git(repo, "commit", "-m", "Attributes");
  }
  w.model((request) => nameIn(request) === "idles" ? doing("touch run.bat") : sign);
  expect(fates(await runFleet(w))).toEqual({ edits: "changed", idles: "unchanged" });
  expect(changedFiles(w, "src/edits")).toEqual(["note"]);
});

scenario("a branch that someone makes on origin during the job is not moved", async (w) => {
  makeRepos(w, ["a"], { remote: true });
  w.model((request) => {
    if (!request.step) w.git("hub/a.git", "branch", "work", "main");
    return sign;
  });
  const { jobs: [job] } = await runFleet(w, { push: true }, { exit: 1 });
  expect([job.status, job.error.code, job.pushed]).toEqual(["changed", "push_failed", false]);
  expect(w.git("hub/a.git", "rev-parse", "work")).toBe(job.base);
});

scenario("a resume warns of flags that outlast it or change nothing, and each job keeps its task", async (w) => {
  makeRepos(w, ["done", "fails"], { remote: true });
  w.model((request) => nameIn(request) === "fails" && !request.text.includes("Again.") ? httpError(400) : sign);
  await runFleet(w, {}, { exit: 1 });
  const { err, json } = await w.helix(["fleet", "resume", "f", "--json", "--task", "Again."]);
  expect(err).toContain("helix fleet revise f");
  expect(column(json(), "task")).toEqual({ done: "Sign it.", fails: "Again." });
  expect(w.git("src/done", "log", "-1", "--format=%s", "work")).toBe("Sign it.");
});

scenario("a submodule that cannot be fetched is a warning", async (w) => {
  makeRepos(w, ["a"], { files: { ".gitmodules": '[submodule "lib"]\npath = lib\nurl = ../missing\n' } });
  w.git("src/a", "update-index", "--add", "--cacheinfo", `160000,${"1".repeat(40)},lib`);
  w.git("src/a", "commit", "-m", "Submodule");
  w.model(sign);
  expect((await w.helix(fleetArgs(w))).err).toMatch(/submodule lib cannot be fetched/);
  expect(changedFiles(w, "src/a")).toEqual(["note"]);
});

scenario("credentials in a checkout's own configuration stay out of the job's clone", async (w) => {
  makeRepos(w, ["a"]);
  w.git("src/a", "config", "http.https://git.example.invalid/.extraheader", "Authorization: Basic c2VjcmV0");
  w.git("src/a", "config", "lfs.url", "https://me:c2VjcmV0@git.example.invalid/lfs");
  const model = w.model(doing("git config --list; cat .git/config; env"));
  await runFleet(w);
  expect(model.requests[1].last).toContain("git.example.invalid/lfs");
  expect(model.requests[1].last).not.toContain("c2VjcmV0");
});

scenario("the timeout covers a remote that says nothing", async (w) => {
  const silent = createServer((socket) => w.defer(() => socket.destroy())).listen(0, "127.0.0.1");
  w.defer(() => silent.close());
  w.model(sign);
  const repos = [`http://127.0.0.1:${silent.address().port}/a.git`];
  expect(fates(await runFleet(w, { repos, timeout: "1s" }, { exit: 3 }))).toEqual({ a: "timeout" });
});

scenario("a resume with the budget spent leaves each job's error as it was", async (w) => {
  makeRepos(w, ["a", "b"]);
  w.model(sign);
  const keys = { setup: "! grep -q 'is a' AGENTS.md", maxTokens: 100, concurrency: 1 };
  const first = await runFleet(w, keys, { exit: 1 });
  expect(fates(first)).toEqual({ a: "setup_failed", b: "max_tokens" });
  expect(fates(await resume(w, [], { exit: 1 }))).toEqual(fates(first));
});

scenario("failures are grouped by what they say", async (w) => {
  makeRepos(w, ["a", "b", "c"]);
  const setup = "test $HELIX_JOB = c && echo Out of disk || echo No lock file in $PWD; exit 1";
  const { err } = await w.helix(fleetArgs(w, { task: undefined, script: "true", setup }), { exit: 1 });
  expect(err).toMatch(/setup_failed, 2 jobs: a, b[^]*setup_failed, 1 job: c/);
});

scenario("commits are signed and signed off on request, in every round", async (w) => {
  makeRepos(w, ["a"]);
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", w.path("key")]);
  w.write({ signers: `test@example.invalid ${w.read("key.pub")}` });
  const settings = { "gpg.format": "ssh", "gpg.ssh.allowedSignersFile": w.path("signers"), "commit.gpgSign": "true" };
  for (const setting of Object.entries(settings)) w.git("src/a", "config", ...setting);
  w.git("src/a", "config", "user.signingKey", w.path("missing"));
  const model = w.model(script(sign, "Done.", call("bash", { command: "touch second" }), "Done."));
  const signature = (branch) => w.git("src/a", "log", "-1", "--format=%G? %(trailers)", branch);

  expect(fates(await runFleet(w, { sign: true, signoff: true }, { exit: 1 }))).toEqual({ a: "sign_failed" });
  w.git("src/a", "config", "user.signingKey", w.path("key"));
  await resume(w);
  expect(model.requests).toHaveLength(2);
  expect(signature("work")).toBe("G Signed-off-by: Test <test@example.invalid>");
  await act(w, ["revise", "--all", "More."]);
  expect(signature("work")).toBe("G Signed-off-by: Test <test@example.invalid>");

  const { err } = await w.helix(["fleet", "run", "--repo", "../src/a", "--script", "touch x", "--branch", "plain"]);
  expect([signature("plain"), err]).toEqual(["N", expect.stringContaining("commit.gpgSign")]);
}, { skip: !Bun.which("ssh-keygen") && "ssh-keygen is missing" });

scenario("the warning that commits are not signed follows settings that depend on the remote", async (w) => {
  makeRepos(w, ["a", "b"], { remote: true });
  const [a, b] = ["a", "b"].map((name) => `file://${w.path(`hub/${name}.git`)}`);
  w.write({ "home/signing": "[commit]\ngpgSign = true\n" });
  w.git("home", "config", "--global", `includeIf.hasconfig:remote.*.url:${b}.path`, w.path("home/signing"));
  const { err } = await w.helix([
    "fleet",
    "run",
    "--repo",
    a,
    "--repo",
    b,
    "--script",
    "touch x",
    "--concurrency",
    "1",
  ]);
  expect(err).toContain("commit.gpgSign");
});

scenario("depth limits a clone's history, and an older ref is fetched all the same", async (w) => {
  makeRepos(w, ["new", "old"], { remote: true });
  const ref = w.git("src/old", "rev-parse", "HEAD");
  for (const repo of ["src/new", "src/old"]) {
    commit(w, repo, { more: "" });
    w.git(repo, "push");
  }
  const url = (name) => `file://${w.path(`hub/${name}.git`)}`;
  const keys = { task: undefined, script: "git rev-list --count HEAD > count", depth: 1, push: true };
  await runFleet(w, { ...keys, repos: [url("new"), { repo: url("old"), ref }] });
  expect(w.git("hub/new.git", "show", "work:count")).toBe("1");
  expect(w.git("hub/old.git", "rev-parse", "work~")).toBe(ref);
});

scenario("a glob in dir makes a job of each folder in the base commit, unless a folder has that name", async (w) => {
  w.repo("src/mono", { "packages/api/x": "", "packages/web/x": "", "packages/file": "", "pages/[id]/x": "" });
  w.write({ "src/mono/packages/untracked/x": "" });
  const repos = [{ repo: "src/mono", dir: "packages/*" }, { repo: "src/mono", dir: "pages/[id]", name: "page" }];
  const report = await runFleet(w, { task: undefined, script: "touch made", repos });
  expect(report.jobs.map(({ name, branch }) => [name, ...changedFiles(w, "src/mono", branch)])).toEqual([
    ["mono-api", "packages/api/made"],
    ["mono-web", "packages/web/made"],
    ["page", "pages/[id]/made"],
  ]);
});

scenario("a file that a background command removes as it ends is not committed", async (w) => {
  makeRepos(w, ["a"]);
  const command = "echo work > kept; touch server.pid; trap 'rm server.pid; exit' TERM; sleep 600 & wait";
  w.model(script(call("bash", { command, background: true }), "Done."));
  expect(fates(await runFleet(w, {}))).toEqual({ a: "changed" });
  expect(w.git("src/a", "show", "--name-only", "--format=", "work")).toBe("kept");
});
