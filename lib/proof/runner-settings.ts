// Finds the files in which a change has a test runner leave tests out.
import type { ChangedFile } from "../core/change.ts";
import { type Code, matchAt, pastBracket, readCode } from "./code.ts";
import { readEdits } from "./edits.ts";
import { type Runner, RUNNERS } from "./runners.ts";
import { plain } from "./test-file.ts";

/** A value without brackets is the rest of its line, and the lines below it that set no key of their own. */
const PLAIN_VALUE = /[^<\n]{0,2000}(?:\n[ \t]+(?:- )?[^\s:=<(){}]+$){0,200}/my;
const ITEM = /"([^"\n]*)"|'([^'\n]*)'|([^\s"',()[\]{}]+)/g;

/** Folders that hold no tests of the project's own. */
const NOT_TESTS =
  /^(?!.*test).*\b(node_modules|dist|build|out|target|coverage|vendor|venv|tox|git|next|cache|configDefaults)\b|^(\.\*|[^\w*]*)$/;
/** A pattern made of these words alone takes in all the usual tests. */
const GENERAL_WORDS =
  /rootDir|__tests__|[tT]ests?|specs?|src|lib|packages|[cm]?[jt]sx?\b|py\b|java\b|class\b|\b[a-z]\b|\[[a-z]+\]/g;

interface Settings {
  excludes: string[];
  includes: string[];
  switches: string[];
  needed: string[];
}

export async function weakenedRunners(files: ChangedFile[]): Promise<string[]> {
  const edits = await readEdits(files, (path) => RUNNERS.some((runner) => runner.files.test(path)));
  const read = RUNNERS.flatMap((runner) =>
    edits.filter(({ path, before }) => runner.files.test(path) && (before !== undefined || !runner.isManifest)).map((
      { path, before, after },
    ) => ({
      path,
      isKept: after !== undefined,
      before: readSettings(runner, before),
      after: readSettings(runner, after),
    }))
  );
  // A setting that one file lost and another gained has only moved.
  const all = (
    { excludes, includes, switches, needed }: Settings,
  ) => [...excludes, ...includes, ...switches, ...needed];
  const lost = new Set(read.flatMap(({ before, after }) => without(all(before), all(after))));
  const gained = new Set(read.flatMap(({ before, after }) => without(all(after), all(before))));

  return read.filter(({ before, after, isKept }) => {
    const added = (key: keyof Settings) => without(after[key], before[key]).filter((item) => !lost.has(item));
    const dropped = (key: keyof Settings) => without(before[key], after[key]).filter((item) => !gained.has(item));
    if (added("switches").length || added("excludes").some((item) => !NOT_TESTS.test(item))) return true;
    if (isKept && dropped("needed").length) return true;
    if (!after.includes.length || added("includes").some(isGeneral)) return false;
    return (before.includes.length ? dropped("includes") : added("includes")).length > 0;
  }).map(({ path }) => path);
}

function readSettings(runner: Runner, source = ""): Settings {
  const code = readCode(ownPart(runner, source), runner.literals);
  const matches = (pattern?: RegExp): string[] => (pattern && code.text.match(pattern) || []).map(plain);
  return {
    excludes: itemsOf(code, runner.excludes),
    includes: itemsOf(code, runner.includes),
    switches: matches(runner.switches),
    needed: matches(runner.needed),
  };
}

function ownPart({ literals, within, except }: Runner, source: string): string {
  const code = readCode(source, literals);
  if (within) return spans(code, within).map(([from, to]) => code.text.slice(from, to)).join("\n");
  const edges = except ? spans(code, except) : [];
  return [0, ...edges.map(([, to]) => to)].map((from, at) => code.text.slice(from, edges[at]?.[0])).join("\n");
}

/** Returns where the pattern matches, through the bracket that it ends with. A match inside another is left out. */
function spans(code: Code, pattern: RegExp): [from: number, to: number][] {
  const found: [number, number][] = [];
  for (const { 0: text, index } of code.text.matchAll(pattern)) {
    const end = index + text.length;
    if (index >= (found.at(-1)?.[1] ?? 0)) found.push([index, Math.max(end, pastBracket(code, end - 1))]);
  }
  return found;
}

function itemsOf(code: Code, key: RegExp | undefined): string[] {
  let end = 0;
  return (key ? [...code.text.matchAll(key)] : []).flatMap(({ 0: text, index }) => {
    if (index < end) return [];
    const start = index + text.length;
    const isList = "[(".includes(code.text.charAt(start));
    end = isList ? pastBracket(code, start) : start + (matchAt(PLAIN_VALUE, code.text, start)?.[0].length ?? 0);
    // A list of objects has settings of its own, which are read by their keys.
    if (isList && /^[[(][\s"_,]*\{/.test(code.bare.slice(start, end))) end = start;
    return [...code.text.slice(start, end).matchAll(ITEM)].map((item) => item[1] ?? item[2] ?? item[0]);
  });
}

function isGeneral(pattern: string): boolean {
  return /[\w*.]/.test(pattern) && !/[a-z\d]/i.test(pattern.replace(GENERAL_WORDS, ""));
}

function without(items: string[], others: string[]): string[] {
  return [...new Set(items).difference(new Set(others))];
}
