import { expect, test } from "bun:test";
import fc from "fast-check";
import { Secrets, StreamRedactor } from "../../lib/core/secrets.ts";
import { chooseVariables, findCredentials } from "../../lib/core/variables.ts";
import { holds } from "../support/property.ts";

const VALUE = "value-4711-0815";
// These are put together here, so that no scanner takes this file for a leak.
const GITHUB = `ghp_${"a1".repeat(18)}`;
const PEM = ["-----BEGIN RSA PRIVATE", "KEY-----\nMIIE4711\n-----END RSA PRIVATE KEY-----"].join(" ");

function choose(env, named = [], kind = "ordinary") {
  const secrets = new Secrets();
  return { ...chooseVariables(findCredentials(env, ["LAB"], secrets), kind, named), secrets };
}

test.each([
  ...["NPM_TOKEN", "GH_TOKEN", "GITHUB_PAT", "AWS_SECRET_ACCESS_KEY", "AWS_ACCESS_KEY_ID", "PGPASSWORD", "MYSQL_PWD"],
  ...["DB_PASS", "SECRET_KEY_BASE", "TF_TOKEN_app_terraform_io", "DOCKER_AUTH_CONFIG", "SLACK_WEBHOOK_URL", "LAB"],
  ...["npm_config__authToken", "ORG_GRADLE_PROJECT_signingPassword", "STRIPE_APIKEY", "OP_SESSION_me", "TOKEN2"],
  ...["SSHPASS", "DB_PW", "BUNDLE_GEMS__EXAMPLE__COM"],
])("%s is withheld, and its value is hidden", (name) => {
  const { env, withheld, secrets } = choose({ [name]: VALUE });
  expect([env[name], withheld, secrets.foundIn(`a ${VALUE} b`)]).toEqual([undefined, [name], [VALUE]]);
});

test.each([
  ["postgres://app:s3cret%2F4711@db/app", ["s3cret%2F4711", "s3cret/4711"]],
  ["redis://:s3cret-4711@cache", ["s3cret-4711"]],
  ["postgres://postgres:postgres@localhost/app", []],
  ["jdbc:mysql://db/app?user=me&password=s3cret-4711&ssl=1", ["s3cret-4711"]],
  ["Server=db;Pwd=s3cret-4711;", ["s3cret-4711"]],
  ["https://0123456789abcdef0123456789abcdef@errors.test/1", ["0123456789abcdef0123456789abcdef"]],
  ["AccountName=a;AccountKey=s3cret+4711==;Suffix=b", ["s3cret+4711=="]],
  ["https://a.test/c?sv=2024&sig=s3cret-4711", ["s3cret-4711"]],
  ["app:s3cret-4711@tcp(db:3306)/app", ["s3cret-4711"]],
  ["jdbc:oracle:thin:app/s3cret-4711@db:1521:x", ["s3cret-4711"]],
  ["amqp://app:s3cret/4711@queue", ["s3cret/4711"]],
  ["api-key=s3cret-4711", ["s3cret-4711"]],
  ["postgres://app:XkQpLmZrTvBnWsd@db", ["XkQpLmZrTvBnWsd"]],
  [`Bearer ${GITHUB}`, [GITHUB]],
  [PEM, [PEM]],
])("%j is withheld under any name", (value, hidden) => {
  const { withheld, secrets } = choose({ PLAIN: value });
  expect([withheld, secrets.foundIn([value, ...hidden].join(" "))]).toEqual([["PLAIN"], hidden]);
});

