// Commands get the user's git credentials with --git-credentials, and only then.
import { expect } from "bun:test";
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { NO_LANDLOCK } from "../support/landlock.ts";
import { bash, confinedScenario, needs, NO_STRICT, program, site } from "../support/strict.ts";
import { calls, eventually, scenario } from "../support/world.ts";

const TOKEN = "git-token-4711";
const GRANT = ["--git-credentials"];

const oneScenario = (name, body) => scenario(name, body, { skip: NO_LANDLOCK });
const configure = (w, key, value) => w.git(".", "config", "--global", key, value);
const run = (w, name, args, input) => execFileSync(name, args, { env: w.env, input, stdio: "pipe" }).toString();

/** Serves a repository to those who know the token. */
function privateRemote(w) {
  w.repo("library");
  w.git("library", "update-server-info");
  return site(w, async ({ url, headers }) => {
    if (headers.get("authorization") !== `Basic ${btoa(`me:${TOKEN}`)}`) {
      return new Response("", { status: 401, headers: { "www-authenticate": "Basic" } });
    }
    const file = Bun.file(w.path(`library/.git${new URL(url).pathname}`));
    return await file.exists() ? new Response(file) : new Response("", { status: 404 });
  }, "127.0.0.1");
}

const LOGINS = {
  "a store": (w, { address }) => {
    w.write({ "home/.git-credentials": `http://me:${TOKEN}@${address}\n` });
    configure(w, "credential.helper", "store");
  },
  "a store that the system names": (w, { address }) => {
    w.write({
      "vault/logins": `http://me:${TOKEN}@${address}\n`,
      "system": `[credential]\nhelper = store --file ${w.path("vault/logins")}`,
    });
    Object.assign(w.env, { GIT_CONFIG_NOSYSTEM: undefined, GIT_CONFIG_SYSTEM: w.path("system") });
  },
  "the cache's daemon": (w, { address }) => {
    configure(w, "credential.helper", "cache");
    const login = `protocol=http\nhost=${address}\nusername=me\npassword=${TOKEN}\n`;
    execFileSync("git", ["credential", "approve"], { env: w.env, input: login, stdio: ["pipe", "ignore", "ignore"] });
    w.defer(() => run(w, "git", ["credential-cache", "exit"]));
  },
  "a header": (w, { url }) => configure(w, `http.${url}/.extraheader`, `Authorization: Basic ${btoa(`me:${TOKEN}`)}`),
  "a rewritten address": (w, { url, address }) =>
    configure(w, `url.http://me:${TOKEN}@${address}/.insteadOf`, `${url}/`),
  ".netrc": (w) => w.write({ "home/.netrc": `machine 127.0.0.1 login me password ${TOKEN}\n` }),
  "GIT_ASKPASS": (w) => {
    w.write({ "home/ask": program(`case $1 in User*) echo me;; *) echo ${TOKEN};; esac`) });
    w.env.GIT_ASKPASS = w.path("home/ask");
  },
  "the environment": (w) => {
    const value = `Authorization: Basic ${btoa(`me:${TOKEN}`)}`;
    Object.assign(w.env, { GIT_CONFIG_COUNT: "1", GIT_CONFIG_KEY_0: "http.extraheader", GIT_CONFIG_VALUE_0: value });
  },
};

for (const [name, logIn] of Object.entries(LOGINS)) {
  // The back ends differ only in how they open files and sockets.
  (/a store$|daemon/.test(name) ? confinedScenario : oneScenario)(
    `a login in ${name} needs --git-credentials`,
    async (w) => {
      const remote = privateRemote(w);
      logIn(w, remote);
      const list = calls(bash(`git ls-remote ${remote.url}/ main`));
      const refused = await w.play([list]);
      for (const told of [refused.last, refused.err]) expect(told).toContain("--git-credentials");
      const { results } = await w.play(
        [list, calls(bash("git config --list; cat ~/.git-credentials ~/.netrc"))],
        GRANT,
      );
      expect(results[0]).toBe(`${w.git("library", "rev-parse", "HEAD")}\trefs/heads/main`);
      for (const secret of [TOKEN, btoa(`me:${TOKEN}`)]) {
        expect(results[1]).not.toContain(secret);
        expect(Bun.spawnSync(["grep", "-r", secret, w.path("home/.helix/homes")]).exitCode).toBe(1);
      }
    },
  );
}

async function expectToSign(w, header) {
  w.repo("app");
  configure(w, "commit.gpgsign", "true");
  const isSigned = async (flags) => {
    const { last } = await w.play([calls(bash("git commit -q --allow-empty -m Work && echo COMMITTED"))], flags);
    expect(last).toBe("COMMITTED");
    return w.git("app", "cat-file", "commit", "HEAD").includes(header);
  };
  expect([await isSigned([]), await isSigned(GRANT)]).toEqual([false, true]);
}

confinedScenario("commits are signed through ssh-agent", async (w) => {
  w.env.SSH_AUTH_SOCK = w.path("agent.sock");
  w.spawn("ssh-agent", ["-D", "-a", w.env.SSH_AUTH_SOCK]);
  await eventually(() => w.exists("agent.sock"));
  run(w, "ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", w.path("home/signing")]);
  run(w, "ssh-add", [w.path("home/signing")]);
  fs.rmSync(w.path("home/signing"));
  configure(w, "gpg.format", "ssh");
  configure(w, "user.signingkey", w.path("home/signing.pub"));
  await expectToSign(w, "BEGIN SSH SIGNATURE");
}, { skip: needs("ssh-agent", "ssh-keygen") });

