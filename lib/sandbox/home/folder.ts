// Builds a private home on disk. No command can write to one, so runs whose homes would be alike share it, and a path
// that a tool has stored, as a Python environment does, still leads somewhere in the next run.
import { existsSync, mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Host } from "../../core/host.ts";
import { listFolder } from "../../system/files.ts";
import { ancestors, nameFor } from "../../system/paths.ts";

type Entry = { text: string } | { target: string };

/** The entries of a home, by their path in it. The first that is added at a path stays. */
export class HomeFolder {
  readonly #entries = new Map<string, Entry>();
  readonly #folders = new Set(["/"]);

  addFile(name: string, text: string): void {
    this.#add(join("/", name), { text });
  }

  /** Adds lines at the start of a file, or makes it. A link stays as it is. */
  prependTo(name: string, text: string): void {
    const entry = this.#entries.get(join("/", name));
    if (entry && "text" in entry) entry.text = text + entry.text;
    else this.addFile(name, text);
  }

  /** Where other entries already lie below the name, each thing in the target gets a link beside them. */
  addLink(name: string, target: string): void {
    const path = join("/", name);
    if (!this.#folders.has(path)) return this.#add(path, { target });
    for (const { name } of listFolder(target)) this.addLink(join(path, name), join(target, name));
  }

  /** Returns the folder's path. It appears there only when it is whole. */
  build(host: Host): string {
    const folder = join(host.home, "homes", nameFor(JSON.stringify([...this.#entries])));
    if (existsSync(folder)) return folder;
    const draft = `${folder}.${crypto.randomUUID()}`;
    try {
      for (const path of this.#folders) mkdirSync(join(draft, path), { recursive: true });
      for (const [path, entry] of this.#entries) {
        if ("text" in entry) writeFileSync(join(draft, path), entry.text, { flag: "wx" });
        else symlinkSync(entry.target, join(draft, path));
      }
      renameSync(draft, folder);
    } catch (error) {
      rmSync(draft, { recursive: true, force: true });
      // Another process may have got there first.
      if (!existsSync(folder)) throw error;
    }
    return folder;
  }

  #add(path: string, entry: Entry): void {
    if (this.#folders.has(path) || ancestors(path).some((above) => this.#entries.has(above))) return;
    this.#entries.set(path, entry);
    for (const folder of ancestors(dirname(path))) this.#folders.add(folder);
  }
}
