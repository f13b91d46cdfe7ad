import * as z from "zod";
import { refuseIfDenied, ruleAgainst } from "../lib/core/tool-names.ts";
import { unknownAmong } from "../lib/util/suggest.ts";
import { defineTool } from "./define.ts";

export const activateSkill = defineTool({
  name: "activate_skill",
  description: "Load the instructions of a listed skill. Do so first when one fits the task.",
  effect: "read",
  choosesFrom: "skills",
  input: () => z.object({ name: z.string(), arguments: z.string().optional() }),
  declare: ({ name }) => ({ subject: name }),
  async run({ name, arguments: args = "" }, context) {
    const { project, deny } = context;
    refuseIfDenied(deny, "Skill", name);
    const offered = project.skills.filter((skill) => !skill.userOnly).map((skill) => skill.name)
      .filter((name) => !ruleAgainst(deny, "Skill", name));
    if (!offered.includes(name)) throw new Error(unknownAmong("skill", name, offered));
    return { text: `The skill ${name} is active.`, attachments: [await context.activateSkill(name, args)] };
  },
});
