// What the organisations of every test forge share: their addresses, and git as a person would use it.
import { existsSync, rmSync } from "node:fs";

/** helix acts as `robot`. It and `alice` can write to every repository, and `visitor` to none. */
export const USERS = ["robot", "alice", "visitor"];

/** An organisation on a forge, for one test. `server` has `api`, `proxy`, `directUrl` and `tokens`. */
export class Owner {
  constructor(world, server, name) {
    Object.assign(this, { world, server, name, proxy: server.proxy, tokens: server.tokens });
    /** The part of config.json that makes this the forge `lab`. */
    this.config = { forges: { lab: { api: server.api, url: server.proxy.url, tokenEnv: "FORGE_TOKEN" } } };
    world.env.FORGE_TOKEN = server.tokens.robot;
  }

  path(repo) {
    return `${this.name}/${repo}`;
  }

  /** The address that helix is given, such as that of `"api.git"` or `"*"`. */
  url(last) {
    return `${this.proxy.url}/${this.path(last)}`;
  }

  /** Runs git in alice's checkout, after a fetch. Branches are there as `origin/NAME`. */
  async git(repo, ...args) {
    await this.#git(repo, "fetch", "--prune", "origin");
    return await this.#git(repo, ...args);
  }

  async branches(repo) {
    const lines = await this.#git(repo, "ls-remote", "--heads", "origin");
    return [...lines.matchAll(/refs\/heads\/(.+)/g)].map(([, name]) => name);
  }

  /** alice commits files to a branch, which starts from `main` if it is new. `null` deletes one. Returns the commit. */
  async push(repo, branch, files, message = "Change by hand") {
    const known = (await this.git(repo, "for-each-ref", "--format=%(refname:lstrip=3)", "refs/remotes")).split("\n");
    const start = [branch, "main"].find((name) => known.includes(name));
    if (start) await this.#git(repo, "checkout", "--force", "--detach", `origin/${start}`);
    for (const [name, content] of Object.entries(files)) {
      if (content === null) rmSync(this.world.path(`${this.#folder(repo)}/${name}`));
      else this.world.write({ [name]: content }, this.#folder(repo));
    }
    await this.#git(repo, "add", "--all");
    await this.#git(repo, "commit", "--allow-empty", "-m", message);
    await this.#git(repo, "push", "origin", `HEAD:refs/heads/${branch}`);
    return await this.#git(repo, "rev-parse", "HEAD");
  }

  /** alice replaces a branch's last commit with one that also has these files. */
  async forcePush(repo, branch, files) {
    await this.git(repo, "checkout", "--force", "--detach", `origin/${branch}`);
    this.world.write(files, this.#folder(repo));
    await this.#git(repo, "add", "--all");
    await this.#git(repo, "commit", "--amend", "-m", "Amended by hand");
    await this.#git(repo, "push", "--force", "origin", `HEAD:refs/heads/${branch}`);
    return await this.#git(repo, "rev-parse", "HEAD");
  }

  /** Removes alice's checkout, for a repository whose name another may take. */
  forget(repo) {
    rmSync(this.world.path(this.#folder(repo)), { recursive: true, force: true });
  }

  async deleteBranch(repo, branch) {
    await this.#git(repo, "push", "origin", `:refs/heads/${branch}`);
  }

  #folder(repo) {
    return `people/${this.path(repo)}.checkout`;
  }

  /** It does not block, since the proxy and the fakes answer from this process. */
  async #git(repo, ...args) {
    const cwd = this.#folder(repo);
    if (!existsSync(this.world.path(cwd))) {
      const origin = `${this.server.directUrl.replace("//", `//alice:${this.tokens.alice}@`)}/${this.path(repo)}.git`;
      this.world.git(".", "init", cwd);
      this.world.git(cwd, "remote", "add", "origin", origin);
    }
    const identity = ["-c", "user.name=alice", "-c", "user.email=alice@example.invalid"];
    const { code, out, err } = await this.world.spawn("git", [...identity, ...args], { cwd, input: "" }).done;
    if (code !== 0) throw new Error(`git ${args.join(" ")}: ${err}`);
    return out.trim();
  }
}
