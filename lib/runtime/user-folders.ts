// Protects the user's folders that a run and its sub-agents work in, with a snapshot and a guard on git's hooks and
// configuration. The code for both is loaded at the first step that can write.
import { existsSync } from "node:fs";
import type { Change } from "../core/change.ts";
import type { Host } from "../core/host.ts";
import type { Outcome } from "../core/protocol/outcome.ts";
import type { Place, RunSpec } from "../core/protocol/spec.ts";
import type { RunState } from "../core/state.ts";
import type { GitGuard } from "../snapshot/git-guard/guard.ts";
import type { Recorder } from "../snapshot/recorder.ts";
import { gitGuardsFolder } from "../store/folders.ts";
import { snapshotsFolderOf } from "../store/runs.ts";
import { listFolder } from "../system/files.ts";
import { isInside } from "../system/paths.ts";
import { messageOf } from "../util/errors.ts";
import { KeyedMutex } from "../util/waiting.ts";

const MAX_CHANGED = 100;
/** How long a turn that is cancelled may spend on working out what it changed. What is left is done when asked for. */
const GRACE_MS = 5000;

export interface TurnReport extends Pick<Outcome, "changed" | "changedCount"> {
  /** What the user must be told. */
  notices: string[];
}

/** Takes back what killed runs did to git's hooks and configuration. Returns what the user must be told. */
export async function takeBackAfterKills(host: Host): Promise<string[]> {
  if (!listFolder(gitGuardsFolder(host)).length) return [];
  return await (await import("../snapshot/git-guard/guard.ts")).takeBackAbandoned(host);
}

export class UserFolders {
  /** The folders that are protected in this turn. */
  readonly #protected = new Set<string>();
  readonly #mutex = new KeyedMutex<this>();
  #recorder?: Recorder;
  #guard?: GitGuard;

  /** `state` and `spec` are the top-level run's. */
  constructor(private readonly host: Host, private readonly state: RunState, private readonly spec: RunSpec) {}

  /** Whether any agent has come to a step that can write in this turn. */
  get isInUse(): boolean {
    return this.#protected.size > 0;
  }

  /** Returns those of the top-level agent's folders that hold this one. */
  outerFolders(root: string): string[] {
    return [this.state.place.root, ...this.spec.addDirs ?? []].filter((folder) => isInside(root, folder));
  }

  /** Protects the folders that an agent in this place can write to. Throws the `Stop` that ends the turn if it cannot. */
  async beforeWrite({ root, mirror }: Place, addDirs: string[] = [], signal: AbortSignal): Promise<void> {
    // One snapshot of the top-level agent's folder serves all the sub-agents that work in parts of it.
    for (const folder of mirror ? [] : [...this.outerFolders(root), root, ...addDirs]) {
      if (!this.#protected.has(folder)) await this.#mutex.run(this, () => this.#protect(folder, signal));
    }
  }

  /** Returns what has changed since the last answer that was accepted, unless no snapshot is kept. */
  async change(signal: AbortSignal): Promise<Change | undefined> {
    if (this.spec.noSnapshot) return undefined;
    const recorder = await this.#recorderIfNeeded();
    const { root } = this.spec.place;
    return recorder ? await this.#mutex.run(this, () => recorder.change(signal)) : { root, files: [] };
  }

  /** Takes back the turn's changes to git, and stores the rest. `isBusy` says that a command is still running. */
  async endTurn(
    { accepted, isBusy }: { accepted: boolean; isBusy: boolean },
    cancelled: AbortSignal,
  ): Promise<TurnReport> {
    const guard = this.#guard;
    const notices = await guard?.takeBack() ?? [];
    this.#protected.clear();
    if (!isBusy) this.#closeGuard();
    using deadline = afterGrace(cancelled);
    try {
      const recorder = await this.#recorderIfNeeded();
      const ended = await recorder?.endTurn(accepted, deadline.signal);
      if (ended?.notice) notices.push(ended.notice);
      if (ended && guard) notices.push(...await guard.takeBackIn(ended.made, this.spec.addDirs ?? []));
      if (this.spec.noSnapshot) return { notices };
      const changed = await recorder?.changed(deadline.signal) ?? [];
      return { notices, changed: changed.slice(0, MAX_CHANGED), changedCount: changed.length };
    } catch (error) {
      const advice = `To try again: helix runs diff ${this.state.run}`;
      return { notices: [...notices, `Could not work out what the run changed. ${messageOf(error)} ${advice}`] };
    }
  }

  /** Takes back what commands did to git after the last turn had ended. Returns what the user must be told. */
  async close(): Promise<string[]> {
    const notices = await this.#guard?.takeBack() ?? [];
    this.#closeGuard();
    return notices;
  }

  async #protect(folder: string, signal: AbortSignal): Promise<void> {
    if (this.#protected.has(folder)) return;
    signal.throwIfAborted();
    const { GitGuard } = await import("../snapshot/git-guard/guard.ts");
    const guard = this.#guard ??= new GitGuard(this.host, this.state.run);
    const checkouts = this.spec.noSnapshot ? [] : await (await this.#openRecorder()).cover(folder, signal);
    for (const watched of [folder, ...checkouts]) await guard.watch(watched, this.spec.addDirs ?? []);
    this.#protected.add(folder);
  }

  #closeGuard(): void {
    this.#guard?.close();
    this.#guard = undefined;
  }

  async #recorderIfNeeded(): Promise<Recorder | undefined> {
    const isNeeded = this.#recorder || existsSync(snapshotsFolderOf(this.host, this.state.run));
    return isNeeded ? await this.#openRecorder() : undefined;
  }

  async #openRecorder(): Promise<Recorder> {
    const { Recorder } = await import("../snapshot/recorder.ts");
    return this.#recorder ??= new Recorder(this.host, this.state.run, this.spec.place.root);
  }
}

/** Returns a signal that fires a little after the one given. */
function afterGrace(cancelled: AbortSignal): { signal: AbortSignal } & Disposable {
  const late = new AbortController();
  let timer: Timer | undefined;
  const start = (): void => {
    timer = setTimeout(() => late.abort(new Error("There was no time.")), GRACE_MS);
  };
  if (cancelled.aborted) start();
  cancelled.addEventListener("abort", start);
  return {
    signal: late.signal,
    [Symbol.dispose]() {
      cancelled.removeEventListener("abort", start);
      clearTimeout(timer);
    },
  };
}
