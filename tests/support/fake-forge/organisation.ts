// What people do on a fake forge. The methods are those of an organisation on Gitea, where they are described.
import { Owner } from "./owner.ts";
import { FakeRepository } from "./repository.ts";

export class FakeOrganisation extends Owner {
  repo(name) {
    return this.server.repositories.get(this.path(name));
  }

  /** Also takes `isFork`, `isMirror`, `deletesBranches`, `allowsReruns`, and `isReadOnly`, with which helix's account can only read. */
  async createRepo(name, { files = { "README.md": name }, archived = false, ...options } = {}) {
    this.server.repositories.set(this.path(name), new FakeRepository(this.server, this.path(name), options));
    if (files) await this.push(name, "main", files, "First");
    this.repo(name).archived = archived;
  }

  renameRepo(name, newName) {
    const repo = this.repo(name);
    this.server.repositories.delete(repo.path);
    this.server.moved.set(repo.path, repo);
    repo.path = this.path(newName);
    this.server.repositories.set(repo.path, repo);
    this.forget(name);
  }

  deleteRepo(name) {
    this.server.repositories.delete(this.path(name));
    this.forget(name);
  }

  archive(name) {
    this.repo(name).archived = true;
  }

  /** GitLab cannot do this. */
  renameBranch(name, branch, newName) {
    const repo = this.repo(name);
    repo.git("branch", "--move", branch, newName);
    repo.renamedBranches[branch] = newName;
    if (repo.defaultBranch === branch) repo.defaultBranch = newName;
    for (const pull of repo.pulls) if (pull.baseBranch === branch) repo.update(pull, { baseBranch: newName });
    repo.noticePush();
  }

  /**
   * Also takes `adminsOnly`, with which no one else may merge, and `queue`, for a merge queue or train. On GitHub,
   * `linear` refuses merge commits, and `ruleset` makes all this a ruleset, which may also limit the `methods`.
   */
  protect(name, protection) {
    this.repo(name).protection = protection;
  }

  pulls(name) {
    return this.repo(name).pulls.map(({ number }) => this.pull(name, number));
  }

  pull(name, number) {
    const [repo, pull] = this.#find(name, number);
    const { events: _events, judged: _judged, ...fields } = pull;
    return { ...fields, url: this.server.pullUrl(repo, pull), mergeable: Boolean(repo.judgement(pull)?.tree) };
  }

  settle(name, number) {
    const [repo, pull] = this.#find(name, number);
    repo.judge(pull);
    return this.pull(name, number);
  }

  /** The queue tries a pull request that is in it, and merges it or throws it out. Returns the commit that it tried. */
  runQueue(name, number, state, check) {
    const [repo, pull] = this.#find(name, number);
    if (!pull.queued) throw new Error(`${name}#${number} is in no queue`);
    if (state === "passed") return repo.merge(pull, "squash", pull.title);
    const { tree, base, head } = repo.judge(pull);
    const commit = repo.git("commit-tree", tree, "-p", base, "-p", head, "-m", `Trial ${this.server.nextId()}`);
    this.check(name, commit, state, { ref: `refs/merge-requests/${number}/train`, ...check });
    const reason = this.server.api === "github" ? "failed_checks" : "the pipeline did not succeed";
    repo.dequeue(pull, { author: pull.author, reason, commit });
    return commit;
  }

  /** alice takes a pull request out of the queue. */
  dequeue(name, number) {
    const [repo, pull] = this.#find(name, number);
    repo.dequeue(pull, { author: "alice" });
  }

  passTime() {
    this.server.aheadMs += this.server.updateIntervalMs + 5000;
  }

  openPull(name, branch) {
    return this.repo(name).open({ author: "alice", branch, baseBranch: "main", title: "By hand", body: null }).number;
  }

  /** Copies a repository's one pull request on GitHub until it has `count`, which costs no git. Returns their refs. */
  copyPull(name, ref, count) {
    const { pulls } = this.repo(name);
    this.settle(name, 1);
    while (pulls.length < count) pulls.push({ ...pulls[0], number: pulls.length + 1 });
    return pulls.map(({ number }) => ({ ...ref, number, nodeId: ref.nodeId.replace("_1_", `_${number}_`) }));
  }

  changeBase(name, number, baseBranch) {
    const [repo, pull] = this.#find(name, number);
    repo.update(pull, { baseBranch });
  }

  closePull(name, number) {
    const [repo, pull] = this.#find(name, number);
    repo.update(pull, { state: "closed" });
  }

  /** One with a `log` is a job of the forge's own CI. `state` may also be one of the forge's own words. */
  check(name, commit, state, fields) {
    const check = {
      id: this.server.nextId(),
      at: this.server.now(),
      commit,
      state,
      name: "ci/tests",
      description: "",
      ...fields,
    };
    this.repo(name).checks.push(check);
  }

  review(name, number, verdict, { body = "Reviewed", comments = [], as: author = "alice", commit } = {}) {
    const [repo, pull] = this.#find(name, number);
    // A person's review does not share its second with a push.
    this.server.aheadMs += 1000;
    const lines = comments.map((comment) => repo.addEvent(pull, { kind: "line", author, ...comment }));
    const summaryId = this.server.nextId();
    const { id } = repo.addEvent(pull, {
      kind: "review",
      author,
      verdict,
      body,
      commit: commit ?? pull.head,
      summaryId,
    });
    pull.answered.push(author);
    this.server.aheadMs += 1000;
    for (const line of lines) line.review = id;
    return id;
  }

  dismiss(name, number, review) {
    const [repo, pull] = this.#find(name, number);
    repo.update(pull, {}).events.find(({ id }) => id === review).isDismissed = true;
  }

  comment(name, number, body, { as: author = "alice" } = {}) {
    const [repo, pull] = this.#find(name, number);
    return repo.addEvent(pull, { kind: "comment", author, body }).id;
  }

  comments(name, number) {
    const [, { events }] = this.#find(name, number);
    return events.filter(({ kind }) => kind === "comment").map(({ author, body }) => ({ author, body }));
  }

  #find(name, number) {
    return [this.repo(name), this.repo(name).pulls[number - 1]];
  }
}
