// With no flag, real toolchains install from a mirror that the user's home names, build and test. Some of them live in
// that home, as does the project. install-toolchains.sh installs those that a machine seldom has.
import { expect } from "bun:test";
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { dirname, resolve } from "node:path";
import {
  gradleMirror,
  JAVA_SOURCES,
  mavenMirror,
  mirror,
  NO_MAVEN_REPOSITORY,
  npmMirror,
  tarball,
  TOKEN,
  zip,
} from "../support/mirrors.ts";
import { bash, confinedScenario, needs, program } from "../support/strict.ts";
import { calls, link } from "../support/world.ts";

const APP = "home/src/app";
const output = (name, ...args) => execFileSync(name, args, { encoding: "utf8" }).trim();
const installed = (name) => fs.realpathSync(Bun.which(name));
/** Hard links spare the copy of a whole toolchain, where both are on one file system. */
const copyOf = (source) => (path) =>
  Bun.spawnSync(["cp", "-al", source, path]).success || output("cp", "-aT", "--remove-destination", source, path);

function toolchain(name, skip, body) {
  confinedScenario(name, body, { skip, seconds: 300 });
}

function addToPath(w, ...folders) {
  w.env.PATH = [...folders.map((name) => w.path(name)), w.env.PATH].join(":");
}

/** Runs a command in a new repository, and expects it to pass, to use the mirror and to find no credential at home. */
async function expectToWork(w, server, files, command) {
  w.repo(APP, files);
  const search = `grep -rs ${TOKEN} ~ ${w.path("home")}/.{npmrc,config,cargo,m2,gradle} > .git/found; true`;
  const replies = [calls(bash(`set -e; ${command}\necho WORKED`)), calls(bash(search))];
  const { results, err } = await w.play(replies, [], { cwd: APP });
  expect(results[0]).toEndWith("WORKED");
  expect(err).not.toContain("refused");
  expect(server.seen.length).toBeGreaterThan(0);
  expect(w.read(`${APP}/.git/found`)).toBe("");
  return results[0];
}

const NODE_PROJECT = {
  ".gitignore": "node_modules\nbuilt.js\n*lock*\n",
  "package.json": { dependencies: { dep: "1" }, scripts: { build: "cp main.js built.js", test: "node --test" } },
  "main.js": "module.exports = require('dep').n",
  "main.test.js": "require('assert').equal(require('./built.js'), 42)",
};

toolchain("npm from nvm's folder", needs("node", "npm"), async (w) => {
  const version = "home/.nvm/versions/node/v20";
  w.write({
    "bin/node": copyOf(installed("node")),
    "bin/npm": link("../lib/node_modules/npm/bin/npm-cli.js"),
    "lib/node_modules/npm": copyOf(resolve(installed("npm"), "../..")),
  }, version);
  addToPath(w, `${version}/bin`);
  const said = await expectToWork(w, await npmMirror(w), NODE_PROJECT, "which npm; npm i; npm run build; npm test");
  expect(said).toContain(w.path(version));
});

toolchain("npm with its mirror in its own installation", needs("node", "npm"), async (w) => {
  const server = await npmMirror(w);
  w.write({ "bin/node": copyOf(installed("node")), "etc/npmrc": w.read("home/.npmrc") }, "home/node");
  fs.rmSync(w.path("home/.npmrc"));
  addToPath(w, "home/node/bin");
  await expectToWork(w, server, NODE_PROJECT, "npm install");
});

toolchain("pnpm", needs("pnpm"), async (w) => {
  await expectToWork(w, await npmMirror(w), NODE_PROJECT, "pnpm install; pnpm build; pnpm test");
  expect(w.git(APP, "status", "--porcelain")).toBe("");
  expect(w.exists("home/.helix/cache/pnpm/store")).toBe(true);
});

