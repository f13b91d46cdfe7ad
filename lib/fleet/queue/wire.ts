// The form in which orders and results cross the queue. Files that hold git objects travel in base64.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { Failure } from "../../core/errors.ts";
import { ID_PATTERN } from "../../core/format.ts";
import { withoutOperatorSettings } from "../../core/narrow-settings.ts";
import { settingsSchema } from "../../core/request.ts";
import type { RunSettings } from "../../core/settings.ts";
import { writeFile } from "../../system/files.ts";
import { statOf } from "../../system/paths.ts";
import type { JobOrder, JobResult, Order } from "../work/order.ts";

/** Redis drops a connection that sends more than 512 MiB at once, and the client would send it again. */
const MAX_SENT_BYTES = 192 * 1024 ** 2;

/** `startPack` holds the objects of a round's start that are on no remote. */
export type SentOrder = Order & { v: number; startPack?: string };

/** A result whose `pack` and `lfs` hold the files' contents, and not their paths. */
export type SentResult = JobResult;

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

const version = z.literal([1, 2]);
const sentJob = job.extend({ v: version, startPack: text });
const sentLearning = head.extend({
  v: version,
  task: z.string(),
  examples: z.array(z.strictObject({ order: job, diff: z.string(), paths: z.array(z.string()) })).min(1),
});

/** Returns 1 for an order that a worker of the first release would carry out alike, so that it can go on serving. */
export function versionOf(order: Order): number {
  if ("examples" in order) return 2;
  const { script, round, files, serial, depth, usesForge, when, setup, settings } = order;
  const readsVariables = [when, setup, settings.verify].some((command) => command?.includes("HELIX_"));
  return script || round || files || serial || depth || usesForge || readsVariables ? 2 : 1;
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

/** Returns the contents of files in base64. Throws if they are too large to send. */
export function encodeFiles(paths: string[]): string[] {
  if (paths.reduce((size, path) => size + statOf(path)!.size, 0) > MAX_SENT_BYTES) {
    throw new Failure("too_large", "Its changes come to more than 192 MiB, which is too much to send through a queue.");
  }
  return paths.map((path) => readFileSync(path, "base64"));
}

export function decodeFile(path: string, base64: string): string {
  writeFile(path, Buffer.from(base64, "base64"));
  return path;
}

export function encodeResult({ paths: _, ...result }: JobResult & { paths?: string[] }): SentResult {
  if (!result.changes) return result;
  const { tree, pack: packPath, lfs: lfsPaths } = result.changes;
  const [pack, ...objects] = encodeFiles([packPath, ...Object.values(lfsPaths)]);
  const lfs = Object.fromEntries(Object.keys(lfsPaths).map((id, at) => [id, objects[at]!]));
  return { ...result, changes: { tree, pack: pack!, lfs } };
}

/** Writes a result's git objects into `folder`. */
export function decodeResult(result: SentResult, folder: string): JobResult {
  if (!result.changes) return result;
  const { tree, pack, lfs } = result.changes;
  const objects = Object.entries(lfs).map(([id, base64], at) => [id, decodeFile(join(folder, `lfs-${at}`), base64)]);
  return {
    ...result,
    changes: { tree, pack: decodeFile(join(folder, "pack"), pack), lfs: Object.fromEntries(objects) },
  };
}
