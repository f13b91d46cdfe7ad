// GitLab's API has no reviews. This file puts them together from a merge request's notes and approvals.
import * as z from "zod";
import * as forge from "./forge.ts";

/** The texts of GitLab's system notes, which it does not translate. */
const APPROVED = "approved this merge request";
const REQUESTED_CHANGES = "requested changes";
/** Submitting a review publishes its notes within this time of its verdict. */
const SUBMISSION_MS = 30_000;

export const user = z.object({ id: z.number(), username: z.string() });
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
  return (verdict ? notesOfReview(notes, verdict) : []).flatMap(({ position, body, resolved }) =>
    position && !resolved
      ? { path: position.new_path, line: position.new_line ?? position.old_line ?? undefined, body }
      : []
  );
}

/** Returns what a verdict's author wrote between their previous verdict and this one. */
function notesOfReview(notes: Note[], verdict: Note): Note[] {
  const own = notes.slice(0, notes.indexOf(verdict)).filter(({ author }) => author.id === verdict.author.id);
  return own.slice(own.findLastIndex(isVerdict) + 1).filter(({ system }) => !system);
}

function timeBetween(earlier: string, later: string): number {
  return Date.parse(later) - Date.parse(earlier);
}
