// Finds the lines that a missed edit was probably meant for.
import type { Span } from "./excerpt.ts";

/** A place that holds less of the wanted text than this share would only mislead. */
const MIN_SHARE = 0.4;
/** Only the start of a line is compared, so that a minified file costs little. */
const MAX_LINE_CHARS = 2000;

/**
 * Returns the lines that are most like the whole of `wanted`, if any are like it. A window of as many non-blank lines
 * slides over the file, and is scored by the tokens that both share, so the cost is linear in the file's size.
 */
export function closestMatch(lines: string[], wanted: string): Span | undefined {
  const wantedLines = wanted.split("\n").filter((line) => line.trim());
  const wantedTokens = wantedLines.flatMap(tokensOf);
  /** How many more of each wanted token the window could use. It is negative where the window has too many. */
  const missing = new Map<string, number>();
  for (const token of wantedTokens) missing.set(token, (missing.get(token) ?? 0) + 1);

  let shared = 0;
  let size = 0;
  const count = (tokens: string[], change: 1 | -1): void => {
    size += change * tokens.length;
    for (const token of tokens) {
      const before = missing.get(token);
      if (before === undefined) continue;
      missing.set(token, before - change);
      if (Math.max(before, before - change) > 0) shared += change;
    }
  };

  const window: { at: number; tokens: string[] }[] = [];
  let best: Span | undefined;
  let bestScore = 0;
  for (const [at, line] of lines.entries()) {
    if (!line.trim()) continue;
    window.push({ at, tokens: tokensOf(line) });
    count(window.at(-1)!.tokens, 1);
    if (window.length > wantedLines.length) count(window.shift()!.tokens, -1);
    const score = shared / (size + wantedTokens.length);
    if (score <= bestScore || shared < wantedTokens.length * MIN_SHARE) continue;
    bestScore = score;
    best = { first: window[0]!.at, last: at };
  }
  return best;
}

/** Returns a line's words and signs, and each neighbouring pair of them so that their order counts too. */
function tokensOf(line: string): string[] {
  const words: string[] = line.slice(0, MAX_LINE_CHARS).toLowerCase().match(/[\p{L}\p{N}]+|\S/gu) ?? [];
  return [...words, ...words.slice(1).map((word, at) => `${words[at]} ${word}`)];
}
