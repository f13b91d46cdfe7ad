// Gitea's API is modelled on GitHub's. These are the requests that are the same in both.
import * as z from "zod";
import { Client } from "./client.ts";
import type { PullRequest } from "./forge.ts";
import { route } from "./http.ts";

export abstract class GitHubStyleClient extends Client {
  async setBody(pull: PullRequest, body: string): Promise<void> {
    await this.http.set("PATCH", pullPath(pull), { body });
  }

  async close(pull: PullRequest): Promise<void> {
    await this.http.set("PATCH", pullPath(pull), { state: "closed" });
  }

  protected async addLabels(pull: PullRequest, labels: string[]): Promise<string[]> {
    const schema = z.array(z.object({ name: z.string() }));
    return (await this.http.set("POST", `${issuePath(pull)}/labels`, { labels }, schema)).map(({ name }) => name);
  }

  protected async postComment(pull: PullRequest, body: string): Promise<void> {
    await this.http.write("POST", `${issuePath(pull)}/comments`, { body });
  }
}

export function pullPath({ repo, number }: PullRequest): string {
  return route`repos/${repo}/pulls/${number}`;
}

/** A pull request is also an issue, which holds its labels and comments. */
export function issuePath({ repo, number }: PullRequest): string {
  return route`repos/${repo}/issues/${number}`;
}
