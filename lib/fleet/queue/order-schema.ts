import * as z from "zod";
import { FORMAT, ID_PATTERN } from "../../core/format.ts";
import { withoutOperatorSettings } from "../../core/narrow-settings.ts";
import { settingsSchema } from "../../core/request.ts";
import type { JobOrder } from "../order.ts";

const id = z.string().regex(ID_PATTERN);
const count = z.int().nonnegative();

const order = z.strictObject({
  v: z.literal(FORMAT),
  fleet: id,
  uid: id,
  slug: id,
  attempt: count,
  checkout: z.string().optional(),
  remote: z.string().optional(),
  base: z.string().regex(/^[0-9a-f]{40,64}$/),
  branch: z.string().regex(/^[^-]/),
  dir: z.string().optional(),
  task: z.string(),
  when: z.string().optional(),
  setup: z.string().optional(),
  needsPrice: z.boolean(),
  // A key that this version does not know may be a restriction, so such a job is left for another worker.
  settings: settingsSchema.transform(withoutOperatorSettings),
});

/** Nothing if it is in a format that this version does not read. */
export function readOrder(data: unknown): JobOrder | undefined {
  return order.safeParse(data).data;
}

/** Why `readOrder` gives nothing. */
export function whyUnreadable(data: { v?: unknown } | null): string {
  if (data?.v !== FORMAT) return `it is in format ${JSON.stringify(data?.v)}, and this helix reads format ${FORMAT}`;
  const issue = order.safeParse(data).error!.issues[0]!;
  const path = [...issue.path, ...issue.code === "unrecognized_keys" ? issue.keys.slice(0, 1) : []];
  return `this helix cannot read the format of its ${path.join(".")}`;
}
