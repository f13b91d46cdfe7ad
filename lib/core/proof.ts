// The terms in which a change is proved: the kinds of flag, and how a judge is asked for.
import * as z from "zod";
import { nonBlank, strict } from "./schema.ts";

/** The flags about tests and checks, which `accept` may name. All but the last stop a change. */
export const ACCEPTABLE = ["tests_removed", "tests_skipped", "checks_changed", "tests_changed"] as const;

/** As a `test` or a `setup`, it stands for the command that the build files call for. */
export const AUTO = "auto";

/** Ends the id of a judge's run, and of no other. */
export const JUDGE_SUFFIX = ".judge";

export type Judge = boolean | { model?: string; criteria?: string };

export function acceptSchema(): z.ZodType<typeof ACCEPTABLE[number][]> {
  return z.array(z.enum(ACCEPTABLE, `Expected one of ${ACCEPTABLE.join(", ")}`));
}

export function judgeSchema(): z.ZodType<Judge> {
  return z.union([
    z.boolean(),
    strict({
      model: nonBlank().describe("PROVIDER/ID. Default: the author's"),
      criteria: nonBlank().describe("What it is to look for, besides that the task is done"),
    }).partial(),
  ]);
}

export interface Verdict {
  model: string;
  pass: boolean;
  reason: string;
}

/** Returns a `judge` in its long form, or nothing if there is none. */
export function judgeOf(judge: Judge | undefined): Exclude<Judge, boolean> | undefined {
  return judge === true ? {} : judge || undefined;
}

/** Lets a flag change a judge's model or its criteria, and keep the other. */
export function mergeJudges(stored: Judge | undefined, given: Judge | undefined): Judge | undefined {
  return given && typeof stored === "object" ? { ...stored, ...judgeOf(given) } : given ?? stored;
}

const FAILED_CHECKS = ["checks_weakened", "test_failed", "verify_failed", "judge_rejected", "judge_failed"];

/** Tells whether an error came from checking work that is done, and so is worth keeping. */
export function isFailedCheck(error: { code: string } | undefined): boolean {
  return FAILED_CHECKS.includes(error?.code ?? "");
}
