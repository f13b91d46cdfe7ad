// A package manager's settings lose their credentials, and keep their registries.
import { expect, test } from "bun:test";
import { withoutCredentials } from "../../lib/sandbox/home/settings-formats.ts";

const S = "s3cret-4711";
const filter = (format, text) =>
  withoutCredentials(text, format, { hasVariable: (name) => name === "GIVEN", omits: (key) => key === "store-dir" });
const server = (inside) => `<servers><server><id>own</id>${inside}</server></servers><url>https://mirror.test</url>`;

test.each([
  ["ini", `registry=https://mirror.test/\r\n//mirror.test/:_authToken=${S}\r\n`],
  ["ini", `@auth:registry = "https://mirror.test/"\n  _auth = "${S}"`],
  ["ini", `//mirror.test:8443/a/:_password=${S}\nregistry=https://mirror.test/`],
  ["ini", `registry "https://mirror.test/"\n"//mirror.test/:_authToken" "${S}"`],
  ["ini", `[global]\nextra-index-url =\n  https://a.test\n  https://me:${S}@mirror.test/simple`],
  ["ini", `[global]\nindex-url: https://mirror.test/simple?token=${S}`],
  ["ini", `GOPROXY=https://a.test:8443,https://me:${S}@mirror.test,direct`],
  ["properties", `url=https://mirror.test\nsystemProp.https.proxyPassword:${S}`],
  ["properties", `url=https://mirror.test\nsigningKey=s3cret-\\\n  4711`],
  ["toml", `[registries.auth]\nindex = "sparse+https://mirror.test/"\ntoken = """\n${S}"""`],
  ["toml", `[install]\nregistry = { url = "https://mirror.test", token = "${S}" }`],
  ["toml", `index = "https://mirror.test"\n[env]\nAPI_TOKEN = { value = "${S}", force = true }`],
  ["yaml", `npmScopes:\n  own:\n    npmRegistryServer: https://mirror.test\n    npmAuthToken: >-\n      ${S}`],
  ["yaml", `npmRegistryServer: https://mirror.test\nnpmAuthIdent: ${S}`],
  ["xml", server(`<username>me</username><password>\n${S}\n</password>`)],
  ["xml", server(`<password><![CDATA[${S}]]></password>`)],
  ["xml", server(`<httpHeaders><property><name>Private-Token</name><value>${S}</value></property></httpHeaders>`)],
  ["xml", `<properties><gpg.passphrase>${S}</gpg.passphrase></properties><url>https://mirror.test</url>`],
  ["script", `maven { url "https://mirror.test"; credentials { password '${S}' } }`],
  ["script", `maven { url = uri("https://mirror.test"); credentials { password = prop ?: "${S}" } }`],
  ["script", `url = "https://mirror.test"\ncredentials.setPassword("${S}")\next["repoToken"] = "${S}"`],
])("%s: %j", (format, text) => {
  const { text: copy, removed, isClean } = filter(format, text);
  expect(copy).toContain("https://mirror.test");
  expect(copy).not.toMatch(/s3cret|4711/);
  expect([removed.includes(S), isClean]).toEqual([true, false]);
});

test.each([
  ["ini", `; //old.test/:_authToken=${S}\nfund=false`],
  ["ini", `fund=false # token=${S}`],
  ["toml", `fund = false # token = "${S}"`],
  ["xml", `<fund/><!--\n<password>${S}</password>\n-->`],
  ["script", `fund()\n// password = "${S}"`],
])("a comment in %s loses its credential too: %j", (format, text) => {
  const { text: copy, isClean } = filter(format, text);
  expect([copy.includes("fund"), copy.includes(S), isClean]).toEqual([true, false, false]);
});

test("a reference stays only if commands have its variable", () => {
  const lines = [
    "//a.test/:_authToken=${GIVEN}",
    "//b.test/:_authToken=${WITHHELD}",
    "registry=https://me:${GIVEN}@c.test/",
  ];
  expect(filter("ini", lines.join("\n"))).toMatchObject({ text: `${lines[0]}\n${lines[2]}\n`, removed: [] });
  const login = server("<username>me</username><password>${env.GIVEN}</password>");
  expect(filter("xml", login).text).toBe(login);
});

test("a file with no credential is clean, and keeps all but what the filter omits", () => {
  const kept = 'always-auth=true\nkeyring-provider=import\nca="-----BEGIN CERTIFICATE-----\\nAB=="\n';
  expect(filter("ini", `# My mirror\n${kept}store-dir=/mine\n`)).toEqual({ text: kept, removed: [], isClean: true });
  const cargo = '[target."cfg(unix)"]\nrustflags = ["-C", "opt-level=1"]\n[net]\nretry = 2\noffline = false\n';
  expect(Bun.TOML.parse(filter("toml", cargo).text)).toEqual(Bun.TOML.parse(cargo));
});
