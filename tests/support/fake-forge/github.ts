// A fake of GitHub Enterprise Server's REST API, written from its documentation.
import { checkExchange } from "./openapi.ts";
import { USERS } from "./owner.ts";
import { FakeForge, refuse } from "./server.ts";

const MAX_BODY_LENGTH = 65_536;
const STATUS_STATES = { passed: "success", failed: "failure" };
const METHOD_NAMES = { squash: "Squash merges", merge: "Merge commits", rebase: "Rebase merges" };

const notFound = () => refuse(404, "Not Found");
const invalid = (message) => refuse(422, "Validation Failed", { errors: [{ code: "custom", message }] });
const time = (ms) => ms ? new Date(ms).toISOString().replace(/\.\d+/, "") : null;
const user = (login) => ({ login, type: login.endsWith("[bot]") ? "Bot" : "User" });
const ok = (body) => Response.json(body);

function checkLength(body) {
  if (body?.length > MAX_BODY_LENGTH) invalid(`Body is too long (maximum is ${MAX_BODY_LENGTH} characters)`);
}

export class FakeGitHub extends FakeForge {
  api = "github";
  root = "/api/v3/";
  pullRefs = "refs/pull";
  updateIntervalMs = 0;
  /** robot's token is `classic`, `fine-grained` or an `app`'s. */
  tokenKind = "classic";
  /** Logs are on another host, which must not get the token. */
  #logs = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: ({ url, headers }) => {
      if (headers.has("authorization")) this.violations.push("The host of the logs was sent a token");
      const checks = [...this.repositories.values()].flatMap((repo) => repo.checks);
      return new Response(checks.find(({ id }) => url.endsWith(`/${id}`)).log);
    },
  });

  static async start(options) {
    const forge = await super.start(options);
    forge.proxy.observe = (request, text) => forge.violations.push(...checkExchange(request, text));
    return forge;
  }

  async stop() {
    await Promise.all([super.stop(), this.#logs.stop(true)]);
  }

  organisation(world) {
    this.tokenKind = "classic";
    return super.organisation(world);
  }

  pullUrl(repo, pull) {
    return `${this.proxy.url}/${repo.path}/pull/${pull.number}`;
  }

  authenticate(headers) {
    if (!headers.has("user-agent")) refuse(403, "Please make sure your request has a User-Agent header");
    if (headers.get("x-github-api-version") !== "2022-11-28") refuse(400, "The API version is not supported");
    return this.loginOf(headers.get("authorization")?.replace(/^(Bearer|token) /, "")) ??
      refuse(401, "Bad credentials");
  }

  routes = {
    "GET user": ({ login }) => this.#refuseApp() ?? user(login),
    "POST ../graphql": ({ login }) => ok({ data: { viewer: { login } } }),
    "GET orgs/:owner/repos": (call) =>
      this.organisations.includes(call.owner)
        ? this.page(call, this.visibleTo(call.login, `${call.owner}/`).map(describeRepo))
        : notFound(),
    "GET users/:owner/repos": (call) =>
      USERS.includes(call.owner)
        ? this.page(call, this.visibleTo(undefined, `${call.owner}/`).map(describeRepo))
        : notFound(),
    "GET user/repos": (call) =>
      this.#refuseApp() ??
        this.page(call, this.visibleTo(call.login, "").filter(({ isPublic }) => !isPublic).map(describeRepo)),
    ...this.#belowRepo({
      "GET branches": (call) => this.page(call, [...call.repo.branches.keys()].map((name) => ({ name }))),
      "GET collaborators/:who/permission": ({ repo, who }) =>
        USERS.includes(who) ? { permission: repo.roleOf(who) ?? "none" } : refuse(404, `${who} is not a user`),
      "GET git/ref/heads/:branch+": ({ repo, branch }) => ({
        object: { sha: repo.branches.get(branch) ?? notFound() },
      }),
      "DELETE git/refs/heads/:branch+": ({ repo, branch }) => {
        if (!repo.branches.has(branch)) refuse(422, "Reference does not exist");
        repo.deleteBranch(branch);
        return new Response(null, { status: 204 });
      },

      "GET pulls": (call) => {
        const { repo, owner, query: { state = "open", head } } = call;
        // A `head` without an owner is ignored.
        const pulls = repo.pulls.filter((pull) => !head?.includes(":") || head === `${owner}:${pull.branch}`)
          .map((pull) => this.#describePull(repo, pull));
        return this.page(call, pulls.filter((pull) => state === "all" || pull.state === state).reverse());
      },
      "POST pulls": ({ repo, login, body: { head, base, title, body = null, draft = false } }) => {
        if (!repo.branches.has(head) || !repo.branches.has(base) || !title) invalid("A field is invalid");
        if (repo.findOpen(head, base)) invalid(`A pull request already exists for ${head}.`);
        if (!repo.git("rev-list", "-1", `${base}..${head}`)) invalid(`No commits between ${base} and ${head}`);
        checkLength(body);
        return this.#describePull(
          repo,
          repo.open({ author: login, branch: head, baseBranch: base, title, body, draft }),
        );
      },
      "GET pulls/:number": ({ repo, pull }) => {
        const state = mergeableState(repo, pull, repo.judgement(pull));
        repo.judge(pull);
        return {
          ...this.#describePull(repo, pull),
          mergeable: state === "unknown" ? null : state !== "dirty",
          mergeable_state: state,
          comments: eventsOf(pull, "comment").length,
          review_comments: eventsOf(pull, "line").length,
        };
      },
      "PATCH pulls/:number": ({ repo, pull, body }) => {
        if (body.state && pull.state === "merged") invalid("The state of a merged pull request cannot be changed");
        checkLength(body.body);
        return this.#describePull(repo, repo.update(pull, body));
      },
      "PUT pulls/:number/merge": merge,
      "POST pulls/:number/requested_reviewers": ({ repo, pull, body: { reviewers = [], team_reviewers = [] } }) => {
        if (reviewers.includes(pull.author)) refuse(422, "Review cannot be requested from pull request author.");
        if (!reviewers.every((login) => repo.canWrite(login)) || team_reviewers.some((team) => team !== "developers")) {
          refuse(422, "Reviews may only be requested from collaborators.");
        }
        return this.#describePull(
          repo,
          repo.update(pull, { reviewers: [...new Set([...pull.reviewers, ...reviewers])] }),
        );
      },
      "POST issues/:number/labels": ({ repo, pull, body }) =>
        ok(
          repo.update(pull, { labels: [...new Set([...pull.labels, ...body.labels])] }).labels.map((name) => ({
            name,
          })),
        ),

      "GET pulls/:number/reviews": (call) => this.page(call, eventsOf(call.pull, "review").map(describeReview)),
      "GET pulls/:number/comments": (call) =>
        this.page(
          call,
          eventsOf(call.pull, "line").map(({ review, path, line, body }) => ({
            pull_request_review_id: review,
            path,
            line,
            body,
          })),
        ),
      "GET issues/:number/comments": (call) => this.page(call, eventsOf(call.pull, "comment").map(describeComment)),
      "POST issues/:number/comments": ({ repo, pull, login, body: { body } }) => {
        if (!body.trim()) invalid("Body cannot be blank");
        checkLength(body);
        return describeComment(repo.addEvent(pull, { kind: "comment", author: login, body }));
      },

      "GET commits/:commit/status": (call) => {
        const all = call.repo.checksOn(call.commit).filter(({ log }) => !log).map(describeStatus);
        const has = (state) => all.some((status) => status.state === state);
        const state = has("failure") ? "failure" : has("pending") || !all.length ? "pending" : "success";
        return this.page(call, all, (statuses) => ({ state, total_count: all.length, statuses }));
      },
      "GET commits/:commit/check-runs": (call) => {
        if (this.tokenKind === "fine-grained" && !call.repo.isPublic) {
          refuse(403, "Resource not accessible by personal access token");
        }
        const all = call.repo.checksOn(call.commit).filter(({ log }) => log).map(describeRun).reverse();
        return this.page(call, all, (check_runs) => ({ total_count: all.length, check_runs }));
      },
      "GET check-runs/:id": ({ repo, id }) =>
        describeRun(repo.checks.find((check) => check.id === Number(id)) ?? notFound()),
      "GET actions/jobs/:id/logs": ({ id }) =>
        new Response(null, { status: 302, headers: { location: `${this.#logs.url}${id}` } }),
    }),
  };

  /** Puts routes below a repository, and finds it and the pull request for them. */
  #belowRepo(routes) {
    return Object.fromEntries(
      Object.entries(routes).map(([route, handle]) => [
        route.replace(" ", " repos/:owner/:name/"),
        (call) => {
          const repo = this.repositories.get(`${call.owner}/${call.name}`);
          if (!repo?.roleOf(call.login)) notFound();
          if (!route.startsWith("GET")) {
            if (repo.archived) refuse(403, "Repository was archived so is read-only.");
            if (!repo.canWrite(call.login)) refuse(403, "Resource not accessible by personal access token");
          }
          return handle({ ...call, repo, pull: call.number && (repo.pulls[call.number - 1] ?? notFound()) });
        },
      ]),
    );
  }

  #refuseApp() {
    if (this.tokenKind === "app") refuse(403, "Resource not accessible by integration");
  }

  #describePull(repo, pull) {
    return {
      number: pull.number,
      html_url: this.pullUrl(repo, pull),
      user: user(pull.author),
      state: pull.state === "open" ? "open" : "closed",
      draft: Boolean(pull.draft),
      title: pull.title,
      body: pull.body || null,
      head: { ref: pull.branch, sha: pull.head, repo: { id: repo.id } },
      base: { ref: pull.baseBranch, sha: pull.firstBase, repo: { id: repo.id } },
      requested_reviewers: pull.reviewers.map(user),
      updated_at: time(pull.updatedAt),
      merged_at: time(pull.mergedAt),
    };
  }
}

