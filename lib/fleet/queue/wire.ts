// The form in which orders and results cross the queue. Workers and their submitter must have the same format.
import * as z from "zod";
import { ID_PATTERN } from "../../core/format.ts";
import { withoutOperatorSettings } from "../../core/narrow-settings.ts";
import { settingsSchema } from "../../core/request.ts";
import { withoutCredentials } from "../../core/secrets.ts";
import type { RunSettings } from "../../core/settings.ts";
import { isUrl } from "../../git/clone.ts";
import { shapeSchema } from "../protocol/evidence.ts";
import { setupSchema } from "../protocol/plan.ts";
import type { JobOrder, JobResult, Order } from "../work/order.ts";

const FORMAT = 4;

/** Where the parts of a file are. */
export interface SentFile {
  id: string;
  parts: number;
}

export interface SentChanges {
  tree: string;
  pack: SentFile;
  lfs: Record<string, SentFile>;
}

/** `startChanges` holds the objects of a round's start that are on no remote. */
export type SentOrder = Order & { v: number; startChanges?: SentChanges };

export type SentResult = JobResult<SentChanges>;

const id = z.string().regex(ID_PATTERN);
const count = z.int().nonnegative();
const commit = z.string().regex(/^[0-9a-f]{40,64}$/);
const text = z.string().optional();
const flag = z.boolean().optional();

// A key that this version does not know may be a restriction, so such an order is left for another worker.
const head = z.strictObject({
  fleet: id,
  uid: id,
  slug: id,
  tries: count,
  roundNumber: count,
  needsPrice: z.boolean(),
  usesForge: flag,
  files: id.optional(),
  settings: (settingsSchema as z.ZodType<RunSettings>).transform(withoutOperatorSettings),
});

const job = head.extend({
  name: z.string(),
  repo: z.string(),
  checkout: text,
  remote: text,
  depth: z.int().positive().optional(),
  base: commit,
  branch: z.string().regex(/^[^-]/),
  dir: text,
  task: text,
  when: text,
  setup: setupSchema.optional(),
  script: text,
  learnt: flag,
  taught: shapeSchema.optional(),
  heldTo: text,
  revert: commit.optional(),
  probe: flag,
  round: z.strictObject({
    start: commit,
    merge: commit.optional(),
    message: text,
    withoutModel: flag,
    prove: flag,
    redo: flag,
    asked: z.array(z.string()).optional(),
    run: id.optional(),
    isUnpushed: flag,
  }).optional(),
});

const version = z.literal(FORMAT);
const file = z.strictObject({ id: z.uuid(), parts: count });
const sentJob = job.extend({
  v: version,
  startChanges: z.strictObject({ tree: commit, pack: file, lfs: z.record(commit, file) }).optional(),
});
const sentLearning = head.extend({
  v: version,
  task: z.string(),
  examples: z.array(z.strictObject({ order: job, diff: z.string(), paths: z.array(z.string()), digest: z.string() }))
    .min(1),
});

/** Makes an order fit for another machine, which has neither the submitter's clones nor its credentials. */
export function writeOrder(order: Order): SentOrder {
  if (!("examples" in order)) return { ...portable(order), v: FORMAT };
  const examples = order.examples.map((example) => ({ ...example, order: portable(example.order) }));
  return { ...order, examples, v: FORMAT };
}

function portable(order: JobOrder): JobOrder {
  const { repo, checkout, remote } = order;
  // helix's own clone of a URL means nothing to a worker.
  return { ...order, checkout: isUrl(repo) ? undefined : checkout, remote: remote && withoutCredentials(remote) };
}

function parse(data: unknown): z.ZodSafeParseResult<SentOrder> {
  return (Object.hasOwn(data ?? {}, "examples") ? sentLearning : sentJob).safeParse(data);
}

/** Returns nothing if the order is in a format that this version does not read. */
export function readOrder(data: unknown): SentOrder | undefined {
  return parse(data).data;
}

/** Says why `readOrder` gives nothing. */
export function whyUnreadable(data: { v?: unknown } | null): string {
  if (!version.safeParse(data?.v).success) {
    return `it is in format ${
      JSON.stringify(data?.v)
    }, and this helix reads format ${FORMAT}. Give every machine the same helix`;
  }
  const issue = parse(data).error!.issues[0]!;
  const path = [...issue.path, ...issue.code === "unrecognized_keys" ? issue.keys.slice(0, 1) : []];
  return `this helix cannot read the format of its ${path.join(".")}`;
}
