// This folder stores runs and fleets. Each is a folder with a lock and an append-only log of events, and its state is
// a fold of that log.
import * as fs from "node:fs";
import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { Stop, UsageError } from "../core/errors.ts";
import { FORMAT } from "../core/format.ts";
import type { Host } from "../core/host.ts";
import type { Secrets } from "../core/secrets.ts";
import { isDirectory } from "../system/paths.ts";
import { attempt, errnoOf, messageOf } from "../util/errors.ts";
import { folderOf, type Kind, logPathOf, notFound } from "./folders.ts";
import { readJsonLines } from "./json-lines.ts";
import { isLocked, type Release, tryLock } from "./lock.ts";

/** What differs between a run's log and a fleet's. */
export interface LogFormat<Event, State> {
  kind: Kind;
  /** Returns the state before any event is applied, or undefined if this cannot be a first event. */
  initial(first: Event): State | undefined;
  apply(state: State, event: Event): void;
  /** Returns the number of the event that follows this one, where that is not simply the next. */
  seqAfter?(event: Event): number;
  /** The fields that hold paths, ids and settings. Work depends on them, so they are never redacted. */
  verbatim: Set<string>;
}

/** The process that writes a log: where it stores things, and what it must keep out of them. */
export interface LogOwner {
  host: Host;
  secrets: Secrets;
}

interface AnyEvent {
  seq: number;
  type: string;
  data: unknown;
}

/** A log that this process has locked, with the state that it folds to. `Data` maps each event type to its data. */
export class EventLog<Data, Event extends AnyEvent, State> {
  readonly state: State;
  readonly folder: string;
  /** The newest event. */
  last!: Event;
  readonly #path: string;
  readonly #unlock: Release;
  readonly #fd: number;
  #size: number;

  /** Makes a new log that begins with `first` or, without one, opens a stored log. */
  constructor(
    protected readonly owner: LogOwner,
    private readonly format: LogFormat<Event, State>,
    readonly id: string,
    first?: { type: keyof Data; data: Data[keyof Data] },
  ) {
    const { kind } = format;
    this.folder = folderOf(owner.host, kind, id);
    this.#path = logPathOf(owner.host, kind, id);
    const inUse = (): UsageError =>
      new UsageError(`The ${kind} id "${id}" is in use. Choose another, or resume that ${kind}.`, "conflict");
    if (!first && !isDirectory(this.folder)) throw notFound(kind, id);
    using undo = new DisposableStack();
    try {
      mkdirSync(this.folder, { recursive: true });
      const unlock = tryLock(owner.host, this.folder);
      if (!unlock) throw first ? inUse() : new UsageError(`The ${kind} "${id}" is still running.`, "conflict");
      undo.defer(this.#unlock = unlock);
      const { entries, end } = readJsonLines<Event>(this.#path);
      if (first && entries.length) throw inUse();
      if (!first && !entries.length) throw notFound(kind, id);
      this.#fd = undo.adopt(fs.openSync(this.#path, "a", 0o600), fs.closeSync);
      this.#size = end;
      // A crash may have left half a line.
      if (fs.fstatSync(this.#fd).size > end) fs.ftruncateSync(this.#fd, end);
      if (first) entries.push(this.#write(this.next(first.type, first.data)));
      // Whoever watches the list by its folder's time must also learn of one that is taken up again.
      else attempt(() => fs.utimesSync(dirname(this.folder), new Date(), new Date()));
      this.last = entries.at(-1)!;
      this.state = foldLog(format, this.#path, entries)!;
      undo.move();
    } catch (error) {
      throw error instanceof UsageError || error instanceof Stop ? error : storageFailure(this.folder, error);
    }
  }

  /** Stores an event, and only then applies it to the state. */
  append<Type extends keyof Data>(type: Type, data: Data[Type]): Event {
    this.last = this.#write(this.next(type, data));
    this.format.apply(this.state, this.last);
    return this.last;
  }

  /** Returns the event that `append` would store, redacted. */
  next<Type extends keyof Data>(type: Type, data: Data[Type]): Event {
    const { kind, verbatim, seqAfter = (event: Event) => event.seq + 1 } = this.format;
    const envelope = {
      v: FORMAT,
      [kind]: this.id,
      seq: this.last ? seqAfter(this.last) : 1,
      at: new Date().toISOString(),
    };
    return { ...envelope, type, data: this.owner.secrets.redactAll(data, verbatim) } as AnyEvent as Event;
  }

  close(): void {
    fs.closeSync(this.#fd);
    this.#unlock();
  }

  /** Returns the event as a later reader will see it. */
  #write(event: Event): Event {
    const line = JSON.stringify(event);
    const bytes = Buffer.from(`${line}\n`);
    try {
      fs.writeFileSync(this.#fd, bytes);
    } catch (error) {
      // If this fails too, readers still drop the partial line.
      attempt(() => fs.ftruncateSync(this.#fd, this.#size));
      throw storageFailure(this.#path, error);
    }
    this.#size += bytes.length;
    return JSON.parse(line);
  }
}

/** Reads a log without taking its lock. Returns undefined if it has no events. */
export function readLog<Event, State>(host: Host, format: LogFormat<Event, State>, id: string): State | undefined {
  const path = logPathOf(host, format.kind, id);
  return foldLog(format, path, readJsonLines<Event>(path).entries);
}

/**
 * Reads a run or fleet, and returns with it the status that it has if it has not ended. The lock is looked at first,
 * so that one which ends in between is seen as ended, and not as interrupted.
 */
export function readWithStatus<T>(host: Host, kind: Kind, id: string, read: () => T): [T, "running" | "interrupted"] {
  const live = isLocked(folderOf(host, kind, id));
  return [read(), live ? "running" : "interrupted"];
}

export function storageFailure(path: string, error: unknown): Stop {
  const reason = errnoOf(error) ?? messageOf(error);
  return new Stop(
    "failed",
    "storage",
    `Cannot write ${path} (${reason}). Free some space or mend the disk, then resume.`,
  );
}

function foldLog<Event, State>(format: LogFormat<Event, State>, path: string, events: Event[]): State | undefined {
  if (!events.length) return undefined;
  const state = attempt(() => {
    const state = format.initial(events[0]!);
    if (state) { for (const event of events) format.apply(state, event); }
    return state;
  });
  if (!state) throw new UsageError(`${path} is damaged: its events do not make up a ${format.kind}.`, "conflict");
  return state;
}
