// The step of the tool-call pipeline that checks a call against the agent's policy and finds the project's rules for
// it.
import type { Attachment, Call } from "../core/protocol/message.ts";
import { REDACTED } from "../core/secrets.ts";
import type { Declaration, Tool } from "../core/tool.ts";
import type { Agent } from "./agent.ts";

export interface PolicyResult {
  /** The real path of what the call reads, searches or writes. */
  realPath: string;
  /** The project's rules for that file, which go to the model with the result. */
  rules: Attachment[];
  /** Set if the call must not run until the model has read those rules. */
  refusal?: string;
}

/** Checks what the call declares, and returns its real path and rules. Throws if the call is not allowed. */
export async function enforcePolicy(
  agent: Agent,
  call: Call,
  tool: Tool,
  declared: Declaration,
): Promise<PolicyResult> {
  const { boundary, project: { place }, rulesFor } = agent.workspace;
  const { reads, searches, writes, command } = declared;
  checkAfterSwitch(agent, call, tool);
  if (tool.effect === "write" && call.arguments.includes(REDACTED)) {
    throw new Error(`${REDACTED} stands for a secret, and writing it would destroy that secret. Edit around it.`);
  }
  if (command) await boundary.checkCommand(command, declared.workdir);
  if (searches) return { realPath: boundary.forReading(searches), rules: [] };

  const file = writes ?? reads;
  if (!file) return { realPath: place.workdir, rules: [] };
  const realPath = writes ? boundary.forWriting(file) : boundary.forReading(file);
  // Rules apply both where the file was named and where a link leads.
  const rules = rulesFor([boundary.absolute(file), realPath]);
  if (!writes) return { realPath, rules };

  const { seen } = agent.state;
  // A rule that has changed must be read again, unless the model is editing that rule's own file.
  const unread = rules.filter(({ key, text }) => seen.get(key)?.text !== text && !(key === realPath && seen.has(key)));
  const refusal = `Nothing was changed: ${file} has rules that you had not read. Follow them, and make the call again.`;
  return { realPath, rules: unread, refusal: unread.length ? refusal : undefined };
}

export function toolFor(agent: Agent, call: Call): Tool | undefined {
  return agent.workspace.tools.find((tool) => tool.name === call.name);
}

/**
 * Throws if a call follows a project switch in the same reply, and either the switch failed or the call would write
 * before the model has read the new project's instructions.
 */
function checkAfterSwitch(agent: Agent, call: Call, tool: Tool): void {
  const { state, workspace } = agent;
  const earlier = state.calls.slice(0, state.calls.findIndex((open) => open.call === call));
  const move = earlier.findLast((open) => toolFor(agent, open.call)?.effect === "switch")?.result;
  if (!move || tool.effect === "switch") return;
  if (move.isError) throw new Error(`Not run: the switch before it failed, so you are in ${state.place.workdir}.`);
  if (tool.effect === "write" && workspace.project.instructions.length) {
    throw new Error(
      "Nothing was changed: you had not read this project's instructions, which are now in the system prompt. " +
        "Follow them, and make the call again.",
    );
  }
}
