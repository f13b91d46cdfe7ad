// The part of the system prompt that states facts about this run: where it is, what it may do and what it can use.
import type { Policy } from "../core/policy.ts";
import type { Project } from "../core/project.ts";
import type { RunSpec } from "../core/protocol/spec.ts";
import { ruleAgainst } from "../core/tool-names.ts";
import { changesNothing, type Tool } from "../core/tool.ts";
import { oneLine } from "../util/text.ts";
import { escapeAttribute } from "./prompt-blocks.ts";

const MAX_LISTED_PROJECTS = 100;

interface Listed {
  name: string;
  description: string;
}

export interface RunFacts extends Omit<RunSpec, "agent" | "place"> {
  policy: Policy;
  /** The built-in tools that the agent holds. */
  builtIns: Tool[];
  /** The registered projects that it may give to a sub-agent. */
  projects: Listed[];
  /** The state of the repository, if the prompt is to hold it. */
  git?: string;
}

export function runtimeState(project: Project, facts: RunFacts): string {
  const { place } = project;
  const { builtIns, outputSchema } = facts;
  return [
    ...listings(project, facts),
    `Working directory: ${escapeAttribute(place.workdir)}`,
    place.mirror && describeClone(facts),
    whereToWrite(facts),
    whatIsHidden(facts.policy),
    builtIns.some((tool) => tool.effect === "exec") &&
    `cd and export do not last between commands.${facts.keepBackground ? "" : " Background ones end with the run."}`,
    `Platform: ${process.platform}. Date: ${new Date().toISOString().slice(0, 10)}. Model: ${facts.model ?? "none"}`,
    ...describeChecks(facts),
    outputSchema &&
    `Unless it is UNFINISHED, your answer must be only JSON that fits this schema: ${JSON.stringify(outputSchema)}`,
    facts.git,
  ].filter(Boolean).join("\n");
}

function describeClone({ job, isolated }: RunFacts): string {
  return job?.setup && !isolated
    ? `This is a fresh clone. This command has already set it up, and what it made is not committed: ${job.setup}`
    : "This is a fresh clone: uncommitted changes are absent, and ignored files such as installed dependencies may be.";
}

function describeChecks({ test, verify, judge, accept = [] }: RunFacts): string[] {
  return [
    test && `The project's tests must pass after your work: ${test}`,
    verify && `Your work is accepted only if this command then passes: ${verify}`,
    accept.length > 0 && `Where the task needs it, these are allowed: ${accept.join(", ")}`,
    judge && "A reviewer will then read your diff, and may refuse it.",
  ].filter((line) => typeof line === "string");
}

function whereToWrite({ builtIns, policy: { place, write } }: RunFacts): string {
  if (builtIns.every(changesNothing)) return "You cannot change files.";
  const folders = [place.root, ...write.folders].map((folder) =>
    folder === place.workdir ? "the working directory" : escapeAttribute(folder)
  );
  return `${write.anywhere ? "Keep your writes" : "You can write only"} in: ${folders.join(", ")}, $TMPDIR`;
}

function whatIsHidden({ read, network, isolated }: Policy): string {
  const files = !read.anywhere && "The user's other files and credentials are hidden.";
  const hosts = network.tcp && network.hosts.length ? `can reach only ${network.hosts.join(", ")}` : "have no network";
  if (isolated) return `${files} Apart from their own localhost, commands ${hosts}.`;
  return [files, !network.tcp && "Commands cannot use TCP."].filter(Boolean).join(" ");
}

/** Lists the skills, agents and projects that the agent's tools can name. */
function listings({ skills, agents }: Project, { builtIns, projects, policy: { deny } }: RunFacts): string[] {
  const toolFor = (choices: Tool["choosesFrom"]): Tool | undefined =>
    builtIns.find((tool) => tool.choosesFrom === choices);
  const usableSkills = skills.filter(({ name, userOnly }) => !userOnly && !ruleAgainst(deny, "Skill", name));
  // The bundled prime is worker without the advice for a sub-agent, so it is no choice worth its tokens.
  const usableAgents = agents.filter(({ name, bundled }) =>
    !(bundled && name === "prime") && !ruleAgainst(deny, "Agent", name)
  );
  const more = projects.length - MAX_LISTED_PROJECTS;
  const someProjects = projects.slice(0, MAX_LISTED_PROJECTS)
    .map(({ name, description }) => ({ name, description: oneLine(description, 200) }));
  return [
    listing("Skills", toolFor("skills"), usableSkills),
    listing("Agents", toolFor("agents"), usableAgents),
    listing(more > 0 ? `Projects (${more} more are registered)` : "Projects", toolFor("agents"), someProjects),
  ];
}

function listing(title: string, tool: Tool | undefined, items: Listed[]): string {
  if (!tool || !items.length) return "";
  const lines = items.map(({ name, description }) => `- ${name}${description && `: ${description}`}`);
  return [`${title}, for ${tool.name}:`, ...lines].join("\n");
}
