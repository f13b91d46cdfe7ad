import type { Attachment } from "../core/protocol/message.ts";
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

/** The skills that a leading `/name` and `--skill` ask for. */
async function skillsFor({ state, settings, workspace }: Agent, text: string): Promise<Attachment[] | undefined> {
  const [, typed, args = ""] = /^\/(\S+)\s*([^]*)$/.exec(text) ?? [];
  const wanted = workspace.project.skills.filter(({ name, path, userOnly }) =>
    // A sub-agent's messages come from a model.
    name === typed ? !(userOnly && state.spec.parent) : name === settings.skill && !state.attached.has(path)
  );
  const attachments = await Promise.all(
    wanted.map(({ name }) => workspace.activateSkill(name, name === typed ? args : text)),
  );
  return attachments.length ? attachments : undefined;
}
