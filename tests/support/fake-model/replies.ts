// What a script can say. A reply is a string, the result of a function here, or
// `{ text?, calls?: [[name, input]], reasoning?, usage?: [input, output] | null, cached?, finish?: "length" }`.
// Over chat, `finish` may be any reason, and `reasoningField` may be "reasoning" in place of "reasoning_content".
// `cached` is part of the input count, and the output count is cut to the request's limit on the reply.
// A call's input is an object, or a string to send as it is.

const FAULTS = ["cut", "stall", "reset", "error-in-200", "no-end-marker"];

export const call = (name, input = {}) => ({ calls: [[name, input]] });

export const calls = (...list) => ({ calls: list });

export const httpError = (status, message = "Scripted error", { headers, code } = {}) => ({
  error: { status, message, headers, code },
});

/** A stream that goes wrong after the text "PARTIAL". A reset comes before any byte. */
export function fault(kind) {
  if (!FAULTS.includes(kind)) throw new Error(`Unknown fault "${kind}"; use one of ${FAULTS.join(", ")}`);
  return { fault: kind, text: "PARTIAL" };
}

/** Holds the request open and sends nothing. */
export const never = () => ({ fault: "never" });

/** Replies by how many replies the conversation already holds. The last step repeats; a step may be a function. */
export const script = (...steps) => (request, model) => play(steps, request.step, request, model);

/** Replies by order of arrival, so that a retry gets the next one. The last repeats. */
export function inOrder(...replies) {
  let arrived = 0;
  return (request, model) => play(replies, arrived++, request, model);
}

/** One script for each agent, chosen by the first of the words that its task holds. */
export const byTask = (scripts) => (request, model) => {
  const word = Object.keys(scripts).find((word) => request.task.includes(word));
  if (word === undefined) throw new Error(`No script for the task: ${request.task}`);
  return play([scripts[word]].flat(), request.step, request, model);
};

function play(steps, index, request, model) {
  const step = steps[Math.min(index, steps.length - 1)];
  return typeof step === "function" ? step(request, model) : step;
}
