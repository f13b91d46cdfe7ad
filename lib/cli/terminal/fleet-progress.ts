import { formatCost } from "../../core/usage.ts";
import { countJobs, describeCounts, fleetUsage, usageOf } from "../../fleet/report.ts";
import type { FleetWatcher } from "../../fleet/runner.ts";
import type { FleetEvent, FleetState } from "../../fleet/state.ts";
import { formatDuration } from "../../util/duration.ts";
import { Footer } from "./footer.ts";
import { cell, colourOf, formatUsage } from "./format.ts";
import { columns, type Stream } from "./streams.ts";

const BAR_WIDTH = 24;

/** A fleet at work: a line for each job that ends and, on a terminal, a live table of those that run. */
export class FleetProgress implements FleetWatcher {
  readonly footer: Footer;
  readonly #doing = new Map<string, string>();
  readonly #warned = new Set<string>();
  readonly #began = performance.now();
  readonly #nameWidth: number;
  #ended = 0;

  constructor(private readonly stream: Stream, private readonly state: FleetState) {
    this.footer = new Footer(stream, (room) => this.#draw(room));
    this.#nameWidth = state.plan.jobs.reduce((width, job) => Math.max(width, cell(job.name, 40).length), 0);
  }

  doing = (job: string, what: string): void => void this.#doing.set(job, what);

  warn = (message: string): void => {
    if (!this.#warned.has(message)) this.footer.print(this.stream.paint("yellow", `warning: ${cell(message, 500)}`));
    this.#warned.add(message);
  };

  show({ type, data }: FleetEvent): void {
    if (type !== "job.updated") return;
    const { name, status, error, pushed, published } = data;
    const job = this.state.jobs.get(name)!;
    const fault = error && `${error.code}: ${error.message.split("\n")[0]!.replace(/:$/, "")}`;
    if (status && status !== "running" && status !== "queued") {
      this.#ended++;
      this.#doing.delete(name);
      this.#print(status, name, fault ?? job.text);
    } else if (fault) this.#print("failed", name, fault);
    else if (pushed) this.#print("pushed", name, job.branch);
    else if (published?.state === "done") this.#print("published", name, job.publishOutput);
  }

  #print(word: string, name: string, detail = ""): void {
    const { stream } = this;
    const room = stream.isTerminal ? Math.max(20, stream.size.columns - this.#nameWidth - 15) : 200;
    const cells = [
      stream.paint(colourOf(word), word.padEnd(9)),
      cell(name, 40).padEnd(this.#nameWidth),
      stream.paint("dim", cell(detail, room)),
    ];
    this.footer.print(cells.join("  ").trimEnd());
  }

  #draw(room: number): string[] {
    const { stream, state } = this;
    const counts = countJobs(state.jobs.values());
    const left = (counts.queued ?? 0) + (counts.running ?? 0);
    const total = state.jobs.size;
    const filled = Math.round(BAR_WIDTH * (total - left) / total);
    const bar = stream.paint("green", "█".repeat(filled)) + stream.paint("dim", "░".repeat(BAR_WIDTH - filled));
    const secondsLeft = Math.ceil((performance.now() - this.#began) / this.#ended * left / 1000);
    const estimate = this.#ended && left ? `, about ${formatDuration(secondsLeft * 1000)} left` : "";
    const rows = [...this.#doing].slice(0, Math.max(0, room - 3)).map(([name, what]) => [
      stream.paint("cyan", "running  "),
      cell(name, 40).padEnd(this.#nameWidth),
      stream.paint("dim", formatCost(usageOf(state.jobs.get(name)!).costUsd)),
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
