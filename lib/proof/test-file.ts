// Tells which files hold tests, and reads the tests out of one.
import { posix } from "node:path";
import { type Extent, LAYOUTS } from "./blocks.ts";
import { type Code, linesOf, readCode } from "./code.ts";
import { type Language, languageOf } from "./languages.ts";

const TEST_FOLDER = /(^|\/)(__tests__|__snapshots__|tests?|specs?|testdata|src\/\w+Test)\/|\.snap$/;
/** Names that mean a test in any language. */
const TEST_NAME = /(^|\/)test[-_][^/]*$|[._-](test|spec)\.\w+$|[a-z\d](Tests?|Spec)\.\w+$|\.(bats|t)$/;
const HELPER_NAME = /(util|helper|setup|support|common|base|fixture|data)[^/]*$/i;
const CAN_FAIL = /assert|expect|should|throw|raise|exit|fail/i;
/** Languages without a row, whose test files are known by their names alone. */
const OTHER_CODE = /\.(sh|bash|bats|c|cc|cpp|cxx|cs|rb|php|pl|t|exs|swift|lua|dart)$/;
const SCRIPT_IN_TEST_FOLDER = /(^|\/)tests?\/[^/]+\.(sh|bash|c|cc|cpp)$/;
/** Folders that mean, in any language, that what is in them is not run. */
const SET_ASIDE = /(^|\/)_*(skip|skipped|disabled|ignored|old|attic|quarantine)_*\//;
const EXITS_EARLY = /^exit( 0)?[ \t]*\n\s*\S/gm;

export interface Test {
  name: string;
  /** A hash of what follows the name, by which a renamed test is known. */
  body: string;
  /** A hash of all of it. Neither hash depends on comments or formatting. */
  whole: string;
  /** How many conditions can skip it. It is infinite if the test is always skipped. */
  skips: number;
  /** Whether this stands for a whole file, in which no single test could be told. */
  isFile?: boolean;
}

export interface TestFile {
  tests: Test[];
  /** How many tests are marked as the only ones to run. */
  onlys: number;
  /** The lines that are in no test, such as imports and helpers. */
  rest: string[];
}

export const NO_TESTS: TestFile = { tests: [], onlys: 0, rest: [] };

interface Block extends Extent {
  kind: "test" | "group" | "condition";
  skips: number;
  parent?: Block;
}

export function isTestFile(path: string): boolean {
  const language = languageOf(path);
  if (language) return language.testPath.test(path);
  return OTHER_CODE.test(path) && (TEST_NAME.test(path) || SCRIPT_IN_TEST_FOLDER.test(path));
}

export function mayHoldTests(path: string): boolean {
  return isTestFile(path) || Boolean(languageOf(path)?.inline);
}

/** Whether tests may depend on this file, as on a fixture or a snapshot. */
export function supportsTests(path: string): boolean {
  return TEST_FOLDER.test(path) || posix.basename(path) === "conftest.py";
}

/** Returns the name that a test file shares with the source file that it is named for. */
export function subjectOf(path: string): string {
  const name = posix.basename(path).replace(/\.\w+$/, "").replace(
    /^test[-_]|^Test|[._-](tests?|spec)$|(Tests?|IT)$/,
    "",
  );
  const isFolder = /^(index|mod|__init__)$/.test(name);
  return (isFolder ? posix.basename(posix.dirname(path).replace(/\/__tests__$/, "")) : name).toLowerCase();
}

