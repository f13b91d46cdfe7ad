import { BUILT_IN_TOOLS } from "../../tools/mod.ts";
import { UsageError } from "../core/errors.ts";
import { compileSchema } from "../core/json-schema.ts";
import { NO_TOKENS } from "../core/model.ts";
import type { Project } from "../core/project.ts";
import { type Effort, EFFORTS, type RunSettings } from "../core/settings.ts";
import { isNamed, parseRule } from "../core/tool-names.ts";
import { defaultModel, signsWithAws } from "../models/providers.ts";
import { requireSandbox } from "../sandbox/sandbox.ts";
import { unknownAmong } from "../util/suggest.ts";
import type { Runtime } from "./runtime.ts";
import { agentNamed } from "./workspace-plan.ts";

// Everything that can be known to be wrong is found here, before anything starts.

/** Fills in what the flags leave to an agent's definition, the environment and the configuration. */
export function withModel<Settings extends RunSettings>(
  { host, config }: Runtime,
  settings: Settings,
  project?: Project,
): Settings {
  const effort = settings.effort ?? (host.env.HELIX_EFFORT as Effort || config.effort);
  if (effort && !EFFORTS.includes(effort)) {
    throw new UsageError(`HELIX_EFFORT: ${unknownAmong("effort", effort, [...EFFORTS])}`);
  }
  const agentsModel = project && !settings.baseUrl ? agentNamed(project, settings.agent).model : undefined;
  return { ...settings, effort, model: settings.model ?? agentsModel ?? defaultModel(config, host.env) };
}

/** What can be checked with no model and no project. */
export async function checkSettings(runtime: Runtime, settings: RunSettings): Promise<void> {
  requireSandbox(runtime.host, settings);
  if (settings.outputSchema) await compileSchema(settings.outputSchema);
  const names = [...BUILT_IN_TOOLS.map((tool) => tool.name), "tool_search"];
  const unknown = (tool: string): boolean =>
    !tool.startsWith("mcp__") && !tool.includes("*") && !names.some((name) => isNamed(name, [tool]));
  const wrongTool = settings.tools?.find(unknown);
  if (wrongTool) throw new UsageError(unknownAmong("tool", wrongTool, names));
  const rules = [...settings.deny ?? [], ...runtime.config.permissions?.deny ?? []];
  const wrongRule = rules.find((rule) => parseRule(rule)?.tools.some(unknown) ?? true);
  if (wrongRule !== undefined) {
    throw new UsageError(
      `deny: "${wrongRule}" is not a deny rule. Write Bash(git push *), Read(.env), Edit(migrations/**) or a tool's name.`,
    );
  }
}

/** `needsPrice` is for a cost cap above these settings: a parent's or a fleet's. */
export async function checkModel(runtime: Runtime, settings: RunSettings, needsPrice = false): Promise<void> {
  const model = runtime.models.open(settings);
  if ((needsPrice || settings.maxCost !== undefined) && await model.cost(NO_TOKENS) === null) {
    throw new UsageError(
      `--max-cost needs the price of ${model.name}. Set models["${model.name}"].price in config.json, or use --max-tokens.`,
    );
  }
}

/** A sub-agent may not make a provider's key of credentials that its parent's commands have been given. */
export function checkChildCredentials(runtime: Runtime, parent: RunSettings, child: RunSettings): void {
  const { config, host } = runtime;
  if (signsWithAws(child, config, host.env) && runtime.commandEnv(parent.model).AWS_SECRET_ACCESS_KEY) {
    throw new UsageError(
      `${child.model} would sign with the AWS credentials that this run's commands hold. ` +
        'The user can keep them from commands, and so allow it, with "providers": { "bedrock": {} } in config.json.',
    );
  }
}

export function checkProject(project: Project, { agent, skill }: RunSettings): void {
  agentNamed(project, agent);
  const skills = project.skills.map(({ name }) => name);
  if (skill && !skills.includes(skill)) throw new UsageError(unknownAmong("skill", skill, skills));
}
