// Supplies a fleet's workers: this process, or a queue. Nothing is checked or connected until a job needs it.
import { dirname } from "node:path";
import { UsageError } from "../core/errors.ts";
import { type RunSettings, SETTING_ROWS } from "../core/settings.ts";
import { checkModel, checkSettings, withModel } from "../runtime/preflight.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { projectAt } from "../runtime/workspace-plan.ts";
import { placeHeldTo } from "../system/place.ts";
import type { FleetContext } from "./context.ts";
import type { FleetPlan } from "./protocol/plan.ts";
import type { QueueClient } from "./queue/client.ts";
import { localWorkers } from "./work/local.ts";
import type { Workers } from "./work/order.ts";

export class WorkerSupply {
  #client?: Promise<QueueClient>;
  #workers?: Promise<Workers>;

  /** `queue` is the queue's whole URL, whose password the plan lacks. */
  constructor(
    private readonly runtime: Runtime,
    private readonly plan: FleetPlan,
    private readonly queue = plan.queue,
  ) {}

  /** Finds what would fail every job, before any starts. */
  async check(needsModel: boolean): Promise<void> {
    const { runtime, plan: { settings } } = this;
    if (!this.queue) {
      await checkJobSettings(runtime, settings);
      if (needsModel) await checkModel(runtime, withModel(runtime, settings));
      return;
    }
    const [, row] = SETTING_ROWS.find(([key, { setBy }]) => setBy === "operator" && isSet(settings[key])) ?? [];
    const own = settings.sandbox === "off" ? "sandbox off" : row?.flag.name;
    if (own) throw new UsageError(`--${own} is each worker's own choice. Give it to helix worker.`);
    await checkSettings(runtime, { ...settings, sandbox: undefined, noNetwork: undefined });
    await this.#connect(this.queue);
  }

  get(context: FleetContext): Promise<Workers> {
    return this.#workers ??= this.queue
      ? this.#connect(this.queue).then((client) => client.workersFor(context))
      : Promise.try(() => localWorkers(this.runtime, context.remotes, context.log, this.plan));
  }

  /** Lets go of what is kept of a job's work. It never connects for that alone: a queue catches up when it is next used. */
  async forget(context: FleetContext, slug: string): Promise<void> {
    if (this.#client || !this.queue) await (await this.get(context)).forget(slug);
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
