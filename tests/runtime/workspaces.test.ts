import { expect } from "bun:test";
import { join } from "node:path";
import { byTask, call, calls, HELIX, scenario, script } from "../support/world.ts";

const AUTO = ["--project", "auto"];
const switchTo = (project) => ["switch_project", { project }];
const write = (path) => ["write_file", { path, content: "x" }];
const touch = (path) => ["bash", { command: `touch ${path}` }];
const listed = async (w) => (await w.helix(["project", "list", "--json"])).json().projects;

scenario("concurrent writers lose no project, and one name goes to one of them", async (w) => {
  const names = Array.from({ length: 10 }, (_, at) => `p${at}`);
  for (const name of names) w.write({ [`${name}/file`]: "" });
  const add = (name, folder) => w.start(["project", "add", name, w.path(folder)]).done;
  const [own, contested] = await Promise.all([
    Promise.all(names.map((name) => add(name, name))),
    Promise.all(names.map((name) => add("wanted", name))),
  ]);
  expect(own.map(({ code }) => code)).toEqual(Array(10).fill(0));
  expect(contested.map(({ code }) => code).sort()).toEqual([0, ...Array(9).fill(2)]);
  const winner = names[contested.findIndex(({ code }) => code === 0)];
  expect((await listed(w)).map(({ path }) => path)).toEqual([...names, winner].map((name) => w.path(name)));
  await Promise.all(names.map((name) => w.helix(["project", "remove", name])));
  expect((await listed(w)).map(({ name }) => name)).toEqual(["wanted"]);
});

scenario("the registry refuses bad names and paths, and one damaged record hides no other", async (w) => {
  for (const args of [["auto", "."], ["a/b", "."], ["ok", "missing"]]) {
    await w.helix(["project", "add", ...args], { exit: 2 });
  }
  await w.helix(["project", "add", "sound", "."]);
  w.write({ "home/.helix/projects/broken.json": "{}" });
  w.model();
  expect((await listed(w)).map(({ name }) => name)).toEqual(["sound"]);
  expect((await w.helix(["run", "go", "--project", "broken"], { exit: 2 })).err).toContain("damaged");
  await w.helix(["project", "remove", "broken"]);
});

scenario("a URL is cloned on first use, once for all the children sent there", async (w) => {
  await w.helix(["project", "add", "far", `file://${w.repo("origin")}`]);
  expect((await listed(w))[0].checkedOut).toBe(false);
  const names = [..."abcdef"];
  w.model(byTask({
    PARENT: [calls(...names.map((name) => ["spawn_agent", { task: `CHILD-${name}`, project: "far" }])), "done"],
    CHILD: [({ task }) => calls(write(task)), "done"],
  }));
  await w.helix(["run", "PARENT"]);
  const [{ path }] = await listed(w);
  expect(names.filter((name) => w.exists(join(path, `CHILD-${name}`)))).toEqual(names);
  expect(w.git("origin", "status", "--short")).toBe("");
});

scenario("only auto mode can move, and scratch starts empty", async (w) => {
  await w.helix(["project", "add", "app", w.repo("app")]);
  for (const flags of [[], ["--project", "app"], ["--scratch"], AUTO]) {
    const { tools, results } = await w.play([call("bash", { command: "ls" })], flags);
    expect(tools.includes("switch_project")).toBe(flags === AUTO);
    expect(results[0].includes("README.md")).toBe(flags[0] !== "--scratch");
  }
});

scenario("a switch takes the old project's nested rules and skills away", async (w) => {
  w.repo("app", { "sub/AGENTS.md": "NESTED-RULE", "sub/file": "", ".claude/skills/tidy/SKILL.md": "Tidy\nTIDY-STEPS" });
  await w.helix(["project", "add", "red", w.repo("red", { "AGENTS.md": "RED-RULE" })]);
  const model = w.model(script(call("read_file", { path: "sub/file" }), calls(switchTo("red")), "done"));
  await w.helix(["run", "go", "--skill", "tidy", ...AUTO]);
  const seen = model.requests.map(({ text }) => text.match(/NESTED-RULE|TIDY-STEPS|RED-RULE/g));
  expect(seen).toEqual([["TIDY-STEPS"], ["TIDY-STEPS", "NESTED-RULE"], ["RED-RULE"]]);
});

scenario("calls after a switch run in the new project, but no edit runs before its rules are read", async (w) => {
  await w.helix(["project", "add", "bare", w.repo("bare")]);
  await w.helix(["project", "add", "red", w.repo("red", { "AGENTS.md": "RED-RULE" })]);
  const { results } = await w.play([
    calls(write("before"), switchTo("bare"), write("after"), switchTo("red"), touch("touched"), write("early")),
    calls(write("late")),
  ], AUTO);
  const paths = ["app/before", "bare/after", "red/touched", "red/late", "red/early"];
  expect(paths.filter((path) => !w.exists(path))).toEqual(["red/early"]);
  expect(results[5]).toContain("make the call again");
});

scenario("calls after a failed switch do not run in the old project", async (w) => {
  const { results } = await w.play([calls(switchTo("nowhere"), touch("stray"), write("stray"))], AUTO);
  expect(results.slice(1)).toEqual(Array(2).fill(expect.stringContaining("Not run")));
  expect(w.exists("app/stray")).toBe(false);
});

scenario("the example keeps a group of children working in each of two repositories", async (w) => {
  const group = (project) => ["spawn_agent", { task: "LEAD", project, agent: "orchestrator" }];
  const workers = ["one", "two", "three"].map((name) => ["spawn_agent", { task: `WORK-${name}` }]);
  const together = Promise.withResolvers();
  let arrived = 0;
  w.model(byTask({
    "two repositories": [({ task }) => calls(...task.match(/example-[\w-]+/g).slice(0, 2).map(group)), "Both done"],
    LEAD: [calls(...workers), "done"],
    WORK: [async ({ task }) => {
      if (++arrived === 6) together.resolve();
      await together.promise;
      return calls(write(task));
    }, "done"],
  }));
  const example = join(import.meta.dir, "../../examples/two-repositories.sh");
  const { code, out, err } = await w.spawn(example, [w.repo("red"), w.repo("blue")], { env: { HELIX } }).done;
  expect([code, out], err).toEqual([0, "Both done\n"]);
  for (const repo of ["red", "blue"]) expect(w.git(repo, "status", "--short").split("\n")).toHaveLength(3);
  expect(await listed(w)).toEqual([]);
});
