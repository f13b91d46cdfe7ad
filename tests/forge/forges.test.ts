import { expect, test } from "bun:test";
import { checkConfig } from "../../lib/config/config.ts";
import { Forges } from "../../lib/forge/forges.ts";
import { apiOf } from "../../lib/forge/github/api.ts";

const signal = new AbortController().signal;
const gitea = (url) => ({ api: "gitea", url, tokenEnv: "LAB_TOKEN" });
const config = {
  forges: {
    lab: gitea(" https://Git.Example.com/ "),
    port: gitea("http://ports.example.com:3000"),
    nested: gitea("https://example.com/tools/git/api/v1"),
    six: gitea("http://[::1]:3000"),
  },
};
const forges = (env = {}) => new Forges(checkConfig(config, "config.json"), { env });

test.each([
  ["https://github.com/acme/api", "github acme/api"],
  ["HTTPS://user:secret@GitHub.com:443/acme/api.git/", "github acme/api"],
  ["http://github.com/acme/api.js.git", "github acme/api.js"],
  ["git@github.com:acme/api.git", "github acme/api"],
  ["github.com:/acme/api", "github acme/api"],
  ["ssh://git@ssh.github.com:443/acme/api.git", "github acme/api"],
  ["https://github.com/acme/api-v?-*", "github acme/api-v?-*"],
  ["git@gitlab.com:group/sub/api.git", "gitlab group/sub/api"],
  ["ssh://git@git.example.com:2222/acme/api.git", "lab acme/api"],
  ["http://ports.example.com:3000/acme/api.git", "port acme/api"],
  ["git@ports.example.com:acme/api.git", "port acme/api"],
  ["https://example.com/tools/git/acme/api.git", "nested acme/api"],
  ["git@example.com:acme/api.git", "nested acme/api"],
  ["git@example.com:tools/git.git", "nested tools/git"],
  ["git@[::1]:acme/api.git", "six acme/api"],
  ["http://ports.example.com:3001/acme/api.git", undefined],
  ["https://example.com/acme/api.git", undefined],
  ["https://example.com/tools/github/api.git", undefined],
  ["https://github.com.example.org/acme/api", undefined],
  ["https://github.com@example.org/acme/api", undefined],
  ["https://github.com/acme", undefined],
  ["https://github.com/acme/api/tree/main", undefined],
  ["https://github.com/acme/..", undefined],
  ["https://gitlab.com/acme/api/-/tree/main", undefined],
  ["file://github.com/acme/api", undefined],
  ["./github.com:acme/api", undefined],
  ["acme/api", undefined],
  ["", undefined],
])("locate(%j) is %p", (address, expected) => {
  const found = forges().locate(address);
  expect(found && `${found.site.name} ${found.repo}`).toBe(expected);
});

test("a site has a clean address, and the first token that is set", () => {
  const all = forges({ GH_TOKEN: " ", GITHUB_TOKEN: "second\r\n" });
  expect(all.all().map(({ name }) => name)).toEqual(["lab", "port", "nested", "six", "github", "gitlab"]);
  expect(all.named("github").token).toBe("second");
  expect(all.named("nested").cloneUrl("acme/api")).toBe("https://example.com/tools/git/acme/api.git");
  expect(() => all.named("gitlap")).toThrow('Did you mean "gitlab"?');
});

test("config.json takes over a built-in forge by its name, or by its host", () => {
  const own = { api: "github", url: "https://github.com", tokenEnv: "OWN" };
  expect(new Forges({ forges: { work: own } }, { env: {} }).locate("git@github.com:a/b").site.name).toBe("work");
  expect(new Forges({ forges: { github: own } }, { env: {} }).all().map(({ tokenEnvs }) => tokenEnvs)).toEqual([
    ["OWN"],
    [
      "GITLAB_TOKEN",
    ],
  ]);
});

test("a built-in forge does not use a token that config.json gives to another host", async () => {
  const own = { api: "gitlab", url: "https://git.example.com", tokenEnv: "GITLAB_TOKEN" };
  const all = new Forges({ forges: { own } }, {
    env: { GITLAB_TOKEN: "secret", GH_TOKEN: "secret", GITHUB_TOKEN: "other" },
  });
  expect(all.all().map(({ token }) => token)).toEqual(["secret", "other", undefined]);
  await expect(all.named("gitlab").connect({ signal })).rejects.toThrow("needs a token of its own");
});

test("a missing or mangled token is a usage error that names its variable", async () => {
  await expect(forges().named("github").connect({ signal })).rejects.toThrow("Set GH_TOKEN or GITHUB_TOKEN");
  const error = await forges({ LAB_TOKEN: "sec\nret" }).named("lab").connect({ signal }).catch((error) => error);
  expect([error.code, error.message]).toEqual([
    "bad_input",
    "LAB_TOKEN holds a space or a character that no token has.",
  ]);
});

test.each([
  [{ url: "git.example.com" }, "forges.lab.url: Expected an http"],
  [{ url: "https://me:secret@git.example.com" }, "Must not hold credentials"],
  [{ api: "bitbucket" }, "forges.lab.api"],
  [{ tokenEnv: "$LAB_TOKEN" }, "forges.lab.tokenEnv: Expected the name of a variable"],
  [{ tokenEnv: `ghp_${"x".repeat(36)}` }, /^(?!.*xxx).*not the token itself/s],
  [{ tokenEnv: undefined }, "Expected one of tokenEnv, tokenCommand and app"],
  [{ tokenCommand: "gh auth token" }, "Expected one of tokenEnv, tokenCommand and app"],
  [{ tokenEnv: undefined, app: { id: 1, privateKeyFile: "key.pem" } }, "Only GitHub has an app"],
  [{ tokenenv: "X" }, 'Did you mean "tokenEnv"?'],
])("config.json refuses %j", (keys, message) => {
  const lab = { ...gitea("https://git.example.com"), ...keys };
  expect(() => checkConfig({ forges: { lab } }, "config.json")).toThrow(message);
});

test("GitHub's API is on a subdomain of its own hosts, and on a path of Enterprise Server", () => {
  expect(["https://github.com", "https://acme.ghe.com", "https://git.example.com"].map((url) => apiOf(url).root))
    .toEqual(["https://api.github.com/", "https://api.acme.ghe.com/", "https://git.example.com/api/v3/"]);
});
