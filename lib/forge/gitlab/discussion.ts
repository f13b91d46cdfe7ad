// What people have said and done on a merge request: approvals, notes and pushes.
import * as z from "zod";
import { commitAt, memoize } from "../client.ts";
import { ignoring } from "../error.ts";
import type * as forge from "../forge.ts";
import type { Http } from "../http.ts";
import { pullPath, user } from "./answers.ts";
import * as notes from "./notes.ts";

/** A background job writes the note for an approval, so a push shortly before the note may have come after the click. */
const NOTE_DELAY_MS = 60_000;

const approvals = z.object({ approved_by: z.array(z.object({ user, approved_at: z.string().nullish() })) });
const version = z.object({ id: z.number(), head_commit_sha: z.string().nullable(), created_at: z.string() });

export class Discussion {
  readonly #isBot = memoize(async (id) =>
    (await this.http.get(`users/${id}`, z.object({ bot: z.boolean().default(false) })).catch(ignoring(404)))?.bot ??
      true
  );

  constructor(private readonly http: Http) {}

  /** An approval names no commit, so it is for the version of the branch that there was at its time. */
  async listReviews(pull: forge.PullRequest): Promise<forge.Review[]> {
    const all = await this.#notes(pull);
    const { approved_by } = await this.http.get(`${pullPath(pull)}/approvals`, approvals);
    const versions = approved_by.length ? await this.http.list(`${pullPath(pull)}/versions`, version) : [];
    const pushes = versions.sort((a, b) => a.id - b.id)
      .map(({ head_commit_sha, created_at }) => ({ commit: head_commit_sha ?? "", at: created_at }));
    const commitOf = ({ author, created_at }: notes.Note): string | undefined => {
      const exact = approved_by.find(({ user }) => user.id === author.id)?.approved_at;
      // No approval can be older than the first version.
      if (pushes.length === 1) return pushes[0]?.commit;
      return exact ? commitAt(pushes, exact) : commitAt(pushes, created_at, NOTE_DELAY_MS);
    };
    const verdicts = notes.findVerdicts(all, approved_by.map(({ user }) => user.id));
    return await Promise.all(verdicts.map(async (it) => ({
      ...await this.#toComment(it),
      verdict: it.verdict,
      commit: it.verdict === "approved" ? commitOf(it) || undefined : undefined,
    })));
  }

  async listLineComments(pull: forge.PullRequest, review: forge.Review): Promise<forge.LineComment[]> {
    return notes.findLineComments(await this.#notes(pull), review.id);
  }

  /** The summary of a review that only comments is an ordinary note, and so among `listComments`. */
  async listReviewComments(pull: forge.PullRequest): Promise<forge.ReviewComment[]> {
    const loose = notes.findLooseLineNotes(await this.#notes(pull));
    return await Promise.all(
      loose.map(async (it) => ({ ...await this.#toComment(it), ...notes.toLineComment(it), id: `line/${it.id}` })),
    );
  }

  async listAwaitedReviewers(pull: forge.PullRequest): Promise<string[]> {
    const all = await this.http.list(`${pullPath(pull)}/reviewers`, z.object({ user, state: z.string() }));
    return all.filter(({ state }) => state === "unreviewed" || state === "review_started").map((it) =>
      it.user.username
    );
  }

  async listComments(pull: forge.PullRequest): Promise<forge.Comment[]> {
    const comments = (await this.#notes(pull)).filter(({ system, position }) => !system && !position);
    return await Promise.all(comments.map((it) => this.#toComment(it)));
  }

  async pusherOf(pull: forge.PullRequest): Promise<forge.Author | undefined> {
    const push = (await this.#notes(pull)).findLast(notes.isPush);
    return push?.body.includes(pull.head.slice(0, 8)) ? (await this.#toComment(push)).author : undefined;
  }

  /** Tells whether it has left a merge train since its last push, and why. `account` is helix's own. */
  async removalFromTrain(pull: forge.PullRef, account: string, commit?: string): Promise<forge.QueueState | undefined> {
    const removal = notes.findRemoval(await this.#notes(pull));
    if (!removal) return undefined;
    const { note, reason } = removal;
    if (reason) return { is: "removed", id: String(note.id), reason, byPerson: false, commit };
    if (note.author.username === account) return undefined;
    return { is: "removed", id: String(note.id), reason: "manual", byPerson: true };
  }

  #notes(pull: forge.PullRef): Promise<notes.Note[]> {
    return this.http.list(`${pullPath(pull)}/notes?order_by=created_at&sort=asc`, notes.note);
  }

  async #toComment({ id, author, body, created_at: at }: notes.Note): Promise<forge.Comment> {
    const isBot = await this.#isBot(String(author.id));
    return { id: String(id), author: { login: author.username, isBot }, body, at };
  }
}
