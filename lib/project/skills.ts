// Finds and reads skills, and fills in a skill's arguments when it is activated.
import { basename, dirname, join } from "node:path";
import type { Instruction, Skill } from "../core/project.ts";
import type { Attachment } from "../core/protocol/message.ts";
import { isDirectory } from "../system/paths.ts";
import { oneLine, splitWords } from "../util/text.ts";
import { block } from "./prompt-blocks.ts";
import { foldersUpToGitRoot } from "./startup-instructions.ts";
import { type FrontMatter, frontMatter, unappliedKeys } from "./front-matter.ts";
import type { ContextReader } from "./context-reader.ts";

const MAX_DESCRIPTION_CHARS = 1024;
/** Restrictions that Claude Code applies while a skill is active and helix does not. */
const UNAPPLIED_KEYS = ["hooks", "disallowed-tools"];
const PLACEHOLDER = /\$(?:ARGUMENTS\[(\d+)\]|(\d+)(?!\w)|ARGUMENTS|\{CLAUDE_SKILL_DIR\})/g;

/** Returns the project's skills, the user's and those in `subfolders`. Of several with one name, the first wins. */
export function loadSkills(reader: ContextReader, subfolders: string[]): Skill[] {
  const { host, place } = reader;
  const skillFoldersIn = (folder: string): string[] => [join(folder, ".agents/skills"), join(folder, ".claude/skills")];
  const personal = [join(host.home, "skills"), ...skillFoldersIn(host.userHome)];
  const skills = new Map<string, Skill>();
  for (
    const home of [
      ...foldersUpToGitRoot(place).flatMap(skillFoldersIn),
      ...personal,
      ...subfolders.flatMap(skillFoldersIn),
    ]
  ) {
    for (const folder of reader.list(home).filter(isDirectory)) {
      const path = join(folder, "SKILL.md");
      const file = reader.read(path, { owner: personal.includes(home) ? null : path });
      if (!file || !("text" in file)) continue;
      const fields = frontMatter(file.text);
      const skill = parseSkill(file, fields);
      if (skills.getOrInsert(skill.name, skill) !== skill) continue;
      const warning = unappliedKeys(fields, UNAPPLIED_KEYS);
      if (warning) reader.report(`${path}: ${warning}`, false);
    }
  }
  return [...skills.values()];
}

function parseSkill({ path, real }: Instruction, { text, prose, flag, body }: FrontMatter): Skill {
  return {
    name: oneLine(text("name") ?? basename(dirname(path)), 100),
    description: oneLine(prose("description") ?? body.split("\n")[0]!, MAX_DESCRIPTION_CHARS),
    path,
    real,
    body,
    gitContext: flag("git-context"),
    userOnly: flag("disable-model-invocation"),
  };
}

/** Returns the skill's body as the model reads it. Arguments that no placeholder takes are added at its end. */
export function skillAttachment(skill: Skill, args: string, gitContext?: string): Attachment {
  const folder = dirname(skill.path);
  const words = splitWords(args);
  const used = new Set<string>();
  // One pass, so that an argument which looks like a placeholder stays as it is.
  const filled = skill.body.replace(PLACEHOLDER, (written, indexed?: string, short?: string) => {
    if (written.includes("SKILL_DIR")) return folder;
    const position = indexed ?? short;
    const value = position === undefined ? args : words[Number(position)];
    if (value !== undefined) used.add(value);
    return value ?? written;
  });
  const leftOver = !used.has(args) && words.some((word) => !used.has(word)) && `Arguments: ${args}`;
  const body = [filled, leftOver, gitContext].filter(Boolean).join("\n\n");
  return { key: skill.path, text: block("skill", { name: skill.name, folder }, body) };
}
