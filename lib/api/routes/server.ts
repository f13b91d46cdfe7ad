import type { OpenAPIHono } from "@hono/zod-openapi";
import { z } from "zod";
import { costCapOf } from "../../core/budget.ts";
import { DEFAULTS } from "../../core/settings.ts";
import { type ServerInfo, serverSchema } from "../../service/server-info.ts";
import type { Service } from "../../service/service.ts";
import { errors, json } from "../responses.ts";
import { version } from "../../../package.json" with { type: "json" };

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
  const { concurrency, maxSteps, maxTokens, timeoutMs, readOnly = false, tools } = { ...DEFAULTS, ...base };
  const maxCost = costCapOf(base);
  return {
    version,
    folders,
    permissions,
    limits: { ...limits, concurrency, maxSteps, maxCost, maxTokens, timeoutMs, readOnly, tools },
  };
}
