import { relative } from "node:path";
import { PROMPTS } from "../../bundle/mod.ts";
import type { Project } from "../core/project.ts";
import type { AgentDefinition } from "../core/protocol/manifest.ts";
import type { RunSettings } from "../core/settings.ts";
import { block, defuse, escapeAttribute } from "./blocks.ts";
import { STYLES } from "./styles.ts";

const MAX_INDEX_LINES = 500;
const AGENT_TAGS = ["agent", "runtime_state"];

export interface PromptFacts extends Pick<RunSettings, "model" | "verify" | "outputSchema" | "addDirs"> {
  agent: AgentDefinition;
  canDelegate: boolean;
  canUseSkills: boolean;
  git?: string;
}

/** The exact system prompt, in the layout of the project's style. */
export function systemPrompt(project: Project, facts: PromptFacts): string {
  const persona = [project.persona ?? PROMPTS.persona, PROMPTS.harness, role(facts)];
  const state = runtimeState(project, facts);
  const { layout } = STYLES[project.options.style];
  if (layout === "sections") {
    const files = project.instructions.map((file) => file.text);
    return paragraphs(
      "# Persona",
      ...persona,
      "# Project",
      index(project),
      ...files,
      "# Memory",
      project.memory,
      "# Tools",
      state,
    );
  }

  const memory = project.memory && block("memory", {}, project.memory);
  const runtime = `<runtime_state>\n${defuse(paragraphs(state, memory), AGENT_TAGS)}\n</runtime_state>`;
  const agent = `<agent>\n${paragraphs(defuse(paragraphs(...persona), AGENT_TAGS), runtime)}\n</agent>`;
  if (!project.instructions.length) return paragraphs(agent, index(project));
  if (layout === "headings") {
    const files = project.instructions.map(({ path, text }) =>
      `# Instructions from ${escapeAttribute(path)}\n\n${text}`
    );
    return paragraphs(agent, index(project), PROMPTS.project, ...files);
  }
  const files = project.instructions.map(({ path, text }) => block("project_instructions", { path }, text));
  const context = `<project_context>\n${paragraphs(PROMPTS.project, ...files)}\n</project_context>`;
  return paragraphs(agent, index(project), context);
}

function role({ agent, canDelegate }: PromptFacts): string {
  if (agent.name !== "orchestrator") return agent.prompt;
  return canDelegate || !agent.bundled ? block("orchestrator", { type: "runtime-protocol" }, agent.prompt) : "";
}

function runtimeState({ place, skills, agents }: Project, facts: PromptFacts): string {
  const listing = (title: string, items: { name: string; description: string }[]): string =>
    items.length ? [title, ...items.map(({ name, description }) => `- ${name}: ${description}`)].join("\n") : "";
  const writable = [place.root, ...facts.addDirs ?? []].map(escapeAttribute).join(", ");
  return [
    facts.canUseSkills && listing("Skills, for activate_skill:", skills.filter((skill) => !skill.userOnly)),
    facts.canDelegate &&
    listing("Agents, for spawn_agent:", agents.filter((agent) => !agent.bundled || agent.name !== "prime")),
    `Working directory: ${escapeAttribute(place.workdir)}`,
    writable !== place.workdir && `Writable: ${writable}`,
    `Platform: ${process.platform}. Date: ${new Date().toISOString().slice(0, 10)}. Model: ${facts.model ?? "none"}`,
    facts.verify && `Your work is accepted only if this command then passes: ${facts.verify}`,
    facts.outputSchema &&
    `Your final answer must be only JSON that fits this schema: ${JSON.stringify(facts.outputSchema)}`,
    facts.git,
  ].filter(Boolean).join("\n");
}

function index({ index, place, rows }: Project): string {
  if (!index.length) return "";
  const oversize = new Set(rows.filter((row) => row.status === "skipped").map((row) => row.path));
  const lines = index.slice(0, MAX_INDEX_LINES).map((path) => {
    const note = oversize.has(path) ? " (too large to load: read it yourself)" : "";
    return `- ${escapeAttribute(relative(place.workdir, path))}${note}`;
  });
  if (index.length > MAX_INDEX_LINES) lines.push(`- and ${index.length - MAX_INDEX_LINES} more`);
  return paragraphs("# Sub-package instruction files", PROMPTS.index, lines.join("\n"));
}

function paragraphs(...texts: string[]): string {
  return texts.map((text) => text.trimEnd()).filter(Boolean).join("\n\n");
}
