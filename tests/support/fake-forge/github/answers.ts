// How the fake GitHub refuses, and how its REST API describes things.
import { refuse } from "../server.ts";

const MAX_BODY_LENGTH = 65_536;

export const notFound = () => refuse(404, "Not Found");
export const invalid = (message) => refuse(422, "Validation Failed", { errors: [{ code: "custom", message }] });
export const time = (ms) => ms ? new Date(ms).toISOString().replace(/\.\d+/, "") : null;
export const user = (login) => ({ login, type: login.endsWith("[bot]") ? "Bot" : "User" });
export const eventsOf = (pull, kind) => pull.events.filter((event) => event.kind === kind);
/** helix must take it as opaque. The name is there for tests that spoil one repository's requests. */
export const pullId = (repo, pull) => `PR_${repo.id}_${pull.number}_${repo.firstName}`;

export function checkLength(body) {
  if (body?.length > MAX_BODY_LENGTH) invalid(`Body is too long (maximum is ${MAX_BODY_LENGTH} characters)`);
}

/** The size is counted only now and then, so a new repository's is 0. An App is shown no permissions. */
export function describeRepo(repo, login) {
  const { id, path, topics, archived = false, isFork = false, isMirror, isPublic, defaultBranch } = repo;
  const isUser = login !== undefined && !login.endsWith("[bot]");
  return {
    id,
    full_name: path,
    private: !isPublic,
    topics,
    archived,
    disabled: false,
    fork: isFork,
    mirror_url: isMirror ? "https://example.invalid/source.git" : null,
    size: 0,
    default_branch: defaultBranch,
    permissions: { admin: false, pull: isUser, push: isUser && repo.canWrite(login) },
  };
}

export function describePull(repo, pull) {
  return {
    node_id: pullId(repo, pull),
    number: pull.number,
    html_url: repo.forge.pullUrl(repo, pull),
    user: user(pull.author),
    state: pull.state === "open" ? "open" : "closed",
    draft: Boolean(pull.draft),
    title: pull.title,
    body: pull.body || null,
    labels: pull.labels.map((name) => ({ name })),
    head: { ref: pull.branch, sha: pull.head, repo: { id: repo.id } },
    base: { ref: pull.baseBranch, sha: pull.firstBase, repo: describeRepo(repo) },
    requested_reviewers: repo.awaited(pull).map(user),
    created_at: time(pull.pushes[0].at),
    updated_at: time(pull.updatedAt),
    merged_at: time(pull.mergedAt),
    // Until the merge, GitHub gives a trial commit here.
    merge_commit_sha: pull.mergeCommit ?? (pull.state === "merged" ? null : "f".repeat(40)),
  };
}

/** Anyone with a merged commit is a `CONTRIBUTOR`, and a `MEMBER` may have no access, so that field says nothing. */
export function describeComment({ id, author, body, at }) {
  return { id, user: user(author), body, created_at: time(at), author_association: "MEMBER" };
}
