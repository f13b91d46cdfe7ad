// Runs the hooks of each event, with the input that Claude Code would give them, and combines what they ask for.
import { asStop, Stop } from "../core/errors.ts";
import { type Hook, type HookEvent, isAboutTool, matches, refuseUndecided } from "../core/hooks.ts";
import type { Attachment } from "../core/protocol/message.ts";
import { asClaudeCodeInput, claudeCodeNames, equivalentAgent, parseRule, ruleAgainst } from "../core/tool-names.ts";
import type { Declaration, Tool } from "../core/tool.ts";
import type { Workspace } from "../core/workspace.ts";
import { messageOf } from "../util/errors.ts";
import type { Agent } from "./agent.ts";
import { type Verdict, verdictOf, verdictOfUnfinished } from "./hook-verdict.ts";

/** What the hooks of one event ask for together. Their warnings have been given. */
export interface HookResult extends Pick<Verdict, "block" | "context"> {
  /** Ends the turn. The caller throws it once the log is complete. */
  stop?: Stop;
}

/** A tool call that has passed validation. */
export interface CheckedCall {
  id: string;
  tool: Tool;
  input: unknown;
  declared: Declaration;
  /** The workspace in which it began, whose hooks apply even if the call switches projects. */
  workspace: Workspace;
}

export function hookBlocked(message: string): Stop {
  return new Stop("failed", "hook_blocked", message);
}

/** Runs the `SessionStart` hooks, and returns their text for the model. They cannot block. */
export async function onSessionStart(agent: Agent): Promise<Attachment | undefined> {
  const source = agent.state.steps ? "resume" : "startup";
  const { block, stop, context } = await runHooks(agent, agent.workspace, "SessionStart", { source }, named(source));
  if (stop) throw stop;
  if (block) agent.warn(`A SessionStart hook objected, but cannot block a run: ${block}`);
  return asAttachment("SessionStart", context);
}

/** Runs the `UserPromptSubmit` hooks, and returns their text for the model. Throws if they block the prompt. */
export async function onPrompt(agent: Agent, prompt: string): Promise<Attachment | undefined> {
  const { block, stop, context } = await runHooks(agent, agent.workspace, "UserPromptSubmit", { prompt });
  if (!block && !stop) return asAttachment("UserPromptSubmit", context);
  const blocked = stop ?? hookBlocked(`A UserPromptSubmit hook blocked the prompt: ${block}`);
  agent.record("message.blocked", { reason: blocked.message });
  throw blocked;
}

/**
 * Ends the turn if a project's guard is undecided. A run is checked before it starts too, but its project may change
 * after that, and its MCP servers' tools are not known until they have started.
 */
export function stopIfUndecided({ hooks, tools }: Workspace): void {
  try {
    refuseUndecided(hooks, tools);
  } catch (error) {
    throw asStop(error);
  }
}

export function beforeToolCall(agent: Agent, call: CheckedCall): Promise<HookResult> {
  stopIfUndecided(call.workspace);
  return runToolHooks(agent, "PreToolUse", call, {});
}

export function afterToolCall(agent: Agent, call: CheckedCall, output: string): Promise<HookResult> {
  const { declared, workspace } = call;
  const response = declared.command === undefined
    ? { filePath: fileOf(declared, workspace) }
    : { stdout: output, stderr: "", interrupted: false };
  return runToolHooks(agent, "PostToolUse", call, { tool_response: { success: true, output, ...response } });
}

/** Runs the `Stop` hooks, or a sub-agent's `SubagentStop` hooks. Returns the reason if they refuse the answer. */
export async function onAnswer(agent: Agent, answer: string): Promise<string | undefined> {
  const { state, settings: { agent: type = "" }, workspace } = agent;
  const input = { stop_hook_active: Boolean(state.turn.sent.stop), last_assistant_message: answer };
  const { block, stop } = state.spec.parent
    ? await runHooks(agent, workspace, "SubagentStop", input, named(type))
    : await runHooks(agent, workspace, "Stop", input);
  if (stop) throw stop;
  return block;
}

