// The fields that runs and fleets share: their commands, and the limits that a resume can raise.
import type { Usage } from "../../core/protocol/outcome.ts";
import type { PermissionLevel } from "../../service/permissions.ts";
import type { ServerInfo } from "../../service/server-info.ts";
import { costCapOf } from "../../core/budget.ts";
import type { Caps } from "../../core/default-budget.ts";
import { ACCEPTABLE } from "../../core/proof.ts";
import { formatCost, totalTokens } from "../../core/usage.ts";
import { DURATION_HINT, parseDuration } from "../../util/duration.ts";
import type { Field } from "./field.ts";

export const SETUP_FIELD: Field = { name: "setup", label: "Setup command", kind: "command" };

export const TEST_FIELD: Field = {
  name: "test",
  label: "Test command",
  kind: "command",
  hint: `It must pass before and after the work. Type "auto" to have it found.`,
};

export const VERIFY_FIELD: Field = {
  name: "verify",
  label: "Verify command",
  kind: "command",
  hint: "The work is done only when this passes.",
};

export const ACCEPT_FIELD: Field = {
  name: "accept",
  label: "Accept",
  kind: "list",
  hint: `The ways of weakening the checks that the task needs, one on each line: ${ACCEPTABLE.join(", ")}.`,
};

/** Returns a field that mends a stored command. It is sent only if changed, since it would replace each job's own. */
export function storedCommandField(field: Field, stored?: string): Field {
  return {
    ...field,
    initial: stored,
    onlyIfChanged: true,
    required: stored && 'Enter a command. "true" does nothing.',
  };
}

/** Returns a checkbox that can be ticked only if the server has a permission. */
export function permitted(server: ServerInfo | undefined, level: PermissionLevel, field: Field): Field {
  const disabled = server && !server.permissions[level];
  const hint = disabled ? `This needs a server that was started with --allow-${level}.` : undefined;
  return { ...field, kind: "checkbox", disabled, hint };
}

/** Returns the field for a budget, of which `spent` is already gone. The server would lower one above its own in silence. */
export function budgetField(server: ServerInfo | undefined, spent = 0): Field {
  const most = server?.limits.maxCost;
  return {
    name: "maxCost",
    label: "Budget in USD",
    kind: "amount",
    placeholder: most ? String(most) : "The default",
    check: (value) => whyOutOfRange(Number(value), spent, formatCost(spent), most, "--max-cost"),
  };
}

function whyOutOfRange(
  value: number,
  used: number,
  usedText: string,
  most = Infinity,
  flag: string,
): string | undefined {
  if (value > most) return `This server allows at most ${most}. To go higher, start it with a larger ${flag}.`;
  if (value <= used) return `Enter more than the ${usedText} already used.`;
}

/** Returns the fields with which stopped work gets new limits. `codes` are those of the errors that stopped it. */
export function limitFields(server: ServerInfo | undefined, caps: Caps, usage: Usage, codes: unknown[]): Field[] {
  const { limits } = server ?? {};
  const [cost, tokens] = [usage.costUsd ?? 0, totalTokens(usage)];
  const isSpent = (used: number, ...most: (number | undefined)[]): boolean =>
    most.some((cap) => used >= (cap ?? Infinity));
  const budgetIsSpent = isSpent(cost, costCapOf(caps), limits?.maxCost);
  const fields: (Field | false)[] = [
    {
      ...budgetField(server, cost),
      label: "Total budget in USD",
      placeholder: budgetIsSpent ? "" : String(caps.maxCost ?? limits?.maxCost ?? "The default"),
      hint: `This includes the ${formatCost(cost)} spent so far.`,
      required: budgetIsSpent ? "The budget is spent. Enter a new total." : undefined,
    },
    isSpent(tokens, caps.maxTokens, limits?.maxTokens) && {
      name: "maxTokens",
      label: "Total tokens",
      kind: "count",
      hint: `This includes the ${tokens} used so far.`,
      required: "The tokens are used up. Enter a new total.",
      check: (value) => whyOutOfRange(Number(value), tokens, String(tokens), limits?.maxTokens, "--max-tokens"),
    },
    codes.includes("max_steps") && {
      name: "maxSteps",
      label: "Steps",
      kind: "count",
      hint: "Leave it blank for as many again.",
      check: (value) => whyOutOfRange(Number(value), 0, "", limits?.maxSteps, "--max-steps"),
    },
    codes.includes("timeout") && {
      name: "timeout",
      label: "Time limit",
      hint: "Leave it blank for as long again.",
      check: (value) => parseDuration(String(value)) ? undefined : `Enter ${DURATION_HINT}.`,
    },
  ];
  return fields.filter((field) => field !== false);
}
