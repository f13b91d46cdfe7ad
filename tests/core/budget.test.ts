import { describe, expect } from "bun:test";
import { makeRepos, runFleet } from "../support/fleet.ts";
import { byTask, call, calls, fault, inOrder, never, scenario } from "../support/world.ts";

const RUN = ["run", "PARENT", "--id", "top", "--json"];
const busy = ({ step }) => call("glob", { pattern: `${step}` });
const children = (count, more) => calls(...Array(count).fill(["spawn_agent", { task: "CHILD", ...more }]));

// Side by side, since these spend their time waiting.
describe.concurrent("limits", () => {
  for (const [flag, cap, code] of [["--max-tokens", "1100", "max_tokens"], ["--max-cost", "0.0015", "max_cost"]]) {
    scenario(`twenty children stay within one ${flag}, which a resume keeps or replaces`, async (w) => {
      const model = w.model(byTask({ PARENT: [children(20), "done"], CHILD: [busy, "done"] }));
      expect((await w.helix([...RUN, flag, cap], { exit: 3 })).json().error.code).toBe(code);
      expect(model.requests).toHaveLength(10);
      await w.helix(["resume", "top"], { exit: 3 });
      expect(model.requests).toHaveLength(10);
      const { usage } = (await w.helix(["resume", "top", "--json", flag, "1000000"])).json();
      expect(model.requests).toHaveLength(42);
      expect(usage).toEqual({ inputTokens: 4200, outputTokens: 420, cachedTokens: 0, costUsd: 0.0063 });
    });
  }

  scenario("requests that queue for the provider do not start once a cap is reached", async (w) => {
    const dear = { text: "done", usage: [1_000_000, 10] };
    const model = w.model(byTask({ PARENT: children(5), CHILD: dear }), { provider: { maxConcurrent: 1 } });
    expect((await w.helix([...RUN, "--max-cost", "0.9"], { exit: 3 })).json().error.code).toBe("max_cost");
    expect(model.requests.map(({ task }) => task)).toEqual(["PARENT", "CHILD"]);
  });

  scenario("replies that were empty or broke off are paid for, and still count after a resume", async (w) => {
    w.model(inOrder("", fault("cut"), "done"));
    const first = (await w.helix(RUN)).json().usage.inputTokens;
    expect(first).toBeGreaterThan(1000);
    expect((await w.helix(["resume", "top", "more", "--json"])).json().usage.inputTokens).toBe(first + 100);
  });

  scenario("a first wave of the longest replies passes the cap by one request at most", async (w) => {
    const longest = { text: "done", usage: [100, 60_000] };
    w.model(byTask({ PARENT: [children(12), "done"], CHILD: longest }));
    const { usage } = (await w.helix([...RUN, "--max-cost", "0.5", "--concurrency", "12"], { exit: 3 })).json();
    expect(usage.costUsd).toBeWithin(0.5, 0.5 + 0.1601);
  });

  scenario("so does a fleet's first wave of prompts that have a token for every byte", async (w) => {
    makeRepos(w, [..."abcdefgh"], { files: { "CLAUDE.local.md": "7 ".repeat(15_000) } });
    const costs = [];
    w.model(async ({ body }) => {
      const input = JSON.stringify([body.messages, body.tools]).length - 1000;
      costs.push(input * 5e-6);
      await Bun.sleep(1000);
      return { text: "done", usage: [input, 1] };
    }, { entry: { maxOutputTokens: 1000, price: { input: 5, output: 0 } } });
    const { usage } = await runFleet(w, { maxCost: 0.5 }, { exit: 3 });
    expect(costs[0]).toBeGreaterThan(0.15);
    expect(usage.costUsd).toBeWithin(0.5, 0.5 + Math.max(...costs));
  });

  scenario("a request is paid for if it was accepted, though it was cancelled before any text", async (w) => {
    for (const [reply, isPaid] of [[{ fault: "stall" }, true], [never(), false]]) {
      w.model(reply);
      const { usage } = (await w.helix(["run", "go", "--json", "--timeout", "2s"], { exit: 3 })).json();
      expect(usage.costUsd > 0).toBe(isPaid);
    }
  });

  scenario("counts that a server gives as 0 or -1 are estimated", async (w) => {
    for (const counts of [[1500, 0], [-1, -1], [0, 9000]]) {
      w.model({ text: "word ".repeat(2000), usage: counts });
      const { usage } = (await w.helix(["run", "go", "--json"])).json();
      expect(usage.inputTokens).toBeGreaterThan(1000);
      expect(usage.outputTokens).toBeGreaterThan(Math.max(2000, counts[1] - 1));
    }
  });

  scenario("--max-cost is refused where any price is unknown", async (w) => {
    const { results } = await w.play([children(1, { model: "lab/unpriced" })], ["--max-cost", "1"]);
    expect(results[0]).toContain("needs the price");
    w.model("done", { entry: { price: undefined } });
    await w.helix([...RUN, "--max-cost", "1"], { exit: 2 });
    expect((await w.helix(RUN)).json().usage.costUsd).toBeNull();
    w.model();
    expect((await w.helix(["resume", "top", "more", "--max-cost", "1"], { exit: 2 })).err).toContain(
      "so far is unknown",
    );
  });

  scenario("--max-steps holds for each agent and turn", async (w) => {
    const model = w.model(byTask({ PARENT: [children(1), busy], CHILD: busy }));
    expect((await w.helix([...RUN, "--max-steps", "2"], { exit: 3 })).json().error.code).toBe("max_steps");
    expect(model.requests.map(({ task }) => task)).toEqual(["PARENT", "CHILD", "CHILD", "PARENT"]);
    expect((await w.helix(["resume", "top", "--json"], { exit: 3 })).json().steps).toBe(4);
  });

  scenario("--timeout ends running and queued children, and a resume takes them up", async (w) => {
    w.model(byTask({ PARENT: children(3), CHILD: never() }));
    const { error } = (await w.helix([...RUN, "--timeout", "2s", "--concurrency", "1"], { exit: 3 })).json();
    expect(error.code).toBe("timeout");
    const model = w.model(byTask({ PARENT: [children(3), "done"], CHILD: "done" }));
    await w.helix(["resume", "top", "--timeout", "1m"]);
    expect(model.requests.at(-1).results).toEqual(Array(3).fill(expect.stringContaining("completed")));
  });
});
