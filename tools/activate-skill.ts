import * as z from "zod";
import { unknownAmong } from "../lib/util/suggest.ts";
import { defineTool } from "./define.ts";

export const activateSkill = defineTool({
  name: "activate_skill",
  description: "Load the instructions of a listed skill. Do so first when one fits the task.",
  effect: "read",
  input: z.object({ name: z.string(), arguments: z.string().optional() }),
  declare: ({ name }) => ({ subject: name }),
  async run({ name, arguments: args = "" }, context) {
    const offered = context.project.skills.filter((skill) => !skill.userOnly).map((skill) => skill.name);
    if (!offered.includes(name)) throw new Error(unknownAmong("skill", name, offered));
    return { text: `The skill ${name} is active.`, attachments: [await context.activateSkill(name, args)] };
  },
});
