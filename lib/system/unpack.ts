import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { version } from "../../package.json" with { type: "json" };
import { writeFile } from "./files.ts";

/** Returns where this version of helix keeps a file of its own, in `$HELIX_HOME`. */
export function bundlePath(home: string, name: string): string {
  return join(home, "bundle", `${version}-${process.platform}-${process.arch}`, name);
}

/** Puts a program from inside the binary on disk, where the kernel can run it. Returns its path. */
export function unpackProgram(home: string, name: string, embedded: string): string {
  const path = bundlePath(home, name);
  if (!existsSync(path)) writeFile(path, readFileSync(embedded), 0o755);
  return path;
}
