// Reads a pull request's reviews and comments. Only people who can write to the repository count, and nothing that
// anyone else wrote leaves this file.
import {
  ASKS_HELIX,
  type Author,
  type Comment,
  type Forge,
  type PullRequest,
  type Review,
  type ReviewComment,
} from "../../forge/forge.ts";
import type { PullState } from "../protocol/job.ts";
import { answeredIn } from "./memory.ts";
import type { Request } from "./text.ts";

/** A hold may give its reason. "Release notes are missing" is a request, so a release stands alone on its line. */
const HOLD = /^hold(?![\w-])/i;
const RELEASE = /^release[.!]?[ \t]*(\r?\n|$)/i;

/** A request without an answer. It reads its line comments only when they are wanted. */
export interface OpenRequest {
  id: string;
  read(): Promise<Request>;
}

interface Discussion extends Pick<PullState, "review" | "approvals" | "heldBy" | "told" | "waitingOn"> {
  requests: OpenRequest[];
}

export async function readDiscussion(forge: Forge, pull: PullRequest): Promise<Discussion> {
  const comments = await forge.listComments(pull);
  const answered = await answeredAmong(forge, comments);
  const reviews = await byWriters(forge, pull, await forge.listReviews(pull));
  const written: ReviewComment[] = [...comments, ...await forge.listReviewComments(pull)];
  // Asking who can write may cost a request, which one that has been answered is not worth.
  const unanswered = written.filter(({ id, body }) => ASKS_HELIX.test(body) && !answered.has(`comment:${id}`));
  const addressed = (await byWriters(forge, pull, unanswered))
    .map((comment) => ({ ...comment, body: comment.body.replace(ASKS_HELIX, "").trim() }))
    .sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  const isSwitch = ({ body }: Comment): boolean => HOLD.test(body) || RELEASE.test(body);
  const lastSwitch = addressed.findLast(isSwitch);

  const requests = [
    ...standingObjections(reviews).map((review) => requestOfReview(forge, pull, review)),
    ...addressed.filter((comment) => !isSwitch(comment)).map(requestOfComment),
  ];
  const latest = new Map(reviews.map((review) => [review.author.login, review]));
  const { approved = [], changes_requested } = Object.groupBy(latest.values(), ({ verdict }) => verdict);
  return {
    review: (changes_requested ?? approved)[0]?.verdict ?? "none",
    approvals: approved.map(({ id, commit }) => ({ id, commit })),
    requests: requests.filter(({ id }) => !answered.has(id)),
    heldBy: lastSwitch && HOLD.test(lastSwitch.body) ? lastSwitch.author.login : undefined,
    told: [...answered].filter((key) => key.startsWith("needs:")),
    waitingOn: await forge.listAwaitedReviewers(pull),
  };
}

export async function isWriter(forge: Forge, { repo }: PullRequest, { login, isBot }: Author): Promise<boolean> {
  return !isBot && await forge.canWrite(repo, login);
}

async function byWriters<Item extends Comment>(forge: Forge, pull: PullRequest, items: Item[]): Promise<Item[]> {
  const kept: Item[] = [];
  for (const item of items) if (await isWriter(forge, pull, item.author)) kept.push(item);
  return kept;
}

/** An approval withdraws its author's earlier requests for changes. */
function standingObjections(reviews: Review[]): Review[] {
  return reviews.filter(({ verdict, author }, at) =>
    verdict === "changes_requested" &&
    !reviews.slice(at).some((later) => later.author.login === author.login && later.verdict === "approved")
  );
}

export function requestIdOf({ id }: Review): string {
  return `review:${id}`;
}

function requestOfReview(forge: Forge, pull: PullRequest, review: Review): OpenRequest {
  const id = requestIdOf(review);
  const { author: { login: author }, body: text } = review;
  return { id, read: async () => ({ id, author, text, lines: await forge.listLineComments(pull, review) }) };
}

function requestOfComment({ id: number, author: { login: author }, body, path, line }: ReviewComment): OpenRequest {
  const id = `comment:${number}`;
  const request = path
    ? { id, author, text: "", lines: [{ path, line, body }] }
    : { id, author, text: body, lines: [] };
  return { id, read: () => Promise.resolve(request) };
}

/** Returns the requests and needs that helix's own comments say they answer. */
export async function answeredAmong(forge: Forge, comments: Comment[]): Promise<Set<string>> {
  const account = await forge.account();
  return new Set(comments.filter(({ author }) => author.login === account).flatMap(({ body }) => answeredIn(body)));
}
