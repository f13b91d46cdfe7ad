// The routes with which a fleet's changes and failures are read, and marked as read.
import type { OpenAPIHono } from "@hono/zod-openapi";
import * as z from "zod";
import { errorInfoSchema } from "../../core/protocol/outcome.ts";
import { strict } from "../../core/schema.ts";
import { markReviewed } from "../../fleet/commands/mark.ts";
import { readFleet } from "../../fleet/log.ts";
import { diffGroupSchema, jobDiffSchema } from "../../fleet/protocol/diff-group.ts";
import { DiffGrouper, groupChanges } from "../../fleet/report/diff-groups.ts";
import { failureGroups } from "../../fleet/report/failures.ts";
import type { Service } from "../../service/service.ts";
import { body, diffQuery, idParam as params } from "../requests.ts";
import { errors, json } from "../responses.ts";

const markSchema = strict({
  name: z.string(),
  commit: z.string().nullable().describe("The head that was read. Null takes the mark away"),
});
const marksSchema = strict({ jobs: z.array(markSchema).min(1, "Name at least one job") });
const failureGroupSchema = z.object({ ...errorInfoSchema.shape, jobs: z.array(z.string()) });

export function fleetReviewRoutes(app: OpenAPIHono, { runtime, fleets, stopping }: Service): void {
  const grouper = new DiffGrouper(runtime);
  app.openapi({
    method: "get",
    path: "/v1/fleets/{id}/diff",
    operationId: "getJobDiff",
    summary: "Get a job's patch",
    request: { params, query: diffQuery },
    responses: { 200: json("Up to its head, or of the work that it stopped with", jobDiffSchema), ...errors },
  }, async (c) => c.json(await fleets.diff(c.req.valid("param").id, c.req.valid("query").job), 200));

  app.openapi({
    method: "get",
    path: "/v1/fleets/{id}/groups",
    operationId: "listDiffGroups",
    summary: "Group the jobs that made the same change",
    request: { params },
    responses: {
      200: json("Those with flagged jobs first, then the largest", z.object({ groups: z.array(diffGroupSchema) })),
      ...errors,
    },
  }, async (c) => {
    const { state } = readFleet(runtime.host, c.req.valid("param").id);
    const members = await grouper.members(state, AbortSignal.any([stopping, c.req.raw.signal]));
    return c.json({ groups: groupChanges(members) }, 200);
  });

  app.openapi({
    method: "get",
    path: "/v1/fleets/{id}/failures",
    operationId: "listFailureGroups",
    summary: "Group the jobs that failed for the same cause",
    request: { params },
    responses: {
      200: json("The commonest first, with its failing lines", z.object({ groups: z.array(failureGroupSchema) })),
      ...errors,
    },
  }, (c) => {
    const groups = failureGroups(fleets.report(c.req.valid("param").id).jobs);
    return c.json({ groups: groups.map((group) => ({ ...group, jobs: group.jobs.map(({ name }) => name) })) }, 200);
  });

  app.openapi({
    method: "post",
    path: "/v1/fleets/{id}/review",
    operationId: "reviewFleet",
    summary: "Mark jobs as reviewed, even while the fleet is at work",
    request: { params, body: body(marksSchema) },
    responses: { 200: json("The marks. If any job has another head, none is stored", marksSchema), ...errors },
  }, (c) => {
    const { jobs } = c.req.valid("json");
    markReviewed(runtime, c.req.valid("param").id, jobs);
    return c.json({ jobs }, 200);
  });
}
