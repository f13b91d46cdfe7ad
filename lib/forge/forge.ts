// This folder speaks to forges: GitHub, GitLab and Gitea. It hides their differences behind the interface below,
// which gives facts and knows nothing of fleets. "Pull request" includes GitLab's merge request.

/** A repository's path on its forge, such as `acme/api` or `group/subgroup/api`. */
export type RepoPath = string;

export interface ConnectOptions {
  /** Ends every request and wait of this connection, which then throw its reason. */
  signal: AbortSignal;
  /** Gets a sentence on why helix waits, and for how long. */
  onWait?: (message: string) => void;
}

export const MERGE_METHODS = ["squash", "merge", "rebase"] as const;
export type MergeMethod = typeof MERGE_METHODS[number];

export interface Repository {
  path: RepoPath;
  /** Its HTTP address for git, without credentials. */
  cloneUrl: string;
  topics: string[];
}

/** With its id, a repository is found after a move, and is never confused with one that has taken its old path. */
export interface RepoRef {
  repo: RepoPath;
  repoId?: string;
}

export interface RepoState extends Required<RepoRef> {
  defaultBranch: string;
  archived: boolean;
  /** Whether this account can push to it. It is false for one that is archived. */
  writable: boolean;
}

export interface PullRef extends RepoRef {
  number: number;
  /** GitHub's id for the pull request, by which many are read at once. */
  nodeId?: string;
}

export interface ReadOptions {
  /** Takes the cheapest answer, which may be that of `prefetch` and minutes old. Never merge or write on one. */
  quick?: boolean;
}

/** One that this account took out of a queue itself is neither. A push ends `removed`. */
export type QueueState =
  | { is: "queued" }
  /** `id` differs for each removal. `commit` is the queue's trial merge, whose checks may tell why. */
  | { is: "removed"; id: string; reason: string; byPerson: boolean; commit?: string };

export interface PullRequest extends PullRef {
  /** Its repository's present path. */
  repo: RepoPath;
  repoId: string;
  /** Whether its repository is archived. */
  archived: boolean;
  url: string;
  /** A login, as `account` spells it. */
  author: string;
  /** Whether `branch` is in another repository. */
  isFromFork: boolean;
  createdAt: string;
  updatedAt: string;
  labels: string[];
  state: "open" | "merged" | "closed";
  draft: boolean;
  /** Without any prefix that marks a draft. */
  title: string;
  body: string;
  branch: string;
  baseBranch: string;
  /** The newest commit of its branch, as far as the forge has noticed. */
  head: string;
  /**
   * `unknown` means that the forge has not decided, or that its answer cannot be trusted, as with Gitea's for a draft
   * or just after a push. `behind` means that a rule requires the branch to be up to date, and it is not.
   * A slow Gitea can still seem to say `conflicts` while it is looking, so only git's own merge is proof of one.
   */
  mergeability: "clean" | "conflicts" | "behind" | "unknown";
  /** The newest commit of the base branch, where the forge says. */
  baseHead?: string;
  /** Differs whenever a comment or review has been added, but not always for an edit. Undefined while that cannot be relied on. */
  activity?: string;
  /** Why the forge would refuse a merge, apart from a draft and `mergeability`. Gitea tells only through `Rules`. */
  blocked?: string;
  /** Its place in a merge queue or train. */
  queue?: QueueState;
  mergedAt?: string;
  /** The commit that landed on the base. */
  mergeCommit?: string;
}

export interface NewPullRequest {
  branch: string;
  baseBranch: string;
  /** Every forge takes 240 characters, besides the mark of a draft. */
  title: string;
  /** Every forge takes 65,000 characters, here and in a comment. */
  body: string;
  draft: boolean;
}

export type Changes = Partial<Pick<NewPullRequest, "title" | "body" | "draft">>;

export interface Assignment {
  labels: string[];
  /** A team is written as `organisation/team`. */
  reviewers: string[];
}

