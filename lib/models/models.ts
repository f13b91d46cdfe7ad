// This folder talks to model providers through the AI SDK. It turns a history into a request that the provider accepts,
// and the provider's stream or error into a `Reply` or a `ModelError`. Retries and budgets are the agent's job.
import type { Config } from "../config/config.ts";
import type { Env } from "../core/host.ts";
import { type Model, ModelError } from "../core/model.ts";
import { type Backpressure, Gate } from "../util/gate.ts";
import { ProviderModel } from "./provider-model.ts";
import { type ModelChoice, resolveModel } from "./providers.ts";

/** The pause after a rate limit that names no wait. Without one, many agents' retries would flood the provider. */
const DEFAULT_PAUSE_MS = 200;

/** The models of one process. All its agents share one gate for each provider. */
export class Models {
  readonly #gates = new Map<string, Gate>();
  readonly #models = new Map<string, Model>();

  constructor(private readonly config: Config, private readonly env: Env) {}

  /** Returns the chosen model. If the choice cannot work, throws a `UsageError` that says what to change. */
  open(choice: ModelChoice): Model {
    const { provider, id } = resolveModel(choice, this.config, this.env);
    const name = choice.model!;
    const gate = this.#gates.getOrInsertComputed(provider.name, () => new Gate(provider.maxConcurrent, backpressureOf));
    const parts = { name, id, provider, gate, config: this.config.models?.[name] ?? {}, env: this.env };
    return this.#models.getOrInsertComputed(`${provider.name} ${id}`, () => new ProviderModel(parts));
  }
}

function backpressureOf(error: unknown): Backpressure | undefined {
  if (!(error instanceof ModelError && error.retryable)) return undefined;
  const rateLimited = error.code === "rate_limited";
  return { rateLimited, pauseMs: error.retryAfterMs ?? (rateLimited ? DEFAULT_PAUSE_MS : 0) };
}
