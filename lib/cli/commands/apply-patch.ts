import { applyPatch } from "../../sandbox/apply-patch.ts";
import { messageOf } from "../../util/errors.ts";
import type { Terminal } from "../terminal/streams.ts";

/** Is the `apply_patch` of an agent's commands. The patch is its one argument, or else its input. */
export async function applyPatchCommand([patch]: string[], cwd: string, { out, err }: Terminal): Promise<number> {
  try {
    out.line(applyPatch(patch ?? await Bun.stdin.text(), cwd));
    return 0;
  } catch (error) {
    err.line(`apply_patch: ${messageOf(error)}`);
    return 1;
  }
}
