/** How this process was started. That decides whether the default budget applies, and whose flags a message names. */
export interface Starter {
  /** A person is present in an `interactive` process. A `server` and a `worker` do work that others ask for. */
  role: "command" | "interactive" | "server" | "worker";
  /** Whether it was given `--max-cost` or `--max-tokens`. */
  namesCap: boolean;
}

export const PLAIN_COMMAND: Starter = { role: "command", namesCap: false };
