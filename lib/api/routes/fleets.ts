import type { OpenAPIHono } from "@hono/zod-openapi";
import type { MiddlewareHandler } from "hono";
import type * as z from "zod";
import { plannedChangesSchema } from "../../fleet/protocol/changes.ts";
import { cleanedSchema } from "../../fleet/protocol/cleaned.ts";
import { reportSchema } from "../../fleet/protocol/report.ts";
import { readFleet } from "../../fleet/log.ts";
import { reportOf } from "../../fleet/report/report.ts";
import { commandResultSchema } from "../../service/command-result.ts";
import { fleetOffers } from "../../service/fleet-offers.ts";
import type { AcceptedRequest } from "../../service/fleet-requests.ts";
import { fleetOffersSchema } from "../../service/offers.ts";
import type { PermissionLevel } from "../../service/permissions.ts";
import * as requests from "../../service/requests.ts";
import type { Service } from "../../service/service.ts";
import { eventStream } from "../event-stream.ts";
import { fleetEvents } from "../events.ts";
import { body, eventHeaders, idParam as params, reportQuery, waitQuery } from "../requests.ts";
import { errors, fleetList, fleetStarted, json } from "../responses.ts";

const started = {
  200: json("How it went, with wait=true", commandResultSchema),
  202: json("Started", fleetStarted),
  ...errors,
};
const reported = { 200: json("The report", reportSchema), ...errors };

export function fleetRoutes(app: OpenAPIHono, service: Service): void {
  const { fleets, fleetRequests, scope, runtime } = service;
  app.openapi({
    method: "post",
    path: "/v1/fleets",
    operationId: "startFleet",
    summary: "Start a fleet",
    request: { query: waitQuery, body: body(requests.fleetRequest) },
    responses: started,
  }, async (c) => {
    const { fleet, done } = await fleetRequests.run(c.req.valid("json"));
    return c.req.valid("query").wait === "true" ? c.json(await done, 200) : c.json({ fleet }, 202);
  });

  app.openapi({
    method: "get",
    path: "/v1/fleets",
    operationId: "listFleets",
    summary: "List fleets, newest first",
    responses: { 200: json("Each without its jobs", fleetList), ...errors },
  }, (c) => c.json({ fleets: fleets.list() }, 200));

  app.openapi({
    method: "get",
    path: "/v1/fleets/{id}",
    operationId: "getFleet",
    summary: "Get a fleet's report",
    request: { params, query: reportQuery },
    responses: { 200: json("The report", reportSchema.extend({ offers: fleetOffersSchema.optional() })), ...errors },
  }, async (c) => {
    const { id } = c.req.valid("param");
    const { refresh, offers } = c.req.valid("query");
    const fresh = refresh === "true" && await fleetRequests.refresh(id, c.req.raw.signal);
    if (offers !== "true") return c.json(fresh || fleets.report(id), 200);
    const stored = readFleet(runtime.host, id);
    return c.json({ ...reportOf(stored), offers: await fleetOffers(service, stored) }, 200);
  });

  app.openapi({
    method: "delete",
    path: "/v1/fleets/{id}",
    operationId: "cleanFleet",
    summary: "Delete a fleet's clones, but none that holds the only copy of some work",
    request: { params },
    responses: { 200: json("What was deleted, and what was kept", cleanedSchema), ...errors },
  }, async (c) => c.json(await fleets.clean(c.req.valid("param").id), 200));

  app.openapi({
    method: "get",
    path: "/v1/fleets/{id}/events",
    operationId: "followFleet",
    summary: "Follow a fleet",
    request: { params, headers: eventHeaders },
    responses: fleetEvents,
  }, (c) => eventStream(fleets.events(c.req.valid("param").id, Number(c.req.valid("header")["last-event-id"] ?? 0))));

  app.openapi({
    method: "post",
    path: "/v1/fleets/{id}/cancel",
    operationId: "cancelFleet",
    summary: "Stop a fleet",
    request: { params },
    responses: reported,
  }, async (c) => c.json(await fleetRequests.cancel(c.req.valid("param").id), 200));

  app.openapi({
    method: "post",
    path: "/v1/fleets/{id}/apply",
    operationId: "applyFleet",
    summary: "Make a fleet match these keys, and start it if there is none",
    request: { params, query: waitQuery, body: body(requests.applyRequest) },
    responses: {
      ...started,
      200: json("How it went, with wait=true, or a dry run's plan", commandResultSchema.or(plannedChangesSchema)),
    },
  }, async (c) => {
    const result = await fleetRequests.apply(c.req.valid("param").id, c.req.valid("json"));
    if ("jobs" in result) return c.json(result, 200);
    return c.req.valid("query").wait === "true" ? c.json(await result.done, 200) : c.json({ fleet: result.fleet }, 202);
  });

  /** Adds the route of a command that works in the background. `level` is judged before the request is read. */
  function command<Schema extends z.ZodType>(
    verb: string,
    summary: string,
    schema: Schema,
    start: (id: string, request: z.output<Schema>) => Promise<AcceptedRequest>,
    level?: PermissionLevel,
  ): void {
    const permit: MiddlewareHandler = (_, next) => {
      if (level) scope.requirePermission(level, verb);
      return next();
    };
    app.openapi({
      method: "post",
      path: `/v1/fleets/{id}/${verb}`,
      operationId: `${verb}Fleet`,
      summary,
      middleware: permit,
      request: { params, query: waitQuery, body: body(schema as z.ZodType, !schema.safeParse({}).success) },
      responses: started,
    }, async (c) => {
      const request = (c.req.valid("json") ?? {}) as z.output<Schema>;
      const { fleet, done } = await start(c.req.valid("param").id, request);
      return c.req.valid("query").wait === "true" ? c.json(await done, 200) : c.json({ fleet }, 202);
    });
  }

  const to = fleetRequests;
  command("resume", "Go on with a fleet", requests.fleetChanges, to.resume.bind(to));
  command("add", "Add and run the jobs that a fleet lacks", requests.addRequest, to.add.bind(to));
  command("revise", "Give finished jobs another round", requests.reviseRequest, to.revise.bind(to));
  command("reject", "Reject jobs, so that nothing delivers them", requests.rejectRequest, to.reject.bind(to));
  command("deliver", "Push changed jobs", requests.deliverRequest, to.deliver.bind(to), "push");
  command("sync", "Keep a fleet's pull requests mergeable", requests.syncRequest, to.sync.bind(to), "pr");
  command("revert", "Take merged jobs back, through a second fleet", requests.revertRequest, to.revert.bind(to), "pr");
  command("merge", "Merge the pull requests that are ready", requests.mergeRequest, to.merge.bind(to), "merge");
}
