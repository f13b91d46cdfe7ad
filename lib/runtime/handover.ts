// Works out what a sub-agent that did not complete hands to its parent, so that the parent need not start again.
import { relative } from "node:path";
import type { Host } from "../core/host.ts";
import { replyText } from "../core/message.ts";
import type { Outcome } from "../core/protocol/outcome.ts";
import type { RunState } from "../core/state.ts";
import { filesWrittenBy } from "../store/written-files.ts";
import { isInside } from "../system/paths.ts";
import { attempt } from "../util/errors.ts";
import { clip } from "../util/text.ts";

const MAX_LAST_WORDS_CHARS = 4000;

export function handoverOf(host: Host, { run, spec, messages }: RunState): Outcome["handover"] {
  // A log that cannot be read must not cost the parent the outcome.
  const files = attempt(() => filesWrittenBy(host, run)) ?? [];
  // An isolated agent's clone is deleted, so its files are named as they are on its branch.
  const clone = spec.isolated && spec.place.mirror?.clone;
  const texts = messages.map((message) => message.role === "assistant" ? replyText(message.parts).trim() : "");
  return {
    wrote: files.map((file) => clone && isInside(file, clone) ? relative(clone, file) : file),
    lastWords: clip(texts.findLast(Boolean) ?? "", MAX_LAST_WORDS_CHARS),
  };
}
