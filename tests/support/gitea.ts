// A real Gitea on loopback. helix reaches it through a proxy; the people in a test go to it directly.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Owner, USERS } from "./fake-forge/owner.ts";
import { ForgeProxy } from "./fake-forge/proxy.ts";
import { freePort } from "./ports.ts";
import { eventually } from "./world.ts";

const GITEA = process.env.HELIX_TEST_GITEA || Bun.which("gitea");
export const NO_GITEA = GITEA ? undefined : "gitea is not on PATH, and HELIX_TEST_GITEA is not set";

function toIni(sections) {
  return Object.entries(sections).flatMap(([section, keys]) => [
    section && `[${section}]`,
    ...Object.entries(keys).map(([key, value]) => `${key} = ${value}`),
  ]).join("\n");
}

export class Gitea {
  api = "gitea";
  tokens = {};
  #dir = mkdtempSync("/var/tmp/helix-test-gitea-");
  #process;
  #organisations = 0;

  /** Takes a few seconds, so share one among a file's tests. `settings` replaces sections of app.ini. */
  static async start({ pageSize = 2, settings } = {}) {
    const gitea = new Gitea();
    await gitea.#start(pageSize, settings).catch(async (error) => {
      await gitea.stop();
      throw error;
    });
    return gitea;
  }

  async #start(pageSize, settings) {
    const port = await freePort();
    this.proxy = await ForgeProxy.start(port);
    this.directUrl = `http://127.0.0.1:${port}`;
    const ini = toIni({
      "": { WORK_PATH: this.#dir, I_AM_BEING_UNSAFE_RUNNING_AS_ROOT: true },
      server: { HTTP_ADDR: "127.0.0.1", HTTP_PORT: port, ROOT_URL: this.proxy.url, DISABLE_SSH: true },
      security: { INSTALL_LOCK: true, PASSWORD_HASH_ALGO: "pbkdf2_v1" },
      database: { DB_TYPE: "sqlite3", SQLITE_TIMEOUT: 30_000, SQLITE_JOURNAL_MODE: "WAL" },
      api: { MAX_RESPONSE_ITEMS: pageSize },
      // By default Gitea takes seconds to notice a push. With `immediate` queues it can hang just after a merge.
      queue: { TYPE: "channel" },
      "cron.update_checker": { ENABLED: false },
      log: { LEVEL: "Error" },
      ...settings,
    });
    writeFileSync(join(this.#dir, "app.ini"), ini);
    await this.#run("migrate");
    for (const name of USERS) await this.addUser(name);
    this.#process = this.#spawn(["web"], "ignore");
    await eventually(() => {
      if (this.#process.exitCode !== null) throw new Error(`Gitea exited with ${this.#process.exitCode}`);
      return fetch(`${this.directUrl}/api/healthz`).then(({ ok }) => ok, () => false);
    }, "Gitea to start");
  }

  async stop() {
    this.proxy?.close();
    this.#process?.kill("SIGKILL");
    await this.#process?.exited;
    rmSync(this.#dir, { recursive: true, force: true, maxRetries: 10 });
  }

  #spawn(args, output) {
    const env = { PATH: process.env.PATH, HOME: this.#dir, USER: "git" };
    return Bun.spawn([GITEA, "--config", join(this.#dir, "app.ini"), ...args], { env, stdout: output, stderr: output });
  }

  async #run(...args) {
    const child = this.#spawn(args, "pipe");
    const [out, err, code] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
    if (code !== 0) throw new Error(`gitea ${args.join(" ")}: ${out}${err}`);
    return out;
  }

  /** robot's token has only the scopes that the manual asks for. */
  async addUser(name) {
    const scopes = name === "robot" ? "write:repository,write:issue,read:user,read:organization" : "all";
    const account = [`--username=${name}`, `--email=${name}@example.invalid`, "--random-password", "--admin=false"];
    const token = ["--must-change-password=false", "--access-token", `--access-token-scopes=${scopes}`];
    [this.tokens[name]] = (await this.#run("admin", "user", "create", ...account, ...token)).match(/[0-9a-f]{40}/);
  }

  /** Calls the API as a user, past the proxy. */
  async call(method, path, body, as = "alice") {
    const headers = { authorization: `Bearer ${this.tokens[as]}`, "content-type": "application/json" };
    const response = await fetch(`${this.directUrl}/api/v1/${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path} gave ${response.status}: ${text}`);
    return text ? JSON.parse(text) : undefined;
  }

  /** Makes a new organisation, resets the proxy, and puts robot's token in the world's FORGE_TOKEN. */
  async organisation(world) {
    const name = `acme${++this.#organisations}`;
    await this.call("POST", "orgs", { username: name });
    const units_map = { "repo.code": "write", "repo.issues": "write", "repo.pulls": "write", "repo.actions": "read" };
    const team = { name: "developers", permission: "write", includes_all_repositories: true, units_map };
    const { id } = await this.call("POST", `orgs/${name}/teams`, team);
    await this.call("PUT", `teams/${id}/members/robot`);
    this.proxy.reset();
    return new GiteaOrganisation(world, this, name);
  }
}

/** What people do on the forge. The fakes of GitHub and GitLab have the same methods, but for `call` and `failJob`. */
class GiteaOrganisation extends Owner {
  /** Calls the API below a repository, such as `call("GET", "api", "/labels")`. */
  call(method, repo, path, body, as) {
    return this.server.call(method, `repos/${this.path(repo)}${path}`, body, as);
  }

  /** With `files: null` it stays empty. `methods` are the merge methods that it allows. */
  async createRepo(repo, { files = { "README.md": repo }, topics, labels = [], isPublic, archived, methods } = {}) {
    await this.server.call("POST", `orgs/${this.name}/repos`, { name: repo, private: !isPublic });
    if (topics) await this.call("PUT", repo, "/topics", { topics });
    for (const name of labels) await this.call("POST", repo, "/labels", { name, color: "#00aabb" });
    if (files) {
      await this.push(repo, "main", files, "First");
      await eventually(async () => !(await this.call("GET", repo, "")).empty, "Gitea to notice the first push");
    }
    if (methods) {
      await this.call("PATCH", repo, "", {
        has_pull_requests: true,
        allow_squash_merge: methods.includes("squash"),
        allow_merge_commits: methods.includes("merge"),
        allow_rebase: methods.includes("rebase"),
        allow_rebase_explicit: methods.includes("rebase"),
        allow_fast_forward_only_merge: methods.includes("rebase"),
      });
    }
    if (archived) await this.call("PATCH", repo, "", { archived });
  }

  async renameRepo(repo, name) {
    await this.call("PATCH", repo, "", { name });
    this.forget(repo);
  }

  async deleteRepo(repo) {
    await this.call("DELETE", repo, "");
    this.forget(repo);
  }

  async archive(repo) {
    await this.call("PATCH", repo, "", { archived: true });
  }

  async renameBranch(repo, branch, name) {
    await this.call("PATCH", repo, `/branches/${branch}`, { name });
  }

  /** Protects `main`. `checks` are the required ones. `robotIsAdmin` gives helix's account the power to override that. */
  async protect(repo, { approvals = 0, upToDate = false, checks, robotIsAdmin } = {}) {
    if (robotIsAdmin) await this.call("PUT", repo, "/collaborators/robot", { permission: "admin" });
    const rule = { rule_name: "main", required_approvals: approvals, block_on_outdated_branch: upToDate };
    await this.call("POST", repo, "/branch_protections", {
      ...rule,
      enable_status_check: Boolean(checks),
      status_check_contexts: checks,
    });
  }

  /** Lists everyone's pull requests, oldest first. */
  async pulls(repo) {
    const all = [];
    for (let page = 1;; page++) {
      const some = await this.call("GET", repo, `/pulls?state=all&sort=oldest&page=${page}`);
      if (!some.length) return all.map(describePull).sort((a, b) => a.number - b.number);
      all.push(...some);
    }
  }

  async pull(repo, number) {
    return describePull(await this.call("GET", repo, `/pulls/${number}`));
  }

  /** Waits until the forge has judged the pull request's newest commit to be mergeable, or not. */
  settle(repo, number, { mergeable = true } = {}) {
    return eventually(async () => {
      const pull = await this.pull(repo, number);
      const noticed = await this.git(repo, "ls-remote", "origin", `refs/pull/${number}/head`);
      return noticed.startsWith(pull.head) && (await this.pull(repo, number)).mergeable === mergeable && pull;
    }, `Gitea to judge ${repo}#${number}`);
  }

  /** Lets enough time pass for a pull request to be known to be quiet. */
  passTime() {
    return Bun.sleep(2000);
  }

  /** alice opens a pull request. Returns its number. */
  async openPull(repo, branch) {
    return (await this.call("POST", repo, "/pulls", { head: branch, base: "main", title: "By hand" })).number;
  }

  async changeBase(repo, number, base) {
    await this.call("PATCH", repo, `/pulls/${number}`, { base });
  }

  async closePull(repo, number) {
    await this.call("PATCH", repo, `/pulls/${number}`, { state: "closed" });
  }

  /** Reports a check on a commit. `state` is `pending`, `passed` or `failed`. */
  async check(repo, commit, state, { name = "ci/tests", description = "" } = {}) {
    const status = { state: { passed: "success", failed: "failure" }[state] ?? state, context: name, description };
    await this.call("POST", repo, `/statuses/${commit}`, status);
  }

  /** Acts as a runner with the label `lab`: takes the next job of Gitea Actions, logs these lines and fails it. */
  async failJob(repo, lines) {
    const headers = { "content-type": "application/json" };
    const send = async (method, message) => {
      const url = `${this.server.directUrl}/api/actions/runner.v1.RunnerService/${method}`;
      const response = await fetch(url, { method: "POST", headers, body: JSON.stringify(message) });
      if (!response.ok) throw new Error(`${method} gave ${response.status}: ${await response.text()}`);
      return await response.json();
    };
    const { token } = await this.call("POST", repo, "/actions/runners/registration-token");
    const { runner } = await send("Register", { name: "lab", token, labels: ["lab"] });
    Object.assign(headers, { "x-runner-uuid": runner.uuid, "x-runner-token": runner.token });
    const { id } = await eventually(async () => (await send("FetchTask", {})).task, "a job");
    const time = new Date().toISOString();
    await send("UpdateLog", { taskId: id, rows: lines.map((content) => ({ time, content })), noMore: true });
    await send("UpdateTask", { state: { id, result: "RESULT_FAILURE", stoppedAt: time } });
  }

  /** `verdict` is `approved`, `changes_requested` or `commented`, and `comments` are `{ path, line, body }`. */
  async review(repo, number, verdict, { body = "Reviewed", comments = [], as, commit } = {}) {
    return (await this.call("POST", repo, `/pulls/${number}/reviews`, {
      event: { approved: "APPROVED", changes_requested: "REQUEST_CHANGES", commented: "COMMENT" }[verdict],
      commit_id: commit ?? (await this.pull(repo, number)).head,
      body,
      comments: comments.map(({ path, line, body }) => ({ path, body, new_position: line })),
    }, as)).id;
  }

  async dismiss(repo, number, review) {
    await this.call("POST", repo, `/pulls/${number}/reviews/${review}/dismissals`, { message: "Dismissed" });
  }

  async comment(repo, number, body, { as } = {}) {
    return (await this.call("POST", repo, `/issues/${number}/comments`, { body }, as)).id;
  }

  async comments(repo, number) {
    const all = await this.call("GET", repo, `/issues/${number}/comments`);
    return all.map(({ user, body }) => ({ author: user.login, body }));
  }
}

function describePull(pull) {
  return {
    number: pull.number,
    url: pull.html_url,
    author: pull.user.login,
    state: pull.merged ? "merged" : pull.state,
    title: pull.title,
    body: pull.body,
    branch: pull.head.label,
    baseBranch: pull.base.ref,
    head: pull.head.sha,
    mergeable: pull.mergeable,
    labels: pull.labels.map(({ name }) => name),
    reviewers: (pull.requested_reviewers ?? []).map(({ login }) => login),
  };
}
