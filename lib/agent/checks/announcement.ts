import type { Check } from "../../core/check.ts";
import type { Answer } from "./answer.ts";

/** A longer answer says something, however it ends. */
const MAX_CHARS = 400;

const LEAD_IN = /^((ok(ay)?|sure|alright|great|good|now|first|next|then|so|to (start|begin))\b[ ,!.—-]*)*/i;
const INTENT =
  /^(I('ll| will|'m going to| am going to| need to)|let me|let's)( (now|first|just|quickly|also|go ahead and))* /i;
const WORK = new RegExp(
  "^(start|begin|read|look|take a|check|examine|explore|inspect|investigate|search|find|open|list|see|review|analy[sz]e|" +
    "run|test|verify|try|fix|update|edit|modify|change|add|create|write|implement|make|apply|remove|replace|help you)\\b",
  "i",
);
/** Work that waits for the user is an offer or a request, and so a real answer. */
const WAITS =
  /\?|\b(if|once|when|unless|after|as soon as) (you|I (have|get|hear))\b|\b(later|tomorrow|follow-up|separate)/i;

export const announcement: Check<Answer> = {
  name: "announced",
  code: "only_announced",
  advice: "An answer ends the run. Do the work with the tools first, then say what you did.",
  tries: 2,
  fault: ({ text }) => onlyAnnounces(text) ? "The answer only announces work." : undefined,
};

/** Tells whether an answer stops where a tool call should have followed. */
export function onlyAnnounces(answer: string): boolean {
  if (answer.length > MAX_CHARS || WAITS.test(answer)) return false;
  const sentences = answer.replaceAll("’", "'").replaceAll("**", "").trim().split(/(?<=[.!])\s+|\n+/)
    .map((sentence) => sentence.replace(LEAD_IN, "")).filter(Boolean);
  const last = sentences.at(-1) ?? "";
  // What follows a colon is the result.
  if (/: +\S/.test(last)) return false;
  if (!INTENT.test(last) || !WORK.test(last.replace(INTENT, ""))) return false;
  // After a report, a plan may be a closing remark. It is cut short only if it leads into something, or says "Let me".
  return /(:|\.\.\.|…)$|^let me/i.test(last) || sentences.every((sentence) => INTENT.test(sentence));
}
