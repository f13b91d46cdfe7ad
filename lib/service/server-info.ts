// What a server tells its clients about itself.
import * as z from "zod";
import { permissionsSchema } from "./permissions.ts";

export const serverSchema = z.object({
  version: z.string(),
  folders: z.array(z.string()).describe("Requests may name directories in these. Relative paths start at the first"),
  permissions: permissionsSchema,
  limits: z.object({
    maxRuns: z.int(),
    maxQueued: z.int(),
    concurrency: z.int(),
    maxSteps: z.int(),
    maxCost: z.number().optional(),
    maxTokens: z.int().optional(),
    timeoutMs: z.number().optional(),
    readOnly: z.boolean(),
    tools: z.array(z.string()).optional(),
  }).describe("A limit that the server does not have is absent"),
}).meta({ id: "Server" });

export type ServerInfo = z.infer<typeof serverSchema>;
