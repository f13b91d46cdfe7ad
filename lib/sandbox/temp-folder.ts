import type { Host } from "../core/host.ts";
import { removeFolderSync } from "../system/files.ts";
import { makeOwnedTempDir, makeTempDir } from "../system/liveness.ts";
import { attempt } from "../util/errors.ts";

/** A run's `$TMPDIR`. It is made on first use, and stays if commands that outlive the run may still need it. */
export class TempFolder {
  #path?: string;

  constructor(private readonly host: Host, private readonly keep: boolean) {}

  get path(): string {
    return this.#path ??= this.keep ? makeTempDir(this.host, "helix-kept-") : makeOwnedTempDir(this.host);
  }

  close(): void {
    if (this.#path && !this.keep) attempt(() => removeFolderSync(this.#path!));
  }
}
