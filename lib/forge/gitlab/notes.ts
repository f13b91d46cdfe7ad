// GitLab's API has no reviews. This file finds them, and other events, in a merge request's notes.
import * as z from "zod";
import * as forge from "../forge.ts";
import { user } from "./answers.ts";

/** The texts of GitLab's system notes, which it does not translate. */
const APPROVED = "approved this merge request";
const REQUESTED_CHANGES = "requested changes";
const PUSHED = /^added \d+ (new )?commits?/;
const JOINED_TRAIN = /^started a .?merge train|^added this merge request to the .?merge train/;
const LEFT_TRAIN =
  /^removed this merge request from the merge train(?: because (?<reason>.*?)\.?(?: \[Learn more].*)?$)?/s;
/** Submitting a review publishes its notes within this time of its verdict. */
const SUBMISSION_MS = 30_000;

export const note = z.object({
  id: z.number(),
  author: user,
  body: z.string(),
  created_at: z.string(),
  system: z.boolean(),
  resolved: z.boolean().nullish(),
  position: z.object({ new_path: z.string(), new_line: z.number().nullish(), old_line: z.number().nullish() })
    .nullish(),
});

export type Note = z.infer<typeof note>;

function isVerdict({ system, body }: Note): boolean {
  return system && (body === APPROVED || body === REQUESTED_CHANGES);
}

/**
 * Returns the system notes that stand for reviews, each with its review's summary as its body. `approvers` are the ids
 * of those whose approval still holds. An approval withdraws its author's earlier requests for changes.
 */
export function findVerdicts(notes: Note[], approvers: number[]): (Note & Pick<forge.Review, "verdict">)[] {
  const verdicts = notes.filter(isVerdict);
  return verdicts.flatMap((it, index) => {
    const later = verdicts.slice(index + 1).filter(({ author }) => author.id === it.author.id);
    if (later.some(({ body }) => body === APPROVED)) return [];
    if (it.body === APPROVED && !approvers.includes(it.author.id)) return [];
    // A comment that asks helix is a request of its own, and would otherwise be acted on twice.
    const summary = notesOfReview(notes, it).filter(({ position, body, created_at }) =>
      !position && !forge.ASKS_HELIX.test(body) && timeBetween(created_at, it.created_at) < SUBMISSION_MS
    );
    const body = summary.map(({ body }) => body).join("\n\n");
    return { ...it, body, verdict: it.body === APPROVED ? "approved" : "changes_requested" };
  });
}

/** Returns the unresolved comments on lines that led up to a verdict. */
export function findLineComments(notes: Note[], verdictId: string): forge.LineComment[] {
  const verdict = notes.find(({ id }) => String(id) === verdictId);
  return (verdict ? notesOfReview(notes, verdict) : []).flatMap((it) => it.resolved ? [] : toLineComment(it) ?? []);
}

/** Returns the unresolved comments on lines that are part of no request for changes. */
export function findLooseLineNotes(notes: Note[]): Note[] {
  const requests = notes.filter(({ system, body }) => system && body === REQUESTED_CHANGES);
  const taken = new Set(requests.flatMap((verdict) => notesOfReview(notes, verdict)));
  return notes.filter((it) => it.position && !it.system && !it.resolved && !taken.has(it));
}

export function toLineComment({ position, body }: Note): forge.LineComment | undefined {
  if (!position) return undefined;
  return { path: position.new_path, line: position.new_line ?? position.old_line ?? undefined, body };
}

export function isPush({ system, body }: Note): boolean {
  return system && PUSHED.test(body);
}

/** Finds a removal from a train that no push and no return has followed. One by hand has no reason. */
export function findRemoval(notes: Note[]): { note: Note; reason?: string } | undefined {
  const note = notes.findLast((it) =>
    isPush(it) || it.system && (JOINED_TRAIN.test(it.body) || LEFT_TRAIN.test(it.body))
  );
  const match = note && LEFT_TRAIN.exec(note.body);
  const reason = match?.groups?.reason;
  // The notes for a push, and for the removal that it causes, come in either order.
  return note && match && reason !== "source branch was updated" ? { note, reason } : undefined;
}

/** Returns what a verdict's author wrote between their previous verdict and this one. */
function notesOfReview(notes: Note[], verdict: Note): Note[] {
  const own = notes.slice(0, notes.indexOf(verdict)).filter(({ author }) => author.id === verdict.author.id);
  return own.slice(own.findLastIndex(isVerdict) + 1).filter(({ system }) => !system);
}

function timeBetween(earlier: string, later: string): number {
  return Date.parse(later) - Date.parse(earlier);
}
