// The shapes of the answers of GitHub's REST API, and what they mean.
import * as z from "zod";
import type * as forge from "../forge.ts";

export const user = z.object({ login: z.string(), type: z.string() });
export const listedRepository = z.object({
  full_name: z.string(),
  topics: z.array(z.string()).default([]),
  fork: z.boolean(),
  archived: z.boolean().default(false),
  disabled: z.boolean().default(false),
  mirror_url: z.string().nullish(),
  size: z.number().optional(),
});
export const repository = listedRepository.extend({
  id: z.number(),
  default_branch: z.string(),
  permissions: z.object({ pull: z.boolean(), push: z.boolean() }).optional(),
});
const side = z.object({ ref: z.string(), sha: z.string() });
export const pull = z.object({
  node_id: z.string(),
  number: z.number(),
  html_url: z.string(),
  user: user.nullable(),
  state: z.string(),
  draft: z.boolean().default(false),
  title: z.string(),
  body: z.string().nullable(),
  labels: z.array(z.object({ name: z.string() })),
  head: side.extend({ repo: z.object({ id: z.number() }).nullable() }),
  base: side.extend({ repo: repository }),
  created_at: z.string(),
  updated_at: z.string(),
  merged_at: z.string().nullable(),
  merge_commit_sha: z.string().nullish(),
});
export const lineComment = z.object({
  id: z.number(),
  pull_request_review_id: z.number().nullable(),
  user: user.nullable(),
  created_at: z.string(),
  path: z.string(),
  body: z.string(),
  line: z.number().nullish(),
  original_line: z.number().nullish(),
});
export const push = z.object({ after: z.string(), timestamp: z.string(), actor: user.nullable() });

export function toRepoState(raw: z.infer<typeof repository>): forge.RepoState {
  // An App's token is shown no permission at all, not even the one by which it has just read this.
  const isReadOnly = raw.permissions?.pull && !raw.permissions.push;
  return {
    repo: raw.full_name,
    repoId: String(raw.id),
    defaultBranch: raw.default_branch,
    archived: raw.archived,
    writable: !raw.archived && !raw.disabled && !isReadOnly,
  };
}

/** It has no `baseHead`, since `base.sha` does not follow pushes to the base. */
export function toPullRequest(raw: z.infer<typeof pull>): forge.PullRequest {
  const unmerged = raw.state === "open" ? "open" : "closed";
  return {
    repo: raw.base.repo.full_name,
    repoId: String(raw.base.repo.id),
    archived: raw.base.repo.archived,
    nodeId: raw.node_id,
    number: raw.number,
    url: raw.html_url,
    author: raw.user?.login ?? "",
    isFromFork: raw.head.repo?.id !== raw.base.repo.id,
    createdAt: raw.created_at,
    updatedAt: raw.updated_at,
    labels: raw.labels.map(({ name }) => name),
    state: raw.merged_at ? "merged" : unmerged,
    draft: raw.draft,
    title: raw.title,
    body: raw.body ?? "",
    branch: raw.head.ref,
    baseBranch: raw.base.ref,
    head: raw.head.sha,
    mergeability: "unknown",
    mergedAt: raw.merged_at ?? undefined,
    // Until the merge, that field has a trial merge.
    mergeCommit: raw.merged_at ? raw.merge_commit_sha ?? undefined : undefined,
  };
}

export function toAuthor(raw: z.infer<typeof user> | null): forge.Author {
  return { login: raw?.login ?? "", isBot: raw?.type !== "User" };
}

export function toLineComment({ path, body, line, original_line }: z.infer<typeof lineComment>): forge.LineComment {
  return { path, line: line ?? original_line ?? undefined, body };
}
