import { expect } from "bun:test";
import { encode } from "gpt-tokenizer/encoding/o200k_base";
import { byTask, call, calls, eventually, httpError, never, scenario } from "../support/world.ts";

const spawn = (task, more) => ["spawn_agent", { task, ...more }];
const write = (path) => call("write_file", { path, content: "x" });
const requestsOf = (model, task) => model.requests.filter((request) => request.task.includes(task));
const childIn = (request) => /sub-agent (\S+?)\.? /i.exec(request.results[0])[1];
const statuses = (events) => events.filter(({ type }) => type === "run.finished").map(({ data }) => data.status);

for (const [agent, most] of [["prime", 1100], ["orchestrator", 2200]]) {
  scenario(`${agent}'s prompt, with its tools as sent, is at most ${most} tokens`, async (w) => {
    for (const api of ["chat", "responses", "messages"]) {
      const model = w.model("done", { api });
      await w.helix(["run", "go", "--agent", agent]);
      const [{ system, body }] = model.requests;
      expect(encode(system + JSON.stringify(body.tools)).length).toBeLessThanOrEqual(most);
    }
  });
}

scenario("a child's failure reaches its parent, and stops no sibling", async (w) => {
  const model = w.model(byTask({
    PARENT: [calls(spawn("BROKEN"), spawn("SOUND")), "done"],
    BROKEN: httpError(400, "NO-SUCH-THING"),
    SOUND: [write("made"), "SOUND-DONE"],
  }));
  const outcome = (await w.helix(["run", "PARENT", "--json"])).json();
  const [broken, sound] = model.requests.at(-1).results;
  expect(broken).toMatch(/failed.*NO-SUCH-THING/);
  expect(sound).toMatch(/completed\nSOUND-DONE/);
  expect(outcome.usage.inputTokens).toBe(400);
});

scenario("an unknown project, agent or folder is an error that lists the choices", async (w) => {
  await w.helix(["project", "add", "red", w.repo("red")]);
  w.repo("stranger");
  const asked = [{ project: "rde" }, { project: "../stranger" }, { agent: "explorer" }, { isolated: true }];
  const { results } = await w.play([calls(...asked.map((more) => spawn("CHILD", more)))]);
  expect(results[0]).toContain("one of: red");
  expect(results[1]).toContain("outside your boundary");
  expect(results[2]).toContain("reviewer");
  expect(results[3]).toContain("needs a git repository");
});

scenario("check_agents sees a child that the same reply spawned", async (w) => {
  w.repo("app");
  const model = w.model(byTask({
    PARENT: [calls(spawn("CHILD", { background: true, isolated: true }), ["check_agents", { wait: true }]), "done"],
    CHILD: "CHILD-DONE",
  }));
  await w.helix(["run", "PARENT"]);
  expect(requestsOf(model, "PARENT").map(({ results }) => results[1])).toEqual([
    undefined,
    expect.stringContaining("CHILD-DONE"),
  ]);
});

scenario("a parent that answers early is handed its children's results", async (w) => {
  const model = w.model(byTask({
    PARENT: [calls(spawn("CHILD", { background: true })), "early", "final"],
    CHILD: () => eventually(() => requestsOf(model, "PARENT").length === 2 && "CHILD-DONE"),
  }));
  expect((await w.helix(["run", "PARENT"])).out).toBe("final\n");
  expect(model.requests.at(-1).last).toContain("CHILD-DONE");
});

scenario("a child reads a message between steps, and cancelling an ended child gives its outcome", async (w) => {
  const model = w.model(byTask({
    PARENT: [
      calls(spawn("CHILD", { background: true })),
      (request) => call("steer_agent", { agent: childIn(request), message: "TURN-LEFT" }),
      call("check_agents", { wait: true }),
      (request) => call("steer_agent", { agent: childIn(request), cancel: true }),
      (request) => call("steer_agent", { agent: childIn(request), message: "TOO-LATE" }),
      "done",
    ],
    CHILD: async ({ text }) => {
      await eventually(() => requestsOf(model, "PARENT").length > 2);
      return text.includes("TURN-LEFT") ? "TURNED" : "STRAIGHT";
    },
  }));
  await w.helix(["run", "PARENT"]);
  const { results } = model.requests.at(-1);
  expect(results.slice(2)).toEqual(["TURNED", "TURNED", "has ended"].map((text) => expect.stringContaining(text)));
});

scenario("cancelling a child cancels those below it, and the parent completes", async (w) => {
  const model = w.model(byTask({
    PARENT: [calls(spawn("MIDDLE", { agent: "orchestrator", background: true })), async (request) => {
      await eventually(() => requestsOf(model, "LEAF").length);
      return call("steer_agent", { agent: childIn(request), cancel: true });
    }, "done"],
    MIDDLE: calls(spawn("LEAF")),
    LEAF: never(),
  }));
  const events = (await w.helix(["run", "PARENT", "--events"])).events();
  expect(statuses(events)).toEqual(["cancelled", "cancelled", "completed"]);
});

scenario("an agent that waits for its children still reads a message", async (w) => {
  const model = w.model(byTask({
    PARENT: [calls(spawn("MIDDLE", { agent: "orchestrator", background: true })), async (request) => {
      await eventually(() => w.read(`home/.helix/runs/${childIn(request)}/events.jsonl`).includes('"early"'));
      return call("steer_agent", { agent: childIn(request), message: "Drop it" });
    }, "done"],
    MIDDLE: [
      calls(spawn("LEAF", { background: true })),
      "early",
      (request) => call("steer_agent", { agent: childIn(request), cancel: true }),
      "DROPPED",
    ],
    LEAF: never(),
  }));
  await w.helix(["run", "PARENT"]);
  expect(model.requests.at(-1).text).toContain("DROPPED");
});

