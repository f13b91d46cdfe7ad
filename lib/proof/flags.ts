// What reading a change can say about its tests and checks.

/** The kinds that stop a change, unless they are accepted. */
export const WEAKENINGS = ["tests_removed", "tests_skipped", "checks_changed"] as const;

export type Weakening = typeof WEAKENINGS[number];

export interface Flag {
  kind: Weakening | "tests_changed";
  paths: string[];
}
