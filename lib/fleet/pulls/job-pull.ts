// This folder reads and writes pull requests for the actions, through the interface of lib/forge/.
// This file is one job's pull request: what helix stores of it, and its record and answers on the forge.
import { Failure } from "../../core/errors.ts";
import type { Forge, PullRequest } from "../../forge/forge.ts";
import type { FleetContext } from "../context.ts";
import type { Job } from "../job/job.ts";
import { keyOf, type PersonNeed } from "../job/pull-needs.ts";
import type { PullMemory, PullState } from "../protocol/job.ts";
import { answeredAmong } from "./discussion.ts";
import { withAnswered, withMemory } from "./memory.ts";
import { findPull } from "./own.ts";
import { newestMemory, type Observation, readPull } from "./read.ts";
import { needComment } from "./text.ts";

export interface Fetched {
  forge: Forge;
  pull: PullRequest;
  memory: PullMemory;
}

type RoundEnding = "opened" | "done" | "failed" | "overtaken";

/** Names one ending of the job's present round, so that its record counts it once. */
export function roundIdOf({ plan }: FleetContext, { roundNumber }: Job, ending: RoundEnding): string {
  return `${plan.uid} ${roundNumber} ${ending}`;
}

export class JobPull {
  constructor(private readonly context: FleetContext, private readonly job: Job, public state: PullState) {}

  /** Stores these changes, if they are any. */
  store(changes: Partial<PullState>): void {
    const pr = { ...this.state, ...changes };
    if (!Bun.deepEquals(pr, this.state)) this.context.log.record("pull.updated", { name: this.job.name, pr });
    this.state = pr;
  }

  /** Reads the pull request with its checks and requests, and stores what it saw. */
  async read(fully = false): Promise<Observation> {
    const seen = await readPull(this.context, this.job, this.state, fully);
    this.store(seen.pr);
    return seen;
  }

  /** Reads the pull request alone, for something to be done to it. So it refuses one that is not the job's. */
  async fetch(): Promise<Fetched> {
    const { forge, pull, isOwn } = await findPull(this.context, this.job, this.state);
    if (!isOwn) throw new Failure("not_own_pull_request", `${pull.url} is not this job's, so helix leaves it alone.`);
    return { forge, pull, memory: newestMemory(pull, this.state.memory) };
  }

  /** Posts a comment, unless helix has answered all of these: requests, needs, or anything else that has a key. */
  async answer(keys: string[] | undefined, comment: string): Promise<void> {
    if (!keys?.length) return;
    const { forge, pull } = await this.fetch();
    const answered = await answeredAmong(forge, await forge.listComments(pull));
    const open = keys.filter((key) => !answered.has(key));
    if (open.length) await forge.comment(pull, withAnswered(this.context.runtime.secrets.redact(comment), open));
  }

  /** Says once why a person is needed. The same comment answers `requests`. */
  async tell(need: PersonNeed, requests: string[] = []): Promise<void> {
    const key = keyOf(need, this.state);
    await this.answer([...requests, key], needComment(need, requests.length > 0));
    const left = this.state.requests.filter((id) => !requests.includes(id));
    this.store({ told: [...new Set(this.state.told).add(key)], requests: left, activity: undefined });
  }

  /** Writes a changed memory into the pull request's body. `rewrite` gets the body as it is now. */
  async remember(change: (memory: PullMemory) => PullMemory, rewrite = (body: string) => body): Promise<void> {
    const { forge, pull, memory: before } = await this.fetch();
    const changed = change(before);
    const memory = changed === before ? before : { ...changed, revision: before.revision + 1 };
    const body = rewrite(pull.body);
    if (memory !== before || body !== pull.body) await forge.edit(pull, { body: withMemory(body, memory) });
    this.store({ memory });
  }

  /** Enters an ending of the job's round in the memory, unless it is there. */
  enter(ending: RoundEnding, change: (memory: PullMemory) => PullMemory): Promise<void> {
    const lastRound = this.roundId(ending);
    return this.remember((memory) => memory.lastRound === lastRound ? memory : { ...change(memory), lastRound });
  }

  roundId(ending: RoundEnding): string {
    return roundIdOf(this.context, this.job, ending);
  }
}
