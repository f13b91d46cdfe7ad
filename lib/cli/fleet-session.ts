// Runs one command on a fleet for the command line: its progress on stderr, then its report and its exit code.
import { exitCodeOf } from "../core/outcome.ts";
import type { FleetCommand } from "../fleet/commands/command.ts";
import type { CommandOutcome, OpenOptions } from "../fleet/commands/open.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { FleetService } from "../service/fleets.ts";
import type { Invocation } from "./arguments.ts";
import { cancellation } from "./cancellation.ts";
import { openWithQueue, queueOf } from "./queue-url.ts";
import { FleetProgress } from "./terminal/fleet-progress.ts";
import { checkReportPath, printReport } from "./terminal/fleet-summary.ts";
import { cell } from "./terminal/format.ts";

export class FleetSession {
  readonly runtime: Runtime;
  readonly signal: AbortSignal;
  readonly fleets: FleetService;
  readonly progress: FleetProgress;
  readonly #queue?: string;

  constructor(private readonly invocation: Invocation) {
    ({ runtime: this.runtime, queue: this.#queue } = openWithQueue(invocation));
    checkReportPath(invocation);
    this.signal = cancellation(invocation);
    this.fleets = new FleetService(this.runtime, this.signal);
    this.progress = new FleetProgress(invocation.terminal.err);
  }

  /** Returns the queue's whole URL, if one is given that applies to this stored fleet. */
  queueFor(id: string): string | undefined {
    return queueOf(this.invocation, this.runtime, id, this.#queue);
  }

  /** Runs a command to its end, prints the report, and returns the exit code. */
  async run(id: string, command: FleetCommand): Promise<number> {
    return this.conclude(await this.follow(id, command), { withScript: command.isWhole });
  }

  async follow(id: string, command: FleetCommand, options: Partial<OpenOptions> = {}): Promise<CommandOutcome> {
    const { progress } = this;
    const { isWhole = false } = command;
    const queue = command.create ? this.#queue : this.queueFor(id);
    const watcher = progress.watcherFor(isWhole);
    const { done } = await this.fleets.start(id, command, { queue, watcher, ...options });
    return await done.finally(() => progress.hide());
  }

  conclude({ status, error, report, failed }: CommandOutcome, { withScript = false } = {}): number {
    if (error) this.invocation.terminal.err.line(`helix: ${cell(error.message, 500)}`);
    printReport(this.invocation, report, { withScript, failed });
    return exitCodeOf({ status, error });
  }
}
