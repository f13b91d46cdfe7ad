// Holds real responses and events against the server's own OpenAPI document.
import { Validator } from "@cfworker/json-schema";

export class ApiDocument {
  #validators = new Map();

  constructor(document) {
    // The document leaves objects open, so that clients accept later fields. Here a field that it omits is a fault.
    this.document = JSON.parse(
      JSON.stringify(document),
      (key, node) => key !== "properties" && node?.properties ? { additionalProperties: false, ...node } : node,
    );
  }

  /** Lists where a response's JSON, or one event of a stream, departs from what the document says of it. */
  faults(method, url, status, value, mediaType = "application/json") {
    const path = url.split("?")[0];
    const route = Object.keys(this.document.paths).find((route) =>
      RegExp(`^${route.replace(/\{\w+\}/g, "[^/]+")}$`).test(path)
    );
    const responses = this.document.paths[route]?.[method.toLowerCase()]?.responses;
    if (!responses) return status < 300 && path.startsWith("/v1/") ? [`${method} ${path} is not described`] : [];
    let schema = (responses[status] ?? (status >= 400 ? responses.default : undefined))?.content?.[mediaType]?.schema;
    if (!schema) return [`${method} ${route} has no schema for ${status}`];
    if (mediaType === "text/event-stream") schema = this.#eventsOf(schema).get(value.type) ?? false;
    const validator = this.#validators.getOrInsertComputed(
      schema,
      () => new Validator({ allOf: [schema], components: this.document.components }, "2020-12"),
    );
    return validator.validate(value).errors
      .map(({ instanceLocation, error }) => `${method} ${route} ${value.type ?? ""} ${instanceLocation}: ${error}`);
  }

  /** The types that a union of events, such as RunEvent, has. */
  eventTypes(name) {
    return [...this.#eventsOf({ $ref: name }).keys()];
  }

  #eventsOf(union) {
    const target = ({ $ref }) => this.document.components.schemas[$ref.split("/").at(-1)];
    return new Map(target(union).oneOf.map((event) => [target(event).properties.type.const, event]));
  }
}
