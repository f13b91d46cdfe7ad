import type { OpenAPIHono } from "@hono/zod-openapi";
import * as z from "zod";
import { version } from "../../../package.json" with { type: "json" };
import { DEFAULTS } from "../../core/settings.ts";
import { permissionsSchema } from "../../service/permissions.ts";
import type { Service } from "../../service/service.ts";
import { errors, json } from "../responses.ts";

const serverSchema = z.object({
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

export function healthRoute(app: OpenAPIHono): void {
  app.openapi({
    method: "get",
    path: "/health",
    operationId: "getHealth",
    summary: "See that the server is up",
    security: [],
    responses: { 200: json("It is", z.object({ status: z.literal("ok"), version: z.string() })), ...errors },
  }, (c) => c.json({ status: "ok" as const, version }, 200));
}

export function serverRoutes(app: OpenAPIHono, service: Service): void {
  app.openapi({
    method: "get",
    path: "/v1/server",
    operationId: "getServer",
    summary: "Get what this server allows",
    responses: { 200: json("Its version, permissions and limits", serverSchema), ...errors },
  }, (c) => c.json(describeServer(service), 200));
}

function describeServer({ scope: { base, folders, permissions }, limits }: Service): ServerInfo {
  const { concurrency, maxSteps, maxCost, maxTokens, timeoutMs, readOnly = false, tools } = { ...DEFAULTS, ...base };
  return {
    version,
    folders,
    permissions,
    limits: { ...limits, concurrency, maxSteps, maxCost, maxTokens, timeoutMs, readOnly, tools },
  };
}
