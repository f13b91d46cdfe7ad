// How the fake GitLab describes things.
import { USERS } from "../owner.ts";

export const ACCOUNTS = [...USERS, "project_1_bot"];
const JOB_STATES = { passed: "success", pending: "running", cancelled: "canceled", action_required: "manual" };
const SYSTEM_NOTES = { approved: "approved this merge request", changes_requested: "requested changes" };
const DRAFT = /^(Draft:|\[Draft\]|\(Draft\))/i;

export const time = (ms) => ms ? new Date(ms).toISOString() : null;
export const user = (username) => ({ id: ACCOUNTS.indexOf(username) + 1, username });

export function mayMerge(repo, login) {
  return !repo.archived && (repo.protection.adminsOnly ? repo.roleOf(login) === "admin" : repo.canWrite(login));
}

export function describePull(repo, pull) {
  const judgement = repo.judgement(pull);
  return {
    iid: pull.number,
    references: { full: `${repo.path}!${pull.number}` },
    web_url: repo.forge.pullUrl(repo, pull),
    author: user(pull.author),
    state: pull.state === "open" ? "opened" : pull.state,
    draft: DRAFT.test(pull.title),
    title: pull.title,
    description: pull.body,
    source_branch: pull.branch,
    target_branch: pull.baseBranch,
    source_project_id: repo.id,
    target_project_id: repo.id,
    sha: pull.head,
    has_conflicts: Boolean(judgement && !judgement.tree),
    merge_status: !judgement ? "checking" : judgement.tree ? "can_be_merged" : "cannot_be_merged",
    detailed_merge_status: mergeStatus(repo, pull, judgement),
    merge_when_pipeline_succeeds: Boolean(pull.queued),
    merge_commit_sha: pull.mergeCommit ?? null,
    created_at: time(pull.pushes[0].at),
    merged_at: time(pull.mergedAt),
    updated_at: time(pull.updatedAt),
    user_notes_count: pull.events.flatMap(notesOf).filter(({ system }) => !system).length,
    labels: pull.labels,
    reviewers: pull.reviewers.map(user),
  };
}

/** Names only the first obstacle. */
export function mergeStatus(repo, pull, judgement) {
  if (pull.state !== "open") return "not_open";
  if (DRAFT.test(pull.title)) return "draft_status";
  if (repo.lacksApprovals(pull)) return "not_approved";
  if (repo.protection.checks && headPipeline(repo, pull)?.status !== "success") return "ci_must_pass";
  if (!judgement) return "checking";
  if (!judgement.tree) return "conflict";
  return repo.protection.upToDate && judgement.isBehind ? "need_rebase" : "mergeable";
}

export function describeProject(
  { id, defaultBranch, path, topics, archived = false, branches, isFork, isMirror, methods, protection },
) {
  return {
    id,
    default_branch: defaultBranch,
    only_allow_merge_if_pipeline_succeeds: Boolean(protection.checks),
    merge_pipelines_enabled: protection.queue,
    merge_trains_enabled: protection.queue,
    path_with_namespace: path,
    topics,
    archived,
    empty_repo: !branches.size,
    mirror: isMirror,
    forked_from_project: isFork ? { id: 1 } : undefined,
    merge_method: protection.upToDate ? "rebase_merge" : methods.join() === "rebase" ? "ff" : "merge",
    squash_option: !methods.includes("squash") ? "never" : methods.length === 1 ? "always" : "default_on",
  };
}

export function describeJob({ id, name, state, description, mayFail = false }) {
  return { id, name, status: JOB_STATES[state] ?? state, description: description || null, allow_failure: mayFail };
}

/** Returns the latest pipeline, which is an earlier commit's until one starts for the newest. */
export function headPipeline(repo, pull) {
  const tips = [...repo.branches.values(), ...repo.pulls.map(({ head }) => head)];
  const isAnothers = ({ commit }) => commit !== pull.head && tips.includes(commit);
  const { commit, ref = pull.branch } = repo.checks.findLast((check) => !isAnothers(check)) ?? {};
  return pipelineOn(repo, commit, ref);
}

export function pipelineOn(repo, commit, ref = repo.defaultBranch) {
  const jobs = repo.checksOn(commit);
  if (!jobs.length) return null;
  const states = jobs.map((check) => check.mayFail ? "success" : describeJob(check).status);
  const status = ["running", "failed", "canceled", "manual", "success"].find((it) => states.includes(it)) ?? "skipped";
  return { id: repo.checks.find((check) => check.commit === commit).id, sha: commit, ref, status };
}

/** GitLab keeps a review as its comments, followed by a system note for its verdict. */
export function notesOf({ kind, id, summaryId, author, at, body, path, line, verdict, commit, reason }) {
  const note = { id, author: user(author), body, created_at: time(at), system: false };
  const system = (body) => [{ ...note, system: true, body }];
  if (kind === "push") return system(`added 1 commit\n\n<ul><li>${commit?.slice(0, 8)} - A change</li></ul>`);
  if (kind === "enqueue") return system("started a merge train");
  if (kind === "dequeue") {
    return system(
      `removed this merge request from the merge train${reason ? ` because ${reason}. [Learn more](/help).` : ""}`,
    );
  }
  if (kind === "line") {
    return [{ ...note, resolved: false, position: { new_path: path, new_line: line, old_line: null } }];
  }
  if (kind === "comment") return [note];
  const summary = body ? [{ ...note, id: summaryId }] : [];
  return [...summary, ...system(SYSTEM_NOTES[verdict] ?? "left review comments")];
}
