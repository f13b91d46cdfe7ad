// The tools with which a top-level agent moves between registered projects, under `--project auto`.
import * as z from "zod";
import { defineTool } from "./define.ts";

export const listProjects = defineTool({
  name: "list_projects",
  description: "List the projects that you can switch to, or give to a sub-agent.",
  effect: "read",
  input: () => z.object({}),
  run: (_, context) => ({
    text: context.listProjects().map((project) => JSON.stringify(project)).join("\n") || "No project is registered.",
  }),
});

export const switchProject = defineTool({
  name: "switch_project",
  description: "Move to a registered project. Its directory, instructions and skills replace the present ones.",
  effect: "switch",
  input: () => z.object({ project: z.string().min(1) }),
  declare: ({ project }) => ({ subject: project }),
  run: ({ project }) => ({
    text: `You are now in ${project}. The system prompt has its directory and instructions.`,
    switchTo: project,
  }),
});
