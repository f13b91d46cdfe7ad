// Shows a fleet at work: a line for each thing that happens to a job and, on a terminal, a live table of those that run.
import { explain } from "../../core/error-codes.ts";
import type { ErrorInfo } from "../../core/protocol/outcome.ts";
import { formatCost } from "../../core/usage.ts";
import type { FleetWatcher } from "../../fleet/log.ts";
import type { FleetEvent } from "../../fleet/protocol/events.ts";
import { type Job, pullOf, statusOf } from "../../fleet/job/job.ts";
import type { PullState } from "../../fleet/protocol/job.ts";
import { countJobs, describeCounts } from "../../fleet/report/report.ts";
import { type FleetState, fleetUsage, isJobEvent, jobNamed, usageOf } from "../../fleet/job/fleet.ts";
import { formatDuration } from "../../util/duration.ts";
import { plural } from "../../util/text.ts";
import { Footer } from "./footer.ts";
import { cell, colourOf, formatUsage } from "./format.ts";
import { columns, type Stream } from "./streams.ts";

const BAR_WIDTH = 24;

type Line = [word: string, detail?: string | null];

export class FleetProgress {
  readonly #footer: Footer;
  readonly #doing = new Map<string, string>();
  readonly #warned = new Set<string>();
  /** The last thing said of each job's pull request, so that a watch says nothing twice in a row. */
  readonly #said = new Map<string, string>();
  /** The jobs whose round has changed nothing. They have had their line by the time that the round ends. */
  readonly #unchanged = new Set<string>();
  readonly #began = performance.now();
  #state!: FleetState;
  #nameWidth = 0;
  #ended = 0;

  constructor(private readonly stream: Stream) {
    this.#footer = new Footer(stream, (room) => this.#draw(room));
  }

  /** `announces` is for a command that works on the whole fleet. */
  watcherFor(announces: boolean): FleetWatcher {
    return {
      opened: (state) => this.#open(state, announces),
      event: (event) => this.#show(event),
      doing: (job, what) => void this.#doing.set(job, what),
      warn: this.warn,
      note: (job, message) => this.#printOnce(`note ${job}`, job, ["note", message]),
    };
  }

  warn = (message: string): void => {
    if (!this.#warned.has(message)) this.#footer.print(this.stream.paint("yellow", `warning: ${cell(message, 500)}`));
    this.#warned.add(message);
  };

  hide(): void {
    this.#footer.hide();
  }

  #open(state: FleetState, announces: boolean): void {
    const { fleet, plan, jobs } = this.#state = state;
    this.#nameWidth = plan.jobs.reduce((width, job) => Math.max(width, cell(job.name, 40).length), 0);
    for (const [name, job] of jobs) {
      const pull = pullOf(job);
      if (pull) this.#said.set(name, describePull(pull).join());
    }
    if (announces) this.stream.line(`Fleet ${fleet}: ${plural(jobs.size, "job")}`);
    if (announces && plan.publish && !plan.push) this.warn("Nothing is published until it is pushed, with --push.");
    this.#footer.show();
  }

  #show(event: FleetEvent): void {
    if (event.type === "learning.finished") {
      this.#doing.clear();
      if (event.data.script) this.#footer.print("A script was learnt, and has passed. The rest try it first.");
    }
    if (!isJobEvent(event)) return;
    const { name } = event.data;
    const job = jobNamed(this.#state, name);
    if (event.type === "pull.updated") return this.#printOnce(name, name, describePull(event.data.pr));
    const line = describeEvent(event, job);
    if (!line || event.type === "round.finished" && this.#unchanged.delete(name)) return;
    if (event.type === "round.committed") this.#unchanged.add(name);
    if (this.#doing.delete(name)) this.#ended++;
    this.#print(name, line);
  }

  #printOnce(key: string, name: string, line: Line): void {
    if (this.#said.get(key) !== line.join()) this.#print(name, line);
    this.#said.set(key, line.join());
  }

  #print(name: string, [word, detail]: Line): void {
    const { stream } = this;
    const room = stream.isTerminal ? Math.max(20, stream.size.columns - this.#nameWidth - 15) : 200;
    const cells = [
      stream.paint(colourOf(word), word.padEnd(9)),
      cell(name, 40).padEnd(this.#nameWidth),
      stream.paint("dim", cell(detail ?? "", room)),
    ];
    this.#footer.print(cells.join("  ").trimEnd());
  }

  #draw(room: number): string[] {
    const { stream } = this;
    const state = this.#state;
    const counts = countJobs(state.jobs.values().map((job) => ({ status: statusOf(job) })));
    const left = state.jobs.values().filter(({ work }) => work.is === "open").toArray().length;
    const total = state.jobs.size;
    const filled = Math.round(BAR_WIDTH * (total - left) / total);
    const bar = stream.paint("green", "█".repeat(filled)) + stream.paint("dim", "░".repeat(BAR_WIDTH - filled));
    const secondsLeft = Math.ceil((performance.now() - this.#began) / this.#ended * left / 1000);
    const estimate = this.#ended && left ? `, about ${formatDuration(secondsLeft * 1000)} left` : "";
    const rows = [...this.#doing].slice(0, Math.max(0, room - 3)).map(([name, what]) => [
      stream.paint("cyan", "running  "),
      cell(name, 40).padEnd(this.#nameWidth),
      stream.paint("dim", formatCost(usageOf(state.jobs.get(name) ?? state.learning).costUsd)),
      cell(what),
    ]);
    return [
      ...columns(rows),
      "",
      `${bar} ${total - left}/${total}  ${formatUsage(fleetUsage(state))}${estimate}`,
      stream.paint("dim", describeCounts(counts)),
    ];
  }
}

function describeEvent({ type, data }: FleetEvent, job: Job): Line | undefined {
  const { text, by } = job.summary;
  switch (type) {
    case "merge.checked":
      return data.health.state === "unhealthy" && !data.health.isTold ? ["unhealthy", data.health.reason] : undefined;
    case "job.postponed":
      return ["waiting", data.until === "when" ? "Its when has said not yet." : `After ${job.plan.after?.join(", ")}.`];
    case "job.skipped":
    case "job.rejected":
      return [statusOf(job)];
    case "job.committed":
      return data.commit ? undefined : [statusOf(job), text];
    case "job.branched":
      return [statusOf(job), by === "script" ? "By the script." : text];
    case "job.stopped":
    case "round.stopped":
      return [data.status, describeError(data.error)];
    case "delivery.failed":
      return ["failed", describeError(data.error)];
    case "job.pushed":
      return ["pushed", job.delivery.branch?.name];
    case "job.published":
      return data.published.state === "done" ? ["published", data.publishOutput] : undefined;
    case "job.adopted":
      return ["adopted", `${data.pr.url} (${data.pr.state})`];
    case "round.started":
      return data.cause === "sync" ? ["mending", data.subject] : undefined;
    case "round.committed":
      return data.commit || data.undone ? undefined : ["unchanged", data.text];
    case "round.finished":
      return ["revised", text];
    case "round.dropped":
      return ["dropped", "Its round came to nothing."];
  }
}

function describePull({ error, state, queue, refusal, memory, url }: PullState): Line {
  if (error) return ["failed", describeError(error)];
  if (state !== "open") return [state, refusal ?? url];
  return memory.needs ? ["stopped", memory.needs] : [queue === "queued" ? queue : state, url];
}

function describeError(error: ErrorInfo): string {
  return `${explain(error).label}: ${error.message.split("\n")[0]!.replace(/:$/, "")}`;
}
