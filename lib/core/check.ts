// The shape of every check that an answer is held to. lib/agent/check-answer.ts lists them.
import type { Boundary } from "./boundary.ts";
import type { Change } from "./change.ts";
import type { MessageSource } from "./protocol/events.ts";
import type { Secrets } from "./secrets.ts";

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
  fault(subject: Subject): string | undefined | Promise<string | undefined>;
}

/** What a check can look at with no agent, as after a fleet's script. */
export interface Work {
  /** Works out the change, which takes time, so a check asks only if it must. It is undefined if none is kept. */
  change(): Promise<Change | undefined>;
  boundary: Boundary;
  /** The values that the change may not add. Only a job has them, since only its change leaves as a commit. */
  secrets?: Secrets;
}