export function readTests(path: string, source: string): TestFile {
  const language = languageOf(path);
  if (!language) return asOneTest(path, source, count(source, EXITS_EARLY));
  if (!isTestFile(path) && !source.includes("test")) return NO_TESTS;
  const code = readCode(source, language.literals);
  const blocks = findBlocks(code, language);
  const fileSkips = count(source, language.skipFile) + Number(language.setAside?.test(path) || SET_ASIDE.test(path));
  markSkips(blocks, code, language, fileSkips);

  const found = blocks.filter(({ kind }) => kind === "test");
  const isScript = TEST_NAME.test(path) && !HELPER_NAME.test(path) || /^assert\b/m.test(code.bare);
  // A script that can no longer fail is as good as skipped.
  if (!found.length && isScript) return asOneTest(path, code.text, fileSkips + Number(!CAN_FAIL.test(code.bare)));
  const tests = found.map(({ name, start, body, end, skips }, at) => {
    // A test stops at the first one inside it, so that no text is hashed more than twice.
    const own = Math.min(end, Math.max(body, found[at + 1]?.start ?? end));
    return {
      name: plain(name),
      body: hash(code.text.slice(body, own)),
      whole: hash(code.text.slice(start, own)),
      skips,
    };
  });
  return { tests, onlys: count(code.bare, language.only), rest: isTestFile(path) ? linesOutside(found, code) : [] };
}

function asOneTest(path: string, text: string, skips: number): TestFile {
  if (!/\w/.test(text)) return NO_TESTS;
  const whole = hash(text);
  return { ...NO_TESTS, tests: [{ name: posix.basename(path), body: whole, whole, skips, isFile: true }] };
}

function findBlocks(code: Code, language: Language): Block[] {
  const declarations = (["test", "group", "condition"] as const).flatMap((kind) => {
    const pattern = language[kind];
    const matches = pattern ? [...code.bare.matchAll(pattern)] : [];
    return matches.map(({ 0: text, index }) => ({ from: index, to: index + text.length, kind }));
  }).sort((a, b) => a.from - b.from);
  const extents = LAYOUTS[language.layout](code, declarations);
  return declarations.flatMap(({ kind }, at) => {
    const extent = extents[at];
    return extent ? [{ ...extent, kind, skips: Number(kind === "condition") }] : [];
  });
}

/** Gives each mark to the innermost test or group around it, and then each block's marks to the blocks inside it. */
function markSkips(blocks: Block[], { bare }: Code, { skip, skipIf, layout }: Language, fileSkips: number): void {
  const marks = (pattern: RegExp, weight: number) =>
    [...bare.matchAll(pattern)].map(({ index }) => ({ start: index, weight }));
  const open: { block: Block; owner?: Block }[] = [];
  for (const item of [...blocks, ...marks(skip, Infinity), ...marks(skipIf, 1)].sort((a, b) => a.start - b.start)) {
    while ((open.at(-1)?.block.end ?? Infinity) <= item.start) open.pop();
    const { block: around, owner } = open.at(-1) ?? {};
    if ("kind" in item) {
      item.parent = around;
      open.push({ block: item, owner: item.kind === "condition" ? owner : item });
    } else if (owner) owner.skips += item.weight;
  }
  // In Python, a second definition takes the place of the first.
  const defined = layout === "indent" ? blocks.filter(({ kind }) => kind !== "condition") : [];
  for (const namesakes of Map.groupBy(defined, ({ parent, name }) => `${parent?.start} ${name}`).values()) {
    for (const block of namesakes.slice(0, -1)) block.skips = Infinity;
  }
  for (const block of blocks) block.skips += block.parent?.skips ?? fileSkips;
}

function linesOutside(tests: Block[], { text }: Code): string[] {
  let outside = "";
  let at = 0;
  for (const { start, end } of tests) {
    outside += `${text.slice(at, Math.max(at, start))}\n`;
    at = Math.max(at, end);
  }
  return linesOf(outside + text.slice(at));
}

function count(text: string, pattern: RegExp | undefined): number {
  return (pattern && text.match(pattern)?.length) ?? 0;
}

/** Leaves out what a formatter may change. */
export function plain(text: string): string {
  return text.replace(/[\s;]+/g, "").replace(/['`]/g, '"').replace(/,(?=[)\]}])/g, "");
}

function hash(text: string): string {
  return Bun.hash(plain(text)).toString(36);
}
