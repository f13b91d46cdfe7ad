// Picks the failures out of a check's output.
import { clip, plural } from "../util/text.ts";
import { anyOf } from "./code.ts";

/** How test runners and compilers start the report of a failure. */
const FAILURE = anyOf(
  /^\s*(?:not ok\b(?!.*# TODO)|[✖✗✕×●❌]|\(fail\)|(?:--- )?FAIL|\d+\) \S)/,
  /^E {3}|^_{3,} .+ _{3,}$|^(?:ERROR|Traceback)\b|^---- .+ ----$|^panic:|\bpanicked at\b|^\[ERROR\]|^e: /,
  /\bFAIL(?:ED|URE)\b|^\s*(?:\w+\.)*\w*(?:Error|Exception)\b(?::| \[|$)|^\s*error\b|[:-] (?:fatal )?error\b|^\s*\S+\.go:\d+:\d+: /,
);
/** Words that may mean a failure in a format that has no pattern above. */
const HINT = /\b(fail(s|ed|ure|ing)?|errors?|fatal|assert\w*|expected|mismatch)\b/i;
/** A test that passed may have any of those words in its name. */
const PASS = anyOf(
  /^\s*(?:ok\b|[✓✔√]|\(pass\)|(?:--- )?PASS\b|=== (?:RUN|PAUSE|CONT)\b|# Subtest:)/,
  /\.\.\. ok$| PASSED\b|Failures: 0, Errors: 0/,
);

const MAX_LINE_CHARS = 500;
const LINES_BEFORE = 3;
const LINES_AFTER = 30;
const LAST_LINES = 12;
/** The most that a note of left-out lines takes. */
const NOTE_CHARS = 28;

/** Returns at most `limit` characters of the output, in their order. Output that fits comes back whole. */
export function pickFailures(output: string, limit: number): string {
  if (output.length <= limit) return output;
  const lines = output.trimEnd().split("\n").map((line) => clip(line.trimEnd(), MAX_LINE_CHARS));
  const passed = lines.map(isPass);
  const matching = (pattern: RegExp): number[] =>
    lines.flatMap((line, at) => !passed[at] && line.search(pattern) >= 0 ? [at] : []);
  const failures = matching(FAILURE);

  const picked = new Set<number>();
  let used = NOTE_CHARS;
  const pick = (wanted: Iterable<number>, share: number): void => {
    for (const at of wanted) {
      const line = lines[at];
      if (line === undefined || picked.has(at)) continue;
      const cost = line.length + 1 + (picked.has(at - 1) || picked.has(at + 1) ? 0 : NOTE_CHARS);
      if (used + cost > limit * share) return;
      picked.add(at);
      used += cost;
    }
  };
  const around = function* (starts: number[]): Generator<number> {
    for (const start of starts) {
      for (let at = start; at <= start + LINES_AFTER && !passed[at]; at++) yield at;
      for (let at = start - 1; at >= start - LINES_BEFORE && !passed[at]; at--) yield at;
    }
  };

  // The summary comes last. The first failures matter most, since later ones often follow from them.
  const backwards = [...lines.keys()].reverse();
  pick(backwards.slice(0, LAST_LINES).filter((at) => !passed[at]), 0.2);
  pick(around(failures.slice(0, 1)), 0.5);
  pick(failures, 0.6);
  pick(around(failures), 1);
  pick(around(matching(HINT)), 1);
  if (!failures.length) {
    pick(lines.keys().take(LAST_LINES), 1);
    pick(backwards.filter((at) => !passed[at]), 1);
  }
  return picked.size ? show(lines, picked) : clip(output, limit);
}

/** Tells whether a line of a check's output reports a test that passed. */
export function isPass(line: string): boolean {
  return line.search(PASS) >= 0;
}

function show(lines: string[], picked: Set<number>): string {
  const shown: string[] = [];
  let next = 0;
  for (const at of [...picked, lines.length].sort((a, b) => a - b)) {
    if (at > next) shown.push(`[${plural(at - next, "line")} left out]`);
    shown.push(...lines.slice(at, at + 1));
    next = at + 1;
  }
  return shown.join("\n");
}
