// The one table of error codes: what each means, whether to try again, and what the user does next.
// The fleet's rules for retrying and the manual's tables come from it.
import { isAccountError } from "./model.ts";
import type { ErrorInfo } from "./protocol/outcome.ts";

/**
 * Where the cause lies. With `work`, another try would end in the same way. With any other, it may well succeed once the
 * `budget` is raised, the `provider` is back, or whatever is `outside` the work has been mended.
 */
export type Cause = "work" | "budget" | "provider" | "outside";

export type ErrorRow = readonly [cause: Cause, meaning: string, next: string];

const RESUME = "Resume it.";
const READ_AND_RESUME = "Read its transcript, and resume it with more guidance.";
const MEND_COMMAND = "Mend the cause or the command, and resume.";
const MEND_ENTRY = "Mend the repository or its entry, and resume.";

/** The codes with which any run can end, a job's included. */
export const RUN_ERRORS = {
  gave_up: ["work", "The model said that it could not do the task", READ_AND_RESUME],
  base_failed: ["work", "`test` failed twice before any work", MEND_COMMAND],
  no_test: ["work", "`test` is `auto`, and no tests were found", "Name a command, or waive it with --test false."],
  bad_build_file: ["work", "`auto` could not read a build file", "Mend the file or name a command, and resume."],
  checks_weakened: ["work", "The change weakens the tests or checks", "Undo that, or resume with --accept KIND."],
  test_failed: ["work", "`test` did not pass on the change", "Mend the work or the command, and resume."],
  verify_failed: ["work", "`verify` did not pass", "Mend the work or the command, and resume."],
  judge_rejected: ["work", "The judge vetoed the change", READ_AND_RESUME],
  judge_failed: ["work", "The judge gave no usable verdict", "Resume it, or try another --judge-model."],
  invalid_output: ["work", "Three answers did not fit the output schema", "Loosen the schema, or try another model."],
  denied_change: ["work", "The change breaks an `Edit` deny rule", "Take that change back, or drop the rule."],
  secret_in_change: ["work", "The change holds a credential", "Take it out of the file, and resume."],
  hook_blocked: ["work", "A hook stopped the run", "Do what the hook asks, and resume."],
  hooks_undecided: ["outside", "The project has a guard that is not trusted", "Pass --hooks or --no-hooks."],
  repeating: ["work", "The model kept repeating a failing call", READ_AND_RESUME],
  refused: ["work", "The model declined", "Reword the task, or try another model."],
  empty_reply: ["work", "Three replies in a row were empty", "Resume it, or try another model."],
  only_announced: ["work", "Two answers only announced work", "Resume it, or try another model."],
  truncated: ["work", "The output limit cut three answers", "Raise the model's maxOutputTokens, or ask for less."],
  context_overflow: ["work", "Compaction could not make the request fit", "Use a model with a larger context."],
  rejected: ["work", "The provider refused the request", "Check the model's name, its settings and your credit."],
  auth: ["outside", "The provider refused the key", "Mend the key, and resume."],
  unavailable: ["provider", "The provider did not answer, and the retries ran out", RESUME],
  rate_limited: ["provider", "The provider kept asking for a wait", RESUME],
  max_cost: ["budget", "The budget is spent", "Resume with a higher --max-cost."],
  max_tokens: ["budget", "The budget of tokens is spent", "Resume with a higher --max-tokens."],
  max_steps: ["work", "The turn made all the model calls that it may", "Resume it, or raise --max-steps."],
  timeout: ["work", "Its time ran out", "Resume it, or raise --timeout."],
  sigint: ["outside", "helix got SIGINT", RESUME],
  sigterm: ["outside", "helix got SIGTERM", RESUME],
  cancelled: ["outside", "Someone cancelled it", RESUME],
  cancelled_by_parent: ["outside", "A sub-agent's parent cancelled it", "Resume its parent."],
  parent_ended: ["outside", "A sub-agent's parent ended first", "Resume its parent."],
  mcp_required: ["work", "A required MCP server is missing", "See helix doctor."],
  no_processes: ["work", "No process could be started", "Free some memory or processes, and resume."],
  sandbox_unavailable: ["work", "The sandbox could not be started", "See helix doctor."],
  snapshot_too_large: [
    "outside",
    "The folder has too much to copy",
    "Have git ignore large folders, or pass --no-snapshot.",
  ],
  storage: ["outside", "helix could not write its own files", "Free some space, and resume."],
  output_closed: ["outside", "Its stdout could not be written", RESUME],
  undelivered: ["work", "An isolated sub-agent's work could not be made a branch", "Take it from the clone."],
  forbidden: ["work", "It needs more than its parent or its server allows", "Run it from the command line."],
  bad_input: ["outside", "A setting or a file is wrong", "Mend what the message names, and resume."],
  internal: ["work", "A fault in helix", "Resume it, and report the message."],
} as const satisfies Record<string, ErrorRow>;

