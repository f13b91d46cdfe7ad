// Follows each test from before a change to after it, and says which files lost, skipped or edited one.
import type { ChangedFile } from "../core/change.ts";
import { readEdit } from "./edits.ts";
import { languageOf } from "./languages.ts";
import {
  isTestFile,
  mayHoldTests,
  NO_TESTS,
  plain,
  readTests,
  subjectOf,
  supportsTests,
  type Test,
  type TestFile,
} from "./test-file.ts";

const IMPORT = /^(import|from|use|package)\b|\brequire\(|^\} from |^(\w+ )?"[^"]*"$|^\w+,$/;

export interface TestChanges {
  removed: string[];
  /** Tests that went with the code that they tested. */
  removedWithSource: string[];
  skipped: string[];
  changed: string[];
}

interface File {
  path: string;
  isDeleted: boolean;
  before: TestFile;
  after: TestFile;
}

interface Placed extends Test {
  file: File;
}

/** The ways to tell that two tests are one, from the surest down. */
const IDENTITIES: ((test: Placed) => string)[] = [
  ({ file, whole }) => `${file.path}\0${whole}`,
  ({ whole }) => whole,
  ({ name, body }) => `${name}\0${body}`,
  ({ file, name }) => `${file.path}\0${name}`,
  ({ body }) => body,
  ({ name }) => name,
];

export async function compareTests(changed: ChangedFile[]): Promise<TestChanges> {
  const files = await readFiles(changed);
  const { successors, added } = followTests(files);
  const oldTests = Map.groupBy(successors, ([{ file }]) => file);
  const newTests = Map.groupBy(added.filter(({ skips, isFile }) => skips < Infinity && !isFile), ({ file }) => file);
  const deletedSubjects = subjectsDeleted(changed);
  const found: TestChanges = { removed: [], removedWithSource: [], skipped: [], changed: [] };

  for (const file of files) {
    const pairs = oldTests.get(file) ?? [];
    const lost = pairs.filter(([, now]) => !now).length;
    // A new test beside the old ones, wherever they now are, may be a lost one that was renamed and edited.
    const homes = new Set([file, ...pairs.flatMap(([, now]) => now?.file ?? [])]);
    const gained = [...homes].reduce((sum, home) => sum + (newTests.get(home)?.length ?? 0), 0);
    const isEdited = pairs.some(([old, now]) => old.whole !== now?.whole);

    if (lost > gained) {
      const withSource = file.isDeleted && deletedSubjects.has(subjectOf(file.path));
      found[withSource ? "removedWithSource" : "removed"].push(file.path);
    } else if (pairs.some(([old, now]) => now && now.skips > old.skips)) found.skipped.push(file.path);
    else if (isEdited || isRestEdited(file, homes, gained)) found.changed.push(file.path);
  }
  if (files.reduce((sum, { before, after }) => sum + after.onlys - before.onlys, 0) > 0) {
    found.skipped.push(...files.filter(({ before, after }) => after.onlys > before.onlys).map(({ path }) => path));
  }
  const support = changed.filter(({ path, before }) => before && supportsTests(path) && !mayHoldTests(path));
  return { ...found, changed: [...found.changed, ...support.map(({ path }) => path)] };
}

async function readFiles(changed: ChangedFile[]): Promise<File[]> {
  const files: File[] = [];
  for (const file of changed.filter(({ path }) => mayHoldTests(path))) {
    const { path, before, after } = await readEdit(file);
    const read = (text: string | undefined): TestFile => text ? readTests(path, text) : NO_TESTS;
    if (before !== after) {
      files.push({ path, isDeleted: after === undefined, before: read(before), after: read(after) });
    }
  }
  return files;
}

/** Gives each old test the new one that it became, if any. `added` has the new tests that are left. */
function followTests(files: File[]): { successors: Map<Placed, Placed | undefined>; added: Placed[] } {
  const on = (side: "before" | "after"): Placed[] =>
    files.flatMap((file) => file[side].tests.map((test) => ({ ...test, file })));
  const successors = new Map<Placed, Placed | undefined>(on("before").map((test) => [test, undefined]));
  let added = on("after");
  for (const identity of IDENTITIES) {
    const candidates = Map.groupBy(added.toReversed(), identity);
    for (const [old, now] of successors) successors.set(old, now ?? candidates.get(identity(old))?.pop());
    const taken = new Set(successors.values());
    added = added.filter((test) => !taken.has(test));
  }
  return { successors, added };
}

/** New tests may need new helpers and imports. Any other edit around the old tests may change what they check. */
function isRestEdited(file: File, homes: Set<File>, gained: number): boolean {
  const { before, after, isDeleted } = file;
  const now = new Set([...homes].flatMap((home) => home.after.rest.map(plain)));
  const mayDiffer = (line: string): boolean => (gained > 0 || isDeleted) && IMPORT.test(line);
  if (before.rest.some((line) => !now.has(plain(line)) && !mayDiffer(line))) return true;
  return !gained && before.tests.length > 0 && after.rest.length > before.rest.length;
}

/** Returns the names of the source files that are gone, and have not just moved. */
function subjectsDeleted(changed: ChangedFile[]): Set<string> {
  const sources = changed.filter(({ path }) => !isTestFile(path) && !supportsTests(path) && isCode(path));
  const named = (files: ChangedFile[]): Set<string> => new Set(files.map(({ path }) => subjectOf(path)));
  return named(sources.filter(({ after }) => !after)).difference(named(sources.filter(({ before }) => !before)));
}

function isCode(path: string): boolean {
  return Boolean(languageOf(path)) || !/\.(md|rst|txt|json|ya?ml|toml|html|css|svg|png)$/.test(path);
}
