import { clip } from "../util/text.ts";
import type { Message } from "./message.ts";
import type { Compaction } from "./protocol/events.ts";
import type { Attachment } from "./protocol/message.ts";
import { DELEGATION_TOOLS } from "./tool-names.ts";

/** Output this short costs about as much as the note that would replace it. */
const WORTH_DROPPING_CHARS = 200;
/** How much of the user's latest messages survives a summary. Without a bound they would fill a long chat's window. */
const RECENT_USER_CHARS = 16_000;
const CLIPPED = "\n[… Cut to fit the context window. Ask for less at once. …]\n";

/** What the model is sent, and what must survive when that is shortened. */
export interface History {
  messages: Message[];
  /** What the user said, word for word. */
  said: string[];
  attached: Map<string, Attachment>;
}

/** Returns the history after a compaction. The task, the user's latest messages and all attachments survive it. */
export function compacted(state: History, { upTo, summary, clipTo = Infinity }: Compaction): Message[] {
  const kept = state.messages.slice(upTo).map((message) =>
    message.role === "tool" ? { ...message, text: clip(message.text, clipTo, CLIPPED) } : message
  );
  if (summary === undefined) return [...state.messages.slice(0, upTo).map(withoutOutput), ...kept];

  const stillPresent = new Set(
    kept.flatMap((message) => message.role === "assistant" ? [] : message.attachments ?? []),
  );
  const attachments = [...state.attached.values()].filter((attachment) => !stillPresent.has(attachment));
  const said = userMessagesToKeep(state.said)
    .filter((text) => !kept.some((message) => message.role === "user" && message.text === text));
  const text = [...said, `[The work so far was summarised to save space.]\n${summary}`].join("\n\n");
  return [{ role: "user", text, attachments }, ...kept];
}

function userMessagesToKeep(said: string[]): string[] {
  let from = said.length;
  for (let room = RECENT_USER_CHARS; from > 1 && room > 0;) room -= said[--from]!.length;
  return [...said.slice(0, 1), ...said.slice(from)];
}

function withoutOutput(message: Message): Message {
  // A sub-agent's report stays, because repeating the call would not bring it back.
  if (message.role !== "tool" || DELEGATION_TOOLS.includes(message.name)) return message;
  if (message.text.length < WORTH_DROPPING_CHARS && !message.images) return message;
  return { ...message, text: "[Old output dropped to save space.]", images: undefined };
}