function merge({ repo, pull, login, body: { sha, merge_method = "merge", commit_title, commit_message } }) {
  const state = mergeableState(repo, pull, repo.judge(pull));
  if (state === "unknown" || state === "dirty") refuse(405, "Pull Request is not mergeable");
  if (sha && sha !== pull.head) refuse(409, "Head branch was modified. Review and try the merge again.");
  if (pull.draft) refuse(405, "Pull Request is still a draft");
  // By default, branch protection does not hold for an administrator.
  if (state !== "clean" && repo.roleOf(login) !== "admin") refuse(405, "Branch protection is not satisfied.");
  if (!repo.methods.includes(merge_method)) {
    refuse(405, `${METHOD_NAMES[merge_method]} are not allowed on this repository.`);
  }
  const message = `${commit_title ?? pull.title}\n\n${commit_message ?? pull.body}`;
  return { sha: repo.merge(pull, merge_method, message), merged: true, message: "Pull Request successfully merged" };
}

function mergeableState(repo, pull, judgement) {
  if (!judgement || pull.state !== "open") return "unknown";
  if (!judgement.tree) return "dirty";
  if (pull.draft) return "draft";
  if (repo.protection.upToDate && judgement.isBehind) return "behind";
  return repo.lacksApprovals(pull) || repo.protection.adminsOnly ? "blocked" : "clean";
}

