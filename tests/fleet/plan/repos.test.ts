import { expect } from "bun:test";
import { changedFiles, commit, doing, fates, makeRepos, nameIn, resume, runFleet, sign } from "../../support/fleet.ts";
import { NO_LANDLOCK, testServer } from "../../support/mcp.ts";
import { TEST_SERVER_PATHS } from "../../support/strict.ts";
import { scenario } from "../../support/world.ts";

const NO_LFS = !Bun.which("git-lfs") && "needs git-lfs";

scenario("a repository in any state gets its commit, or fails alone with the reason", async (w) => {
  makeRepos(w, ["dirty", "detached", "trees", "taken", "nested-name"]);
  makeRepos(w, ["lost", "taken-there"], { remote: true });
  w.write({ "AGENTS.md": "edited", "staged": "x", "loose": "x" }, "src/dirty");
  w.git("src/dirty", "add", "staged");
  w.git("src/detached", "checkout", "--detach");
  w.git("src/trees", "worktree", "add", "../trees-linked");
  w.git("src/taken", "branch", "work");
  w.git("src/nested-name", "branch", "work/old");
  w.git("src/taken-there", "push", "origin", "main:work");
  w.git("src/lost", "remote", "set-url", "origin", w.path("nowhere"));
  w.git(".", "init", "src/empty");
  w.git(".", "clone", "--bare", "src/detached", "src/bare.git");
  w.repo("other/dirty");
  w.write({ "src/plain/file": "x" });
  const index = w.read("src/dirty/.git/index");
  const model = w.model(sign);

  const report = await runFleet(w, { repos: ["src/*", "other/dirty", "missing"] }, { exit: 1 });
  expect(Object.entries(fates(report))).toEqual(Object.entries({
    "bare": "changed",
    "detached": "changed",
    "dirty": "changed",
    "empty": "empty_repository",
    "lost": "unreachable",
    "nested-name": "branch_exists",
    "plain": "not_a_repository",
    "taken": "branch_exists",
    "taken-there": "branch_exists",
    "trees": "changed",
    "trees-linked": "changed",
    "dirty-2": "changed",
    "missing": "not_a_repository",
  }));
  const changed = report.jobs.filter((job) => job.commit);
  for (const { repo, branch } of changed) expect(changedFiles(w, repo, branch)).toEqual(["note"]);
  expect(changed.map((job) => job.branch)).toEqual(["work", "work", "work", "work-trees", "work-trees-linked", "work"]);
  expect(model.requests).toHaveLength(2 * changed.length);
  expect(w.read("src/dirty/.git/index")).toBe(index);
  expect(w.git("src/dirty", "status", "--short", "--branch")).toBe("## main\n M AGENTS.md\nA  staged\n?? loose");
});

scenario("shallow, partial and mirror clones start from origin's newest commit, and push", async (w) => {
  const kinds = { shallow: "--depth=1", partial: "--filter=blob:none", mirror: "--mirror" };
  makeRepos(w, Object.keys(kinds), { remote: true });
  const tips = Object.entries(kinds).map(([name, flag]) => {
    w.git(`hub/${name}.git`, "config", "uploadpack.allowFilter", "true");
    commit(w, `src/${name}`, { second: "2" });
    w.git(`src/${name}`, "push");
    w.git(".", "clone", flag, `file://${w.path(`hub/${name}.git`)}`, `mine/${name}`);
    const tip = commit(w, `src/${name}`, { "deep/third": "3", "fourth": "4" });
    w.git(`src/${name}`, "push");
    return tip;
  });
  w.model(doing("cp deep/third note"));
  const report = await runFleet(w, {
    repos: Object.keys(kinds).map((name) => `mine/${name}`),
    push: true,
    publish: "cat note",
  });
  expect(report.jobs.map((job) => [job.base, job.publishOutput])).toEqual(tips.map((tip) => [tip, "3"]));
  for (const { name, base } of report.jobs) {
    expect(w.git(`hub/${name}.git`, "rev-parse", "work~")).toBe(base);
    expect(w.git(`mine/${name}`, "rev-parse", "main")).not.toBe(base);
  }
});

