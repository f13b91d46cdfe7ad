import type { OpenAPIHono } from "@hono/zod-openapi";
import { manifestSchema } from "../../core/protocol/manifest.ts";
import { listProjects } from "../../project/registry.ts";
import { preview } from "../../runtime/preview.ts";
import { placeRequest } from "../../service/requests.ts";
import type { Service } from "../../service/service.ts";
import { errors, json, projectList } from "../responses.ts";

export function projectRoutes(app: OpenAPIHono, { runtime, scope, stopping }: Service): void {
  app.openapi({
    method: "get",
    path: "/v1/projects",
    operationId: "listProjects",
    summary: "List registered projects",
    responses: { 200: json("The registry", projectList), ...errors },
  }, (c) => c.json({ projects: listProjects(runtime.host) }, 200));

  app.openapi({
    method: "get",
    path: "/v1/context",
    operationId: "getContext",
    summary: "Get what a run would load",
    request: { query: placeRequest },
    responses: { 200: json("The manifest", manifestSchema), ...errors },
  }, async (c) => {
    const spec = await scope.specFor(c.req.valid("query"), stopping);
    return c.json((await preview(runtime, spec, stopping)).manifest, 200);
  });
}
