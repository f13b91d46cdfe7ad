// Where file tools and commands may write, and that real work still gets done.
import { expect } from "bun:test";
import * as fs from "node:fs";
import { LANDLOCK } from "../support/mcp.ts";
import { becomeOrdinaryUser, confinedScenario, IS_ROOT, needs } from "../support/strict.ts";
import { call, calls, link, scenario, script } from "../support/world.ts";

const bash = (command) => call("bash", { command });
const write = (path) => ["write_file", { path, content: "x" }];
const existing = (w, ...names) => names.filter((name) => w.exists(name));
const PORTABLE = { env: { HELIX_LAUNCHER: "portable" } };

scenario("file tools stay in the repository, by real path", async (w) => {
  w.write({ "other/kept": "kept", "added/x": "", "app2/x": "" });
  w.repo("app", {
    "pkg/door": link("../../other"),
    "pkg/dangling": link("../../other/new"),
    "pkg/alias": link("../../other/kept"),
  });
  const refused = [
    "../../other/a",
    "door/deep/b",
    "dangling",
    "alias",
    "../../app2/c",
    "~/.bashrc",
    "~/.helix/AGENTS.md",
  ];
  const { results, err } = await w.play(
    [calls(...[...refused, "../top", "../../added/ok"].map(write))],
    ["--add-dir", w.path("added")],
    { cwd: "app/pkg" },
  );
  expect(results.slice(0, -2)).toEqual(refused.map(() => expect.stringContaining("--add-dir")));
  expect(err).toContain("--add-dir");
  expect([fs.readdirSync(w.path("other")), w.read("other/kept")]).toEqual([["kept"], "kept"]);
  expect(existing(w, "app/top", "added/ok")).toHaveLength(2);
});

confinedScenario("commands change nothing outside, in any way", async (w) => {
  w.write({ "other/kept": "kept", "added/x": "" });
  w.repo("app", { door: link("../other") });
  await w.play([bash(`
    touch ../other/a door/b; mkdir ../other/c; ln -s x ../other/d; echo x >> ../other/kept
    ln ../other/kept hard && echo x >> hard; mv ../other/kept moved; rm ../other/kept
    cat ../other/kept > copy; touch ../added/ok`)], ["--add-dir", "../added", "--read-dir", "../other"]);
  expect([fs.readdirSync(w.path("other")), w.read("other/kept"), w.read("app/copy")]).toEqual([
    ["kept"],
    "kept",
    "kept",
  ]);
  expect(w.exists("added/ok")).toBe(true);
});

for (const command of ["touch ../stray", "touch ../stray; echo went on"]) {
  confinedScenario(`the model and the user learn why "${command}" was refused`, async (w) => {
    const { last, err } = await w.play([bash(command)]);
    for (const told of [last, err]) expect(told).toMatch(/sandbox.*--add-dir DIR or --sandbox off/);
  });
}

confinedScenario("--verify is confined too", async (w) => {
  w.model();
  expect((await w.helix(["run", "go", "--verify", "touch ../stray"], { exit: 1 })).err).toContain("--add-dir");
  expect(w.exists("stray")).toBe(false);
});

scenario("--sandbox off lifts the boundary", async (w) => {
  await w.play([bash("touch ../a"), calls(write("../b"))], ["--sandbox", "off"]);
  expect(existing(w, "a", "b")).toHaveLength(2);
});

scenario("without Landlock, auto warns, and helix refuses to promise", async (w) => {
  const { err } = await w.play([calls(write("../a"))], ["--sandbox", "auto"], PORTABLE);
  expect(err).toContain("read and write all that you can");
  expect(w.exists("a")).toBe(false);
  await w.helix(["run", "go", "--sandbox", "on"], { ...PORTABLE, exit: 2 });
  await w.helix(["run", "go", "--sandbox", "auto", "--no-network"], { ...PORTABLE, exit: 2 });
});