toolchain("pnpm, where the user has installed from their own store", needs("pnpm"), async (w) => {
  const server = await npmMirror(w);
  w.write(NODE_PROJECT, APP);
  expect((await w.spawn("pnpm", ["install"], { cwd: APP }).done).code).toBe(0);
  const add = [calls(bash("pnpm add -D dep && echo ADDED"))];
  expect((await w.play(add, [], { cwd: APP })).last).toMatch(/run pnpm install first.*--add-dir/);
  const opened = await w.play(add, ["--add-dir", w.path("home/.local/share/pnpm/store")], { cwd: APP });
  expect(opened.last).toEndWith("ADDED");
  await expectToWork(
    w,
    server,
    {},
    "pnpm build; pnpm test; sed -i s/devDep/dep/ package.json; pnpm install; pnpm add dep; pnpm test",
  );
  expect(w.read(`${APP}/node_modules/.modules.yaml`)).toContain(w.path("home/.helix/cache/pnpm/store"));
});

function pythonMirror(w) {
  const name = "dep-1.0-py3-none-any.whl";
  const wheel = zip(w, {
    "dep.py": "n = 42\n",
    "dep-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: dep\nVersion: 1.0\n",
    "dep-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "dep-1.0.dist-info/RECORD": "",
  });
  const page = () => new Response(`<a href="/${name}">${name}</a>`, { headers: { "content-type": "text/html" } });
  const server = mirror(w, (path) => path === "/simple/dep/" ? page() : path === `/${name}` && wheel);
  return { server, index: `http://me:${TOKEN}@${server.address}/simple` };
}

const PYTHON_TEST = {
  "test_main.py": "import dep, unittest\nclass T(unittest.TestCase):\n  def test(self): self.assertEqual(dep.n, 42)\n",
};

toolchain("pip behind pyenv's shims", needs("python3"), async (w) => {
  const { server, index } = pythonMirror(w);
  w.write({
    ".config/pip/pip.conf": `[global]\nindex-url = ${index}\ncache-dir = ${w.path("home/pip-cache")}\n`,
    ".pyenv/shims/python": program('exec "$HOME/.pyenv/versions/$(cat "$HOME/.pyenv/version")/bin/python" "$@"'),
    ".pyenv/version": "3",
    ".pyenv/versions/3/bin/python": link(output("python3", "-c", "import sys; print(sys.executable)")),
  }, "home");
  addToPath(w, "home/.pyenv/shims");
  await expectToWork(w, server, PYTHON_TEST, "python -m venv env; env/bin/pip install dep; env/bin/python -m unittest");
  // The environment outlives the run, and the home that it was made in.
  expect(output(w.path(`${APP}/env/bin/python`), "-c", "import dep; print(dep.n)")).toBe("42");
});

toolchain("uv from ~/.local/bin", needs("uv", "python3"), async (w) => {
  const { server, index } = pythonMirror(w);
  w.write({
    ".local/bin/uv": copyOf(installed("uv")),
    ".config/uv/uv.toml": `python-downloads = "never"\n[[index]]\nurl = "${index}"\ndefault = true\n`,
  }, "home");
  addToPath(w, "home/.local/bin");
  const project = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.8"\ndependencies = ["dep"]\n';
  await expectToWork(w, server, { ...PYTHON_TEST, "pyproject.toml": project }, "uv sync; uv run python -m unittest");
});