function eventsOf(pull, kind) {
  return pull.events.filter((event) => event.kind === kind);
}

/** The size is counted only now and then, so a new repository's is 0. */
function describeRepo({ path, topics, archived = false, isFork = false, isMirror, isPublic }) {
  const mirror_url = isMirror ? "https://example.invalid/source.git" : null;
  return { full_name: path, private: !isPublic, topics, archived, disabled: false, fork: isFork, mirror_url, size: 0 };
}

/** Anyone with a merged commit is a `CONTRIBUTOR`, and a `MEMBER` may have no access, so this says nothing. */
function describeComment({ id, author, body, at }) {
  return { id, user: user(author), body, created_at: time(at), author_association: "MEMBER" };
}

function describeReview({ id, author, body, at, verdict, commit, isDismissed }) {
  const state = isDismissed ? "DISMISSED" : verdict.toUpperCase();
  return { id, user: user(author), body, state, commit_id: commit, submitted_at: time(at) };
}

function describeStatus({ id, name, state, description }) {
  return { id, context: name, state: STATUS_STATES[state] ?? state, description: description || null };
}

function describeRun({ id, name, state, description, log, app = "github-actions" }) {
  return {
    id,
    name,
    status: state === "pending" ? "in_progress" : "completed",
    conclusion: state === "pending" ? null : STATUS_STATES[state] ?? state,
    output: { title: description || null, summary: app === "github-actions" ? null : log, text: null },
    app: { slug: app },
  };
}
