import { RequestError } from "@agentclientprotocol/sdk";
import { asStop } from "../core/errors.ts";
import { RPC_ERRORS } from "../service/json-rpc.ts";
import type { Service } from "../service/service.ts";

const NOT_FOUND = RequestError.resourceNotFound().code;
const ERROR_CODES: Record<string, number> = {
  bad_input: RPC_ERRORS.invalidParams,
  forbidden: RPC_ERRORS.invalidParams,
  hooks_undecided: RPC_ERRORS.invalidParams,
  not_found: NOT_FOUND,
};

/** Turns helix's errors into the protocol's. The SDK would call each one "Internal error". */
export function toRequestError({ runtime }: Service, error: unknown): RequestError {
  if (error instanceof RequestError) return error;
  const { code, message } = asStop(error);
  return new RequestError(ERROR_CODES[code] ?? RPC_ERRORS.internal, runtime.secrets.redact(message), { code });
}

export function notOpen(sessionId: string): RequestError {
  return new RequestError(NOT_FOUND, `The session "${sessionId}" is not open. Load it first.`, { sessionId });
}
