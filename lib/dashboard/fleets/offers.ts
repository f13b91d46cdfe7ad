// Reads what the server has said that it would do with some jobs.
import type { JobReport } from "../../fleet/protocol/report.ts";
import { plural } from "../../util/text.ts";
import type { Action } from "./actions.ts";
import type { FleetView } from "./report.ts";

export interface Offered {
  jobs: JobReport[];
  /** Why the server would take none of them. */
  refusal?: string;
  /** Why it would not take some others. */
  leftOut?: string;
}

/** Returns nothing if the request would have nothing to do for these jobs. */
export function offerFor(
  { offers }: FleetView,
  { verb, wholeFleet }: Pick<Action, "verb" | "wholeFleet">,
  chosen: JobReport[],
): Offered | undefined {
  const parts = offers.actions.filter((offer) => offer.verb === verb).map(({ jobs, refusal }) => {
    const names = new Set(jobs);
    return { jobs: chosen.filter(({ name }) => names.has(name)), refusal: refusal ?? undefined };
  }).filter(({ jobs }) => wholeFleet || jobs.length);
  const [allowed, refused] = [parts.find(({ refusal }) => !refusal), parts.find(({ refusal }) => refusal)];
  if (!allowed || !refused) return allowed ?? refused;
  // A request that names no jobs cannot leave any out.
  if (wholeFleet) return refused;
  return { ...allowed, leftOut: `This leaves out ${plural(refused.jobs.length, "job")}. ${refused.refusal}` };
}
