// The events of a run. Each table maps an event's type to the schema of its `data`.
import * as z from "zod";
import { agentDefinitionSchema, manifestSchema } from "./manifest.ts";
import { attachmentSchema, finishSchema, imageSchema, replyPartSchema } from "./message.ts";
import { outcomeSchema, usageSchema } from "./outcome.ts";
import { placeSchema, runSpecSchema } from "./spec.ts";

const messageSource = z.enum([
  "user",
  "queue",
  "agents",
  "verify",
  "schema",
  "cut",
  "announced",
  "repeat",
  "limits",
  "resume",
  "hook",
  "stop",
  "secret",
  "denied",
  "merge",
  "ignored",
  "misplaced",
  "weakened",
  "test",
  "clean",
  "judge",
])
  .describe("Who wrote it. All but user and queue are helix's own");
const attachments = z.array(attachmentSchema).optional();
const reported = z.array(z.string()).optional().describe("The sub-agents whose outcomes this hands to the model");

const childPlan = z.object({
  spec: runSpecSchema,
  deny: z.array(z.string()).optional().describe("The deny rules that its parent was under"),
  definition: agentDefinitionSchema.optional().describe("The user's agent, which its own directory may not define"),
});

const compaction = z.object({
  upTo: z.int().describe("This many messages lose their tool output or, with a summary, are replaced by it"),
  summary: z.string().optional(),
  clipTo: z.number().optional().describe("Later results are cut to this many characters"),
});

export const STORED_EVENTS = {
  "run.started": z.object({
    parent: z.string().nullable(),
    workdir: z.string(),
    task: z.string(),
    spec: runSpecSchema,
  }),
  "run.resumed": z.object({ spec: runSpecSchema, usage: usageSchema.optional() })
    .describe("Opens every turn but the first. The usage is the spend so far, sub-agents' included"),
  "context.loaded": manifestSchema,
  "message.queued": z.object({ text: z.string(), call: z.string().optional() })
    .describe("A message that the model will get between steps. The call is the parent's call that sent it"),
  "message.blocked": z.object({ reason: z.string() })
    .describe("A hook refused the task or the next queued message. A later message replaces it"),
  "user.message": z.object({ text: z.string(), source: messageSource, attachments, reported }),
  "model.replied": z.object({ parts: z.array(replyPartSchema), finish: finishSchema, usage: usageSchema }),
  "usage.recorded": z.object({ usage: usageSchema, summary: z.string().optional() })
    .describe("Spend that left no reply in the history: a summary, or an attempt that failed"),
  "tool.started": z.object({
    call: z.string(),
    name: z.string(),
    input: z.unknown(),
    title: z.string().optional().describe("The call in one line, for people"),
  }),
  "tool.finished": z.object({
    call: z.string(),
    name: z.string(),
    text: z.string(),
    isError: z.boolean(),
    images: z.array(imageSchema).optional(),
    attachments,
    wrote: z.string().optional().describe("The real path of the file that the call wrote"),
    loadedTools: z.array(z.string()).optional().describe("Deferred tools that are offered from now on"),
    reported,
  }),
  "verify.started": z.object({
    command: z.string(),
    check: z.enum(["test", "verify"]).optional().describe("Default: verify"),
  }),
  "judge.started": z.object({ run: z.string() }).describe(
    "That run reviews the change, and its spend counts as a sub-agent's",
  ),
  "agent.spawned": childPlan.extend({ run: z.string(), call: z.string(), task: z.string() }),
  "agent.settled": outcomeSchema,
  "project.switched": z.object({ project: z.string(), workdir: z.string(), place: placeSchema }),
  "history.compacted": compaction.extend({
    tokensBefore: z.number(),
    tokensAfter: z.number(),
    refusedTokens: z.number().optional().describe("The size of the request that the provider refused as too long"),
  }),
  "warning": z.object({ message: z.string() }),
  "run.finished": outcomeSchema,
};

/** These are shown as they happen, and are not stored. */
export const LIVE_EVENTS = {
  "text.delta": z.object({ text: z.string() }),
  "reasoning.delta": z.object({ text: z.string() }),
  "model.retrying": z.object({ attempt: z.int(), delayMs: z.number(), reason: z.string() }),
};

/** Maps each type in a table of events to the type of its data. */
export type EventData<Table> = { [Type in keyof Table]: z.infer<Table[Type]> };

/** The union of a table's events, each with the fields of its envelope. */
export type Enveloped<Events, Fields> = {
  [Type in keyof Events]: { v: number; at: string; type: Type; data: Events[Type] } & Fields;
}[keyof Events];

export type StoredEvents = EventData<typeof STORED_EVENTS>;
export type LiveEvents = EventData<typeof LIVE_EVENTS>;
export type StoredEvent = Enveloped<StoredEvents, { run: string; seq: number }>;
export type LiveEvent = Enveloped<LiveEvents, { run: string; seq?: undefined }>;
export type RunEvent = StoredEvent | LiveEvent;
export type Listener = (event: RunEvent) => void;

export type MessageSource = z.infer<typeof messageSource>;
/** The settings that are fixed when a sub-agent is spawned. They hold even if its parent switches projects. */
export type ChildPlan = z.infer<typeof childPlan>;
export type Compaction = z.infer<typeof compaction>;
