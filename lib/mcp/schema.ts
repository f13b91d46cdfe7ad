import { JSON_TYPES } from "../core/json-schema.ts";
import { isJsonObject } from "../util/objects.ts";

type Schema = Record<string, unknown>;

const COMBINATORS = ["allOf", "anyOf", "oneOf"];
const MAX_SCHEMA_CHARS = 100_000;
const HOLDS_SCHEMAS = [...COMBINATORS, "items", "prefixItems", "additionalProperties", "not", "if", "then", "else"];
const HOLDS_NAMED_SCHEMAS = ["properties", "patternProperties", "$defs", "definitions"];

export interface LegalSchema {
  /** One plain object, the form that every provider takes. */
  offered: Schema;
  /** What the server's own input must fit. */
  whole: Schema;
  /** The server's name for each property of `offered`. */
  ownNames: Map<string, string>;
}

/** Throws if a tool's input schema has no form that every provider takes. */
export function legalSchema(original: unknown): LegalSchema {
  const text = JSON.stringify(original ?? {});
  if (text.length > MAX_SCHEMA_CHARS) throw new Error("its input schema is too large");
  const root = JSON.parse(text, (_, value) => typeof value === "string" ? value.toWellFormed() : value);
  if (!isJsonObject(root)) throw new Error("its input schema is not an object");
  const whole = modernise(root, root) as Schema;
  const { properties, required, ...rest } = flatten(whole, whole, 0);
  for (const keyword of ["$schema", "$id", "$ref", "enum", "const", "not", "if", "then", "else", ...COMBINATORS]) {
    delete rest[keyword];
  }
  const names = Object.keys(properties as Schema);
  const ownNames = new Map(names.map((name) => [legalProperty(name), name]));
  if (ownNames.size < names.length) throw new Error("the names of its inputs cannot be made legal");
  const offered = {
    ...rest,
    type: "object",
    properties: Object.fromEntries([...ownNames].map(([name, own]) => [name, (properties as Schema)[own]])),
    ...(required as string[]).length ? { required: (required as string[]).map(legalProperty) } : {},
  };
  return { offered, whole, ownNames };
}

/** Anthropic refuses names such as `$filter` and `ids[]`. */
function legalProperty(name: string): string {
  return name.replace(/[^\w.-]/g, "_").slice(0, 64) || "_";
}

/** Removes keywords that are invalid in the current draft, since one such keyword makes a provider refuse every request. */
function modernise(node: unknown, root: Schema): unknown {
  if (Array.isArray(node)) return node.map((item) => modernise(item, root));
  if (!isJsonObject(node)) return typeof node === "boolean" ? node : {};
  const schema: Schema = {};
  for (const [keyword, value] of Object.entries(node)) {
    if (!isUsable(keyword, value, root)) continue;
    schema[keyword] = HOLDS_SCHEMAS.includes(keyword)
      ? modernise(value, root)
      : HOLDS_NAMED_SCHEMAS.includes(keyword)
      ? Object.fromEntries(Object.entries(value as Schema).map(([name, part]) => [name, modernise(part, root)]))
      : value;
  }
  // OpenAI refuses an array that does not say what it holds.
  return [schema.type].flat().includes("array") ? { ...schema, items: schema.items ?? {} } : schema;
}

function isUsable(keyword: string, value: unknown, root: Schema): boolean {
  if (keyword === "type") return [value].flat().every((type) => JSON_TYPES.includes(type as string));
  if (keyword === "$ref") return follow(String(value), root) !== undefined;
  if (keyword === "required" || keyword === "enum") return Array.isArray(value);
  if (keyword === "items" || HOLDS_NAMED_SCHEMAS.includes(keyword)) return isJsonObject(value);
  if (keyword.startsWith("exclusiveM")) return typeof value === "number";
  return value !== null || keyword === "default" || keyword === "const";
}

/** Folds a top-level reference or choice into one set of properties. The whole schema still checks each call. */
function flatten(schema: Schema, root: Schema, depth: number): Schema {
  if (depth > 4) throw new Error("its input schema refers to itself");
  if (schema.type !== undefined && ![schema.type].flat().includes("object")) {
    throw new Error("its input is not an object");
  }
  const branches = (keyword: string): Schema[] =>
    [schema[keyword] ?? []].flat().filter(isJsonObject)
      .flatMap((branch) => branch.type === "null" ? [] : [flatten(branch, root, depth + 1)]);
  const always = [
    ...branches("allOf"),
    ...typeof schema.$ref === "string" ? [flatten(follow(schema.$ref, root) ?? {}, root, depth + 1)] : [],
  ];

  const properties: Schema = {};
  for (const part of [schema, ...always, ...branches("anyOf"), ...branches("oneOf")]) {
    for (const [name, property] of Object.entries(isJsonObject(part.properties) ? part.properties : {})) {
      const earlier = Object.hasOwn(properties, name) && properties[name];
      properties[name] = earlier && !Bun.deepEquals(earlier, property) ? { anyOf: [earlier, property] } : property;
    }
  }
  const required = [schema, ...always].flatMap((part) => Array.isArray(part.required) ? part.required : []);
  return { ...schema, properties, required: [...new Set(required)].filter((name) => name in properties) };
}

function follow(reference: string, root: Schema): Schema | undefined {
  const keys = reference.split("/").slice(1);
  const target = keys.reduce<unknown>((node, key) => (node as Schema | undefined)?.[key], root);
  return reference.startsWith("#") && isJsonObject(target) ? target : undefined;
}
