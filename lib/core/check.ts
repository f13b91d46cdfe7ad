// The shape of every check that an answer is held to. lib/agent/check-answer.ts lists them.
import type { Boundary } from "./boundary.ts";
import type { Change } from "./change.ts";
import type { Failure } from "./errors.ts";
import type { Verdict } from "./proof.ts";
import type { MessageSource } from "./protocol/events.ts";
import type { Secrets } from "./secrets.ts";
import type { RunSettings } from "./settings.ts";

export type CheckCommand = "test" | "verify";

/** Why a subject does not pass. A `Failure` has a code of its own, in place of the check's. */
export type Fault = string | Failure | undefined;

export interface Check<Subject = Work> {
  /** The source of the messages that it sends to the model. Its tries are counted by those. */
  name: MessageSource;
  /** The error code once the model has had all its tries. */
  code: string;
  /** What the model should do about a fault. */
  advice: string;
  /** How many answers in one turn may fail it. The last of them ends the turn. */
  tries: number;
  /** Says why the subject does not pass, or returns nothing. */
  fault(subject: Subject): Fault | Promise<Fault>;
}

/** One look at some work, for one pass through the checks. Each part takes time, so a check asks only if it must. */
export interface Examination {
  /** It is undefined if no change is kept. */
  change(): Promise<Change | undefined>;
  /** The ways in which the change weakens the tests or the checks. */
  weakenings(): Promise<{ kind: NonNullable<RunSettings["accept"]>[number]; paths: string[] }[]>;
  /** It is undefined if there is no judge, or no change to judge. */
  verdict(): Promise<Verdict | undefined>;
}

/** The checks that a fleet adds to every run's: those before any reading of the change, and those before the judge. */
export interface MoreChecks {
  first: Check[];
  last: Check[];
}

/** What a check can look at with no agent, as after a fleet's script. */
export interface Work extends Examination {
  settings: Pick<RunSettings, CheckCommand | "accept">;
  /** Runs a check's command, and describes its failure, if it fails. */
  run(check: CheckCommand, command: string): Promise<string | undefined>;
  boundary: Boundary;
  /** The values that the change may not add. Only a job has them, since only its change leaves as a commit. */
  secrets?: Secrets;
}
