// Reads what a hook asks for from its exit code and output, by Claude Code's rules.
import type { Hook, HookExit } from "../core/hooks.ts";
import { attempt } from "../util/errors.ts";
import { isJsonObject } from "../util/objects.ts";
import { clip, oneLine, splitWords } from "../util/text.ts";

const BLOCKING_EXIT_CODE = 2;
/** A shell exits with these when it cannot run a program, and when it cannot find one. */
const CANNOT_START_CODES = [126, 127];
/** A program that a signal ends is reported as this, plus the signal's number. */
const SIGNAL_BASE = 128;
const MAX_SIGNAL = 64;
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
function describeHook({ event, command, source, projectDir }: Hook): string {
  const shown = projectDir ? command : splitWords(command).find((word) => !word.includes("=")) ?? "";
  return `${event} hook \`${oneLine(shown, 80)}\` of ${source}`;
}

/** The verdict of a hook that never came to a decision. The user's own guard then blocks, since it was meant to. */
export function verdictOfUnfinished(hook: Hook, how: string, detail = ""): Verdict {
  const isOwnGuard = hook.event === "PreToolUse" && !hook.projectDir;
  return failure({ ...hook, onFailure: hook.onFailure ?? (isOwnGuard ? "block" : "continue") }, how, detail);
}

function failure(hook: Hook, how: string, detail = ""): Verdict {
  const failed = `The ${describeHook(hook)} ${how}`;
  if (hook.onFailure !== "block") return { warning: `${failed}, and blocked nothing. ${detail}`.trim() };
  const message = `${failed}, which counts as a block. ${detail}`.trim();
  return { block: message, warning: message };
}

export function verdictOf(hook: Hook, { code, stdout, stderr }: HookExit): Verdict {
  if (code === undefined) return verdictOfUnfinished(hook, `was stopped after ${hook.timeoutSeconds}s`);
  if (code === BLOCKING_EXIT_CODE) return { block: textOf(stderr) ?? textOf(stdout) ?? NO_REASON };
  if (code) {
    const wasKilled = code > SIGNAL_BASE && code <= SIGNAL_BASE + MAX_SIGNAL;
    const verdict = wasKilled || CANNOT_START_CODES.includes(code) ? verdictOfUnfinished : failure;
    return verdict(hook, `exited with ${code}`, oneLine(Bun.stripANSI(stderr), 300));
  }

  const json = attempt(() => JSON.parse(stdout.trim()));
  if (isJsonObject(json)) return verdictOfJson(hook, json);
  // A guard whose decision is lost among other output must not fail in silence.
  if (/"(permissionDecision|decision|continue)"\s*:/.test(stdout)) {
    return failure(hook, "printed a decision that is not valid JSON on its own");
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
