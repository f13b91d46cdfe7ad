// Says whether work may run commands, which its checks need too.
import { UsageError } from "./errors.ts";
import type { RunSettings } from "./settings.ts";
import { deniedTools, isNamed } from "./tool-names.ts";

/** Tells whether these settings allow the `bash` tool. */
export function hasShell({ tools, readOnly, deny = [] }: RunSettings): boolean {
  return !readOnly && (!tools || isNamed("bash", tools)) && !isNamed("bash", deniedTools(deny));
}

/** Throws if there is a command among `commands` and these settings do not allow the `bash` tool. */
export function requireShell(settings: RunSettings, commands: Record<string, string | undefined>): void {
  const [key] = Object.entries(commands).find(([, command]) => command) ?? [];
  if (!key || hasShell(settings)) return;
  throw new UsageError(`${key}: It runs a command, which needs the bash tool.`, "forbidden");
}

/** Returns the commands that are to check some work, without those that the process which runs it has chosen itself. */
export function checksBeyond(
  own: RunSettings,
  { test, verify }: Pick<RunSettings, "test" | "verify">,
): Record<"test" | "verify", string | undefined> {
  return { test: test === own.test ? undefined : test, verify: verify === own.verify ? undefined : verify };
}
