// Finds how far a test, or a group of tests, reaches in each layout of code.
import { type Code, matchAt, pastBracket } from "./code.ts";
import type { Language } from "./languages.ts";

/** Where a pattern found a test or a group. */
export interface Declaration {
  from: number;
  to: number;
}

export interface Extent {
  /** Annotations and decorators are included. */
  start: number;
  /** Where its name ends. */
  body: number;
  end: number;
  name: string;
}

/** Returns the extent of each declaration, or nothing for one that proves to be none. They come in order. */
type Layout = (code: Code, declarations: Declaration[]) => (Extent | undefined)[];

const MAX_CALLS = 4;
const NEXT_CALL = /(?:\s*\.\s*\w+|"_*"| \w+){0,6} ?[([{]/y;
const FIRST_ARGUMENT = /\(\s*("_*"|[\w.[\]]+(?=\s*[,+])|(?=\{|function|async))/y;

/** A chain of calls, such as `test.each(rows)("name", body)`. The last call's first argument is the name. */
const call: Layout = (code, declarations) =>
  declarations.map(({ from, to }) => {
    let extent: Extent | undefined;
    let end = to;
    for (let calls = 0; calls < MAX_CALLS; calls++) {
      const link = matchAt(NEXT_CALL, code.bare, end);
      if (!link) break;
      const opening = end + link[0].length - 1;
      end = pastBracket(code, opening);
      const [lead = "(", name] = matchAt(FIRST_ARGUMENT, code.bare, opening) ?? [];
      const body = opening + lead.length;
      if (name === undefined && code.bare[opening] !== "{") continue;
      extent = { start: from, body, end, name: code.text.slice(body - (name?.length ?? 0), body) };
    }
    return extent;
  });

/** Annotations, a signature, and then a block in braces. */
const braces: Layout = (code, declarations) =>
  declarations.map(({ from, to }, at) => {
    const { bare, partners } = code;
    const floor = declarations[at - 1]?.to ?? 0;
    let start = from;
    while (start > floor && !"{};".includes(bare.charAt(start - 1))) {
      start = Math.max(floor, Math.min(start - 1, partners.get(start - 1) ?? start));
    }
    const ceiling = declarations[at + 1]?.from ?? bare.length;
    let end = to;
    while (end < ceiling && !"{};".includes(bare.charAt(end))) end = Math.max(end + 1, pastBracket(code, end));
    if (bare[end] === "{") end = pastBracket(code, end);
    return { start, body: to, end, name: lastWord(code, from, to) };
  });

/** Decorators, a heading, and then the lines that are indented further. */
const indent: Layout = (code, declarations) => {
  const extents: (Extent | undefined)[] = declarations.map(() => undefined);
  const open: { depth: number; extent: Extent }[] = [];
  let next = 0;
  let decorated: number | undefined;
  for (const { start, first, end } of statements(code)) {
    const depth = first - start;
    while ((open.at(-1)?.depth ?? -1) >= depth) open.pop();
    for (let declared; (declared = declarations[next]) && declared.from < end; next++) {
      if (declared.from !== first) continue;
      const extent = { start: decorated ?? start, body: declared.to, end, name: lastWord(code, first, declared.to) };
      extents[next] = extent;
      open.push({ depth, extent });
    }
    for (const { extent } of open) extent.end = end;
    decorated = code.bare[first] === "@" ? decorated ?? start : undefined;
  }
  return extents;
};

/** Yields each line that is not blank. Brackets and backslashes continue a line. */
function* statements(code: Code): Generator<{ start: number; first: number; end: number }> {
  const { bare } = code;
  for (let start = 0, end; start < bare.length; start = end + 1) {
    const first = start + (matchAt(/[ \t]*/y, bare, start)?.[0].length ?? 0);
    end = first;
    while (end < bare.length && bare[end] !== "\n") {
      end = bare[end] === "\\" ? end + 2 : Math.max(end + 1, pastBracket(code, end));
    }
    if (end > first) yield { start, first, end };
  }
}

function lastWord({ text, bare }: Code, from: number, to: number): string {
  return text.slice(from + bare.slice(from, to).lastIndexOf(" ") + 1, to);
}

export const LAYOUTS: Record<Language["layout"], Layout> = { call, braces, indent };
