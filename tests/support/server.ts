import { expect } from "bun:test";
import { ApiDocument } from "./openapi.ts";
import { eventually } from "./world.ts";

/** Starts `helix serve` on a free port, in the world's own folder. Every answer must fit its OpenAPI document. */
export async function serve(w, flags = [], options = {}) {
  const process = w.start(["serve", "--port", "0", ...flags], { cwd: ".", ...options });
  const [, url] = await eventually(() => /^listening on (\S+)\n/.exec(process.out), "the server");
  const token = options.env?.HELIX_API_TOKEN ?? w.read("home/.helix/api-token").trim();
  const send = (method, path, body, headers) =>
    fetch(url + path, {
      method,
      headers: { authorization: `Bearer ${token}`, ...headers },
      body: typeof body === "object" ? JSON.stringify(body) : body,
      timeout: false,
    });
  const described = new ApiDocument(await (await send("GET", "/v1/openapi.json")).json());
  const ask = async (method, path, body, headers) => {
    const response = await send(method, path, body, headers);
    const value = await response.json();
    expect(described.faults(method, path, response.status, value)).toEqual([]);
    return { http: response.status, ...value };
  };
  const get = (path, headers) => ask("GET", path, undefined, headers);
  return {
    process,
    url,
    token,
    send,
    get,
    described,
    post: (path, body, headers) => ask("POST", path, body, headers),
    delete: (path) => ask("DELETE", path),
    /** Returns a stream's events, once it has ended. */
    async events(path) {
      const events = eventsIn(await (await send("GET", path)).text());
      expect(events.flatMap((event) => described.faults("GET", path, 200, event, "text/event-stream"))).toEqual([]);
      return events;
    },
    /** Runs a command on the fleet "f" to its end. It must be accepted. */
    async fleet(verb, body = {}) {
      const [path, keys] = verb === "run" ? ["", { id: "f", branch: "work" }] : [`/f/${verb}`];
      const result = await ask("POST", `/v1/fleets${path}?wait=true`, { ...keys, ...body });
      expect(result.http, result.error?.message).toBe(200);
      return result;
    },
    until: (path, status) => eventually(async () => (await get(path)).status === status, `${path} to be ${status}`),
  };
}

/** Matches an error with this status, whose message holds the text. */
export const refusal = (http, text) => ({
  http,
  error: { code: expect.any(String), message: expect.stringContaining(text) },
});

/** The events in a stream's text. */
export const eventsIn = (text) => [...text.matchAll(/^data: (.*)$/gm)].map((match) => JSON.parse(match[1]));
