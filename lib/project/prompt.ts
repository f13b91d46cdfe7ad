// Assembles the system prompt.
import { relative } from "node:path";
import { PROMPTS } from "../../bundle/mod.ts";
import type { Project } from "../core/project.ts";
import type { AgentDefinition } from "../core/protocol/manifest.ts";
import { block, escapeAttribute, escapeTags } from "./prompt-blocks.ts";
import { type RunFacts, runtimeState } from "./runtime-state.ts";
import { STYLES } from "./styles.ts";

const MAX_INDEX_LINES = 500;
const AGENT_TAGS = ["agent", "runtime_state"];

export interface PromptFacts extends RunFacts {
  agent: AgentDefinition;
}

/** Returns the exact system prompt, in the layout of the project's style. */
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
  const runtime = `<runtime_state>\n${escapeTags(paragraphs(state, memory), AGENT_TAGS)}\n</runtime_state>`;
  const agent = `<agent>\n${paragraphs(escapeTags(paragraphs(...persona), AGENT_TAGS), runtime)}\n</agent>`;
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

function role({ agent, builtIns }: PromptFacts): string {
  const canDelegate = builtIns.some((tool) => tool.choosesFrom === "agents");
  if (agent.name !== "orchestrator") return agent.prompt;
  return canDelegate || !agent.bundled ? block("orchestrator", { type: "runtime-protocol" }, agent.prompt) : "";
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
