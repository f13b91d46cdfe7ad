import type { OpenAPIHono } from "@hono/zod-openapi";
import { reportSchema } from "../../fleet/protocol/report.ts";
import { fleetChanges, fleetRequest } from "../../service/requests.ts";
import type { Service } from "../../service/service.ts";
import { eventStream } from "../event-stream.ts";
import { body, diffQuery, eventHeaders, idParam as params } from "../requests.ts";
import { errors, events, fleetList, fleetStarted, jobDiff, json } from "../responses.ts";

const started = { 202: json("Started", fleetStarted), ...errors };
const reported = { 200: json("The report", reportSchema), ...errors };

export function fleetRoutes(app: OpenAPIHono, { fleets }: Service): void {
  app.openapi({
    method: "post",
    path: "/v1/fleets",
    summary: "Start a fleet",
    request: { body: body(fleetRequest) },
    responses: started,
  }, async (c) => c.json({ fleet: await fleets.startRequest(c.req.valid("json")) }, 202));

  app.openapi({
    method: "get",
    path: "/v1/fleets",
    summary: "List fleets, newest first",
    responses: { 200: json("Each without its jobs", fleetList), ...errors },
  }, (c) => c.json({ fleets: fleets.list() }, 200));

  app.openapi({
    method: "get",
    path: "/v1/fleets/{id}",
    summary: "Get a fleet's report",
    request: { params },
    responses: reported,
  }, (c) => c.json(fleets.report(c.req.valid("param").id), 200));

  app.openapi({
    method: "get",
    path: "/v1/fleets/{id}/diff",
    summary: "Get a job's patch",
    request: { params, query: diffQuery },
    responses: { 200: json("Null for a job with no commit", jobDiff), ...errors },
  }, async (c) => c.json({ diff: await fleets.diff(c.req.valid("param").id, c.req.valid("query").job) }, 200));

  app.openapi({
    method: "get",
    path: "/v1/fleets/{id}/events",
    summary: "Follow a fleet",
    request: { params, headers: eventHeaders },
    responses: events,
  }, (c) => eventStream(fleets.events(c.req.valid("param").id, Number(c.req.valid("header")["last-event-id"] ?? 0))));

  app.openapi({
    method: "post",
    path: "/v1/fleets/{id}/cancel",
    summary: "Stop a fleet",
    request: { params },
    responses: reported,
  }, async (c) => c.json(await fleets.cancel(c.req.valid("param").id), 200));

  app.openapi(
    {
      method: "post",
      path: "/v1/fleets/{id}/resume",
      summary: "Go on with a fleet",
      request: { params, body: body(fleetChanges, false) },
      responses: started,
    },
    async (c) => c.json({ fleet: await fleets.resumeRequest(c.req.valid("param").id, c.req.valid("json") ?? {}) }, 202),
  );
}
