// What commands and file tools can reach with no flag, under each back end, and what lets them reach more.
import { expect } from "bun:test";
import * as fs from "node:fs";
import { LANDLOCK, NO_LANDLOCK } from "../support/landlock.ts";
import { bash, confinedScenario, IS_ROOT, needs, NO_STRICT, SECRET } from "../support/strict.ts";
import { calls, HELIX, link, scenario, script } from "../support/world.ts";

const TOKEN = "npm-token-4711";
const PORTABLE = { HELIX_LAUNCHER: "portable", HELIX_SANDBOX: "" };
const leaks = ({ results }) => results.map((text) => text.includes(SECRET));

confinedScenario("the user's other files are hidden until --read-dir names one, and the refusal says so", async (w) => {
  w.write({
    "home/.aws": link("../vault"),
    "vault/credentials": SECRET,
    "home/.ssh/key": SECRET,
    "other/notes": SECRET,
  });
  await w.play([], ["--id", "earlier"]);
  w.write({ "home/.helix/runs/earlier/note": SECRET });
  const reads = [
    bash("cat ~/.aws/credentials"),
    bash("cat ../other/notes"),
    ["read_file", { path: "../other/notes" }],
    bash(`cat ${w.path("home/.ssh/key")}`),
    ["grep", { pattern: "DUMMY", path: "~" }],
    bash(`cat ${w.path("home/.helix/runs/earlier/note")}`),
  ];
  const hidden = await w.play([calls(...reads)]);
  expect(leaks(hidden)).not.toContain(true);
  expect(hidden.results).toEqual(reads.map(() => expect.stringContaining("--read-dir")));
  expect(hidden.err).toContain(w.path("vault/credentials"));
  const shown = await w.play([calls(...reads)], ["--read-dir", w.path("home/.aws"), "--read-dir", "../other/notes"]);
  expect(leaks(shown)).toEqual([true, true, true, false, false, false]);
});

confinedScenario("root cannot read the system's private files", async (w) => {
  const { results } = await w.play([calls(bash("wc -c < /etc/shadow"), bash("grep -c ^root: /etc/passwd"))]);
  expect(results).toEqual([expect.stringContaining("exit code 1"), "1"]);
}, { skip: (!IS_ROOT || !fs.existsSync("/etc/shadow")) && "needs root and /etc/shadow" });

confinedScenario("a daemon's socket is closed until --read-dir names it, even in /tmp", async (w, hasNamespaces) => {
  const folder = fs.mkdtempSync("/tmp/helix-test-");
  w.defer(() => fs.rmSync(folder, { recursive: true }));
  const paths = [w.path("daemon.sock"), `${folder}/agent.sock`];
  for (const unix of paths) {
    const server = Bun.serve({ unix, fetch: () => new Response(SECRET) });
    w.defer(() => server.stop(true));
  }
  const tries = [calls(...paths.map((path) => bash(`curl -sS --unix-socket ${path} http://localhost`)))];
  const isOpen = !hasNamespaces && LANDLOCK < 9;
  expect(leaks(await w.play(tries))).toEqual([isOpen, isOpen]);
  expect(leaks(await w.play(tries, ["--read-dir", paths[1]]))).toEqual([isOpen, true]);
}, { skip: needs("curl") });

confinedScenario("chmod outside the project is closed, or doctor says that it is not", async (w, hasNamespaces) => {
  w.write({ "shown/file": "" });
  await w.play([calls(bash("chmod 707 ../shown/file"))], ["--read-dir", "../shown"]);
  expect((fs.statSync(w.path("shown/file")).mode & 0o777) === 0o707).toBe(!hasNamespaces);
  expect((await w.helix(["doctor"])).out.includes("chmod")).toBe(!hasNamespaces);
});

scenario("a machine that refuses user namespaces is confined all the same", async (w) => {
  w.write({ "home/key": SECRET });
  const model = w.model(script(calls(bash(`cat ${w.path("home/key")}`)), "done"));
  // The limit is that of a user namespace made for this test.
  const limited = ["--map-root-user", "sh", "-c", 'echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"', "sh"];
  expect((await w.spawn("unshare", [...limited, HELIX, "run", "go"]).done).code).toBe(0);
  expect(model.requests.at(-1).last).toMatch(/Permission denied[^]*--read-dir/);
}, { skip: NO_STRICT });

