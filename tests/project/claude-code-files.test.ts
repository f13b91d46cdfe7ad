import { expect } from "bun:test";
import { byTask, call, calls, scenario } from "../support/world.ts";

const SETTINGS = ".claude/settings.json";
const agent = (name, fields = "") => ({
  [`.claude/agents/${name}.md`]: `---\ndescription: Helps\n${fields}\n---\nWork.`,
});
const skill = (name, body, fields = "") => ({
  [`.claude/skills/${name}/SKILL.md`]: `---\ndescription: A\n${fields}\n---\n${body}`,
});
const warnings = async (w) => (await w.helix(["context", "--json", "--check"])).json().warnings;

scenario("a deny rule on a lone folder holds at any depth, and one with a leading path is anchored", async (w) => {
  const paths = ["a/secrets/x", "keys/x", "a/keys/x", "certs/x", "a/certs/x"];
  w.repo("app", Object.fromEntries(paths.map((path) => [path, "x"])));
  const flags = ["Read(secrets/**)", "Read(/keys/**)", "Read(./certs/**)"].flatMap((rule) => ["--deny", rule]);
  expect((await w.play([call("glob", { pattern: "x" })], flags)).last).toBe("a/certs/x\na/keys/x");
});

scenario("a denied skill or agent is neither listed nor reachable", async (w) => {
  const deny = ["Skill(ship *)", "Task(Explore)"];
  w.repo("app", {
    [SETTINGS]: { permissions: { deny } },
    ...skill("ship", "SHIP-BODY"),
    ...skill("lint", "LINT-BODY"),
  });
  const model = w.model(byTask({
    PARENT: [
      calls(["activate_skill", { name: "ship" }], ["spawn_agent", { task: "x", agent: "explore" }], ["spawn_agent", {
        task: "/ship CHILD",
      }]),
      "done",
    ],
    CHILD: "done",
  }));
  await w.helix(["run", "PARENT"]);
  expect(model.requests.at(-1).results.slice(0, 2)).toEqual(deny.map((rule) => expect.stringContaining(rule)));
  expect(JSON.stringify(model.requests.map(({ body }) => body))).not.toMatch(/SHIP-BODY|- ship|- explore/);
  await w.helix(["run", "PARENT", "--skill", "ship"], { exit: 2 });
  await w.helix(["run", "PARENT", "--agent", "explore"], { exit: 2 });
});

scenario("an agent's tools and plan mode are read as Claude Code reads them", async (w) => {
  w.repo("app", {
    ...agent("plain"),
    ...agent("all", "tools: All tools"),
    ...agent("plan", "permissionMode: plan\ntools: '*'"),
  });
  const toolsOf = async (name) => (await w.play([], ["--agent", name])).tools;
  const all = await toolsOf("plain");
  expect(await toolsOf("all")).toEqual(all);
  expect(await toolsOf("plan")).toEqual(all.filter((tool) => !["write_file", "edit_file", "bash"].includes(tool)));
});

scenario("a restriction that does not hold gets a warning with its file and rule", async (w) => {
  const cases = [
    [agent("a", "tools: Bash(git diff:*), Edit(docs/*)"), /a\.md: the limits in Edit\(docs\/\*\) are/],
    [agent("b", "disallowedTools: Wirte"), /b\.md.*Wirte/],
    [agent("c", "maxTurns: 3\nhooks:\n  Stop:\n    - hooks: []"), /c\.md.*hooks or maxTurns/],
    [skill("d", "x", "hooks:\n  Stop: []"), /SKILL\.md.*hooks/],
    [{ [SETTINGS]: { permissions: { ask: ["Bash(git push *)"] } } }, /settings\.json.*git push/],
    [{ ".claude/settings.local.json": { permissions: { deny: ["Raed(.env)"] } } }, /local\.json.*Raed/],
    [{ "AGENTS.md": "Shared", "CLAUDE.md": "@AGENTS.md\n\nNever edit AGENTS.md." }, /CLAUDE\.md.*left out/],
    [{ "../home/.claude/settings.json": { permissions: { deny: ["Read(.env)"] } } }, /home.*Read\(\.env\)/],
  ];
  for (const [files] of cases) w.write(files, "app");
  const given = await warnings(w);
  expect(given).toHaveLength(cases.length);
  for (const [, pattern] of cases) expect(given).toContainEqual(expect.stringMatching(pattern));
});

scenario("files that lose nothing get no warning", async (w) => {
  w.repo("app", {
    ...agent("a", "tools: Read, Bash(*), WebFetch(domain:example.com), TodoWrite, mcp__db__query\nhooks: {}"),
    ...skill("b", "x", "allowed-tools: Bash(git diff:*)"),
    [SETTINGS]: { permissions: { allow: ["Bash"], ask: [], deny: ["WebSearch", "Agent(a)"] }, hooks: {} },
    "AGENTS.md": "Shared",
    "CLAUDE.md": "# CLAUDE.md\n<!-- One file\nfor all -->\nSee @AGENTS.md for the rules.\n",
  });
  expect(await warnings(w)).toEqual([]);
});

scenario("a skill's placeholders are filled in once, and arguments that none takes are added", async (w) => {
  w.repo("app", { ...skill("a", "$0|$ARGUMENTS[1]|$2|${CLAUDE_SKILL_DIR}"), ...skill("b", "Port $0.") });
  const activate = (name, args) => ["activate_skill", { name, arguments: args }];
  const { results } = await w.play([calls(activate("a", '"two words" $0'), activate("b", "x y"))]);
  expect(results[0]).toContain(`\ntwo words|$0|$2|${w.path("app/.claude/skills/a")}\n</skill>`);
  expect(results[1]).toContain("Port x.\n\nArguments: x y");
});
