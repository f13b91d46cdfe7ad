// What people do on a fake forge. The methods are those of an organisation on Gitea, where they are described.
import { Owner } from "./owner.ts";
import { FakeRepository } from "./repository.ts";

export class FakeOrganisation extends Owner {
  repo(name) {
    return this.server.repositories.get(this.path(name));
  }

  /** Also takes `isFork`, `isMirror`, and `isReadOnly`, with which helix's account can only read. */
  async createRepo(name, { files = { "README.md": name }, archived = false, ...options } = {}) {
    this.server.repositories.set(this.path(name), new FakeRepository(this.server, this.path(name), options));
    if (files) await this.push(name, "main", files, "First");
    this.repo(name).archived = archived;
  }

  /** Also takes `adminsOnly`, with which no one else may merge. */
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

  passTime() {
    this.server.aheadMs += this.server.updateIntervalMs + 5000;
  }

  openPull(name, branch) {
    return this.repo(name).open({ author: "alice", branch, baseBranch: "main", title: "By hand", body: null }).number;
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
    const check = { id: this.server.nextId(), commit, state, name: "ci/tests", description: "", ...fields };
    this.repo(name).checks.push(check);
  }

  review(name, number, verdict, { body = "Reviewed", comments = [], as: author = "alice" } = {}) {
    const [repo, pull] = this.#find(name, number);
    const lines = comments.map((comment) => repo.addEvent(pull, { kind: "line", author, ...comment }));
    const summaryId = this.server.nextId();
    const { id } = repo.addEvent(pull, { kind: "review", author, verdict, body, commit: pull.head, summaryId });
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
