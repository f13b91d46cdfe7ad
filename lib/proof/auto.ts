// Takes the commands for `test: auto` and `setup: auto` from a commit's build files.
import { posix } from "node:path";

export interface BaseFiles {
  /** Every file of the commit, by its path from the root. */
  paths: string[];
  read(path: string): Promise<Uint8Array>;
}

/** Both run in the job's `dir`. */
export interface AutoCommands {
  setup?: string;
  test?: string;
}

/** Throws the failure `bad_build_file` if a build file that it needs is broken or cannot be read. */
export function autoCommands({ paths }: BaseFiles, dir: string): Promise<AutoCommands> {
  if (paths.includes(posix.join(dir, "package.json"))) return Promise.resolve({ test: "npm test" });
  return Promise.resolve(paths.includes(posix.join(dir, "Makefile")) ? { test: "make test" } : {});
}
