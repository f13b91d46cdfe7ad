// Models carry over the argument names of the agents that they were trained on. Those whose meaning is certain are
// translated here. Any other key is an error, since dropping it could make a call do something that was not meant.

type Input = Record<string, unknown>;

/** The properties of a tool's JSON Schema. */
export type Properties = Record<string, { type?: string }>;

/** Other agents' names for each key. */
const SYNONYMS: Record<string, string[]> = {
  path: ["file_path", "filePath", "absolute_path", "target_file", "filename", "file", "dir_path"],
  offset: ["start_line", "startLine"],
  content: ["contents", "file_text"],
  old_string: ["oldString", "old_str", "oldText", "old_text"],
  new_string: ["newString", "new_str", "newText", "new_text"],
  replace_all: ["replaceAll"],
  command: ["cmd"],
  workdir: ["cwd", "working_directory", "directory", "dir_path"],
  background: ["run_in_background", "is_background"],
  glob: ["include"],
  ignore_case: ["-i", "ignoreCase", "case_insensitive"],
  literal: ["-F", "fixed_strings"],
  context: ["-C"],
  before_context: ["-B"],
  after_context: ["-A"],
  task: ["prompt"],
  agent: ["subagent_type"],
  name: ["skill"],
  arguments: ["args"],
};

/** Keys whose value must be converted too. Each conversion returns undefined if the value makes no sense. */
const CONVERSIONS: [from: string, to: string, convert: (value: number, input: Input) => number | undefined][] = [
  ["end_line", "limit", linesUpTo],
  ["endLine", "limit", linesUpTo],
  ["timeout_ms", "timeout_seconds", (ms) => ms > 0 ? ms / 1000 : undefined],
  ["timeout", "timeout_seconds", secondsIn],
];

/** Returns the input under the tool's own keys and types. Throws if a key is unknown, or is given two values. */
export function normaliseInput(given: Input, properties: Properties): Input {
  const valid = Object.keys(properties);
  const input: Input = {};
  const set = (key: string, value: unknown, written: string): void => {
    if (key in input && input[key] !== value) throw new Error(`"${written}" conflicts with "${key}". Give only one.`);
    input[key] = value;
  };

  const others = new Map<string, unknown>();
  for (const [written, value] of Object.entries(given)) {
    // Many models write null for an argument that they mean to leave out.
    if (value === null) continue;
    const key = valid.includes(written) ? written : valid.find((key) => SYNONYMS[key]?.includes(written));
    if (key) set(key, unquote(value, properties[key]!.type), written);
    else if (!changesNothing(written, value, valid)) others.set(written, value);
  }
  for (const [from, to, convert] of CONVERSIONS) {
    if (!others.has(from) || !valid.includes(to)) continue;
    const value = convert(Number(others.get(from)), input);
    if (value === undefined) throw new Error(`${from}: ${JSON.stringify(others.get(from))} is out of range.`);
    set(to, value, from);
    others.delete(from);
  }
  if (!others.size) return input;
  const unknown = [...others.keys()].map((key) => JSON.stringify(key)).join(", ");
  throw new Error(`Unknown key ${unknown}. ${valid.length ? `Valid keys: ${valid.join(", ")}.` : "It takes none."}`);
}

/** Tells whether a key only comments on the call, or asks a search for the format that it has anyway. */
function changesNothing(key: string, value: unknown, valid: string[]): boolean {
  if (key === "description" || key === "explanation") return true;
  const isGrep = valid.includes("literal");
  return isGrep && (key === "-n" && String(value) === "true" || key === "output_mode" && value === "content");
}

/** `timeout` means seconds to some agents and milliseconds to others. Where it could be either, the longer does no harm. */
function secondsIn(timeout: number): number | undefined {
  if (!(timeout > 0)) return undefined;
  return timeout > 3600 || timeout % 1000 === 0 ? timeout / 1000 : timeout;
}

function linesUpTo(last: number, { offset = 1 }: Input): number | undefined {
  const count = last - Math.max(1, Number(offset)) + 1;
  return count > 0 ? count : undefined;
}

/** Reads a number or a boolean that was sent as a string. */
function unquote(value: unknown, type: string | undefined): unknown {
  if (typeof value !== "string") return value;
  const word = value.trim().toLowerCase();
  if (type === "boolean" && (word === "true" || word === "false")) return word === "true";
  return (type === "number" || type === "integer") && /^-?\d+(\.\d+)?$/.test(word) ? Number(word) : value;
}