async function runToolHooks(agent: Agent, event: HookEvent, call: CheckedCall, more: object): Promise<HookResult> {
  const { id, tool, input, declared, workspace } = call;
  if (!workspace.hooks.length) return {};
  const [name = tool.name] = claudeCodeNames(tool.name);
  const toolInput = tool.origin === "builtin"
    ? { ...asClaudeCodeInput(input as object), file_path: fileOf(declared, workspace) }
    : input;
  // A guard resolves a command's paths against cwd, so that is where the command will run.
  const cwd = workspace.boundary.absolute(declared.workdir || ".");
  const fields = { cwd, tool_name: name, tool_input: toolInput, tool_use_id: id, ...more };
  return await runHooks(
    agent,
    workspace,
    event,
    fields,
    (hook) => isAboutTool(hook, tool.name) && fitsCondition(hook, call),
  );
}

/** Holds a call against the pattern of a hook's `if`. In doubt the hook runs, and can look at the call itself. */
function fitsCondition(
  { condition = "" }: Hook,
  { tool, input, declared, workspace }: CheckedCall,
): boolean | Promise<boolean> {
  const pattern = parseRule(condition)?.pattern;
  if (!pattern || pattern === "*") return true;
  const { name = "", agent = "worker" } = input as { name?: string; agent?: string };
  if (tool.choosesFrom === "skills") return Boolean(ruleAgainst([condition], "Skill", name));
  if (tool.choosesFrom === "agents") {
    return [agent, equivalentAgent(agent)].some((name) => ruleAgainst([condition], "Agent", name));
  }
  return workspace.boundary.mayFit(pattern, declared);
}

function named(name: string): (hook: Hook) => boolean {
  return (hook) => matches(hook.matcher, [name]);
}

function fileOf({ reads, writes }: Declaration, { boundary }: Workspace): string | undefined {
  const file = writes ?? reads;
  return file && boundary.absolute(file);
}

/** Runs the event's hooks in order. An event that gives no `applies` ignores their matchers. */
async function runHooks(
  agent: Agent,
  workspace: Workspace,
  event: HookEvent,
  fields: object,
  applies: (hook: Hook) => boolean | Promise<boolean> = () => true,
): Promise<HookResult> {
  const { state, settings, signal } = agent;
  const subAgent = state.spec.parent && { agent_id: state.run, agent_type: settings.agent };
  const input = {
    session_id: agent.rootRun,
    cwd: workspace.project.place.workdir,
    hook_event_name: event,
    ...subAgent,
    ...fields,
  };
  const verdicts: Verdict[] = [];
  const ran = new Set<string>();
  for (const hook of workspace.hooks) {
    // As in Claude Code, a command that is listed twice runs once.
    const identity = JSON.stringify([hook.projectDir, hook.command, hook.args, hook.onFailure]);
    if (hook.event !== event || hook.undecided || ran.has(identity) || !await applies(hook)) continue;
    ran.add(identity);
    await agent.beforeWrite(workspace.project.place);
    const verdict = await runHook(workspace, hook, input, signal);
    if (verdict.warning) agent.warn(verdict.warning);
    verdicts.push(verdict);
  }
  const all = (key: keyof Verdict): string | undefined =>
    verdicts.flatMap((verdict) => verdict[key] ?? []).join("\n") || undefined;
  const stop = all("stop");
  return {
    block: all("block"),
    context: all("context"),
    stop: stop ? hookBlocked(`A ${event} hook stopped the run: ${stop}`) : undefined,
  };
}

async function runHook(workspace: Workspace, hook: Hook, input: object, signal: AbortSignal): Promise<Verdict> {
  if (hook.unsupported) return verdictOfUnfinished(hook, `could not start (${hook.unsupported})`);
  try {
    return verdictOf(hook, await workspace.runHook(hook, input, signal));
  } catch (error) {
    signal.throwIfAborted();
    return verdictOfUnfinished(hook, "could not start", messageOf(error));
  }
}

/** As an attachment, the latest text of each event survives compaction. */
function asAttachment(event: HookEvent, context: string | undefined): Attachment | undefined {
  return context ? { key: `hook:${event}`, text: `From a ${event} hook:\n${context}` } : undefined;
}
