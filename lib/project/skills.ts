import { basename, dirname, join } from "node:path";
import type { Skill } from "../core/project.ts";
import type { Attachment } from "../core/protocol/message.ts";
import { isDirectory } from "../system/paths.ts";
import { oneLine } from "../util/text.ts";
import { block } from "./blocks.ts";
import { foldersUpToGitRoot } from "./chain.ts";
import { frontMatter } from "./front-matter.ts";
import type { Reader } from "./reader.ts";

const MAX_DESCRIPTION_CHARS = 1024;

/** The first skill of a name wins. */
export function loadSkills(reader: Reader, subfolders: string[]): Skill[] {
  const { host, place } = reader;
  const homesIn = (folder: string): string[] => [join(folder, ".agents/skills"), join(folder, ".claude/skills")];
  const personal = [join(host.home, "skills"), ...homesIn(host.userHome)];
  const skills = new Map<string, Skill>();
  for (const home of [...foldersUpToGitRoot(place).flatMap(homesIn), ...personal, ...subfolders.flatMap(homesIn)]) {
    for (const folder of reader.list(home).filter(isDirectory)) {
      const path = join(folder, "SKILL.md");
      const file = reader.read(path, { owner: personal.includes(home) ? null : path });
      if (!file || !("text" in file)) continue;
      const skill = parseSkill(path, file.text);
      if (!skills.has(skill.name)) skills.set(skill.name, skill);
    }
  }
  return [...skills.values()];
}

function parseSkill(path: string, document: string): Skill {
  const { text, prose, body } = frontMatter(document);
  return {
    name: oneLine(text("name") ?? basename(dirname(path)), 100),
    description: oneLine(prose("description") ?? body.split("\n")[0]!, MAX_DESCRIPTION_CHARS),
    path,
    body,
    gitContext: text("git-context") === "true",
    userOnly: text("disable-model-invocation") === "true",
  };
}

export function skillAttachment(skill: Skill, args: string, gitContext?: string): Attachment {
  const filled = skill.body.includes("$ARGUMENTS")
    ? skill.body.replaceAll("$ARGUMENTS", () => args)
    : `${skill.body}${args && `\n\nArguments: ${args}`}`;
  const body = [filled, gitContext].filter(Boolean).join("\n\n");
  return { key: skill.path, text: block("skill", { name: skill.name, folder: dirname(skill.path) }, body) };
}
