// Gives a pull request its labels and reviewers in as few writes as GitHub allows, since it takes only 500 an hour.
import * as z from "zod";
import type { Assignment, PullRequest } from "../forge.ts";
import { type GraphQl, ownerAndName } from "./graphql.ts";

const ASSIGN = `mutation Assign($id: ID!, $labels: [ID!]!, $users: [ID!], $teams: [ID!]) {
  addLabelsToLabelable(input: { labelableId: $id, labelIds: $labels }) { clientMutationId }
  requestReviews(input: { pullRequestId: $id, userIds: $users, teamIds: $teams, union: true }) {
    pullRequest { reviewRequests(first: 1) { totalCount } }
  }
}`;

const withId = z.object({ id: z.string() });
const found = z.union([withId, z.object({ it: withId.nullable() }).transform(({ it }) => it)]).nullable();
const assigned = z.object({
  requestReviews: z.object({ pullRequest: z.object({ reviewRequests: z.object({ totalCount: z.number() }) }) }),
});

/** Sets labels and reviewers in one write. Returns false if one of them is not known, or was not set. */
export async function assignAtOnce(graphql: GraphQl, pull: PullRequest, wanted: Assignment): Promise<boolean> {
  const { repo, nodeId: id } = pull;
  const { owner, name } = ownerAndName(repo);
  // JSON's strings are GraphQL's too.
  const quote = JSON.stringify;
  const { users = [], teams = [] } = Object.groupBy(wanted.reviewers, (it) => it.includes("/") ? "teams" : "users");
  const lookups = [
    ...wanted.labels.map((label, at) =>
      `labels${at}: repository(owner: ${quote(owner)}, name: ${quote(name)}) { it: label(name: ${
        quote(label)
      }) { id } }`
    ),
    ...users.map((login, at) => `users${at}: user(login: ${quote(login)}) { id }`),
    ...teams.map((team, at) =>
      `teams${at}: organization(login: ${quote(owner)}) { it: team(slug: ${quote(team.split("/")[1])}) { id } }`
    ),
  ];
  const { value } = await graphql.get(
    { text: `query Ids { ${lookups.join(" ")} }`, repo },
    z.record(z.string(), found),
  );
  if (Object.values(value).includes(null)) return false;
  const idsOf = (kind: string): unknown[] =>
    Object.entries(value).flatMap(([alias, node]) => alias.startsWith(kind) ? node?.id : []);
  const variables = { id, labels: idsOf("labels"), users: idsOf("users"), teams: idsOf("teams") };
  const { requestReviews } = (await graphql.get({ text: ASSIGN, variables, repo }, assigned)).value;
  return requestReviews.pullRequest.reviewRequests.totalCount >= wanted.reviewers.length;
}
