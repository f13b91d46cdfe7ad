// Takes the commands for `test: auto` and `setup: auto` from a commit's build files.
import { posix } from "node:path";
import { definedOnly } from "../util/objects.ts";
import { type BaseFiles, BuildFolder, runIn } from "./build-folder.ts";
import { type Commands, TOOLCHAINS } from "./toolchains.ts";

export type { BaseFiles };

/**
 * Looks in `dir` and then above it, up to the first folder that has tests. Both commands run in `dir`.
 * Throws the failure `bad_build_file` if a build file that it needs is broken or cannot be read.
 */
export async function autoCommands(base: BaseFiles, dir: string): Promise<Commands> {
  const start = new BuildFolder(base, posix.join(".", dir, "."));
  const setups = new Set<string>();
  const tests: string[] = [];
  for (const folder of start.upwards()) {
    for (const { files, isFallback, commands } of TOOLCHAINS) {
      if (files && !folder.find(...files) || isFallback && tests.length) continue;
      const { setup, test } = await commands(folder);
      if (setup) setups.add(runIn(start, folder, setup));
      if (test) tests.push(runIn(start, folder, test));
    }
    if (tests.length) break;
  }
  return definedOnly({ setup: [...setups].join(" && ") || undefined, test: tests.join(" && ") || undefined });
}
