import { describe, expect } from "bun:test";
import { fates, makeRepos, resume, runFleet, sign } from "../support/fleet.ts";
import { queueScenarios, startCluster } from "../support/queue.ts";
import { serve } from "../support/server.ts";
import { byTask, call, calls, scenario } from "../support/world.ts";

const guard = (matcher, more?) => ({
  ".claude/settings.json": {
    hooks: { PreToolUse: [{ matcher, hooks: [{ type: "command", command: "exit 2", ...more }] }] },
  },
});
const touch = ["bash", { command: "touch ran" }];

describe.concurrent("a project's guard that is not trusted", () => {
  scenario("refuses a run and a resume until the user chooses, and the last choice holds", async (w) => {
    w.repo("app", guard("Bash"));
    const model = w.model(({ last }) => last === "go" ? call(...touch) : "done");
    const { err } = await w.helix(["run", "go", "--id", "r"], { exit: 2 });
    expect(err).toMatch(/settings\.json.*--hooks.*--no-hooks.*helix trust --hooks/);
    await w.helix(["chat"], { exit: 2, input: "" });
    await w.helix(["run", "go", "--hooks", "--no-hooks"], { exit: 2 });
    expect(model.requests).toHaveLength(0);

    await w.helix(["trust", "--hooks"]);
    await w.helix(["run", "go", "--id", "r"]);
    await w.helix(["trust", "--remove"]);
    await w.helix(["resume", "r", "go"], { exit: 2 });
    expect((await w.helix(["resume", "r", "wait", "--no-hooks"])).err).not.toContain("Skipped");
    await w.helix(["resume", "r", "go", "--hooks"]);
    expect(w.exists("app/ran")).toBe(false);
    await w.helix(["resume", "r", "go", "--no-hooks"]);
    expect(w.exists("app/ran")).toBe(true);
  });

  scenario("matters only if it is about a tool that the run holds", async (w) => {
    w.model();
    w.write({ "db.json": { mcpServers: { db: { command: "false" } } } });
    const withServer = ["--mcp-config", w.path("db.json")];
    for (
      const [files, flags, exit] of [
        [guard("Bash"), ["--read-only"], 0],
        [guard("WebFetch"), [], 0],
        [guard("*", { if: "Edit(*.ts)" }), ["--tools", "bash"], 0],
        [guard("*", { if: "Edit(*.ts)" }), [], 2],
        [guard("^Wr"), [], 2],
        [guard("mcp__db__.*"), [], 0],
        [guard("mcp__db__.*"), withServer, 2],
        [guard("mcp__db__drop"), withServer, 2],
        [guard("mcp__other__drop"), withServer, 0],
      ]
    ) {
      w.write(files, "app");
      await w.helix(["run", "go", ...flags], { exit });
    }
    w.write(guard("Read"), "app");
    const { err } = await w.helix(["run", "go", "--read-only"], { exit: 2 });
    expect([err.includes("--no-hooks"), err.includes(" --hooks")]).toEqual([true, false]);
  });

  scenario("fails a sub-agent that goes there, and a run that switches there", async (w) => {
    await w.helix(["project", "add", "red", w.repo("red", guard("Bash"))]);
    const model = w.model(byTask({
      SPAWN: [call("spawn_agent", { task: "CHILD", project: "red" }), "done"],
      SWITCH: [calls(["switch_project", { project: "red" }], touch), "done"],
    }));
    await w.helix(["run", "SPAWN"]);
    expect(model.requests.map(({ task }) => task)).toEqual(["SPAWN", "SPAWN"]);
    expect(model.requests[1].results[0]).toContain("--no-hooks");

    const { error } = (await w.helix(["run", "SWITCH", "--project", "auto", "--id", "r", "--json"], { exit: 1 }))
      .json();
    expect(error.code).toBe("hooks_undecided");
    await w.helix(["resume", "r", "--hooks"]);
    expect(w.exists("red/ran")).toBe(false);
  });

  scenario("is the server's to decide, and not a client's", async (w) => {
    w.repo("app", guard("Bash"));
    w.model();
    const server = await serve(w);
    const { http, error } = await server.post("/v1/runs", { task: "go", workdir: "app" });
    expect([http, error.code]).toEqual([409, "hooks_undecided"]);
    expect(error.message).toContain("Start the server with --hooks");
    expect((await server.post("/v1/runs", { task: "go", workdir: "app", noHooks: true })).http).toBe(400);
  });

  scenario("fails only its own job, which a resume takes up", async (w) => {
    makeRepos(w, ["guarded"], { files: guard("Bash") });
    makeRepos(w, ["plain"]);
    w.model(sign);
    const report = await runFleet(w, {}, { exit: 1 });
    expect(fates(report)).toEqual({ guarded: "hooks_undecided", plain: "changed" });
    expect(report.jobs[0].error.message).toContain("helix fleet resume f with --hooks");
    expect(report.jobs[0].usage.costUsd).toBe(0);
    expect(fates(await resume(w, ["--no-hooks"]))).toEqual({ guarded: "changed", plain: "changed" });
  });
});

queueScenarios("hooks")("on a queue, the refusal names the worker's flags", async (w) => {
  w.write(guard("Write"), "repos/a");
  const cluster = await startCluster(w, ["a"]);
  cluster.worker("one");
  const [{ error }] = (await cluster.report(cluster.submit(), 1)).jobs;
  expect([error.code, error.message]).toEqual(["hooks_undecided", expect.stringContaining("Start the worker with")]);
});
