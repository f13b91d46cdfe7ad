// How a client behaves when its forge is slow, down, limiting or misleading.
import { afterEach, expect, test } from "bun:test";
import { Forges } from "../../lib/forge/forges.ts";
import { TIMING } from "../../lib/forge/http.ts";
import { Pace, pauseOf } from "../../lib/forge/pace.ts";
import { freePort } from "../support/ports.ts";
import { useShortWaits } from "./cases.ts";

const TOKEN = "secret-0123456789";
const PULL = { repo: "acme/api", number: 1 };
const JOB = { id: "job/1" };
const account = (headers) => Response.json({ id: 1, login: "robot", type: "User" }, { headers });
const error = (status, message, headers) => Response.json({ message }, { status, headers });
const redirect = (location) => new Response(null, { status: 302, headers: { location } });
const never = () => new Promise(() => {});
const servers = [];

useShortWaits();
afterEach(() => servers.splice(0).forEach((server) => server.stop(true)));

/** Starts a server. `answer` gets each request's record and its index. */
function serve(answer) {
  const requests = [];
  const fetch = ({ method, url, headers }) => {
    requests.push({ method, url, headers, at: performance.now() });
    return answer(requests.at(-1), requests.length - 1);
  };
  servers.push(Bun.serve({ hostname: "127.0.0.1", port: 0, fetch }));
  return { url: servers.at(-1).url.origin, requests };
}

function connectTo(url, { api = "github", ...options } = {}) {
  const site = new Forges({ forges: { lab: { api, url, tokenEnv: "T" } } }, { env: { T: TOKEN } }).named("lab");
  return site.connect({ signal: new AbortController().signal, ...options });
}

async function forgeThat(answer, options) {
  const [{ url, requests }, waits] = [serve(answer), []];
  return { forge: await connectTo(url, { onWait: (message) => waits.push(message), ...options }), requests, waits };
}

test("Retry-After holds back every request, and is announced once", async () => {
  const told = Promise.withResolvers();
  const waits = [];
  const onWait = (message) => told.resolve(waits.push(message));
  const { forge, requests } = await forgeThat(
    (_, index) => index ? Response.json({}) : error(429, "Slow down", { "retry-after": "2" }),
    { onWait },
  );
  await Promise.all([forge.close(PULL), told.promise.then(() => forge.close(PULL))]);
  expect(requests.slice(1).map(({ at }) => at - requests[0].at >= 2000)).toEqual([true, true]);
  expect(waits).toEqual([expect.stringMatching(/^127.* has asked helix to slow down\. Waiting [12]s\.$/)]);
});

test.each([
  ["a secondary limit that names no time", () => error(403, "You have exceeded a secondary rate limit"), /1m 0s|5\ds/],
  ["a creation that came too quickly", () => error(422, "was submitted too quickly"), /1m 0s|5\ds/],
  ["a 403 with Retry-After", () => error(403, "No", { "retry-after": "630" }), /10m/],
  ["a 503 with Retry-After", () => error(503, "Maintenance", { "retry-after": "150" }), /2m/],
  ["the last request that a limit allows", () => {
    const date = "Mon, 01 Jan 2024 00:00:00 GMT";
    return account({ date, "x-ratelimit-remaining": "0", "x-ratelimit-reset": Date.parse(date) / 1000 + 1830 });
  }, /30m/],
])("helix waits after %s, until it is stopped", async (_, answer, duration) => {
  const stop = new AbortController();
  const { forge, requests } = await forgeThat(answer, {
    signal: stop.signal,
    onWait: (message) => stop.abort(message),
  });
  expect(await forge.close(PULL).then(() => forge.close(PULL)).catch((reason) => reason)).toMatch(duration);
  expect(requests).toHaveLength(1);
});

test("a pause that begins while requests wait their turn is announced", async () => {
  const stop = new AbortController();
  const headers = { "x-ratelimit-remaining": "0", "x-ratelimit-reset": Math.round(Date.now() / 1000) + 630 };
  const { forge } = await forgeThat(() => account(headers), { signal: stop.signal, onWait: (it) => stop.abort(it) });
  await expect(Promise.all(Array.from({ length: 20 }, () => forge.close(PULL)))).rejects.toMatch(/Waiting 10m/);
});

test("GitLab's reset headers and a Retry-After date are read", () => {
  const date = "Mon, 01 Jan 2024 00:00:00 GMT";
  const limit = (left) =>
    new Headers({ date, "ratelimit-remaining": left, "ratelimit-reset": Date.parse(date) / 1000 + 9 });
  expect([pauseOf(limit("0")), pauseOf(limit("1"))]).toEqual([10_000, undefined]);
  expect(pauseOf(new Headers({ "retry-after": new Date(Date.now() + 600_000).toUTCString() }))).toBeGreaterThan(
    500_000,
  );
});

test("a wait of days is a failure that says so, and holds back nothing else", async () => {
  const { forge } = await forgeThat((_, index) => index ? account() : error(429, "No", { "retry-after": "172800" }));
  await expect(forge.account()).rejects.toThrow("it asks for a wait of 48h");
  expect(await forge.account()).toBe("robot");
});

test("no span of time holds more requests than its quota", async () => {
  const pace = new Pace("host", [{ limit: 3, perMs: 100, unit: "requests", counts: /./ }]);
  const [start, times] = [performance.now(), []];
  const send = () => Promise.resolve(times.push(performance.now() - start));
  await Promise.all(
    Array.from({ length: 10 }, () => pace.run("GET a", { signal: new AbortController().signal }, send)),
  );
  expect(times.filter((time, index) => time < Math.floor(index / 3) * 100)).toEqual([]);
});

