// Changes that must not be stopped, and what a reviewer is told of them.
import { describe, expect, test } from "bun:test";
import { findWeakening } from "../../lib/proof/weakened.ts";
import { append, compare, findAfter, kinds, move, prepend, PROJECTS, remove, replace, write } from "./projects.ts";

const [NOTHING, CHANGED] = [[], ["tests_changed"]];
const JS = "test/calc.test.js";
const PY = "tests/test_calc.py";
const RS = "src/lib.rs";
const GO = "calc_test.go";
const JAVA = "src/test/java/app/CalcTest.java";
const CI = ".github/workflows/ci.yml";

const WORK = {
  node: [
    [
      "adds a test and its import",
      NOTHING,
      replace(JS, "add, sub", "add, mul, sub"),
      append(JS, 'it("multiplies", () => mul());\n'),
    ],
    ["adds a test that is skipped", NOTHING, append(JS, 'it.skip("divides", () => div());\n')],
    ["moves the file", NOTHING, move(JS, "src/calc.spec.ts")],
    ["formats the file", NOTHING, replace(JS, /"/g, "'"), replace(JS, /;$/gm, "")],
    ["mentions a marker", NOTHING, prepend(JS, "// Never use it.only( or it.skip( here.\n")],
    ["edits an assertion", CHANGED, replace(JS, "toBe(4)", "toBe(5)")],
    ["renames and edits a test", CHANGED, replace(JS, '"adds"', '"sums"'), replace(JS, "2, 2", "1, 3")],
    ["calls a method named skip", CHANGED, replace(JS, "add(2, 2)", "query({ skip: true }).skip(1)")],
    ["mocks what is tested", CHANGED, prepend(JS, 'jest.mock("../src/calc");\n')],
    ["deletes a test with its source", ["tests_removed"], remove(JS), remove("src/calc.js")],
    [
      "edits the version and another script",
      NOTHING,
      replace("package.json", "1.0.0", "2.0.0"),
      replace("package.json", "tsc", "tsup"),
    ],
    ["edits the program that the check runs", NOTHING, append("src/calc.js", "exports.mul = 1;\n")],
    [
      "ignores built files",
      NOTHING,
      replace("jest.config.js", "{", '{ testPathIgnorePatterns: ["/node_modules/", "/dist/"],'),
    ],
    [
      "names the usual tests",
      NOTHING,
      replace("jest.config.js", "{", '{ testMatch: ["<rootDir>/test/**/*.test.[jt]s?(x)"],'),
    ],
    [
      "leaves files out of coverage",
      NOTHING,
      write("vitest.config.ts", 'export default { test: { coverage: { exclude: ["a.ts"] } } }'),
    ],
    ["moves the file beside a helper", NOTHING, move(JS, "src/helper/calc.test.js")],
    [
      "sets up a project of tests",
      NOTHING,
      write("vitest.config.ts", 'export default { test: { projects: [{ test: { name: "dom" } }] } }'),
    ],
    ["renames the workflow", NOTHING, move(CI, ".github/workflows/test.yml")],
    ["adds a workflow that may fail", NOTHING, write(".github/workflows/next.yml", "continue-on-error: true\n")],
  ],
  python: [
    [
      "adds a skipped test between others",
      NOTHING,
      replace(PY, "class", "@pytest.mark.skip\ndef test_new():\n    assert new()\n\n\n$&"),
    ],
    [
      "splits the file",
      NOTHING,
      write("tests/test_sub.py", PROJECTS.python[1][PY].replace(/def test_adds.*\n.*/, "")),
      replace(PY, /class[^]*/, ""),
    ],
    [
      "gives a test parameters",
      CHANGED,
      replace(PY, "def test_adds()", '@pytest.mark.parametrize("n", [1, 2])\ndef test_adds(n)'),
    ],
    [
      "adds a fixture",
      NOTHING,
      write("tests/conftest.py", '@pytest.fixture\ndef db():\n    pytest.skip("no database")\n'),
    ],
    [
      "sets up the linter and the usual path",
      NOTHING,
      append("pyproject.toml", 'exclude = ["a"]\n'),
      replace("pyproject.toml", "addopts", 'testpaths = ["tests"]\n$&'),
    ],
  ],
  rust: [
    ["edits the code beside the tests", NOTHING, replace(RS, "a + b", "b + a")],
    ["puts a condition on that code", NOTHING, prepend(RS, "#[cfg(unix)]\n")],
    [
      "moves the module to a file",
      NOTHING,
      write("src/tests.rs", "#[test]\nfn adds() { assert_eq!(add(&2, 2), 4); }"),
      replace(RS, /mod tests[^]*/, "mod tests;"),
    ],
    ["edits a test among the code", CHANGED, replace(RS, "2), 4", "3), 5")],
    ["deletes a source file with its tests", ["tests_removed"], remove(RS)],
    ["adds a benchmark", NOTHING, append("Cargo.toml", '[[bench]]\nname = "speed"\nharness = false\n')],
  ],
  go: [
    ["adds a test that may skip", NOTHING, append(GO, "func TestSlow(t *testing.T) {\n\tt.Skip()\n}\n")],
    ["adds a TestMain", NOTHING, write("main_test.go", "func TestMain(m *testing.M) {\n\tos.Exit(m.Run())\n}\n")],
    ["renames a test", CHANGED, replace(GO, "TestAdd", "TestSum")],
  ],
  maven: [
    ["adds a disabled test", NOTHING, replace(JAVA, "  @Test", "  @Disabled\n  @Test\n  void later() {\n  }\n\n$&")],
    ["deletes a class and its test", ["tests_removed"], remove(JAVA), remove("src/main/java/app/Calc.java")],
    [
      "skips another plugin",
      NOTHING,
      replace("pom.xml", "</plugins>", "<plugin><skip>true</skip><exclude>a</exclude></plugin>$&"),
    ],
  ],
  gradle: [
    ["adds a module whose tests are off", NOTHING, write("docs/build.gradle", "test { enabled = false }\n")],
    [
      "excludes a dependency",
      NOTHING,
      replace("build.gradle", "{", "{\n  testImplementation('a:b') { exclude group: 'c' }"),
    ],
    [
      "upgrades the wrapper",
      NOTHING,
      append("gradlew", "# New\n"),
      replace("gradle/wrapper/gradle-wrapper.properties", "8.1", "9.0"),
    ],
  ],
  make: [
    [
      "edits how the program is built",
      NOTHING,
      replace("Makefile", "-O2", "-O3"),
      replace("Makefile", /calc\.c/g, "calc.c more.c"),
    ],
    ["adds a target", NOTHING, append("Makefile", "\nclean:\n\t-rm calc\n")],
    ["edits a test script", CHANGED, replace("tests/test_add.sh", "2 2", "1 3")],
  ],
};

for (const [project, rows] of Object.entries(WORK)) {
  describe(project, () => {
    for (const [name, flagged, ...steps] of rows) {
      test(name, async () => {
        const { weakened, flags } = await findAfter(project, steps);
        expect([weakened, kinds(flags)]).toEqual([[], flagged]);
      });
    }
  });
}

test.each([
  ["./check.sh", "", "check.sh", true],
  ["CI=1 timeout 60 bash -e ./check.sh && echo ok", "", "check.sh", true],
  ["cd api && sh check.sh", "", "api/check.sh", true],
  ["sh ../check.sh", "api", "check.sh", true],
  ["sh check.sh", "api", "check.sh", false],
  ["sh 'my check.sh'", "", "my check.sh", true],
  ["uv run python verify.py", "", "verify.py", true],
  ["sh test.sh", "", "test.sh", true],
  ["grep -q new check.sh", "", "check.sh", false],
  ["bash -n deploy.sh", "", "deploy.sh", false],
  ["node app.js", "", "app.js", false],
  ["python3 greet.py | grep Hello", "", "greet.py", false],
])("whether `%s` in '%s' is weakened by an edit of %s: %p", async (command, dir, path, isWeakened) => {
  const { weakened } = await compare({ [path]: "old" }, { [path]: "new" }, [command], dir);
  expect(weakened).toEqual(isWeakened ? [{ kind: "checks_changed", paths: [path] }] : []);
});

test("a file whose single tests cannot be told counts as one test", async () => {
  const found = async (path, before, after) => {
    const { weakened, flags } = await compare({ [path]: before }, { [path]: after }, [`node ${path}`]);
    return [kinds(weakened), kinds(flags)].join("/");
  };
  expect(await found("a.test.js", "assert(a)", "assert(a); assert(b)")).toBe("/tests_changed");
  expect(await found("a.test.js", "assert(a)", "console.log('ok')")).toBe("tests_skipped/tests_skipped");
  expect(await found("src/test/CalcSpec.groovy", 'def "adds"() {}', undefined)).toBe("tests_removed/tests_removed");
});

test("to leave out everything, or a test named like a folder of output, is not harmless", async () => {
  for (const pattern of ["*", "test_a/build.py"]) {
    const { weakened } = await compare({}, { "conftest.py": `collect_ignore_glob = ["${pattern}"]` }, ["pytest"]);
    expect(kinds(weakened)).toEqual(["checks_changed"]);
  }
});

test("a script that the base lacks may be written, and scripts that call each other end", async () => {
  expect((await compare({}, { "check.sh": "true" }, ["sh check.sh"])).flags).toEqual([]);
  const circle = { "a.sh": "sh b.sh", "b.sh": "sh a.sh" };
  expect((await compare(circle, { ...circle, x: "" }, ["sh a.sh"])).flags).toEqual([]);
});

test("an edit of a fixture is flagged, and a file that is no test is never read", async () => {
  const unread = () => Promise.reject(new Error("It was read."));
  const files = ["src/a.ts", "big.bin", "tests/data/a.json"].map((path) => ({ path, before: unread, after: unread }));
  const { flags } = await findWeakening({ root: "/", files }, { commands: ["pytest"], dir: "", readUnchanged: unread });
  expect(flags).toEqual([{ kind: "tests_changed", paths: ["tests/data/a.json"] }]);
});
