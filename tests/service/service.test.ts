// What one process may do with a run that another started or holds.
import { expect } from "bun:test";
import { serve } from "../support/server.ts";
import { byTask, call, eventually, httpError, inOrder, KEY, never, scenario, script } from "../support/world.ts";

/** Starts a run whose sub-agent is cut off, and resumes it through a server that has no --add-dir. */
async function resumeChild(w, spawn, step) {
  w.write({ "extra/note": "" });
  let isResumed = false;
  const model = w.model(byTask({ CHILD: [() => isResumed ? step : never(), "done"], TOP: [spawn, "done"] }));
  const run = w.start(["run", "TOP", "--id", "r", "--add-dir", w.path("extra")]);
  await eventually(() => model.requests.length === 2);
  run.kill("SIGTERM");
  await run.done;
  isResumed = true;
  const api = await serve(w);
  expect((await api.post("/v1/runs/r/resume?wait=true")).status).toBe("completed");
  return model.requests.at(-1);
}

scenario("a resumed sub-agent loses an --add-dir that its server lacks", async (w) => {
  await resumeChild(w, call("spawn_agent", { task: "CHILD" }), call("bash", { command: "touch here ../extra/there" }));
  expect([w.exists("app/here"), w.exists("extra/there")]).toEqual([true, false]);
});

scenario("a sub-agent that works in such a folder is not resumed", async (w) => {
  const spawn = call("spawn_agent", { task: "CHILD", project: w.path("extra") });
  const { last } = await resumeChild(w, spawn, call("bash", { command: "touch there" }));
  expect(last).toContain("outside its parent's boundary");
  expect(w.exists("extra/there")).toBe(false);
});

scenario("a server's limits bound its own turn, and are not stored in the run", async (w) => {
  w.write({ "rules.md": "OWN-RULES" });
  const model = w.model();
  await w.helix(["run", "go", "--id", "r", "--project-context-file", w.path("rules.md")]);
  const api = await serve(w, ["--read-only"]);
  await api.post("/v1/runs/r/messages?wait=true", { text: "again" });
  await w.helix(["resume", "r", "once more"]);
  expect(model.requests.map(({ tools, system }) => [tools.includes("bash"), system.includes("OWN-RULES")]))
    .toEqual([[true, true], [false, false], [true, true]]);
});

scenario("a limit that the server has lowered holds for its turn, and one that it allows is stored", async (w) => {
  w.model(call("glob", { pattern: "*" }));
  await w.helix(["run", "go", "--id", "r", "--max-steps", "1"], { exit: 3 });
  const api = await serve(w, ["--max-steps", "3"]);
  const resumeTwice = async (maxSteps) => [
    (await api.post("/v1/runs/r/resume?wait=true", { maxSteps })).steps,
    (await w.helix(["resume", "r", "--json"], { exit: 3 })).json().steps,
  ];
  expect([await resumeTwice(50), await resumeTwice(2)]).toEqual([[4, 5], [7, 9]]);
});

scenario("the API cancels a chat's turn, and the chat goes on", async (w) => {
  const model = w.model(inOrder(never(), "second answer"));
  const chat = w.start(["chat", "--id", "c"]);
  chat.stdin.write("first\n");
  await eventually(() => model.requests.length);
  expect((await (await serve(w)).post("/v1/runs/c/cancel")).status).toBe("cancelled");
  chat.stdin.end("second\n");
  expect(await chat.done).toMatchObject({ code: 0, out: "second answer\n" });
});

scenario("live output is redacted, even where a key is split between two pieces", async (w) => {
  w.model(inOrder(httpError(503, `bad key ${KEY}`, { headers: { "retry-after": "0" } }), `a ${KEY} b`));
  const { out, err, events } = await w.helix(["run", "go", "--events"]);
  expect(out + err).not.toContain(KEY);
  const streamed = events().filter(({ type }) => type === "text.delta").map(({ data }) => data.text);
  expect(streamed.join("")).toBe("a [hidden by helix] b");
});

scenario("a secret in a folder's name does not change the paths that a run depends on", async (w) => {
  const cwd = `copy-of-${KEY}`;
  w.write({ [`${cwd}/AGENTS.md`]: "Rules" });
  w.model(script("first", call("bash", { command: "touch made" }), "second"));
  await w.helix(["run", "go", "--id", "r"], { cwd });
  await w.helix(["resume", "r", "again"]);
  expect(w.exists(`${cwd}/made`)).toBe(true);
});
