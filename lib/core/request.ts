import * as z from "zod";
import { DURATION_HINT, parseDuration } from "../util/duration.ts";
import { definedOnly } from "../util/objects.ts";
import { UsageError } from "./errors.ts";
import { EFFORTS, type RunSettings } from "./spec.ts";
import { deniedTools, isNamed, wholeTools } from "./tool-names.ts";

export const nonBlank = z.string().trim().min(1, "Must not be empty").refine(
  (text) => !text.includes("\0"),
  "Must not hold a NUL",
);

/** The settings that a fleet file or an API request may hold. None names a file or a server. */
export const requestSettings = z.object({
  agent: nonBlank,
  skill: nonBlank,
  model: nonBlank.describe("PROVIDER/ID"),
  effort: z.enum(EFFORTS),
  tools: z.array(nonBlank).describe("Hold only these tools"),
  readOnly: z.boolean(),
  deny: z.array(nonBlank).describe("Rules such as Bash(git push *)"),
  maxSteps: z.int().positive(),
  maxCost: z.number().nonnegative().describe("In USD"),
  maxTokens: z.int().positive(),
  timeout: z.union([z.string(), z.number()])
    .refine((value) => parseDuration(String(value)), `Expected ${DURATION_HINT}`)
    .describe("Such as 90s, 30m or 2h; a number is seconds"),
  outputSchema: z.record(z.string(), z.unknown()).describe("A JSON Schema that the answer must fit"),
}).partial();

export function toSettings(request: z.infer<typeof requestSettings>): RunSettings {
  const { timeout, tools, ...same } = requestSettings.parse(request);
  return definedOnly({
    ...same,
    tools: tools && wholeTools(tools),
    timeoutMs: timeout ? parseDuration(String(timeout)) : undefined,
  });
}

/** A request may bring commands of its own only to a process that lets agents run commands. */
export function requireShell(
  { tools, readOnly, deny = [] }: RunSettings,
  commands: Record<string, string | undefined>,
): void {
  const [key] = Object.entries(commands).find(([, command]) => command) ?? [];
  const hasShell = !readOnly && (!tools || isNamed("bash", tools)) && !isNamed("bash", deniedTools(deny));
  if (key && !hasShell) throw new UsageError(`${key}: It runs a command, which needs the bash tool.`, "forbidden");
}
