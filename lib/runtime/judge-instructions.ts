// Keeps the author of a change from writing its judge's instructions.
import { resolve } from "node:path";
import { bytesOf, type Change } from "../core/change.ts";
import type { Instruction, Project } from "../core/project.ts";
import { decodeDocument } from "../util/decode.ts";

const HOLDS_RULES = /(^|\/)((AGENTS|CLAUDE)[^/]*\.md$|\.claude\/rules\/)/i;

/** Returns the project with its instructions as they were before the change. */
export async function withInstructionsBefore(project: Project, { root, files }: Change): Promise<Project> {
  const changed = new Map(files.map((file) => [resolve(root, file.path), file]));
  const instructions: Instruction[] = [];
  for (const instruction of project.instructions) {
    const file = changed.get(instruction.real) ?? changed.get(instruction.path);
    if (!file) instructions.push(instruction);
    else if (file.before) instructions.push({ ...instruction, text: decodeDocument(await bytesOf(file.before)) });
  }
  // Nested rules are read from the disk as files are touched, so a change to any of them turns them all off.
  const disabled = project.options.disabled || files.some(({ path }) => HOLDS_RULES.test(path));
  return { ...project, instructions, options: { ...project.options, disabled } };
}
