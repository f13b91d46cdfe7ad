import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Host } from "../core/host.ts";
import { writeFile } from "../system/files.ts";
import { nameFor } from "../system/paths.ts";
import { ripgrepPath } from "../system/ripgrep.ts";
import { bundlePath } from "../system/unpack.ts";
import { shellQuoted } from "../util/text.ts";
import { APPLY_PATCH_COMMAND } from "./patch-format.ts";

export interface CommandPrograms {
  /** The folder to add to the PATH. */
  folder: string;
  /** All that must be readable for them to run. */
  paths: string[];
}

/** Puts `rg` and `apply_patch` in a folder. Models expect both in a shell, and few machines have them. */
export function commandPrograms(host: Host): CommandPrograms {
  const helix = Bun.isStandaloneExecutable ? [process.execPath] : [process.execPath, Bun.main];
  // Two copies of one version may share a home.
  const folder = bundlePath(host.home, `bin-${nameFor(helix.join(" "))}`);
  const applyPatch = join(folder, "apply_patch");
  if (!existsSync(applyPatch)) {
    const rg = ripgrepPath(host);
    const script = (argv: string[]): string => `#!/bin/sh\nexec ${argv.map(shellQuoted).join(" ")} "$@"\n`;
    writeFile(join(folder, "rg"), script([rg]), 0o755);
    writeFile(applyPatch, script([...helix, APPLY_PATCH_COMMAND]), 0o755);
  }
  return { folder, paths: [folder, bundlePath(host.home, "rg"), process.execPath] };
}
