// Reads what a hook asks for from its exit code and output, by Claude Code's rules.
import type { Hook, HookExit } from "../core/hooks.ts";
import { attempt } from "../util/errors.ts";
import { isJsonObject } from "../util/objects.ts";
import { clip, oneLine, splitWords } from "../util/text.ts";

const BLOCKING_EXIT_CODE = 2;
const MAX_TEXT_CHARS = 10_000;
const NO_REASON = "It gave no reason.";

export interface Verdict {
  /** Why the prompt, call or answer must not pass. */
  block?: string;
  /** Why the whole run must end. */
  stop?: string;
  /** Text for the model. */
  context?: string;
  /** Text for the user. */
  warning?: string;
}

/** Names a hook in a warning. Of the user's own it gives only the program, since the arguments may hold a secret. */
export function describeHook({ event, command, source, projectDir }: Hook): string {
  const shown = projectDir ? command : splitWords(command).find((word) => !word.includes("=")) ?? "";
  return `${event} hook \`${oneLine(shown, 80)}\` of ${source}`;
}

export function verdictOf(hook: Hook, { code, stdout, stderr }: HookExit): Verdict {
  const failed = (how: string): Verdict => ({ warning: `The ${describeHook(hook)} ${how}`.trim() });
  if (code === undefined) return failed(`was stopped after ${hook.timeoutSeconds}s, and blocked nothing.`);
  if (code === BLOCKING_EXIT_CODE) return { block: textOf(stderr) ?? textOf(stdout) ?? NO_REASON };
  if (code) return failed(`exited with ${code}, and blocked nothing. ${oneLine(Bun.stripANSI(stderr), 300)}`);

  const json = attempt(() => JSON.parse(stdout.trim()));
  if (isJsonObject(json)) return verdictOfJson(hook, json);
  // A guard whose decision is lost among other output must not fail in silence.
  if (/"(permissionDecision|decision|continue)"\s*:/.test(stdout)) {
    return failed("printed a decision that is not valid JSON on its own, and blocked nothing.");
  }
  return hook.event === "SessionStart" || hook.event === "UserPromptSubmit" ? { context: textOf(stdout) } : {};
}

function verdictOfJson(hook: Hook, json: Record<string, unknown>): Verdict {
  const specific = isJsonObject(json.hookSpecificOutput) ? json.hookSpecificOutput : {};
  // People also write these keys at the top level, and no block should be lost for that.
  const { permissionDecision = "allow", permissionDecisionReason, updatedInput, additionalContext } = {
    ...json,
    ...specific,
  };
  const reason = textOf(permissionDecisionReason) ?? textOf(json.reason);
  const message = textOf(json.systemMessage);
  let block: string | undefined;
  if (json.decision === "block" || json.decision === "deny") block = reason ?? NO_REASON;
  else if (hook.event === "PreToolUse" && updatedInput) {
    const wanted = clip(JSON.stringify(updatedInput), MAX_TEXT_CHARS);
    block = `It asks for this input instead, so make that call if it suits the task: ${wanted} ${reason ?? ""}`.trim();
  } else if (hook.event === "PreToolUse" && permissionDecision && permissionDecision !== "allow") {
    const asks = permissionDecision === "ask" ? "It needs a person's approval, and nobody can give one. " : "";
    block = asks + (reason ?? NO_REASON);
  }
  return {
    block,
    stop: json.continue === false ? textOf(json.stopReason) ?? NO_REASON : undefined,
    context: textOf(additionalContext),
    warning: message && `The ${describeHook(hook)} says: ${message}`,
  };
}

function textOf(value: unknown): string | undefined {
  return typeof value === "string" && clip(Bun.stripANSI(value).trim(), MAX_TEXT_CHARS, "\n…\n") || undefined;
}
