// The commands with which each toolchain installs what a project needs, and runs its tests.
import { type BuildFolder, field, keysOf, runIn, shellWord } from "./build-folder.ts";
import { MAKEFILES, parseMakefile } from "./makefile.ts";

export interface Commands {
  setup?: string;
  test?: string;
}

export interface Toolchain {
  /** Any of these files shows that a folder uses it. Without them, every folder may. */
  files?: string[];
  /** It is used only where none before it found tests, since it would run the same ones again. */
  isFallback?: boolean;
  /** The commands run in that folder. */
  commands(folder: BuildFolder): Commands | Promise<Commands>;
}

/** `locked` installs exactly what the lock file says. `loose` does without one, and leaves none behind. */
const NPM = {
  name: "npm",
  locks: ["package-lock.json", "npm-shrinkwrap.json"],
  locked: "ci",
  loose: "install --no-package-lock",
};
const NODE_MANAGERS = [
  { name: "pnpm", locks: ["pnpm-lock.yaml"], locked: "install --frozen-lockfile", loose: "install --no-lockfile" },
  { name: "yarn", locks: ["yarn.lock"], locked: "install --frozen-lockfile", loose: "install --no-lockfile" },
  { name: "bun", locks: ["bun.lock", "bun.lockb"], locked: "install --frozen-lockfile", loose: "install --no-save" },
  NPM,
];
/** From version 2, Yarn has other flags, and cannot do without a lock file. */
const MODERN_YARN = { locked: "install --immutable", loose: "install" };
/** What `npm init` writes, and other scripts that only say that there are no tests. */
const PLACEHOLDER = /^\s*((echo\b[^&|;]*|exit \d|true|:)\s*(&&|;|$)\s*)*$/;

const PYTHON_TESTS = /(^|\/)(test_[^/]*|[^/]*_test)\.py$/;
const TEST_EXTRA = /^(tests?|testing|dev)$/;
const REQUIREMENTS = ["requirements.txt"].concat(
  ["dev", "test", "tests"].flatMap((use) => [
    `requirements-${use}.txt`,
    `requirements_${use}.txt`,
    `${use}-requirements.txt`,
    `requirements/${use}.txt`,
  ]),
);
/** This works whether or not a setup has made the environment. */
const PYTEST = 'PATH="$PWD/.venv/bin:$PATH" python3 -m pytest';

