import { Failure } from "../core/errors.ts";
import type { PullRef } from "./forge.ts";

/** A request to a forge failed. The code is `forge_auth` if the token was refused, and otherwise `forge_failed`. */
export class ForgeError extends Failure {
  /** `status` is undefined if there was no usable answer. `reason` is the forge's own words alone. */
  constructor(message: string, readonly status?: number, readonly reason: string = message) {
    super(status === 401 ? "forge_auth" : "forge_failed", message);
  }

  /** Whether the failure may pass by itself. If the request was a write, the forge may have carried it out. */
  get isTransient(): boolean {
    return this.status === undefined || this.status === 408 || this.status >= 500;
  }
}

/** A request ran past its deadline. It is not repeated, since the forge may still be at work on it. */
export class ForgeTimeout extends ForgeError {}

/** No forge tells what was deleted from what this account may not see. */
export class PullRequestGone extends ForgeError {
  constructor({ repo, number }: PullRef) {
    super(`Pull request ${number} of ${repo} is gone, or hidden from helix's account`, 404);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ForgeError {
  return error instanceof ForgeError && error.status !== undefined && statuses.includes(error.status);
}

/** Returns a handler for `catch` that turns a failure with one of these statuses into undefined. */
export function ignoring(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!hasStatus(error, ...statuses)) throw error;
  };
}
