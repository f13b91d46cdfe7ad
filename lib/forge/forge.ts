// This folder speaks to forges: GitHub, GitLab and Gitea. It hides their differences behind the interface below,
// and knows nothing of fleets. "Pull request" includes GitLab's merge request.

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

export interface PullRequest {
  repo: RepoPath;
  number: number;
  url: string;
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
  mergedAt?: string;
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

export interface Check {
  /** Differs for each run of a check, so that a second failure can be told from the first. */
  id: string;
  name: string;
  state: "pending" | "passed" | "failed";
  description: string;
}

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
  /** The commit that was reviewed, where the forge says. */
  commit?: string;
}

export interface LineComment {
  path: string;
  line?: number;
  body: string;
}

export interface MergeRequest {
  /** The commit that was judged. Nothing is merged if the branch is at another. */
  commit: string;
  /** By default a squash, or else a method that the repository allows. */
  method?: MergeMethod;
  /** Always sent, since a forge would otherwise take the body, which holds a model's words. */
  title: string;
  message: string;
}

/** Why a merge did not happen: the branch has `moved`, must be brought up to date (`behind`), or is `blocked` by a rule. */
export type MergeResult =
  /** The warning is about a branch that could not be deleted. */
  | { merged: true; warning?: string }
  | { merged: false; why: "moved" | "behind" | "blocked"; message: string };

/** Every method waits out rate limits, reads all pages, and throws a `ForgeError` with the forge's own words. */
export interface Forge {
  /** Returns the login of the token's account, which is fetched once. */
  account(): Promise<string>;
  /** Lists an organisation, a group with its subgroups, or a user. Archived and empty repositories, forks and mirrors are left out. */
  listRepositories(owner: string): Promise<Repository[]>;
  /** Tells whether this user can write to the repository. Answers are remembered for the life of this object. */
  canWrite(repo: RepoPath, login: string): Promise<boolean>;

  /** Lists this account's pull requests from that branch, in any state, newest first, even if the branch is gone. */
  findPullRequests(repo: RepoPath, branch: string): Promise<PullRequest[]>;
  /** Costs one request, and a second if Gitea's first answer may only mean that it is looking for conflicts. */
  getPullRequest(repo: RepoPath, number: number): Promise<PullRequest>;
  /** Reads an open pull request again, for a few seconds, while the forge has not decided whether it can be merged. */
  awaitMergeability(pull: PullRequest): Promise<PullRequest>;
  /** Never opens a second one: after an unclear failure it looks before it tries again. */
  openPullRequest(repo: RepoPath, request: NewPullRequest): Promise<PullRequest>;
  /** Returns a warning for each label or reviewer that could not be set. It is safe to repeat. */
  assign(pull: PullRequest, wanted: { labels: string[]; reviewers: string[] }): Promise<string[]>;
  setBody(pull: PullRequest, body: string): Promise<void>;
  close(pull: PullRequest): Promise<void>;
  /** Overrides no branch protection, and deletes the branch once it is merged. */
  merge(pull: PullRequest, request: MergeRequest): Promise<MergeResult>;

  /** Lists the latest run of each check on the pull request's `head`. Costs at most two requests while there are few. */
  listChecks(pull: PullRequest): Promise<Check[]>;
  /** Returns the end of a failed check's log, where the forge gives it. */
  readLog(pull: PullRequest, check: Check): Promise<string | undefined>;
  /** Oldest first. */
  listReviews(pull: PullRequest): Promise<Review[]>;
  listLineComments(pull: PullRequest, review: Review): Promise<LineComment[]>;
  /** Oldest first, without the forge's own system notes. */
  listComments(pull: PullRequest): Promise<Comment[]>;
  /** Never posts twice: after an unclear failure it looks before it tries again. */
  comment(pull: PullRequest, body: string): Promise<void>;
}

/** Matches a comment that starts with `/helix`, which asks for a change. */
export const ASKS_HELIX = /^\s*\/helix(?![\w-])/i;
