import type { Skill } from "../core/project.ts";
import type { Attachment } from "../core/protocol/message.ts";
import { deniedTools, ruleAgainst, SKILL_TOOL } from "../core/tool-names.ts";
import type { Agent } from "./agent.ts";

/** Puts the task, and whatever has been sent since the last step, into the history. */
export async function deliverMessages(agent: Agent): Promise<void> {
  const { state } = agent;
  while (!state.said.length || state.queued.length) {
    const source = state.said.length ? "queue" : "user";
    const text = source === "user" ? state.task : state.queued[0]!.text;
    agent.record("user.message", { text, source, attachments: await skillsFor(agent, text) });
  }
}

/** Activates the skills that a leading `/name` and `--skill` ask for. */
async function skillsFor(agent: Agent, text: string): Promise<Attachment[] | undefined> {
  const { state, settings, workspace } = agent;
  const [, typed, args = ""] = /^\/(\S+)\s*([^]*)$/.exec(text) ?? [];
  const wanted = workspace.project.skills.filter((skill) =>
    skill.name === typed ? mayActivate(agent, skill) : skill.name === settings.skill && !state.attached.has(skill.path)
  ).filter(({ name }) => {
    const rule = ruleAgainst(workspace.deny, "Skill", name);
    if (rule) agent.warn(`The skill ${name} was refused by the deny rule ${rule}.`);
    return !rule;
  });
  const attachments = await Promise.all(
    wanted.map(({ name }) => workspace.activateSkill(name, name === typed ? args : text)),
  );
  return attachments.length ? attachments : undefined;
}

/** A sub-agent's messages come from a model, so they may activate only what a model may. */
function mayActivate({ state, workspace }: Agent, { userOnly }: Skill): boolean {
  return !state.spec.parent || !userOnly && !deniedTools(workspace.deny).includes(SKILL_TOOL);
}
