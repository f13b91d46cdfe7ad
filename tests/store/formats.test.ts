import { expect } from "bun:test";
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { FORMAT } from "../../lib/core/format.ts";
import { lock } from "../support/ports.ts";
import { FIXTURE_ROOT, fixtureScript, inFixture, LOCK_PORT } from "../support/stored.ts";
import { call, scenario } from "../support/world.ts";

for (let format = 1; format <= FORMAT; format++) {
  scenario(`what a release stored in format ${format} opens whole, and resumes`, async (w) => {
    w.defer(await lock(LOCK_PORT));
    const erase = () => rmSync(FIXTURE_ROOT, { recursive: true, force: true });
    erase();
    w.defer(erase);
    mkdirSync(FIXTURE_ROOT);
    execFileSync("tar", [
      "-xzf",
      join(import.meta.dir, `../fixtures/format-${format}.tar.gz`),
      "--no-same-owner",
      "-C",
      FIXTURE_ROOT,
    ]);
    const model = w.model(fixtureScript(true));
    cpSync(w.path("home/.helix/config.json"), join(FIXTURE_ROOT, "state/config.json"));
    w.write({ ".mcp.json": { db: { command: "true" } } }, "../helix-fixture/app/sub");
    const json = async (...args) => (await w.helix([...args, "--json"], inFixture)).json();

    expect((await json("project", "list")).projects).toMatchObject([{
      name: "app",
      path: inFixture.cwd,
      description: "The app",
    }]);
    expect((await json("context")).mcp).toMatchObject([{ name: "db", status: "enabled" }]);
    expect((await w.helix(["context", "--prompt"], inFixture)).out).toContain("Deploys are on Tuesday");
    expect((await json("runs", "list")).runs.map(({ status }) => status).sort()).toEqual([
      "completed",
      "completed",
      "interrupted",
      "interrupted",
    ]);

    expect(await json("resume", "finished", "More")).toMatchObject({
      text: "second answer",
      usage: { inputTokens: 300 },
    });
    expect(JSON.stringify(model.requests[0].body)).toContain("A thought.");
    expect(await json("resume", "crashed")).toMatchObject({ text: "both done", usage: { inputTokens: 500 } });
    expect(w.git(inFixture.cwd, "show", `${/helix\/\S+\w/.exec(model.requests.at(-1).last)[0]}:made`)).toBe("once");

    expect((await json("fleet", "status", "crashed")).status).toBe("interrupted");
    expect(await json("fleet", "resume", "crashed")).toMatchObject({
      status: "completed",
      usage: { inputTokens: 400 },
    });
    for (const name of ["one", "two"]) {
      expect(w.git(join(FIXTURE_ROOT, name), "diff", "--numstat", "main", "b")).toBe("1\t0\tmade");
    }
    expect(model.requests).toHaveLength(4);

    const reviser = w.model((request) =>
      request.last.endsWith("Again.") ? call("bash", { command: "touch more" }) : "ok"
    );
    cpSync(w.path("home/.helix/config.json"), join(FIXTURE_ROOT, "state/config.json"));
    const { jobs } = await json("fleet", "revise", "crashed", "--all", "Again.");
    expect(jobs).toMatchObject([{ by: "agent", rounds: 2 }, { by: "agent", rounds: 2 }]);
    expect(reviser.requests[0].text).toContain("job done");
    for (const name of ["one", "two"]) {
      expect(w.git(join(FIXTURE_ROOT, name), "diff", "--name-only", "b~", "b")).toBe("made\nmore");
    }
  }, { skip: process.platform !== "linux" && "its paths are Linux's" });
}
