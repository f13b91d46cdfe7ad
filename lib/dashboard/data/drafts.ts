// Keeps what has been typed into a form and not yet sent, for as long as the tab is open and signed in.
import { attempt } from "../../util/errors.ts";
import { session } from "./client.ts";

/** The text of each field that has been edited. A checkbox that is not ticked has an empty one. */
export type Draft = Record<string, string>;

session.subscribe(() => session.value.token || sessionStorage.clear());

export function readDraft(key: string): Draft {
  return JSON.parse(sessionStorage.getItem(key) ?? "{}");
}

export function saveDraft(key: string, name: string, text: string): void {
  // A text too long for the storage is still in its field.
  attempt(() => sessionStorage.setItem(key, JSON.stringify({ ...readDraft(key), [name]: text })));
}

export function dropDraft(key: string): void {
  sessionStorage.removeItem(key);
}
