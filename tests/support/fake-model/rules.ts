// What at least one hosted provider refuses, whatever the protocol.
import { sign } from "./request.ts";

const LEGAL_NAME = /^[a-zA-Z0-9_-]{1,64}$/;

export function* findViolations(body, { tools, turns }, reasoningByCallId) {
  if (!body.model) yield "no model";
  if (body.stream !== true) yield "not streamed";
  const values = [...everyValue(body)];
  if (values.some((value) => typeof value === "string" && !value.isWellFormed())) yield "a lone surrogate";
  if (values.filter((value) => value?.cache_control?.type === "ephemeral").length > 4) {
    yield "more than 4 cache breakpoints";
  }
  yield* toolViolations(tools);
  yield* turnViolations(turns);
  yield* pairingViolations(turns);
  yield* reasoningViolations(turns, reasoningByCallId);
}

function* everyValue(value) {
  yield value;
  if (typeof value !== "object" || value === null) return;
  for (const child of Object.values(value)) yield* everyValue(child);
}

function* toolViolations(tools) {
  const seen = new Set();
  if (tools.length > 128) yield "more than 128 tools";
  for (const { name, schema } of tools) {
    if (!LEGAL_NAME.test(name ?? "")) yield `illegal tool name "${name}"`;
    if (seen.has(name)) yield `duplicate tool name "${name}"`;
    seen.add(name);
    if (schema?.type !== "object") yield `the schema of ${name} is not of type object`;
    for (const keyword of ["anyOf", "oneOf", "allOf", "enum", "not"]) {
      if (schema?.[keyword]) yield `the schema of ${name} has a top-level ${keyword}`;
    }
  }
}

function* turnViolations(turns) {
  if (turns[0]?.role !== "user") yield "the conversation does not start with a user message";
  if (turns.at(-1)?.role === "assistant") yield "the conversation ends with an assistant message";
  for (const { role, text, images = [], calls = [] } of turns) {
    if (role !== "tool" && !text.trim() && images.length + calls.length === 0) yield `an empty ${role} message`;
    for (const call of calls) {
      if (!LEGAL_NAME.test(call.name ?? "")) yield `illegal tool name "${call.name}" in a call`;
      if (!isJsonObject(call.arguments)) yield `the arguments of ${call.id} are not a JSON object`;
    }
  }
}

function isJsonObject(text) {
  try {
    JSON.parse(text);
    return text.trimStart().startsWith("{");
  } catch {
    return false;
  }
}

function* pairingViolations(turns) {
  const seen = new Set();
  const waiting = new Set();
  for (const turn of [...turns, { role: "end" }]) {
    if (turn.role === "tool") {
      if (!waiting.delete(turn.id)) yield `orphan result for "${turn.id}"`;
      continue;
    }
    for (const id of waiting) yield `unanswered call "${id}"`;
    waiting.clear();
    for (const { id } of turn.calls ?? []) {
      if (!LEGAL_NAME.test(id ?? "")) yield `illegal call id "${id}"`;
      if (seen.has(id)) yield `repeated call id "${id}"`;
      seen.add(id);
      waiting.add(id);
    }
  }
}

function* reasoningViolations(turns, reasoningByCallId) {
  for (const { calls = [], reasoning = [], prefix } of turns) {
    const sent = reasoningByCallId.get(calls[0]?.id);
    for (const block of reasoning) {
      if ("signature" in block && block.signature !== sign(block.text, prefix)) yield "altered reasoning or signature";
      if (sent && block.field && block.field !== sent.field) yield `${sent.field} came back as ${block.field}`;
    }
    // Bound reasoning must go back for as long as nothing before it has changed.
    const isDue = sent && sent.prefix === prefix;
    if (isDue && !reasoning.some((block) => block.text === sent.text)) yield `dropped reasoning before ${calls[0].id}`;
  }
}
