import { describe, expect } from "bun:test";
import { call, scenario, script } from "../support/world.ts";

const RUN = ["run", "go", "--id", "top", "--json"];
const SCHEMA = { type: "object", properties: { n: { type: ["integer", "string"] } }, required: ["n"] };
const WITH_SCHEMA = [...RUN, "--output-schema", "schema.json"];

// Side by side, since these spend their time waiting.
describe.concurrent("judging the work", () => {
  scenario("--verify sends its output back, and passes once the work is mended", async (w) => {
    const model = w.model(script("done", call("write_file", { path: "fixed", content: "" }), "mended"));
    const outcome = (await w.helix([...RUN, "--verify", "test -f fixed || { echo LEFT-$((1+1)); false; }"])).json();
    expect(outcome.text).toBe("mended");
    expect(model.requests[1].last).toContain("LEFT-2");
  });

  scenario("the third failure ends the run, and a better check needs no model call", async (w) => {
    const model = w.model();
    expect((await w.helix([...RUN, "--verify", "false"], { exit: 1 })).json().error.code).toBe("verify_failed");
    await w.helix(["resume", "top", "--verify", "true"]);
    expect(model.requests).toHaveLength(3);
  });

  scenario("--timeout ends a check that hangs", async (w) => {
    w.model();
    const outcome = (await w.helix([...RUN, "--verify", "sleep 60", "--timeout", "1s"], { exit: 3 })).json();
    expect(outcome.error.code).toBe("timeout");
  });

  scenario("an answer is JSON, fenced or not", async (w) => {
    w.write({ "app/schema.json": SCHEMA });
    const answers = [
      [' {"n": 1}\n', 1],
      ['Here:\r\n```JSON\r\n{"n": 2}\r\n```\r\nDone.', 2],
      ['```{"n": 3}```', 3],
      ['~~~json\n{"n": 4}\n~~~', 4],
      ['I ran\n```sh\nmake\n```\nand got\n```json\n{"n": 5}\n```', 5],
      ['````json\n{"n": "```a```"}\n````', "```a```"],
    ];
    for (const [answer, n] of answers) {
      w.model(answer);
      expect((await w.helix(["run", "go", "--json", "--output-schema", "schema.json"])).json().output).toEqual({ n });
    }
  });

  scenario("a mismatch goes back, the third ends the run, and nothing is verified before it fits", async (w) => {
    w.write({ "app/schema.json": SCHEMA });
    const model = w.model(script('{"n": true}', '```\n{"n": 1}\n```\nor\n```\n{"n": 2}\n```', "null"));
    const outcome = (await w.helix([...WITH_SCHEMA, "--verify", "touch verified"], { exit: 1 })).json();
    expect([outcome.error.code, outcome.output, w.exists("app/verified")]).toEqual([
      "invalid_output",
      undefined,
      false,
    ]);
    expect(model.requests[1].last).toContain("#/n");
  });

  scenario("a broken schema is found before any model call", async (w) => {
    const model = w.model();
    for (const schema of [{ type: "text" }, { $ref: "#/nowhere" }, { pattern: "(" }]) {
      w.write({ "app/schema.json": schema });
      await w.helix(WITH_SCHEMA, { exit: 2 });
    }
    expect(model.requests).toEqual([]);
  });

  scenario("an answer that the token cap cuts is never a success", async (w) => {
    w.model({ text: "The first ha", finish: "length" });
    expect((await w.helix(RUN, { exit: 1 })).json().error.code).toBe("truncated");
  });

  const REPEATED = {
    "a command": call("bash", { command: "echo pid $((RANDOM+1000)); false" }),
    "a command with long output": call("bash", { command: "seq 20000; false" }),
    "an edit that mentions waiting": call("edit_file", { path: "none", old_string: "wait", new_string: "sleep" }),
  };

  for (const [what, reply] of Object.entries(REPEATED)) {
    scenario(`a model that repeats ${what} is told once, and then stopped`, async (w) => {
      const model = w.model(reply);
      expect((await w.helix(RUN, { exit: 1 })).json().error.code).toBe("repeating");
      const told = model.requests.map(({ last }) => last.includes("You have repeated"));
      expect(told).toEqual([false, false, false, true, false, false]);
    });
  }

  scenario("a model that waits for a job is left alone", async (w) => {
    const job = call("bash", { command: "sleep 60", background: true });
    const waits = [
      Array(8).fill(call("bash", { command: "true\nsleep 0; test -f ready" })),
      [job, ...Array(8).fill(call("read_file", { path: "ready" }))],
    ];
    for (const replies of waits) expect((await w.play(replies)).text).not.toContain("You have repeated");
  });
});

for (const HELIX_LAUNCHER of ["native", "portable"]) {
  scenario(`the ${HELIX_LAUNCHER} launcher tells a command that leaves a job from one that does not`, async (w) => {
    const checks = Array(4).fill(call("bash", { command: "test -f ready" }));
    const isWarned = async (command) => {
      const { text } = await w.play([call("bash", { command }), ...checks], [], {
        env: { HELIX_LAUNCHER, HELIX_SANDBOX: "auto" },
      });
      return text.includes("You have repeated");
    };
    expect(await isWarned("sleep 60 &")).toBe(false);
    expect(await isWarned("true")).toBe(true);
  });
}
