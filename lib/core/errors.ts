// The kinds of error that helix tells apart.
import { messageOf } from "../util/errors.ts";

/** Wrong usage or configuration, found before anything started. Its code decides the API's HTTP status. */
export class UsageError extends Error {
  constructor(
    message: string,
    readonly code: "bad_input" | "not_found" | "conflict" | "forbidden" | "busy" | "hooks_undecided" = "bad_input",
  ) {
    super(message);
  }
}

/** Ends a turn. It is thrown, or given as an abort signal's reason, and becomes the outcome. */
export class Stop extends Error {
  constructor(readonly status: "failed" | "limit" | "cancelled", readonly code: string, message: string) {
    super(message);
  }
}

/** A failure with an error code. An agent gets it as a tool's error, and in a fleet it ends the job. */
export class Failure extends Error {
  constructor(readonly code: string, message: string) {
    super(message);
  }
}

/** Converts any error to the `Stop` that ends a turn. An error without a code of helix's own becomes `internal`. */
export function asStop(error: unknown): Stop {
  if (error instanceof Stop) return error;
  const code = error instanceof UsageError || error instanceof Failure ? error.code : "internal";
  return new Stop("failed", code, messageOf(error));
}
