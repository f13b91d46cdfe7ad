// Helpers for zod schemas, and for turning their errors into messages.
import * as z from "zod";
import { DURATION_HINT, parseDuration } from "../util/duration.ts";
import { unknownName } from "../util/suggest.ts";
import { UsageError } from "./errors.ts";

// zod would write code for each object schema. The binary has no JIT, so that code is slower, and costly to parse.
z.config({ jitless: true });

// The schemas that are declared on a launch's path are functions, since making them all would delay the first request.

export function nonBlank(): z.ZodString {
  return z.string().trim().min(1, "Must not be empty").refine((text) => !text.includes("\0"), "Must not hold a NUL");
}

export function duration(): z.ZodType<string | number> {
  return z.union([z.string(), z.number()])
    .refine((value) => parseDuration(String(value)), `Expected ${DURATION_HINT}`)
    .describe("Such as 90s, 30m or 2h; a number is seconds");
}

export function costCap(): z.ZodType<number | "none"> {
  const hint = 'Expected a number such as 2.5, without quotes or a currency, or "none"';
  return z.union([z.number().nonnegative(), z.literal("none", hint)], hint);
}

/** Returns an object schema that rejects an unknown key and suggests the nearest of the `known` ones. */
export function strict<Shape extends z.ZodRawShape>(
  shape: Shape,
  known = Object.keys(shape),
): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === "unrecognized_keys"
        ? issue.keys.map((key) => unknownName("key", key, known)).join(" ")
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
