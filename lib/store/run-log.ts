import { join } from "node:path";
import type { StoredEvent, StoredEvents } from "../core/protocol/events.ts";
import type { RunSpec } from "../core/protocol/spec.ts";
import { apply, fold, type RunState } from "../core/state.ts";
import { OutputFile } from "../sandbox/output-files.ts";
import { EventLog, type LogFormat, type LogOwner, storageFailure } from "./event-log.ts";

export const RUN_LOG: LogFormat<StoredEvent, RunState> = {
  kind: "run",
  initial: (first) => fold([first]),
  apply,
  verbatim: new Set([
    ...["run", "parent", "call", "id", "name", "type", "reported", "loadedTools", "status", "code", "source", "finish"],
    ...["spec", "deny", "project", "place", "workdir", "path", "key", "wrote", "branch", "provider", "images"],
  ]),
};

/** One run's log, held by this process. */
export class RunLog extends EventLog<StoredEvents, StoredEvent, RunState> {
  /** Where long outputs are kept. */
  readonly outputDir = join(this.folder, "output");

  static create(owner: LogOwner, run: string, task: string, spec: RunSpec): RunLog {
    const data = { parent: spec.parent ?? null, workdir: spec.place.workdir, task, spec };
    return new RunLog(owner, RUN_LOG, run, { type: "run.started", data });
  }

  static open(owner: LogOwner, run: string): RunLog {
    return new RunLog(owner, RUN_LOG, run);
  }

  /** Stores a long text in a folder of outputs, and returns its path. */
  spill(text: string, folder: string): string {
    const file = new OutputFile(folder, this.owner.secrets);
    try {
      file.append(text, true);
    } catch (error) {
      throw storageFailure(file.path, error);
    }
    return file.path;
  }
}
