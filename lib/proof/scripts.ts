// Follows a check's command into the scripts that it runs, and finds those that a change edits.
import { posix } from "node:path";
import type { ChangedFile } from "../core/change.ts";
import { partsOf } from "../sandbox/command-parts.ts";
import { decodeDocument, parseJsonc } from "../util/decode.ts";
import { attempt } from "../util/errors.ts";
import { isJsonObject } from "../util/objects.ts";
import { matchesWildcard } from "../util/text.ts";
import { type Edit, readEdit } from "./edits.ts";
import { languageOf } from "./languages.ts";
import { type Makefile, MAKEFILES, parseMakefile } from "./makefile.ts";
import { isTestFile, readTests } from "./test-file.ts";

export interface Checks {
  /** The `test` and `verify` commands. */
  commands: string[];
  /** The `test` command. A file that it runs itself is a check, whatever it is named. */
  test?: string;
  /** Where they run, relative to the change's root. */
  dir: string;
  /** Reads a file that the change left alone, by its path from the root. Returns nothing if there is no such file. */
  readUnchanged(path: string): Promise<Uint8Array | undefined>;
}

interface ScriptFacts {
  readsOutput: boolean;
  isTest: boolean;
}

/** Bounds the work that scripts which call many others can cause. */
const MAX_STEPS = 500;
/** A longer script is compared, but what it calls is not. */
const MAX_FOLLOWED_CHARS = 100_000;

const SHELL = /^((ba|da|z)?sh|source|\.)$/;
const INTERPRETER = /^(node|bun|deno|tsx|ts-node|python[\d.]*|ruby|perl|php)$/;
const PACKAGE_MANAGER = /^(npm|pnpm|yarn|bun|run-[sp]|npm-run-all|turbo|lerna|nx)$/;
const IN_WORKSPACES = /^(-r|--recursive|-ws?|--workspaces?|--filter|-F|workspaces?|turbo|lerna|nx)(=|$)/;
const FOLDER_OPTION = /^(-C|--prefix|--cwd|--dir|--directory)$/;
const NAMES_A_CHECK = /test|check|verify|valid|lint|spec|unit|e2e|integration|\bci\b/i;
/** A check often runs the very program that the task is about, or builds it. */
const NAMES_THE_PRODUCT =
  /(^|\/)(src|lib|bin|cmd|app|dist)\/|(^|\/)(main|app|index|cli|server|manage|setup|build|gen\w*)\.\w+$/;