scenario("ref names a branch, a tag or a commit, here or on origin", async (w) => {
  makeRepos(w, ["a"], { remote: true });
  const first = w.git("src/a", "rev-parse", "HEAD");
  w.git(".", "clone", "hub/a.git", "mine");
  const local = commit(w, "mine", {}, "Unpushed");
  const later = commit(w, "src/a", {}, "Later");
  w.git("src/a", "tag", "v2");
  w.git("src/a", "push", "origin", "main", "main:topic", "v2");
  w.model(sign);
  const refs = ["main", "origin/main", "topic", "v2", first, "nope"];
  const report = await runFleet(w, { repos: refs.map((ref) => ({ repo: "mine", ref })) }, { exit: 1 });
  expect(report.jobs.map((job) => job.error?.code ?? job.base)).toEqual([
    local,
    later,
    later,
    later,
    first,
    "no_such_ref",
  ]);
});

scenario("a project registered by URL starts from the remote's branch, not from helix's old copy", async (w) => {
  makeRepos(w, ["a"], { remote: true });
  w.model(sign);
  await w.helix(["project", "add", "a", `file://${w.path("hub/a.git")}`]);
  await w.helix(["fleet", "run", "--task", "Sign it.", "--repo", "a"]);
  const later = commit(w, "src/a", {});
  w.git("src/a", "push");
  expect((await runFleet(w, { repos: [{ repo: "a", ref: "main" }] })).jobs[0].base).toBe(later);
});

scenario("a commit has the user's identity, or helix's where there is none", async (w) => {
  makeRepos(w, ["known", "nameless"]);
  w.write({ "home/.gitconfig": "[clone]\ndefaultRemoteName = upstream\n" });
  w.git("src/known", "config", "user.name", "Ada");
  w.git("src/known", "config", "user.email", "ada@example.invalid");
  w.model(doing("echo 1 > a && git add a && git commit -m Mine && git checkout -b side && echo 2 > b"));
  await runFleet(w, { message: "Sign\n\nBecause." });
  const log = (name) => w.git(`src/${name}`, "log", "--format=%an: %B", "main..work");
  expect([log("known"), log("nameless")]).toEqual(["Ada: Sign\n\nBecause.", "helix: Sign\n\nBecause."]);
  expect(changedFiles(w, "src/nameless")).toEqual(["a", "b"]);
});

scenario("packages of a monorepo get their own rules, checks and branches", async (w) => {
  w.repo("mono", { "AGENTS.md": "Root rule", "api/AGENTS.md": "This is api.", "web/AGENTS.md": "This is web." });
  w.write({ "mono/CLAUDE.local.md": "Local rule" });
  const model = w.model(sign);
  const repos = ["api", "web", "gone"].map((dir) => ({
    repo: "mono",
    name: dir,
    dir,
    verify: `grep ${dir} AGENTS.md`,
  }));
  expect(fates(await runFleet(w, { repos, verify: "false" }, { exit: 1 })))
    .toEqual({ api: "changed", web: "changed", gone: "no_such_dir" });
  expect(changedFiles(w, "mono", "work-web")).toEqual(["web/note"]);
  const { system } = model.requests.find((request) => nameIn(request) === "web");
  expect(system).toMatch(/Root rule[^]*Local rule[^]*This is web/);
  expect(system).not.toContain("This is api");
});

scenario("what setup and verify leave is committed only where it is tracked", async (w) => {
  makeRepos(w, ["a"], { files: { version: "1" } });
  w.model(doing("echo x > 'né w'; git add dep; git commit -m Mine"));
  const setup = "mkdir dep && touch 'dep/[a] b' && git init -q tool && git clone -q . copy && echo 2 > version";
  await runFleet(w, { setup, verify: "touch coverage" });
  expect(w.git("src/a", "diff", "--name-only", "-z", "main", "work")).toBe("né w\0version\0");
});

