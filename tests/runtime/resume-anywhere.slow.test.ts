// Logs are written before anything takes effect, so a crash leaves some prefix of the whole tree's events.
import { expect } from "bun:test";
import { readdirSync } from "node:fs";
import { byTask, call, calls, scenario } from "../support/world.ts";

const ofType = (events, type) => events.filter((event) => event.type === type);
const spentIn = (events) =>
  [...ofType(events, "model.replied"), ...ofType(events, "usage.recorded")]
    .reduce((sum, { data }) => sum + data.usage.inputTokens, 0);

/** Resumes from each prefix in a home of its own, and gives `check` the events before and after the cut. */
async function cutEverywhere(w, events, check) {
  for (let cut = 1; cut <= events.length; cut++) {
    const home = `homes/${cut}`;
    const before = events.slice(0, cut);
    const logs = { "config.json": w.read("home/.helix/config.json") };
    for (const [run, own] of Map.groupBy(before, (event) => event.run)) {
      logs[`runs/${run}/events.jsonl`] = `${own.map((event) => JSON.stringify(event)).join("\n")}\n{"v":1,"ru`;
    }
    for (const name of w.exists("home/.helix/projects") ? readdirSync(w.path("home/.helix/projects")) : []) {
      logs[`projects/${name}`] = w.read(`home/.helix/projects/${name}`);
    }
    w.write({ ...logs, "../../app/trace": "" }, home);
    const resumed = await w.helix(["resume", "top", "--events"], { env: { HELIX_HOME: w.path(home) } });
    const after = resumed.events().filter((event) => event.seq);
    try {
      const all = cut < events.length ? [...before, ...after] : before;
      for (const own of Map.groupBy(all, (event) => event.run).values()) {
        expect(own.map(({ seq }) => seq)).toEqual(own.map((_, at) => at + 1));
      }
      expect(after.at(-1).data.usage.inputTokens).toBe(spentIn(all));
      check({ before, all, outcome: after.at(-1).data });
    } catch (error) {
      throw new Error(`Cut after event ${cut}, ${before.at(-1).type} of ${before.at(-1).run}: ${error.message}`);
    }
  }
}

async function storedEvents(w, ...flags) {
  return (await w.helix(["run", "PARENT", "--id", "top", "--events", ...flags])).events().filter(({ seq }) => seq);
}

scenario("a tree of agents reaches the same end from a cut after any event", async (w) => {
  await w.helix(["project", "add", "red", w.repo("red", { "AGENTS.md": "RED-RULE" })]);
  const words = ["parent", "middle", "leaf"];
  const [parent, middle, leaf] = words.map((word) => ["bash", { command: `echo ${word} >> trace` }]);
  const sawAll = (...wanted) => ({ text }) => wanted.filter((word) => text.includes(word)).join(" ") || "nothing";
  w.model(byTask({
    PARENT: [
      calls(parent, ["spawn_agent", { task: "MIDDLE", agent: "orchestrator" }], ["spawn_agent", { task: "QUICK" }]),
      call("switch_project", { project: "red" }),
      sawAll("LEAF-DONE", "QUICK-DONE", "RED-RULE", "You are now in red"),
    ],
    MIDDLE: [
      calls(middle, ["spawn_agent", { task: "LEAF", background: true }]),
      call("check_agents", { wait: true }),
      sawAll("LEAF-DONE"),
    ],
    QUICK: "QUICK-DONE",
    LEAF: [calls(leaf), "LEAF-DONE"],
  }));
  const events = await storedEvents(w, "--project", "auto", "--verify", "true");
  const { text, usage, steps } = events.at(-1).data;
  expect(text).toBe("LEAF-DONE QUICK-DONE RED-RULE You are now in red");

  await cutEverywhere(w, events, ({ before, all, outcome }) => {
    expect(outcome).toMatchObject({ status: "completed", text, usage, steps });
    expect(ofType(all, "run.started")).toHaveLength(4);
    const begun = ofType(before, "tool.started").map(({ data }) => data.input.command).join();
    expect(w.read("app/trace").split("\n").filter(Boolean)).toEqual(words.filter((word) => !begun.includes(word)));
  });
});

scenario("a message to a child arrives once, wherever the cut", async (w) => {
  const childIn = ({ results }) => /sub-agent (\S+)\. /.exec(results[0])[1];
  w.model(byTask({
    PARENT: [
      call("spawn_agent", { task: "CHILD", background: true }),
      (request) => call("steer_agent", { agent: childIn(request), message: "STOP-NOW" }),
      "done",
    ],
    CHILD: async ({ text }) => text.includes("STOP-NOW") ? "stopped" : (await Bun.sleep(30), call("glob", {})),
  }));
  await cutEverywhere(w, await storedEvents(w, "--max-steps", "5"), ({ all }) => {
    expect(ofType(all, "user.message").filter(({ data }) => data.text === "STOP-NOW")).toHaveLength(1);
  });
});

scenario("a summary is paid for once, wherever the cut", async (w) => {
  const model = w.model(({ tools, text }) => {
    if (!tools.length) return "SUMMARY";
    return text.includes("SUMMARY") ? "done" : { ...call("glob", { pattern: "*" }), text: "thought ".repeat(1200) };
  }, { entry: { contextWindow: 8000 } });
  const events = await storedEvents(w, "--agent", "prime");
  expect(model.requests.filter(({ tools }) => !tools.length)).toHaveLength(1);
  await cutEverywhere(w, events, ({ outcome }) => expect(outcome).toEqual(events.at(-1).data));
});
