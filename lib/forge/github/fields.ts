// The parts that GitHub's GraphQL answers have in common.
import * as z from "zod";
import type { Author } from "../forge.ts";

export const PAGE_INFO = "pageInfo { hasNextPage endCursor }";
export const ACTOR = "{ __typename login }";

export const actor = z.object({ __typename: z.string(), login: z.string() }).nullable();
export const oid = z.object({ oid: z.string() });
export const count = z.object({ totalCount: z.number() });

export interface Page<T> {
  nodes: T[];
  pageInfo: { hasNextPage: boolean; endCursor: string | null };
}

export function nodesOf<T>(node: z.ZodType<T>): z.ZodObject<{ nodes: z.ZodArray<z.ZodType<T>> }> {
  return z.object({ nodes: z.array(node) });
}

export function pageOf<T>(node: z.ZodType<T>): z.ZodType<Page<T>> {
  return nodesOf(node).extend({ pageInfo: z.object({ hasNextPage: z.boolean(), endCursor: z.string().nullable() }) });
}

/** Returns the nodes of a page, if it has them all. */
export function whole<T>(page: Page<T> | undefined): T[] | undefined {
  return page?.pageInfo.hasNextPage ? undefined : page?.nodes;
}

/** GraphQL leaves out the `[bot]` that ends an App's login everywhere else. */
export function toAuthor(raw: z.infer<typeof actor>): Author {
  const login = raw?.login ?? "";
  const lacksSuffix = raw?.__typename === "Bot" && !login.endsWith("[bot]");
  return { login: lacksSuffix ? `${login}[bot]` : login, isBot: raw?.__typename !== "User" };
}
