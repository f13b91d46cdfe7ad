// The tools of `helix mcp serve`. Each one only translates to and from the service.
import * as z from "zod";
import type { Listener, RunEvent } from "../core/protocol/events.ts";
import { nonBlank, strict } from "../core/schema.ts";
import { listProjects } from "../project/registry.ts";
import { fleetRequest, runRequest } from "../service/requests.ts";
import type { Turn } from "../service/runs.ts";
import type { Service } from "../service/service.ts";
import { orAbort } from "../util/waiting.ts";

/** Many clients give up on a call that has been silent for a minute. */
const HEARTBEAT_MS = 10_000;

export interface CallContext {
  service: Service;
  /** Fires when the client cancels the call. */
  signal: AbortSignal;
  /** Sends progress, if the client asked for it. */
  report(message: string): void;
}

interface ToolAnswer {
  data: Record<string, unknown>;
  /** By default, the data as JSON. */
  text?: string;
  isError?: boolean;
}

export interface ServedTool<Input = never> {
  name: string;
  description: string;
  input: z.ZodType;
  readOnly?: boolean;
  call(input: Input, context: CallContext): ToolAnswer | Promise<ToolAnswer>;
}

/** Only checks a tool's `call` against its schema. */
function tool<Input>(definition: ServedTool<Input> & { input: z.ZodType<Input> }): ServedTool {
  return definition;
}

const fleetId = nonBlank().describe("The id that start_fleet gave");

export const TOOLS: ServedTool[] = [
  tool({
    name: "run_task",
    description: "Give a task to an agent in a project or directory, and wait for its outcome. " +
      "The agent cannot see this conversation or ask questions, so say all that it needs to know.",
    input: runRequest,
    call: ({ task, id, ...request }, context) => {
      const { runs, scope } = context.service;
      return takeTurn(
        context,
        async (listener) => runs.start(task, await scope.specFor(request, context.signal), { id, listener }),
      );
    },
  }),
  tool({
    name: "continue_run",
    description: "Send a message to an earlier run, which keeps its history, and wait for its outcome.",
    input: strict({ run: nonBlank().describe("The run in an earlier outcome"), message: nonBlank() }),
    call: ({ run, message }, context) =>
      takeTurn(context, (listener) => context.service.runs.send(run, message, { listener })),
  }),
  tool({
    name: "list_projects",
    description: "List the registered projects, whose names run_task and start_fleet take.",
    input: strict({}),
    readOnly: true,
    call: (_, { service }) => ({ data: { projects: listProjects(service.runtime.host) } }),
  }),
  tool({
    name: "start_fleet",
    description: "Do one task in many repositories, each in a private clone, with the result committed to a branch. " +
      "It returns at once. Follow it with fleet_status.",
    input: fleetRequest,
    call: async (request, { service }) => ({ data: { fleet: (await service.fleetRequests.run(request)).fleet } }),
  }),
  tool({
    name: "fleet_status",
    description: "Get a fleet's report: its status and spend, and each job's status, answer and error.",
    input: strict({ fleet: fleetId }),
    readOnly: true,
    call: ({ fleet }, { service }) => ({ data: { ...service.fleets.report(fleet) } }),
  }),
  tool({
    name: "fleet_diff",
    description: "Get the patch that one job of a fleet has committed.",
    input: strict({ fleet: fleetId, job: nonBlank().describe("A job's name in the report") }),
    readOnly: true,
    call: async ({ fleet, job }, { service }) => {
      const data = await service.fleets.diff(fleet, job);
      const notes = [
        !data.commit && `The job ${job} has no commit.`,
        data.omitted.length && `Too long to show: ${data.omitted.map(({ path }) => path).join(", ")}`,
      ];
      return { data, text: [...notes, data.diff].filter(Boolean).join("\n") };
    },
  }),
];

/** Begins a turn and waits for its outcome, with progress. If the call is cancelled, so is the turn. */
async function takeTurn(
  { service, signal, report }: CallContext,
  begin: (listener: Listener) => Promise<Turn>,
): Promise<ToolAnswer> {
  let latest = "Waiting";
  const { run, done } = await begin((event) => {
    const message = progressOf(event);
    if (message) report(latest = message);
  });
  const heartbeat = setInterval(() => report(latest), HEARTBEAT_MS);
  try {
    const outcome = await orAbort(done, signal);
    return { data: outcome, isError: outcome.status !== "completed" };
  } finally {
    clearInterval(heartbeat);
    if (signal.aborted) await service.runs.cancel(run);
  }
}

function progressOf({ run, type, data }: RunEvent): string | undefined {
  switch (type) {
    case "run.started":
      return `Started ${run} in ${data.workdir}`;
    case "run.resumed":
      return `Resumed ${run}`;
    case "tool.started":
      return data.title;
    case "verify.started":
      return `${data.check ?? "verify"} ${data.command}`;
    case "model.retrying":
      return `Retrying: ${data.reason}`;
    case "warning":
      return `Warning: ${data.message}`;
  }
}