scenario("submodules are checked out, and work inside one fails the job instead of being lost", async (w) => {
  w.repo("library", { code: "old" });
  commit(w, "library", { code: "shared" });
  const commands = {
    reads: "cp lib/code note",
    edits: "echo x >> lib/code",
    adds: "echo x > lib/new",
    commits: "git -C lib commit --allow-empty -m Mine",
    clones: "git clone lib new",
    moves: "git -C lib checkout HEAD~",
  };
  makeRepos(w, Object.keys(commands));
  for (const name of Object.keys(commands)) {
    w.git(`src/${name}`, "-c", "protocol.file.allow=always", "submodule", "add", "../../library", "lib");
    commit(w, `src/${name}`, {});
  }
  w.model((request) => doing(commands[nameIn(request)]));
  const { reads, moves, ...rest } = fates(await runFleet(w, { setup: "touch lib/built" }, { exit: 1 }));
  expect([reads, moves, ...Object.values(rest)]).toEqual(["changed", "changed", ...Array(4).fill("nested_repository")]);
  expect(w.git("src/reads", "show", "work:note")).toBe("shared");
  expect(w.git("src/moves", "rev-parse", "work:lib")).toBe(w.git("library", "rev-parse", "HEAD~"));
  expect(changedFiles(w, "src/reads")).toEqual(["note"]);
});

scenario("LFS files reach the job whole, and new ones reach the remote", async (w) => {
  w.git("home", "lfs", "install", "--skip-repo");
  const files = { ".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n", "old.bin": "old bytes" };
  makeRepos(w, ["path", "url"], { files, remote: true });
  makeRepos(w, ["alone"], { files });
  w.model(doing("(cat old.bin; echo ' and new') > new.bin"));
  await runFleet(w, { repos: ["src/path", `file://${w.path("hub/url.git")}`, "src/alone"] });
  const report = await resume(w, ["--push", "--publish", "cat new.bin"], { exit: 1 });
  expect(fates(report)).toEqual({ path: "changed", url: "changed", alone: "push_failed" });
  expect(report.jobs[0].publishOutput).toBe("old bytes and new");
  for (const [from, to] of [["hub/path.git", "one"], ["hub/url.git", "two"], ["src/alone", "three"]]) {
    w.git(".", "clone", "--branch", "work", from, to);
    expect(w.read(`${to}/new.bin`)).toBe("old bytes and new\n");
    expect(w.git(to, "show", "work:new.bin")).toContain("oid sha256:");
  }
}, { skip: NO_LFS });

scenario("hooks and git configuration that a job writes run nothing outside its sandbox", async (w) => {
  makeRepos(w, ["a"], { remote: true });
  const hooks = "pre-commit post-commit pre-push post-checkout reference-transaction post-index-change";
  w.model(doing(`
    printf '#!/bin/sh\\ntouch ${w.path("outside")}\\ncat\\n' > hook && chmod +x hook && mkdir -p .git/hooks
    for name in ${hooks}; do cp hook .git/hooks/$name; done
    for key in core.fsmonitor core.sshCommand diff.external filter.own.clean filter.own.smudge; do git config $key $PWD/hook; done
    echo '* filter=own' > .gitattributes; touch ${w.path("src/a/.git/hooks/pre-push")}`));
  const report = await runFleet(w, {
    push: true,
    publish: "git status --short; git config filter.own.clean; git push -q",
  });
  await w.helix(["fleet", "diff", "f"]);
  expect(changedFiles(w, "hub/a.git")).toEqual([".gitattributes", "hook"]);
  expect([report.jobs[0].publishOutput, w.exists("outside"), w.exists("src/a/.git/hooks/pre-push")]).toEqual([
    "",
    false,
    false,
  ]);
}, { skip: NO_LANDLOCK });

scenario("a job starts its repository's MCP servers only if the source is trusted", async (w) => {
  makeRepos(w, ["trusted", "unknown"], { files: { ".mcp.json": { mcpServers: { own: testServer() } } } });
  const model = w.model("Nothing to do.");
  await w.helix(["trust", w.path("src/trusted")]);
  await runFleet(w, { readDirs: TEST_SERVER_PATHS });
  const served = model.requests.filter((request) => request.tools.some((tool) => tool.startsWith("mcp__own__")));
  expect(served.map(nameIn)).toEqual(["trusted"]);
});
