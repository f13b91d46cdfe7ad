// Gitea's API is modelled on GitHub's. These are the requests that are the same in both.
import * as z from "zod";
import { Client } from "./client.ts";
import type { PullRef, PullRequest, RepoPath } from "./forge.ts";
import { route } from "./http.ts";

export abstract class GitHubStyleClient extends Client {
  async close(pull: PullRequest): Promise<void> {
    await this.http.set("PATCH", pullPath(pull), { state: "closed" });
  }

  protected async addLabels(pull: PullRequest, labels: string[]): Promise<string[]> {
    const schema = z.array(z.object({ name: z.string() }));
    return (await this.http.set("POST", `${issuePath(pull)}/labels`, { labels }, schema)).map(({ name }) => name);
  }

  protected async requestReview(pull: PullRequest, login: string): Promise<void> {
    await this.http.set("POST", `${pullPath(pull)}/requested_reviewers`, reviewersOf([login]));
  }

  protected async removeReviewer(pull: PullRequest, login: string): Promise<void> {
    await this.http.set("DELETE", `${pullPath(pull)}/requested_reviewers`, reviewersOf([login]));
  }

  async parentOf(repo: RepoPath, commit: string): Promise<string | undefined> {
    const schema = z.object({ parents: z.array(z.object({ sha: z.string() })).nullable() });
    return (await this.http.get(route`repos/${repo}/git/commits/${commit}`, schema)).parents?.[0]?.sha;
  }

  protected async postComment(pull: PullRequest, body: string): Promise<void> {
    await this.http.write("POST", `${issuePath(pull)}/comments`, { body });
  }
}

/** A reviewer written as `organisation/team` is a team. */
export function reviewersOf(names: string[]): { reviewers: string[]; team_reviewers: string[] } {
  return {
    reviewers: names.filter((name) => !name.includes("/")),
    team_reviewers: names.flatMap((name) => name.split("/")[1] ?? []),
  };
}

export function pullPath({ repo, number }: PullRef): string {
  return route`repos/${repo}/pulls/${number}`;
}

/** A pull request is also an issue, which holds its labels and comments. */
export function issuePath({ repo, number }: PullRef): string {
  return route`repos/${repo}/issues/${number}`;
}
