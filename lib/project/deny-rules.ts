import { join } from "node:path";
import { parseRule } from "../core/tool-names.ts";
import { inSource } from "../system/place.ts";
import { parseJsonc } from "../util/decode.ts";
import { messageOf } from "../util/errors.ts";
import { foldersUpToGitRoot } from "./chain.ts";
import type { Reader } from "./reader.ts";

/** From Claude Code's settings files. The local one is never committed, so a private clone takes its source's. */
export function loadDenyRules(reader: Reader): string[] {
  return foldersUpToGitRoot(reader.place).flatMap((folder) => [
    ...rulesIn(reader, join(folder, ".claude/settings.json")),
    ...rulesIn(reader, join(inSource(reader.place, folder), ".claude/settings.local.json")),
  ]);
}

function rulesIn(reader: Reader, path: string): string[] {
  try {
    const settings = parseJsonc(reader.readOwn(path) ?? "") as { permissions?: { deny?: unknown[] } };
    return [settings.permissions?.deny ?? []].flat().flatMap((rule) => {
      if (typeof rule === "string" && parseRule(rule)) return rule.trim();
      reader.report(`Skipped the deny rule ${JSON.stringify(rule)} of ${path}: it is invalid.`, true);
      return [];
    });
  } catch (error) {
    reader.report(`Skipped the deny rules of ${path}: it is invalid (${messageOf(error)}).`, true);
    return [];
  }
}
