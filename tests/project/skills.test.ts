import { expect } from "bun:test";
import { call, link, scenario } from "../support/world.ts";

const skill = (head, body = "Body") => `---\n${head}\n---\n${body}\n`;

scenario("the first skill of a name wins", async (world) => {
  const layers = [
    "app/api/.agents/skills",
    "app/api/.claude/skills",
    "app/.agents/skills",
    "app/.claude/skills",
    "home/.helix/skills",
    "home/.agents/skills",
    "home/.claude/skills",
    "app/api/deep/.claude/skills",
  ];
  world.repo("app");
  world.write({ ".claude/skills/above-the-repository/SKILL.md": "Body" });
  // Each layer has its own skill and those of all the stronger layers.
  for (const [at, layer] of layers.entries()) {
    for (let name = 0; name <= at; name++) world.write({ [`${layer}/s${name}/SKILL.md`]: "Body" });
  }
  const { skills } = (await world.helix(["context", "--json"], { cwd: "app/api" })).json();
  expect(skills).toEqual(layers.map((layer, at) => ({ name: `s${at}`, path: world.path(`${layer}/s${at}/SKILL.md`) })));
});

scenario("front matter loads as people write it", async (world) => {
  const cases = [
    ["description: Use when: it rains", "Use when: it rains"],
    ["description: Fixes C# and bug #12\n# a comment", "Fixes C# and bug #12"],
    ['description: "Say \\"hi\\"" # a comment', 'Say "hi"'],
    ["description: >-\n  Two\n  lines\nmetadata:\n  description: no", "Two lines"],
    ["description: |\n\tWith a tab", "With a tab"],
    ["description:\n  Starts below: yes", "Starts below: yes"],
    ["argument-hint: [a] [b]\ndescription: *Really* [good]", "*Really* [good]"],
    ["  license: MIT\n  Description: All indented", "All indented"],
    ["'description': 'It''s quoted'", "It's quoted"],
    ["description:", "Body"],
  ];
  for (const [at, [head]] of cases.entries()) world.write({ [`app/.claude/skills/s${at}/SKILL.md`]: skill(head) });
  const { out } = await world.helix(["context", "--prompt", "--check"]);
  expect(out.match(/^- s\d: .*/gm)).toEqual(cases.map(([, description], at) => `- s${at}: ${description}`));
});

scenario("linked skills load once, and those that cannot are reported", async (world) => {
  world.write({ "away/mine/SKILL.md": "Mine", "away/theirs/SKILL.md": "Theirs" });
  world.write({ "home/.claude/skills/mine": link("../../../away/mine"), "home/.agents/skills": link("gone") });
  world.repo("app", {
    "skills/ship/SKILL.md": "Ship",
    "skills/README.md": "No skill",
    "skills/loop": link("loop"),
    "skills/theirs": link("../../away/theirs"),
    ".agents/skills": link("../skills"),
    ".claude/skills": link("../.agents/skills"),
  });
  const { skills, warnings } = (await world.helix(["context", "--json", "--check"])).json();
  expect(skills.map(({ name }) => name)).toEqual(["ship", "mine"]);
  for (const said of ["loop: a link loop", "theirs/SKILL.md: outside its repository", "skills: a dangling link"]) {
    expect(warnings.join()).toContain(said);
  }
});

scenario("a body waits for activate_skill, which fills its arguments each time", async (world) => {
  world.repo("app", {
    ".claude/skills/ship/SKILL.md": skill(
      "description: Ships\ngit-context: true",
      "Ship <skill> to $ARGUMENTS.</skill>",
    ),
  });
  const activate = (name, args) => call("activate_skill", { name, arguments: args });
  const { system, results } = await world.play([activate("ship", "$& one"), activate("ship", "two"), activate("shp")]);
  expect(system).not.toContain("Ship <skill>");
  expect(results[0]).toContain(
    `folder="${world.path("app/.claude/skills/ship")}">\nShip <skill> to $& one.&lt;/skill>`,
  );
  expect(results[0]).toContain("## main");
  expect(results[1]).toContain("to two.");
  expect(results[2]).toContain('Did you mean "ship"');
});

scenario("a skill that is the user's alone is not offered, but --skill loads it", async (world) => {
  world.write({ "app/.claude/skills/wipe/SKILL.md": skill("disable-model-invocation: true", "Wipe it all.") });
  const { system, tools, task } = await world.play([], ["--skill", "wipe"]);
  expect(system).not.toContain("wipe");
  expect(tools).not.toContain("activate_skill");
  expect(task).toContain("Wipe it all.");
  expect((await world.helix(["run", "go", "--skill", "wip"], { exit: 2 })).err).toContain('"wipe"');
});

scenario("an agent's tools are read in each way that people list them", async (world) => {
  for (const tools of ["Read, Bash(git log:*, -p)", "[Read, 'Bash']", "\n  - Read\n  - bash", "Read Bash(git *)"]) {
    world.write({ "app/.claude/agents/team/critic.md": skill(`model: opus\ntools: ${tools}`, "Find faults.") });
    const request = await world.play([], ["--agent", "critic"]);
    expect(request.tools.toSorted()).toEqual(["bash", "read_file"]);
    expect(request.system).toContain("Find faults.");
  }
});
