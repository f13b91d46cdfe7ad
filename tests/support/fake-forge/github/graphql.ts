// The fake GitHub's GraphQL API. Every request is validated and run against GitHub's own published schema.
import { readFileSync } from "node:fs";
import { USERS } from "../owner.ts";
import { refuse } from "../server.ts";
import { actorNode, commitNode, pullNode, repoNode } from "./nodes.ts";
import { MERGEABLE, mergeState, requestReviews } from "./rules.ts";

const ERROR_TYPES = { 403: "FORBIDDEN", 404: "NOT_FOUND", 422: "UNPROCESSABLE" };
const SCHEMA_FILE = new URL("schema.json", import.meta.resolve("@octokit/graphql-schema"));
const documents = new Map();
let schema;

/** Anything that the schema refuses, or that breaks the fake, is a violation. */
export async function answerGraphQl(call) {
  const { forge, body: { query, variables } } = call;
  const { buildClientSchema, execute, parse, validate } = await import("graphql");
  schema ??= buildClientSchema(JSON.parse(readFileSync(SCHEMA_FILE, "utf8")), { assumeValid: true });
  const { document, faults } = documents.getOrInsertComputed(query, () => {
    const document = parse(query);
    return { document, faults: validate(schema, document) };
  });
  const result = faults.length
    ? { errors: faults }
    : await execute({ schema, document, variableValues: variables, rootValue: rootFor(call) });
  const errors = await Promise.all((result.errors ?? []).map(async ({ message, path, originalError }) => {
    const refusal = originalError?.thrownValue;
    if (refusal instanceof Response) {
      return { type: ERROR_TYPES[refusal.status], path, ...await refusal.clone().json() };
    }
    forge.violations.push(`GraphQL: ${message}`);
    return { message, path };
  }));
  return Response.json({ data: result.data, errors: errors.length ? errors : undefined });
}

function rootFor(call) {
  const { forge, login } = call;
  const find = (id) => {
    const [kind, repoId, key] = id.split("_");
    const repo = forge.repoById(repoId);
    if (!forge.shows(call, repo)) refuse(404, `Could not resolve to a node with the global id of '${id}'`);
    return { kind, repo, key, pull: kind === "PR" && repo.pulls[key - 1] };
  };
  const node = ({ id }) => {
    const { kind, repo, key, pull } = find(id);
    return kind === "C" ? commitNode(repo, key) : pullNode(repo, pull);
  };
  /** Finds what a mutation names, and refuses one who may not change it. */
  const mutation = (idField, change) => ({ input }) => {
    const found = find(input[idField]);
    forge.requireWritable(found.repo, login);
    return change(found, input) ?? {};
  };
  const nameIn = (id) => id.replace(/^[A-Z]+_/, "");
  return {
    viewer: { login },
    node,
    nodes: ({ ids }) => {
      if (ids.length > 100) refuse(422, "You may not provide more than 100 node ids");
      return ids.map((id) => Promise.try(node, { id }));
    },
    repository: ({ owner, name }) => {
      const repo = forge.repoAt(`${owner}/${name}`);
      return forge.shows(call, repo)
        ? repoNode(repo)
        : refuse(404, "Could not resolve to a Repository with that name.");
    },
    user: ({ login }) => USERS.includes(login) ? actorNode(login) : refuse(404, "Could not resolve to a User."),
    organization: () => ({ team: ({ slug }) => slug === "developers" ? { id: `T_${slug}` } : null }),

    enqueuePullRequest: mutation("pullRequestId", ({ repo, pull }, { expectedHeadOid = pull.head }) => {
      if (!repo.protection.queue) refuse(422, "Merge queues are not enabled");
      if (pull.queued) refuse(422, "Pull request is already in the queue");
      if (expectedHeadOid !== pull.head) refuse(422, "Expected head oid does not match");
      const state = mergeState(repo, pull, repo.judge(pull));
      if (![...MERGEABLE, "BEHIND"].includes(state)) refuse(422, "Pull request is not ready to be queued");
      repo.enqueue(pull, login);
    }),
    dequeuePullRequest: mutation("id", ({ repo, pull }) => {
      if (!pull.queued) refuse(422, "Pull request is not in the queue");
      repo.dequeue(pull, { author: login });
    }),
    updateRefs: mutation("repositoryId", ({ repo }, { refUpdates: [{ name, beforeOid, afterOid }] }) => {
      const branch = name.replace("refs/heads/", "");
      if (repo.branches.get(branch) !== beforeOid || !/^0{40}$/.test(afterOid)) refuse(422, "A ref was not updated");
      repo.deleteBranch(branch);
    }),
    convertPullRequestToDraft: mutation("pullRequestId", ({ repo, pull }) => repo.update(pull, { draft: true })),
    markPullRequestReadyForReview: mutation("pullRequestId", ({ repo, pull }) => repo.update(pull, { draft: false })),
    addLabelsToLabelable: mutation(
      "labelableId",
      ({ repo, pull }, input) => repo.addLabels(pull, input.labelIds.map(nameIn)),
    ),
    requestReviews: mutation("pullRequestId", ({ repo, pull }, { userIds = [], teamIds = [] }) => ({
      pullRequest: pullNode(repo, requestReviews(repo, pull, userIds.map(nameIn), teamIds.map(nameIn))),
    })),
  };
}
