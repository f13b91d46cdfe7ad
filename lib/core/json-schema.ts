// Checks values against JSON Schemas that come from outside: `--output-schema`, and the schemas of MCP tools.
import type { OutputUnit, SchemaDraft } from "@cfworker/json-schema";
import { messageOf } from "../util/errors.ts";
import { UsageError } from "./errors.ts";

export const JSON_TYPES = ["object", "array", "string", "number", "integer", "boolean", "null"];

/** Returns a check that says what is wrong with a value, if anything. Throws if the schema itself is broken. */
export async function compileSchema(schema: Record<string, unknown>): Promise<(value: unknown) => string | undefined> {
  const { Validator, dereference } = await import("@cfworker/json-schema");
  try {
    // Check the schema now. The validator would find a fault only when it meets an answer, after the run is paid for.
    const parts = dereference(structuredClone(schema));
    for (const part of Object.values(parts)) {
      if (typeof part !== "object") continue;
      if (part.$ref && parts[part.__absolute_ref__ ?? part.$ref] === undefined) {
        throw new Error(`${part.$ref} leads nowhere`);
      }
      const type = [part.type ?? []].flat().find((name) => typeof name !== "object" && !JSON_TYPES.includes(name));
      if (type) throw new Error(`"${type}" is not a type`);
      if (typeof part.pattern === "string") new RegExp(part.pattern, "u");
    }
  } catch (error) {
    throw new UsageError(`outputSchema: It is not valid: ${messageOf(error).replace(/\.$/, "")}.`);
  }
  const draft = /draft-0([47])/.exec(String(schema.$schema))?.[1] ?? "2020-12";
  const validator = new Validator(structuredClone(schema), draft as SchemaDraft, false);
  return (value) => explainMismatches(validator.validate(value).errors);
}

/** Describes the first few mismatches, or returns undefined if there are none. */
export function explainMismatches(errors: OutputUnit[]): string | undefined {
  return errors.slice(0, 10).map(({ instanceLocation, error }) => `${instanceLocation}: ${error}`).join(" ") ||
    undefined;
}