/** The codes that only a fleet and its jobs have. */
export const FLEET_ERRORS = {
  not_a_repository: ["work", "The folder is missing, or is not the top of a repository", MEND_ENTRY],
  empty_repository: ["work", "The repository has no commit", MEND_ENTRY],
  no_such_ref: ["work", "The entry's `ref` does not exist", MEND_ENTRY],
  no_such_dir: ["work", "The entry's `dir` does not exist", MEND_ENTRY],
  unreachable: ["outside", "The remote could not be read in three tries", "Check its address and your access."],
  when_failed: ["work", "`when` exited with more than 1", MEND_COMMAND],
  setup_failed: ["work", "`setup` failed", MEND_COMMAND],
  script_failed: ["work", "`script` failed", MEND_COMMAND],
  unresolved_conflict: ["work", "A conflict with the base is left", "Resolve it, and push to the branch."],
  work_misplaced: ["work", "The work is in a stash or on another branch", "Bring it back in the clone, and resume."],
  nested_repository: ["work", "There is work inside a submodule or a new repository", "Move it out in the clone."],
  branch_exists: ["work", "The branch exists, and is not this fleet's", "Delete it, or resume with another --branch."],
  branch_moved: ["work", "Someone moved the branch that a round builds on", "Resume the job by name."],
  branch_missing: ["work", "Someone deleted the branch that a round builds on", "Restore it, or reject the job."],
  sign_failed: ["outside", "The commit could not be signed", "Mend git's signing, or resume with --no-sign."],
  git_failed: ["work", "Another git command failed", "Mend what git names, and resume."],
  too_large: ["work", "Git printed over 256 MiB, or the change is too large for a queue", "Make the change smaller."],
  not_writable: ["work", "The repository is archived, or helix may not push to it", "Get access, and resume."],
  push_failed: ["outside", "The push failed", "Mend what the remote names, and resume."],
  publish_failed: ["work", "`publish` failed", MEND_COMMAND],
  publish_unknown: ["work", "`publish` was not seen to end", "Look whether it did. If not, resume the job by name."],
  no_forge: ["work", "The repository is on no forge that helix knows", "Add the forge to config.json."],
  no_base_branch: ["work", "The job's `ref` is no branch of `origin`", "Give the entry a branch as its ref."],
  forge_auth: ["outside", "The forge refused the token", "Mend the token, and sync."],
  forge_failed: ["outside", "A request to the forge failed", "Try again."],
  pull_request_closed: ["work", "The pull request was closed during a round", "Reopen it, or reject the job."],
  not_own_pull_request: ["work", "The pull request is not the one that helix opened", "Check the token's account."],
  not_delivered: ["work", "A revision of the job is unfinished, or has failed", "Resume, revise or reject the job."],
  not_merged: ["work", "A job that was named to `merge` is not ready", "See what it waits for."],
  needs_redo: ["work", "The task, script or files have changed since a job was pushed", "Run apply with --redo."],
  others_commits: ["work", "The branch has commits that helix did not make", "Change it by hand, or reject the job."],
  halted: ["work", "An unhealthy merge has halted the fleet", "Mend or revert it, then run merge --continue."],
  queue_failed: ["outside", "The queue failed", "Mend Redis, and resume."],
  worker_lost: ["work", "Three workers died while they had the job", "Find what kills them, and resume."],
  max_jobs: ["work", "`--limit` left jobs queued", RESUME],
  unfinished: ["work", "Some jobs have yet to run", RESUME],
} as const satisfies Record<string, ErrorRow>;

const ROWS = new Map<string, ErrorRow>(Object.entries({ ...RUN_ERRORS, ...FLEET_ERRORS }));

/** A stored error may have a code that this version does not know. */
function rowOf({ code }: ErrorInfo): ErrorRow {
  return ROWS.get(code) ?? RUN_ERRORS.internal;
}

export function causeOf(error: ErrorInfo): Cause {
  const [cause] = rowOf(error);
  return isAccountError(error) ? "outside" : cause;
}

/** Tells whether the same work may well succeed if it is simply tried again later. */
export function isTemporary(error: ErrorInfo): boolean {
  return causeOf(error) !== "work";
}

/** Returns an error's row in words for people. The `label` is its code, unless that reads as a reviewer's verdict. */
export function explain(error: ErrorInfo): { label: string; meaning: string; next: string } {
  const [, meaning, next] = rowOf(error);
  return {
    label: error.code === "rejected" ? "provider error" : error.code,
    meaning: meaning.replaceAll("`", ""),
    next,
  };
}

/** Says what went wrong in general, and what to do next. */
export function adviceFor(error: ErrorInfo): string {
  const { meaning, next } = explain(error);
  return `${meaning}. ${next}`;
}
