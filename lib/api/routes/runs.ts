import type { OpenAPIHono } from "@hono/zod-openapi";
import { UsageError } from "../../core/errors.ts";
import { runViewSchema } from "../../core/protocol/outcome.ts";
import { toSettings } from "../../core/request.ts";
import { runChanges, runFilter, runRequest } from "../../service/requests.ts";
import type { Service } from "../../service/service.ts";
import { eventStream } from "../event-stream.ts";
import { runEvents } from "../events.ts";
import { body, eventHeaders, idParam as params, messageRequest, waitQuery as query } from "../requests.ts";
import { agentList, errors, json, runPage, runStarted } from "../responses.ts";

const turnResponses = {
  200: json("The outcome, with wait=true", runViewSchema),
  202: json("Queued", runStarted),
  ...errors,
};
const viewResponses = { 200: json("The outcome, or how far it is", runViewSchema), ...errors };

export function runRoutes(app: OpenAPIHono, { scope, runs, stopping }: Service): void {
  app.openapi({
    method: "post",
    path: "/v1/runs",
    operationId: "startRun",
    summary: "Start a run",
    request: { query, body: body(runRequest) },
    responses: turnResponses,
  }, async (c) => {
    const { task, id, ...request } = c.req.valid("json");
    const { run, done } = await runs.start(task, await scope.specFor(request, stopping), { id });
    return c.req.valid("query").wait === "true" ? c.json(await done, 200) : c.json({ run }, 202);
  });

  app.openapi({
    method: "get",
    path: "/v1/runs",
    operationId: "listRuns",
    summary: "List top-level runs, newest first",
    request: { query: runFilter },
    responses: { 200: json("One page", runPage), ...errors },
  }, (c) => c.json(runs.list(c.req.valid("query")), 200));

  app.openapi({
    method: "get",
    path: "/v1/runs/{id}",
    operationId: "getRun",
    summary: "Get a run",
    request: { params },
    responses: viewResponses,
  }, (c) => c.json(runs.view(c.req.valid("param").id), 200));

  app.openapi({
    method: "get",
    path: "/v1/runs/{id}/agents",
    operationId: "listRunAgents",
    summary: "Get a run's tree of agents",
    request: { params },
    responses: { 200: json("Each parent before its children", agentList), ...errors },
  }, (c) => c.json({ agents: runs.agents(c.req.valid("param").id) }, 200));

  app.openapi({
    method: "get",
    path: "/v1/runs/{id}/events",
    operationId: "followRun",
    summary: "Follow a run",
    request: { params, headers: eventHeaders },
    responses: runEvents,
  }, (c) => eventStream(runs.events(c.req.valid("param").id, Number(c.req.valid("header")["last-event-id"] ?? 0))));

  app.openapi({
    method: "post",
    path: "/v1/runs/{id}/messages",
    operationId: "sendMessage",
    summary: "Steer a live run, or add a turn",
    request: { params, query, body: body(messageRequest) },
    responses: turnResponses,
  }, async (c) => {
    const { run, done } = await runs.send(c.req.valid("param").id, c.req.valid("json").text);
    return c.req.valid("query").wait === "true" ? c.json(await done, 200) : c.json({ run }, 202);
  });

  app.openapi({
    method: "post",
    path: "/v1/runs/{id}/resume",
    operationId: "resumeRun",
    summary: "Go on with a run that did not complete",
    request: { params, query, body: body(runChanges, false) },
    responses: turnResponses,
  }, async (c) => {
    const { run, done, wasComplete } = await runs.resume(
      c.req.valid("param").id,
      toSettings(c.req.valid("json") ?? {}),
    );
    if (wasComplete) throw new UsageError(`${run} is completed. Send it a message to add a turn.`, "conflict");
    return c.req.valid("query").wait === "true" ? c.json(await done, 200) : c.json({ run }, 202);
  });

  app.openapi({
    method: "post",
    path: "/v1/runs/{id}/cancel",
    operationId: "cancelRun",
    summary: "Stop a run and its sub-agents",
    request: { params },
    responses: viewResponses,
  }, async (c) => c.json(await runs.cancel(c.req.valid("param").id), 200));
}
