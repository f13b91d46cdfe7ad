import type { OpenAPIHono } from "@hono/zod-openapi";
import * as z from "zod";
import { runDiffSchema, undoneSchema } from "../../core/protocol/diff.ts";
import { strict } from "../../core/schema.ts";
import { runOffersSchema } from "../../service/offers.ts";
import { runDiff, runOffers, undo } from "../../service/run-changes.ts";
import type { Service } from "../../service/service.ts";
import { body, idParam as params } from "../requests.ts";
import { errors, json } from "../responses.ts";

const undoRequest = strict({ force: z.boolean().optional().describe("Go on even if files have changed since") });

export function runChangeRoutes(app: OpenAPIHono, service: Service): void {
  app.openapi({
    method: "get",
    path: "/v1/runs/{id}/diff",
    operationId: "getRunDiff",
    summary: "Get what a run changed",
    request: { params },
    responses: { 200: json("Its patch", runDiffSchema), ...errors },
  }, async (c) => c.json(await runDiff(service, c.req.valid("param").id), 200));

  app.openapi({
    method: "post",
    path: "/v1/runs/{id}/undo",
    operationId: "undoRun",
    summary: "Put back every file as it was before a run",
    request: { params, body: body(undoRequest, false) },
    responses: { 200: json("What was put back, and what could not be", undoneSchema), ...errors },
  }, async (c) => c.json(await undo(service, c.req.valid("param").id, c.req.valid("json")?.force), 200));

  app.openapi({
    method: "get",
    path: "/v1/runs/{id}/offers",
    operationId: "getRunOffers",
    summary: "Ask whether this server would go on with a run, or undo it",
    request: { params },
    responses: { 200: json("Each refusal", runOffersSchema), ...errors },
  }, async (c) => c.json(await runOffers(service, c.req.valid("param").id), 200));
}
