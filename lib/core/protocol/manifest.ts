// What a project gives a run, and what was left out.
import * as z from "zod";
import { CONTEXT_STYLES } from "../settings.ts";

const instructionRowSchema = z.object({
  path: z.string(),
  status: z.enum(["loaded", "on-demand", "skipped"]),
  reason: z.string().optional(),
  tokens: z.int(),
});

const mcpRowSchema = z.object({
  name: z.string(),
  source: z.string(),
  status: z.enum(["enabled", "skipped"]),
  reason: z.string().optional(),
  transport: z.string(),
  command: z.string().optional(),
  url: z.string().optional(),
});

const hookRowSchema = z.object({
  event: z.string(),
  matcher: z.string().optional(),
  type: z.string(),
  command: z.string().optional().describe("Left out of stored events, since it may hold a secret"),
  source: z.string(),
  status: z.enum(["enabled", "skipped"]),
  reason: z.string().optional(),
});

const namedFiles = z.array(z.object({ name: z.string(), path: z.string() }));

export const manifestSchema = z.object({
  workdir: z.string(),
  style: z.enum(CONTEXT_STYLES),
  promptTokens: z.int(),
  projectChars: z.int().describe("Characters of the loaded files' own text"),
  instructions: z.array(instructionRowSchema),
  skills: namedFiles,
  agents: namedFiles,
  mcp: z.array(mcpRowSchema),
  hooks: z.array(hookRowSchema).optional().describe("Absent from the events that helix stored before it had hooks"),
  warnings: z.array(z.string()),
}).meta({ id: "Manifest" });

export const agentDefinitionSchema = z.object({
  name: z.string(),
  description: z.string(),
  path: z.string(),
  prompt: z.string(),
  tools: z.array(z.string()).optional(),
  commands: z.array(z.string()).optional().describe("If present, each command must fit one of these patterns"),
  withoutTools: z.array(z.string()).optional(),
  readOnly: z.boolean().optional(),
  model: z.string().optional(),
  bundled: z.boolean(),
});

export const projectListingSchema = z.object({
  name: z.string(),
  path: z.string(),
  repository: z.string().nullable(),
  description: z.string(),
  checkedOut: z.boolean(),
});

export type InstructionRow = z.infer<typeof instructionRowSchema>;
export type McpRow = z.infer<typeof mcpRowSchema>;
export type HookRow = z.infer<typeof hookRowSchema>;
export type Manifest = z.infer<typeof manifestSchema>;
export type AgentDefinition = z.infer<typeof agentDefinitionSchema>;
/** An entry of the project registry. */
export type ProjectListing = z.infer<typeof projectListingSchema>;
