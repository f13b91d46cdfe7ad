import { expect } from "bun:test";
import { Remotes } from "../../lib/fleet/repos/remotes.ts";
import { Failure } from "../../lib/core/errors.ts";
import { FakeGitHub } from "../support/fake-forge/github.ts";
import { PullFleet } from "../support/pulls.ts";
import { casesOn, connect, forgesOf, opened } from "./cases.ts";

const test = casesOn(() => FakeGitHub.start());
const HOUR_MS = 3_600_000;
const minted = (org) => org.proxy.requests.filter(({ path }) => path.endsWith("/access_tokens")).length;

/** Returns a function that counts the command's runs. */
function useCommand(org, command) {
  const { api, url } = org.config.forges.lab;
  org.config.forges.lab = { api, url, tokenCommand: `echo >> ${org.world.path("app/runs")}; ${command}` };
  org.world.write({ runs: "" }, "app");
  return () => org.world.read("app/runs").length;
}

test("tokenCommand runs once for many requests, and once more each time that its token expires", async (org, forge) => {
  const pull = await opened(org, forge);
  const runs = useCommand(org, `cat ${org.world.path("app/token")}`);
  const hidden = [];
  const client = await forgesOf(org, (secret) => hidden.push(secret)).named("lab").connect({
    signal: AbortSignal.any([]),
  });
  for (const count of [1, 2, 3]) {
    org.tokens.robot = crypto.randomUUID();
    org.world.write({ token: `${org.tokens.robot}\r\n` }, "app");
    await Promise.all(Array.from({ length: 10 }, () => client.readPullRequest(pull)));
    expect([runs(), hidden.at(-1)]).toEqual([count, org.tokens.robot]);
  }
});

test("a tokenCommand whose tokens are all refused is run twice, and no more", async (org) => {
  const runs = useCommand(org, "echo wrong-$$");
  const forge = await connect(org);
  for (let times = 0; times < 3; times++) {
    await expect(forge.account()).rejects.toMatchObject({
      code: "forge_auth",
      message: expect.stringContaining("that tokenCommand printed"),
    });
  }
  expect(runs()).toBe(2);
});

test("a tokenCommand that fails says why, and never shows what it printed", async (org) => {
  const cases = {
    "echo SECRET; echo Log in first: SECRET >&2; exit 4": "exited with 4: Log in first: [token]",
    "echo Token: SECRET": "printed more than a token",
    "true": "printed nothing",
  };
  for (const [command, why] of Object.entries(cases)) {
    const runs = useCommand(org, command);
    const forge = await connect(org);
    for (let times = 0; times < 2; times++) {
      await expect(forge.account()).rejects.toMatchObject({ message: `The forge's tokenCommand ${why}` });
    }
    expect(runs()).toBe(1);
  }
  expect(org.proxy.requests).toEqual([]);
});

test("an App has a token for each installation, and renews one that has expired", async (org) => {
  const other = org.server.organisation(org.world);
  for (const it of [org, other]) org.server.app.install(it);
  const forge = await connect(org);
  const pulls = [await opened(org, forge), await opened(other, forge)];
  expect([await forge.account(), pulls[0].author, minted(org)]).toEqual(["robot[bot]", "robot[bot]", 2]);
  org.server.aheadMs += HOUR_MS;
  await forge.prefetch(pulls);
  expect(minted(org)).toBe(4);
  org.proxy.reset();
  for (const pull of pulls) expect((await forge.readPullRequest(pull, { quick: true })).author).toBe("robot[bot]");
  expect(org.proxy.requests).toEqual([]);
  expect(await forge.getRepository(pulls[0])).toMatchObject({ writable: true });
  expect(await forge.listRepositories(org.name)).toMatchObject([{ path: org.path("api") }]);
  await expect(forge.listRepositories("alice")).rejects.toThrow("not installed for alice");
});

test("a list that single sign-on or an App's installation has cut short is refused", async (org, forge) => {
  org.server.tokenKind = "not for SSO";
  await expect(forge.listRepositories("robot")).rejects.toThrow("single sign-on");
  org.server.app.install(org, "selected");
  await expect((await connect(org)).listRepositories(org.name)).rejects.toThrow("only selected repositories");
});

test("an App's key may have CRLF, and one that is missing or no key is a usage error", async (org) => {
  org.server.app.install(org);
  org.world.write({ "app.pem": `\ufeff${org.world.read("keys/app.pem").replaceAll("\n", "\r\n")}\r\n` }, "keys");
  expect(await (await connect(org)).account()).toBe("robot[bot]");
  org.world.write({ "app.pem": "Not a key" }, "keys");
  await expect(connect(org)).rejects.toMatchObject({
    code: "bad_input",
    message: expect.stringContaining("app.pem, cannot be used"),
  });
  org.config.forges.lab.app.privateKeyFile = "~/absent.pem";
  await expect(connect(org)).rejects.toThrow(org.world.path("home/absent.pem"));
});

test("a fleet clones, pushes and merges as an App whose token expires meanwhile, and keeps it secret", async (org) => {
  org.server.app.install(org);
  org.server.judgesLate = false;
  const f = new PullFleet(org.world, org);
  f.agent("env > stamp");
  f.meanwhile = () => void (org.server.aheadMs += HOUR_MS);
  const { api } = await f.open(["api"]);
  expect([api.pr.state, minted(org)]).toEqual(["open", 2]);
  org.check("api", org.pull("api", 1).head, "passed");
  org.review("api", 1, "approved");
  expect((await f.idle("merge")).api.pr.state).toBe("merged");
  expect(await org.git("api", "show", "origin/main:stamp") + f.err).not.toContain("ghs_");
});

test("a token from tokenCommand is kept from commands, even where a variable that they are given holds it", async (org) => {
  useCommand(org, "echo $PLAIN");
  Object.assign(org.world.env, { PLAIN: org.tokens.robot, FORGE_TOKEN: "" });
  const f = new PullFleet(org.world, org);
  f.agent("env > stamp");
  await f.open(["api"]);
  expect(await org.git("api", "show", "origin/work:stamp")).not.toContain(org.tokens.robot);
});

test("a repository named authentication is retried like any other, and a real refusal is not", async () => {
  const triesFor = async (message) => {
    let tries = 0;
    const work = () => ++tries === 1 ? Promise.reject(new Failure("git_failed", message)) : Promise.resolve();
    await new Remotes([]).transfer(url, { signal: AbortSignal.any([]) }, work).catch(() => {});
    return tries;
  };
  const url = "https://git.example.com/acme/authentication.git";
  const messages = [
    `fatal: unable to access '${url}/': The requested URL returned error: 502`,
    `fatal: the remote end hung up\nerror: failed to push some refs to ${url}`,
    `fatal: Authentication failed for '${url}/'`,
    `fatal: repository '${url}/' not found`,
  ];
  expect(await Promise.all(messages.map(triesFor))).toEqual([2, 2, 1, 1]);
});