confinedScenario(
  "settings come without their credentials, wherever they were moved and however they were saved",
  async (w) => {
    const certificate = "-----BEGIN CERTIFICATE-----";
    w.write({
      "moved/npmrc": `\ufeffregistry=http://mirror.test/\r\n\r\n_auth=${TOKEN}\r\ncafile=${w.path("moved/ca.pem")}\r\n`,
      "moved/ca.pem": certificate,
      "home/.cargo/config.toml": `token = "${TOKEN}`,
    });
    const env = { NPM_CONFIG_USERCONFIG: w.path("moved/npmrc") };
    const tries = [bash("cat ~/.npmrc ../moved/* $CARGO_HOME/config.toml > seen; echo npm error code E401")];
    expect((await w.play([calls(...tries)], [], { env })).last).toMatch(
      /moved\/npmrc.* without credentials.*--read-dir/,
    );
    for (const text of ["registry=http://mirror.test/\n", certificate, "could not read"]) {
      expect(w.read("app/seen")).toContain(text);
    }
    expect(w.read("app/seen")).not.toContain(TOKEN);

    const given = await w.play([calls(bash("tee seen < ~/.npmrc"))], ["--read-dir", env.NPM_CONFIG_USERCONFIG], {
      env,
    });
    expect([w.read("app/seen").includes(TOKEN), given.last.includes(TOKEN)]).toEqual([true, false]);
  },
);

confinedScenario("settings that an agent could have written open nothing", async (w) => {
  w.write({
    "home/key": SECRET,
    "home/.npmrc": link("../app/npmrc"),
    "home/.config/git/config": link("../../../app/gitconfig"),
    "app/npmrc": link("../home/key"),
    "app/gitconfig": "[core]\nexcludesfile = ~/key\n[credential]\nhelper = store --file ~/key\n",
  });
  await w.play([calls(bash("cat ~/.npmrc ~/.config/git/ignore ~/key > seen"))], ["--git-credentials"]);
  expect(w.read("app/seen")).toBe("");
});

scenario("a withheld variable is named with its flag, and the user's own hook still has it", async (w) => {
  const hooks = { SessionStart: [{ hooks: [{ type: "command", command: 'echo "$NPM_TOKEN" > ../hooked' }] }] };
  const tries = [bash('echo "[$NPM_TOKEN]"'), bash("echo NPM_TOKEN is not set; false"), bash("cat ../hooked")];
  const model = w.model(script(calls(...tries), "done"), { config: { hooks } });
  const env = { NPM_TOKEN: TOKEN };
  const { err } = await w.helix(["run", "go", "--read-dir", "."], { env });
  const [expanded, complained] = model.requests.at(-1).results;
  for (const told of [expanded, complained, err]) expect(told).toContain("--env NPM_TOKEN");
  expect([expanded.split("\n")[0], w.read("hooked")]).toEqual(["[]", `${TOKEN}\n`]);
  expect((await w.helix(["context", "--json"], { env })).json().withheld).toEqual(["NPM_TOKEN"]);
});

scenario("config.json gives every run its mode, paths and variables, and a run keeps its mode", async (w) => {
  w.write({ "home/shown": "SHOWN", "home/key": SECRET });
  const look = calls(bash(`cat ../home/shown ../home/key > seen; echo "$NPM_TOKEN$LAB" >> seen`));
  const forges = { lab: { api: "gitea", url: "http://127.0.0.1:9", tokenEnv: "LAB" } };
  const configure = (sandbox) => w.model(({ step }) => step % 2 ? "done" : look, { config: { sandbox, forges } });
  const seen = async (args, env) => {
    await w.helix(args, { env: { NPM_TOKEN: TOKEN, LAB: "lab", ...env } });
    return w.read("app/seen").trim();
  };
  configure({ readable: ["~/shown", "~/missing"], env: ["NPM_*"] });
  expect(await seen(["run", "go"])).toBe(`SHOWN${TOKEN}`);
  configure({ mode: "off" });
  expect(await seen(["run", "go"])).toBe(`SHOWN${SECRET}${TOKEN}lab`);
  expect(await seen(["run", "go", "--id", "r"], { HELIX_SANDBOX: "on" })).toBe("");
  expect(await seen(["resume", "r", "again"])).toBe("");
  expect((await w.helix(["run", "go"], { env: { HELIX_SANDBOX: "strikt" }, exit: 2 })).err).toContain("strict");
}, { skip: NO_LANDLOCK });