/** What the protection, rulesets and settings of a pull request's base ask of a merge. */
export interface Rules {
  /** Compare them through `isNamed`. `*` means that there must be a check, and that all must pass. */
  requiredChecks: string[];
  /** It is 0 where the forge tells of missing approvals through `blocked`. */
  requiredApprovals: number;
  /** It is true where the forge tells of this through `blocked`. */
  mayMerge: boolean;
  /** The methods that are allowed, with the default first. */
  methods: MergeMethod[];
  hasQueue: boolean;
}

export interface Check {
  /** Differs for each run of a check, so that a second failure can be told from the first. */
  id: string;
  name: string;
  /** The workflow and event, such as `CI (push)`, which tell two jobs of one name apart. A check that stands for a whole run has this as its name too. */
  workflow?: string;
  /** `action_required` waits for a person, as a manual job does. A workflow run with no jobs yet is `pending`. */
  state: "pending" | "passed" | "failed" | "skipped" | "cancelled" | "action_required";
  description: string;
  /** Marks a GitLab pipeline after a quick read, which stands for all of its jobs. */
  isSummary?: boolean;
}

/** `started` if any check was, `later` if their workflow must end first, `unable` if the forge or token does not allow it. */
export type Rerun = "started" | "later" | "unable";

export interface Author {
  login: string;
  isBot: boolean;
}

export interface Comment {
  id: string;
  author: Author;
  body: string;
  at: string;
}

/** A review that approves or requests changes, and has not been dismissed. */
export interface Review extends Comment {
  verdict: "approved" | "changes_requested";
  /**
   * The commit that an approval was given for. Where a forge names none, or may have moved the one that it names, this
   * comes from the times of the pushes. It is missing if it cannot be shown, and such an approval is for no commit.
   */
  commit?: string;
}

export interface LineComment {
  path: string;
  line?: number;
  body: string;
}

/** The text of a review that only comments, or a comment on a line. Its id is that of no `Comment`. */
export interface ReviewComment extends Comment, Partial<Omit<LineComment, "body">> {}

export interface MergeRequest {
  /** The commit that was judged. Nothing is merged if the branch is at another. */
  commit: string;
  /** By default a squash, or else a method that the repository allows. */
  method?: MergeMethod;
  /** Always sent, since a forge would otherwise take the body, which holds a model's words. */
  title: string;
  message: string;
}

/**
 * Why a merge did not happen: the pull request has `moved` since it was read, must be brought up to date (`behind`),
 * is `blocked` by a rule, or is now `queued` in a merge queue or train.
 */
export type MergeResult =
  /** The warning is about a branch that could not be deleted. */
  | { merged: true; commit?: string; warning?: string }
  | { merged: false; why: "moved" | "behind" | "blocked" | "queued"; message: string };

/**
 * Every method waits out rate limits, reads all pages, and throws a `ForgeError` with the forge's own words.
 * Pass on the very object that `readPullRequest` gave: on GitHub, the first call of each method that reads about it
 * is answered from that one request.
 */
export interface Forge {
  /** Returns the login of the token's account, which is fetched once. */
  account(): Promise<string>;
  /**
   * Lists an organisation, a group with its subgroups, or a user. Archived and empty repositories, forks and mirrors
   * are left out. It throws if the forge says that the list is partial.
   */
  listRepositories(owner: string): Promise<Repository[]>;
  /** Returns undefined if the repository is gone, or hidden from this account, which no forge tells apart. */
  getRepository(ref: RepoRef): Promise<RepoState | undefined>;
  /** Tells whether this user can write to the repository. Answers are remembered for the life of this object. */
  canWrite(repo: RepoPath, login: string): Promise<boolean>;

