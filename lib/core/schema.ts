// Helpers for zod schemas, and for turning their errors into messages.
import * as z from "zod";
import { DURATION_HINT, parseDuration } from "../util/duration.ts";
import { unknownName } from "../util/suggest.ts";
import { UsageError } from "./errors.ts";

// zod would write code for each object schema. The binary has no JIT, so that code is slower, and costly to parse.
z.config({ jitless: true });

export const nonBlank = z.string().trim().min(1, "Must not be empty").refine(
  (text) => !text.includes("\0"),
  "Must not hold a NUL",
);

export const duration = z.union([z.string(), z.number()])
  .refine((value) => parseDuration(String(value)), `Expected ${DURATION_HINT}`)
  .describe("Such as 90s, 30m or 2h; a number is seconds");

/** Returns an object schema that rejects an unknown key and suggests the nearest valid one. */
export function strict<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === "unrecognized_keys"
        ? issue.keys.map((key) => unknownName("key", key, Object.keys(shape))).join(" ")
        : undefined,
  });
}

/** Describes each of zod's issues, with the key that it is about. */
export function explainIssues(issues: z.core.$ZodIssue[], parent: PropertyKey[] = []): string {
  return issues.slice(0, 10).map((issue) => {
    const path = [...parent, ...issue.path];
    // For a union, report the branch whose type the value has, since the other branches say nothing useful.
    const branch = issue.code === "invalid_union" &&
      issue.errors.find((faults) => faults.every((fault) => fault.code !== "invalid_type" || fault.path.length));
    if (branch) return explainIssues(branch, path);
    return path.length ? `${z.core.toDotPath(path)}: ${issue.message}` : issue.message;
  }).join("; ");
}

export function validated<Schema extends z.ZodType>(schema: Schema, value: unknown, source: string): z.output<Schema> {
  const result = schema.safeParse(value);
  if (!result.success) throw new UsageError(`${source}: ${explainIssues(result.error.issues)}`);
  return result.data;
}

const COST_HINT = 'Expected a number such as 2.5, without quotes or a currency, or "none"';

export const costCap = z.union([z.number().nonnegative(), z.literal("none", COST_HINT)], COST_HINT);
