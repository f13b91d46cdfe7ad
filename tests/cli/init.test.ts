import { expect } from "bun:test";
import { eventually, HELIX, link, scenario } from "../support/world.ts";

const node = { "package.json": { name: "shop", scripts: { build: "vite build" } } };
const python = { "pyproject.toml": '[build-system]\nrequires = []\n[project]\nname = "shop"\n' };
const parent = "<parent><artifactId>base</artifactId></parent>";

const ECOSYSTEMS = [
  [{ ...node, "package-lock.json": "", Makefile: "" }, "shop", "JavaScript", "npm run build"],
  [{ ...node, "pnpm-lock.yaml": "", "tsconfig.json": "" }, "shop", "TypeScript", "pnpm run build"],
  [{ ...node, "yarn.lock": "", Gemfile: "", "requirements.txt": "" }, "shop", "JavaScript", "yarn run build"],
  [{ ...node, "bun.lock": "" }, "shop", "JavaScript", "bun run build"],
  [{ "package.json": '\ufeff{"name": 1, "packageManager": "pnpm@9"}\r\n' }, "app", "JavaScript", "pnpm install"],
  [{ "package.json": "{ broken" }, "app", "JavaScript", "npm install"],
  [{ "deno.jsonc": '{ "name": "shop", /* */ "tasks": { "build": "x" } }' }, "shop", "TypeScript", "deno task build"],
  [python, "shop", "Python", "python -m build"],
  [{ ...python, "uv.lock": "" }, "shop", "Python", "uv build"],
  [{ "pyproject.toml": "[tool.poetry]\r\nname = 'shop'", "poetry.lock": "" }, "shop", "Python", "poetry build"],
  [{ "requirements.txt": "" }, "app", "Python", "pip install -r requirements.txt"],
  [{ ...node, "Cargo.toml": '[package]\nname = "crate"' }, "crate", "Rust", "cargo build"],
  [{ "go.mod": "module example.test/team/shop/v2\n" }, "shop", "Go", "go build ./..."],
  [{ "pom.xml": `<project>${parent}<artifactId>shop</artifactId>` }, "shop", "Java", "mvn package"],
  [
    { "pom.xml": `<artifactId>shop</artifactId>${parent}<artifactId>junit`, mvnw: "" },
    "shop",
    "Java",
    "./mvnw package",
  ],
  [{ "settings.gradle": "rootProject.name = 'shop'", gradlew: "" }, "shop", "Java", "./gradlew build"],
  [{ "build.gradle.kts": 'plugins { kotlin("jvm") }' }, "app", "Kotlin", "gradle build"],
  [{ "Shop.Web.csproj": "" }, "Shop.Web", "C#", "dotnet build"],
  [{ Gemfile: "", "shop.gemspec": "" }, "shop", "Ruby", "bundle install"],
  [{ ...node, "composer.json": { name: "team/shop" } }, "team/shop", "PHP", "composer install"],
  [{ "mix.exs": "def project, do: [app: :shop]" }, "shop", "Elixir", "mix compile"],
  [{ "CMakeLists.txt": "project(shop LANGUAGES C)" }, "shop", "C", "cmake -B build && cmake --build build"],
  [{ Makefile: "", "main.cpp": "" }, "app", "C++", "make"],
];

for (const [files, name, language, build] of ECOSYSTEMS) {
  scenario(`init reads ${Object.keys(files).join(", ")} as ${language}, ${build}`, async (world) => {
    world.write(files, "app");
    await world.helix(["init", "--yes"]);
    expect(world.read("app/AGENTS.md")).toStartWith(`# ${name}\n\n- Language: ${language}\n- Build: \`${build}\`\n`);
  });
}

scenario("init finds a workspace's lock file above the package", async (world) => {
  world.repo("app", { "pnpm-lock.yaml": "", "web/package.json": node["package.json"] });
  await world.helix(["init", "--yes", "--dir", "web"]);
  expect(world.read("app/web/AGENTS.md")).toContain("`pnpm run build`");
});

scenario("init writes the style's file, with six empty sections", async (world) => {
  await world.helix(["init", "--yes", "--context-style", "werbos"]);
  expect(world.read("app/.werbos.md")).toMatch(/^# app\n\n- Language:\n- Build:\n(\n## .+\n){6}$/);
});

scenario("init replaces or hides nothing without --force, and never writes through a link", async (world) => {
  world.write({ "app/CLAUDE.md": "Mine", "app/AGENTS.md": link("CLAUDE.md"), "other/.claude/CLAUDE.md": "Mine" });
  expect((await world.helix(["init", "--yes", "--dir", "../other"], { exit: 2 })).err).toContain(".claude/CLAUDE.md");
  await world.helix(["init", "--yes"], { exit: 2 });
  world.write({ "app/AGENTS.override.md": "Stronger" });
  expect((await world.helix(["init", "--yes", "--force"])).err).toContain("AGENTS.override.md");
  expect(world.read("app/AGENTS.md")).toStartWith("# app");
  expect(world.read("app/CLAUDE.md")).toBe("Mine");
});

scenario("init asks its three questions on a terminal, and only there", async (world) => {
  world.write(node, "app");
  expect((await world.helix(["init"], { exit: 2 })).err).toContain("--yes");
  let screen = "";
  const terminal = { cols: 80, rows: 24, data: (_, bytes) => screen += Buffer.from(bytes) };
  const child = Bun.spawn([HELIX, "init"], { cwd: world.path("app"), env: { ...world.env, TERM: "xterm" }, terminal });
  world.defer(() => (child.kill("SIGKILL"), child.terminal.close()));
  for (const [question, keys] of [["Project name", "-two\r"], ["Language", "\r"], ["Build command", "\x15make\r"]]) {
    await eventually(() => screen.includes(question), question);
    child.terminal.write(keys);
  }
  expect(await child.exited).toBe(0);
  expect(world.read("app/AGENTS.md")).toStartWith("# shop-two\n\n- Language: JavaScript\n- Build: `make`\n");
});
