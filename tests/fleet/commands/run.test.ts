import { expect, test } from "bun:test";
import { join } from "node:path";
import { fleetSchema } from "../../../scripts/fleet-schema.ts";
import {
  changedFiles,
  commit,
  doing,
  fates,
  fleetArgs,
  makeRepos,
  nameIn,
  resume,
  runFleet,
  sign,
  statusOf,
} from "../../support/fleet.ts";
import { call, eventually, HELIX, httpError, never, scenario, script } from "../../support/world.ts";

const ROOT = join(import.meta.dir, "../../..");

test("the published schema is current", async () => {
  expect(await Bun.file(join(ROOT, "docs/fleet.schema.json")).json()).toEqual(fleetSchema());
});

scenario("every example is a valid fleet file", async (w) => {
  makeRepos(w, ["a"]);
  const examples = [...new Bun.Glob("examples/*.yaml").scanSync({ cwd: ROOT, absolute: true })];
  expect(examples.length).toBeGreaterThan(0);
  for (const file of examples) await w.helix(["fleet", "run", file, "--repo", "../src/a", "--dry-run"]);
});

scenario("a dry run writes its --report", async (w) => {
  makeRepos(w, ["a"]);
  await w.helix(["fleet", "run", "--task", "x", "--repo", "../src/a", "--dry-run", "--report", "plan.md"]);
  expect(w.read("app/plan.md")).toContain("| a | queued |");
});

scenario("a mistake in the fleet file is named, and nothing starts", async (w) => {
  makeRepos(w, ["a"]);
  const model = w.model(sign);
  const mistakes = [
    [{ setpu: "x" }, /setpu.*setup/],
    [{ repos: [{ repo: "src/a", rev: "x" }] }, /repos\[0\].*rev.*ref/],
    [{ repos: [{ repo: "src/a", ref: 1.1 }] }, /repos\[0\]\.ref: Put quotes/],
    [{ repos: [{ repo: "src/a", dir: "../b" }] }, /must be inside/],
    [{ repos: ["nothing/*"] }, /matches no folder/],
    [{ branch: "a b" }, /branch: /],
    [{ concurrency: 0 }, /concurrency: /],
    [{ task: undefined }, /task: /],
  ];
  for (const [keys, message] of mistakes) expect((await w.helix(fleetArgs(w, keys), { exit: 2 })).err).toMatch(message);
  const typed = {
    "when: ! grep -q old .": /when: Put quotes/,
    "message: Fix #12 again": /message: Put quotes/,
    "verify: echo a: b\npush: true": /line 3: /,
    "task: again": /"task" is there twice/,
  };
  for (const [line, message] of Object.entries(typed)) {
    w.write({ "typed.yaml": `task: x\nrepos: [src/a]\n${line}\n` });
    expect((await w.helix(["fleet", "run", "../typed.yaml"], { exit: 2 })).err).toMatch(message);
  }
  expect([model.requests, w.exists("home/.helix/fleets/f")]).toEqual([[], false]);
});

scenario("a list of repositories may be typed on Windows, or piped", async (w) => {
  makeRepos(w, ["a", "b c"]);
  w.write({ "src/list.txt": Buffer.from("\ufeff# ours\r\n\r\n b c  # second\r\na/\r\n", "utf16le") });
  const args = ["fleet", "run", "--task", "x", "--dry-run", "--json", "--repos-from"];
  const results = [
    await w.helix([...args, "../src/list.txt"]),
    await w.helix([...args, "-"], { cwd: "src", input: "b c\na\n" }),
    await w.spawn("bash", ["-c", `"$@" <(printf 'b c\\na')`, "bash", HELIX, ...args], { cwd: "src" }).done,
  ];
  for (const result of results) {
    expect(result.json().jobs.map((job) => job.repo)).toEqual([w.path("src/b c"), w.path("src/a")]);
  }
});

scenario("each fate is reported, with failures grouped by cause", async (w) => {
  makeRepos(w, ["changes", "idles", "skips", "when", "setup", "verify", "verify2", "refused", "slow"]);
  const scripts = { idles: "Nothing to do.", refused: httpError(400), slow: call("glob", { pattern: "*" }) };
  w.model((request) => scripts[nameIn(request)] ?? sign);
  const keys = {
    when: "! grep -q when AGENTS.md || exit 2; ! grep -q skips AGENTS.md",
    setup: "! grep setup AGENTS.md",
    verify: "! grep -q verify AGENTS.md",
    maxSteps: 5,
  };
  const { err, json } = await w.helix(fleetArgs(w, keys), { exit: 1 });
  expect(fates(json())).toEqual({
    changes: "changed",
    idles: "unchanged",
    skips: "skipped",
    when: "when_failed",
    setup: "setup_failed",
    verify: "verify_failed",
    verify2: "verify_failed",
    refused: "rejected",
    slow: "max_steps",
  });
  expect(err).toMatch(/verify_failed, 2 jobs: verify, verify2[^]*helix fleet resume f/);
  expect(await statusOf(w)).toEqual(json());
  expect(w.git("src/verify", "branch", "--list", "work")).toBe("");
  expect(w.read(`${json().jobs.find((job) => job.name === "verify").clone}/note`)).toBe("signed\n");
  expect((await w.helix(["fleet", "list", "--json"])).json().fleets[0].counts).toMatchObject({ failed: 5, limit: 1 });
});

