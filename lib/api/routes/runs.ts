import type { OpenAPIHono } from "@hono/zod-openapi";
import { UsageError } from "../../core/errors.ts";
import { type RunStatus, runViewSchema } from "../../core/protocol/outcome.ts";
import { toSettings } from "../../core/request.ts";
import type { RunSettings } from "../../core/settings.ts";
import { resumeRun, startRun } from "../../runtime/start.ts";
import { cancelled, requestCancel } from "../../store/cancel.ts";
import { folderOf, journalOf, notFound } from "../../store/folders.ts";
import { listHeads, readHead, readState, type RunHead, sortKey, summarise, viewRun } from "../../store/runs.ts";
import { KeyedMutex } from "../../util/waiting.ts";
import { agentsOf } from "../agents.ts";
import { cancelWithinDeadline } from "../cancel.ts";
import { eventStream } from "../event-stream.ts";
import * as requests from "../requests.ts";
import { body, idParam as params, waitQuery as query } from "../requests.ts";
import * as responses from "../responses.ts";
import { errors, json } from "../responses.ts";
import type { HeldRun } from "../run-pool.ts";
import type { Services } from "../services.ts";

const turnResponses = {
  200: json("The outcome, with wait=true", runViewSchema),
  202: json("Queued", responses.runStarted),
  ...errors,
};
const viewResponses = { 200: json("The outcome, or how far it is", runViewSchema), ...errors };

export function runRoutes(app: OpenAPIHono, { runtime, scope, runs, stopping }: Services): void {
  const { host } = runtime;
  const requestsByRun = new KeyedMutex<string>();
  let knownHeads = new Map<string, RunHead>();

  /** The log cannot tell a run that waits in this server from one at work. */
  function withQueue<View extends { run: string; status: RunStatus }>(view: View): View {
    const held = runs.get(view.run);
    return held?.queued ? { ...view, status: "queued", error: undefined } : view;
  }

  /** Gives a message to the turn under way. With none under way, it starts one. */
  function goOn(id: string, changes: RunSettings, message?: string): Promise<HeldRun> {
    // Of two messages at once, the first starts the turn and the second steers it.
    return requestsByRun.run(id, async () => {
      const held = runs.get(id);
      if (held?.run.ending || held?.stop.signal.aborted) await held.done;
      else if (held && message) {
        held.run.send(message);
        return held;
      }
      return await takeUp(id, changes, message);
    });
  }

  async function takeUp(id: string, changes: RunSettings, message?: string): Promise<HeldRun> {
    const state = readState(host, id);
    if (!state) throw notFound("run", id);
    if (!message && !state.queued.length && state.outcome?.status === "completed") {
      throw new UsageError(`${id} is completed. Send it a message to add a turn.`, "conflict");
    }
    if (!state.spec.fleet && !state.spec.parent) scope.requireInside("run", state.place.workdir, true);
    const settings = scope.settingsForResume(state.spec, changes, [state.place.workdir]);
    await scope.requireAllowed({ verify: settings.verify }, settings);
    return runs.admit((listener) => resumeRun(runtime, id, settings, { listener }), message);
  }

  app.openapi({
    method: "post",
    path: "/v1/runs",
    summary: "Start a run",
    request: { query, body: body(requests.runRequest) },
    responses: turnResponses,
  }, async (c) => {
    const { task, id, verify, ...request } = c.req.valid("json");
    const spec = await scope.specFor(request, { ...toSettings(request), verify }, stopping);
    const { run, done } = await runs.admit((listener) => startRun(runtime, task, spec, { id, listener }));
    return c.req.valid("query").wait === "true" ? c.json(await done, 200) : c.json({ run: run.state.run }, 202);
  });

  app.openapi({
    method: "get",
    path: "/v1/runs",
    summary: "List top-level runs, newest first",
    request: { query: requests.pageQuery },
    responses: { 200: json("One page", responses.runPage), ...errors },
  }, (c) => {
    const { limit, cursor } = c.req.valid("query");
    const heads = listHeads(host, knownHeads);
    knownHeads = new Map(heads.map((head) => [head.run, head]));
    const rest = heads.filter((head) => !head.parent && (!cursor || sortKey(head) < cursor));
    const page = rest.slice(0, limit);
    return c.json({
      runs: page.map((head) => withQueue(summarise(host, head))),
      next: rest.length > limit ? sortKey(page.at(-1)!) : null,
    }, 200);
  });

  app.openapi({
    method: "get",
    path: "/v1/runs/{id}",
    summary: "Get a run",
    request: { params },
    responses: viewResponses,
  }, (c) => c.json(withQueue(viewRun(host, c.req.valid("param").id)), 200));

  app.openapi({
    method: "get",
    path: "/v1/runs/{id}/agents",
    summary: "Get a run's tree of agents",
    request: { params },
    responses: { 200: json("Each parent before its children", responses.agentList), ...errors },
  }, (c) => c.json({ agents: agentsOf(host, c.req.valid("param").id).map(withQueue) }, 200));

  app.openapi({
    method: "get",
    path: "/v1/runs/{id}/events",
    summary: "Follow a run",
    request: { params, headers: requests.eventHeaders },
    responses: responses.events,
  }, (c) => {
    const { id } = c.req.valid("param");
    if (!readHead(host, id)) throw notFound("run", id);
    const after = Number(c.req.valid("header")["last-event-id"] ?? 0);
    return eventStream({ journal: journalOf(host, "run", id), after, feed: () => runs.get(id)?.feed });
  });

  app.openapi({
    method: "post",
    path: "/v1/runs/{id}/messages",
    summary: "Steer a live run, or add a turn",
    request: { params, query, body: body(requests.messageRequest) },
    responses: turnResponses,
  }, async (c) => {
    const { id } = c.req.valid("param");
    const { done } = await goOn(id, {}, c.req.valid("json").text);
    return c.req.valid("query").wait === "true" ? c.json(await done, 200) : c.json({ run: id }, 202);
  });

  app.openapi({
    method: "post",
    path: "/v1/runs/{id}/resume",
    summary: "Go on with a run that did not complete",
    request: { params, query, body: body(requests.runChanges, false) },
    responses: turnResponses,
  }, async (c) => {
    const { id } = c.req.valid("param");
    const { done } = await goOn(id, toSettings(c.req.valid("json") ?? {}));
    return c.req.valid("query").wait === "true" ? c.json(await done, 200) : c.json({ run: id }, 202);
  });

  app.openapi({
    method: "post",
    path: "/v1/runs/{id}/cancel",
    summary: "Stop a run and its sub-agents",
    request: { params },
    responses: viewResponses,
  }, async (c) => {
    const { id } = c.req.valid("param");
    const held = runs.get(id);
    held?.stop.abort(cancelled());
    if (held) return c.json(await held.done, 200);

    if (viewRun(host, id).status !== "running") throw new UsageError(`${id} is not running.`, "conflict");
    const { parent, fleet } = readHead(host, id)!;
    if (parent ?? fleet) {
      throw new UsageError(`${id} is part of ${parent ?? `the fleet ${fleet}`}. Cancel that.`, "conflict");
    }
    await cancelWithinDeadline(id, (signal) => requestCancel(folderOf(host, "run", id), signal));
    return c.json(viewRun(host, id), 200);
  });
}
