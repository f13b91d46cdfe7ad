// Moves the messages that are waiting for the model into its history.
import type { Skill } from "../core/project.ts";
import type { Attachment } from "../core/protocol/message.ts";
import { deniedTools, ruleAgainst, SKILL_TOOL } from "../core/tool-names.ts";
import type { Agent } from "./agent.ts";
import { onPrompt } from "./hooks.ts";

/** Puts the task, and whatever has been sent since the last step, into the history. */
export async function deliverMessages(agent: Agent): Promise<void> {
  const { state } = agent;
  const next = (): string | undefined => state.taskPending ? state.task : state.queued[0]?.text;
  for (let text; (text = next()) !== undefined;) {
    const source = state.taskPending ? "user" : "queue";
    // A sub-agent's messages come from a model, so prompt hooks do not apply to them.
    const fromHooks = state.spec.parent ? undefined : await onPrompt(agent, text);
    const attachments = [...await skillsFor(agent, text), ...fromHooks ? [fromHooks] : []];
    // A message that arrived meanwhile has replaced this one, if a hook had blocked it in an earlier turn.
    if (text !== next()) continue;
    agent.record("user.message", { text, source, attachments: attachments.length ? attachments : undefined });
  }
}

/** Puts what the `SessionStart` hooks said into the history, unless they said the same before a resume. */
export function deliverSessionContext(agent: Agent, context: Attachment): void {
  if (agent.state.attached.get(context.key)?.text === context.text) return;
  agent.record("user.message", { text: "Context for this session follows.", source: "hook", attachments: [context] });
}

/** Activates the skills that a leading `/name` and `--skill` ask for. */
function skillsFor(agent: Agent, text: string): Promise<Attachment[]> {
  const { state, settings, workspace } = agent;
  const [, typed, args = ""] = /^\/(\S+)\s*([^]*)$/.exec(text) ?? [];
  const wanted = workspace.project.skills.filter((skill) =>
    skill.name === typed ? mayActivate(agent, skill) : skill.name === settings.skill && !state.attached.has(skill.path)
  ).filter(({ name }) => {
    const rule = ruleAgainst(workspace.deny, "Skill", name);
    if (rule) agent.warn(`The skill ${name} was refused by the deny rule ${rule}.`);
    return !rule;
  });
  return Promise.all(wanted.map(({ name }) => workspace.activateSkill(name, name === typed ? args : text)));
}

/** A sub-agent's messages come from a model, so they may activate only what a model may. */
function mayActivate({ state, workspace }: Agent, { userOnly }: Skill): boolean {
  return !state.spec.parent || !userOnly && !deniedTools(workspace.deny).includes(SKILL_TOOL);
}