export const TOOLCHAINS: Toolchain[] = [
  { files: ["package.json"], commands: node },
  { files: ["pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", ...REQUIREMENTS], commands: python },
  { files: ["Cargo.toml"], commands: cargo },
  { files: ["go.mod", "go.work"], commands: go },
  { files: ["pom.xml"], commands: maven },
  { files: ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"], commands: gradle },
  { files: MAKEFILES, isFallback: true, commands: make },
  {
    isFallback: true,
    commands: (folder) => folder.holds(/^(tests?\/)?(test_\w+|\w+_test)\.py$/) ? { test: PYTEST } : {},
  },
];

async function node(folder: BuildFolder): Promise<Commands> {
  const manifest = await folder.json("package.json");
  const top = folder.nearest(...NODE_MANAGERS.flatMap(({ locks }) => locks)) ?? folder;
  const topManifest = top === folder ? manifest : await top.json("package.json");
  const [declared, version = ""] = String(field(topManifest, "packageManager")).split("@");
  const manager = NODE_MANAGERS.find(({ name }) => name === declared) ??
    NODE_MANAGERS.find(({ locks }) => top.find(...locks)) ?? NPM;
  const isModernYarn = manager.name === "yarn" && (parseInt(version) > 1 || top.find(".yarnrc.yml"));
  const { locked, loose } = isModernYarn ? MODERN_YARN : manager;
  const isWorkspace = Boolean(field(topManifest, "workspaces") || top.find("pnpm-workspace.yaml"));
  const needsPackages = ["dependencies", "devDependencies", "workspaces"].some((key) => keysOf(manifest, key).length);

  const commands: Commands = {};
  if (top.find(...manager.locks) && (top === folder || isWorkspace)) {
    commands.setup = runIn(folder, top, `${manager.name} ${locked}`);
  } else if (needsPackages) commands.setup = `${manager.name} ${loose}`;
  const script = field(manifest, "scripts", "test") ?? "";
  if (typeof script !== "string") throw folder.broken("package.json", "scripts.test is not a string");
  if (!PLACEHOLDER.test(script)) commands.test = manager.name === "bun" ? "bun run test" : `${manager.name} test`;
  else if (manager.name === "bun" && folder.holds(/[._](test|spec)\.[jt]sx?$/)) commands.test = "bun test";
  return commands;
}

async function python(folder: BuildFolder): Promise<Commands> {
  const project = await folder.toml("pyproject.toml");
  const { setup, test } = await pythonCommands(folder, project);
  const isConfigured = folder.find("pytest.ini") || field(project, "tool", "pytest");
  return { setup, test: isConfigured || folder.holds(PYTHON_TESTS) ? test : undefined };
}

async function pythonCommands(folder: BuildFolder, project: unknown): Promise<Commands> {
  const extras = keysOf(project, "project", "optional-dependencies").filter((name) => TEST_EXTRA.test(name));
  const groups = keysOf(project, "dependency-groups").filter((name) => TEST_EXTRA.test(name));
  const uvRoot = project ? folder.nearest("uv.lock") : undefined;
  if (uvRoot) {
    const flags = ["--frozen", ...extras.map((name) => `--extra ${name}`), ...groups.map((name) => `--group ${name}`)];
    const withPytest = (await uvRoot.text("uv.lock")).includes('name = "pytest"') ? [] : ["--with pytest"];
    return {
      setup: `uv sync ${flags.join(" ")}`,
      test: `uv run ${[...flags, ...withPytest].join(" ")} python -m pytest`,
    };
  }
  if (folder.find("poetry.lock") || field(project, "tool", "poetry")) {
    const install = ["poetry install --no-interaction", ...extras.map((name) => `--extras ${name}`)].join(" ");
    return { setup: `POETRY_VIRTUALENVS_IN_PROJECT=true ${install}`, test: "poetry run python -m pytest" };
  }

  const wanted = groups.map((name) => `--group ${name}`);
  for (const name of REQUIREMENTS) if (/^\s*[^\s#]/m.test(await folder.text(name))) wanted.push(`-r ${name}`);
  const needsInstall = extras.length || keysOf(project, "project", "dependencies").length ||
    keysOf(project, "project", "dynamic").length || folder.holds(/^src\/.*\.py$/);
  if (folder.find("setup.py") || field(project, "project") && needsInstall) {
    wanted.push(extras.length ? `-e '.[${extras}]'` : "-e .");
  }
  if (!wanted.length) return { test: PYTEST };
  const steps = [
    "python3 -m venv .venv",
    "echo '*' > .venv/.gitignore",
    ...groups.length ? [".venv/bin/pip install 'pip>=25.1'"] : [],
    `.venv/bin/pip install ${wanted.join(" ")} pytest`,
  ];
  return { setup: steps.join(" && "), test: PYTEST };
}

async function cargo(folder: BuildFolder): Promise<Commands> {
  const manifest = await folder.toml("Cargo.toml");
  const isWorkspace = field(manifest, "workspace");
  if (!isWorkspace && !field(manifest, "package")) {
    throw folder.broken("Cargo.toml", "it has no [package] or [workspace]");
  }
  return { setup: "cargo fetch", test: isWorkspace ? "cargo test --workspace" : "cargo test" };
}

async function go(folder: BuildFolder): Promise<Commands> {
  // The pattern `./...` matches nothing at the top of a workspace.
  if (!folder.find("go.mod")) return { setup: "go mod download", test: "go test $(go list -m -f '{{.Path}}/...')" };
  const module = await folder.text("go.mod");
  if (!/^[ \t]*module\b/m.test(module)) throw folder.broken("go.mod", "it names no module");
  const needsModules = /^[ \t]*require\b/m.test(module) && !folder.find("vendor/modules.txt");
  return { setup: needsModules ? "go mod download" : undefined, test: "go test ./..." };
}

async function maven(folder: BuildFolder): Promise<Commands> {
  if (!/<\/project\s*>|<project\s*\/>/.test(await folder.text("pom.xml"))) {
    throw folder.broken("pom.xml", "it has no whole <project> element");
  }
  // A module may need its siblings, which only a build from the top can give it.
  let top = folder;
  for (const above of folder.upwards().slice(1)) {
    if ((await above.text("pom.xml")).includes(`<module>${above.pathTo(top)}</module>`)) top = above;
  }
  const module = top === folder ? "" : ` -f ${folder.pathTo(top, "pom.xml")} -pl ${shellWord(top.pathTo(folder))} -am`;
  const mvn = `${wrapper(folder, "mvnw") ?? "mvn"} -B${module}`;
  return { setup: `${mvn} test-compile`, test: `${mvn} test` };
}

async function gradle(folder: BuildFolder): Promise<Commands> {
  // A project that has both builds tests the same code with each.
  if (folder.find("pom.xml")) return {};
  // A build script is a program, so all that can be checked is that it is text.
  await folder.text(folder.find("build.gradle.kts") ?? "build.gradle");
  const program = `${wrapper(folder, "gradlew") ?? "gradle"} --no-daemon`;
  return { setup: `${program} dependencies`, test: `${program} test` };
}

async function make(folder: BuildFolder): Promise<Commands> {
  const source = await folder.text(folder.find(...MAKEFILES) ?? "");
  const included = await Promise.all(parseMakefile(source).includes.map((name) => folder.text(name)));
  const { rules } = parseMakefile([source, ...included].join("\n"));
  const target = ["test", "check"].find((name) => rules.has(name));
  if (!target) return {};
  // Make would take a file or a folder with the target's name for its result, and pass without running anything.
  const isHidden = !rules.get(".PHONY")?.prerequisites.includes(target) && folder.holds(new RegExp(`^${target}(/|$)`));
  return { test: isHidden ? `make -B ${target}` : `make ${target}` };
}

function wrapper(folder: BuildFolder, name: string): string | undefined {
  const home = folder.nearest(name);
  return home && (home === folder ? `./${name}` : folder.pathTo(home, name));
}
