import { expect } from "bun:test";
import { testServer, useServers } from "../support/mcp.ts";
import { eventsIn, serve } from "../support/server.ts";
import { byTask, call, eventually, isRunning, link, never, scenario, script } from "../support/world.ts";

scenario("only the token's holder, on this host and page, gets in", async (w) => {
  w.model();
  const token = "a-token-of-my-own-1";
  const api = await serve(w, ["--allow-host", "helix.test"], { env: { HELIX_API_TOKEN: token } });
  const status = async (headers, path = "/v1/runs") => (await api.send("GET", path, undefined, headers)).status;
  expect(await status({ authorization: "" })).toBe(401);
  expect(await status({ authorization: `Bearer ${token}x` }, "/v1/openapi.json")).toBe(401);
  for (const path of ["/health", "/", "/app.js"]) expect(await status({ authorization: "" }, path)).toBe(200);
  for (const headers of [{ host: "other.test" }, { origin: "http://127.0.0.1:1" }, { origin: "null" }]) {
    expect(await status(headers)).toBe(403);
  }
  for (const headers of [{ host: "helix.test" }, { origin: api.url }, { origin: "https://helix.test" }]) {
    expect(await status(headers)).toBe(200);
  }

  const asLink = { authorization: `Bearer ${/#code=(\S+)/.exec(api.process.err)[1]}` };
  expect([await status(asLink), (await api.post("/sign-in", "", asLink)).token]).toEqual([401, token]);
  expect(api.process.out + api.process.err).not.toContain(token);
  expect(w.exists("home/.helix/api-token")).toBe(false);
});

scenario("a bad request gets a 4xx that names the field, and starts nothing", async (w) => {
  const model = w.model();
  w.write({ "app/out": link("../home") });
  const api = await serve(w, ["--workdir", "app", "--deny", "Bash(curl *)"]);
  const cases = [
    ["/v1/runs", {}, 400, "task"],
    ["/v1/runs", "{", 400, "JSON"],
    ["/v1/runs", { task: "x", maxStep: 1 }, 400, '"maxSteps"'],
    ["/v1/runs", { task: "x", timeout: "soon" }, 400, "timeout"],
    ["/v1/runs", { task: "x", verify: "a\0" }, 400, "verify"],
    ["/v1/runs", { task: "x", outputSchema: { type: 7 } }, 400, "outputSchema"],
    ["/v1/runs", { task: "x", deny: ["Bash(x"] }, 400, "deny"],
    ["/v1/runs", { task: "x", id: ".." }, 400, "id"],
    ["/v1/runs", { task: "x", agent: "prim" }, 400, '"prime"'],
    ["/v1/runs", { task: "x", project: "none" }, 400, "project"],
    ["/v1/runs", { task: "x", workdir: "gone" }, 400, "workdir"],
    ["/v1/runs", { task: "x", workdir: "out" }, 403, "workdir"],
    ["/v1/runs", { task: "x", workdir: "a\0b" }, 400, "workdir"],
    ["/v1/runs", { task: "x", verify: "true", readOnly: true }, 403, "verify"],
    ["/v1/runs", { task: "x", verify: "curl x" }, 403, "verify"],
    ["/v1/runs", { task: "x".repeat(11 << 20) }, 413, "10 MiB"],
    ["/v1/runs/none/cancel", "", 404, "none"],
    ["/v1/runs/..%2Fconfig.json/resume", "", 400, "id"],
    ["/v1/fleets", { task: "x", repos: ["../*"] }, 403, "repos"],
    ["/v1/fleets", { task: "x", repos: [`file://${w.path("home")}`] }, 403, "repos"],
    ["/v1/fleets", { task: "x", repos: ["."], push: true }, 403, "--allow-push"],
    ["/v1/fleets", { task: "x", repos: ["."], publish: "true" }, 403, "publish"],
  ];
  for (const [path, body, http, named] of cases) {
    expect(await api.post(path, body)).toEqual({
      http,
      error: { code: expect.any(String), message: expect.stringContaining(named) },
    });
  }
  expect([model.requests.length, (await api.get("/v1/runs")).runs]).toEqual([0, []]);
});

