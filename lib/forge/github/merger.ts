// Merges on GitHub, through the queue where there is one.
import * as z from "zod";
import { blocked, chooseMethod, QUEUED } from "../client.ts";
import { ForgeError, hasStatus, ignoring } from "../error.ts";
import type * as forge from "../forge.ts";
import { pullPath } from "../github-style.ts";
import { type Http, route, TIMING } from "../http.ts";
import type { GraphQl } from "./graphql.ts";
import { type RawPull, toRules, UNBLOCKED } from "./pull.ts";
import type { Reader, Snapshot } from "./reader.ts";

const NO_COMMIT = "0".repeat(40);
const ENQUEUE = `mutation Enqueue($id: ID!, $commit: GitObjectID!) {
  enqueuePullRequest(input: { pullRequestId: $id, expectedHeadOid: $commit }) { clientMutationId }
}`;
const DEQUEUE = "mutation Dequeue($id: ID!) { dequeuePullRequest(input: { id: $id }) { clientMutationId } }";
const DELETE_BRANCH = `mutation DeleteBranch($input: UpdateRefsInput!) {
  updateRefs(input: $input) { clientMutationId }
}`;

class ChangedMeanwhile extends Error {}

export class Merger {
  constructor(private readonly http: Http, private readonly graphql: GraphQl, private readonly reader: Reader) {}

  async merge(pull: forge.PullRequest, request: forge.MergeRequest): Promise<forge.MergeResult> {
    const judged = await this.reader.peek(pull);
    const confirm = (): Promise<void> => this.#confirm(pull, judged);
    if (pull.blocked) return blocked(pull.blocked);
    try {
      if (!judged.value.isMergeQueueEnabled) return await this.#mergeDirectly(pull, judged.value, request, confirm);
      const variables = { id: judged.value.id, commit: request.commit };
      await this.graphql.send({ text: ENQUEUE, variables, repo: pull.repo, confirm }, z.unknown());
      return QUEUED;
    } catch (error) {
      if (error instanceof ChangedMeanwhile) return { merged: false, why: "moved", message: error.message };
      if (hasStatus(error, 409)) return { merged: false, why: "moved", message: error.reason };
      if (hasStatus(error, 405, 422)) return blocked(error.reason);
      throw error;
    }
  }

  async #mergeDirectly(
    pull: forge.PullRequest,
    raw: RawPull,
    request: forge.MergeRequest,
    confirm: () => Promise<void>,
  ): Promise<forge.MergeResult> {
    // GitHub lets an administrator's token merge past branch protection without being asked to.
    const state = raw.mergeStateStatus;
    if (!UNBLOCKED.includes(state)) return blocked(`Its state on GitHub is ${state.toLowerCase()}`);
    const method = chooseMethod(toRules(raw).methods, request);
    if (typeof method !== "string") return method;
    const { commit, title, message } = request;
    const body = { sha: commit, merge_method: method, commit_title: title, commit_message: message };
    const merge = { method: "PUT", path: `${pullPath(pull)}/merge`, body, confirm };
    return { merged: true, commit: (await this.http.request(merge, z.object({ sha: z.string() }))).value.sha };
  }

  /** GitHub's limits can hold a merge back for an hour, in which an approval may be withdrawn or the base changed. */
  async #confirm(pull: forge.PullRequest, judged: Snapshot): Promise<void> {
    if (performance.now() - judged.readAt < TIMING.judgementLastsMs) return;
    const factsOf = ({ value }: Snapshot): unknown[] => [
      value.baseRefName,
      value.mergeStateStatus,
      value.isMergeQueueEnabled,
      value.commits,
      value.reviews,
      value.reviewCount,
      value.commentCount,
    ];
    if (Bun.deepEquals(factsOf(await this.reader.snapshot(pull)), factsOf(judged))) return;
    throw new ChangedMeanwhile("It changed while helix waited for its turn to merge");
  }

  async leaveQueue(pull: forge.PullRequest): Promise<void> {
    const { id, isInMergeQueue } = (await this.reader.snapshot(pull)).value;
    if (!isInMergeQueue) return;
    await this.graphql.get({ text: DEQUEUE, variables: { id }, repo: pull.repo }, z.unknown()).catch(async (error) => {
      if (!hasStatus(error, 422) || (await this.reader.snapshot(pull)).value.isInMergeQueue) throw error;
    });
  }

  /** Deletes the branch only if it is still at the merged commit. */
  async deleteBranch(pull: forge.PullRequest): Promise<void> {
    const { repo, branch, head } = pull;
    const { id, deleteBranchOnMerge } = (await this.reader.peek(pull)).value.repository;
    if (deleteBranchOnMerge) return;
    const refUpdates = [{ name: `refs/heads/${branch}`, beforeOid: head, afterOid: NO_COMMIT, force: true }];
    const variables = { input: { repositoryId: id, refUpdates } };
    await this.graphql.send({ text: DELETE_BRANCH, variables, repo }, z.unknown()).catch(async (error) => {
      if (!(error instanceof ForgeError)) throw error;
      const schema = z.object({ object: z.object({ sha: z.string() }) });
      const ref = await this.http.get(route`repos/${repo}/git/ref/heads/${branch}`, schema).catch(ignoring(404));
      if (ref) throw ref.object.sha === head ? error : new ForgeError("it has a commit that was not merged", 409);
    });
  }
}
