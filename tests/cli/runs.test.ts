import { expect } from "bun:test";
import { readdirSync } from "node:fs";
import { byTask, call, eventually, httpError, never, scenario } from "../support/world.ts";

const listed = async (w) => (await w.helix(["runs", "list", "--json"])).json().runs.map((run) => [run.run, run.status]);
const prune = async (w, age) => (await w.helix(["runs", "prune", "--older-than", age, "--json"])).json();

const SCRIPTS = byTask({
  PARENT: [call("spawn_agent", { task: "CHILD" }), "ANSWER\x1b[2J"],
  CHILD: "CHILD-DONE",
  BROKEN: httpError(400),
  STUCK: never(),
});

scenario("the list has top-level runs, newest first, each with its status", async (w) => {
  const model = w.model(SCRIPTS);
  await w.helix(["run", "PARENT", "--id", "b"]);
  await w.helix(["run", "BROKEN", "--id", "c"], { exit: 1 });
  const stuck = w.start(["run", "STUCK", "--id", "a"]);
  await eventually(() => model.requests.at(-1).task === "STUCK");
  w.write({ "home/.helix/runs/junk/events.jsonl": "not json\n", "home/.helix/runs/.DS_Store": "" });
  expect(await listed(w)).toEqual([["a", "running"], ["c", "failed"], ["b", "completed"]]);
  stuck.kill("SIGKILL");
  await stuck.done;
  expect((await listed(w))[0]).toEqual(["a", "interrupted"]);
});

scenario("show prints a transcript that cannot drive the terminal", async (w) => {
  w.model(SCRIPTS);
  await w.helix(["run", "PARENT", "--id", "top"]);
  const { out } = await w.helix(["runs", "show", "top"]);
  expect(out).toMatch(/PARENT[^]*spawn_agent[^]*CHILD-DONE[^]*ANSWER\n/);
  expect((await w.helix(["runs", "show", "top", "--json"])).json().events).toEqual(w.log("top"));
  for (const id of ["missing", "../top"]) await w.helix(["runs", "show", id], { exit: 2 });
  await w.helix(["run", "PARENT", "--id", "top"], { exit: 2 });
});

scenario("prune deletes old runs with their children, and nothing live", async (w) => {
  const model = w.model(SCRIPTS);
  await w.helix(["run", "PARENT", "--id", "old"]);
  w.start(["run", "STUCK", "--id", "live"]);
  await eventually(() => model.requests.at(-1).task === "STUCK");
  expect(await prune(w, "30d")).toEqual({ deleted: [], kept: [] });
  expect(await prune(w, "0s")).toEqual({ deleted: ["old"], kept: ["live"] });
  expect(readdirSync(w.path("home/.helix/runs"))).toEqual(["live"]);
});

scenario("prune deletes a clone that a crash kept out of its parent's log", async (w) => {
  w.repo("app", { ".gitattributes": "file filter=lfs", file: "text" });
  w.git("app", "config", "--global", "filter.lfs.smudge", "touch held && sleep 60");
  w.model(call("spawn_agent", { task: "CHILD", isolated: true }));
  const run = w.start(["run", "PARENT", "--id", "top"]);
  const runs = w.path("home/.helix/runs");
  await eventually(() => w.exists(runs) && readdirSync(runs).some((id) => w.exists(`${runs}/${id}/work/app/held`)));
  run.kill("SIGKILL");
  await run.done;
  expect(w.log("top").map(({ type }) => type)).not.toContain("agent.spawned");
  expect(await prune(w, "0s")).toEqual({ deleted: ["top"], kept: [] });
  expect(readdirSync(runs)).toEqual([]);
});

scenario("a lock that a backup has turned into a file holds nothing", async (w) => {
  w.model();
  await w.helix(["run", "go", "--id", "top"]);
  w.write({ "home/.helix/runs/top/lock.0": "1:1" });
  expect((await w.helix(["resume", "top", "more"])).out).toBe("done\n");
});
