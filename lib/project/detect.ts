// Guesses a project's name, language and build command, for `helix init`.
import { basename, join } from "node:path";
import { listFolder, readDocument } from "../system/files.ts";
import { ancestors, isInside, statOf } from "../system/paths.ts";
import { findGitRoot } from "../system/place.ts";
import { attempt } from "../util/errors.ts";

export interface Detected {
  name: string;
  language: string;
  build: string;
}

/** The questions that a detector can ask about a folder. */
interface Folder {
  has(...names: string[]): boolean;
  /** Returns the value for the nearest of these lock files. A monorepo keeps its lock file above its packages. */
  locked(values: Record<string, string>): string | undefined;
  ending(...suffixes: string[]): string | undefined;
  json(
    name: string,
  ): { name?: string; scripts?: Record<string, string>; tasks?: Record<string, unknown>; packageManager?: string };
  /** Returns the first group of the pattern's first match in that file. */
  find(name: string, pattern: RegExp): string | undefined;
}

type Detector = (folder: Folder) => Partial<Detected> | false | undefined;

const TOML_NAME = /^\[(?:package|project|tool\.poetry)\][^]*?^\s*name\s*=\s*["']([^"']+)/m;

const NODE_LOCKS = {
  "pnpm-lock.yaml": "pnpm",
  "yarn.lock": "yarn",
  "bun.lock": "bun",
  "bun.lockb": "bun",
  "package-lock.json": "npm",
};

/** The first detector that fits wins. package.json and Makefile come last, since projects in any language have them. */
const DETECTORS: Detector[] = [
  ({ has, find }) =>
    has("Cargo.toml") && { name: find("Cargo.toml", TOML_NAME), language: "Rust", build: "cargo build" },
  ({ has, find }) =>
    has("go.mod") &&
    {
      name: find("go.mod", /^\s*module\s+"?([^\s"]+)/m)?.replace(/\/v\d+$/, "").split("/").at(-1),
      language: "Go",
      build: "go build ./...",
    },
  ({ has, find, locked }) =>
    has("pyproject.toml", "setup.py") && {
      name: find("pyproject.toml", TOML_NAME) ?? find("setup.py", /\bname\s*=\s*["']([^"']+)/),
      language: "Python",
      build: locked({ "uv.lock": "uv build", "poetry.lock": "poetry build", "pdm.lock": "pdm build" }) ??
        "python -m build",
    },
  ({ has }) =>
    has("requirements.txt", "Pipfile") && (has("manage.py") || !has("package.json")) &&
    { language: "Python", build: has("Pipfile") ? "pipenv install" : "pip install -r requirements.txt" },
  ({ has, find }) =>
    has("pom.xml") && {
      name: find("pom.xml", /^(?:<parent>[^]*?<\/parent>|(?!<parent>)[^])*?<artifactId>\s*([^<\s]+)/),
      language: "Java",
      build: `${has("mvnw") ? "./mvnw" : "mvn"} package`,
    },
  ({ has, find, ending }) =>
    has("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts") && {
      name: find(ending("settings.gradle", "settings.gradle.kts") ?? "", /rootProject\.name\s*=\s*["']([^"']+)/),
      language: find("build.gradle.kts", /(kotlin)/) ? "Kotlin" : "Java",
      build: `${has("gradlew") ? "./gradlew" : "gradle"} build`,
    },
  ({ ending }) => {
    const file = ending(".sln", ".slnx") ?? ending(".csproj", ".fsproj");
    return !!file &&
      { name: file.replace(/\.\w+$/, ""), language: ending(".fsproj") ? "F#" : "C#", build: "dotnet build" };
  },
  ({ has, ending }) =>
    (!!ending(".gemspec") || has("Gemfile") && (has("config.ru", "Rakefile") || !has("package.json"))) &&
    { name: ending(".gemspec")?.replace(/\.\w+$/, ""), language: "Ruby", build: "bundle install" },
  ({ has, json }) =>
    has("composer.json") && { name: json("composer.json").name, language: "PHP", build: "composer install" },
  ({ has, find }) =>
    has("mix.exs") && { name: find("mix.exs", /\bapp:\s*:(\w+)/), language: "Elixir", build: "mix compile" },
  ({ has, json }) => {
    const { name, tasks } = json(has("deno.json") ? "deno.json" : "deno.jsonc");
    const isDeno = has("deno.json", "deno.jsonc") && (has("deno.lock") || !has("package.json"));
    return isDeno && { name, language: "TypeScript", build: tasks?.build ? "deno task build" : "deno check ." };
  },
  ({ has, json, find, locked }) => {
    const { name, scripts, packageManager } = json("package.json");
    const manager = /^(npm|pnpm|yarn|bun)@/.exec(String(packageManager))?.[1] ?? locked(NODE_LOCKS) ?? "npm";
    const language = has("tsconfig.json") || find("package.json", /"(typescript|tsc)\b/) ? "TypeScript" : "JavaScript";
    return has("package.json") &&
      { name, language, build: scripts?.build ? `${manager} run build` : `${manager} install` };
  },
  ({ has, find }) =>
    has("CMakeLists.txt") && {
      name: find("CMakeLists.txt", /^\s*project\s*\(\s*"?([\w.-]+)/im),
      language: find("CMakeLists.txt", /^\s*project\s*\((?![^)]*CXX)[^)]*\s(C)\b/im) ?? "C++",
      build: "cmake -B build && cmake --build build",
    },
  ({ has, ending }) =>
    has("Makefile", "makefile", "GNUmakefile") &&
    { language: ending(".cpp", ".cc") ? "C++" : ending(".c") && "C", build: "make" },
];

/** Returns what a folder's manifest and lock file say about it. A field that they do not give is left empty. */
export function detectProject(path: string): Detected {
  const names = listFolder(path).map((entry) => entry.name);
  const read = (name: string): string => attempt(() => readDocument(join(path, name))) ?? "";
  const top = findGitRoot(path) ?? path;
  const workspace = ancestors(path).filter((folder) => isInside(folder, top));
  const folder: Folder = {
    locked: (values) =>
      workspace.flatMap((folder) => Object.entries(values).filter(([name]) => statOf(join(folder, name))))[0]?.[1],
    has: (...wanted) => wanted.some((name) => names.includes(name)),
    ending: (...suffixes) => names.find((name) => suffixes.some((suffix) => name.endsWith(suffix))),
    json: (name) => attempt(() => Bun.JSONC.parse(read(name))) ?? {},
    find: (name, pattern) => pattern.exec(read(name))?.[1],
  };
  const { name, language = "", build = "" } = DETECTORS.values().map((detect) => detect(folder)).find(Boolean) || {};
  return { name: typeof name === "string" && name ? name : basename(path), language, build };
}
