// What a client that waits for a command on a fleet is told: all that the command line's exit code and stderr say.
import * as z from "zod";
import { errorInfoSchema, statusSchema } from "../core/protocol/outcome.ts";
import type { Secrets } from "../core/secrets.ts";
import type { FleetWatcher } from "../fleet/log.ts";
import { reportSchema } from "../fleet/protocol/report.ts";

export const commandResultSchema = z.object({
  fleet: z.string(),
  status: statusSchema.describe("How this command ended, which need not be the fleet's status"),
  error: errorInfoSchema.optional(),
  notes: z.array(z.object({ job: z.string().optional(), message: z.string() }))
    .describe("Warnings, and what was decided about a job, such as why it was not merged"),
  report: reportSchema,
}).meta({ id: "CommandResult" });

export type CommandResult = z.infer<typeof commandResultSchema>;

/** Keeps what a command says that no event stores. */
export class NoteTaker implements FleetWatcher {
  readonly notes: CommandResult["notes"] = [];
  readonly #warned = new Set<string>();

  constructor(private readonly secrets: Secrets, private readonly onWarning: (message: string) => void) {}

  /** Many jobs often have the same warning, so each is kept once. */
  readonly warn = (warning: string): void => {
    const message = this.secrets.redact(warning);
    if (this.#warned.has(message)) return;
    this.#warned.add(message);
    this.notes.push({ message });
    this.onWarning(message);
  };

  readonly note = (job: string, message: string): void => {
    this.notes.push({ job, message: this.secrets.redact(message) });
  };
}
