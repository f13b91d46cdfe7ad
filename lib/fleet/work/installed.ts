// Notices when an agent or a script changes what `setup` made, such as node_modules, or makes new ignored files. No
// commit will hold either.
import { createHash } from "node:crypto";
import { lstat, readdir } from "node:fs/promises";
import { basename, join } from "node:path";
import type { Git } from "../../git/git.ts";
import type { JobFolder } from "./job-folder.ts";

/** Merely running the tests writes to these. */
const CACHES = new Set(["__pycache__", ".pytest_cache", ".cache", ".vite", ".vite-temp"]);

/** An agent may install what its change depends on. A checkout that has no `setup` could not. */
const DEPENDENCIES = new Set(["node_modules", ".venv", "venv"]);

export class Installed {
  constructor(private readonly folder: JobFolder, private readonly git: Git) {}

  /** Takes note of the files that no commit will hold, once `setup` has run. */
  async note(): Promise<void> {
    await this.#store([...await this.#listIgnored(), ...this.folder.progress.leftovers]);
  }

  /** Takes note of the names of the ignored files before the work, once for each clone. */
  async noteIgnored(): Promise<void> {
    if (!this.folder.progress.ignored) this.folder.note({ ignored: await this.#listIgnored() });
  }

  /** Runs one of the user's own commands, whose changes to those files do not count. */
  async allow<T>(command: () => Promise<T>): Promise<T> {
    if (await this.isPatched()) return await command();
    return await command().finally(async () => {
      const { installed, ignored } = this.folder.progress;
      if (this.git.signal.aborted) return;
      if (installed) await this.#store(installed.paths);
      if (ignored) this.folder.note({ ignored: await this.#listIgnored() });
    });
  }

  async isPatched(): Promise<boolean> {
    const { installed, patched } = this.folder.progress;
    if (patched) return true;
    const isAsInstalled = !installed || await this.#digestOf(installed.paths) === installed.digest;
    if (isAsInstalled && !await this.#hasNewIgnored()) return false;
    this.folder.note({ patched: true });
    return true;
  }

  async #hasNewIgnored(): Promise<boolean> {
    const { ignored } = this.folder.progress;
    const added = ignored ? [...new Set(await this.#listIgnored()).difference(new Set(ignored))] : [];
    return added.some((path) => !path.split("/").some((name) => CACHES.has(name) || DEPENDENCIES.has(name)));
  }

  #listIgnored(): Promise<string[]> {
    return this.git.paths(["ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z"]);
  }

  async #store(paths: string[]): Promise<void> {
    this.folder.note({ installed: paths.length ? { paths, digest: await this.#digestOf(paths) } : undefined });
  }

  /** It goes by the time of each file's last change, which no command can set back, and follows no link. */
  async #digestOf(paths: string[]): Promise<string> {
    const digest = createHash("sha256");
    const add = async (paths: string[]): Promise<void> => {
      this.git.signal.throwIfAborted();
      const kept = paths.filter((path) => !CACHES.has(basename(path)));
      const stats = await Promise.all(kept.map((path) => lstat(path, { bigint: true }).catch(() => undefined)));
      for (const [at, path] of kept.entries()) {
        if (!stats[at]?.isDirectory()) digest.update(`${path}\0${stats[at]?.ctimeNs}\0`);
        else await add((await readdir(path).catch(() => [])).sort().map((name) => join(path, name)));
      }
    };
    await add(paths.map((path) => join(this.folder.clone, path.replace(/\/$/, ""))));
    return digest.digest("hex");
  }
}
