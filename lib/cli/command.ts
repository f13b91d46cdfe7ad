import type { Invocation, Syntax } from "./arguments.ts";

/** Returns the exit code. */
export type Handler = (invocation: Invocation) => number | Promise<number>;

export interface Command extends Syntax {
  summary: string;
  example: string;
  /** Each command's code loads only when it is the one asked for. */
  load(): Promise<Handler>;
}
