import { resolve } from "node:path";
import { UsageError } from "../core/errors.ts";
import type { RunSettings, RunSpec } from "../core/spec.ts";
import { wholeTools } from "../core/tool-names.ts";
import { placeOfProject } from "../project/registry.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { makeTempDir } from "../sandbox/sandbox.ts";
import { placeAround, placeHeldTo, realDirectory } from "../system/place.ts";
import { parseJsonc } from "../util/decode.ts";
import { messageOf } from "../util/errors.ts";
import type { Invocation } from "./arguments.ts";
import { readNamedFile } from "./input.ts";

function readJsonObject(invocation: Invocation, flag: string): Record<string, unknown> | undefined {
  const text = readNamedFile(invocation, flag);
  if (text === undefined) return undefined;
  try {
    const value = text.trim() && parseJsonc(text);
    if (typeof value !== "object" || !value || Array.isArray(value)) throw new Error("it holds no object");
    return value as Record<string, unknown>;
  } catch (error) {
    throw new UsageError(`--${flag}: ${invocation.path(flag)} is not a JSON object: ${messageOf(error)}.`);
  }
}

export function settingsFrom(invocation: Invocation): RunSettings {
  invocation.exclusive("project-context-file", "no-project-context");
  const baseUrl = invocation.text("base-url")?.trim();
  if (baseUrl && !/^https?:$/.test(URL.parse(baseUrl)?.protocol ?? "")) {
    throw new UsageError(`--base-url takes a URL such as http://127.0.0.1:8080/v1, not "${baseUrl}".`);
  }
  const tools = invocation.list("tools")?.flatMap((list) => list.split(/[\s,]+/)).filter(Boolean);
  readJsonObject(invocation, "mcp-config");
  return {
    model: invocation.text("model"),
    baseUrl,
    effort: invocation.text("effort") as RunSettings["effort"],
    agent: invocation.text("agent"),
    skill: invocation.text("skill"),
    verify: invocation.text("verify"),
    outputSchema: readJsonObject(invocation, "output-schema"),
    maxCost: invocation.amount("max-cost"),
    maxTokens: invocation.count("max-tokens"),
    timeoutMs: invocation.duration("timeout"),
    maxSteps: invocation.count("max-steps"),
    maxAgents: invocation.count("max-agents", 0),
    maxDepth: invocation.count("max-depth", 0),
    concurrency: invocation.count("concurrency"),
    keepBackground: invocation.has("keep-background"),
    contextStyle: invocation.text("context-style") as RunSettings["contextStyle"],
    contextFile: invocation.path("project-context-file"),
    noContext: invocation.has("no-project-context"),
    gitContext: invocation.has("git-context"),
    tools: tools && wholeTools(tools),
    readOnly: invocation.has("read-only"),
    deny: invocation.list("deny"),
    addDirs: invocation.list("add-dir")?.map((folder) => realDirectory(resolve(invocation.launch.cwd, folder))),
    sandbox: invocation.text("sandbox") as RunSettings["sandbox"],
    noNetwork: invocation.has("no-network"),
    trust: invocation.has("trust"),
    mcpConfig: invocation.path("mcp-config"),
  };
}

export async function specFrom(invocation: Invocation, runtime: Runtime, signal: AbortSignal): Promise<RunSpec> {
  const { host } = runtime;
  const settings = settingsFrom(invocation);
  const project = invocation.text("project");
  invocation.exclusive("scratch", "project");
  if (project !== "auto") invocation.exclusive("workdir", "project");
  invocation.exclusive("workdir", "scratch");
  if (invocation.has("scratch")) return { ...settings, place: placeHeldTo(makeTempDir(host, "helix-scratch-")) };
  if (project && project !== "auto") {
    return { ...settings, place: await placeOfProject(runtime.git(host.home, signal), project) };
  }
  return { ...settings, place: placeAround(invocation.path("workdir") ?? host.cwd), auto: project ? true : undefined };
}
