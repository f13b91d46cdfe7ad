// A model that switches, spawns and writes at random. It works out for itself where each agent should be.
import { expect } from "bun:test";
import { dirname } from "node:path";
import { call, scenario, seeded } from "../support/world.ts";

const PROJECTS = ["app", "red", "blue"];
const FOLDERS = PROJECTS.flatMap((name) => [name, `${name}/sub`]);
const TOOLS = ["read_file", "write_file", "edit_file", "bash", "grep", "glob", "activate_skill", "spawn_agent"];
const STEPS = 8;

const projectOf = (folder) => folder.split("/")[0];
const isInside = (folder, root) => `${folder}/`.startsWith(`${root}/`);

async function makeProjects(w) {
  for (const name of PROJECTS) {
    const skill = `---\ndescription: RULE-${name}\n---\nRULE-${name}`;
    w.repo(name, { "AGENTS.md": `RULE-${name}`, "sub/file": "", [`.claude/skills/${name}/SKILL.md`]: skill });
    await w.helix(["project", "add", name, w.path(name)]);
  }
}

for (const seed of [1, 2, 3, 4]) {
  scenario(`no agent passes its ceiling, sees another's rules or writes outside its root (seed ${seed})`, async (w) => {
    await makeProjects(w);
    const someTools = (random) => TOOLS.filter((name) => name === "spawn_agent" || random.chance(0.85));
    const ceiling = [...someTools(seeded(seed)), "switch_project"];
    const agents = new Map([["top", { root: "app", ceiling }]]);
    const writes = [];

    function spawn(name, agent, random) {
      const project = random.pick([undefined, undefined, "sub", ...PROJECTS, w.path(random.pick(FOLDERS))]);
      const tools = random.chance(0.4) ? [...someTools(random), "switch_project"] : undefined;
      const target = project === "sub" ? `${agent.root}/sub` : project?.replace(`${w.dir}/`, "") ?? agent.root;
      const allowed = isInside(target, agent.root) || !agent.isChild && PROJECTS.includes(project);
      const held = agent.ceiling.filter((tool) => tool !== "switch_project" && (tools?.includes(tool) ?? true));
      if (allowed) agents.set(name, { root: target, ceiling: held, isChild: true });
      const kind = random.pick(["orchestrator", "orchestrator", "worker", "explore"]);
      return call("spawn_agent", { task: name, project, tools, agent: kind, background: random.chance(0.5) });
    }

    const model = w.model(({ task, step, tools, text }) => {
      const agent = agents.get(task);
      expect(agent, `${task} should have been refused`).toBeDefined();
      expect(agent.ceiling).toEqual(expect.arrayContaining(tools));
      expect([...new Set(text.match(/RULE-\w+/g))]).toEqual([`RULE-${projectOf(agent.root)}`]);
      if (step >= (agent.isChild ? STEPS : 3 * STEPS)) return "done";

      const name = `${task}-${step}`;
      const random = seeded(`${seed} ${name}`);
      const move = random.pick(["switch", "spawn", "spawn", "skill", "write", "write"]);
      if (move === "spawn") return spawn(name, agent, random);
      if (move === "skill") return call("activate_skill", { name: random.pick(PROJECTS) });
      if (move === "switch") {
        const project = random.pick(PROJECTS);
        if (!agent.isChild) agent.root = project;
        return call("switch_project", { project });
      }
      const path = `${random.pick([agent.root, random.pick(FOLDERS)])}/${name}`;
      const tool = random.pick(["bash", "write_file"]);
      const mayWrite = tools.includes(tool) && isInside(dirname(path), agent.root);
      // Without Landlock, commands are not confined.
      if (tool !== "bash" || process.platform === "linux") writes.push([path, mayWrite]);
      return call(tool, tool === "bash" ? { command: `touch ${w.path(path)}` } : { path: w.path(path), content: "" });
    });
    await w.helix(["run", "top", "--project", "auto", "--tools", ceiling.join(), "--concurrency", "3"]);

    expect(writes.map(([path]) => [path, w.exists(path)])).toEqual(writes);
    expect(new Set(model.requests.map(({ task }) => task)).size).toBeGreaterThan(2);
  });
}
