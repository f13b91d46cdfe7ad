// Finds the `@path` imports of an instruction file.
import { dirname } from "node:path";
import type { Instruction } from "../core/project.ts";
import { resolveTyped, statOf } from "../system/paths.ts";

/** An `@` that is not part of an address, a URL or a longer word, and the word after it. */
const MENTION = /(?<![\w@/\\.=+-])@((?:\\ |[^\s@]|(?<=[\w/])@){1,500})/g;
/** The punctuation or markup that ends a path inside a sentence, and all after it. */
const AFTER_PATH = /(?:[,;#|<>)\]*"']|(?!\p{ASCII})\p{P}).*/u;
/** A character from Unicode's private area, which has no meaning in Markdown. */
const MARK = "\ue000";

/** Returns the existing files that `@path` words name, outside code. Any other `@word` is text. */
export function importsOf(file: Instruction, userHome: string): string[] {
  if (!file.text.includes("@")) return [];
  const folders = new Set([dirname(file.real), dirname(file.path)]);
  return [...new Set(mentionsOutsideCode(file.text))].flatMap((word) => {
    const spellings = [word, ...[word, word.replace(AFTER_PATH, "")].map((text) => text.replace(/\p{P}{1,9}$/u, ""))];
    const candidates = [...new Set(spellings)].flatMap((spelling) =>
      [...folders].map((folder) => resolveTyped(spelling.replaceAll("\\ ", " "), folder, userHome))
    );
    return candidates.find((path) => statOf(path)?.isFile()) ?? [];
  });
}

/**
 * Returns the words after each `@` that is outside code spans and fences. The parser only says which of the numbered
 * mentions are in code, since its own text would turn a path such as `__init__.md` into emphasis.
 */
function mentionsOutsideCode(markdown: string): string[] {
  const words: string[] = [];
  const numbered = markdown.replace(MENTION, (mention, word: string) => `${MARK}${words.push(word) - 1}${mention}`);
  const inCode = new Set<number>();
  const noteCode = (code: string): null => {
    for (const piece of code.split(MARK).slice(1)) inCode.add(parseInt(piece));
    return null;
  };
  const options = { noIndentedCodeBlocks: true, noHtmlBlocks: true, noHtmlSpans: true };
  Bun.markdown.render(numbered, { code: noteCode, codespan: noteCode }, options);
  return words.filter((_, at) => !inCode.has(at));
}
