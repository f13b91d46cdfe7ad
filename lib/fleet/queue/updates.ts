// What a submitter reads of the fields that workers write in Redis.
import type { Usage } from "../../core/protocol/outcome.ts";

/** What a worker says of a job while it has it. */
export interface JobProgress {
  tries: number;
  doing: string;
  warnings: string[];
}

/** What workers have written, by the slug of its job. */
export interface Updates {
  progress: Map<string, JobProgress>;
  spend: { slug: string; run: string; usage: Usage }[];
  /** The jobs that may have a result. */
  results: Set<string>;
  /** The attempts whose failure was only their worker's. */
  handedBack: Map<string, number>;
  /** Why a worker left the fleet's jobs for another. */
  refusal?: string;
}

export function updatesIn(fields: [field: string, value: string | null | undefined][]): Updates {
  const updates: Updates = { progress: new Map(), spend: [], results: new Set(), handedBack: new Map() };
  for (const [field, value] of fields) {
    const [kind, slug = "", run = ""] = field.split(":");
    if (kind === "result") updates.results.add(slug);
    if (!value) continue;
    if (kind === "progress") updates.progress.set(slug, JSON.parse(value));
    if (kind === "spend") updates.spend.push({ slug, run, usage: JSON.parse(value) });
    if (kind === "handback") updates.handedBack.set(slug, Number(value));
    if (kind === "refusal") updates.refusal = value;
  }
  return updates;
}
