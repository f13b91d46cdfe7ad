// This folder reads and writes pull requests for the actions, through the interface of lib/forge/.
// This file is one job's pull request: what helix stores of it, and its record and answers on the forge.
import type { Forge, PullRequest } from "../../forge/forge.ts";
import type { FleetContext } from "../context.ts";
import type { Job, Round } from "../job/job.ts";
import type { PullMemory, PullState } from "../protocol/job.ts";
import { afterRound, withAnswered, withMemory } from "./memory.ts";
import { answeredAmong, newestMemory, type Observation, readPull } from "./read.ts";

export interface Fetched {
  forge: Forge;
  pull: PullRequest;
  memory: PullMemory;
}

type RoundEnding = "opened" | "done" | "failed";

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
    const seen = await readPull(this.context, this.job.plan, this.state, fully);
    this.store(seen.pr);
    return seen;
  }

  /** Reads the pull request alone. */
  async fetch(): Promise<Fetched> {
    const { context: { forges }, state } = this;
    const forge = await forges.connect(forges.named(state.forge));
    const pull = await forge.getPullRequest(state.repo, state.number);
    return { forge, pull, memory: newestMemory(pull, state.memory) };
  }

  /** Posts a comment, unless these requests have been answered. */
  async answer(requests: string[] | undefined, comment: string): Promise<void> {
    if (!requests?.length) return;
    const { forge, pull } = await this.fetch();
    const answered = await answeredAmong(forge, await forge.listComments(pull));
    const open = requests.filter((id) => !answered.has(id));
    if (open.length) await forge.comment(pull, withAnswered(this.context.runtime.secrets.redact(comment), open));
  }

  /** Writes a changed memory into the pull request's body, leaving the rest of the body as it is now. */
  async remember(change: (memory: PullMemory) => PullMemory): Promise<void> {
    const { forge, pull, memory: before } = await this.fetch();
    const changed = change(before);
    const memory = changed === before ? before : { ...changed, revision: before.revision + 1 };
    if (memory !== before) await forge.setBody(pull, withMemory(pull.body, memory));
    this.store({ memory });
  }

  /** Enters a round in the memory, unless it is there. */
  enter(round: Round, ending: RoundEnding, approvals: string[], needs: string | undefined): Promise<void> {
    const lastRound = this.roundId(ending);
    return this.remember((memory) =>
      memory.lastRound === lastRound ? memory : { ...afterRound(memory, round, approvals, needs), lastRound }
    );
  }

  roundId(ending: RoundEnding): string {
    return roundIdOf(this.context, this.job, ending);
  }
}