test("a failure that passes is repeated, and a refusal of one repository is not", async () => {
  const answers = [error(502, "Bad gateway"), error(500, "Oops"), account(), error(403, "SAML is enforced")];
  const { forge, requests } = await forgeThat((_, index) => answers[index] ?? Response.json({}));
  expect(await forge.account()).toBe("robot");
  await expect(forge.close(PULL)).rejects.toMatchObject({ code: "forge_failed", reason: "SAML is enforced" });
  await forge.close({ ...PULL, repo: "acme/web" });
  expect(requests).toHaveLength(5);
});

test("while a forge is down, requests are not repeated; once it answers, they are again", async () => {
  let isUp = false;
  const { forge, requests } = await forgeThat(() => isUp ? Response.json({}) : error(503, "Down"));
  const tries = [];
  for (isUp of [false, false, false, false, true, false]) {
    await forge.close(PULL).catch(() => {});
    tries.push(requests.splice(0).length);
  }
  expect(tries).toEqual([4, 4, 4, 1, 1, 4]);
});

test("a forge that is not listening is named", async () => {
  const url = `http://127.0.0.1:${await freePort()}`;
  await expect((await connectTo(url)).account()).rejects.toThrow(`${url.slice(7)} did not answer GET user`);
});

test.each([
  ["never answers", never],
  ["stops in the middle of its answer", () => new Response(new ReadableStream({ start: (it) => it.enqueue("{") }))],
])("a write to a forge that %s ends at the deadline, and is not repeated", async (_, answer) => {
  const { forge, requests } = await forgeThat(
    ({ method, url }) => method === "POST" ? answer() : url.endsWith("/user") ? account() : Response.json([]),
    { api: "gitea" },
  );
  const usual = TIMING.deadlineMs;
  TIMING.deadlineMs = 1500;
  const failure = await forge.comment(PULL, "Done").catch((error) => error).finally(() => TIMING.deadlineMs = usual);
  expect(failure.message).toContain("did not answer POST repos/acme/api/issues/1/comments within 1.5s");
  expect(requests.filter(({ method }) => method === "POST")).toHaveLength(1);
});

test("a redirect is followed within the forge, but not to another host or for ever", async () => {
  const other = serve(() => account());
  const moved = await forgeThat((_, index) => index ? account() : redirect("/elsewhere"));
  expect(await moved.forge.account()).toBe("robot");
  expect(moved.requests[1].headers.get("authorization")).toBe(`Bearer ${TOKEN}`);
  await expect((await forgeThat(() => redirect(other.url))).forge.account()).rejects.toThrow("which gets no token");
  await expect((await forgeThat(({ url }) => redirect(url))).forge.account()).rejects.toThrow("too many times");
  expect(other.requests).toEqual([]);
});

test("the address in a Link header is not used, and endless pages end", async () => {
  const other = serve(() => Response.json([]));
  const headers = { link: `<${other.url}/next>; rel="next"` };
  const { forge } = await forgeThat(() => Response.json([], { headers }), { api: "gitea" });
  await expect(forge.listComments(PULL)).rejects.toThrow("more than 1000 pages");
  expect(other.requests).toEqual([]);
});

test("a log's host gets no token, and only whole lines from the log's end are kept", async () => {
  const logs = serve(() => new Response(`${"A line of ünïcode\n".repeat(200_000)}It broke\n`));
  const log = await (await forgeThat(() => redirect(logs.url))).forge.readLog(PULL, JOB);
  expect(log).toMatch(/^(A line of ünïcode\n){400,450}It broke\n$/);
  expect(logs.requests.map(({ headers }) => headers.get("authorization"))).toEqual([null]);
});

test("a log that cannot be had is undefined, and its host cannot refuse the token or pause the forge", async () => {
  for (const answer of [error(401, "Expired"), error(429, "Busy", { "retry-after": "600" })]) {
    const logs = serve(() => answer);
    const { forge, waits } = await forgeThat((_, index) => index ? account() : redirect(logs.url));
    expect([await forge.readLog(PULL, JOB), await forge.account(), waits]).toEqual([undefined, "robot", []]);
  }
});

test("an endless answer is refused, and not asked for again", async () => {
  const endless = () =>
    new Response(new ReadableStream({ pull: (it) => Bun.sleep(1).then(() => it.enqueue(new Uint8Array(2 ** 20))) }));
  const { forge, requests } = await forgeThat(endless);
  await expect(forge.account()).rejects.toThrow("more than 32 MB");
  expect(requests).toHaveLength(1);
});

test.each([
  [() => error(400, `Bad\x1b[2J\nBearer ${TOKEN}`), /with 400: Bad \[2J Bearer \[token\]$/],
  [() => new Response("<html><title>Bad gateway</title></html>", { status: 502 }), /with 502: Bad gateway$/],
  [() => Response.json({ message: { title: ["is too long"] } }, { status: 400 }), /title.*is too long/],
  [() => error(404, "Not found."), /with 404: Not found\. Check the forge's api and url$/],
  [() => new Response("<html>Sign in</html>"), /Check the forge's api and url\. It is not JSON$/],
  [() => Response.json({ name: "robot" }), /unexpected answer for user.*login/],
])("a failure is one clean line with the forge's words: %#", async (answer, message) => {
  await expect((await forgeThat(answer)).forge.account()).rejects.toThrow(message);
});

test("a name cannot lead out of its place in a path", async () => {
  const { forge, requests } = await forgeThat(() => error(404, "Not Found"));
  await forge.canWrite("acme/api", "a?b#c");
  await expect(forge.canWrite("acme/api", "../x")).rejects.toThrow("cannot be part of a name");
  expect(requests.map(({ url }) => url)).toEqual([expect.stringContaining("/collaborators/a%3Fb%23c/permission")]);
});
