import type { Check } from "../../core/check.ts";
import { compileSchema } from "../../core/json-schema.ts";
import type { Answer } from "./answer.ts";

export const outputSchema: Check<Answer> = {
  name: "schema",
  code: "invalid_output",
  advice: "Answer again, with only JSON that fits.",
  tries: 3,
  async fault({ agent, text }) {
    const schema = agent.settings.outputSchema;
    if (!schema) return undefined;
    const output = jsonIn(text);
    const mismatch = output === undefined ? "It is not JSON." : (await compileSchema(schema))(output);
    return mismatch ? `The answer does not fit the schema. ${mismatch}` : undefined;
  },
};

/**
 * Parses the answer as JSON. It tries the whole text, then what its outermost fences hold, then its only JSON block.
 */
export function jsonIn(answer: string): unknown {
  const pieces = answer.split(/`{3,}|^~{3,}/m);
  const inside = (fenced: string): unknown[] => parsed(fenced.replace(/^`*(json\w*|[a-z]+(?=\s+\S))?|`+$/gi, ""));
  const outer = inside(answer.slice(answer.indexOf("```"), Math.max(0, answer.lastIndexOf("```"))));
  const blocks = pieces.filter((_, at) => at % 2 && at < pieces.length - 1).flatMap(inside);
  return [...parsed(answer), ...outer, ...blocks.length === 1 ? blocks : []][0];
}

function parsed(text: string): unknown[] {
  try {
    return [JSON.parse(text.trim())];
  } catch {
    return [];
  }
}
