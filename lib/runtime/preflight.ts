// Checks a run's settings, model and project before it starts, so that a mistake is exit 2 and costs nothing.
import { costCapOf } from "../core/budget.ts";
import { UsageError } from "../core/errors.ts";
import type { Env } from "../core/host.ts";
import { compileSchema } from "../core/json-schema.ts";
import { NO_TOKENS } from "../core/model.ts";
import type { Project } from "../core/project.ts";
import { judgeOf } from "../core/proof.ts";
import { hasShell } from "../core/shell-access.ts";
import { type Effort, EFFORTS, type RunSettings } from "../core/settings.ts";
import { BUILT_IN_NAMES, namesATool, parseRule, refuseIfDenied } from "../core/tool-names.ts";
import { defaultModel, signsWithAws } from "../models/providers.ts";
import { requireNetworkLimits, whyNoCommands } from "../sandbox/availability.ts";
import { placeHeldTo } from "../system/place.ts";
import { unknownAmong } from "../util/suggest.ts";
import type { Runtime } from "./runtime.ts";
import { agentNamed } from "./workspace-plan.ts";

/**
 * Fills in the model, effort and tier, if no flag gave them, from the agent's definition, the environment or the
 * configuration.
 */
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
  const { tier = config.tier } = settings;
  return { ...settings, effort, tier, model: settings.model ?? agentsModel ?? defaultModel(config, host.env) };
}

/** Throws if this machine could not run work with these settings. It is for a server, a worker or a fleet. */
export async function checkSettings(runtime: Runtime, settings: RunSettings): Promise<void> {
  await checkRunSettings(runtime, settings);
  const fault = (settings.test || settings.verify || hasShell(settings)) &&
    whyNoCommands(runtime.host, runtime.presetFor(settings));
  if (fault) throw new UsageError(fault);
}

/** Does the same for one run, whose agent and project say whether it can start a command. */
export async function checkRunSettings(runtime: Runtime, settings: RunSettings): Promise<void> {
  await requireNetworkLimits(runtime.host, runtime.presetFor(settings), settings.noNetwork);
  await checkNames(runtime, settings);
}

/** Throws if the settings are wrong in a way that can be seen on any machine, without a model or a project. */
export async function checkNames(runtime: Runtime, settings: RunSettings): Promise<void> {
  if (settings.outputSchema) await compileSchema(settings.outputSchema);
  const wrongTool = settings.tools?.find((tool) => !tool.includes("*") && !namesATool(tool));
  if (wrongTool) throw new UsageError(unknownAmong("tool", wrongTool, BUILT_IN_NAMES));
  const rules = [...settings.deny ?? [], ...runtime.config.permissions?.deny ?? []];
  const wrongRule = rules.find((rule) => !namesATool(rule) && !parseRule(rule)?.tools.join().includes("*"));
  if (wrongRule !== undefined) {
    throw new UsageError(
      `deny: "${wrongRule}" is not a deny rule. Write Bash(git push *), Read(.env), Edit(migrations/**) or a tool's name.`,
    );
  }
}

/** Throws if the model is unknown, or a cost cap needs its price. `needsPrice` is for a parent's or a fleet's cap. */
export async function checkModel(runtime: Runtime, settings: RunSettings, needsPrice = false): Promise<void> {
  const model = runtime.models.open(settings);
  if ((needsPrice || costCapOf(settings) !== undefined) && await model.cost(NO_TOKENS) === null) {
    throw new UsageError(
      `--max-cost needs the price of ${model.name}. Set models["${model.name}"].price in config.json, or use --max-tokens.`,
    );
  }
}

/** Throws if there is a judge, and its model could not be used. */
export async function checkJudge(runtime: Runtime, settings: RunSettings, needsPrice = false): Promise<void> {
  const judge = judgeOf(settings.judge);
  if (!judge) return;
  const own = withModel(runtime, { ...settings, model: judge.model ?? settings.model });
  await checkModel(runtime, own, needsPrice);
  if (judge.model) checkChildCredentials(runtime, settings, own);
}

/** Throws if a sub-agent's provider would use credentials that its parent's commands can read. */
export function checkChildCredentials(runtime: Runtime, parent: RunSettings, child: RunSettings): void {
  const { config, host } = runtime;
  // Variables do not depend on the place.
  const commandEnv = (): Env => runtime.policyFor(placeHeldTo(host.home), parent).env;
  if (signsWithAws(child, config, host.env) && commandEnv().AWS_SECRET_ACCESS_KEY) {
    throw new UsageError(
      `${child.model} would sign with the AWS credentials that this run's commands hold. ` +
        'The user can keep them from commands, and so allow it, with "providers": { "bedrock": {} } in config.json.',
    );
  }
}

/** Throws if the agent or the skill that the settings name is missing from the project, or is denied. */
export function checkProject(runtime: Runtime, project: Project, settings: RunSettings): void {
  const { agent, skill } = settings;
  const deny = [runtime.config.permissions?.deny, settings.deny, project.deny].flatMap((rules) => rules ?? []);
  if (agent) refuseIfDenied(deny, "Agent", agent);
  if (skill) refuseIfDenied(deny, "Skill", skill);
  agentNamed(project, agent);
  const skills = project.skills.map(({ name }) => name);
  if (skill && !skills.includes(skill)) throw new UsageError(unknownAmong("skill", skill, skills));
}
