import { createApp } from "../../api/app.ts";
import { ApiAuth, apiToken } from "../../api/auth.ts";
import { LiveSession, liveSockets } from "../../api/live.ts";
import { openHost } from "../../config/load.ts";
import { UsageError } from "../../core/errors.ts";
import { preview } from "../../runtime/preview.ts";
import { closeService } from "../../service/service.ts";
import { errnoOf, messageOf } from "../../util/errors.ts";
import { untilAborted } from "../../util/waiting.ts";
import type { Invocation } from "../arguments.ts";
import { cancellation } from "../cancellation.ts";
import { SERVE_DEFAULTS } from "../flags.ts";
import { openRuntime } from "../open-runtime.ts";
import { openService } from "../open-service.ts";
import { projectContextLine } from "../terminal/format.ts";

const LAST_ANSWERS_MS = 1000;

export async function serve(invocation: Invocation): Promise<number> {
  const { out, err } = invocation.terminal;
  const token = apiToken(openHost(invocation.launch));
  const runtime = openRuntime(invocation, [token]);
  const stopping = cancellation(invocation);
  const service = await openService(invocation, runtime, stopping);
  const { manifest } = await preview(runtime, service.scope.base, stopping);

  const hostname = invocation.text("host") ?? SERVE_DEFAULTS.host;
  const port = invocation.count("port", 0) ?? SERVE_DEFAULTS.port;
  if (port > 65_535) throw new UsageError("--port takes a number up to 65535.");
  const auth = new ApiAuth(token, hostname, invocation.list("allow-host") ?? []);

  const server = listen(hostname, port, createApp(auth, service).fetch);

  runtime.secrets.add(auth.signInCode);
  err.line(projectContextLine(manifest.projectChars));
  err.line(`Dashboard (the link works for 10 minutes): ${server.url.origin}/#code=${auth.signInCode}`);
  out.line(`listening on ${server.url.origin}`);

  const stop = await untilAborted(stopping);
  await closeService(service);
  // Clients that were waiting for an outcome get a moment to receive it.
  await Promise.race([server.stop(), Bun.sleep(LAST_ANSWERS_MS)]);
  throw stop;
}

function listen(
  hostname: string,
  port: number,
  fetch: (request: Request) => Response | Promise<Response>,
): Bun.Server<LiveSession> {
  try {
    // A run can be silent for much longer than any idle timeout. The app limits bodies itself, so that it can say why.
    return Bun.serve({
      hostname,
      port,
      fetch,
      websocket: liveSockets,
      idleTimeout: 0,
      maxRequestBodySize: Number.MAX_SAFE_INTEGER,
      development: false,
      reusePort: false,
    });
  } catch (error) {
    throw new UsageError(
      `Cannot listen on ${hostname}:${port} (${errnoOf(error) ?? messageOf(error)}). Choose another --host or --port.`,
    );
  }
}
