// Picks the failures out of a check's output.
import { clip } from "../util/text.ts";

/** Returns at most `limit` characters of the output. Output that fits comes back whole. */
export function pickFailures(output: string, limit: number): string {
  if (output.length <= limit) return output;
  const failures = output.split("\n").filter((line) => /^not ok|FAIL/.test(line));
  return clip(failures.join("\n") || output, limit, "\n…\n");
}
