import { Stop } from "../core/errors.ts";
import { inputOf } from "../core/message.ts";
import type { Call } from "../core/protocol/message.ts";
import { REDACTED } from "../core/secrets.ts";
import type { OpenCall } from "../core/state.ts";
import { changesNothing, MAX_RESULT_CHARS, type Tool, type ToolResult } from "../core/tool.ts";
import { messageOf } from "../util/errors.ts";
import { unknownAmong } from "../util/suggest.ts";
import { clip } from "../util/text.ts";
import type { Agent } from "./agent.ts";
import { truncate } from "./truncate.ts";

/** Rules and skills arrive whole; the output that they ride on shrinks to make room, but no further than this. */
const MIN_RESULT_CHARS = 4000;

const SWITCH = "switch_project";

const UNKNOWN = "helix was interrupted during this call, so its result is unknown. It was not repeated. " +
  "Check what it did before you go on.";

/** Gives every open call its result. Neighbours that only read or spawn run together; the rest run in order. */
export async function finishCalls(agent: Agent): Promise<void> {
  const waiting = agent.state.calls.filter((open) => !open.result);
  const mustRunAlone = ({ call }: OpenCall): boolean => {
    const tool = toolFor(agent, call);
    return tool !== undefined && !changesNothing(tool);
  };
  while (waiting.length) {
    agent.signal.throwIfAborted();
    const next = waiting.findIndex(mustRunAlone);
    const batch = waiting.splice(0, next < 0 ? waiting.length : Math.max(1, next));
    const settled = await Promise.allSettled(batch.map(async (open) => {
      const result = open.started && !isRepeatable(agent, open.call)
        ? { text: UNKNOWN, isError: true }
        : await perform(agent, open.call);
      recordResult(agent, open.call, result);
    }));
    for (const result of settled) if (result.status === "rejected") throw result.reason;
  }
}

/** Closes the calls of an interrupted turn without running them, so that the model reads the user's message first. */
export function abandonCalls(agent: Agent): void {
  const { calls, children } = agent.state;
  for (const { call, started } of calls.filter((open) => !open.result)) {
    const child = children.values().find((child) => child.call === call.id);
    const text = child
      ? `The wait was interrupted. You will be told the outcome of ${child.run}. Cancel it if it is no longer wanted.`
      : started
      ? UNKNOWN
      : "Not run: the turn was interrupted first.";
    recordResult(agent, call, { text, isError: !child });
  }
}

function toolFor(agent: Agent, call: Call): Tool | undefined {
  return agent.workspace.tools.find((tool) => tool.name === call.name);
}

/** A tool that has gone since the call began may have done anything. */
function isRepeatable(agent: Agent, call: Call): boolean {
  const tool = toolFor(agent, call);
  return call.name === SWITCH || tool !== undefined && changesNothing(tool);
}

/** A call that follows a switch in its reply was meant for the new project, and written without its instructions. */
function checkAfterSwitch({ state, workspace }: Agent, call: Call, tool: Tool): void {
  const earlier = state.calls.slice(0, state.calls.findIndex((open) => open.call === call));
  const move = earlier.findLast((open) => open.call.name === SWITCH)?.result;
  if (!move || call.name === SWITCH) return;
  if (move.isError) throw new Error(`Not run: the switch before it failed, so you are in ${state.place.workdir}.`);
  if (tool.effect === "write" && workspace.project.instructions.length) {
    throw new Error(
      "Nothing was changed: you had not read this project's instructions, which are now in the system prompt. " +
        "Follow them, and make the call again.",
    );
  }
}

async function perform(agent: Agent, call: Call): Promise<ToolResult> {
  const { state, signal, workspace, children } = agent;
  const input = inputOf(call);
  agent.record("tool.started", { call: call.id, name: call.name, input: input ?? null });
  try {
    const tool = toolFor(agent, call);
    if (!tool) throw new Error(unknownAmong("tool", call.name, workspace.offered(state).map((tool) => tool.name)));
    if (!input) {
      const advice = `If they were cut off, send less at once. You sent: ${clip(call.arguments, 300)}`;
      throw new Error(`The arguments were not a whole JSON object, so nothing ran. ${advice}`);
    }
    const fault = tool.check(input);
    if (fault) throw new Error(`Bad arguments, so nothing ran. ${fault}`);
    checkAfterSwitch(agent, call, tool);
    if (tool.effect === "write" && call.arguments.includes(REDACTED)) {
      throw new Error(`${REDACTED} stands for a secret, and writing it would destroy that secret. Edit around it.`);
    }
    const result = await tool.run(input as never, { ...workspace, call: call.id, signal, state, agents: children });
    if (result.switchTo) await agent.moveTo(result.switchTo);
    return result;
  } catch (error) {
    // What stops the turn leaves the call open, for a resume to take up.
    signal.throwIfAborted();
    if (error instanceof Stop) throw error;
    return { text: messageOf(error), isError: true };
  }
}

function recordResult(agent: Agent, { id, name }: Call, { switchTo: _, wholeAt, ...result }: ToolResult): void {
  const fresh = result.attachments?.filter(({ key, text }) => agent.state.attached.get(key)?.text !== text) ?? [];
  const room = fresh.reduce((left, { text }) => left - text.length - 2, MAX_RESULT_CHARS);
  agent.record("tool.finished", {
    call: id,
    name,
    ...result,
    text: truncate(agent, { text: result.text || "(no output)", wholeAt }, Math.max(MIN_RESULT_CHARS, room)),
    isError: result.isError ?? false,
    attachments: fresh.length ? fresh : undefined,
  });
}