/** In such a command, the check is what is done with a program's output. */
const READS_OUTPUT = /\| *(grep|diff|cmp)\b|(\[|\btest) +"?\$\(/;
/** These settings of Make decide whether any recipe can fail. */
const MAKE_SETTINGS = ["SHELL", ".SHELLFLAGS", "MAKEFLAGS"];
/** A build tool writes its wrapper script anew when it is upgraded. */
const WRAPPER_VERSIONS: Record<string, string> = {
  gradlew: "gradle/wrapper/gradle-wrapper.properties",
  mvnw: ".mvn/wrapper/maven-wrapper.properties",
};

export async function editedScripts(files: ChangedFile[], checks: Checks): Promise<string[]> {
  const walk = new Walk(new Map(files.map((file) => [file.path, file])), checks);
  for (const command of checks.commands) await walk.command(command, checks.dir || ".");
  return [...walk.edited];
}

/** Follows the scripts as they were before the change. */
class Walk {
  readonly edited = new Set<string>();
  readonly #visited = new Set<string>();

  constructor(private readonly changed: Map<string, ChangedFile>, private readonly checks: Checks) {}

  async command(script: string, start: string): Promise<void> {
    if (script.length > MAX_FOLLOWED_CHARS) return;
    const { calls, folders } = partsOf(script.replace(/\$(PWD|\{PWD\}|\(pwd\))(?="?\/)/g, "."));
    // Which `cd` holds for which call is not known, so each call is tried in every folder.
    const dirs = [start];
    for (const folder of folders) dirs.push(posix.join(dirs.at(-1) ?? start, folder), posix.join(start, folder));
    const facts = { readsOutput: READS_OUTPUT.test(script), isTest: script === this.checks.test };
    for (const dir of new Set(dirs.slice(0, 20))) for (const call of calls) await this.#call(call, dir, facts);
  }

  async #call([path = "", ...args]: string[], dir: string, script: ScriptFacts): Promise<void> {
    const { readsOutput, isTest } = script;
    const program = posix.basename(path);
    const isShellOption = (at: number): boolean => SHELL.test(program) && /^[-+]\w*o$/i.test(args[at - 1] ?? "");
    const operands = args.filter((arg, at) => !/^-|^\w+=|^(run|run-script|exec)$/.test(arg) && !isShellOption(at));
    const folder = posix.join(dir, args.find((_, at) => FOLDER_OPTION.test(args[at - 1] ?? "")) ?? "");
    const runsFile = (SHELL.test(program) || INTERPRETER.test(program)) &&
      !args.some((arg) => /^(-m|-n|--check)$/.test(arg));
    for (const file of [path.includes("/") && path, runsFile && operands[0]]) {
      if (!file || readsOutput && !NAMES_A_CHECK.test(file)) continue;
      const isProduct = NAMES_THE_PRODUCT.test(posix.join(dir, file)) && !NAMES_A_CHECK.test(posix.basename(file));
      const isRunByTest = isTest && (file === path || SHELL.test(program));
      if (!isProduct || isRunByTest) await this.#file(file, dir, SHELL.test(program));
    }
    if (/^(uv|poetry|pipenv|pdm)$/.test(program) && args[0] === "run") await this.#call(operands, dir, script);
    if (/^g?make$/.test(program)) await this.#make(args, operands, folder);
    // `bun test` is Bun's own runner, whatever the scripts say.
    if (!PACKAGE_MANAGER.test(program) || program === "bun" && args[0] === "test") return;
    const manifests = [await this.#nearestManifest(folder)];
    if ([program, ...args].some((word) => IN_WORKSPACES.test(word))) {
      manifests.push(...this.changed.keys().filter((file) => file.endsWith("/package.json")));
    }
    const names = operands.map((name) => name === "t" ? "test" : name);
    for (const manifest of manifests) await this.#packageScripts(manifest, names);
  }

  async #file(written: string, dir: string, byShell: boolean): Promise<void> {
    const path = posix.join(dir, written);
    if (posix.isAbsolute(written) || !this.#isFirstVisit(path)) return;
    const wrapperVersion = WRAPPER_VERSIONS[posix.basename(path)];
    if (wrapperVersion && this.changed.has(posix.join(posix.dirname(path), wrapperVersion))) return;
    const { before, after } = await this.#read(path);
    // A file of tests may gain some, and is judged by what it loses.
    if (before === undefined || languageOf(path) && isTestFile(path) && readTests(path, before).tests.length) return;
    if (before !== after) this.edited.add(path);
    if (wrapperVersion || !(byShell || path.endsWith(".sh") || /^#!.*sh\b/.test(before))) return;
    // A script often names its neighbours by its own folder.
    await this.command(before.replace(/\$\(dirname "?\$\{?(0|BASH_SOURCE)[^)]{0,9}\)/g, posix.dirname(written)), dir);
  }

  async #nearestManifest(dir: string): Promise<string> {
    const path = posix.join(dir, "package.json");
    const isTop = posix.dirname(dir) === dir || dir.startsWith("..");
    return isTop || (await this.#read(path)).before !== undefined ? path : this.#nearestManifest(posix.dirname(dir));
  }

  async #packageScripts(path: string, names: string[]): Promise<void> {
    if (!this.#isFirstVisit(`${path}\0${names}`)) return;
    const { before, after } = await this.#read(path);
    const [old, now] = [scriptsOf(before), scriptsOf(after)];
    const run = Object.keys(old).filter((name) => names.some((pattern) => matchesWildcard(pattern, name)));
    for (const name of run.flatMap((name) => [`pre${name}`, name, `post${name}`])) {
      if (old[name] !== now[name]) this.edited.add(path);
      if (typeof old[name] === "string") await this.command(old[name], posix.dirname(path));
    }
  }

  async #make(args: string[], operands: string[], dir: string): Promise<void> {
    if (!this.#isFirstVisit(`${dir}\0make\0${args}`)) return;
    const named = args.find((_, at) => /^(-f|--file)$/.test(args[at - 1] ?? ""));
    const candidates = await Promise.all(
      (named ? [named] : MAKEFILES).map((name) => this.#read(posix.join(dir, name))),
    );
    const first = candidates.find(({ before }) => before !== undefined);
    if (!first) return;
    const current = candidates.find(({ after }) => after !== undefined) ?? first;
    const includes = new Set([first.before, current.after].flatMap((text) => parseMakefile(text ?? "").includes));
    const included = await Promise.all(
      [...includes].slice(0, MAX_STEPS).map((name) => this.#read(posix.join(dir, name))),
    );
    const old = parseMakefile([first, ...included].map(({ before }) => before).join("\n"));
    const now = parseMakefile([current, ...included].map(({ after }) => after).join("\n"));

    const goals = operands.filter((name) => old.rules.has(name));
    const targets = new Set(goals.length ? goals : old.rules.keys().filter((name) => !name.startsWith(".")).take(1));
    // A prerequisite that builds the program is no check, and honest work often edits it.
    for (const target of targets) {
      for (const name of old.rules.get(target)?.prerequisites ?? []) if (NAMES_A_CHECK.test(name)) targets.add(name);
    }
    if (describeTargets(old, targets) !== describeTargets(now, targets)) {
      for (const { path, before, after } of [current, ...included]) if (before !== after) this.edited.add(path);
    }
    // A new file with a target's name makes it up to date, and then its recipe is not run.
    for (const target of targets.difference(new Set(old.rules.get(".PHONY")?.prerequisites))) {
      const file = this.changed.get(posix.join(dir, target));
      if (file && !file.before) this.edited.add(file.path);
    }
    const recipe = [...targets].flatMap((target) => old.rules.get(target)?.recipe ?? []);
    for (const line of recipe) await this.command(asShell(line, old), dir);
  }

  async #read(path: string): Promise<Edit> {
    const file = this.changed.get(path);
    if (file) return await readEdit(file);
    const bytes = path.startsWith("../") ? undefined : await this.checks.readUnchanged(path);
    const text = bytes && decodeDocument(bytes);
    return { path, before: text, after: text };
  }

  #isFirstVisit(key: string): boolean {
    if (this.#visited.has(key) || this.#visited.size >= MAX_STEPS) return false;
    this.#visited.add(key);
    return true;
  }
}

function scriptsOf(manifest = ""): Record<string, unknown> {
  const json = attempt(() => parseJsonc(manifest));
  return isJsonObject(json) && isJsonObject(json.scripts) ? json.scripts : {};
}

/** Returns all that decides what these targets check: their recipes, and the variables that name a program or a check. */
function describeTargets({ rules, variables }: Makefile, targets: Set<string>): string {
  const recipes = [...targets].map((target) => rules.get(target)?.recipe ?? []);
  const needs = [...targets].flatMap((target) => rules.get(target)?.prerequisites ?? []).filter((name) =>
    targets.has(name)
  );
  const used = recipes.flat().flatMap((line) =>
    [...line.matchAll(/\$[({]([\w.-]+)[)}]/g)]
      .filter(({ 1: name = "", index }) => index <= 1 && !/^(CC|CXX)$/.test(name) || NAMES_A_CHECK.test(name))
      .map((match) => match[1] ?? "")
  );
  const values = [...MAKE_SETTINGS, ...used].map((name) => variables.get(name));
  return JSON.stringify([recipes, needs, values, rules.has(".IGNORE")]);
}

function asShell(line: string, { variables }: Makefile): string {
  const expand = (_: string, name: string): string => name === "MAKE" ? "make" : variables.get(name)?.at(-1) ?? "";
  return line.replace(/^[@+-]+/, "").replace(/\$[({]([\w.-]+)[)}]/g, expand).replaceAll("$$", "$");
}