test.each(
  [
    ...[
      "NODE_ENV",
      "CI",
      "GIT_AUTHOR_NAME",
      "TOKENIZERS_PARALLELISM",
      "PWD",
      "OLDPWD",
      "XAUTHORITY",
      "KEYBOARD_LAYOUT",
    ],
    ...[
      "MAX_TOKENS",
      "NEXTAUTH_URL",
      "AUTH_DOMAIN",
      "PASSWORD_MIN_LENGTH",
      "CACHE_KEY",
      "STRIPE_PUBLIC_KEY",
      "PORTKEY",
    ],
  ].map((name) => [name, VALUE]).concat([
    ["SKIP_AUTH", "true"],
    ["ORIGIN", "ssh://git@host.test:22/a@b"],
    ["GOPROXY", "https://a.test:8443,https://b.test/@v,direct"],
    ["REGISTRY", "http://[::1]:4873/@scope"],
    ["BUNDLE_BUILD__PG", "--with-pg-config=/usr/bin/pg_config"],
    ["BRANCH", "sk-1234-rename-the-logger-in-every-service"],
  ]),
)("%s=%s is passed on as it is", (name, value) => {
  const { env, secrets } = choose({ [name]: value });
  expect([env[name], secrets.occurIn(value)]).toEqual([value, false]);
});

test.each([
  ["a path", { SSH_AUTH_SOCK: "/tmp/ssh-4711/agent.1" }],
  ["a word", { PGPASSWORD: "postgres" }],
  ["the user's own name", { DB_PASSWORD: "ci-runner-7", HOME: "/home/ci-runner-7" }],
])("%s is withheld, and too ordinary to hide", (_, all) => {
  const { withheld, secrets } = choose(all);
  expect([withheld, secrets.occurIn(Object.values(all).join())]).toEqual([[Object.keys(all)[0]], false]);
});

test("a copy of a credential is withheld too, and --env passes on only what it names", () => {
  const all = { NPM_TOKEN: VALUE, COPY: `x ${VALUE}`, AWS_SECRET: "aws-secret-1" };
  const { env, withheld, secrets } = choose(all, ["AWS_*"]);
  expect([env.AWS_SECRET, withheld, secrets.occurIn("aws-secret-1")]).toEqual([
    "aws-secret-1",
    ["COPY", "NPM_TOKEN"],
    true,
  ]);
});

test("a proxy keeps its password, which is hidden, and a registry loses only its login", () => {
  const { env, secrets } = choose({
    https_proxy: "http://me:proxy-pass-1@proxy.test:3128",
    PIP_INDEX_URL: "https://me:index-pass-1@mirror.test/simple",
  });
  expect([env.https_proxy, env.PIP_INDEX_URL]).toEqual([
    "http://me:proxy-pass-1@proxy.test:3128",
    "https://mirror.test/simple",
  ]);
  expect(secrets.foundIn("proxy-pass-1 index-pass-1")).toHaveLength(2);
});

test("git's settings in the environment go as a whole, and their keys are no secrets", () => {
  const all = { GIT_CONFIG_COUNT: "1", GIT_CONFIG_KEY_0: "safe.directory", GIT_CONFIG_VALUE_0: "*" };
  const { withheld, secrets } = choose(all);
  expect([withheld, secrets.occurIn("safe.directory")]).toEqual([Object.keys(all), false]);
});

test.each(["all", "ordinary", "listed"])("with %s variables, every editor and pager returns at once", (kind) => {
  const { env } = choose({ EDITOR: "vim", KUBE_EDITOR: "vim", MANPAGER: "less" }, [], kind);
  expect(env).toMatchObject({ EDITOR: "true", VISUAL: "true", KUBE_EDITOR: "true", MANPAGER: "cat", PAGER: "cat" });
});

test("no secret passes a stream whole, however it is cut", () => {
  const values = ["ab-ab-ab-1", "b-1-ab-ab-2"];
  const secrets = new Secrets();
  values.forEach((value) => secrets.add(value));
  const texts = fc.array(fc.constantFrom(...values, "ab-", "b", " ")).map((parts) => parts.join(""));
  holds(fc.property(texts, fc.integer({ min: 1, max: 12 }), (text, size) => {
    const stream = new StreamRedactor(secrets);
    const pieces = text.match(new RegExp(`.{1,${size}}`, "g")) ?? [];
    expect(secrets.foundIn(pieces.map((piece) => stream.push(piece)).join("") + stream.flush())).toEqual([]);
  }));
});