toolchain("Cargo from rustup's folders", needs("rustup"), async (w) => {
  const manifest = (name) => `[package]\nname = "${name}"\nversion = "1.0.0"\nedition = "2021"\n`;
  const crate = await tarball({
    "dep-1.0.0/Cargo.toml": manifest("dep"),
    "dep-1.0.0/src/lib.rs": "pub const N: u8 = 42;",
  });
  const entry = { name: "dep", vers: "1.0.0", deps: [], features: {}, cksum: Bun.SHA256.hash(crate, "hex") };
  const server = mirror(
    w,
    (path, url) => ({ "/config.json": { dl: `${url}/dl` }, "/3/d/dep": entry, "/dl/dep/1.0.0/download": crate })[path],
  );
  w.write({
    ".cargo/bin/rustup": copyOf(installed("rustup")),
    ...Object.fromEntries(["cargo", "rustc", "rustdoc"].map((name) => [`.cargo/bin/${name}`, link("rustup")])),
    ".cargo/config.toml":
      `[source.crates-io]\nreplace-with = "own"\n[source.own]\nregistry = "sparse+${server.url}/"\n`,
    ".cargo/credentials.toml": `[registry]\ntoken = "${TOKEN}"\n`,
    ".rustup/settings.toml": 'version = "12"\ndefault_toolchain = "mine"\n',
    ".rustup/toolchains/mine": copyOf(output("rustc", "--print", "sysroot")),
    ".rustup/update-hashes/mine": "",
  }, "home");
  addToPath(w, "home/.cargo/bin");
  const files = {
    "Cargo.toml": `${manifest("app")}[dependencies]\ndep = "1"\n`,
    "src/lib.rs": "#[test] fn works() { assert_eq!(dep::N, 42) }",
  };
  expect(await expectToWork(w, server, files, "cargo build; cargo test")).toContain("1 passed");
});

toolchain("Go behind asdf's shims", needs("go", "python3"), async (w) => {
  const mod = "module corp.test/dep\n";
  const source = zip(w, {
    "corp.test/dep@v1.0.0/go.mod": mod,
    "corp.test/dep@v1.0.0/dep.go": "package dep\nconst N = 42\n",
  });
  const files = { "list": "v1.0.0\n", "v1.0.0.info": { Version: "v1.0.0" }, "v1.0.0.mod": mod, "v1.0.0.zip": source };
  const server = mirror(w, (path) => files[path.replace("/corp.test/dep/@v/", "")]);
  w.write({
    ".asdf/shims/go": program(
      'exec "$HOME/.asdf/installs/golang/$(cut -d" " -f2 "$HOME/.tool-versions")/go/bin/go" "$@"',
    ),
    ".asdf/installs/golang/1/go": copyOf(dirname(dirname(installed("go")))),
    ".tool-versions": "golang 1\n",
    ".config/go/env": `GOPROXY=http://${server.address}\nGOSUMDB=off\nCGO_ENABLED=0\nGOCACHE=${
      w.path("home/go-cache")
    }\n`,
    ".config/go/telemetry/mode": "off",
  }, "home");
  addToPath(w, "home/.asdf/shims");
  // Go's module cache is read-only.
  w.defer(() => Bun.spawnSync(["chmod", "-R", "u+w", w.path("home/.helix/cache")]));
  await expectToWork(w, server, {
    "go.mod": "module app\ngo 1.21\n",
    "app.go": 'package app\nimport "corp.test/dep"\nconst N = dep.N\n',
    "app_test.go": 'package app\nimport "testing"\nfunc TestN(t *testing.T) { if N != 42 { t.Fail() } }\n',
  }, "go mod tidy; go build ./...; go test -vet=off ./...");
});

toolchain("Maven from SDKMAN's folder", needs("mvn", "javac") || NO_MAVEN_REPOSITORY, async (w) => {
  w.write({
    "3": (path) => output("cp", "-rL", resolve(installed("mvn"), "../.."), path),
    "current": link("3"),
  }, "home/.sdkman/candidates/maven");
  addToPath(w, "home/.sdkman/candidates/maven/current/bin");
  const { server, pom } = mavenMirror(w);
  const command = "mvn -B test > log || { tail -30 log; false; }; grep 'Tests run' log";
  expect(await expectToWork(w, server, { ...JAVA_SOURCES, "pom.xml": pom }, command)).toContain(
    "Tests run: 1, Failures: 0",
  );
});

toolchain("Gradle", needs("gradle", "javac") || NO_MAVEN_REPOSITORY, async (w) => {
  const { server, build } = gradleMirror(w);
  const files = { ...JAVA_SOURCES, "build.gradle": build, "settings.gradle": "" };
  await expectToWork(w, server, files, "gradle --console=plain test; ls build/test-results/test/*.xml");
});
