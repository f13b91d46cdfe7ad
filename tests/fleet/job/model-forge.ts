// One repository with one pull request, in memory: enough of git and of a forge for the real actions to run on.
// A commit's files are a set of names. The forge protects nothing, so only helix's own rules keep a merge back.
import { Failure } from "../../../lib/core/errors.ts";

export class ModelGit {
  #commits = new Map();
  /** The branches of origin. */
  branches = new Map();

  commit(parents, files) {
    const id = (this.#commits.size + 1).toString(16).padStart(40, "0");
    const ancestors = new Set([id, ...parents.flatMap((parent) => [...this.#commits.get(parent).ancestors])]);
    this.#commits.set(id, { parents, ancestors, files: new Set(files) });
    return id;
  }

  /** Makes a commit that adds a file which no other commit has added. */
  add(parent, other) {
    const files = other ? this.merged(parent, other) : this.files(parent);
    return this.commit([parent, other ?? []].flat(), [...files, `file${this.#commits.size}`]);
  }

  merge(ours, theirs) {
    return this.commit([ours, theirs], this.merged(ours, theirs));
  }

  files = (id) => this.#commits.get(id).files;
  merged = (ours, theirs) => this.files(ours).union(this.files(theirs));
  isAncestor = (ancestor, id) => this.#commits.get(id).ancestors.has(ancestor);
  commitOf = (revision) => revision.endsWith("^2") ? this.#commits.get(revision.slice(0, -2)).parents[1] : revision;
  outlivingHelix = () => this;
  paths = () => [];
  maybe = (args) => this.text(args);
  result = () => ({ code: 0, stdout: "tree" });

  text(args) {
    const tree = (files) => [...files].sort().join("_");
    const [command, first, second, third] = args;
    if (command === "merge-tree") return tree(this.merged(second, third));
    if (command === "rev-parse") return [first, second].map((id) => tree(this.files(id.slice(0, 40)))).join("\n");
    if (command === "cat-file") {
      const { parents, files } = this.#commits.get(second);
      return `tree ${tree(files)}\n${parents.map((parent) => `parent ${parent}\n`).join("")}author someone`;
    }
    if (args.includes("push")) {
      const [, branch, from] = /lease=refs\/heads\/(.*):(.*)/.exec(args.at(-3));
      if ((this.branches.get(branch) ?? "") !== from) throw new Failure("git_failed", "[rejected]");
      const [to] = args.at(-1).split(":");
      if (to) this.branches.set(branch, to);
      else this.branches.delete(branch);
    }
    return "";
  }
}

const ALICE = { login: "alice", isBot: false };

export class ModelForge {
  pull = null;
  reviews = [];
  comments = [];
  /** The state of the one check, by commit. */
  checks = new Map();
  bodies = [];
  mustBeUpToDate = false;

  /** `onMerge` is called before a merge lands. */
  constructor(git, onMerge) {
    Object.assign(this, { git, onMerge });
  }

  get head() {
    return this.git.branches.get("work");
  }

  say(author, body) {
    this.comments.push({ id: `${this.comments.length}`, author, body, at: new Date(0).toISOString() });
  }

  approve(commit) {
    this.reviews.push({ id: `${this.reviews.length}`, author: ALICE, body: "", verdict: "approved", commit });
  }

  ask = (text) => this.say(ALICE, `/helix ${text}`);

  readPullRequest() {
    const { git, pull, head = "", reviews, comments } = this;
    const baseHead = git.branches.get(pull.baseBranch);
    const mergeability = this.mustBeUpToDate && head && !git.isAncestor(baseHead, head) ? "behind" : "clean";
    const activity = `${reviews.length} ${comments.length}`;
    return { ...pull, head, baseHead, mergeability, activity, updatedAt: new Date().toISOString() };
  }

  openPullRequest(repo, request) {
    Object.assign(this, { reviews: [], comments: [], bodies: [request.body] });
    this.pull = { ...request, repo, repoId: "1", number: 1, url: "", author: "robot", state: "open" };
    return this.readPullRequest();
  }

  merge(judged, { commit }) {
    const { head, baseBranch, mergeability } = this.readPullRequest();
    if (head !== commit || baseBranch !== judged.baseBranch) return { merged: false, why: "moved", message: "Moved" };
    if (mergeability === "behind") return { merged: false, why: "behind", message: "Behind" };
    this.onMerge();
    this.pull.state = "merged";
    return { merged: true };
  }

  edit = (_, { body }) => void this.bodies.push(this.pull.body = body);
  close = () => void (this.pull.state = "closed");
  comment = (_, body) => this.say({ login: "robot", isBot: false }, body);
  findPullRequests = () => this.pull && this.head ? [this.readPullRequest()] : [];
  listChecks = ({ repo, head }) => this.listCommitChecks(repo, head);
  listCommitChecks = (_, commit) =>
    this.checks.has(commit) ? [{ id: "1", name: "ci", state: this.checks.get(commit) }] : [];
  listReviews = () => [...this.reviews];
  listComments = () => [...this.comments];
  getRules = () => ({ requiredChecks: [], requiredApprovals: 0, mayMerge: true, methods: ["squash"] });
  getRepository = () => ({ defaultBranch: "main" });
  account = () => "robot";
  canWrite = () => true;
  pusherOf = () => ALICE;
  isBaseRenamed = () => false;
  rerun = () => "unable";
  readLog = () => "";
  assign = () => [];
  listReviewComments = () => [];
  listAwaitedReviewers = () => [];
}
