import { NO_TOKENS } from "../../core/model.ts";
import type { RunSpec } from "../../core/protocol/spec.ts";
import { Forges, type ForgeSite } from "../../forge/forges.ts";
import { credentialsOf } from "../../mcp/config.ts";
import { withModel } from "../../runtime/preflight.ts";
import { preview } from "../../runtime/preview.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { whyNoCommands, whyNotIsolated } from "../../sandbox/availability.ts";
import { backendFor } from "../../sandbox/backend.ts";
import { Sandbox } from "../../sandbox/sandbox.ts";
import { messageOf } from "../../util/errors.ts";
import { plural } from "../../util/text.ts";
import { orAbort } from "../../util/waiting.ts";
import type { Invocation } from "../arguments.ts";
import { cancellation } from "../cancellation.ts";
import { openRuntime } from "../open-runtime.ts";
import { specFrom } from "../settings.ts";
import { colourOf } from "../terminal/format.ts";
import { columns, sanitize } from "../terminal/streams.ts";

const MODEL_TIMEOUT_MS = 60_000;
const FORGE_TIMEOUT_MS = 20_000;

interface Finding {
  status: "ok" | "warning" | "failed";
  message: string;
}

type Check = Finding & { name: string };

const ok = (message: string): Finding => ({ status: "ok", message });
const warning = (message: string): Finding => ({ status: "warning", message });
const failed = (message: string): Finding => ({ status: "failed", message });

export async function doctor(invocation: Invocation): Promise<number> {
  const checks = await examine(invocation, cancellation(invocation));
  const healthy = checks.every((check) => check.status !== "failed");
  const { out } = invocation.terminal;
  const rows = checks.map((
    row,
  ) => [out.paint(colourOf(row.status), row.status), sanitize(row.name), sanitize(row.message)]);
  if (invocation.has("json")) out.json({ ok: healthy, checks });
  else out.line(columns(rows).join("\n"));
  return healthy ? 0 : 1;
}

async function examine(invocation: Invocation, signal: AbortSignal): Promise<Check[]> {
  let runtime: Runtime;
  try {
    runtime = openRuntime(invocation);
  } catch (error) {
    return [{ name: "configuration", ...failed(messageOf(error)) }];
  }
  const spec = await specFrom(invocation, runtime, signal);
  const { problems, servers } = await preview(runtime, spec, signal);
  const check = async (name: string, look: () => Finding | Promise<Finding>): Promise<Check> => {
    const { status, message } = await Promise.try(look).catch((error) => failed(messageOf(error)));
    return { name, status, message: runtime.secrets.redact(message) };
  };
  const checks = Promise.all([
    check("configuration", () => ok(`${runtime.host.home} is writable, and its configuration is valid.`)),
    check("model", () => checkModel(runtime, spec, signal)),
    check("git", () => checkGit(runtime, signal)),
    check("sandbox", () => checkSandbox(runtime, spec)),
    ...new Forges(runtime.config, runtime.host).all().filter((site) => site.hasCredentials || !site.isBuiltIn)
      .map((site) => check(`forge ${site.name}`, () => checkForge(site, signal))),
    ...problems.map(({ message, lost }) => check("context", () => lost ? failed(message) : warning(message))),
    ...servers.map((server) =>
      check(`mcp ${server.name}`, async () => {
        runtime.learnSecrets(credentialsOf(server));
        const lease = (await runtime.mcp()).lease(
          [{ ...server, required: true }],
          runtime.policyFor(spec.place, spec),
        );
        const dropped: string[] = [];
        try {
          const tools = await lease.tools((message) => dropped.push(message));
          return dropped.length ? warning(dropped.join(" ")) : ok(`${plural(tools.length, "tool")}.`);
        } catch (error) {
          return failed(`${messageOf(error)}. Mend or remove it in ${server.source}.`);
        } finally {
          await lease.release();
        }
      })
    ),
  ]);
  return await orAbort(checks, signal);
}

/** Sends one tiny request, since only that shows that the address, the key and the model's name all work. */
async function checkModel(runtime: Runtime, spec: RunSpec, signal: AbortSignal): Promise<Finding> {
  const model = runtime.models.open(withModel(runtime, spec));
  try {
    await model.probe(AbortSignal.any([signal, AbortSignal.timeout(MODEL_TIMEOUT_MS)]));
  } catch (error) {
    return failed(`${messageOf(error)} Check the server's address, the key and the name "${model.name}".`);
  }
  const priced = await model.cost(NO_TOKENS) !== null;
  const advice = " Its price is unknown, which --max-cost needs. Add it to config.json, in USD per million tokens: " +
    `"models": { ${JSON.stringify(model.name)}: { "price": { "input": 3, "output": 15 } } }`;
  return ok(`${model.name} answers.${priced ? "" : advice}`);
}

async function checkSandbox(runtime: Runtime, spec: RunSpec): Promise<Finding> {
  const { host } = runtime;
  const policy = runtime.policyFor(spec.place, spec);
  // Few runs need strict, so a machine without it is still healthy.
  const strict = await whyNotIsolated(host) ?? "--sandbox strict is available.";
  const fault = whyNoCommands(host, policy);
  if (fault) return failed(`${strict} ${fault}`);
  if (policy.read.anywhere) return warning(`The sandbox is off, so commands can do all that you can. ${strict}`);

  const sandbox = new Sandbox(host, policy);
  const { name, limitsFiles, mounts, closesSockets } = backendFor(host, policy);
  const gaps = [
    !closesSockets && "use the sockets of ssh-agent, Docker and other daemons",
    !mounts && "list your other folders, chmod files there, and share /tmp",
  ].filter(Boolean);
  const warnings = [
    ...limitsFiles && gaps.length
      ? [`${name} confines commands. Without user namespaces, they can still ${gaps.join(", ")}.`]
      : [],
    ...sandbox.warnings,
  ];
  sandbox.close();
  if (warnings.length) return warning(`${warnings.join(" ")} See docs/security.md. ${strict}`);
  return ok(`${name} confines commands. ${strict}`);
}

async function checkGit(runtime: Runtime, signal: AbortSignal): Promise<Finding> {
  const git = runtime.git(runtime.host.home, signal);
  const version = await git.maybe(["--version"]).catch(() => undefined);
  if (!version) return warning("git was not found. Install it to use fleets, isolated sub-agents and git context.");
  if (await git.maybe(["config", "user.email"])) return ok(`${version}.`);
  return warning(
    `${version} has no identity, so helix commits as "helix". Set one: git config --global user.email you@example.com`,
  );
}

async function checkForge(site: ForgeSite, signal: AbortSignal): Promise<Finding> {
  const deadline = AbortSignal.timeout(FORGE_TIMEOUT_MS);
  const limited = new AbortController();
  try {
    const forge = await site.connect({
      signal: AbortSignal.any([signal, deadline, limited.signal]),
      onWait: () => limited.abort(),
    });
    return ok(`${site.url} knows the token as ${await forge.account()}.`);
  } catch (error) {
    if (limited.signal.aborted) return warning(`${site.url} is limiting requests, so the token was not checked.`);
    const message = deadline.aborted ? `${site.url} did not answer in time.` : messageOf(error);
    // A built-in forge's variable may be set for another program, and only fleets need a token at all.
    return site.isBuiltIn || !site.hasCredentials ? warning(message) : failed(message);
  }
}
