// Runs a fleet's `notify` at the end of a command, once for each thing that a person should know.
import { join } from "node:path";
import { describeCommand } from "../../core/shell.ts";
import { writeFile } from "../../system/files.ts";
import { messageOf } from "../../util/errors.ts";
import { runUnconfined, tidy } from "../actions/command.ts";
import type { FleetContext } from "../context.ts";
import type { Ending } from "../protocol/events.ts";
import { noticesOf } from "../report/notices.ts";

/** A failure is only a warning. A notice that could not even be started is left for the next command. */
export async function notify(context: FleetContext, ending: Ending): Promise<void> {
  const { runtime, log, plan: { notify: command, folder = log.folder }, watcher, signal } = context;
  if (!command || signal.aborted) return;
  const path = join(log.folder, "notice.json");
  try {
    for (const { key, event, job, message, url } of noticesOf(log.state, ending)) {
      writeFile(path, JSON.stringify(runtime.secrets.redactAll({ event, fleet: log.id, job, message, url })));
      const result = await runUnconfined(context, `exec <"$HELIX_NOTICE"\n${command}`, folder, { HELIX_NOTICE: path });
      if (result.code) watcher.warn?.(`notify failed: ${tidy(describeCommand(result))}`);
      log.record("fleet.notified", { key });
    }
  } catch (error) {
    watcher.warn?.(`notify did not run: ${messageOf(error)}`);
  }
}
