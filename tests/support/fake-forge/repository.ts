// A repository on a fake forge: a real bare git repository, and its pull requests and checks in memory.
import { spawnSync } from "node:child_process";
import { join } from "node:path";

export class FakeRepository {
  /** Each branch's commit. */
  branches = new Map();
  pulls = [];
  /** Every run of every check, oldest first. */
  checks = [];
  protection = {};
  defaultBranch = "main";
  /** Each old name's new one. */
  renamedBranches = {};

  constructor(forge, path, { topics = [], labels = [], methods = ["squash", "merge", "rebase"], ...flags }) {
    Object.assign(this, { forge, path, topics, labels, methods, id: forge.nextId(), ...flags });
    this.firstName ??= path.split("/").at(-1);
    this.dir = join(forge.dir, String(this.id));
    this.git("init", "--bare", "--template=", "--initial-branch=main");
  }

  /** Takes what `toJSON` gave. The git repository must be in the forge's folder already. */
  static restore(forge, saved) {
    const repo = new FakeRepository(forge, saved.path, saved);
    for (const pull of repo.pulls) {
      // A fixture from before pushes were kept has only the last one's time.
      const { at = pull.updatedAt } = pull.events.findLast(({ kind }) => kind === "push") ?? pull.events[0] ?? {};
      pull.pushes ??= [{ commit: pull.head, at: at - 2000, by: pull.author }];
      pull.teams ??= [];
      pull.answered ??= [];
    }
    repo.noticePush();
    return repo;
  }

  toJSON() {
    const { forge: _forge, dir: _dir, branches: _branches, ...saved } = this;
    return saved;
  }

  /** Returns git's output, or undefined if it fails. */
  git(...args) {
    const identity = ["-c", "user.name=Forge", "-c", "user.email=forge@example.invalid"];
    const { status, stdout } = spawnSync("git", [...identity, `--git-dir=${this.dir}`, ...args], {
      env: this.forge.env,
    });
    return status === 0 ? stdout.toString().trim() : undefined;
  }

  get owner() {
    return this.path.split("/")[0];
  }

  /** Returns undefined for a commit that it does not have. */
  parentsOf(commit) {
    return this.git("log", "-1", "--format=%P", commit)?.split(" ").filter(Boolean);
  }

  roleOf(name) {
    const login = name === "robot[bot]" ? "robot" : name;
    if (login === "alice" || login === "robot" && this.protection.robotIsAdmin) return "admin";
    if (login === "robot" && !this.isReadOnly) return "write";
    return this.isPublic || login === "robot" ? "read" : undefined;
  }

  canWrite(login) {
    return ["admin", "write"].includes(this.roleOf(login));
  }

  /** Reads the branches again. An open pull request follows its branch, and closes when that is deleted. */
  noticePush(by) {
    const lines = this.git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads");
    this.branches = new Map(lines.split("\n").filter(Boolean).map((line) => line.split(" ")));
    for (const pull of this.pulls.filter(({ state }) => state === "open")) {
      const head = this.branches.get(pull.branch);
      if (!head) this.update(pull, { state: "closed" });
      else if (head !== pull.head) this.#follow(pull, head, by ?? pull.author);
    }
  }

