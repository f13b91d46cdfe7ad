// What the tests of the forges' clients share.
import { afterAll, beforeAll, expect } from "bun:test";
import { Forges } from "../../lib/forge/forges.ts";
import { TIMING } from "../../lib/forge/http.ts";
import { scenario } from "../support/world.ts";

export const BRANCH = "helix/f1";
export const REQUEST = { branch: BRANCH, baseBranch: "main", title: "Add a stamp", body: "Why", draft: false };
export const COMMIT = { title: "The title", message: "The message" };

export function forgesOf({ config, world }, hide) {
  const home = world.path("home");
  return new Forges(config, { cwd: home, env: world.env, userHome: home, home: `${home}/.helix` }, hide);
}

export function connect(org, options) {
  return forgesOf(org).named("lab").connect({
    signal: new AbortController().signal,
    ...options,
  });
}

/** Makes a repository with a branch, and has helix open a pull request from it. */
export async function opened(org, forge, repo = "api", { draft = false, ...options } = {}) {
  await org.createRepo(repo, options);
  await org.push(repo, BRANCH, { stamp: "one\ntwo\nthree\n" });
  return await forge.openPullRequest(org.path(repo), { ...REQUEST, draft });
}

/** A hook for the proxy that spoils the first request to match. */
export function once(pattern, instead) {
  let isDone = false;
  return ({ method, path }) => !isDone && (isDone = pattern.test(`${method} ${path}`)) && instead;
}

/** Shortens the client's waits for the tests of one file. */
export function useShortWaits(timing) {
  const usual = { ...TIMING };
  beforeAll(() => void Object.assign(TIMING, { retryDelaysMs: [10, 10, 10], recheckMs: 50, ...timing }));
  afterAll(() => void Object.assign(TIMING, usual));
}

export const summary = (checks) => checks.map(({ name, state }) => `${name} ${state}`).sort();

/** Returns a function that declares a case, which gets a new organisation and a client. The cases share a server. */
export function casesOn(start, { skip, timing } = {}) {
  let server;
  useShortWaits(timing);
  beforeAll(async () => void (server = skip ? undefined : await start()), 120_000);
  afterAll(() => server?.stop());

  return (name, body, options) =>
    scenario(name, async (world) => {
      world.env.GIT_TERMINAL_PROMPT = "0";
      const org = await server.organisation(world);
      await body(org, await connect(org));
      expect(server.violations?.splice(0) ?? []).toEqual([]);
    }, { skip, ...options });
}
