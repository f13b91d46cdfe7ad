// Checks requests and answers against GitHub's published OpenAPI description, which tests/forge/install.sh fetches.
import { Validator } from "@cfworker/json-schema";
import { readFileSync } from "node:fs";

const FILE = process.env.HELIX_TEST_GITHUB_OPENAPI;
export const NO_OPENAPI = FILE ? undefined : "HELIX_TEST_GITHUB_OPENAPI is not set";

/** Any route may refuse a token, or hide or redirect a repository, though the description lists that for only some. */
const COMMON_REFUSALS = [301, 307, 401, 403, 404];
const validators = new Map();
let description;
let templates;

function resolve(node) {
  return node?.$ref ? resolve(node.$ref.split("/").slice(1).reduce((parent, key) => parent[key], description)) : node;
}

/** Lists each path of the description with a pattern for it, the deepest first. A `ref` may hold slashes. */
function readTemplates() {
  description = JSON.parse(readFileSync(FILE, "utf8"));
  return Object.keys(description.paths).sort((a, b) => b.split("/").length - a.split("/").length).map((template) => ({
    template,
    pattern: new RegExp(`^${template.replace(/\{ref\}$/, ".+").replace(/\{.+?\}/g, "[^/]+")}$`),
  }));
}

/** Finds the operation for a request to `/api/v3/…`. A repository's id, to which GitHub redirects, stands for its path. */
function findOperation({ method, path }) {
  templates ??= readTemplates();
  const route = path.replace("/api/v3", "").replace(/^\/repositories\/\d+/, "/repos/a/b").split("?")[0];
  const template = templates.find(({ pattern }) => pattern.test(route))?.template;
  return description.paths[template]?.[method.toLowerCase()];
}

/**
 * Turns an OpenAPI schema into a JSON Schema that refuses the fields which it does not name.
 * `isPartial` lets any field be missing, since the fake leaves out the many that helix does not read.
 */
function toJsonSchema(node, isPartial) {
  const { type, format, nullable, properties, required, items, oneOf, anyOf = oneOf, enum: values, minItems } = resolve(
    node,
  );
  const convert = (child) => toJsonSchema(child, isPartial);
  const schema = { type, format, enum: values, minItems, items: items && convert(items), anyOf: anyOf?.map(convert) };
  if (properties) {
    schema.properties = Object.fromEntries(Object.entries(properties).map(([name, child]) => [name, convert(child)]));
    Object.assign(schema, { additionalProperties: false, required: isPartial ? [] : required });
  }
  return nullable ? { anyOf: [{ type: "null" }, schema] } : schema;
}

function faultsOf(value, schema, isPartial = false) {
  if (!validators.has(schema)) validators.set(schema, new Validator(toJsonSchema(schema, isPartial)));
  return validators.get(schema).validate(value).errors.map(({ instanceLocation, error }) =>
    `${instanceLocation}: ${error}`
  );
}

const jsonOf = (node) => resolve(node)?.content?.["application/json"];

function requestFaults({ path, body }, { parameters = [], requestBody }) {
  const inQuery = [...new URLSearchParams(path.split("?")[1])].flatMap(([name, value]) => {
    const parameter = parameters.map(resolve).find((it) => it.in === "query" && it.name === name);
    if (!parameter) return `it has no parameter ${name}`;
    return faultsOf(parameter.schema.type === "integer" ? Number(value) : value, parameter.schema);
  });
  if (!requestBody) return body ? [...inQuery, "it takes no body"] : inQuery;
  return [...inQuery, ...faultsOf(body, jsonOf(requestBody).schema)];
}

function answerFaults(status, text, { responses }) {
  if (!responses[status]) return COMMON_REFUSALS.includes(status) ? [] : [`it never answers ${status}`];
  const schema = jsonOf(responses[status])?.schema;
  return schema ? faultsOf(JSON.parse(text), schema, true) : [];
}

/** Lists how a request that the proxy recorded, and its answer, differ from the description. */
export function checkExchange(request, text) {
  if (NO_OPENAPI || request.path === "/api/graphql") return [];
  const operation = findOperation(request);
  const faults = operation
    ? [...requestFaults(request, operation), ...answerFaults(request.status, text, operation)]
    : ["there is no such operation"];
  return faults.map((fault) => `${request.method} ${request.path}: ${fault}`);
}

/** Returns the description's own example of a successful answer to a request. */
export function exampleFor(request) {
  const [status, response] = Object.entries(findOperation(request).responses).find(([status]) => status < 300);
  const [example] = Object.values(jsonOf(response)?.examples ?? {});
  return { status: Number(status), body: resolve(example)?.value ?? "" };
}
