import { expect, test } from "bun:test";
import { coversRepo, parseRepoPattern } from "../../lib/service/repo-patterns.ts";
import { serve } from "../support/server.ts";
import { scenario } from "../support/world.ts";

function admits(allowed, asked) {
  const parsed = parseRepoPattern(asked);
  return Boolean(parsed && coversRepo(parseRepoPattern(allowed), parsed));
}

test.each([
  ["https://forge.test/acme/*", "https://forge.test/acme/api.git"],
  ["https://forge.test/acme/*", "https://Forge.test/acme/team/api/"],
  ["https://forge.test/acme/*", "https://forge.test/acme/*"],
  ["https://forge.test/acme/*", "https://forge.test/acme/svc-*"],
  ["https://forge.test/acme/api", "https://forge.test/acme/api.git"],
  ["https://*.forge.test/*", "https://eu.forge.test/acme/api"],
  ["git@forge.test:acme/*", "git@forge.test:acme/api.git"],
  ["ssh://git@forge.test:2222/acme/*", "ssh://git@forge.test:2222/acme/api.git"],
  ["file:///srv/git/*", "file:///srv/git/api.git"],
])("%s admits %s", (allowed, asked) => expect(admits(allowed, asked)).toBe(true));

test.each([
  ...[
    "https://forge.test/acme/../other/api",
    "https://forge.test/acme/%2e%2e/other/api",
    "https://forge.test/acme/..%2fother",
    "https://forge.test/acme/..\\other",
    "https://forge.test/acme/...git",
    "https://forge.test/acme/api?x=/other",
    "https://forge.test/acme/api\n",
    "https://forge.test/acme/",
    "https://forge.test/acme-2/api",
    "https://forge.test/acme*/api",
    "https://forge.test/*",
    "https://forge.test@other.test/acme/api",
    "https://user:secret@forge.test/acme/api",
    "https://forge.test.other.test/acme/api",
    "https://forge.test:8443/acme/api",
    "http://forge.test/acme/api",
  ].map((asked) => ["https://forge.test/acme/*", asked]),
  ["https://forge.test/acme/svc-*", "https://forge.test/acme/*"],
  ["https://*.forge.test/*", "https://other.test/.forge.test/api"],
  ["git@forge.test:acme/*", "git@forge.test:/acme/api"],
  ["git@forge.test:acme/*", "root@forge.test:acme/api"],
])("%s does not admit %j", (allowed, asked) => expect(admits(allowed, asked)).toBe(false));

scenario("each permission includes those before it, and the server says what it allows", async (w) => {
  w.model();
  const flags = [[], ["--allow-push"], ["--allow-pr"], ["--allow-merge", "--max-cost", "5"]];
  const servers = await Promise.all(flags.map(async (given) => (await serve(w, given)).get("/v1/server")));
  expect(servers.map(({ permissions: { push, pr, merge } }) => [push, pr, merge].map(Number).join("")))
    .toEqual(["000", "100", "110", "111"]);
  expect(servers[3]).toMatchObject({ folders: [w.dir], limits: { maxCost: 5, maxSteps: 200, readOnly: false } });
  expect((await w.helix(["serve", "--allow-repo", "acme/*"], { exit: 2 })).err).toContain("--allow-repo takes a URL");
});
