// The pipeline for tool calls: validate the input, enforce the policy, run the PreToolUse hooks, the tool and the
// PostToolUse hooks, and record the result.
import { asStop, Stop } from "../core/errors.ts";
import { inputOf } from "../core/message.ts";
import type { Call } from "../core/protocol/message.ts";
import type { OpenCall } from "../core/state.ts";
import { equivalentTool } from "../core/tool-names.ts";
import { changesNothing, declarationOf, MAX_RESULT_CHARS, titleOf, type Tool, type ToolResult } from "../core/tool.ts";
import { messageOf } from "../util/errors.ts";
import { clip, oneLine } from "../util/text.ts";
import type { Agent } from "./agent.ts";
import { enforcePolicy, toolFor } from "./call-policy.ts";
import { afterToolCall, beforeToolCall, type CheckedCall, type HookResult } from "./hooks.ts";
import { truncate } from "./truncate.ts";

/** A result's text is cut to make room for the rules and skills that come with it, but never below this length. */
const MIN_RESULT_CHARS = 4000;

const UNKNOWN = "helix was interrupted during this call, so its result is unknown. It was not repeated. " +
  "Check what it did before you go on.";

/** A call's result, with the `Stop` of a hook that ends the turn once the result is stored. */
type CallResult = ToolResult & { stop?: Stop };

/**
 * Runs every open call and records its result. Adjacent calls that only read or spawn run together, and the rest in
 * order.
 */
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
      const { stop, ...result }: CallResult = open.started && !isRepeatable(agent, open.call)
        ? { text: UNKNOWN, isError: true }
        : await runCall(agent, open.call);
      recordResult(agent, open.call, result);
      if (stop) throw stop;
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

/** Tells whether a call that a crash interrupted is safe to run again. One to a tool that no longer exists is not. */
function isRepeatable(agent: Agent, call: Call): boolean {
  const tool = toolFor(agent, call);
  return tool !== undefined && (changesNothing(tool) || tool.effect === "switch");
}

async function runCall(agent: Agent, call: Call): Promise<CallResult> {
  const { state, signal, workspace, children } = agent;
  const given = inputOf(call) ?? null;
  const known = toolFor(agent, call);
  const declared = declarationOf(known, given);
  // This comes before the call is stored as started, so that a resume runs it if the snapshot stops the turn.
  if (known?.effect === "write" || known?.effect === "exec") await agent.beforeWrite(state.place);
  agent.record("tool.started", {
    call: call.id,
    name: call.name,
    input: given,
    title: titleOf(call.name, given, declared),
  });
  try {
    const { tool, input } = validate(agent, call, given);
    const { realPath, rules, refusal } = await enforcePolicy(agent, call, tool, declared);
    if (refusal) return { text: refusal, attachments: rules, isError: true };
    return await withHooks(agent, { id: call.id, tool, input, declared, workspace }, async () => {
      const context = { ...workspace, call: call.id, signal, state, agents: children, realPath };
      const result = await tool.run(input as never, context);
      if (result.switchTo) await agent.moveTo(result.switchTo);
      return { attachments: rules, wrote: declared.writes && realPath, ...result };
    });
  } catch (error) {
    // If the turn is stopping, the call stays open so that a resume can finish it.
    signal.throwIfAborted();
    if (error instanceof Stop) throw error;
    return { text: messageOf(error), isError: true };
  }
}

/** Runs the call between its hooks, and adds what they say to its result. */
async function withHooks(agent: Agent, call: CheckedCall, run: () => Promise<ToolResult>): Promise<CallResult> {
  const before = await beforeToolCall(agent, call);
  const refusal = before.block ?? before.stop?.message;
  if (refusal) return { text: `Not run: a hook blocked this call. ${refusal}`, isError: true, stop: before.stop };

  const result = await run();
  // The call has taken effect, so its result must be stored even if the turn is cancelled during a hook.
  const after: HookResult = result.isError ? {} : await afterToolCall(agent, call, result.text).catch((error) => ({
    stop: asStop(error),
  }));
  const notes = [before.context, after.context].map((text) => text && `From a hook: ${text}`);
  const objection = after.block && `The call ran, and then a hook objected: ${after.block}`;
  return { ...result, text: [result.text, ...notes, objection].filter(Boolean).join("\n\n"), stop: after.stop };
}

function validate(agent: Agent, call: Call, given: Record<string, unknown> | null): { tool: Tool; input: unknown } {
  const tool = toolFor(agent, call);
  if (!tool) throw unknownTool(agent, call.name);
  if (!given) {
    const advice = `If they were cut off, send less at once. You sent: ${clip(call.arguments, 300)}`;
    throw new Error(`The arguments were not a whole JSON object, so nothing ran. ${advice}`);
  }
  try {
    return { tool, input: tool.parse(given) };
  } catch (error) {
    throw new Error(`Bad arguments, so nothing ran. ${messageOf(error)}`);
  }
}

/** The nearest name by spelling is not suggested, since a model would follow a wrong guess. */
function unknownTool({ workspace, state }: Agent, name: string): Error {
  const offered = workspace.offered(state).map((tool) => tool.name);
  const equivalent = offered.find((tool) => tool === equivalentTool(name));
  const advice = equivalent ? `Use "${equivalent}".` : `Available: ${offered.join(", ") || "none"}.`;
  return new Error(`Unknown tool "${oneLine(name, 100)}". ${advice}`);
}

function recordResult(agent: Agent, { id, name }: Call, { switchTo: _, wholeAt, ...result }: ToolResult): void {
  const fresh = result.attachments?.filter(({ key, text }) => agent.state.attached.get(key)?.text !== text) ?? [];
  const notices = agent.workspace?.shell.takeNotices().map((notice) => `\n${notice}`).join("") ?? "";
  const room = fresh.reduce((left, { text }) => left - text.length - 2, MAX_RESULT_CHARS - notices.length);
  agent.record("tool.finished", {
    call: id,
    name,
    ...result,
    text: truncate(agent, { text: result.text || "(no output)", wholeAt }, Math.max(MIN_RESULT_CHARS, room)) + notices,
    isError: result.isError ?? false,
    attachments: fresh.length ? fresh : undefined,
  });
}
