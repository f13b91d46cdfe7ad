// A fake of GitLab's REST API, written from its documentation. Its OpenAPI description is in no package, so each
// route lists the documented parameters that it knows, and any other is a violation.
import { USERS } from "./owner.ts";
import { FakeForge, refuse } from "./server.ts";

const ACCOUNTS = [...USERS, "project_1_bot"];
const ACCESS_LEVELS = { admin: 40, write: 30, read: 20 };
const JOB_STATES = { passed: "success", pending: "running" };
const SYSTEM_NOTES = { approved: "approved this merge request", changes_requested: "requested changes" };
const DRAFT = /^(Draft:|\[Draft\]|\(Draft\))/i;

const notFound = (what) => refuse(404, `404 ${what} Not Found`);
const time = (ms) => ms ? new Date(ms).toISOString() : null;
const user = (username) => ({ id: ACCOUNTS.indexOf(username) + 1, username });

export class FakeGitLab extends FakeForge {
  api = "gitlab";
  root = "/api/v4/";
  /** A note moves `updated_at` only if that is a minute old. */
  pullRefs = "refs/merge-requests";
  updateIntervalMs = 60_000;

  pullUrl(repo, pull) {
    return `${this.proxy.url}/${repo.path}/-/merge_requests/${pull.number}`;
  }

  authenticate(headers) {
    const token = headers.get("private-token") ?? headers.get("authorization")?.replace(/^Bearer /, "");
    return this.loginOf(token) ?? refuse(401, "401 Unauthorized");
  }

  /** Each key is a method, a path and the parameters. `~` stands for a project, and `!` for a merge request. */
  routes = this.#expand({
    "GET user": ({ login }) => user(login),
    "GET users username": ({ query }) => ACCOUNTS.filter((name) => name === query.username.toLowerCase()).map(user),
    "GET users/:id": ({ id }) => ({ ...user(ACCOUNTS[id - 1] ?? notFound("User")), bot: id > USERS.length }),
    "GET users/:owner/projects order_by sort": (call) =>
      USERS.includes(call.owner)
        ? this.page(call, this.visibleTo(call.login, `${call.owner}/`).map(describeProject))
        : notFound("User"),
    "GET groups/:group/projects include_subgroups with_shared order_by sort": (call) => {
      const { group, login, query } = call;
      if (!this.organisations.includes(group.split("/")[0])) notFound("Group");
      const own = this.visibleTo(login, `${group}/`)
        .filter(({ path }) => query.include_subgroups === "true" || !path.slice(group.length + 1).includes("/"));
      const shared = this.visibleTo(login, "").filter((repo) =>
        repo.sharedWith === group && query.with_shared !== "false"
      );
      return this.page(call, [...own, ...shared].map(describeProject));
    },
    "GET ~": ({ repo }) => describeProject(repo),
    "GET ~/members/all/:id": ({ repo, id }) => {
      const login = ACCOUNTS[id - 1];
      return ["alice", "robot"].includes(login)
        ? { access_level: ACCESS_LEVELS[repo.roleOf(login)] }
        : notFound("Member");
    },

    "GET ~/merge_requests state source_branch": (call) => {
      const { repo, query: { state = "all", source_branch } } = call;
      const all = repo.pulls.filter(({ branch }) => !source_branch || branch === source_branch)
        .map((pull) => this.#describe(repo, pull));
      return this.page(call, all.filter((it) => state === "all" || it.state === state).reverse());
    },
    "POST ~/merge_requests source_branch target_branch title description": ({ repo, login, body }) => {
      const { source_branch: branch, target_branch: baseBranch, title, description = null } = body;
      if (!title || title.length > 255) refuse(400, { title: ["is too long (maximum is 255 characters)"] });
      if (!repo.branches.has(branch)) refuse(400, { source_branch: ["does not exist"] });
      const other = repo.findOpen(branch, baseBranch);
      if (other) refuse(409, [`Another open merge request already exists for this source branch: !${other.number}`]);
      this.#noteQuickActions(description);
      const squash = repo.methods.includes("squash");
      return this.#describe(repo, repo.open({ author: login, branch, baseBranch, title, body: description, squash }));
    },
    "GET !": ({ repo, pull }) => {
      const answer = { ...this.#describe(repo, pull), head_pipeline: headPipeline(repo, pull) };
      repo.judge(pull);
      return answer;
    },
    "PUT ! description state_event add_labels reviewer_ids squash": ({ repo, pull, body }) => {
      this.#noteQuickActions(body.description);
      // Those who cannot be reviewers are dropped without a word.
      const reviewers = body.reviewer_ids?.map((id) => ACCOUNTS[id - 1]).filter((login) => repo.roleOf(login));
      repo.update(pull, {
        body: body.description ?? pull.body,
        state: body.state_event === "close" && pull.state === "open" ? "closed" : pull.state,
        labels: [...new Set([...pull.labels, ...body.add_labels?.split(",") ?? []])],
        reviewers: reviewers ?? pull.reviewers,
        squash: body.squash ?? pull.squash,
      });
      return this.#describe(repo, pull);
    },
    "PUT !/merge sha squash merge_commit_message squash_commit_message should_remove_source_branch": (call) => {
      const { repo, pull, login, body } = call;
      if (repo.protection.adminsOnly && repo.roleOf(login) !== "admin") refuse(401, "401 Unauthorized");
      if (mergeStatus(repo, pull, repo.judge(pull)) !== "mergeable") refuse(405, "405 Method Not Allowed");
      if (body.sha && body.sha !== pull.head) refuse(409, `SHA does not match HEAD of source branch: ${pull.head}`);
      // The request can turn squashing on, but not off.
      if ((body.squash || pull.squash) && repo.methods.includes("squash")) {
        repo.merge(pull, "squash", body.squash_commit_message ?? pull.title);
      } else repo.merge(pull, "merge", body.merge_commit_message ?? `${pull.title}\n\n${pull.body}`);
      if (body.should_remove_source_branch) repo.deleteBranch(pull.branch);
      return this.#describe(repo, pull);
    },

    "GET !/approvals": ({ repo, pull }) => ({
      approved_by: repo.approvers(pull).map((login) => ({ user: user(login) })),
    }),
    "GET !/notes order_by sort": (call) => {
      const notes = call.pull.events.flatMap(notesOf);
      return this.page(call, call.query.sort === "asc" ? notes : notes.reverse());
    },
    "POST !/notes body": ({ repo, pull, login, body: { body } }) => {
      if (!body?.trim()) refuse(400, { note: ["can't be blank"] });
      this.#noteQuickActions(body);
      return notesOf(
        repo.addEvent(pull, { kind: "comment", author: login, body: body.replaceAll("\r", "").trimEnd() }),
      )[0];
    },

    "GET ~/repository/commits/:commit": ({ repo, commit }) => ({
      parent_ids: (repo.git("log", "-1", "--format=%P", commit) ?? notFound("Commit")).split(" "),
    }),
    "GET ~/repository/commits/:commit/statuses pipeline_id": (call) =>
      this.page(call, call.repo.checksOn(call.commit).filter(({ isChild }) => !isChild).map(describeJob)),
    "GET ~/jobs/:id/trace": ({ repo, id }) =>
      new Response(repo.checks.find((check) => check.id === Number(id))?.log ?? notFound("Job")),
  });

