import { type Content, namePaths } from "../../core/change.ts";
import type { Check } from "../../core/check.ts";
import type { Secrets } from "../../core/secrets.ts";

/** This much of each piece of a file is searched again with the next, since a value may lie across the two. */
const OVERLAP_CHARS = 16 * 1024;

export const noSecret: Check = {
  name: "secret",
  code: "secret_in_change",
  advice: "Take it out, or put the file back as it was, then answer again. Nothing is committed while it is there.",
  tries: 2,
  async fault({ change: readChange, secrets }) {
    const change = secrets && await readChange();
    if (!change) return undefined;
    const inBase = new Map<string, boolean | undefined>();
    const paths: string[] = [];
    for (const { path, after } of change.files) {
      if (!after) continue;
      const values = secrets.foundIn(path);
      for (const content of [after, change.pointedToBy?.(after) ?? []].flat()) {
        values.push(...await secretsIn(content, secrets));
      }
      for (const value of values) if (!inBase.has(value)) inBase.set(value, await change.baseHolds?.(value));
      if (values.some((value) => !inBase.get(value))) paths.push(path);
    }
    return paths.length ? `The change adds the value of a credential to: ${namePaths(paths)}` : undefined;
  },
};

async function secretsIn(content: Content, secrets: Secrets): Promise<Set<string>> {
  const found = new Set<string>();
  const decoder = new TextDecoder();
  let text = "";
  await content((piece) => {
    text = text.slice(-OVERLAP_CHARS) + decoder.decode(piece, { stream: true });
    for (const value of secrets.foundIn(text)) found.add(value);
  });
  return found;
}