scenario("resume mends a wrong when, setup and verify, and pays for no work twice", async (w) => {
  makeRepos(w, ["a"], { files: { log: "" } });
  const model = w.model(sign);
  expect(fates(await runFleet(w, { when: "false", setup: "echo wrong >> log; false", verify: "false" }))).toEqual({
    a: "skipped",
  });
  expect(fates(await resume(w, ["--when", "true"], { exit: 1 }))).toEqual({ a: "setup_failed" });
  const mended = commit(w, "src/a", { mended: "upstream" });
  expect(fates(await resume(w, [], { exit: 1 }))).toEqual({ a: "setup_failed" });
  expect(fates(await resume(w, ["--setup", "echo right >> log"], { exit: 1 }))).toEqual({ a: "verify_failed" });
  const paid = model.requests.length;
  expect((await resume(w, ["--verify", "test -e note"])).jobs[0]).toMatchObject({ status: "changed", base: mended });
  expect(model.requests).toHaveLength(paid);
  expect(w.git("src/a", "show", "work:log", "work:note")).toBe("right\nsigned");
});

scenario("canaries are the first not skipped, and hold back the rest until they pass", async (w) => {
  makeRepos(w, ["a", "b", "c", "d"]);
  w.model(sign);
  const keys = { canary: 2, when: "! grep -q 'is a' AGENTS.md", verify: "! grep 'is c' AGENTS.md" };
  expect(fates(await runFleet(w, keys, { exit: 1 }))).toEqual({
    a: "skipped",
    b: "changed",
    c: "verify_failed",
    d: "queued",
  });
  expect(fates(await resume(w, [], { exit: 1 })).d).toBe("queued");
  expect(fates(await resume(w, ["--job", "c", "--verify", "true"], { exit: 1 }))).toMatchObject({
    c: "changed",
    d: "queued",
  });
  expect((await resume(w)).status).toBe("completed");
});

scenario("one budget covers every job and every resume", async (w) => {
  makeRepos(w, ["a", "b", "c", "d", "e", "f"]);
  const model = w.model(sign);
  const report = await runFleet(w, { maxTokens: 500, concurrency: 2 }, { exit: 3 });
  expect(report.usage.inputTokens + report.usage.outputTokens).toBe(550);
  expect(report.jobs.at(-1)).toMatchObject({ status: "limit", run: null, clone: null });
  await resume(w, [], { exit: 3 });
  expect(model.requests).toHaveLength(5);
  expect((await resume(w, ["--max-tokens", "100000"])).usage.inputTokens).toBe(1200);
  expect(model.mostOpen).toBeLessThanOrEqual(2);
});

scenario("a read-only fleet gives a table of answers, with the model's text escaped", async (w) => {
  makeRepos(w, ["a", "b"]);
  const note = "<img src=x> | [link](x)\n# no heading";
  const model = w.model((request) => JSON.stringify({ owner: nameIn(request), note }));
  const keys = { readOnly: true, outputSchema: { type: "object", required: ["owner"] }, setup: "echo x >> AGENTS.md" };
  const report = await runFleet(w, keys, { flags: ["--report", "out/report.md"] });
  expect(report.jobs.map((job) => [job.status, job.output.owner])).toEqual([["unchanged", "a"], ["unchanged", "b"]]);
  expect(model.requests[0].tools).not.toContain("bash");
  expect(w.read("app/out/report.md")).toContain("| b | b | &lt;img src=x&gt; \\| \\[link\\](x) # no heading |");
  expect((await w.helix(["fleet", "status", "f"])).out).toMatch(/job +owner +note\na +a /);
});

scenario("a fleet is cancelled from another process, and resumes", async (w) => {
  makeRepos(w, ["a", "b"]);
  const model = w.model(script(sign, never()));
  const fleet = w.start(fleetArgs(w, { concurrency: 1 }));
  await eventually(() => model.requests.length === 2);
  expect((await statusOf(w)).status).toBe("running");
  await w.helix(["fleet", "resume", "f"], { exit: 2 });
  await w.helix(["fleet", "clean", "f"], { exit: 2 });
  await w.helix(["fleet", "cancel", "f"]);
  const { code, json } = await fleet.done;
  expect([code, json().status, fates(json())]).toEqual([1, "cancelled", { a: "cancelled", b: "queued" }]);
  w.model(sign);
  await resume(w);
  expect(w.git("src/a", "show", "work:note")).toBe("signed");
});

scenario("clean keeps the only copy of any work, unless forced", async (w) => {
  makeRepos(w, ["fails", "url"], { remote: true });
  w.model(doing("touch note"));
  const repos = ["src/fails", `file://${w.path("hub/url.git")}`];
  const { jobs } = await runFleet(w, { repos, verify: "! grep fails AGENTS.md" }, { exit: 1 });
  const clean = async (...flags) => (await w.helix(["fleet", "clean", "f", "--json", ...flags])).json().fleets[0];
  expect((await clean()).kept).toHaveLength(2);
  await resume(w, ["--push"], { exit: 1 });
  expect(await clean()).toMatchObject({
    removed: [expect.stringContaining("/repos/")],
    kept: [{ reason: "the unfinished work of fails" }],
  });
  expect(w.exists(jobs[0].clone)).toBe(true);
  await clean("--force");
  expect(w.exists("home/.helix/fleets/f")).toBe(false);
  expect(changedFiles(w, "hub/url.git")).toEqual(["note"]);
});
