import type { ACCEPTABLE } from "../core/proof.ts";

/** What reading a change says about its tests and checks. */
export interface Flag {
  kind: typeof ACCEPTABLE[number];
  paths: string[];
}
