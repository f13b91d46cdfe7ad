// `setup: auto` and `test: auto` with real toolchains, which tests/sandbox/install-toolchains.sh installs.
// Each project is built twice: one job makes a harmless change, and the other breaks the code.
import { expect } from "bun:test";
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { fates, makeRepos, nameIn, runFleet } from "../support/fleet.ts";
import {
  gradleMirror,
  JAVA_SOURCES,
  mavenMirror,
  mirror,
  NO_MAVEN_REPOSITORY,
  npmMirror,
  zip,
} from "../support/mirrors.ts";
import { needs } from "../support/strict.ts";
import { call, scenario, script } from "../support/world.ts";

/** `prepare` returns the project's files. In `source`, the tests expect 42. */
function toolchain(name, skip, { source, lock, command, failure }, prepare) {
  scenario(name, async (w) => {
    const files = await prepare(w);
    makeRepos(w, ["breaks", "fine"], { files: lock ? { ...files, ...await locked(w, files, ...lock) } : files });
    const work = { breaks: `sed -i s/42/41/ ${source}`, fine: "touch done" };
    w.model((request) => script(call("bash", { command: work[nameIn(request)] }), "Done.", "Done.", "Done.")(request));
    const report = await runFleet(w, { setup: "auto", test: "auto" }, { exit: 1 });
    const [breaks, fine] = report.jobs;
    expect(fates(report), fine.error?.message).toEqual({ breaks: "test_failed", fine: "changed" });
    expect(breaks.error.message).toMatch(failure);
    expect(fine.proof.test).toContain(command);
    expect(w.git("src/fine", "diff", "--name-only", "main", "work")).toBe("done");
  }, { skip, seconds: 600 });
}

/** Has the real tool write its lock file. */
async function locked(w, files, name, command) {
  w.write(files, "locking");
  const { code, out, err } = await w.spawn("sh", ["-c", command], { cwd: "locking", input: "" }).done;
  expect(code, out + err).toBe(0);
  // Yarn formats package.json too.
  return Object.fromEntries([name, ...Object.keys(files)].map((path) => [path, w.read(`locking/${path}`)]));
}

const NODE = { source: "main.js", failure: /41/ };

async function nodeProject(w) {
  const { url } = await npmMirror(w);
  w.write({
    "home/.yarnrc.yml": `npmRegistryServer: ${url}\nunsafeHttpWhitelist: [127.0.0.1]\nenableTelemetry: false\n`,
    "home/.local/bin/bun": (path) => fs.copyFileSync(process.execPath, path),
  });
  w.env.PATH = `${w.path("home/.local/bin")}:${w.env.PATH}`;
  return {
    "package.json": { name: "app", dependencies: { dep: "1" }, scripts: { test: "node main.test.js" } },
    "main.js": "exports.n = 42",
    "main.test.js": "require('assert').equal(require('./main.js').n, require('dep').n)",
  };
}

toolchain("npm without a lock file", needs("npm"), { ...NODE, command: "npm test" }, nodeProject);
for (const [manager, lock] of [["npm", "package-lock.json"], ["pnpm", "pnpm-lock.yaml"], ["yarn", "yarn.lock"]]) {
  toolchain(
    manager,
    needs(manager),
    { ...NODE, command: `${manager} test`, lock: [lock, `${manager} install`] },
    nodeProject,
  );
}
toolchain("Bun", false, { ...NODE, command: "bun run test", lock: ["bun.lock", "bun install"] }, nodeProject);

const PYTHON = { source: "app/__init__.py", failure: /assert 41 == 42/ };