scenario("one seat serves a whole tree, even when a parent polls", async (w) => {
  const middle = spawn("MIDDLE", { agent: "orchestrator" });
  const model = w.model(byTask({
    PARENT: [calls(middle, middle), "done"],
    MIDDLE: [
      calls(spawn("LEAF", { background: true }), spawn("LEAF", { background: true })),
      ({ text }) => text.includes("LEAF-DONE") ? "done" : call("check_agents"),
    ],
    LEAF: "LEAF-DONE",
  }));
  const events = (await w.helix(["run", "PARENT", "--events", "--concurrency", "1", "--max-steps", "5"])).events();
  expect(statuses(events)).toEqual(Array(7).fill("completed"));
  expect(model.mostOpen).toBe(1);
});

scenario("depth and count cap a model that always spawns", async (w) => {
  const again = spawn("again", { agent: "orchestrator" });
  w.model((request) => request.step ? "done" : calls(again, again));
  const started = async (...flags) => statuses((await w.helix(["run", "again", "--events", ...flags])).events()).length;
  expect(await started()).toBe(7);
  expect(await started("--max-depth", "0")).toBe(1);
  expect(await started("--max-depth", "9", "--max-agents", "5", "--concurrency", "1")).toBe(6);
});

scenario("300 children all have a request open when the provider allows", async (w) => {
  const all = Promise.withResolvers();
  const model = w.model(
    byTask({
      PARENT: [calls(...Array(300).fill(spawn("CHILD"))), "done"],
      CHILD: () => (model.requests.length > 300 && all.resolve("done"), all.promise),
    }),
    { provider: { maxConcurrent: 300 } },
  );
  await w.helix(["run", "PARENT", "--concurrency", "300", "--max-agents", "300"]);
  expect(model.mostOpen).toBe(300);
});

scenario("an isolated child's work comes back as a branch, even when the child fails", async (w) => {
  w.repo("app");
  const model = w.model(byTask({
    PARENT: [calls(...["SOUND", "BROKEN", "IDLE"].map((task) => spawn(task, { isolated: true }))), "done"],
    SOUND: [call("bash", { command: "touch one && git add one && git commit -qm One && touch two" }), "done"],
    BROKEN: [write("half"), httpError(400)],
    IDLE: "done",
  }));
  await w.helix(["run", "PARENT"]);
  const [sound, broken, idle] = model.requests.at(-1).results.map((text) => /branch (\S+)\./.exec(text)?.[1]);
  expect(w.git("app", "diff", "--name-only", "main", sound)).toBe("one\ntwo");
  expect(w.git("app", "diff", "--name-only", "main", broken)).toBe("half");
  expect(idle).toBeUndefined();
  expect(w.git("app", "status", "--short")).toBe("");
});

scenario("a child that fails for good still has its own children's work delivered", async (w) => {
  w.repo("app");
  const model = w.model(byTask({
    PARENT: [calls(spawn("MIDDLE", { agent: "orchestrator" })), "done"],
    MIDDLE: [
      calls(spawn("LEAF", { isolated: true, background: true })),
      () => eventually(() => requestsOf(model, "LEAF").length === 2 && httpError(400)),
    ],
    LEAF: [write("half"), never()],
  }));
  await w.helix(["run", "PARENT"]);
  expect(w.git("app", "log", "--branches", "--not", "main", "--format=", "--name-only")).toBe("half");
});

scenario("a project's agent can be sent to a clone or a project that does not define it", async (w) => {
  w.repo("app");
  w.write({ "app/.claude/agents/audit.md": "---\ntools: Read, Grep\nmodel: lab/small\n---\nAUDIT-ROLE" });
  await w.helix(["project", "add", "red", w.repo("red")]);
  const audits = [{ isolated: true }, { project: "red" }].map((where) => spawn("CHILD", { agent: "audit", ...where }));
  const model = w.model(byTask({ PARENT: [calls(...audits), "done"], CHILD: "done" }));
  await w.helix(["run", "PARENT"]);
  const seen = requestsOf(model, "CHILD").map(({ system, tools, body }) => [system, tools, body.model]);
  expect(seen).toEqual(Array(2).fill([expect.stringContaining("AUDIT-ROLE"), ["read_file", "grep"], "small"]));
});

scenario("a parent cannot activate a skill that only the user may", async (w) => {
  w.repo("app", { ".claude/skills/ship/SKILL.md": "---\ndisable-model-invocation: true\n---\nSHIP-STEPS" });
  const model = w.model(byTask({ PARENT: [calls(spawn("/ship CHILD")), "done"], CHILD: "done" }));
  await w.helix(["run", "/ship PARENT"]);
  expect(model.requests.map(({ text }) => text.includes("SHIP-STEPS"))).toEqual([true, false, true]);
});

scenario("a link put above a child's root does not carry its commands elsewhere", async (w) => {
  w.write({ "app/packages/web/file": "", "other/web/file": "" });
  const model = w.model(byTask({
    PARENT: [
      calls(spawn("CHILD", { project: "packages/web", background: true })),
      call("bash", { command: "mv packages old && ln -s ../other packages" }),
      "done",
    ],
    CHILD: [
      () => eventually(() => requestsOf(model, "PARENT").length > 2 && call("bash", { command: "touch stray" })),
      "done",
    ],
  }));
  await w.helix(["run", "PARENT"]);
  expect(w.exists("other/web/stray")).toBe(false);
});