confinedScenario(
  "the user's caches are closed unless config.json opens them, and never a PATH directory",
  async (w) => {
    const open = ["home/.npm/_cacache/a", "home/mine/a"];
    const closed = ["home/.cargo/registry/a", "home/.npm/_npx/bin/a", "xdg/a", "go/pkg/a", "home/tools/bin/a"];
    for (const path of [...open, ...closed]) w.write({ [`${path}-beside`]: "" });
    closed.push("home/tools/later", "home/a");
    const onPath = ["home/.npm/_npx/bin", "home/tools/bin", "home/tools/later"].map((name) => w.path(name));
    const touch = `cd ..; touch ${[...open, ...closed].join(" ")} "$XDG_CACHE_HOME/b" "$GOMODCACHE"`;
    w.model(script(bash(touch), "done"), { config: { sandbox: { writable: ["~/mine", "~/tools", "~/.npm"] } } });
    const env = { XDG_CACHE_HOME: w.path("xdg"), GOPATH: w.path("go"), PATH: [...onPath, w.env.PATH].join(":") };
    await w.helix(["run", "go"], { env });
    expect(existing(w, ...open, ...closed)).toEqual(open);
    expect(existing(w, "home/.helix/cache/xdg/b", "home/.helix/cache/go/pkg/mod")).toHaveLength(2);
  },
);

confinedScenario("/tmp is the run's own or else holds no project, and TMPDIR ends with the run", async (w, isOwn) => {
  const shared = fs.mkdtempSync("/tmp/helix-test-");
  w.defer(() => fs.rmSync(shared, { recursive: true }));
  w.repo(`${shared}/app`);
  const env = { PATH: "/usr/bin:/bin" };
  const { last } = await w.play([bash(`mkdir -p ${shared} && touch ${shared}/allowed && echo MADE`)], [], { env });
  expect(last).toBe("MADE");
  const { results } = await w.play([bash(`touch ${shared}/refused`), bash("mktemp")], [], {
    cwd: `${shared}/app`,
    env,
  });
  expect(fs.readdirSync(shared).sort()).toEqual(isOwn ? ["app"] : ["allowed", "app"]);
  expect(results[1]).toStartWith(w.path("tmp"));
  expect(w.exists(results[1])).toBe(false);
});

scenario("--no-network denies commands TCP, and says so", async (w) => {
  let connections = 0;
  const open = (socket) => void (connections++, socket.end());
  const server = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { open, data() {} } });
  w.defer(() => server.stop(true));
  const connect = [bash(`cat < /dev/tcp/127.0.0.1/${server.port}`)];
  expect((await w.play(connect, ["--no-network"])).last).toContain("--no-network");
  await w.play(connect, ["--no-network", "--sandbox", "off"]);
  expect(connections).toBe(0);
  await w.play(connect);
  expect(connections).toBe(1);
}, { skip: LANDLOCK < 4 && "needs Landlock 4" });

confinedScenario("git commits in a linked worktree, whose main checkout stays closed", async (w) => {
  w.repo("app");
  w.git("app", "worktree", "add", "../linked");
  await w.play([bash("touch a ../app/stray; git add a && git commit -m Linked")], [], { cwd: "linked" });
  expect(w.git("app", "log", "-1", "--format=%s", "linked")).toBe("Linked");
  expect(w.exists("app/stray")).toBe(false);
});

const WORK = {
  npm: `mkdir package && echo '{"name":"dep","version":"1.0.0"}' > package/package.json && touch package/index.js
    tar czf dep.tgz package && echo '{"scripts":{"test":"node -r dep -e 0"}}' > package.json
    export npm_config_offline=true npm_config_update_notifier=false; npm install ./dep.tgz && npm test`,
  make: `printf 'out:\\n\\techo built > $@\\n' > Makefile && make -j2 && test -s out`,
  python3: `python3 -m venv --without-pip env && env/bin/python -c 'import multiprocessing, os; os.openpty()'`,
};

for (const [program, command] of Object.entries(WORK)) {
  confinedScenario(`${program} works in the sandbox`, async (w) => {
    expect((await w.play([bash(`set -e; ${command} && echo WORKED`)])).last).toEndWith("WORKED");
  }, { skip: needs(program) });
}

confinedScenario("an ordinary user is confined, and reads through a folder that cannot be listed", async (w) => {
  w.write({ "home/notes": "NOTES" });
  becomeOrdinaryUser(w);
  fs.chmodSync(w.dir, 0o311);
  const command = bash(`touch inside ~/stray; cat ~/notes ${w.path("home/.helix/config.json")}`);
  const { last } = await w.play([command], ["--read-dir", w.path("home")]);
  expect(existing(w, "app/inside", "home/stray")).toEqual(["app/inside"]);
  expect(last).toMatch(/NOTES.*config\.json: (Permission denied|No such file)/);
}, { skip: !IS_ROOT && "needs root" || needs("setpriv") });
