// This folder holds the built-in tools. Each declares what a call will do and then carries it out. The policy and the
// hooks are applied around it, in lib/agent/tool-calls.ts.
import type { Tool } from "../lib/core/tool.ts";
import { activateSkill } from "./activate-skill.ts";
import { checkAgents, spawnAgent, steerAgent } from "./agents.ts";
import { bash } from "./bash.ts";
import { editFile } from "./edit-file.ts";
import { listProjects, switchProject } from "./projects.ts";
import { readFile } from "./read-file.ts";
import { glob, grep } from "./search.ts";
import { writeFile } from "./write-file.ts";

/** The tools, in the order in which a model is shown them. */
export const BUILT_IN_TOOLS: Tool[] = [
  readFile,
  writeFile,
  editFile,
  bash,
  grep,
  glob,
  activateSkill,
  spawnAgent,
  checkAgents,
  steerAgent,
  listProjects,
  switchProject,
];

export function builtInTool(name: string): Tool | undefined {
  return BUILT_IN_TOOLS.find((tool) => tool.name === name);
}
