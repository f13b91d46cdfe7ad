import { join } from "node:path";
import { FORMAT } from "../core/format.ts";
import type { Host } from "../core/host.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { folderOf, type Held, hold, journalOf, notFound } from "../store/folders.ts";
import { readJournal } from "../store/journal.ts";
import { isLocked } from "../store/lock.ts";
import { listFolder } from "../system/files.ts";
import type { FleetPlan } from "./plan.ts";
import { applyToFleet, type FleetEvent, type FleetEvents, type FleetState, foldFleet, type JobState } from "./state.ts";

/** One fleet's log and the state that it folds to, held by this process. */
export class FleetLog {
  readonly state: FleetState;
  /** Told of each event once it is stored. */
  onEvent?: (event: FleetEvent) => void;
  readonly #held: Omit<Held<FleetEvent>, "entries">;
  #seq: number;

  private constructor({ entries, ...held }: Held<FleetEvent>) {
    this.state = foldFleet(entries)!;
    this.#held = held;
    this.#seq = entries.at(-1)!.seq;
  }

  static create({ host, secrets }: Runtime, fleet: string, plan: FleetPlan): FleetLog {
    const held = hold<FleetEvent>(host, secrets, "fleet", fleet, "new");
    try {
      return new FleetLog({ ...held, entries: [held.journal.append(envelope(fleet, 1, "fleet.started", { plan }))] });
    } catch (error) {
      held.release();
      throw error;
    }
  }

  static open({ host, secrets }: Runtime, fleet: string): FleetLog {
    return new FleetLog(hold(host, secrets, "fleet", fleet, "existing"));
  }

  append<Type extends keyof FleetEvents>(type: Type, data: FleetEvents[Type]): void {
    const event = this.#held.journal.append(envelope(this.state.fleet, this.#seq + 1, type, data));
    this.#seq++;
    applyToFleet(this.state, event);
    this.onEvent?.(event);
  }

  update(name: string, changes: Partial<JobState>): void {
    this.append("job.updated", { name, ...changes });
  }

  close(): void {
    this.#held.release();
  }
}

function envelope<Type extends keyof FleetEvents>(
  fleet: string,
  seq: number,
  type: Type,
  data: FleetEvents[Type],
): FleetEvent {
  return { v: FORMAT, fleet, seq, at: new Date().toISOString(), type, data } as FleetEvent;
}

export interface StoredFleet {
  state: FleetState;
  /** A process holds it. */
  live: boolean;
}

export function readFleet(host: Host, fleet: string): StoredFleet {
  // The lock is looked at first: a fleet that ends in between is then seen as ended, not as interrupted.
  const live = isLocked(folderOf(host, "fleet", fleet));
  const state = foldFleet(readJournal<FleetEvent>(journalOf(host, "fleet", fleet)).entries);
  if (!state) throw notFound("fleet", fleet);
  return { state, live };
}

export function fleetIds(host: Host): string[] {
  return listFolder(join(host.home, "fleets")).filter((entry) => entry.isDirectory()).map((entry) => entry.name);
}
