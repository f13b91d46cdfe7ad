// Where file tools and commands may write, and that real work still gets done.
import { expect } from "bun:test";
import * as fs from "node:fs";
import { LANDLOCK, NO_LANDLOCK } from "../support/mcp.ts";
import { call, calls, HELIX, link, scenario, script } from "../support/world.ts";

const bash = (command) => call("bash", { command });
const write = (path) => ["write_file", { path, content: "x" }];
const existing = (w, ...names) => names.filter((name) => w.exists(name));
const confined = { skip: NO_LANDLOCK };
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

scenario("commands change nothing outside, in any way", async (w) => {
  w.write({ "other/kept": "kept", "added/x": "" });
  w.repo("app", { door: link("../other") });
  await w.play([bash(`
    touch ../other/a door/b; mkdir ../other/c; ln -s x ../other/d; echo x >> ../other/kept
    ln ../other/kept hard && echo x >> hard; mv ../other/kept moved; rm ../other/kept
    cat ../other/kept > copy; touch ../added/ok`)], ["--add-dir", "../added"]);
  expect([fs.readdirSync(w.path("other")), w.read("other/kept"), w.read("app/copy")]).toEqual([
    ["kept"],
    "kept",
    "kept",
  ]);
  expect(w.exists("added/ok")).toBe(true);
}, confined);

for (const command of ["touch ../stray", "touch ../stray; echo went on"]) {
  scenario(`the model and the user learn why "${command}" was refused`, async (w) => {
    const { last, err } = await w.play([bash(command)]);
    for (const told of [last, err]) expect(told).toMatch(/sandbox.*--add-dir DIR or --sandbox off/);
  }, confined);
}

scenario("--verify is confined too", async (w) => {
  w.model();
  expect((await w.helix(["run", "go", "--verify", "touch ../stray"], { exit: 1 })).err).toContain("--add-dir");
  expect(w.exists("stray")).toBe(false);
}, confined);

scenario("--sandbox off lifts the boundary", async (w) => {
  await w.play([bash("touch ../a"), calls(write("../b"))], ["--sandbox", "off"]);
  expect(existing(w, "a", "b")).toHaveLength(2);
});

scenario("without Landlock helix warns, and refuses to promise", async (w) => {
  const { err } = await w.play([calls(write("../a"))], [], PORTABLE);
  expect(err).toContain("not confined");
  expect(w.exists("a")).toBe(false);
  await w.helix(["run", "go", "--sandbox", "on"], { ...PORTABLE, exit: 2 });
  await w.helix(["run", "go", "--no-network"], { ...PORTABLE, exit: 2 });
});

scenario("caches are writable wherever they were moved, but never a PATH directory", async (w) => {
  const folders = [
    "home/.cargo/bin",
    "home/.npm/_npx/bin",
    "home/.npm/_cacache",
    "xdg",
    "go/bin",
    "home/mine",
    "home/tools/bin",
  ];
  for (const folder of folders) w.write({ [`${folder}/x`]: "" });
  const open = ["home/.cargo/registry/a", "home/.npm/_cacache/a", "xdg/a", "go/pkg/a", "home/mine/a"];
  const closed = [
    "home/.cargo/bin/a",
    "home/.npm/_npx/bin/a",
    "go/bin/a",
    "home/tools/bin/a",
    "home/tools/later",
    "home/a",
  ];
  const onPath = ["home/.npm/_npx/bin", "home/tools/bin", "home/tools/later"].map((name) => w.path(name));
  w.model(script(bash(`cd ..; touch ${[...open, ...closed].join(" ")}`), "done"), {
    config: { sandbox: { writable: ["~/mine", "~/tools"] } },
  });
  const env = { XDG_CACHE_HOME: w.path("xdg"), GOPATH: w.path("go"), PATH: [...onPath, w.env.PATH].join(":") };
  await w.helix(["run", "go"], { env });
  expect(existing(w, ...open, ...closed)).toEqual(open);
}, confined);

scenario("/tmp is writable unless the project lies in it, and TMPDIR ends with the run", async (w) => {
  const shared = fs.mkdtempSync("/tmp/helix-test-");
  w.defer(() => fs.rmSync(shared, { recursive: true }));
  w.repo(`${shared}/app`);
  const env = { PATH: "/usr/bin:/bin" };
  await w.play([bash(`touch ${shared}/allowed`)], [], { env });
  const { results } = await w.play([bash(`touch ${shared}/refused`), bash("mktemp")], [], {
    cwd: `${shared}/app`,
    env,
  });
  expect(fs.readdirSync(shared).sort()).toEqual(["allowed", "app"]);
  expect(results[1]).toStartWith(w.path("tmp"));
  expect(w.exists(results[1])).toBe(false);
}, confined);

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

scenario("git commits in a linked worktree, whose main checkout stays closed", async (w) => {
  w.repo("app");
  w.git("app", "worktree", "add", "../linked");
  await w.play([bash("touch a ../app/stray; git add a && git commit -m Linked")], [], { cwd: "linked" });
  expect(w.git("app", "log", "-1", "--format=%s", "linked")).toBe("Linked");
  expect(w.exists("app/stray")).toBe(false);
}, confined);

const WORK = {
  npm: `mkdir package && echo '{"name":"dep","version":"1.0.0"}' > package/package.json && touch package/index.js
    tar czf dep.tgz package && echo '{"scripts":{"test":"node -r dep -e 0"}}' > package.json
    export npm_config_offline=true npm_config_update_notifier=false; npm install ./dep.tgz && npm test`,
  make: `printf 'out:\\n\\techo built > $@\\n' > Makefile && make -j2 && test -s out`,
  python3: `python3 -m venv --without-pip env && env/bin/python -c 'import multiprocessing, os; os.openpty()'`,
};

for (const [program, command] of Object.entries(WORK)) {
  scenario(`${program} works in the sandbox`, async (w) => {
    expect((await w.play([bash(`set -e; ${command} && echo WORKED`)])).last).toEndWith("WORKED");
  }, { skip: NO_LANDLOCK || !Bun.which(program) && `needs ${program}` });
}

scenario("an ordinary user is confined, and reads through a folder that cannot be listed", async (w) => {
  w.write({ "home/notes": "NOTES" });
  const model = w.model(script(bash("touch inside ~/stray; cat ~/notes ~/.helix/config.json"), "done"));
  fs.copyFileSync(HELIX, w.path("helix"));
  Bun.spawnSync(["chown", "-R", "65534:65534", ...["app", "home", "tmp"].map((name) => w.path(name))]);
  fs.chmodSync(w.dir, 0o711);
  const asNobody = ["--reuid=65534", "--regid=65534", "--clear-groups"];
  expect((await w.spawn("setpriv", [...asNobody, w.path("helix"), "run", "go"]).done).code).toBe(0);
  expect(existing(w, "app/inside", "home/stray")).toEqual(["app/inside"]);
  expect(model.requests.at(-1).last).toMatch(/NOTES.*config\.json: Permission denied/);
}, { skip: NO_LANDLOCK || (process.getuid() !== 0 || !Bun.which("setpriv")) && "needs root and setpriv" });
