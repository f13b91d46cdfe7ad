import { readFileSync } from "node:fs";
import { attempt } from "../util/errors.ts";

/** Returns the home folders that the machine's own user database names, by user id. */
export function accountHomes(): Map<number | undefined, string> {
  const rows = attempt(() => readFileSync("/etc/passwd", "utf8"))?.matchAll(
    /^[^:\n]*:[^:\n]*:(\d+):.*:(\/[^:\n]*):[^:\n]*$/gm,
  );
  return new Map(rows?.map(([, id, home = ""]) => [Number(id), home]));
}
