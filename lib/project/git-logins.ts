// Finds the credentials in a checkout's own git configuration, which its agent can read like any of its files.
import { join } from "node:path";
import { secretsOf } from "../core/credentials.ts";
import type { Place } from "../core/protocol/spec.ts";
import { readDocument } from "../system/files.ts";
import { findGitRoot } from "../system/place.ts";
import { attempt } from "../util/errors.ts";

/** CI services log a checkout in with such a header. */
const EXTRA_HEADER = /^\s*extraheader\s*=\s*"?([\w-]+):\s*([^"\n]+)/gim;

export function gitLoginsAt({ root, gitDirs: [linked] }: Place): string[] {
  const text = attempt(() => readDocument(join(linked ?? join(findGitRoot(root) ?? root, ".git"), "config"))) ?? "";
  const inHeaders = [...text.matchAll(EXTRA_HEADER)].flatMap(([, name = "", value = ""]) => secretsOf(name, value));
  return [...secretsOf("", text), ...inHeaders];
}
