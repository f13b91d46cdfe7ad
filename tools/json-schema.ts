// The build replaces this module with a table of its results, since zod's converter would add a tenth to start-up.
import * as z from "zod";

/** Bounds are checked but not described, since they would cost tokens in every request. */
const NOT_DESCRIBED = ["$schema", "minimum", "maximum", "exclusiveMinimum", "minLength", "maxLength"];

/** Returns the JSON Schema that a model is shown for a built-in tool's input. */
export function jsonSchemaOf(_tool: string, input: () => z.ZodObject): Record<string, unknown> {
  const json = JSON.stringify(z.toJSONSchema(input(), { io: "input" }));
  return JSON.parse(json, (key, value) => NOT_DESCRIBED.includes(key) ? undefined : value);
}
