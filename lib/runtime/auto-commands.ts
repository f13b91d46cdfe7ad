// Finds what `auto` stands for, in the build files of a commit.
import { relative } from "node:path";
import { Failure, UsageError } from "../core/errors.ts";
import type { RunSpec } from "../core/protocol/spec.ts";
import type { Git } from "../git/git.ts";
import { autoCommands } from "../proof/auto.ts";
import type { Commands } from "../proof/toolchains.ts";
import { withConfinedGit } from "./confined-git.ts";
import type { Runtime } from "./runtime.ts";

const TIMEOUT_MS = 60_000;

/** `git` is at the top of the repository, and `dir` is where the commands are to run. */
export async function autoCommandsAt(git: Git, commit: string, dir: string): Promise<Commands> {
  const read = async (path: string): Promise<Uint8Array> => {
    const output = await git.bytes(["cat-file", "--batch", "--follow-symlinks"], `${commit}:${path}\n`);
    const start = output.indexOf("\n") + 1;
    if (/^\w+ blob \d+\n$/.test(output.toString("latin1", 0, start))) return output.subarray(start, -1);
    throw new Failure("bad_build_file", `${path} cannot be read: it is no file of the repository.`);
  };
  return await autoCommands({ paths: await git.paths(["ls-tree", "-r", "--name-only", "-z", commit]), read }, dir);
}

/** Returns the command for a run's `--test auto`, from the commit that is checked out. */
export async function autoTestFor(runtime: Runtime, spec: RunSpec): Promise<string> {
  const { root, workdir } = spec.place;
  const policy = runtime.policyFor(spec.place, spec);
  const find = async (git: Git): Promise<Commands> =>
    await git.commitOf("HEAD") ? await autoCommandsAt(git.at(root), "HEAD", relative(root, workdir) || ".") : {};
  const { test } = await withConfinedGit(runtime.host, policy, AbortSignal.timeout(TIMEOUT_MS), find).catch((error) => {
    throw error instanceof Failure ? new UsageError(`--test auto: ${error.message}`) : error;
  });
  if (!test) throw new UsageError("--test auto found no tests in the last commit. Name a command.");
  return test;
}
