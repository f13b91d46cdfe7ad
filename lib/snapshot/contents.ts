// Reads the versions that edits name: from the copies, or else from the objects of the checkout that tracked them.
import type { Content } from "../core/change.ts";
import { Blobs } from "../git/blobs.ts";
import type { CheckoutRecord } from "./checkout.ts";
import type { Source, Version } from "./file-store.ts";
import { fetchLeftOut } from "./git-copy.ts";
import type { Snapshot, Tools } from "./snapshot.ts";

export interface Wanted {
  snapshot: Snapshot;
  path: string;
  version?: Version;
}

export class Contents {
  readonly #ids = new Map<CheckoutRecord, string[]>();
  readonly #blobs = new Map<CheckoutRecord, Promise<Blobs>>();

  /** `wanted` lists all that may be read, in the likely order. With `mayFetch`, a remote is asked for what only it has. */
  constructor(private readonly tools: Tools, wanted: Wanted[], private readonly mayFetch = false) {
    for (const { snapshot, path, version } of wanted) {
      const record = version?.id && snapshot.checkoutOf(path);
      if (record && version.id) this.#ids.getOrInsert(record, []).push(version.id);
    }
  }

  /** Returns a version's size and content, if they were kept. */
  async find({ snapshot, path, version }: Wanted): Promise<Source | undefined> {
    const id = version?.id;
    if (!id) return undefined;
    const copy = this.tools.store.source(this.tools.disk, id);
    const record = snapshot.checkoutOf(path);
    if (copy || !record) return copy;
    const blobs = await this.#blobs.getOrInsertComputed(record, () => this.#openBlobs(snapshot, record));
    const size = await blobs.sizeOf(id);
    return size === undefined ? undefined : { size, content: blobs.content(id) };
  }

  /** Returns the same content, which is looked for only when it is read. */
  lazily(wanted: Wanted): Content {
    return async (take) => {
      const source = await this.find(wanted);
      if (!source) throw new Error(`The snapshot lacks the content of ${wanted.path}.`);
      await source.content(take);
    };
  }

  async #openBlobs(snapshot: Snapshot, record: CheckoutRecord): Promise<Blobs> {
    const { git, copies } = snapshot.open(record, this.tools);
    // The view needs no working tree for this, and `undo` may be about to replace it.
    const view = git.at(snapshot.folder).withEnv({ GIT_WORK_TREE: snapshot.folder });
    if (this.mayFetch) await fetchLeftOut(view, copies.common, record.top);
    return new Blobs(view, this.#ids.get(record) ?? []);
  }
}
