// This folder is the HTTP API of `helix serve`. Its routes translate to and from the service, and the schemas that
// check them also make up the OpenAPI document.
import { OpenAPIHono } from "@hono/zod-openapi";
import type { Context, Next } from "hono";
import { bodyLimit } from "hono/body-limit";
import { HTTPException } from "hono/http-exception";
import { asStop, UsageError } from "../core/errors.ts";
import { explainIssues } from "../core/schema.ts";
import type { Service } from "../service/service.ts";
import type { ApiAuth } from "./auth.ts";
import { dashboardFiles } from "./dashboard-files.ts";
import { LiveSession, upgradeToLive } from "./live.ts";
import { fleetReviewRoutes } from "./routes/fleet-review.ts";
import { fleetRoutes } from "./routes/fleets.ts";
import { projectRoutes } from "./routes/projects.ts";
import { runChangeRoutes } from "./routes/run-changes.ts";
import { runRoutes } from "./routes/runs.ts";
import { healthRoute, serverRoutes } from "./routes/server.ts";
import { version } from "../../package.json" with { type: "json" };

const MAX_BODY_BYTES = 10 * 1024 * 1024;
const STATUSES = {
  bad_input: 400,
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
  conflict: 409,
  hooks_undecided: 409,
  too_large: 413,
  busy: 429,
};

const PAGE_HEADERS = {
  // Trusted types make the browser refuse to turn any string into markup.
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  "x-content-type-options": "nosniff",
  "referrer-policy": "no-referrer",
  "cache-control": "no-cache",
};

export function createApp(auth: ApiAuth, service: Service): OpenAPIHono {
  const app = new OpenAPIHono({
    defaultHook(result) {
      if (!result.success) throw new UsageError(explainIssues(result.error.issues));
    },
  });
  app.onError((error) => {
    if (error instanceof HTTPException) return refusal("bad_input", error.message);
    if (error instanceof UsageError) return refusal(error.code, error.message);
    const { code, message } = asStop(error);
    return Response.json({ error: { code, message: service.runtime.secrets.redact(message) } }, { status: 500 });
  });
  app.notFound(() => refusal("not_found", "There is no such route. See /v1/openapi.json."));

  app.use(async (c, next) => {
    const reason = auth.whyForeign(c.req.header("host"), c.req.header("origin"));
    return reason ? refusal("forbidden", reason) : await next();
  });
  healthRoute(app);
  for (const { path, type, text } of dashboardFiles()) {
    app.get(path, (c) => c.body(text, 200, { ...PAGE_HEADERS, "content-type": `${type}; charset=utf-8` }));
  }
  app.get("/live", async (c, next) => {
    if (upgradeToLive(c.req.raw, c.env as Bun.Server<LiveSession>, auth, service)) return c.body(null);
    await next();
  });
  app.post("/sign-in", async (c, next) => {
    if (auth.acceptsSignInCode(c.req.header("authorization"))) return c.json({ token: auth.token });
    await next();
  });
  app.use(async (c, next) => {
    if (auth.acceptsToken(c.req.header("authorization"))) return await next();
    return refusal("unauthorized", "Send the header Authorization: Bearer TOKEN.");
  });
  app.use(
    bodyLimit({ maxSize: MAX_BODY_BYTES, onError: () => refusal("too_large", "The body is over 10 MiB.") }),
    everyBodyIsJson,
  );

  runRoutes(app, service);
  runChangeRoutes(app, service);
  fleetRoutes(app, service);
  fleetReviewRoutes(app, service);
  projectRoutes(app, service);
  serverRoutes(app, service);
  app.openAPIRegistry.registerComponent("securitySchemes", "token", { type: "http", scheme: "bearer" });
  app.doc31("/v1/openapi.json", { openapi: "3.1.0", info: { title: "helix", version }, security: [{ token: [] }] });
  return app;
}

/** Reads any body as JSON, since `curl -d` labels its body a form and some clients label an empty one JSON. */
async function everyBodyIsJson(c: Context, next: Next): Promise<void> {
  if (c.req.method === "POST" && await c.req.text()) c.req.raw.headers.set("content-type", "application/json");
  else c.req.raw.headers.delete("content-type");
  await next();
}

function refusal(code: keyof typeof STATUSES, message: string): Response {
  const response = Response.json({ error: { code, message } }, { status: STATUSES[code] });
  if (code === "unauthorized") response.headers.set("www-authenticate", "Bearer");
  if (code === "busy") response.headers.set("retry-after", "5");
  return response;
}
