// Runs the commands that are the user's own, and so are not confined: `publish`, `health` and `notify`.
import { join } from "node:path";
import { withoutCredentials } from "../../core/secrets.ts";
import type { CommandResult } from "../../core/shell.ts";
import { Sandbox } from "../../sandbox/sandbox.ts";
import { SandboxedShell } from "../../sandbox/shell.ts";
import { removeFolder } from "../../system/files.ts";
import { placeHeldTo } from "../../system/place.ts";
import { clip } from "../../util/text.ts";
import type { FleetContext } from "../context.ts";

const TIMEOUT_MS = 10 * 60_000;
const MAX_OUTPUT_CHARS = 4000;

export async function runUnconfined(
  { userRuntime: runtime, log, signal }: FleetContext,
  command: string,
  folder: string,
  env: Record<string, string>,
): Promise<CommandResult> {
  const policy = runtime.policyFor(placeHeldTo(folder), { sandbox: "off", job: { env, readDirs: [] } });
  const sandbox = new Sandbox(runtime.host, policy);
  const outputDir = join(log.folder, "output");
  const shell = new SandboxedShell(sandbox, { outputDir });
  try {
    return await shell.run(command, TIMEOUT_MS, signal);
  } finally {
    await shell.close();
    sandbox.close();
    await removeFolder(outputDir);
  }
}

/** Makes such a command's output fit to be stored. */
export function tidy(output: string): string {
  return withoutCredentials(clip(output.trim(), MAX_OUTPUT_CHARS));
}
