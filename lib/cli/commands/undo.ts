// `helix runs diff` and `helix runs undo`.
import { isatty } from "node:tty";
import { openHost } from "../../config/load.ts";
import { namePaths } from "../../core/change.ts";
import { diffRun } from "../../snapshot/diff.ts";
import { REPOSITORY } from "../../snapshot/git-state.ts";
import { type Undone, undoRun } from "../../snapshot/undo.ts";
import { plural } from "../../util/text.ts";
import type { Invocation } from "../arguments.ts";
import { cancellation } from "../cancellation.ts";
import { columns, sanitize } from "../terminal/streams.ts";

export async function diff(invocation: Invocation): Promise<number> {
  const { operands: [run = ""], terminal: { out, err } } = invocation;
  const printsPatch = !invocation.has("stat") && !invocation.has("json");
  const files = [];
  for await (const { patch, ...file } of diffRun(openHost(invocation.launch), run, cancellation(invocation))) {
    files.push(file);
    if (!printsPatch) continue;
    // A pipe gets the very bytes, so that the patch applies.
    if (isatty(1)) out.writeForeign(patch.toString());
    else out.writer.write(patch);
    await out.writer.drained();
  }
  if (invocation.has("json")) out.json({ files });
  else if (!files.length) err.line("The run changed no file.");
  else if (!printsPatch) {
    const rows = files.map(({ status, path, added, removed }) => [
      status,
      added === null ? "binary" : `+${added} -${removed}`,
      sanitize(namePaths([path])),
    ]);
    out.line(columns(rows).join("\n"));
  }
  return 0;
}

export async function undo(invocation: Invocation): Promise<number> {
  const { operands: [run = ""], terminal: { out, err } } = invocation;
  const options = { force: invocation.has("force"), signal: cancellation(invocation) };
  const undone = await undoRun(openHost(invocation.launch), run, options);
  if (invocation.has("json")) out.json(undone);
  else out.line(sanitize(describe(undone)));
  const { failed } = undone;
  for (const { path, message } of failed.slice(0, 20)) {
    err.line(sanitize(`helix: Could not put back ${namePaths([path])}: ${message}`));
  }
  if (!failed.length) return 0;
  err.line(`helix: ${plural(failed.length, "path")} not put back. Mend the cause, and run this command again.`);
  return 1;
}

function describe({ restored, removed, git, left, notKept, failed, keptIn }: Undone): string {
  const isIdle = !restored && !removed && !git.length && !failed.length;
  const inGit = git.map((key) => key === REPOSITORY ? ".git" : key);
  return [
    isIdle ? "No file needed putting back." : `Put back ${plural(restored, "file")}, and removed ${removed}.`,
    git.length && `Put back in git: ${namePaths(inGit)}`,
    left.length && `These were made during the run, and stay: ${namePaths(left)}`,
    notKept.length && `These ignored folders have gone, and were not in the snapshot: ${namePaths(notKept)}`,
    keptIn && `What was overwritten or removed is kept in ${keptIn}`,
  ].filter(Boolean).join("\n");
}
