// Runs the command of one hook.
import type { Hook, HookExit } from "../core/hooks.ts";
import { killOnAbort, readUpTo, shellArgv, startProcess } from "../system/process.ts";
import { MAX_TIMER_MS } from "../util/duration.ts";
import { orAbort } from "../util/waiting.ts";
import type { Sandbox } from "./sandbox.ts";

const MAX_OUTPUT_BYTES = 1024 * 1024;

/**
 * Runs a hook with `input` as JSON on its stdin. A project's hook runs in the agent's sandbox. The user's own runs
 * outside it, unless the sandbox is strict, since such a hook often runs the project's tools.
 */
export async function runHook(
  sandbox: Sandbox,
  hook: Hook,
  input: object,
  signal: AbortSignal,
): Promise<HookExit> {
  const { place } = sandbox.policy;
  const options = hook.projectDir ? sandbox.processOptions() : sandbox.userProcessOptions();
  const projectDir = hook.projectDir ?? place.root;
  // No shell expands the placeholder in a program's arguments.
  const argv = hook.args
    ? [hook.command, ...hook.args].map((word) => word.replaceAll("${CLAUDE_PROJECT_DIR}", () => projectDir))
    : shellArgv(hook.command, options.env);
  const child = await startProcess(sandbox.host, argv, {
    ...options,
    signal,
    env: { ...options.env, PWD: place.workdir, CLAUDE_PROJECT_DIR: projectDir },
    stdin: Buffer.from(`${JSON.stringify(input)}\n`),
  });
  const limit = AbortSignal.any([signal, AbortSignal.timeout(Math.min(hook.timeoutSeconds * 1000, MAX_TIMER_MS))]);
  const read = async (stream: ReadableStream): Promise<string> => (await readUpTo(stream, MAX_OUTPUT_BYTES)).toString();
  const ended = Promise.all([child.exited, read(child.stdout), read(child.stderr)]);
  try {
    const [code, stdout, stderr] = await killOnAbort(child, limit, orAbort(ended, limit));
    return { code, stdout, stderr };
  } catch (error) {
    signal.throwIfAborted();
    if (!limit.aborted) throw error;
    return { stdout: "", stderr: "" };
  }
}
