// The interface between the loop and the runtime that drives it.
import type { Budget } from "../core/budget.ts";
import type { Examination, MoreChecks } from "../core/check.ts";
import type { Stop } from "../core/errors.ts";
import type { Model } from "../core/model.ts";
import type { LiveEvents, StoredEvents } from "../core/protocol/events.ts";
import type { Image } from "../core/protocol/message.ts";
import type { Place } from "../core/protocol/spec.ts";
import type { Secrets } from "../core/secrets.ts";
import type { RunSettings } from "../core/settings.ts";
import type { RunState } from "../core/state.ts";
import type { Deadline } from "../core/timeout.ts";
import type { SubAgents } from "../core/tool.ts";
import type { Workspace } from "../core/workspace.ts";

/** Wraps each run of `test` or `verify`. A fleet uses it to find the files that the command leaves behind. */
export type AroundVerify = <T>(verify: () => Promise<T>) => Promise<T>;

/** What the loop can do with an agent's sub-agents, besides what its tools can. */
export interface Delegation extends SubAgents {
  /** Whether any is at work. */
  readonly running: boolean;
  /** Tells the model the outcomes that no tool result has reported. */
  deliverResults(): void;
}

/** Everything that the loop needs for one turn. */
export interface Agent {
  readonly state: RunState;
  /** The id of the top-level run. */
  readonly rootRun: string;
  /** Whether this is a top-level agent that has made no model call since this process opened its run. */
  readonly startsSession: boolean;
  /** The settings in force, which a server or a parent may have narrowed from the stored ones. */
  readonly settings: RunSettings;
  readonly signal: AbortSignal;
  readonly model: Model;
  readonly budget: Budget;
  readonly deadline?: Deadline;
  readonly children: Delegation;
  readonly workspace: Workspace;
  readonly secrets: Secrets;
  readonly aroundVerify?: AroundVerify;
  readonly checks: MoreChecks;
  /** Must come before any step that can write, in the place where it runs. It takes the turn's snapshot if need be. */
  beforeWrite(place: Place): Promise<void>;
  /** Begins a look at the work that its answer is judged by. */
  examine(): Examination;
  /** The images that the provider has refused in this turn. Later requests leave them out. */
  readonly refusedImages: Set<Image>;
  /** Stores the event, folds it into `state`, and then shows it. */
  record<Type extends keyof StoredEvents>(type: Type, data: StoredEvents[Type]): void;
  announce<Type extends keyof LiveEvents>(type: Type, data: LiveEvents[Type]): void;
  /** Records a warning, unless an agent of this run has given it already. */
  warn(message: string): void;
  /** Ends the turn now, whatever it is waiting for. */
  halt(reason: Stop): void;
  /** Stores a long text, and returns its path. */
  spill(text: string): string;
  /** Moves to a registered project. */
  moveTo(project: string): Promise<void>;
}
