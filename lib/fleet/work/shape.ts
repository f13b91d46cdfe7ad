// Sums up a change, so that a learnt script's can be compared with those of the agents that taught it.
import { createHash } from "node:crypto";
import { bytesOf, type Content } from "../../core/change.ts";
import type { Git } from "../../git/git.ts";
import { changeToTree } from "../../git/tree-change.ts";
import type { Shape } from "../protocol/evidence.ts";

/** A change may have this many times the lines of the largest that the script was taught. */
const MAX_GROWTH = 10;

export interface Outline {
  shape: Shape;
  /** It is the same for two changes that give the same content, apart from white space. */
  digest: string;
}

export async function outlineOf(git: Git, base: string, tree: string): Promise<Outline> {
  const digest = createHash("sha256");
  let empties = false;
  for (const { path, before, after } of (await changeToTree(git, { start: base }, tree)).files) {
    const content = after && await withoutSpace(after);
    digest.update(JSON.stringify([path, content]));
    empties ||= content === "" && await withoutSpace(before) !== "";
  }
  // A file that is moved is not deleted, and counts only with the lines that differ.
  const compare = (...flags: string[]): Promise<string> => git.text(["diff-tree", "-r", "-M", ...flags, base, tree]);
  const counts = (await compare("--numstat")).match(/^\d+\t\d+/gm) ?? [];
  const lines = counts.flatMap((pair) => pair.split("\t")).reduce((sum, count) => sum + Number(count), 0);
  const deletes = await compare("--name-only", "--diff-filter=D") !== "";
  return { shape: { deletes, empties, lines }, digest: digest.digest("hex") };
}

/** Returns the shape that covers all of these. */
export function widestOf(shapes: Shape[]): Shape {
  return {
    deletes: shapes.some(({ deletes }) => deletes),
    empties: shapes.some(({ empties }) => empties),
    lines: Math.max(1, ...shapes.map(({ lines }) => lines)),
  };
}

export function isUnlike({ deletes, empties, lines }: Shape, taught: Shape): boolean {
  return deletes && !taught.deletes || empties && !taught.empties || lines > MAX_GROWTH * taught.lines;
}

async function withoutSpace(content: Content | undefined): Promise<string> {
  return (await bytesOf(content)).toString("latin1").replace(/[ \t\r\n]+/g, "");
}
