// A throw-away home, projects and model, for one test of the compiled binary.
import { expect, test } from "bun:test";
import { execFileSync, spawn } from "node:child_process";
import * as fs from "node:fs";
import { dirname, join, resolve } from "node:path";
import { startModel } from "./fake-model.ts";
import { NO_LANDLOCK } from "./landlock.ts";

export * from "./fake-model.ts";

export const HELIX = resolve(process.env.HELIX_BINARY ?? join(import.meta.dir, "../../dist/helix"));
export const KEY = "sk-test-4f9a7c21e8b3";

/** Polls until `look` gives something. */
export async function eventually(look, what = String(look)) {
  for (let tries = 0; tries < 2000; tries++) {
    const value = await look();
    if (value) return value;
    await Bun.sleep(20);
  }
  throw new Error(`Gave up waiting for ${what}`);
}

/** Waits until a process has said this, as many times as given. */
export function said(child, text, times = 1) {
  return eventually(() => child.err.split(text).length > times).catch(() => {
    throw new Error(`It never said "${text}":\n${child.err}`);
  });
}

export function isRunning(pid) {
  const id = String(pid).trim();
  try {
    // A zombie has ended, though a signal still finds it.
    return process.platform === "linux"
      ? !/\) Z /.test(fs.readFileSync(`/proc/${id}/stat`, "utf8"))
      : process.kill(Number(id), 0);
  } catch {
    return false;
  }
}

/** A seeded generator, so that a failing case can be run again. */
export function seeded(seed) {
  let count = 0;
  const below = (bound) => Number(Bun.hash(`${seed}:${count++}`) % BigInt(bound));
  return { below, pick: (items) => items[below(items.length)], chance: (share) => below(1000) < share * 1000 };
}

/** The values in JSON Lines text. A last line without its line break is still being written, so it is left out. */
export const jsonLines = (text) => text.split("\n").slice(0, -1).map((line) => JSON.parse(line));

export const link = (target) => (path) => fs.symlinkSync(target, path);

export class World {
  #cleanups = [];
  #models = [];

  /** Commands may write to /tmp, so a refused write can only be seen elsewhere. */
  constructor(dir = fs.mkdtempSync("/var/tmp/helix-test-")) {
    this.dir = fs.realpathSync(dir);
    this.env = {
      PATH: process.env.PATH,
      HOME: this.path("home"),
      TMPDIR: this.path("tmp"),
      LAB_KEY: KEY,
      GIT_CONFIG_NOSYSTEM: "1",
      HELIX_LAUNCHER: process.env.HELIX_LAUNCHER,
      // Where commands cannot be confined, the default refuses to run them.
      HELIX_SANDBOX: NO_LANDLOCK ? "auto" : undefined,
    };
    this.write({
      "home/.gitconfig": "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n",
    });
    for (const name of ["app", "tmp"]) fs.mkdirSync(this.path(name));
  }

  path(name) {
    return resolve(this.dir, name);
  }

  read(name) {
    return fs.readFileSync(this.path(name), "utf8");
  }

  exists(name) {
    return fs.existsSync(this.path(name));
  }

  /** Each value is text, bytes, `link(target)`, or an object to write as JSON. */
  write(files, folder = ".") {
    for (const [name, content] of Object.entries(files)) {
      const path = this.path(join(folder, name));
      fs.mkdirSync(dirname(path), { recursive: true });
      if (typeof content === "function") content(path);
      else fs.writeFileSync(path, content.constructor === Object ? JSON.stringify(content) : content);
    }
  }

  git(folder, ...args) {
    return execFileSync("git", args, { cwd: this.path(folder), env: this.env, stdio: "pipe" }).toString().trim();
  }

  repo(folder, files = { "README.md": folder }) {
    this.write(files, folder);
    for (const args of [["init"], ["add", "--all"], ["commit", "-m", "First"]]) this.git(folder, ...args);
    return this.path(folder);
  }

  /** Starts a fake model and makes it the default, as lab/coder. An ordinary reply costs $0.00015. */
  model(answer = "done", { api = "chat", provider, entry, config } = {}) {
    const model = startModel(answer);
    this.#models.push(model);
    this.write({
      "home/.helix/config.json": {
        model: "lab/coder",
        providers: { lab: { api, baseUrl: model.url, apiKeyEnv: "LAB_KEY", ...provider } },
        models: { "lab/coder": { contextWindow: 200_000, price: { input: 1, output: 5 }, ...entry } },
        ...config,
      },
    });
    return model;
  }

  /** The stored events of a run. */
  log(run) {
    return jsonLines(this.read(`home/.helix/runs/${run}/events.jsonl`));
  }

  /** Starts a program, with `out` and `err` growing as it writes. Without `input`, its stdin stays open and silent. */
  spawn(program, args, { cwd = "app", env, input, ...options } = {}) {
    const child = spawn(program, args, { cwd: this.path(cwd), env: { ...this.env, ...env }, ...options });
    Object.assign(child, { out: "", err: "" });
    child.stdout.setEncoding("utf8").on("data", (text) => child.out += text);
    child.stderr.setEncoding("utf8").on("data", (text) => child.err += text);
    child.stdin.on("error", () => {});
    if (input !== undefined) child.stdin.end(input);
    child.done = new Promise((resolve, reject) => child.on("close", resolve).on("error", reject)).then((code) => ({
      code,
      out: child.out,
      err: child.err,
      json: () => JSON.parse(child.out),
      events: () => child.out.trim().split("\n").map((line) => JSON.parse(line)),
    }));
    this.defer(() => child.kill("SIGKILL"));
    return child;
  }

  start(args, options) {
    return this.spawn(HELIX, args, options);
  }

  /** Runs helix to its end, and expects the exit code. */
  async helix(args, { exit = 0, ...options } = {}) {
    const result = await this.start(args, options).done;
    expect(result.code, `helix ${args.join(" ")}\n${result.err.slice(-1500)}`).toBe(exit);
    return result;
  }

  /** Has the model make these replies and then answer. Returns its last request. */
  async play(replies, flags = [], options = {}) {
    const model = this.model((request) => replies[request.step] ?? "done");
    const { err } = await this.helix(["run", "go", ...flags], options);
    return { ...model.requests.at(-1), err };
  }

  defer(cleanup) {
    this.#cleanups.push(cleanup);
  }

  async close() {
    for (const cleanup of this.#cleanups.reverse()) await cleanup();
    for (const model of this.#models) model.close();
    await fs.promises.rm(this.dir, { recursive: true, force: true, maxRetries: 10 });
    expect(this.#models.flatMap((model) => model.violations)).toEqual([]);
  }
}

/** A test with a world of its own. `skip` is the reason why it cannot run here. */
export function scenario(name, body, { seconds = 60, skip } = {}) {
  test.skipIf(Boolean(skip))(skip ? `${name} (skipped: ${skip})` : name, async () => {
    const world = new World();
    try {
      await body(world);
    } finally {
      await world.close();
    }
  }, seconds * 1000);
}
