import type { OpenAPIHono } from "@hono/zod-openapi";
import { DiffGrouper } from "../../fleet/report/diff-groups.ts";
import { readFleet } from "../../fleet/log.ts";
import { diffGroupSchema } from "../../fleet/protocol/diff-group.ts";
import type { Service } from "../../service/service.ts";
import { idParam as params } from "../requests.ts";
import { errors, json } from "../responses.ts";
import * as z from "zod";

export function diffGroupRoutes(app: OpenAPIHono, { runtime, stopping }: Service): void {
  const grouper = new DiffGrouper(runtime);
  app.openapi({
    method: "get",
    path: "/v1/fleets/{id}/groups",
    operationId: "listDiffGroups",
    summary: "Group the jobs that made the same change",
    request: { params },
    responses: { 200: json("The largest first", z.object({ groups: z.array(diffGroupSchema) })), ...errors },
  }, async (c) => {
    const { state } = readFleet(runtime.host, c.req.valid("param").id);
    return c.json({ groups: await grouper.group(state, AbortSignal.any([stopping, c.req.raw.signal])) }, 200);
  });
}