scenario("a request narrows the server's tools and limits, and cannot widen them", async (w) => {
  const model = w.model(call("glob", { pattern: "*" }));
  const api = await serve(w, ["--tools", "glob,grep", "--max-steps", "3"]);
  const wide = await api.post("/v1/runs?wait=true", { task: "x", tools: ["glob", "bash"], maxSteps: 50 });
  expect([wide.status, wide.steps, model.requests[0].tools]).toEqual(["limit", 3, ["glob"]]);
  expect((await api.post("/v1/runs?wait=true", { task: "x", maxSteps: 1 })).steps).toBe(1);

  await w.helix(["run", "x", "--id", "wider", "--sandbox", "off", "--max-steps", "1"], { exit: 3 });
  expect((await api.post("/v1/runs/wider/resume?wait=true", { maxSteps: 50 })).steps).toBe(1 + 3);
  expect(model.requests.at(-1).tools).toEqual(["grep", "glob"]);
});

scenario("runs in one --add-dir stay apart, and each reads its context afresh", async (w) => {
  w.write({ "many/a/AGENTS.md": "OLD-RULE", "many/b/file": "" });
  const model = w.model(script(call("write_file", { path: "../b/stray", content: "" }), "done"));
  const api = await serve(w, ["--workdir", "app", "--add-dir", "many"]);
  const run = () => api.post("/v1/runs?wait=true", { task: "x", workdir: w.path("many/a") });
  await run();
  w.write({ "many/a/AGENTS.md": "NEW-RULE" });
  await run();
  expect(model.requests.at(-1).system).toContain("NEW-RULE");
  expect(w.exists("many/b/stray")).toBe(false);

  await w.helix(["project", "add", "a", w.path("many/a")]);
  expect((await api.get("/v1/projects")).projects).toMatchObject([{ name: "a" }]);
  expect((await api.get("/v1/context?project=a")).instructions).toMatchObject([{
    path: w.path("many/a/AGENTS.md"),
    status: "loaded",
  }]);
});

scenario("a run in an --add-dir that is part of a repository cannot write to the rest", async (w) => {
  w.repo("mono", { "docs/page": "" });
  w.model(script(...["inside", "../outside"].map((path) => call("write_file", { path, content: "" })), "done"));
  const api = await serve(w, ["--workdir", "app", "--add-dir", "mono/docs"]);
  await api.post("/v1/runs?wait=true", { task: "x", workdir: w.path("mono/docs") });
  expect([w.exists("mono/docs/inside"), w.exists("mono/outside")]).toEqual([true, false]);
});

scenario("a fleet's commands need the server's bash, whatever its own agents hold", async (w) => {
  w.repo("app");
  const model = w.model();
  const survey = { task: "x", repos: ["app"], when: "test -f README.md", readOnly: true };
  const api = await serve(w);
  await api.post("/v1/fleets", { ...survey, id: "survey" });
  await api.until("/v1/fleets/survey", "completed");

  const narrow = await serve(w, ["--read-only"]);
  const wide = { ...survey, readOnly: false, tools: ["bash", "grep"] };
  expect((await narrow.post("/v1/fleets", wide)).http).toBe(403);
  expect((await narrow.post("/v1/fleets/survey/resume", { setup: "true" })).http).toBe(403);
  await narrow.post("/v1/fleets", { ...wide, id: "wide", when: undefined });
  await narrow.until("/v1/fleets/wide", "completed");
  expect(model.requests.map(({ tools }) => tools.includes("bash"))).toEqual([false, false]);
});

scenario("messages that come at once all arrive, and of two resumes one wins", async (w) => {
  let answering = true;
  const model = w.model(() => answering ? "done" : never());
  const api = await serve(w);
  await api.post("/v1/runs?wait=true", { task: "x", id: "r", verify: "test -d ." });
  const texts = ["ONE", "TWO", "THREE", "FOUR"];
  const sent = await Promise.all(texts.map((text) => api.post("/v1/runs/r/messages?wait=true", { text })));
  expect(sent.map(({ status }) => status)).toEqual(texts.map(() => "completed"));
  for (const text of texts) expect(model.requests.at(-1).text).toContain(text);

  answering = false;
  await api.post("/v1/runs/r/messages", { text: "more" });
  await api.post("/v1/runs/r/cancel");
  const resumes = await Promise.all([1, 2].map(() => api.post("/v1/runs/r/resume")));
  expect(resumes.map(({ http }) => http).sort()).toEqual([202, 409]);
});

scenario("messages to a run that must queue keep their order, and outlive a crash", async (w) => {
  const model = w.model((request) => request.task.includes("HOLD") ? never() : "done");
  const before = await serve(w, ["--max-runs", "1"]);
  await before.post("/v1/runs?wait=true", { task: "x", id: "r" });
  await before.post("/v1/runs", { task: "HOLD" });
  for (const text of ["FIRST", "SECOND"]) await before.post("/v1/runs/r/messages", { text });
  before.process.kill("SIGKILL");
  await before.process.done;

  expect((await (await serve(w)).post("/v1/runs/r/resume?wait=true")).status).toBe("completed");
  expect(model.requests.at(-1).text).toMatch(/FIRST[^]*SECOND/);
});