  #follow(pull, commit, by) {
    const isForce = this.git("merge-base", "--is-ancestor", pull.head, commit) === undefined;
    if (pull.queued) this.dequeue(pull, { author: by, reason: "source branch was updated" });
    const { at } = this.addEvent(this.update(pull, { head: commit }), { kind: "push", author: by, commit, isForce });
    pull.pushes.push({ commit, at, by, isForce, isMerge: this.parentsOf(commit).length > 1 });
  }

  deleteBranch(branch) {
    this.git("update-ref", "-d", `refs/heads/${branch}`);
    this.noticePush();
  }

  findOpen(branch, baseBranch) {
    return this.pulls.find((pull) => pull.state === "open" && pull.branch === branch && pull.baseBranch === baseBranch);
  }

  open(fields) {
    const head = this.branches.get(fields.branch);
    const pushes = [{ commit: head, at: this.forge.now(), by: fields.author }];
    const lists = { labels: [], reviewers: [], answered: [], teams: [], events: [], pushes };
    const pull = { number: this.pulls.length + 1, state: "open", ...lists, ...fields };
    this.pulls.push(pull);
    return this.update(pull, { head, firstBase: this.branches.get(pull.baseBranch) });
  }

  update(pull, fields) {
    // This keeps a pull request's commits within reach after its branch has gone.
    if (fields.head) this.git("update-ref", `${this.forge.pullRefs}/${pull.number}/head`, fields.head);
    return Object.assign(pull, fields, { updatedAt: this.forge.now() });
  }

  /** An event's `kind` is `comment`, `line`, `review`, `push`, `enqueue` or `dequeue`. */
  addEvent(pull, fields) {
    const event = { id: this.forge.nextId(), at: this.forge.now(), ...fields };
    pull.events.push(event);
    if (event.at - pull.updatedAt >= this.forge.updateIntervalMs) pull.updatedAt = event.at;
    return event;
  }

  addLabels(pull, labels) {
    return this.update(pull, { labels: [...new Set([...pull.labels, ...labels])] });
  }

  /** Asks for reviews, also of those who have answered. */
  ask(pull, logins) {
    const reviewers = [...new Set([...pull.reviewers, ...logins])];
    return this.update(pull, { reviewers, answered: pull.answered.filter((login) => !logins.includes(login)) });
  }

  awaited(pull) {
    return pull.reviewers.filter((login) => !pull.answered.includes(login));
  }

  /** Lists the writers whose latest review approves. */
  approvers(pull) {
    const reviews = pull.events.filter(({ kind, verdict }) => kind === "review" && verdict !== "commented");
    return [...new Map(reviews.map((review) => [review.author, review])).values()]
      .filter(({ verdict, isDismissed }) => verdict === "approved" && !isDismissed).map(({ author }) => author);
  }

  lacksApprovals(pull) {
    return this.approvers(pull).filter((login) => this.canWrite(login)).length < (this.protection.approvals ?? 0);
  }

  lacksChecks(pull) {
    const good = this.checksOn(pull.head).filter(({ state }) => ["passed", "skipped", "neutral"].includes(state));
    return Boolean(this.protection.checks?.some((required) => !good.some(({ name }) => name === required)));
  }

  rerun(check) {
    this.checks.push({ ...check, id: this.forge.nextId(), state: "pending" });
  }

  enqueue(pull, author) {
    this.addEvent(this.update(pull, { queued: true }), { kind: "enqueue", author });
  }

  /** One that the queue throws out has a `reason`, and may have the `commit` that the queue tried. */
  dequeue(pull, fields) {
    this.addEvent(this.update(pull, { queued: false }), { kind: "dequeue", ...fields });
  }

  /** Lists the latest run of each check on a commit. */
  checksOn(commit) {
    const runs = this.checks.filter((check) => check.commit === commit);
    return [...new Map(runs.map((check) => [`${check.workflow} ${check.suite} ${check.name}`, check])).values()];
  }

  /** Returns what is known of merging the pull request. If it is judged late, that is nothing from a push to `judge`. */
  judgement(pull) {
    return this.forge.judgesLate ? this.#lastJudgement(pull) : this.judge(pull);
  }

  /** Tries the merge. `tree` is undefined for a conflict. */
  judge(pull) {
    const [head, base] = [pull.head, this.branches.get(pull.baseBranch)];
    return pull.judged = this.#lastJudgement(pull) ?? {
      head,
      base,
      tree: this.git("merge-tree", "--write-tree", base, head),
      isBehind: this.git("merge-base", base, head) !== base,
    };
  }

  #lastJudgement({ judged, head, baseBranch }) {
    return judged?.head === head && judged.base === this.branches.get(baseBranch) ? judged : undefined;
  }

  /** A rebase is made as one commit, like a squash. */
  merge(pull, method, message) {
    const { head, base, tree } = this.judge(pull);
    const commit = this.git("commit-tree", tree, "-p", base, ...method === "merge" ? ["-p", head] : [], "-m", message);
    this.git("update-ref", `refs/heads/${pull.baseBranch}`, commit);
    this.update(pull, { state: "merged", mergedAt: this.forge.now(), mergeCommit: commit, queued: false });
    if (this.deletesBranches) this.deleteBranch(pull.branch);
    else this.noticePush();
    return commit;
  }
}
