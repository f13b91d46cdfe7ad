import { expect, test } from "bun:test";
import { autoCommands } from "../../lib/proof/auto.ts";

const JEST = '{ "scripts": { "test": "jest" } }';
const WITH_PACKAGES = '{ "scripts": { "test": "jest" }, "devDependencies": { "jest": "1" } }';
const PYTEST = 'PATH="$PWD/.venv/bin:$PATH" python3 -m pytest';
const VENV = "python3 -m venv .venv && echo '*' > .venv/.gitignore && .venv/bin/pip install";
const TESTS = { "tests/test_a.py": "" };
const POM = "<project></project>";

function auto(files, dir = "", save = (text) => text) {
  return autoCommands(
    { paths: Object.keys(files), read: (path) => Promise.resolve(Buffer.from(save(files[path]))) },
    dir,
  );
}

const ROWS = [
  ["nothing", { "README.md": "" }, {}],
  ["npm with nothing to install", { "package.json": JEST }, { test: "npm test" }],
  ["npm without a lock", { "package.json": WITH_PACKAGES }, {
    setup: "npm install --no-package-lock",
    test: "npm test",
  }],
  ["npm", { "package.json": JEST, "package-lock.json": "" }, { setup: "npm ci", test: "npm test" }],
  ["npm's placeholder", { "package.json": '{"scripts":{"test":"echo \\"Error: no test specified\\" && exit 1"}}' }, {}],
  ["a script that passes at once", { "package.json": '{"scripts":{"test":"exit 0"}}' }, {}],
  ["a script that echoes first", { "package.json": '{"scripts":{"test":"echo go && jest"}}' }, { test: "npm test" }],
  ["pnpm", { "package.json": JEST, "pnpm-lock.yaml": "" }, {
    setup: "pnpm install --frozen-lockfile",
    test: "pnpm test",
  }],
  ["Yarn 1", { "package.json": JEST, "yarn.lock": "" }, { setup: "yarn install --frozen-lockfile", test: "yarn test" }],
  ["Yarn 4", { "package.json": JEST, "yarn.lock": "", ".yarnrc.yml": "" }, {
    setup: "yarn install --immutable",
    test: "yarn test",
  }],
  [
    "a declared manager",
    { "package.json": '{"packageManager":"pnpm@9.0.0","scripts":{"test":"x"}}', "yarn.lock": "" },
    { test: "pnpm test" },
  ],
  ["Bun's own runner", { "package.json": "{}", "bun.lock": "", "a.test.ts": "" }, {
    setup: "bun install --frozen-lockfile",
    test: "bun test",
  }],
  [
    "a workspace's package",
    { "package.json": '{"workspaces":["p/*"]}', "package-lock.json": "", "p/a/package.json": JEST },
    { setup: "(cd ../.. && npm ci)", test: "npm test" },
    "p/a",
  ],
  ["a package outside the lock", { "package.json": "{}", "package-lock.json": "", "a/package.json": WITH_PACKAGES }, {
    setup: "npm install --no-package-lock",
    test: "npm test",
  }, "a/"],
  ["tests above the folder", { "package.json": JEST, "a/b/c": "" }, { test: "(cd ../.. && npm test)" }, "a/b"],
  ["pip", { "requirements.txt": "a\n", "requirements-dev.txt": "b\n", ...TESTS }, {
    setup: `${VENV} -r requirements.txt -r requirements-dev.txt pytest`,
    test: PYTEST,
  }],
  ["pip with extras", { "pyproject.toml": '[project.optional-dependencies]\ntest = ["a"]\ndocs = []\n', ...TESTS }, {
    setup: `${VENV} -e '.[test]' pytest`,
    test: PYTEST,
  }],
  ["Python with nothing to install", { "pyproject.toml": '[project]\nname = "a"\n', ...TESTS }, { test: PYTEST }],
  ["Python without a build file", TESTS, { test: PYTEST }],
  ["Python without tests", { "requirements.txt": "# None\n" }, {}],
  ["uv", { "pyproject.toml": "", "uv.lock": 'name = "pytest"', ...TESTS }, {
    setup: "uv sync --frozen",
    test: "uv run --frozen python -m pytest",
  }],
  ["uv without pytest", { "pyproject.toml": "", "uv.lock": "", ...TESTS }, {
    setup: "uv sync --frozen",
    test: "uv run --frozen --with pytest python -m pytest",
  }],
  ["Poetry", { "pyproject.toml": "[tool.poetry]\n", ...TESTS }, {
    setup: "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --no-interaction",
    test: "poetry run python -m pytest",
  }],
  ["a Cargo workspace", { "Cargo.toml": "[workspace]\n" }, { setup: "cargo fetch", test: "cargo test --workspace" }],
  ["Go", { "go.mod": "module a\nrequire b v1\n" }, { setup: "go mod download", test: "go test ./..." }],
  ["two languages", { "go.mod": "module a\n", "package.json": JEST, "Makefile": "test:\n" }, {
    test: "npm test && go test ./...",
  }],
  ["Maven's wrapper", { "pom.xml": POM, "mvnw": "" }, { setup: "./mvnw -B test-compile", test: "./mvnw -B test" }],
  ["a Maven module", { "pom.xml": "<project><module>a b</module></project>", "a b/pom.xml": POM }, {
    setup: "mvn -B -f ../pom.xml -pl 'a b' -am test-compile",
    test: "mvn -B -f ../pom.xml -pl 'a b' -am test",
  }, "a b"],
  ["a Gradle module", { "gradlew": "", "a/build.gradle.kts": "" }, {
    setup: "../gradlew --no-daemon dependencies",
    test: "../gradlew --no-daemon test",
  }, "a"],
  ["Make", { "Makefile": "all:\n\ttrue\n\nlint check: all\n\ttrue\n" }, { test: "make check" }],
  ["Make with an included rule", { "Makefile": "include a.mk\n", "a.mk": "test:\n" }, { test: "make test" }],
  ["Make with a folder of the target's name", { "Makefile": "test:\n", "test/a": "" }, { test: "make -B test" }],
  ["Make without the target", { "Makefile": "test := 1\n# test:\nall:\n\techo test: a\n" }, {}],
];

for (const [name, files, commands, dir] of ROWS) {
  test(name, async () => {
    expect(await auto(files, dir)).toStrictEqual(commands);
    expect(await auto(files, dir, (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`)).toStrictEqual(commands);
  });
}

test.each([
  ["package.json", "{", "does not parse"],
  ["package.json", "", "does not parse"],
  ["package.json", "null", "not an object"],
  ["package.json", '{"scripts":{"test":1}}', "not a string"],
  ["pyproject.toml", "[project", "does not parse"],
  ["Cargo.toml", "", "no [package]"],
  ["go.mod", "go 1.21", "no module"],
  ["pom.xml", "<project><build>", "no whole <project>"],
  ["build.gradle", "<<<<<<< HEAD\n", "merge conflict"],
  ["Makefile", "\0\0", "not text"],
  ["Makefile", undefined, "cannot be read"],
])("%s with %j is refused: %s", async (name, text, why) => {
  const error = await auto({ [`api/${name}`]: text }, "api").catch((error) => error);
  expect(error.code).toBe("bad_build_file");
  expect(error.message).toContain(`api/${name}`);
  expect(error.message).toContain(why);
});