scenario("a client that hangs up stops no run, and takes back no cancel", async (w) => {
  w.repo("app");
  const model = w.model(never());
  const api = await serve(w);
  const hangUp = async (path, body, arrived) => {
    const client = new AbortController();
    const headers = { authorization: `Bearer ${api.token}` };
    const sent = fetch(api.url + path, { method: "POST", headers, body, signal: client.signal });
    await Promise.race([sent, eventually(arrived)]);
    client.abort();
  };
  await hangUp("/v1/runs?wait=true", '{"task": "x", "id": "r"}', () => model.requests.length);

  const fleet = w.start(["fleet", "run", "--id", "f", "--task", "x", "--repo", "."]);
  await eventually(() => model.requests.length === 2);
  fleet.kill("SIGSTOP");
  await hangUp("/v1/fleets/f/cancel", "", () => w.exists("home/.helix/fleets/f/cancel"));
  expect((await api.get("/v1/runs/r")).status).toBe("running");
  fleet.kill("SIGCONT");
  await api.until("/v1/fleets/f", "cancelled");
});

scenario("a chunked body is read, up to the same limit", async (w) => {
  w.model();
  const api = await serve(w);
  const post = async (task) => {
    const body = ReadableStream.from(['{"task": "', task, '"}'].map((part) => Buffer.from(part)));
    const headers = { authorization: `Bearer ${api.token}` };
    return (await fetch(`${api.url}/v1/runs?wait=true`, { method: "POST", headers, body })).status;
  };
  expect([await post("x".repeat(11 << 20)), await post("x")]).toEqual([413, 200]);
});

scenario("a project's MCP server is shared by its runs, and stops with the last", async (w) => {
  const { command, args } = testServer();
  useServers(w, { t: { command: "sh", args: ["-c", 'echo $$ >> pids; exec "$0" "$@"', command, ...args] } });
  const model = w.model(never());
  const api = await serve(w, ["--workdir", "app"]);
  for (const id of ["a", "b"]) await api.post("/v1/runs", { task: "x", id });
  await eventually(() => model.requests.length === 2);
  const running = () => w.read("app/pids").trim().split("\n").map(isRunning);
  await api.post("/v1/runs/a/cancel");
  expect(running()).toEqual([true]);
  await api.post("/v1/runs/b/cancel");
  expect(running()).toEqual([false]);
});

scenario("an event stream is the log, live, and resumes anywhere", async (w) => {
  const listening = Promise.withResolvers();
  w.model(script(() => listening.promise.then(() => call("bash", { command: "seq 20000" })), "first", "second"));
  const api = await serve(w);
  await api.post("/v1/runs", { task: "x", id: "r" });
  const stream = await api.send("GET", "/v1/runs/r/events");
  listening.resolve();
  expect(eventsIn(await stream.text()).filter((event) => event.seq)).toEqual(w.log("r"));

  expect((await api.post("/v1/runs/r/messages?wait=true", { text: "more" })).text).toBe("second");
  for (const after of [0, 5, w.log("r").length]) {
    const rest = await api.send("GET", "/v1/runs/r/events", undefined, { "last-event-id": String(after) });
    expect(eventsIn(await rest.text())).toEqual(w.log("r").slice(after));
  }
  expect((await api.post("/v1/runs/r/resume")).http).toBe(409);
});

scenario("the queue is bounded, and a queued run can be steered or cancelled", async (w) => {
  w.model(byTask({ HOLD: never(), GO: (request) => request.last }));
  const api = await serve(w, ["--max-runs", "1", "--max-queued", "2"]);
  for (const [id, task] of [["a", "HOLD"], ["b", "GO"], ["c", "GO"]]) {
    expect((await api.post("/v1/runs", { id, task })).http).toBe(202);
  }
  expect((await api.post("/v1/runs", { task: "GO" })).http).toBe(429);
  expect([(await api.get("/v1/runs/a")).status, (await api.get("/v1/runs/b")).status]).toEqual(["running", "queued"]);
  await api.post("/v1/runs/b/messages", { text: "and this" });
  for (const id of ["c", "a"]) expect((await api.post(`/v1/runs/${id}/cancel`)).status).toBe("cancelled");
  await api.until("/v1/runs/b", "completed");
  expect((await api.get("/v1/runs/b")).text).toBe("and this");
  expect([(await api.post("/v1/runs/b/cancel")).http, (await api.post("/v1/runs", { id: "b", task: "GO" })).http])
    .toEqual([409, 409]);

  const first = await api.get("/v1/runs?limit=2");
  const second = await api.get(`/v1/runs?limit=2&cursor=${first.next}`);
  expect([[...first.runs, ...second.runs].map(({ run }) => run), second.next]).toEqual([["c", "b", "a"], null]);
});

