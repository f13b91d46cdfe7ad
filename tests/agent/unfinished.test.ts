import { expect } from "bun:test";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { byTask, call, scenario, script } from "../support/world.ts";

const busy = (request) => call("glob", { pattern: `*${request.step}` });
const noticesIn = (log) => log.filter(({ data }) => data.source === "limits");

scenario("an answer that gives up fails the run unverified, and a resume tries again", async (w) => {
  const model = w.model(script("**UNFINISHED:** no database.", "Done; I removed the UNFINISHED: label."));
  const { out } = await w.helix(["run", "go", "--id", "top", "--verify", "touch verified"], { exit: 1 });
  expect([out, w.log("top").at(-1).data.error.code]).toEqual(["**UNFINISHED:** no database.\n", "gave_up"]);
  expect(w.exists("app/verified")).toBe(false);
  await w.helix(["resume", "top"]);
  expect([model.requests.length, w.exists("app/verified")]).toEqual([2, true]);
});

scenario("the model is told once that a limit is near, and that a resume has renewed it", async (w) => {
  const model = w.model((request) => request.step < 10 ? busy : "done");
  await w.helix(["run", "go", "--id", "top", "--max-steps", "10"], { exit: 3 });
  expect([noticesIn(w.log("top")).length, model.requests.length]).toEqual([1, 10]);
  expect(model.requests[8].last).toContain("2 model calls");
  await w.helix(["resume", "top"]);
  expect(model.requests.at(-1).last).toContain("no longer applies");
});

scenario("a sub-agent is told of the budget that it shares", async (w) => {
  const model = w.model(byTask({ PARENT: call("spawn_agent", { task: "CHILD" }), CHILD: busy }));
  await w.helix(["run", "PARENT", "--max-tokens", "1100"], { exit: 3 });
  expect(model.requests.filter(({ last }) => last.includes("220 tokens"))).toHaveLength(1);
});

scenario("a sub-agent that stops hands over its files and last words", async (w) => {
  w.repo("app");
  const write = { ...call("write_file", { path: "src/a.js", content: "x" }), text: "The printer is left." };
  const model = w.model(byTask({
    PARENT: [call("spawn_agent", { task: "CHILD" }), call("spawn_agent", { task: "CHILD", isolated: true }), "done"],
    CHILD: [write, busy],
  }));
  await w.helix(["run", "PARENT", "--max-steps", "3"]);
  expect(model.requests.at(-1).results.map((text) => text.split("\n").slice(-2))).toEqual(
    [w.path("app/src/a.js"), "src/a.js"]
      .map((path) => [`With file tools it wrote: ${path}`, "Its last words: The printer is left."]),
  );
});

scenario("prime's prompt and schemas stay within three quarters of pi's 1,145 tokens", async (w) => {
  const { system, body } = await w.play([], ["--agent", "prime"]);
  const tokens = countTokens(system) + countTokens(JSON.stringify(body.tools));
  expect(tokens).toBeLessThanOrEqual(0.75 * 1145);
});
