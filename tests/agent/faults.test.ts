// A server that misbehaves at random. The world fails a test on any request that a hosted provider would refuse.
import { describe, expect } from "bun:test";
import { call, calls, fault, httpError, scenario, seeded } from "../support/world.ts";

const NOW = { headers: { "retry-after": "0" } };
const FAULTS = [
  ...["cut", "stall", "reset", "error-in-200", "no-end-marker"].map(fault),
  ...[408, 429, 500, 503].map((status) => httpError(status, "Try later", NOW)),
  httpError(401),
  httpError(400, "prompt is too long: maximum context length exceeded", { code: "context_length_exceeded" }),
  "",
  " \n",
  { reasoning: "Only a thought" },
  { text: "PARTIAL", finish: "length" },
  { ...call("write_file", '{"path": "broken", "content": "PART'), finish: "length" },
  { ...call("write_file", { path: "broken", content: "x" }), fault: "no-end-marker" },
  call("no.such tool"),
  call("bash", "[]"),
  call("read_file", { path: 7 }),
];
const WORK = [
  { ...call("read_file", { path: "emoji" }), reasoning: "Look first" },
  { ...calls(["glob", { pattern: "*" }], ["bash", { command: "cat emoji; false" }]), text: " ", usage: null },
  calls(["spawn_agent", { task: "CHILD" }], ["spawn_agent", { task: "CHILD", background: true }]),
];

// Side by side, since these spend their time waiting.
describe.concurrent("a server that misbehaves", () => {
  for (const api of ["chat", "responses", "messages"]) {
    scenario(`every run ends, and exit 0 comes only with a whole answer (${api})`, async (w) => {
      w.write({ "app/emoji": `a${"😀".repeat(20_000)}` });
      // Each agent draws from its own sequence, so the order in which requests arrive matters little.
      const sequences = new Map();
      w.model(({ task, tools, body }) => {
        if (!tools.length) return "A summary";
        const key = `${api} ${body.model} ${task.slice(0, 5)}`;
        const random = sequences.getOrInsertComputed(key, seeded);
        if (random.chance(0.35)) return random.pick(FAULTS);
        return random.chance(0.65) ? random.pick(WORK) : "WHOLE";
      }, { api, provider: { maxRetries: 2, stallSeconds: 1 } });

      const codes = await Promise.all(Array.from({ length: 10 }, async (_, seed) => {
        const flags = ["--model", `lab/seed-${seed}`, "--max-steps", "8", "--max-agents", "2", "--events"];
        const { code, events, err } = await w.start(["run", "PARENT", "--id", `seed-${seed}`, ...flags]).done;
        const last = events().at(-1);
        expect([last.type, last.run], err).toEqual(["run.finished", `seed-${seed}`]);
        expect(code).toBe({ completed: 0, failed: 1, limit: 3 }[last.data.status]);
        for (const { data } of events().filter(({ type }) => type === "run.finished")) {
          expect(data.error?.code).not.toBe("internal");
          if (data.status === "completed") expect(data.text).toBe("WHOLE");
        }
        // Whatever it met, the history that it left must still be one that a provider accepts.
        await w.start(["resume", `seed-${seed}`, "Go on", "--max-steps", "1"]).done;
        return code;
      }));
      expect(codes).toContain(0);
      expect(w.exists("app/broken")).toBe(false);
    });
  }
});
