// Keeps a run's copies one after another in a single file, which is many times as quick to write and to delete as a file
// for each. Beside it is a list, with a line `ID START SIZE` for each copy. A line is added only once its copy is whole.
import * as fs from "node:fs";
import { join } from "node:path";
import type { Content } from "../core/change.ts";
import { attempt } from "../util/errors.ts";

export interface Span {
  start: number;
  size: number;
}

export class Pack {
  readonly path: string;
  readonly #listPath: string;
  #spans?: Map<string, Span>;

  constructor(folder: string) {
    this.path = join(folder, "files.pack");
    this.#listPath = join(folder, "files.list");
  }

  find(id: string): Span | undefined {
    return this.#list().get(id);
  }

  /** Adds content. `idOf` is called once all of it has been read. */
  async add(content: Content, idOf: () => string): Promise<string> {
    using opened = new DisposableStack();
    const fd = opened.adopt(fs.openSync(this.path, "a", 0o600), fs.closeSync);
    const span = { start: fs.fstatSync(fd).size, size: 0 };
    try {
      await content((piece) => {
        fs.writeFileSync(fd, piece);
        span.size += piece.length;
      });
      // This keeps neighbours apart, so that a search of the pack finds no text that no file holds.
      fs.writeFileSync(fd, "\0");
    } catch (error) {
      fs.ftruncateSync(fd, span.start);
      throw error;
    }
    const id = idOf();
    // A line that a kill has torn lacks its full stop, and the next begins with a line break of its own.
    fs.appendFileSync(this.#listPath, `\n${id} ${span.start} ${span.size}.`, { mode: 0o600 });
    this.#list().set(id, span);
    return id;
  }

  /** Returns a function that removes all that is added from now on. */
  mark(): () => void {
    const sizes = [this.#listPath, this.path].map((path) =>
      [path, attempt(() => fs.statSync(path).size) ?? 0] as const
    );
    return () => {
      this.#spans = undefined;
      for (const [path, size] of sizes) attempt(() => fs.truncateSync(path, size));
    };
  }

  #list(): Map<string, Span> {
    if (this.#spans) return this.#spans;
    const lines = (attempt(() => fs.readFileSync(this.#listPath, "utf8")) ?? "").matchAll(/^(\w+) (\d+) (\d+)\.$/gm);
    return this.#spans = new Map(
      lines.map(([, id = "", start, size]) => [id, { start: Number(start), size: Number(size) }]),
    );
  }
}
