import { join } from "node:path";
import { FORMAT } from "../core/format.ts";
import type { Host } from "../core/host.ts";
import type { StoredEvent, StoredEvents } from "../core/protocol/events.ts";
import type { RunSpec } from "../core/protocol/spec.ts";
import type { Secrets } from "../core/secrets.ts";
import { apply, type RunState } from "../core/state.ts";
import { MAX_SPILL_BYTES } from "../core/tool.ts";
import { writeFile } from "../system/files.ts";
import { folderOf, type Held, hold } from "./folders.ts";
import { storageFailure } from "./journal.ts";
import { stateOf } from "./runs.ts";

/** One run's log and the state that it folds to, held by this process. */
export class RunLog {
  readonly state: RunState;
  readonly outputDir: string;
  readonly #held: Omit<Held<StoredEvent>, "entries">;
  #seq: number;

  private constructor(host: Host, run: string, { entries, ...held }: Held<StoredEvent>) {
    this.state = stateOf(host, run, entries)!;
    this.outputDir = join(folderOf(host, "run", run), "output");
    this.#held = held;
    this.#seq = entries.at(-1)!.seq;
  }

  static create(host: Host, secrets: Secrets, run: string, task: string, spec: RunSpec): [RunLog, StoredEvent] {
    const held = hold<StoredEvent>(host, secrets, "run", run, "new");
    try {
      const data = { parent: spec.parent ?? null, workdir: spec.place.workdir, task, spec };
      const started = held.journal.append(envelope(run, 1, "run.started", data));
      return [new RunLog(host, run, { ...held, entries: [started] }), started];
    } catch (error) {
      held.release();
      throw error;
    }
  }

  static open(host: Host, secrets: Secrets, run: string): RunLog {
    const held = hold<StoredEvent>(host, secrets, "run", run, "existing");
    try {
      return new RunLog(host, run, held);
    } catch (error) {
      held.release();
      throw error;
    }
  }

  /** Stores an event, and only then lets it take effect. */
  append<Type extends keyof StoredEvents>(type: Type, data: StoredEvents[Type]): StoredEvent {
    const event = this.#held.journal.append(this.next(type, data));
    this.#seq++;
    apply(this.state, event);
    return event;
  }

  /** The event that `append` would store. */
  next<Type extends keyof StoredEvents>(type: Type, data: StoredEvents[Type]): StoredEvent {
    return envelope(this.state.run, this.#seq + 1, type, data);
  }

  /** Stores a long text beside the log, and returns its path. */
  spill(text: string): string {
    const path = join(this.outputDir, `${crypto.randomUUID().slice(0, 8)}.txt`);
    try {
      writeFile(path, Buffer.from(text).subarray(0, MAX_SPILL_BYTES));
    } catch (error) {
      throw storageFailure(path, error);
    }
    return path;
  }

  close(): void {
    this.#held.release();
  }
}

function envelope<Type extends keyof StoredEvents>(
  run: string,
  seq: number,
  type: Type,
  data: StoredEvents[Type],
): StoredEvent {
  return { v: FORMAT, run, seq, at: new Date().toISOString(), type, data } as StoredEvent;
}
