import { rmSync } from "node:fs";
import { join } from "node:path";
import { isatty } from "node:tty";
import { STARTER } from "../../../bundle/mod.ts";
import { Stop, UsageError } from "../../core/errors.ts";
import { type Detected, detectProject } from "../../project/detect.ts";
import { exists } from "../../project/context-reader.ts";
import { STYLES } from "../../project/styles.ts";
import { styleOf } from "../../runtime/workspace-plan.ts";
import { writeFile } from "../../system/files.ts";
import { isLink } from "../../system/paths.ts";
import { realDirectory } from "../../system/place.ts";
import type { Invocation } from "../arguments.ts";
import { openRuntime } from "../open-runtime.ts";
import { settingsFrom } from "../settings.ts";
import { cell } from "../terminal/format.ts";

const QUESTIONS = { name: "Project name", language: "Language", build: "Build command" };

export async function init(invocation: Invocation): Promise<number> {
  const folder = realDirectory(invocation.path("dir") ?? invocation.launch.cwd);
  const style = STYLES[styleOf(openRuntime(invocation), settingsFrom(invocation))];
  const path = join(folder, style.starter);
  const present = STYLES.helix.names.find((name) => exists(join(folder, name)));
  if (present && !invocation.has("force")) {
    throw new UsageError(
      `${join(folder, present)} exists, and a new file would replace or hide it. Edit it, or use --force.`,
    );
  }

  const { name, language, build } = detectProject(folder);
  const detected = { name: cell(name), language, build };
  const answers = invocation.has("yes") ? detected : await ask(detected);
  const values: Record<string, string> = {
    NAME: answers.name,
    LANGUAGE: answers.language,
    BUILD: answers.build && `\`${answers.build}\``,
  };
  // Writing through a link would replace another instruction file's text.
  if (isLink(path)) rmSync(path);
  writeFile(path, STARTER.replace(/\$([A-Z]+)/g, (_, key: string) => values[key]!).replace(/ +$/gm, ""));
  invocation.terminal.out.line(
    `Wrote ${cell(path, 500)}. Fill in what an agent could not learn from the code, and delete the rest.`,
  );
  const preferred = style.names.find((name) => exists(join(folder, name)));
  if (preferred !== style.starter) invocation.terminal.err.line(`warning: ${preferred} is here too, and hides it.`);
  return 0;
}

async function ask(detected: Detected): Promise<Detected> {
  if (!isatty(0)) throw new UsageError("There is no terminal to ask on. Use --yes to take what helix detects.");
  const { text, isCancel } = await import("@clack/prompts");
  const answers = { ...detected };
  for (const [key, message] of Object.entries(QUESTIONS) as [keyof Detected, string][]) {
    const answer = await text({ message, initialValue: detected[key] });
    if (isCancel(answer)) throw new Stop("cancelled", "sigint", "Nothing was written.");
    answers[key] = String(answer ?? "").trim();
  }
  return answers;
}
