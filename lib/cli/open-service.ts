import { UsageError } from "../core/errors.ts";
import { checkModel, checkSettings, withModel } from "../runtime/preflight.ts";
import type { Runtime } from "../runtime/runtime.ts";
import type { Permissions } from "../service/permissions.ts";
import { parseRepoPattern } from "../service/repo-patterns.ts";
import { Scope } from "../service/scope.ts";
import { createService, type Service } from "../service/service.ts";
import { messageOf } from "../util/errors.ts";
import type { Invocation } from "./arguments.ts";
import { SERVE_DEFAULTS } from "./flags.ts";
import { specFrom } from "./settings.ts";
import { cell } from "./terminal/format.ts";

/** Builds the service that a server's flags describe. What goes wrong in the background is written to stderr. */
export async function openService(invocation: Invocation, runtime: Runtime, stopping: AbortSignal): Promise<Service> {
  const onError = (message: string): void => invocation.terminal.err.line(cell(message, 1000));
  const base = await specFrom(invocation, runtime, stopping);
  await checkSettings(runtime, base);
  // Without a model it can still show stored work, and a request may name its own.
  await checkModel(runtime, withModel(runtime, base)).catch((error) => {
    if (base.model) throw error;
    onError(`warning: ${messageOf(error)}`);
  });
  return createService(runtime, {
    scope: new Scope(runtime, base, permissionsFrom(invocation)),
    stopping,
    maxRuns: invocation.count("max-runs") ?? SERVE_DEFAULTS.maxRuns,
    maxQueued: invocation.count("max-queued", 0) ?? SERVE_DEFAULTS.maxQueued,
    onError,
  });
}

function permissionsFrom(invocation: Invocation): Permissions {
  const repos = invocation.list("allow-repo")?.map((pattern) => pattern.trim()) ?? [];
  if (!repos.every(parseRepoPattern)) {
    throw new UsageError(
      "--allow-repo takes a URL with a path and no password, such as 'https://github.com/acme/*' or 'git@github.com:acme/*'.",
    );
  }
  const merge = invocation.has("allow-merge") ?? false;
  const pr = invocation.has("allow-pr") ?? merge;
  return { push: invocation.has("allow-push") ?? pr, pr, merge, repos };
}
