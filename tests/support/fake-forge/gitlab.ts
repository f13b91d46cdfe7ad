// A fake of GitLab's REST API, written from its documentation. Its OpenAPI description is in no package, so each
// route lists the documented parameters that it knows, and any other is a violation.
import {
  ACCOUNTS,
  describeJob,
  describeProject,
  describePull,
  headPipeline,
  mayMerge,
  mergeStatus,
  notesOf,
  pipelineOn,
  time,
  user,
} from "./gitlab/answers.ts";
import { USERS } from "./owner.ts";
import { FakeForge, refuse } from "./server.ts";

const ACCESS_LEVELS = { admin: 40, write: 30, read: 20 };

const notFound = (what) => refuse(404, `404 ${what} Not Found`);

/** Refuses what may neither be merged nor join a train. */
function requireMergeable({ repo, pull, login, body }, status) {
  if (!mayMerge(repo, login)) refuse(401, "401 Unauthorized");
  if (mergeStatus(repo, pull, repo.judge(pull)) !== "mergeable") refuse(status, "Failed to merge");
  if (body.sha && body.sha !== pull.head) refuse(409, `SHA does not match HEAD of source branch: ${pull.head}`);
}

export class FakeGitLab extends FakeForge {
  api = "gitlab";
  root = "/api/v4/";
  pullRefs = "refs/merge-requests";
  /** A note moves `updated_at` only if that is a minute old. */
  updateIntervalMs = 60_000;

  pullUrl(repo, pull) {
    return `${this.proxy.url}/${repo.path}/-/merge_requests/${pull.number}`;
  }

  authenticate(_headers, token) {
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
        .map((pull) => describePull(repo, pull));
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
      return describePull(repo, repo.open({ author: login, branch, baseBranch, title, body: description, squash }));
    },
    "GET !": ({ repo, pull, login }) => {
      const details = { head_pipeline: headPipeline(repo, pull), user: { can_merge: mayMerge(repo, login) } };
      const answer = { ...describePull(repo, pull), ...details };
      repo.judge(pull);
      return answer;
    },
    "PUT ! title description state_event add_labels remove_labels reviewer_ids squash remove_source_branch": (
      { repo, pull, body },
    ) => {
      this.#noteQuickActions(body.description);
      // Those who cannot be reviewers are dropped without a word.
      const reviewers = body.reviewer_ids?.map((id) => ACCOUNTS[id - 1]).filter((login) => repo.roleOf(login));
      repo.update(pull, {
        title: body.title ?? pull.title,
        body: body.description ?? pull.body,
        state: body.state_event === "close" && pull.state === "open" ? "closed" : pull.state,
        labels: [...new Set([...pull.labels, ...body.add_labels?.split(",") ?? []])]
          .filter((label) => !body.remove_labels?.split(",").includes(label)),
        reviewers: reviewers ?? pull.reviewers,
        squash: body.squash ?? pull.squash,
      });
      return describePull(repo, pull);
    },
    "PUT !/merge sha squash merge_commit_message squash_commit_message should_remove_source_branch": (call) => {
      const { repo, pull, body } = call;
      // Like GitLab's, this goes around a train.
      requireMergeable(call, 405);
      // The request can turn squashing on, but not off.
      if ((body.squash || pull.squash) && repo.methods.includes("squash")) {
        repo.merge(pull, "squash", body.squash_commit_message ?? pull.title);
      } else repo.merge(pull, "merge", body.merge_commit_message ?? `${pull.title}\n\n${pull.body}`);
      if (body.should_remove_source_branch) repo.deleteBranch(pull.branch);
      return describePull(repo, pull);
    },

    "POST ~/merge_trains/merge_requests/:number sha squash": (call) => {
      const { repo, pull, login } = call;
      if (!repo.protection.queue || pull.queued) refuse(400, "Failed to merge");
      requireMergeable(call, 400);
      repo.enqueue(pull, login);
      return [{ status: "idle" }];
    },
    "GET ~/merge_trains/merge_requests/:number": ({ repo, pull }) => {
      if (!repo.protection.queue) refuse(403, "403 Forbidden");
      return pull.queued ? { status: "fresh" } : notFound("Merge Train Merge Request");
    },
    "POST !/cancel_merge_when_pipeline_succeeds": ({ repo, pull, login }) => {
      if (!pull.queued) refuse(406, "406 Not Acceptable");
      repo.dequeue(pull, { author: login });
      return { status: "success" };
    },

    "GET !/approvals": ({ repo, pull }) => ({
      approved_by: repo.approvers(pull).map((login) => {
        const { at } = pull.events.findLast(({ author, verdict }) => author === login && verdict === "approved");
        return { user: user(login), approved_at: repo.hidesApprovalTimes ? undefined : time(at) };
      }),
    }),
    "GET !/versions": (call) =>
      this.page(
        call,
        call.pull.pushes.map(({ commit, at }, id) => ({ id, head_commit_sha: commit, created_at: time(at) })).reverse(),
      ),
    "GET !/reviewers": (call) =>
      this.page(
        call,
        call.pull.reviewers.map((login) => ({
          user: user(login),
          state: call.pull.answered.includes(login) ? "reviewed" : "unreviewed",
        })),
      ),
    "GET !/notes order_by sort": (call) => {
      const notes = call.pull.events.flatMap(notesOf);
      return this.page(call, call.query.sort === "asc" ? notes : notes.reverse());
    },
    "POST !/notes body": ({ repo, pull, login, body: { body } }) => {
      if (!body?.trim()) refuse(400, { note: ["can't be blank"] });
      const [, reviewer] = /^\/request_review @(\S+)$/.exec(body) ?? [];
      if (reviewer) {
        repo.ask(pull, [reviewer]);
        return Response.json({ summary: [`Requested a review from @${reviewer}.`] }, { status: 202 });
      }
      this.#noteQuickActions(body);
      return notesOf(
        repo.addEvent(pull, { kind: "comment", author: login, body: body.replaceAll("\r", "").trimEnd() }),
      )[0];
    },

    "GET ~/repository/commits/:commit": ({ repo, commit }) => ({
      parent_ids: repo.parentsOf(commit) ?? notFound("Commit"),
      last_pipeline: pipelineOn(repo, commit),
    }),
    "GET ~/repository/commits/:commit/statuses pipeline_id": (call) =>
      this.page(call, call.repo.checksOn(call.commit).filter(({ isChild }) => !isChild).map(describeJob)),
    "POST ~/jobs/:id/retry": ({ repo, id }) => {
      const job = repo.checks.find((check) => check.id === Number(id) && check.log) ?? notFound("Job");
      if (!repo.allowsReruns) refuse(403, "403 Forbidden");
      repo.rerun(job);
      return describeJob(repo.checks.at(-1));
    },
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
          const repo = this.repoById(call.project) ?? this.repoAt(call.project);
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
}
