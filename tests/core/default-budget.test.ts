import { describe, expect, test } from "bun:test";
import { BudgetMeter } from "../../lib/core/budget.ts";
import { fleetDefaultBudget, runDefaultBudget } from "../../lib/core/default-budget.ts";
import { PLAIN_COMMAND } from "../../lib/core/starter.ts";
import { NO_USAGE } from "../../lib/core/usage.ts";
import { fates, makeRepos, resume, runFleet } from "../support/fleet.ts";
import { queueScenarios, startCluster } from "../support/queue.ts";
import { serve } from "../support/server.ts";
import { byTask, call, scenario } from "../support/world.ts";

/** Each of its replies has this many input tokens, which cost a dollar a million, until it has made `steps`. */
const spends = (millions, steps) => ({ step }) =>
  step < steps ? { ...call("glob", { pattern: `${step}` }), usage: [millions * 1e6, 1] } : "done";
const WIDE = { entry: { contextWindow: 1e10 } };
const UNPRICED = { entry: { contextWindow: 1e10, price: undefined } };
const RUN = ["run", "go", "--id", "r", "--json"];

/** Returns the arguments of the command that ends a message. */
const commandIn = ({ message }) => message.split(": helix ").at(-1).split(" ");

test.each([
  ["command", false, {}, true],
  ["command", true, { maxCost: 500 }, false],
  ["command", true, { maxTokens: 5 }, false],
  ["command", false, { maxCost: "none" }, false],
  ["worker", false, { maxCost: "none" }, false],
  ["interactive", false, {}, false],
  ["server", false, { maxCost: "none" }, true],
  ["server", false, { maxCost: 500 }, true],
  ["server", false, { maxTokens: 1e12 }, true],
  ["server", true, { maxCost: "none" }, false],
])("in a %s (names a cap: %p), work with %j has a default budget: %p", (role, namesCap, caps, applies) => {
  const budgets = [
    runDefaultBudget({ role, namesCap }, { ...caps, id: "r" }),
    fleetDefaultBudget({ role, namesCap }, "f", caps),
  ];
  expect(budgets.map((budget) => budget?.usd)).toEqual(applies ? [20, 100] : [undefined, undefined]);
});

test("the default budget holds no request back, and stops those that come after it is spent", async () => {
  const meter = new BudgetMeter(NO_USAGE, {}, undefined, runDefaultBudget(PLAIN_COMMAND, { id: "r" }));
  const { signal } = new AbortController();
  const dear = { ...NO_USAGE, costUsd: 15 };
  for (const settle of await Promise.all([1, 2, 3].map(() => meter.reserve(dear, signal)))) settle(dear);
  await expect(meter.reserve(NO_USAGE, signal)).rejects.toThrow("Spent $45.00 of the $20");
});

