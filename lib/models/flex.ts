// The flex tier: half the price, for a request that may wait minutes, or be refused for lack of capacity.
import { type ModelError, NO_TOKENS, type Tokens } from "../core/model.ts";
import type { Api, Provider } from "./providers.ts";

/** The providers advise a timeout of this length. */
export const FLEX_STALL_SECONDS = 900;

const FIELDS: Partial<Record<Api, string>> = {
  chat: "service_tier",
  responses: "service_tier",
  azure: "service_tier",
  google: "serviceTier",
};
/** These refuse a request that they cannot serve on flex, and never move it to another tier unasked. */
const SELLERS = ["openai", "azure", "google"];

export function hasFlex({ api }: Provider): boolean {
  return api in FIELDS;
}

/** The SDK has an option for this, but drops it for a name that it does not know, such as an Azure deployment's. */
export function withFlex({ api }: Provider, json: string): string {
  return `{"${FIELDS[api]}":"flex",${json.slice(1)}`;
}

/** `served` is the tier that the reply names. Some chat servers, such as Groq, have a flex tier at the full price. */
export function isBilledAsFlex({ api, catalogue = "" }: Provider, served: string | undefined): boolean {
  return api !== "chat" && (served ? served.toLowerCase().includes("flex") : SELLERS.includes(catalogue));
}

export function refusesFlex({ code, message }: ModelError): boolean {
  return code === "rejected" && /service.?tier|\bflex\b/i.test(message);
}

/** Returns the tokens that cost half as much on flex. Google gives no discount on cached input for every model. */
export function discountedOf({ api }: Provider, tokens: Tokens): Tokens {
  return api === "google" ? { ...NO_TOKENS, input: tokens.input - tokens.cached, output: tokens.output } : tokens;
}
