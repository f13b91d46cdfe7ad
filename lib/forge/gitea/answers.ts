// The shapes of Gitea's answers, and what they mean.
import * as z from "zod";
import { DraftMark } from "../draft-mark.ts";
import type * as forge from "../forge.ts";

/** Gitea's default marks of a draft. */
export const DRAFT = new DraftMark("WIP:", /^(WIP:|\[WIP\])\s*/i);

const CHECK_STATES: Record<string, forge.Check["state"]> = {
  pending: "pending",
  success: "passed",
  warning: "passed",
  skipped: "skipped",
};
/** Gitea Actions has no status of its own for these, and tells them only in a status's description. */
const ACTIONS_STATES: Record<string, forge.Check["state"]> = {
  "Has been cancelled": "cancelled",
  "Has been skipped": "skipped",
};

export const withId = z.object({ id: z.number() });
export const user = withId.extend({ login: z.string() });
export const repository = withId.extend({
  full_name: z.string(),
  default_branch: z.string(),
  topics: z.array(z.string()).nullish(),
  archived: z.boolean(),
  empty: z.boolean(),
  fork: z.boolean(),
  mirror: z.boolean(),
  permissions: z.object({ push: z.boolean() }).nullish(),
  allow_squash_merge: z.boolean(),
  allow_merge_commits: z.boolean(),
  allow_rebase: z.boolean(),
  allow_rebase_explicit: z.boolean(),
  allow_fast_forward_only_merge: z.boolean().optional(),
});
const side = z.object({ label: z.string(), sha: z.string(), repo_id: z.number() });
export const pullRequest = z.object({
  number: z.number(),
  html_url: z.string(),
  user: user.nullable(),
  state: z.enum(["open", "closed"]),
  title: z.string(),
  body: z.string(),
  draft: z.boolean().optional(),
  labels: z.array(withId.extend({ name: z.string() })).nullable(),
  head: side,
  base: side.extend({ repo: repository }),
  merge_base: z.string(),
  mergeable: z.boolean(),
  merged: z.boolean(),
  merged_at: z.string().nullish(),
  merge_commit_sha: z.string().nullish(),
  created_at: z.string(),
  updated_at: z.string(),
  comments: z.number(),
});
export const branch = z.object({
  required_approvals: z.number(),
  enable_status_check: z.boolean(),
  status_check_contexts: z.array(z.string()).nullable(),
  user_can_merge: z.boolean(),
});
export const status = withId.extend({
  context: z.string(),
  status: z.string(),
  description: z.string(),
  target_url: z.string(),
});
export const comment = withId.extend({ user: user.nullable(), body: z.string(), created_at: z.string() });
export const event = comment.extend({ type: z.string() });
export const review = withId.extend({
  user: user.nullable(),
  team: z.object({ name: z.string() }).nullish(),
  state: z.string(),
  dismissed: z.boolean(),
  body: z.string(),
  commit_id: z.string(),
  comments_count: z.number(),
  submitted_at: z.string(),
});
export const lineComment = comment.extend({ path: z.string(), position: z.number(), original_position: z.number() });

export type RawPull = z.infer<typeof pullRequest>;

function isDraft({ draft, title }: RawPull): boolean {
  return draft ?? DRAFT.isIn(title);
}

export function mergeabilityOf(raw: RawPull): forge.PullRequest["mergeability"] {
  if (raw.state !== "open") return "unknown";
  if (raw.mergeable) return "clean";
  // A draft is never `mergeable`. A branch that holds all of its base cannot conflict with it.
  if (raw.merge_base === raw.base.sha) return isDraft(raw) ? "clean" : "unknown";
  return isDraft(raw) ? "unknown" : "conflicts";
}

export function toPullRequest(raw: RawPull): forge.PullRequest {
  return {
    repo: raw.base.repo.full_name,
    repoId: String(raw.base.repo_id),
    archived: raw.base.repo.archived,
    number: raw.number,
    url: raw.html_url,
    author: raw.user?.login ?? "",
    isFromFork: raw.head.repo_id !== raw.base.repo_id,
    createdAt: raw.created_at,
    updatedAt: raw.updated_at,
    labels: raw.labels?.map(({ name }) => name) ?? [],
    state: raw.merged ? "merged" : raw.state,
    draft: isDraft(raw),
    title: DRAFT.strip(raw.title),
    body: raw.body,
    branch: raw.head.label,
    baseBranch: raw.base.label,
    head: raw.head.sha,
    mergeability: "unknown",
    baseHead: raw.base.sha || undefined,
    mergedAt: raw.merged_at ?? undefined,
    mergeCommit: raw.merge_commit_sha ?? undefined,
  };
}

export function toRepoState(raw: z.infer<typeof repository>): forge.RepoState {
  return {
    repo: raw.full_name,
    repoId: String(raw.id),
    defaultBranch: raw.default_branch,
    archived: raw.archived,
    writable: !raw.archived && !raw.mirror && raw.permissions?.push !== false,
  };
}

export function toRules(base: z.infer<typeof branch>, repo: z.infer<typeof repository>): forge.Rules {
  const named = base.status_check_contexts ?? [];
  const requiredChecks = named.length ? named : ["*"];
  const methods: forge.MergeMethod[] = [];
  if (repo.allow_squash_merge) methods.push("squash");
  if (repo.allow_merge_commits) methods.push("merge");
  if (repo.allow_rebase || repo.allow_rebase_explicit || repo.allow_fast_forward_only_merge) methods.push("rebase");
  return {
    requiredChecks: base.enable_status_check ? requiredChecks : [],
    requiredApprovals: base.required_approvals,
    mayMerge: base.user_can_merge,
    methods,
    hasQueue: false,
  };
}

export function toCheck(commit: string, raw: z.infer<typeof status>): forge.Check {
  const ofActions = raw.target_url.includes("/actions/runs/") ? ACTIONS_STATES[raw.description] : undefined;
  return {
    // Gitea counts each commit's statuses from 1.
    id: `${commit}/${raw.id}`,
    name: raw.context,
    state: ofActions ?? CHECK_STATES[raw.status] ?? "failed",
    description: raw.description,
  };
}

/** Gitea's own accounts, such as that of Actions, have negative ids. It marks no other account as a bot. */
export function toComment({ id, user, body, created_at }: z.infer<typeof comment>): forge.Comment {
  return { id: String(id), author: { login: user?.login ?? "", isBot: !user || user.id < 0 }, body, at: created_at };
}

export function textOf(raw: z.infer<typeof review>): forge.Comment {
  return toComment({ ...raw, created_at: raw.submitted_at });
}

export function toLineComment(raw: z.infer<typeof lineComment>): forge.LineComment {
  return { path: raw.path, line: raw.position || raw.original_position || undefined, body: raw.body };
}
