// Many agents of one process under one provider's rate limit.
import { describe, expect, setSystemTime, test } from "bun:test";
import { Retries } from "../../lib/agent/retries.ts";
import { ModelError } from "../../lib/core/model.ts";
import { byTask, call, calls, eventually, httpError, said, scenario } from "../support/world.ts";

const RUN = ["run", "PARENT", "--json", "--concurrency", "12"];
const children = (count) => calls(...Array(count).fill(["spawn_agent", { task: "CHILD" }]));
const slowDown = (ms) => httpError(429, "Slow down", { headers: { "retry-after-ms": String(ms) } });
const completed = (model) => model.requests.at(-1).results.filter((result) => result.includes("completed")).length;

describe.concurrent("rate limits", () => {
  scenario("one agent's Retry-After holds back the others", async (w) => {
    const arrivals = [];
    const model = w.model(
      byTask({
        PARENT: [children(4), "done"],
        CHILD: () => arrivals.push(performance.now()) === 1 ? slowDown(1000) : "done",
      }),
      { provider: { maxConcurrent: 1 } },
    );
    await w.helix(RUN);
    expect(completed(model)).toBe(4);
    expect(arrivals[1] - arrivals[0]).toBeGreaterThanOrEqual(1000);
  });

  scenario("an agent that meets another's long pause says so", async (w) => {
    const refused = Promise.withResolvers();
    const afterRefusal = () => refused.promise.then(() => Bun.sleep(500)).then(() => call("glob", { pattern: "*" }));
    const bothOpen = () => eventually(() => model.requests.length === 3);
    const model = w.model(byTask({
      PARENT: calls(["spawn_agent", { task: "REFUSED" }], ["spawn_agent", { task: "OTHER" }]),
      REFUSED: () => bothOpen().then(() => (refused.resolve(), slowDown(600_000))),
      OTHER: afterRefusal,
    }));
    const run = w.start(["run", "PARENT"]);
    await said(run, "lab asked for a pause in all requests");
    await said(run, "retrying in 10m 0s: lab answered 429: Slow down");
  });

  scenario("429s use up no retries while other requests get replies, however slow", async (w) => {
    let isBusy = false;
    const oneAtATime = async () => {
      if (isBusy) return slowDown(10);
      isBusy = true;
      await Bun.sleep(300);
      isBusy = false;
      return "done";
    };
    const model = w.model(byTask({ PARENT: [children(8), "done"], CHILD: oneAtATime }), {
      provider: { maxRetries: 0 },
    });
    await w.helix(RUN);
    expect(completed(model)).toBe(8);
  });

  scenario("when no request gets a reply, 429s end at maxRetries", async (w) => {
    const model = w.model(byTask({ PARENT: [children(4), "done"], CHILD: slowDown(10) }), {
      provider: { maxRetries: 2 },
    });
    await w.helix(RUN);
    expect(model.requests.filter(({ task }) => task === "CHILD")).toHaveLength(4 * 3);
  });

  scenario("a Retry-After of hours fails its own request at once, and pauses no other", async (w) => {
    const model = w.model(byTask({ PARENT: [children(1), "done"], CHILD: slowDown(7_200_000) }));
    expect((await w.helix(RUN)).json().text).toBe("done");
    expect(model.requests).toHaveLength(3);
  });
});

test("a request that is refused for an hour while others get replies uses up its retries", async () => {
  const gate = { successes: 0 };
  const retries = new Retries({ model: { gate, maxRetries: 0 }, signal: new AbortController().signal, announce() {} });
  const refuse = () => (gate.successes++, retries.afterError(new ModelError("rate_limited", "Slow down", 0)));
  await refuse();
  setSystemTime(Date.now() + 61 * 60_000);
  await expect(refuse().finally(() => setSystemTime())).rejects.toThrow("Slow down");
});