  /** Lists this account's pull requests from that branch, in any state, newest first, even if the branch is gone. */
  findPullRequests(repo: RepoPath, branch: string): Promise<PullRequest[]>;
  /**
   * Reads many at once where the forge can, for one later `quick` read each. That covers the checks of a merge commit,
   * and those of the base where a check has failed. What it cannot read is left to that read, so it throws no `ForgeError`.
   */
  prefetch(pulls: PullRef[]): Promise<void>;
  /** Throws `PullRequestGone` if it or its repository is gone. */
  readPullRequest(ref: PullRef, options?: ReadOptions): Promise<PullRequest>;
  /** Returns who pushed its head, if the forge says. That is not the commit's author, which anyone can set. */
  pusherOf(pull: PullRequest): Promise<Author | undefined>;
  /** Tells whether its base is the branch that it was opened against, `oldName`, under a new name. */
  isBaseRenamed(pull: PullRequest, oldName: string): Promise<boolean>;
  /** Reads an open pull request again, for a few seconds, while the forge has not decided whether it can be merged. */
  awaitMergeability(pull: PullRequest): Promise<PullRequest>;
  /** Never opens a second one: after an unclear failure it looks before it tries again. */
  openPullRequest(repo: RepoPath, request: NewPullRequest): Promise<PullRequest>;
  /** Changes the fields that are given. */
  edit(pull: PullRequest, changes: Changes): Promise<void>;
  /** Returns a warning for each label or reviewer that could not be set. It is safe to repeat. */
  assign(pull: PullRequest, wanted: Assignment): Promise<string[]>;
  /** Takes off these labels, and withdraws these requests for a review. Returns warnings, as `assign` does. */
  unassign(pull: PullRequest, unwanted: Assignment): Promise<string[]>;
  close(pull: PullRequest): Promise<void>;

  /** Costs a request on Gitea and GitLab. */
  getRules(pull: PullRequest): Promise<Rules>;
  /**
   * Overrides no branch protection, and deletes the branch once it is merged. Where the base has a queue or a train,
   * it joins that. It merges into no other base than `pull`'s.
   */
  merge(pull: PullRequest, request: MergeRequest): Promise<MergeResult>;
  /** Takes it out of its merge queue or train, if it is in one. */
  leaveQueue(pull: PullRequest): Promise<void>;

  /** Lists the latest run of each check on the pull request's `head`. */
  listChecks(pull: PullRequest): Promise<Check[]>;
  /** The same for any commit, given by its full hash. */
  listCommitChecks(repo: RepoPath, commit: string, options?: ReadOptions): Promise<Check[]>;
  /** Returns a commit's first parent. */
  parentOf(repo: RepoPath, commit: string): Promise<string | undefined>;
  /** Runs failed checks of one commit again. */
  rerun(repo: RepoPath, checks: Check[]): Promise<Rerun>;
  /** Returns at most 8,000 characters of a failed check's log, where the forge gives it: its first error, and its end. */
  readLog(where: RepoRef, check: Check): Promise<string | undefined>;

  /** Oldest first. */
  listReviews(pull: PullRequest): Promise<Review[]>;
  listLineComments(pull: PullRequest, review: Review): Promise<LineComment[]>;
  /** Lists what reviewers wrote, apart from the texts and line comments of requests for changes. */
  listReviewComments(pull: PullRequest): Promise<ReviewComment[]>;
  /** Lists the reviewers and teams who have been asked, and have not answered. */
  listAwaitedReviewers(pull: PullRequest): Promise<string[]>;
  /** Asks someone who has reviewed for another review. Returns warnings, as `assign` does. */
  askAgain(pull: PullRequest, logins: string[]): Promise<string[]>;
  /** Oldest first, without the forge's own system notes. */
  listComments(pull: PullRequest): Promise<Comment[]>;
  /** Never posts twice: after an unclear failure it looks before it tries again. */
  comment(pull: PullRequest, body: string): Promise<void>;
}

/** Tells whether a check answers to a name, such as a required one. Gitea's may be globs, whose `*` matches a slash. */
export function isNamed(check: Check, name: string): boolean {
  const flatten = (text: string): string => text.replaceAll("/", "\0");
  if (check.isSummary || check.name === name || check.workflow === name) return true;
  return !name.startsWith("!") && new Bun.Glob(flatten(name)).match(flatten(check.name));
}

/** Matches a comment that starts with `/helix`, which asks for a change. */
export const ASKS_HELIX = /^\s*\/helix(?![\w-])/i;
