import { Stop } from "../core/errors.ts";

const MAX_BYTES = 1024 ** 3;
const MAX_FILES = 100_000;

/** Counts what one turn's snapshot copies against its limits. */
export class Allowance {
  #bytes = MAX_BYTES;
  #files = MAX_FILES;

  fits(bytes: number): boolean {
    return bytes <= this.#bytes && this.#files > 0;
  }

  /** Counts a file if there is room for it, and tells whether there was. */
  tryTake(bytes: number): boolean {
    if (!this.fits(bytes)) return false;
    this.#bytes -= bytes;
    this.#files--;
    return true;
  }

  take(path: string, bytes: number): void {
    if (this.tryTake(bytes)) return;
    throw new Stop(
      "limit",
      "snapshot_too_large",
      `The snapshot passes its limit of ${this.#files ? "1 GiB" : "100,000 files"} to copy at ${path}, so the run ` +
        "has stopped before writing there. Have git ignore the folders that need no copy, or go on with --no-snapshot.",
    );
  }
}
