// Each protocol reads its body into a conversation, `{ system, tools: [{ name, schema }], turns }`, whose turns are
//   { role: "user", text, images }
//   { role: "assistant", text, calls: [{ id, name, arguments }], reasoning: [{ text, signature, field }] }
//   { role: "tool", id, text, images }
// Where reasoning is bound, the conversation and each assistant turn also have a `prefix`: a digest of all before it.
import { createHash } from "node:crypto";

export const sign = (text, prefix = "") => createHash("sha256").update(prefix + text).digest("base64");

/** What scripts and tests see of a request, the same for every protocol. */
export function describeRequest(api, { url, headers }, body, { system, tools, turns }) {
  const withRole = (role) => turns.filter((turn) => turn.role === role);
  const firstReply = turns.findIndex((turn) => turn.role === "assistant");
  const opening = firstReply < 0 ? turns : turns.slice(0, firstReply);
  const everything = turns.flatMap((turn) => [turn.text, ...(turn.calls ?? []).map((call) => call.arguments)]);
  return {
    api,
    url,
    body,
    headers,
    system,
    task: opening.map((turn) => turn.text).join("\n"),
    text: [system, ...everything].join("\n"),
    last: turns.at(-1)?.text ?? "",
    results: withRole("tool").map((turn) => turn.text),
    /** As data URLs. */
    images: turns.flatMap((turn) => turn.images ?? []),
    tools: tools.map((tool) => tool.name),
    step: withRole("assistant").length,
  };
}

export const blocksOf = (content) => typeof content === "string" ? [{ type: "text", text: content }] : content ?? [];

export const ofType = (blocks, type) => blocks.filter((block) => block.type === type);

export const textOf = (content) => blocksOf(content).flatMap((block) => block.text ?? []).join("\n");

/** Two deltas, so that a client has to join them. */
export function halves(text) {
  const characters = [...text];
  const middle = Math.ceil(characters.length / 2);
  return [characters.slice(0, middle).join(""), characters.slice(middle).join("")].filter(Boolean);
}