scenario("a run from the command line is shown, followed and cancelled", async (w) => {
  const model = w.model(never());
  const api = await serve(w);
  const cli = w.start(["run", "x", "--id", "cli"]);
  await eventually(() => model.requests.length);
  const stream = await api.send("GET", "/v1/runs/cli/events");
  expect((await api.post("/v1/runs/cli/resume")).http).toBe(409);
  expect((await api.post("/v1/runs/cli/cancel")).status).toBe("cancelled");
  expect(eventsIn(await stream.text())).toEqual(w.log("cli"));
  expect((await cli.done).code).toBe(1);
});

scenario("SIGTERM leaves runs and fleets resumable, and a restart resumes nothing", async (w) => {
  w.repo("app");
  let stopped = false;
  const model = w.model(
    script(call("bash", { command: "echo x >> made; sleep 100 & echo $!" }), () => stopped ? "done" : never()),
  );
  const before = await serve(w);
  await before.post("/v1/runs", { task: "x", id: "r", workdir: "app" });
  await before.post("/v1/fleets", { task: "x", id: "f", repos: ["app"], branch: "b" });
  await eventually(() => model.requests.length === 4);
  before.process.kill("SIGTERM");
  expect((await before.process.done).code).toBe(143);
  expect(model.requests.flatMap((request) => request.results).map(isRunning)).toEqual([false, false]);

  stopped = true;
  const api = await serve(w);
  expect([(await api.get("/v1/fleets")).fleets[0].status, model.requests.length]).toEqual(["cancelled", 4]);
  expect((await api.post("/v1/runs/r/resume?wait=true")).text).toBe("done");
  expect((await api.post("/v1/fleets/f/resume")).http).toBe(202);
  expect(eventsIn(await (await api.send("GET", "/v1/fleets/f/events")).text()).at(-1).data.status).toBe("completed");
  expect([w.read("app/made"), w.git("app", "show", "b:made")]).toEqual(["x\n", "x"]);
  expect((await api.get("/v1/fleets/f/diff?job=app")).diff).toContain("+x");
});

scenario("runs are found by text and status, and one that has not ended shows its spend", async (w) => {
  const model = w.model(byTask({ HOLD: [call("glob", { pattern: "*" }), never()], GO: "done" }));
  const api = await serve(w);
  await api.post("/v1/runs?wait=true", { id: "logger-1", task: "GO" });
  await api.post("/v1/runs?wait=true", { id: "b", task: `GO ${"on ".repeat(200)}to the new\nLogger`, verify: "false" });
  const before = model.requests.length;
  await api.post("/v1/runs", { id: "c", task: "HOLD" });
  await eventually(() => model.requests.length === before + 2);
  const found = async (query) => (await api.get(`/v1/runs?${query}`)).runs.map(({ run }) => run);
  const queries = ["q=LOGGER", "q=new+logger", "q=logger&status=completed&limit=1", "status=running", "q=none"];
  expect(await Promise.all(queries.map(found))).toEqual([["b", "logger-1"], ["b"], ["logger-1"], ["c"], []]);
  expect((await api.get("/v1/runs?status=done")).error.message).toContain("status");
  expect((await api.get("/v1/runs")).runs[0]).toMatchObject({ run: "c", steps: 1, usage: { costUsd: 0.00015 } });
  expect((await api.post("/v1/runs/b/resume?wait=true", { verify: "true" })).status).toBe("completed");
});

scenario("the list follows what the command line does to runs that it has shown", async (w) => {
  w.model();
  const api = await serve(w);
  const rows = async (query = "") =>
    (await api.get(`/v1/runs?${query}`)).runs.map(({ run, task, status }) => `${run} ${task} ${status}`);
  await w.helix(["run", "OLD", "--id", "a", "--verify", "false"], { exit: 1 });
  expect(await rows("q=old")).toEqual(["a OLD failed"]);
  await w.helix(["resume", "a", "--verify", "true"]);
  expect(await rows()).toEqual(["a OLD completed"]);

  await w.helix(["runs", "prune", "--older-than", "0s"]);
  await w.helix(["run", "OTHER", "--id", "b"]);
  await w.helix(["run", "NEW", "--id", "a"]);
  expect([await rows(), await rows("q=old")]).toEqual([["a NEW completed", "b OTHER completed"], []]);
});