  #expand(routes) {
    return Object.fromEntries(
      Object.entries(routes).map(([route, handle]) => {
        const [method, path, ...known] = route.split(" ");
        const fullPath = path.replace("!", "~/merge_requests/:number").replace("~", "projects/:project");
        return [`${method} ${fullPath}`, (call) => {
          for (const name of Object.keys({ ...call.query, ...call.body })) {
            if (![...known, "page", "per_page"].includes(name)) {
              this.violations.push(`${method} ${fullPath} has no ${name}`);
            }
          }
          if (!call.project) return handle(call);
          const repo = this.repositories.get(call.project);
          if (!repo?.roleOf(call.login)) notFound("Project");
          if (method !== "GET" && (repo.archived || !repo.canWrite(call.login))) refuse(403, "403 Forbidden");
          return handle({
            ...call,
            repo,
            pull: call.number && (repo.pulls[call.number - 1] ?? notFound("Merge Request")),
          });
        }];
      }),
    );
  }

  /** GitLab would run a line such as `/merge` as a command, unless it is in a code fence. */
  #noteQuickActions(text) {
    const action = /^\/[a-z_]+/m.exec(text?.replace(/^(`{3,}).*\n[^]*?^\1`*$/gm, "") ?? "");
    if (action) this.violations.push(`GitLab was sent the quick action ${action[0]}`);
  }

  #describe(repo, pull) {
    const judgement = repo.judgement(pull);
    return {
      iid: pull.number,
      web_url: this.pullUrl(repo, pull),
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
      merged_at: time(pull.mergedAt),
      updated_at: time(pull.updatedAt),
      user_notes_count: pull.events.flatMap(notesOf).filter(({ system }) => !system).length,
      labels: pull.labels,
      reviewers: pull.reviewers.map(user),
    };
  }
}

/** Names only the first obstacle. */
function mergeStatus(repo, pull, judgement) {
  if (pull.state !== "open") return "not_open";
  if (DRAFT.test(pull.title)) return "draft_status";
  if (repo.lacksApprovals(pull)) return "not_approved";
  if (!judgement) return "checking";
  if (!judgement.tree) return "conflict";
  return repo.protection.upToDate && judgement.isBehind ? "need_rebase" : "mergeable";
}

function describeProject({ path, topics, archived = false, branches, isFork, isMirror, methods, protection }) {
  return {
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

function describeJob({ id, name, state, description, mayFail = false }) {
  return { id, name, status: JOB_STATES[state] ?? state, description: description || null, allow_failure: mayFail };
}

/** Returns the latest pipeline, which is an earlier commit's until one starts for the newest. */
function headPipeline(repo, pull) {
  const isAnothers = ({ commit }) => commit !== pull.head && repo.pulls.some(({ head }) => head === commit);
  const { commit, ref = pull.branch } = repo.checks.findLast((check) => !isAnothers(check)) ?? {};
  if (!commit) return null;
  const states = repo.checksOn(commit).filter(({ mayFail }) => !mayFail).map((check) => describeJob(check).status);
  const status = ["running", "failed", "canceled", "manual"].find((state) => states.includes(state)) ?? "success";
  return { id: repo.checks.find((check) => check.commit === commit).id, sha: commit, ref, status };
}

/** GitLab keeps a review as its comments, followed by a system note for its verdict. */
function notesOf({ kind, id, summaryId, author, at, body, path, line, verdict }) {
  const note = { id, author: user(author), body, created_at: time(at), system: false };
  if (kind === "push") return [{ ...note, system: true, body: "added 1 commit" }];
  if (kind === "line") {
    return [{ ...note, resolved: false, position: { new_path: path, new_line: line, old_line: null } }];
  }
  if (kind === "comment") return [note];
  const summary = body ? [{ ...note, id: summaryId }] : [];
  return [...summary, { ...note, system: true, body: SYSTEM_NOTES[verdict] ?? "left review comments" }];
}
