// What a server would do if it were asked, so that a client offers nothing that would be refused or do nothing.
import * as z from "zod";
import { costCapOf } from "../core/budget.ts";
import { UsageError } from "../core/errors.ts";
import type { RunSettings } from "../core/settings.ts";

const refusal = z.string().nullable().describe("Why this server would refuse it");
const budget = z.number().nullable().describe("The budget that this server holds it to, if that is below its own");

export const fleetVerbSchema = z.enum(
  ["resume", "retry", "revise", "reject", "deliver", "sync", "merge", "continue", "revert", "refresh", "add", "clean"],
).describe("A retry is a resume that names its jobs, and continue is a merge that ends a halt");

const offerSchema = z.object({ verb: fleetVerbSchema, jobs: z.array(z.string()), refusal });

export const fleetOffersSchema = z.object({
  actions: z.array(offerSchema).describe("The jobs that each request would act on, parted by its refusal"),
  pushing: z.array(z.string()).describe("The jobs for which a resume may push"),
  budget,
}).meta({ id: "FleetOffers" });

export const runOffersSchema = z.object({ resume: refusal, undo: refusal, budget }).meta({ id: "RunOffers" });

export type FleetVerb = z.infer<typeof fleetVerbSchema>;
export type Offer = z.infer<typeof offerSchema>;
export type FleetOffers = z.infer<typeof fleetOffersSchema>;
export type RunOffers = z.infer<typeof runOffersSchema>;

/** Runs a request's checks, and returns their refusal without the name of the field that it is about. */
export async function refusalOf(check: () => unknown): Promise<string | null> {
  try {
    await check();
    return null;
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    return error.message.replace(/^(jobs: .*?|\w+): /, "");
  }
}

/** `byDefault` is the default budget, which on a server holds beside any cap. */
export function loweredBudget(stored: RunSettings, inForce: RunSettings, byDefault = Infinity): number | null {
  const own = stored.maxCost === "none" ? Infinity : stored.maxCost ?? byDefault;
  const cap = Math.min(costCapOf(inForce) ?? Infinity, byDefault);
  return cap < own ? cap : null;
}
