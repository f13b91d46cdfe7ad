// The checks of a commit on GitLab, which are the jobs of its latest pipeline.
import * as z from "zod";
import { ignoring } from "../error.ts";
import type { Check, PullRequest, RepoRef, Rerun } from "../forge.ts";
import { type Http, segment } from "../http.ts";
import { type Pipeline, pipeline, projectPath } from "./answers.ts";

const STATES: Record<string, Check["state"]> = {
  success: "passed",
  failed: "failed",
  skipped: "skipped",
  canceled: "cancelled",
  canceling: "cancelled",
  manual: "action_required",
};
const PIPELINE = "pipeline";

const commit = z.object({ parent_ids: z.array(z.string()), last_pipeline: pipeline.nullish() });
const job = z.object({
  id: z.number(),
  name: z.string(),
  status: z.string(),
  description: z.string().nullable(),
  allow_failure: z.boolean(),
});

export class Pipelines {
  constructor(private readonly http: Http) {}

  getCommit(repo: RepoRef, sha: string): Promise<z.infer<typeof commit>> {
    return this.http.get(commitPath(repo, sha), commit);
  }

  /** The pipeline may be an earlier commit's. One for merged results runs on a merge of the branch and its base. */
  async isOfHead(pull: PullRequest, { sha, ref }: Pipeline): Promise<boolean> {
    if (sha === pull.head) return true;
    const isOfMerge = /^refs\/merge-requests\/\d+\/(merge|train)$/.test(ref);
    return isOfMerge && (await this.getCommit(pull, sha)).parent_ids.includes(pull.head);
  }

  /** With `quick`, a pipeline that has passed or is running stands for its jobs, which saves a request. */
  async checksOf(repo: RepoRef, { id, sha, status }: Pipeline, quick = false): Promise<Check[]> {
    const state = STATES[status] ?? "pending";
    const whole: Check = { id: `pipeline/${id}`, name: PIPELINE, workflow: PIPELINE, state, description: status };
    if (quick && (state === "passed" || state === "pending")) return [{ ...whole, isSummary: true }];
    const jobs = (await this.http.list(`${commitPath(repo, sha)}/statuses?pipeline_id=${id}`, job)).map((job) => ({
      id: `job/${job.id}`,
      name: job.name,
      workflow: PIPELINE,
      state: stateOf(job, state),
      description: job.description ?? job.status,
    }));
    // A pipeline can fail or wait with no job to show for it, as for an error in its file or in a child pipeline.
    return jobs.some((job) => job.state === state) ? jobs : [...jobs, whole];
  }

  /** A status that another service has reported is no job, and is not found. */
  async rerun(repo: RepoRef, checks: Check[]): Promise<Rerun> {
    let result: Rerun = "unable";
    for (const path of checks.flatMap((check) => jobPath(repo, check) ?? [])) {
      if (await this.http.write("POST", `${path}/retry`, undefined, z.object({})).catch(ignoring(403, 404))) {
        result = "started";
      }
    }
    return result;
  }

  async readLog(repo: RepoRef, check: Check): Promise<string | undefined> {
    const path = jobPath(repo, check);
    return path && await this.http.log(`${path}/trace`);
  }
}

function stateOf({ status, allow_failure }: z.infer<typeof job>, ofPipeline: Check["state"]): Check["state"] {
  const state = STATES[status] ?? "pending";
  if (allow_failure) return state === "action_required" || state === "skipped" ? "skipped" : "passed";
  // The jobs behind a manual one wait for the same person.
  return status === "created" && ofPipeline === "action_required" ? "skipped" : state;
}

function commitPath(repo: RepoRef, sha: string): string {
  return `${projectPath(repo)}/repository/commits/${segment(sha)}`;
}

function jobPath(repo: RepoRef, check: Check): string | undefined {
  const [kind, id] = check.id.split("/");
  return kind === "job" ? `${projectPath(repo)}/jobs/${id}` : undefined;
}
