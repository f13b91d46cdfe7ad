// Takes the snapshot of one folder.
import { mkdirSync, rmSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { Stop } from "../core/errors.ts";
import { readDocument, writeFile } from "../system/files.ts";
import { isInside, resolveTyped } from "../system/paths.ts";
import { findGitRoot } from "../system/place.ts";
import { attempt, errnoOf, messageOf } from "../util/errors.ts";
import type { Allowance } from "./allowance.ts";
import { Checkout, type CheckoutRecord, gitDirsAt } from "./checkout.ts";
import { copyTree } from "./disk.ts";
import type { Version } from "./file-store.ts";
import { copyGitFiles, copyOwnObjects, linkObjects } from "./git-copy.ts";
import { type GitDirs, headFileOf, makeView } from "./private-git.ts";
import { Scan } from "./scan.ts";
import { type Manifest, manifestPath, Snapshot, type Tools } from "./snapshot.ts";

export interface TakeOptions extends Tools {
  root: string;
  /** Where to store it. */
  folder: string;
  excluded: string[];
  allowance: Allowance;
}

export function takeSnapshot(options: TakeOptions): Promise<Snapshot> {
  return new Taker(options).take();
}

type Listing = [checkout: Checkout, differing: Map<string, Version | undefined>, untracked: string[]];

class Taker {
  readonly #scan: Scan;
  readonly #checkouts: CheckoutRecord[] = [];
  readonly #ignored = new Set<string>();
  readonly #counted = new Set<string>();
  /** The copy of each git folder that has one. */
  readonly #copies = new Map<string, string>();
  #views = 0;
  #personalIgnores?: Promise<string>;

  constructor(private readonly options: TakeOptions) {
    this.#scan = new Scan(options.disk, {
      excluded: new Set(options.excluded),
      ignored: this.#ignored,
      wasListed: () => false,
      handles: (folder) => this.#addCheckout(folder),
      // These are all counted before any is copied, so that a folder past the limit is refused quickly.
      onUntracked: (path, stats) => {
        options.allowance.take(path, stats.size);
        this.#counted.add(path);
      },
    });
  }

  async take(): Promise<Snapshot> {
    const { root, folder, excluded, disk, store, allowance } = this.options;
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    await this.#scan.addFolder(root);
    const { found, indexed, unlisted } = this.#scan;
    const manifest: Manifest = {
      root,
      files: {},
      indexed: Object.fromEntries(indexed),
      checkouts: this.#checkouts,
      excluded: [...excluded],
      ignored: [...this.#ignored, ...unlisted],
    };
    for (const [path, stats] of found) {
      if (unlisted.has(path)) continue;
      const known = indexed.get(path);
      const shouldKeep = (id: string): boolean => {
        if (id !== known?.id && !this.#counted.has(path)) allowance.take(path, stats?.size ?? 0);
        return id !== known?.id;
      };
      const version = stats && await store.read(disk, path, stats, { known, shouldKeep });
      if (stats && !version?.id && !stats.isDirectory()) manifest.excluded.push(path);
      else if (version || known) manifest.files[path] = version ?? null;
      await disk.pause();
    }
    writeFile(manifestPath(folder), JSON.stringify(manifest), 0o600);
    return new Snapshot(folder, manifest);
  }

  /** Adds the checkout that a folder is the top of or, for the root, a part of. Returns false if there is none. */
  async #addCheckout(scope: string): Promise<boolean> {
    const top = scope === this.options.root ? findGitRoot(scope) : scope;
    const gitDirs = top && gitDirsAt(top);
    if (!gitDirs) return false;
    const listing = await this.#saveCheckout(top, scope, gitDirs).catch((error) => {
      // Where git is missing or cannot read the repository, a plain copy of the folder loses nothing.
      const isOurs = error instanceof Stop || errnoOf(error)?.startsWith("E") ||
        /No space|quota/.test(messageOf(error));
      if (isOurs || this.options.disk.signal.aborted) throw error;
    });
    if (!listing) return false;
    const [checkout, , untracked] = listing;
    this.#checkouts.push(checkout.record);
    for (const folder of await checkout.ignoredAbove(untracked)) this.#ignored.add(folder);
    await this.#scan.addCheckout(...listing);
    return true;
  }

  async #saveCheckout(top: string, scope: string, gitDirs: GitDirs): Promise<Listing | undefined> {
    const { folder, git, disk } = this.options;
    const { own, common } = gitDirs;
    const personalIgnores = this.#personalIgnores ??= this.#readPersonalIgnores();
    const view = `view-${++this.#views}`;
    const [original, copy] = [...this.#copies].find(([original]) => isInside(common, original)) ??
      [common, join(folder, `git-${this.#views}`)];
    const copyOf = (path: string): string => join(copy, relative(original, path));
    // The objects come after the refs and the index, so that they hold all that those name.
    const objectFolders = this.#copies.has(original) ? [] : await copyGitFiles(this.options, original, copy);
    this.#copies.set(original, copy);
    const ownIgnores = attempt(() => readDocument(join(copyOf(common), "info/exclude"))) ?? "";
    makeView(join(folder, view), {
      of: { own: copyOf(own), common: copyOf(common) },
      objects: [join(copyOf(common), "objects"), join(common, "objects")],
      ignores: `${await personalIgnores}\n${ownIgnores}`,
    });
    const copies = { own: relative(folder, copyOf(own)), common: relative(folder, copyOf(common)) };
    const checkout = new Checkout({ top, scope, gitDirs, copies, view, unindexed: [] }, folder, git, disk);
    if (scope !== top && (await checkout.ignoredAmong([scope])).size) return undefined;

    const work = [
      checkout.differing(),
      checkout.untracked(),
      checkout.unindexed(),
      this.#saveObjects(objectFolders, copyOf),
    ] as const;
    await Promise.allSettled(work);
    const [differing, untracked, unindexed] = await Promise.all(work);
    checkout.record.unindexed = unindexed;
    return [checkout, differing, untracked];
  }

  async #saveObjects(folders: string[], copyOf: (path: string) => string): Promise<void> {
    const { folder, git, disk } = this.options;
    for (const objects of folders) {
      if (await linkObjects(disk, objects, copyOf(objects))) continue;
      const gitDir = join(copyOf(objects), "..");
      // The objects of LFS and git-annex are large, and their content is in the working tree.
      if (["lfs", "annex"].includes(basename(gitDir)) && !headFileOf(gitDir)) continue;
      const view = join(folder, "view-for-packing");
      makeView(view, { of: { own: gitDir, common: gitDir }, objects: [objects] });
      // Git lists no reflog through a link, and the older stashes are in one.
      rmSync(join(view, "logs"));
      await copyTree(disk, join(gitDir, "logs"), join(view, "logs"));
      await copyOwnObjects(this.options, git.withEnv({ GIT_DIR: view }), objects, copyOf(objects));
      rmSync(view, { recursive: true });
    }
  }

  /** Reading a setting runs no program, whoever wrote the file. */
  async #readPersonalIgnores(): Promise<string> {
    const { git } = this.options;
    const { env: { XDG_CONFIG_HOME = "", GIT_CONFIG_GLOBAL }, userHome } = git.host;
    const asUser = git.withEnv({ HOME: userHome, XDG_CONFIG_HOME, ...GIT_CONFIG_GLOBAL && { GIT_CONFIG_GLOBAL } });
    const named = await asUser.maybe(["config", "core.excludesFile"]).catch(() => undefined);
    const path = named ?? join(XDG_CONFIG_HOME || "~/.config", "git/ignore");
    return attempt(() => readDocument(resolveTyped(path, userHome, userHome))) ?? "";
  }
}
