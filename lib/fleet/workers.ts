// Supplies a fleet's workers: this process, or a queue. Nothing is checked or connected until a job needs it.
import { dirname } from "node:path";
import { UsageError } from "../core/errors.ts";
import { DEFAULTS, type RunSettings, SETTING_ROWS } from "../core/settings.ts";
import { checkJudge, checkModel, checkNames, checkSettings, withModel } from "../runtime/preflight.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { projectAt } from "../runtime/workspace-plan.ts";
import { placeHeldTo } from "../system/place.ts";
import type { Job } from "./job/job.ts";
import { planFor } from "./job/planned.ts";
import type { FleetLog } from "./log.ts";
import type { FleetPlan } from "./protocol/plan.ts";
import type { QueueClient } from "./queue/client.ts";
import type { Remotes } from "./repos/remotes.ts";
import { localWorkers } from "./work/local.ts";
import type { Workers } from "./work/order.ts";

export class WorkerSupply {
  /** Is told of a job that failed only because its worker's provider did, and that another worker should do. */
  onHandBack?: (name: string) => void;
  #client?: Promise<QueueClient>;
  #workers?: Promise<Workers>;

  /** `queue` is the queue's whole URL, whose password the plan lacks. */
  constructor(
    private readonly runtime: Runtime,
    private readonly remotes: Remotes,
    private readonly plan: FleetPlan,
    private readonly queue = plan.queue,
  ) {}

  /** How many orders it takes at once. A queue gets them all, so that its workers can go on without this process. */
  get capacity(): number {
    return this.queue ? Infinity : this.plan.concurrency ?? DEFAULTS.concurrency;
  }

  /** Finds what would fail these jobs, before any starts. `isRevision` says that each needs a model, task or no task. */
  async check(jobs: Job[], isRevision = false): Promise<void> {
    const needs = new Map(
      jobs.map(({ plan }) => [JSON.stringify([plan.own, plan.steps.judge, Boolean(plan.steps.task)]), plan]),
    );
    for (const plan of needs.values()) {
      const settings = { ...planFor(this.plan, plan).settings, judge: plan.steps.judge };
      if (this.queue) await this.#checkForQueue(settings);
      else await this.#checkHere(settings, isRevision || Boolean(plan.steps.task));
    }
    if (this.queue) await this.#connect(this.queue);
  }

  async #checkHere(settings: RunSettings, needsModel: boolean): Promise<void> {
    const { runtime } = this;
    await checkJobSettings(runtime, settings);
    if (needsModel) await checkModel(runtime, withModel(runtime, settings));
    await checkJudge(runtime, settings);
  }

  async #checkForQueue(settings: RunSettings): Promise<void> {
    const [, row] = SETTING_ROWS.find(([key, { setBy }]) => setBy === "operator" && isSet(settings[key])) ?? [];
    const own = settings.sandbox === "off" ? "sandbox off" : row?.flag.name;
    if (own) throw new UsageError(`--${own} is each worker's own choice. Give it to helix worker.`);
    await checkNames(this.runtime, settings);
  }

  get(log: FleetLog): Promise<Workers> {
    const { runtime, plan } = this;
    const onHandBack = (name: string): void => this.onHandBack?.(name);
    return this.#workers ??= this.queue
      ? this.#connect(this.queue).then((client) => client.workersFor({ runtime, log, plan, onHandBack }))
      : Promise.try(() => localWorkers(runtime, this.remotes, log, plan));
  }

  /** Lets go of what is kept of a job's work. It never connects for that alone: a queue catches up when it is next used. */
  async forget(log: FleetLog, slug: string): Promise<void> {
    if (this.#client || !this.queue) await (await this.get(log)).forget(slug);
  }

  async close(): Promise<void> {
    await this.#workers?.then((workers) => workers.close(), () => {});
    await this.#client?.then((client) => client.close(), () => {});
  }

  #connect(url: string): Promise<QueueClient> {
    return this.#client ??= connectQueue(this.runtime, url);
  }
}

/** Loads the queue's code, which a fleet on one machine never does. */
export async function connectQueue(runtime: Runtime, url: string): Promise<QueueClient> {
  const { QueueClient } = await import("./queue/client.ts");
  return QueueClient.connect(runtime, url);
}

/** Checks what can be checked with no model and no clone. */
export async function checkJobSettings(runtime: Runtime, settings: RunSettings): Promise<void> {
  await checkSettings(runtime, settings);
  // Only the loader knows whether the file is usable, and with one named it makes no difference where it loads.
  if (settings.contextFile) await projectAt(runtime, placeHeldTo(dirname(settings.contextFile)), settings);
}

function isSet(value: unknown): boolean {
  return Array.isArray(value) ? value.length > 0 : Boolean(value);
}