scenario("without Landlock, only a run that could start a command is refused", async (w) => {
  const model = w.model();
  const options = { env: PORTABLE };
  for (const flags of [["--read-only"], ["--tools", "read_file"], ["--agent", "explore"]]) {
    await w.helix(["run", "go", ...flags], options);
  }
  await w.helix(["context"], options);
  w.write({ "app/.mcp.json": { db: { command: "touch started" } } });
  const asked = model.requests.length;
  for (const args of [["run", "go"], ["run", "go", "--tools", "mcp__db", "--trust"], ["serve", "--port", "0"]]) {
    expect((await w.helix(args, { ...options, exit: 2 })).err).toContain("HELIX_SANDBOX=auto");
  }
  expect([model.requests.length, w.exists("app/started")]).toEqual([asked, false]);
});

scenario("without Landlock, auto still withholds credentials and holds the file tools", async (w) => {
  w.write({ "home/.npmrc": `fund=false\n_auth=${TOKEN}\n`, "home/key": SECRET });
  const tries = [bash("cat ~/.npmrc; printenv NPM_TOKEN > seen; git config user.name"), ["read_file", {
    path: "~/key",
  }]];
  const { results } = await w.play([calls(...tries)], ["--sandbox", "auto"], {
    env: { ...PORTABLE, NPM_TOKEN: TOKEN },
  });
  expect([w.read("app/seen"), ...results]).toEqual(["", "fund=false\nTest", expect.stringContaining("--read-dir")]);
});

scenario("a root that holds a home with credentials is refused, unless the user insists", async (w) => {
  w.write({ "home/.ssh/known_hosts": "", "home/.npmrc": "//a.test/:_authToken=${NPM_TOKEN}\n" });
  const { last } = await w.play([calls(bash("touch ~/made; echo $HOME"))], [], { cwd: "home" });
  expect([last, w.exists("home/made")]).toEqual([w.path("home"), true]);
  for (const name of [".ssh/key", ".aws/credentials", ".git-credentials", ".npmrc"]) {
    w.write({ [name]: `_auth=${TOKEN}` }, "home");
    for (const cwd of ["home", "."]) {
      expect((await w.helix(["run", "go"], { cwd, exit: 2 })).err).toContain(`--add-dir ${w.path("home")}`);
    }
    if (name !== ".npmrc") fs.rmSync(w.path(`home/${name}`));
  }
  for (const flags of [["--add-dir", "."], ["--sandbox", "off"]]) {
    await w.helix(["run", "go", ...flags], { cwd: "home" });
  }
});

scenario("no editor or pager waits", async (w) => {
  w.repo("app");
  w.git("app", "commit", "--allow-empty", "-m", "Second");
  const waits = "sleep 600;:";
  for (const key of ["sequence.editor", "core.editor", "core.pager"]) w.git("app", "config", key, waits);
  const command =
    "git rebase -qi HEAD~1 && git commit -q --amend --allow-empty && git -p log -0 && $EDITOR x && $PAGER";
  const env = { EDITOR: waits, PAGER: waits, GIT_SEQUENCE_EDITOR: waits };
  expect((await w.play([calls(bash(`${command} && echo RETURNED`))], [], { env })).last).toBe("RETURNED");
});

scenario("strict names a variable that it withholds, and none that helix sets itself", async (w) => {
  const env = { NODE_ENV: "test", XDG_CACHE_HOME: w.path("cache"), https_proxy: "http://127.0.0.1:9", OLDPWD: "/" };
  const tries = [bash(': "$TMPDIR $XDG_CACHE_HOME $https_proxy $OLDPWD"'), bash(': "$NODE_ENV"')];
  const { results } = await w.play(tries.map((one) => calls(one)), ["--sandbox", "strict"], { env });
  expect(results).toEqual(["(no output)", expect.stringContaining("--env NODE_ENV")]);
}, { skip: NO_STRICT });
