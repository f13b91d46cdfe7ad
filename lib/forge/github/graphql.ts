// GitHub's GraphQL API, which answers with 200 even when it refuses, and lists its errors beside the data.
import * as z from "zod";
import { attempt } from "../../util/errors.ts";
import type { ForgeError } from "../error.ts";
import type { RepoPath } from "../forge.ts";
import { type Answer, type Http, RATE_LIMITED, type Request } from "../http.ts";

/** The status that REST has for each kind of error. Any other kind is a request that GitHub will not carry out. */
const STATUSES: Record<string, number> = {
  NOT_FOUND: 404,
  FORBIDDEN: 403,
  INSUFFICIENT_SCOPES: 403,
  RESOURCE_LIMITS_EXCEEDED: 503,
  SERVICE_UNAVAILABLE: 503,
  INTERNAL: 500,
};

const problem = z.object({
  type: z.string().optional(),
  message: z.string(),
  path: z.array(z.union([z.string(), z.number()])).nullish(),
});
const envelope = z.object({ data: z.unknown().optional(), errors: z.array(problem).default([]) });

type Problem = z.infer<typeof problem>;

export interface Operation extends Pick<Request, "confirm"> {
  /** It starts with `query NAME` or `mutation NAME`. */
  text: string;
  variables?: object;
  /** One of the repositories that it is about, whose owner's token it needs. */
  repo?: RepoPath;
}

export class GraphQl {
  constructor(private readonly http: Http) {}

  /** Sends a query, or a mutation that is safe to repeat. */
  get<T>(operation: Operation, schema: z.ZodType<T>): Promise<Answer<T>> {
    return this.http.retry(() => this.send(operation, schema));
  }

  async send<T>(operation: Operation, schema: z.ZodType<T>): Promise<Answer<T>> {
    const { value: { data, errors: [first] }, time } = await this.#post(operation);
    if (first) throw this.#errorOf(operation, first);
    return { value: this.http.check("graphql", data, schema), time };
  }

  /** Sends a query for `nodes`, once, and leaves out each node of which any part could not be read. */
  async nodes<T>(operation: Operation, node: z.ZodType<T>): Promise<Answer<T[]>> {
    const { value: { data, errors }, time } = await this.#post(operation);
    const general = errors.find((error) => error.path?.[1] === undefined || statusOf(error) >= 500);
    if (general) throw this.#errorOf(operation, general);
    const spoilt = new Set(errors.map(({ path }) => path?.[1]));
    const { nodes } = this.http.check("graphql", data, z.object({ nodes: z.array(z.unknown()) }));
    return { value: nodes.flatMap((raw, at) => spoilt.has(at) ? [] : node.safeParse(raw).data ?? []), time };
  }

  async #post(operation: Operation): Promise<Answer<z.infer<typeof envelope>>> {
    const { text: query, variables, repo, confirm } = operation;
    const { value, time } = await this.http.request({
      method: "POST",
      // It is beside Enterprise Server's `v3`, and at the root of api.github.com.
      path: "../graphql",
      name: `POST ${nameOf(operation)}`,
      body: { query, variables },
      owner: repo?.split("/")[0],
      isLimited,
      confirm,
    }, envelope);
    return { value: { ...value, errors: value.errors.filter((error) => !isHarmless(error)) }, time };
  }

  #errorOf(operation: Operation, problem: Problem): ForgeError {
    const { message, path } = problem;
    const isOfChecks = path?.includes("statusCheckRollup") || path?.includes("checkSuites");
    const remedy = isOfChecks && /personal access token/.test(message)
      ? ". A fine-grained token cannot read check runs. Use a classic token or an App"
      : "";
    return this.http.error(`refused the ${nameOf(operation)}: ${message}${remedy}`, statusOf(problem), message);
  }
}

export function ownerAndName(repo: RepoPath): { owner?: string; name?: string } {
  const [owner, name] = repo.split("/");
  return { owner, name };
}

function nameOf({ text }: Operation): string | undefined {
  return /\w+ \w+/.exec(text)?.[0];
}

/** A token that may not see a team still learns that someone was asked, and a plan without rulesets has none. */
function isHarmless({ path, message }: Problem): boolean {
  return path?.at(-1) === "requestedReviewer" || path?.at(-1) === "rules" && /^Upgrade to GitHub/.test(message);
}

function statusOf({ type = "", message }: Problem): number {
  return STATUSES[type] ?? (/^Something went wrong/.test(message) ? 500 : 422);
}

function isLimited(text: string): boolean {
  const errors = envelope.safeParse(attempt(() => JSON.parse(text))).data?.errors ?? [];
  return errors.some(({ type, message }) => type === "RATE_LIMITED" || RATE_LIMITED.test(message));
}