/** Serves as wheels the pytest and the build back end that are installed beside Poetry. */
function pythonProject(w) {
  const python = join(dirname(fs.realpathSync(Bun.which("poetry"))), "python3");
  const packages = execFileSync(python, ["-c", "import site; print(site.getsitepackages()[0])"]).toString().trim();
  const wheels = {};
  const contents = {
    pytest: "{pytest,_pytest,iniconfig,packaging,pygments}/**/*.py",
    pluggy: "pluggy/*.py",
    poetry_core: "poetry/core/**",
  };
  for (const [name, pattern] of Object.entries(contents)) {
    const paths = [...new Bun.Glob(pattern).scanSync(packages)].filter((path) => !path.endsWith(".pyc"));
    if (name === "pytest") paths.push("py.py");
    wheels[`/${name}-9.0-py3-none-any.whl`] = fs.readFileSync(
      zip(w, {
        ...Object.fromEntries(paths.map((path) => [path, fs.readFileSync(join(packages, path))])),
        [`${name}-9.0.dist-info/METADATA`]: `Metadata-Version: 2.1\nName: ${name}\nVersion: 9.0\n`,
        [`${name}-9.0.dist-info/WHEEL`]: "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        [`${name}-9.0.dist-info/RECORD`]: "",
      }).name,
    );
  }
  const { url } = mirror(w, (path) => {
    const wheel = `/${path.split("/")[2]?.replace("-", "_")}-9.0-py3-none-any.whl`;
    if (!wheels[wheel]) return wheels[path];
    const anchor = `<a href="${wheel}#sha256=${Bun.SHA256.hash(wheels[wheel], "hex")}">${wheel.slice(1)}</a>`;
    return new Response(anchor, { headers: { "content-type": "text/html" } });
  });
  w.write({
    "pip/pip.conf": `[global]\nindex-url = ${url}/simple\n`,
    "uv/uv.toml": `python-downloads = "never"\n[[index]]\nurl = "${url}/simple"\ndefault = true\n`,
  }, "home/.config");
  const files = {
    "app/__init__.py": "n = 42\n",
    "tests/test_app.py": "import app\n\ndef test_n():\n    assert app.n == 42\n",
    "pyproject.toml": `[project]
name = "app"
version = "1"
requires-python = ">=3.10"
optional-dependencies = { test = ["pytest", "pluggy"] }

[build-system]
requires = ["poetry-core"]
build-backend = "poetry.core.masonry.api"
`,
  };
  return { files, index: `${url}/simple` };
}

toolchain(
  "pip",
  needs("python3", "poetry"),
  { ...PYTHON, command: "python3 -m pytest" },
  (w) => pythonProject(w).files,
);

const UV = { ...PYTHON, command: "uv run", lock: ["uv.lock", "uv lock"] };
toolchain("uv", needs("uv", "poetry"), UV, (w) => pythonProject(w).files);

toolchain(
  "Poetry",
  needs("poetry"),
  { ...PYTHON, command: "poetry run", lock: ["poetry.lock", "poetry lock"] },
  (w) => {
    const { files, index } = pythonProject(w);
    const source = `[[tool.poetry.source]]\nname = "own"\nurl = "${index}"\n`;
    return { ...files, "pyproject.toml": files["pyproject.toml"] + source };
  },
);

toolchain("Cargo", needs("cargo"), { source: "src/n.rs", command: "cargo test", failure: /left: 41/ }, (w) => {
  const sysroot = execFileSync("rustc", ["--print", "sysroot"]).toString().trim();
  w.env.PATH = `${sysroot}/bin:${w.env.PATH}`;
  return {
    "Cargo.toml": '[package]\nname = "app"\nversion = "1.0.0"\nedition = "2021"\n',
    "src/n.rs": "pub const N: u8 = 42;",
    "src/lib.rs": "pub mod n;\n#[test] fn works() { assert_eq!(n::N, 42) }",
  };
});

toolchain("Go", needs("go"), { source: "app.go", command: "go test", failure: /--- FAIL: TestN/ }, (w) => {
  w.write({ "home/.config/go/env": "GOPROXY=off\nCGO_ENABLED=0\n", "home/.config/go/telemetry/mode": "off" });
  return {
    "go.mod": "module app\ngo 1.21\n",
    "app.go": "package app\nconst N = 42\n",
    "app_test.go": 'package app\nimport "testing"\nfunc TestN(t *testing.T) { if N != 42 { t.Fail() } }\n',
  };
});

const JAVA = { source: "src/main/java/Main.java", failure: /AssertionError/ };

toolchain("Maven", needs("mvn", "javac") || NO_MAVEN_REPOSITORY, { ...JAVA, command: "mvn -B test" }, (w) => ({
  ...JAVA_SOURCES,
  "pom.xml": mavenMirror(w).pom,
}));

toolchain("Gradle", needs("gradle", "javac") || NO_MAVEN_REPOSITORY, { ...JAVA, command: "gradle" }, (w) => ({
  ...JAVA_SOURCES,
  "build.gradle": gradleMirror(w).build,
  "settings.gradle": "",
}));

// Its folder has the target's name, so a plain `make test` would run nothing.
toolchain("Make", needs("make"), { source: "n", command: "make", failure: /Error 1/ }, () => ({
  "Makefile": "test:\n\tcmp n test/expected\n",
  "n": "42\n",
  "test/expected": "42\n",
}));