confinedScenario("commits are signed through gpg-agent", async (w) => {
  w.defer(() => run(w, "gpgconf", ["--kill", "gpg-agent"]));
  run(w, "gpg", ["--batch", "--passphrase", "", "--quick-generate-key", "Test <test@example.invalid>", "ed25519"]);
  await expectToSign(w, "BEGIN PGP SIGNATURE");
}, { skip: needs("gpg", "gpg-agent") });

const OWN_LOGINS = {
  "a header": (
    { url },
  ) => [["remote.origin.url", url], [`http.${url}/.extraheader`, `AUTHORIZATION: Basic ${btoa(`me:${TOKEN}`)}`]],
  "its address": ({ address }) => [["remote.origin.url", `http://me:${TOKEN}@${address}/`]],
};

for (const [kind, settingsFor] of Object.entries(OWN_LOGINS)) {
  oneScenario(
    `a checkout's own login, in ${kind}, is hidden from the model, and used only if it is granted`,
    async (w) => {
      w.repo("app");
      for (const setting of settingsFor(privateRemote(w))) w.git("app", "config", ...setting);
      const fetch = ["bash", { command: "git ls-remote origin > /dev/null && echo REACHED" }];
      const model = w.model(({ step }) => step ? "Done." : calls(["read_file", { path: ".git/config" }], fetch));
      for (const flags of [[], GRANT]) {
        await w.helix(["run", "Fetch.", ...flags]);
        const { text, results } = model.requests.at(-1);
        expect([text.includes(TOKEN), text.includes(btoa(`me:${TOKEN}`))]).toEqual([false, false]);
        expect([results[0].includes("[hidden by helix]"), results[1].includes("REACHED")]).toEqual([
          true,
          flags === GRANT,
        ]);
      }
    },
  );
}

for (const [kind, settingsFor] of Object.entries(OWN_LOGINS)) {
  scenario(`commands get a checkout's configuration without the login in ${kind}`, async (w) => {
    w.repo("app");
    w.repo("library");
    w.git("app", "-c", "protocol.file.allow=always", "submodule", "add", "-q", w.path("library"), "lib");
    const settings = settingsFor({ url: "http://git.invalid", address: "git.invalid" });
    for (const folder of ["app", "app/lib"]) for (const setting of settings) w.git(folder, "config", ...setting);
    const before = w.read("app/.git/config");
    // Hexadecimal gets past the hiding of known values.
    const dump = (folder) => bash(`cat ${folder}/config ${folder}/modules/lib/config | od -An -v -tx1 | tr -d ' \\n'`);
    const logins = (hex) =>
      Buffer.from(hex, "hex").toString().split(RegExp(`${TOKEN}|${btoa(`me:${TOKEN}`)}`)).length - 1;
    const edit = (path) => ["edit_file", { path, old_string: "[core]", new_string: "[core]\n" }];

    const { results } = await w.play([calls(
      dump(".git"),
      bash("git commit -q --allow-empty -m Work && git switch -qc next && git config remote.origin.url"),
      bash("git config pull.rebase true"),
      edit(".git/config"),
      bash("mv .git moved || mv .git/modules .git/moved || (cd .git/modules && mv lib moved) || echo STAYED"),
      bash("rm .git/modules/lib/HEAD"),
    )]);
    const rewrite = () => {
      for (const length of ["9", "10"]) w.git("app", "config", "core.abbrev", length);
      return calls(dump(".git"));
    };
    expect(w.read("app/.git/config")).toBe(before);
    const { last } = await w.play([calls(bash("true")), rewrite]);
    expect([results[0], last].map((hex) => [Buffer.from(hex, "hex").includes("git.invalid"), logins(hex)]))
      .toEqual([[true, 0], [true, 0]]);
    expect(results[1]).toMatch(/^http:\/\/git\.invalid\/?$/);
    expect(results[2]).toContain("--add-dir .git");
    expect(results[3]).toContain("holds a git login");
    expect(results[4]).toEndWith("STAYED");

    for (const flags of [GRANT, ["--add-dir", ".git"]]) {
      const granted = await w.play([calls(dump(".git"), bash("git config pull.rebase true && echo SET"))], flags);
      expect([logins(granted.results[0]), granted.results[1]]).toEqual([2, "SET"]);
    }
  }, { skip: NO_STRICT });
}

scenario("settings that only look like a login can be changed", async (w) => {
  w.repo("app");
  w.git("app", "remote", "add", "aws", "ssh://APKAEIBAERJR2EXAMPLE@git.invalid/v1/repos/app");
  w.git(
    "app",
    "remote",
    "add",
    "azure",
    "https://contoso-engineering-eu@git.invalid/contoso-engineering-eu/p/_git/app",
  );
  w.git("app", "config", "credential.helper", '!f() { echo "password=$GH_TOKEN"; }; f');
  expect((await w.play([calls(bash("git config pull.rebase true && echo SET"))])).last).toBe("SET");
}, { skip: NO_STRICT });

scenario("a configuration that is a link to a hidden file gives no copy of it", async (w) => {
  w.repo("app");
  w.write({ "private/config": `[remote "PRIVATE"]\nurl = http://me:${TOKEN}@git.invalid/\n` });
  fs.rmSync(w.path("app/.git/config"));
  fs.symlinkSync(w.path("private/config"), w.path("app/.git/config"));
  expect((await w.play([calls(bash("cat .git/config"))])).last).toContain("No such file");
}, { skip: NO_STRICT });