describe.concurrent("the default budget", () => {
  scenario("stops a run, shortens no reply, and gives a command that goes on", async (w) => {
    const model = w.model(spends(7, 5), WIDE);
    const { error } = (await w.helix(RUN, { exit: 3 })).json();
    expect([error.code, model.requests.length]).toEqual(["max_cost", 3]);
    expect(JSON.stringify(model.requests[0].body)).not.toMatch(/max_(completion_)?tokens/);
    await w.helix(["resume", "r"], { exit: 3 });
    expect(model.requests).toHaveLength(3);
    await w.helix(commandIn(error));
  });

  scenario("counts tokens only where the price is unknown", async (w) => {
    w.model(spends(30, 3), { entry: { contextWindow: 1e10, price: { input: 0.01, output: 0 } } });
    await w.helix(["run", "go"]);
    const model = w.model(spends(30, 3), UNPRICED);
    const { error } = (await w.helix(RUN, { exit: 3 })).json();
    expect([error.code, model.requests.length]).toEqual(["max_tokens", 2]);
    await w.helix(commandIn(error));
  });

  scenario("covers sub-agents, and a resume remembers it though one had no price", async (w) => {
    const spawns = [{ task: "FREE", model: "lab/unpriced" }, { task: "DEAR" }].map((input) =>
      call("spawn_agent", input)
    );
    const model = w.model(byTask({ go: [...spawns, "done"], FREE: "done", DEAR: spends(7, 5) }), WIDE);
    const { error } = (await w.helix(RUN, { exit: 3 })).json();
    const made = model.requests.length;
    await w.helix(["resume", "r"], { exit: 3 });
    expect([error.code, model.requests.length]).toEqual(["max_cost", made]);
    await w.helix(commandIn(error));
  });

  scenario("is lifted by none for good, moved by config.json, and absent from chat", async (w) => {
    w.model(spends(15, 3), UNPRICED);
    await w.helix(["run", "go", "--max-cost", "none"]);
    w.model(spends(15, 3), WIDE);
    await w.helix([...RUN, "--max-cost", "none"]);
    await w.helix(["resume", "r", "more"]);
    await w.helix(["chat"], { input: "go\n" });
    for (const [maxCost, exit] of [[50, 0], ["none", 0], [40, 3]]) {
      w.model(spends(15, 3), { ...WIDE, config: { maxCost } });
      await w.helix(["run", "go"], { exit });
    }
  });

  scenario("is not a client's to lift or raise, but its server's", async (w) => {
    makeRepos(w, ["a"]);
    w.model(spends(15, 3), WIDE);
    const server = await serve(w);
    for (const caps of [{}, { maxCost: "none" }, { maxCost: 1000 }, { maxTokens: 1e12 }]) {
      const { run, error } = await server.post("/v1/runs?wait=true", { task: "go", workdir: "app", ...caps });
      expect(error.code).toBe("max_cost");
      expect((await server.post(`/v1/runs/${run}/resume?wait=true`, { maxCost: "none" })).error.code).toBe("max_cost");
    }
    const { report } = await server.fleet("run", { task: "go", repos: ["src/a"], maxCost: "none" });
    expect(fates(report)).toEqual({
      a: "max_cost",
    });
    for (const [cap, status] of [["none", "completed"], ["25", "limit"]]) {
      const other = await serve(w, ["--max-cost", cap]);
      expect((await other.post("/v1/runs?wait=true", { task: "go", workdir: "app", maxCost: "none" })).status).toBe(
        status,
      );
    }
  });

  scenario("stops one job and not the others, until the fleet has a cap of its own", async (w) => {
    makeRepos(w, ["dear", "plain"]);
    w.model((request) => request.system.includes("This is dear") ? spends(15, 3)(request) : "done", WIDE);
    const report = await runFleet(w, { concurrency: 1 }, { exit: 3 });
    expect(fates(report)).toEqual({ dear: "max_cost", plain: "unchanged" });
    await w.helix(commandIn(report.jobs[0].error));
  });

  scenario("stops a fleet, unless its file says none", async (w) => {
    makeRepos(w, ["a", "b"]);
    const model = w.model(spends(110, 1), { ...WIDE, config: { maxCost: 1000 } });
    expect(fates(await runFleet(w, { concurrency: 1 }, { exit: 3 }))).toEqual({ a: "max_cost", b: "max_cost" });
    expect(model.requests).toHaveLength(1);
    await resume(w, ["--max-cost", "none"]);
    await w.helix(["fleet", "clean", "f", "--force"]);
    await runFleet(w, { maxCost: "none" });
  });
});

for (const [unit, model, code] of [["dollars", WIDE, "max_cost"], ["tokens", UNPRICED, "max_tokens"]]) {
  queueScenarios("the default budget")(
    `on a queue, a fleet's default in ${unit} holds until it is lifted`,
    async (w) => {
      const cluster = await startCluster(w, ["a", "b"]);
      const { requests } = w.model(spends(260, 1), model);
      cluster.worker("one", ["--concurrency", "1"]);
      expect(Object.values(fates(await cluster.report(cluster.submit(), 3)))).toEqual([code, code]);
      expect(requests).toHaveLength(1);
      expect(JSON.stringify(requests[0].body)).not.toMatch(/max_(completion_)?tokens/);
      await cluster.report(cluster.resume(["--max-cost", "none"]));
    },
  );
}
