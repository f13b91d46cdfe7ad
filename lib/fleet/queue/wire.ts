// The form in which orders and results cross the queue. Workers and submitters of different releases share it.
import * as z from "zod";
import { ID_PATTERN } from "../../core/format.ts";
import { withoutOperatorSettings } from "../../core/narrow-settings.ts";
import { settingsSchema } from "../../core/request.ts";
import { withoutCredentials } from "../../core/secrets.ts";
import type { RunSettings } from "../../core/settings.ts";
import { isUrl } from "../../git/clone.ts";
import type { JobOrder, JobResult, Order } from "../work/order.ts";

/** The newest format that this helix reads and writes. */
export const FORMAT = 2;

/** A file's content in base64, as the first release sends it, or where its parts are. */
export type SentFile = string | { id: string; parts: number };

export interface SentChanges {
  tree: string;
  pack: SentFile;
  lfs: Record<string, SentFile>;
}

/** `startChanges` holds the objects of a round's start that are on no remote. */
export type SentOrder = Order & { v: number; startChanges?: SentChanges };

export type SentResult = Omit<JobResult, "changes"> & { changes?: SentChanges };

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
  attempt: count,
  serial: count.default(0),
  needsPrice: z.boolean(),
  usesForge: flag,
  files: id.optional(),
  settings: (settingsSchema as z.ZodType<RunSettings>).transform(withoutOperatorSettings),
});

const job = head.extend({
  ...{ name: z.string().default(""), repo: z.string().default(""), checkout: text, remote: text },
  ...{ depth: z.int().positive().optional(), base: commit, branch: z.string().regex(/^[^-]/), dir: text },
  ...{ task: text, when: text, setup: text, script: text, learnt: flag },
  round: z.strictObject({
    ...{ start: commit, merge: commit.optional(), message: text },
    ...{ withoutModel: flag, run: id.optional(), isUnpushed: flag },
  }).optional(),
});

const version = z.literal([1, FORMAT]);
const file = z.strictObject({ id: z.uuid(), parts: count });
const sentJob = job.extend({
  v: version,
  startChanges: z.strictObject({ tree: commit, pack: file, lfs: z.record(commit, file) }).optional(),
});
const sentLearning = head.extend({
  v: version,
  task: z.string(),
  examples: z.array(z.strictObject({ order: job, diff: z.string(), paths: z.array(z.string()) })).min(1),
});

/** The settings that a worker of the first release obeys. It would drop any other without a word. */
const FIRST_SETTINGS = new Set([
  ...["model", "effort", "agent", "skill", "contextStyle", "noContext", "gitContext", "verify", "outputSchema"],
  ...["maxCost", "maxTokens", "timeoutMs", "maxSteps", "maxAgents", "maxDepth", "concurrency"],
  ...["tools", "readOnly", "deny", "sandbox", "noNetwork"],
]);

/** Makes an order fit for another machine, which has neither the submitter's clones nor its credentials. */
export function writeOrder(order: Order): SentOrder {
  if (!("examples" in order)) return { ...portable(order), v: suitsFirstRelease(order) ? 1 : FORMAT };
  const examples = order.examples.map((example) => ({ ...example, order: portable(example.order) }));
  return { ...order, examples, v: FORMAT };
}

function portable(order: JobOrder): JobOrder {
  const { repo, checkout, remote } = order;
  // helix's own clone of a URL means nothing to a worker.
  return { ...order, checkout: isUrl(repo) ? undefined : checkout, remote: remote && withoutCredentials(remote) };
}

/** Tells whether a worker of the first release would carry out an order alike, and so can go on serving. */
function suitsFirstRelease(
  { script, round, files, serial, depth, usesForge, when, setup, settings }: JobOrder,
): boolean {
  const readsVariables = [when, setup, settings.verify].some((command) => command?.includes("HELIX_"));
  const hasNewSetting = settings.sandbox === "strict" ||
    Object.entries(settings).some(([key, value]) => !FIRST_SETTINGS.has(key) && [value ?? []].flat().length > 0);
  return !(script || round || files || serial || depth || usesForge || readsVariables || hasNewSetting);
}

function parse(data: unknown): z.ZodSafeParseResult<SentOrder> {
  return (Object.hasOwn(data ?? {}, "examples") ? sentLearning : sentJob).safeParse(data);
}

/** Returns nothing if the order is in a format that this version does not read. */
export function readOrder(data: unknown): SentOrder | undefined {
  const order = parse(data).data;
  // The first release sent no name or repository.
  if (!order || "examples" in order || order.name) return order;
  return { ...order, name: order.slug, repo: order.checkout ?? order.remote ?? "" } satisfies JobOrder;
}

/** Says why `readOrder` gives nothing. */
export function whyUnreadable(data: { v?: unknown } | null): string {
  if (!version.safeParse(data?.v).success) {
    return `it is in format ${JSON.stringify(data?.v)}, and this helix reads formats 1 and 2`;
  }
  const issue = parse(data).error!.issues[0]!;
  const path = [...issue.path, ...issue.code === "unrecognized_keys" ? issue.keys.slice(0, 1) : []];
  return `this helix cannot read the format of its ${path.join(".")}`;
}
