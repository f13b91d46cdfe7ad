import type { OpenAPIHono } from "@hono/zod-openapi";
import { UsageError } from "../../core/errors.ts";
import { diffOf } from "../../fleet/diff.ts";
import { cancelFleet, resumeFleet, startFleet } from "../../fleet/fleet.ts";
import { readFleet } from "../../fleet/log.ts";
import { type FleetPlan, optionsOf, planFleet } from "../../fleet/plan.ts";
import { reportSchema } from "../../fleet/protocol/report.ts";
import { listFleets, reportOf } from "../../fleet/report.ts";
import { isUrl } from "../../git/clone.ts";
import { findProject } from "../../project/registry.ts";
import { journalOf, newId } from "../../store/folders.ts";
import { unknownName } from "../../util/suggest.ts";
import { clip } from "../../util/text.ts";
import { cancelWithinDeadline } from "../cancel.ts";
import { eventStream } from "../event-stream.ts";
import * as requests from "../requests.ts";
import { body, idParam as params } from "../requests.ts";
import * as responses from "../responses.ts";
import { errors, json } from "../responses.ts";
import type { Services } from "../services.ts";

const MAX_DIFF_CHARS = 2_000_000;
const DIFF_CUT = "\n[Cut here. helix fleet diff has the whole.]\n";

const started = { 202: json("Started", responses.fleetStarted), ...errors };
const reported = { 200: json("The report", reportSchema), ...errors };

export function fleetRoutes(app: OpenAPIHono, { runtime, scope, fleets, stopping }: Services): void {
  const { host } = runtime;

  /** Throws unless the server may do all that the plan says. */
  async function requireAllowed(plan: FleetPlan): Promise<void> {
    if (plan.push && !scope.allowPush) {
      throw new UsageError("push: The server was not started with --allow-push.", "forbidden");
    }
    if (plan.push && plan.publish) {
      throw new UsageError("publish: It runs unconfined, so resume this fleet from the command line.", "forbidden");
    }
    // The fleet's own tools and rules are for its agents: a read-only survey may still have a `when`.
    for (const { when, setup, verify } of [plan, ...plan.jobs]) await scope.requireAllowed({ when, setup, verify });
    for (const { repo, checkout } of plan.jobs) {
      if (!isUrl(repo)) scope.requireInside("repos", repo, true);
      else if (!checkout) throw new UsageError("repos: Register a URL first, with helix project add.", "forbidden");
    }
  }

  app.openapi({
    method: "post",
    path: "/v1/fleets",
    summary: "Start a fleet",
    request: { body: body(requests.fleetRequest) },
    responses: started,
  }, async (c) => {
    const { id = newId(), ...file } = c.req.valid("json");
    // Before any glob is expanded, so that none searches outside.
    for (const repo of file.repos.map((entry) => typeof entry === "string" ? entry : entry.repo)) {
      if (!isUrl(repo) && !findProject(host, repo)) scope.requireInside("repos", repo);
    }
    const repos = file.repos.map((entry) => ({ entry, from: scope.base.place.workdir }));
    const asked = planFleet(host, id, optionsOf(file), repos);
    const { verify, ...settings } = scope.settingsFor(asked.settings, asked.jobs.map((job) => job.repo));
    const plan = { ...asked, settings, concurrency: Math.min(asked.concurrency ?? Infinity, settings.concurrency!) };
    await requireAllowed(plan);
    return c.json({ fleet: await fleets.admit(() => startFleet(runtime, id, { verify, ...plan })) }, 202);
  });

  app.openapi({
    method: "get",
    path: "/v1/fleets",
    summary: "List fleets, newest first",
    responses: { 200: json("Each without its jobs", responses.fleetList), ...errors },
  }, (c) => c.json({ fleets: listFleets(host) }, 200));

  app.openapi({
    method: "get",
    path: "/v1/fleets/{id}",
    summary: "Get a fleet's report",
    request: { params },
    responses: reported,
  }, (c) => c.json(reportOf(readFleet(host, c.req.valid("param").id)), 200));

  app.openapi({
    method: "get",
    path: "/v1/fleets/{id}/diff",
    summary: "Get a job's patch",
    request: { params, query: requests.diffQuery },
    responses: { 200: json("Null for a job with no commit", responses.jobDiff), ...errors },
  }, async (c) => {
    const { state } = readFleet(host, c.req.valid("param").id);
    const { job: name } = c.req.valid("query");
    const job = state.plan.jobs.find((job) => job.name === name);
    if (!job) throw new UsageError(unknownName("job", name, [...state.jobs.keys()]), "not_found");
    const diff = await diffOf(runtime, state, job, stopping);
    return c.json({ diff: diff === undefined ? null : clip(diff, MAX_DIFF_CHARS, DIFF_CUT) }, 200);
  });

  app.openapi({
    method: "get",
    path: "/v1/fleets/{id}/events",
    summary: "Follow a fleet",
    request: { params, headers: requests.eventHeaders },
    responses: responses.events,
  }, (c) => {
    const { fleet } = readFleet(host, c.req.valid("param").id).state;
    const after = Number(c.req.valid("header")["last-event-id"] ?? 0);
    return eventStream({ journal: journalOf(host, "fleet", fleet), after });
  });

  app.openapi({
    method: "post",
    path: "/v1/fleets/{id}/cancel",
    summary: "Stop a fleet",
    request: { params },
    responses: reported,
  }, async (c) => {
    const { id } = c.req.valid("param");
    const wasRunning = await cancelWithinDeadline(id, (signal) => cancelFleet(runtime, id, signal));
    if (!wasRunning) throw new UsageError(`${id} is not running.`, "conflict");
    return c.json(reportOf(readFleet(host, id)), 200);
  });

  app.openapi({
    method: "post",
    path: "/v1/fleets/{id}/resume",
    summary: "Go on with a fleet",
    request: { params, body: body(requests.fleetChanges, false) },
    responses: started,
  }, async (c) => {
    const { id } = c.req.valid("param");
    const { jobs: named, ...file } = c.req.valid("json") ?? {};
    const { plan } = readFleet(host, id).state;
    const asked = optionsOf(file);
    const repos = plan.jobs.map((job) => job.repo);
    const { verify: _, ...settings } = scope.settingsForResume(plan.settings, asked.settings, repos);
    const changes = {
      ...asked,
      settings,
      concurrency: Math.min(asked.concurrency ?? plan.concurrency ?? Infinity, settings.concurrency!),
    };
    await requireAllowed({ ...plan, ...changes });
    return c.json({ fleet: await fleets.admit(() => resumeFleet(runtime, id, changes, named)) }, 202);
  });
}
