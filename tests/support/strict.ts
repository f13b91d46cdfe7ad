// Runs a scenario of the sandbox under each back end, as this user and, for root, as an ordinary user too.
import * as fs from "node:fs";
import { dirname, resolve } from "node:path";
import { NO_LANDLOCK } from "./landlock.ts";
import { calls, HELIX, scenario } from "./world.ts";

export const STRICT = ["--sandbox", "strict"];
export const SECRET = "DUMMY-PRIVATE-KEY";
export const IS_ROOT = process.getuid() === 0;

/** What a project must read to have the test server for its MCP server. */
export const TEST_SERVER_PATHS = ["../..", "../../node_modules", dirname(process.execPath)]
  .map((to) => resolve(import.meta.dir, to));
export const READS_TEST_SERVER = TEST_SERVER_PATHS.flatMap((path) => ["--read-dir", path]);

const NOBODY = ["--reuid=65534", "--regid=65534", "--clear-groups"];
const NAMESPACES = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--mount-proc", "true"];
const succeeds = (argv) => Bun.which(argv[0]) && Bun.spawnSync(argv, { cwd: "/" }).success;

export const NO_STRICT = NO_LANDLOCK || !succeeds(NAMESPACES) && "needs user namespaces and unshare";
const NO_OTHER_USER = NO_STRICT ||
  !succeeds(["setpriv", ...NOBODY, ...NAMESPACES]) && "needs setpriv, and namespaces for all";

export const bash = (command, more) => ["bash", { command, ...more }];
export const program = (text) => (path) => fs.writeFileSync(path, `#!/bin/sh\n${text}\n`, { mode: 0o755 });
export const needs = (...programs) => programs.filter((name) => !Bun.which(name)).map((name) => `needs ${name}`)[0];

/** Makes these calls in one reply of a strict run. Returns the model's last request, and stderr as `err`. */
export const playStrict = (w, list, flags = [], options = {}) =>
  w.play([calls(...list)], [...STRICT, ...flags], options);

/** Starts a program as the user whom `becomeOrdinaryUser` chose. */
export const spawnAsOrdinaryUser = (w, argv, options) =>
  IS_ROOT ? w.spawn("setpriv", [...NOBODY, ...argv], options) : w.spawn(argv[0], argv.slice(1), options);

/** Makes the world start helix without root. It gives its files to that user at each start. */
export function becomeOrdinaryUser(w) {
  if (!IS_ROOT) return;
  // A link spares the copy. It is the same file as the binary, so it must keep its owner.
  Bun.spawnSync(["ln", "-L", HELIX, w.path("helix")]).success || fs.copyFileSync(HELIX, w.path("helix"));
  w.env.PATH = "/usr/local/bin:/usr/bin:/bin";
  const git = w.git.bind(w);
  w.git = (folder, ...args) => git(folder, "-c", "safe.directory=*", ...args);
  w.start = (args, options) => {
    Bun.spawnSync(["find", w.dir, "!", "-path", w.path("helix"), "-exec", "chown", "-h", "65534:65534", "{}", "+"]);
    return spawnAsOrdinaryUser(w, [w.path("helix"), ...args], options);
  };
}

export function strictScenario(name, body, { skip, ...options } = {}) {
  scenario(name, body, { ...options, skip: NO_STRICT || skip });
  if (!IS_ROOT) return;
  scenario(`without root, ${name}`, (w) => (becomeOrdinaryUser(w), body(w)), {
    ...options,
    skip: NO_OTHER_USER || skip,
  });
}

/** Runs a scenario of the default sandbox with namespaces and without. The body is told which. */
export function confinedScenario(name, body, { skip, ...options } = {}) {
  scenario(`with namespaces, ${name}`, (w) => body(w, true), { ...options, skip: NO_STRICT || skip });
  scenario(`on Landlock alone, ${name}`, (w) => {
    w.env.HELIX_LAUNCHER = "landlock";
    return body(w, false);
  }, { ...options, skip: NO_LANDLOCK || skip });
}

/** Serves HTTP on loopback until the world closes. 127.0.0.2 stands for another host. */
export function site(w, fetch = () => new Response("PAGE"), hostname = "127.0.0.2") {
  const seen = [];
  const server = Bun.serve({ hostname, port: 0, fetch: (request) => (seen.push(request), fetch(request)) });
  w.defer(() => server.stop(true));
  return { seen, port: server.port, address: server.url.host, url: server.url.origin };
}
