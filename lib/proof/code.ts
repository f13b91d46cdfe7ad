// Prepares source code for patterns, which must not match in a comment or a string.

export interface Code {
  /** The source with its comments blanked. */
  text: string;
  /** The same, with each string as `"___"`. A position means the same in both. */
  bare: string;
  /** The position of each bracket's partner. */
  partners: Map<number, number>;
}

/** Joins patterns into a global one that matches what any of them does. */
export function anyOf(...patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join("|"), "gm");
}

// An ending is optional in each of these. Otherwise many openings without one would each scan the rest of the file.
export const SLASH_COMMENT = /(?<comment>\/\/.*|\/\*[^]*?(?:\*\/|(?![^])))/;
export const HASH_COMMENT = /(?<comment>#.*)/;
export const XML_COMMENT = /(?<comment><!--[^]*?(?:-->|(?![^])))/;
export const QUOTED = /"[^"\\\n]*(?:\\[^][^"\\\n]*)*"?|'[^'\\\n]*(?:\\[^][^'\\\n]*)*'?/;
export const TRIPLE_QUOTED = /"""(?:\\[^]|[^])*?(?:"""|(?![^]))|'''(?:\\[^]|[^])*?(?:'''|(?![^]))/;

const OPENING: Record<string, string> = { ")": "(", "]": "[", "}": "{" };

/** `literals` matches every string and comment, and the latter in a group named `comment`. */
export function readCode(source: string, literals: RegExp): Code {
  let text = "";
  let bare = "";
  let end = 0;
  for (const { 0: literal, index, groups } of source.matchAll(literals)) {
    const between = source.slice(end, index);
    const blank = groups?.comment && literal.replace(/[^\n]/g, " ");
    text += between + (blank ?? literal);
    bare += between + (blank ?? '"'.padEnd(literal.length - 1, "_").padEnd(literal.length, '"'));
    end = index + literal.length;
  }
  text += source.slice(end);
  bare += source.slice(end);
  return { text, bare, partners: pairBrackets(bare) };
}

function pairBrackets(bare: string): Map<number, number> {
  const partners = new Map<number, number>();
  // Each kind is paired by itself, so that one stray bracket does not upset the others.
  const open: Record<string, number[]> = { "(": [], "[": [], "{": [] };
  for (const { 0: bracket, index } of bare.matchAll(/[()[\]{}]/g)) {
    open[bracket]?.push(index);
    const start = open[OPENING[bracket] ?? ""]?.pop();
    if (start !== undefined) partners.set(start, index).set(index, start);
  }
  return partners;
}

/** Returns the position after the bracket that closes the one at `at`. */
export function pastBracket({ partners }: Code, at: number): number {
  return (partners.get(at) ?? at) + 1;
}

/** Matches a sticky pattern at a position. */
export function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

/** Returns the lines that say something, without their indentation. */
export function linesOf(text: string): string[] {
  return text.split("\n").map((line) => line.trim()).filter((line) => /\w/.test(line));
}

/** Tells whether most lines of one text are in the other, as when a file is moved and edited a little. */
export function isMostlyIn(before: string, after: string): boolean {
  const kept = new Set(linesOf(after));
  const lines = linesOf(before);
  return lines.filter((line) => kept.has(line)).length * 2 > lines.length;
}
