// The paths of GitLab's API, the shapes of its answers about projects and merge requests, and what they mean.
import * as z from "zod";
import { DraftMark } from "../draft-mark.ts";
import type * as forge from "../forge.ts";
import { segment } from "../http.ts";

export const DRAFT = new DraftMark("Draft:", /^(Draft:|\[Draft\]|\(Draft\))\s*/i);
const UNDECIDED = ["unchecked", "checking", "preparing", "approvals_syncing"];
/** The values of `detailed_merge_status` that are no obstacle, or one that another field of a pull request has. */
const NOT_BLOCKED = ["mergeable", "not_open", "draft_status", "conflict", "need_rebase", ...UNDECIDED];

export const user = z.object({ id: z.number(), username: z.string() });
export const listedProject = z.object({
  path_with_namespace: z.string(),
  topics: z.array(z.string()).default([]),
  archived: z.boolean(),
  empty_repo: z.boolean(),
  mirror: z.boolean().optional(),
  forked_from_project: z.object({}).nullish(),
});
export const project = listedProject.extend({
  id: z.number(),
  default_branch: z.string().nullish(),
  merge_method: z.string(),
  squash_option: z.string(),
  only_allow_merge_if_pipeline_succeeds: z.boolean().nullish(),
  merge_pipelines_enabled: z.boolean().nullish(),
  merge_trains_enabled: z.boolean().nullish(),
});
export const pipeline = z.object({ id: z.number(), sha: z.string(), ref: z.string(), status: z.string() });
export const mergeRequest = z.object({
  iid: z.number(),
  references: z.object({ full: z.string() }),
  web_url: z.string(),
  author: user,
  state: z.string(),
  draft: z.boolean(),
  title: z.string(),
  description: z.string().nullable(),
  source_branch: z.string(),
  target_branch: z.string(),
  source_project_id: z.number().nullable(),
  target_project_id: z.number(),
  sha: z.string().nullable(),
  has_conflicts: z.boolean(),
  merge_status: z.string().optional(),
  detailed_merge_status: z.string(),
  merge_when_pipeline_succeeds: z.boolean(),
  merged_at: z.string().nullable(),
  merge_commit_sha: z.string().nullable(),
  squash_commit_sha: z.string().nullish(),
  created_at: z.string(),
  updated_at: z.string(),
  user_notes_count: z.number(),
  labels: z.array(z.string()),
  reviewers: z.array(user).nullable(),
  // A list of merge requests has neither of these.
  head_pipeline: pipeline.nullish(),
  user: z.object({ can_merge: z.boolean() }).optional(),
});

export type MergeRequest = z.infer<typeof mergeRequest>;
export type Project = z.infer<typeof project>;
export type Pipeline = z.infer<typeof pipeline>;

/** GitLab takes a project's id, or its whole path as one segment. */
export function projectPath({ repo, repoId }: forge.RepoRef): string {
  return `projects/${segment(repoId ?? repo)}`;
}

export function pullPath(pull: forge.PullRef): string {
  return `${projectPath(pull)}/merge_requests/${pull.number}`;
}

export function trainPath(pull: forge.PullRef): string {
  return `${projectPath(pull)}/merge_trains/merge_requests/${pull.number}`;
}

/** A project has one merge method, and a request only chooses whether to squash first. */
export function toRules(raw: Project): forge.Rules {
  const own = raw.merge_method === "ff" ? "rebase" : "merge";
  const methods: Record<string, forge.MergeMethod[]> = { always: ["squash"], never: [own] };
  return {
    requiredChecks: raw.only_allow_merge_if_pipeline_succeeds ? ["*"] : [],
    requiredApprovals: 0,
    mayMerge: true,
    methods: methods[raw.squash_option] ?? ["squash", own],
    // The setting for trains stays on, to no effect, when the pipelines that they need are switched off.
    hasQueue: Boolean(raw.merge_trains_enabled) && raw.merge_pipelines_enabled !== false,
  };
}

export function mergeabilityOf(raw: MergeRequest): forge.PullRequest["mergeability"] {
  if (raw.has_conflicts) return "conflicts";
  // The detailed status names one obstacle only, which may hide that GitLab is still looking for conflicts.
  const isChecked = (raw.merge_status ?? "can_be_merged") === "can_be_merged";
  if (!isChecked || UNDECIDED.includes(raw.detailed_merge_status)) return "unknown";
  return raw.detailed_merge_status === "need_rebase" ? "behind" : "clean";
}

export function obstacleOf(raw: MergeRequest): string | undefined {
  if (raw.state !== "opened") return undefined;
  if (raw.user?.can_merge === false) return mayNotMerge(raw.target_branch);
  const cause = raw.detailed_merge_status;
  return NOT_BLOCKED.includes(cause) ? undefined : `GitLab does not allow it yet (${cause})`;
}

export function mayNotMerge(branch: string): string {
  return `This account may not merge into ${branch}`;
}

export function toPullRequest(raw: MergeRequest): forge.PullRequest {
  // A fast-forward makes no merge commit.
  const landed = raw.merge_commit_sha ?? raw.squash_commit_sha ?? raw.sha ?? undefined;
  return {
    repo: raw.references.full.replace(/!\d+$/, ""),
    repoId: String(raw.target_project_id),
    archived: false,
    number: raw.iid,
    url: raw.web_url,
    author: raw.author.username,
    isFromFork: raw.source_project_id !== raw.target_project_id,
    createdAt: raw.created_at,
    updatedAt: raw.updated_at,
    labels: raw.labels,
    // One that is being merged is `locked`, and may yet open again.
    state: raw.state === "merged" || raw.state === "closed" ? raw.state : "open",
    draft: raw.draft,
    title: DRAFT.strip(raw.title),
    body: raw.description ?? "",
    branch: raw.source_branch,
    baseBranch: raw.target_branch,
    head: raw.sha ?? "",
    mergeability: "unknown",
    mergedAt: raw.merged_at ?? undefined,
    mergeCommit: raw.state === "merged" ? landed : undefined,
  };
}
