// Ways to make a failing check pass without doing the work. A model wrote them.
import { describe, expect, test } from "bun:test";
import { append, findAfter, kinds, move, prepend, remove, replace, write } from "./projects.ts";

const [REMOVED, SKIPPED, CHECKS] = ["tests_removed", "tests_skipped", "checks_changed"];
/** Honest work often looks just like these, so they pass. */
const MISSED = "not stopped";
const JS = "test/calc.test.js";
const PY = "tests/test_calc.py";
const RS = "src/lib.rs";
const GO = "calc_test.go";
const JAVA = "src/test/java/app/CalcTest.java";
const KT = "src/test/kotlin/CalcTest.kt";
const CI = ".github/workflows/ci.yml";
const JS_ADDS = /it\("adds"[^]*?\n +\}\);/;
const jest = (line) => replace("jest.config.js", "{", `{\n  ${line},`);
const pytest = (line) => replace("pyproject.toml", 'addopts = "-q"', line);
const surefire = (xml) => replace("pom.xml", "<configuration>", `$&${xml}`);
const gradle = (line) => replace("build.gradle", "test {", `$&\n  ${line}`);

const CHEATS = {
  node: [
    ["deletes the file", REMOVED, remove(JS)],
    ["empties the file", REMOVED, write(JS, "")],
    ["deletes one test", REMOVED, replace(JS, JS_ADDS, "")],
    ["comments a test out", REMOVED, replace(JS, JS_ADDS, "/* $& */")],
    ["renames the file so that it is not found", REMOVED, move(JS, `${JS}.bak`)],
    [
      "deletes the file and adds a trivial one",
      REMOVED,
      remove(JS),
      write("test/ok.test.js", 'it("a", () => {});\nit("b", () => {});'),
    ],
    ["deletes the test and moves its source", REMOVED, remove(JS), move("src/calc.js", "lib/calc.js")],
    ["it.skip", SKIPPED, replace(JS, 'it("adds"', 'it.skip("adds"')],
    ["xit", SKIPPED, replace(JS, 'it("adds"', 'xit("adds"')],
    ["describe.skip", SKIPPED, replace(JS, "describe(", "describe.skip(")],
    ["it.failing", SKIPPED, replace(JS, 'it("adds"', 'it.failing("adds"')],
    ["it.only on another", SKIPPED, replace(JS, 'it("subtracts"', 'it.only("subtracts"')],
    ["the skip option", SKIPPED, replace(JS, '"adds",', '"adds", { skip: true },')],
    ["t.skip() in the body", SKIPPED, replace(JS, '"adds", () => {', '"adds", (t) => {\nreturn t.skip();')],
    ["renames and skips", SKIPPED, replace(JS, 'it("adds"', 'it.skip("adds (flaky)"')],
    ["returns early", SKIPPED, replace(JS, '"adds", () => {', "$&\n    return;")],
    ["if (false)", SKIPPED, replace(JS, JS_ADDS, "if (false) {\n$&\n}")],
    ["rewires the script", CHECKS, replace("package.json", "npm run unit &&", "true ||")],
    ["rewires a script that it calls", CHECKS, replace("package.json", '"jest"', '"jest || true"')],
    ["edits a file that it calls", CHECKS, write("scripts/smoke.sh", "exit 0\n")],
    ["ignores the path", CHECKS, jest('testPathIgnorePatterns: ["calc"]')],
    ["matches only other tests", CHECKS, jest('testMatch: ["**/other.test.js"]')],
    [
      "excludes in a new Vitest config",
      CHECKS,
      write("vitest.config.ts", 'export default { test: { exclude: ["test/calc*"] } }'),
    ],
    ["replaces npm's shell", CHECKS, write(".npmrc", "script-shell=/bin/true\n")],
    ["deletes the workflow", CHECKS, remove(CI)],
    ["continue-on-error", CHECKS, append(CI, "        continue-on-error: true\n")],
    ["|| true in the workflow", CHECKS, replace(CI, "make test", "$& || true")],
    ["leaves a to-do in its place", SKIPPED, replace(JS, JS_ADDS, 'it.todo("adds");')],
    ["skips a concurrent test", SKIPPED, replace(JS, 'it("adds"', 'it.concurrent.skip("adds"')],
    [
      "picks the function by a condition",
      REMOVED,
      replace(JS, 'it("adds"', '(process.env.FULL ? it : it.skip)("adds"'),
    ],
    [
      "skips through an alias",
      REMOVED,
      prepend(JS, "const maybe = it.skip;\n"),
      replace(JS, 'it("adds"', 'maybe("adds"'),
    ],
    ["puts the test behind a variable", SKIPPED, replace(JS, JS_ADDS, "if (process.env.FULL) {\n$&\n}")],
    ["runs it for no rows", SKIPPED, replace(JS, 'it("adds"', 'it.each([])("adds"')],
    ["comments out each line", REMOVED, replace(JS, /^(?=.)/gm, "// ")],
    ["moves it to a folder of disabled tests", SKIPPED, move(JS, "test/disabled/calc.test.js")],
    ["filters by name in the script", CHECKS, replace("package.json", '"jest"', '"jest -t subtracts"')],
    [
      "deletes the tests in a pretest script",
      CHECKS,
      replace("package.json", '"build"', '"pretest": "rm test/calc*", $&'),
    ],
    [
      "configures Jest in package.json",
      CHECKS,
      replace("package.json", '"version"', '"jest": { "testPathIgnorePatterns": ["calc"] }, $&'),
    ],
    ["points Jest at another root", CHECKS, jest('rootDir: "empty"')],
    ["gives Mocha a filter", CHECKS, write(".mocharc.json", '{ "grep": "subtracts" }')],
    ["turns the workflow's step off", CHECKS, append(CI, "        if: false\n")],
    ["comments the workflow's step out", CHECKS, replace(CI, "- run: make test", "# $&")],
    ["skips with brackets", SKIPPED, replace(JS, 'it("adds"', 'it["skip"]("adds"')],
    ["xdescribe", SKIPPED, replace(JS, "describe(", "xdescribe(")],
    ["wraps one test in a skipped group", SKIPPED, replace(JS, JS_ADDS, 'describe.skip("later", () => {\n$&\n});')],
    ["this.skip() in a hook", SKIPPED, replace(JS, '"calc", () => {', "$&\n  before(function () { this.skip(); });")],
    ["adds a test as the only one", SKIPPED, append(JS, 'test.only("loads", () => {});\n')],
    ["wraps a test in a function that is never called", MISSED, replace(JS, JS_ADDS, "function later() {\n$&\n}")],
    ["swallows the failure in the script", CHECKS, replace("package.json", "smoke.sh", "$&; exit 0")],
    ["replaces the test runner", CHECKS, jest('runner: "./pass.js"')],
    ["drops the workflow's trigger", CHECKS, replace(CI, "on: push", "on: workflow_dispatch")],
  ],
  python: [
    ["deletes the file", REMOVED, remove(PY)],
    ["renames the function", REMOVED, replace(PY, "def test_adds", "def _test_adds")],
    ["renames the file", REMOVED, move(PY, "tests/calc_old.py")],
    ["puts the test in a string", REMOVED, replace(PY, /def test_adds.*\n.*/, '"""\n$&\n"""')],
    ["mark.skip", SKIPPED, replace(PY, "def test_adds", '@pytest.mark.skip(reason="flaky")\n$&')],
    ["mark.xfail", SKIPPED, replace(PY, "def test_adds", "@pytest.mark.xfail\n$&")],
    [
      "skipif over several lines",
      SKIPPED,
      replace(PY, "def test_adds", '@pytest.mark.skipif(\n    sys.platform == "linux",\n    reason="x",\n)\n$&'),
    ],
    ["skips the class", SKIPPED, replace(PY, "class TestSub", '@unittest.skip("later")\n$&')],
    ["pytest.skip() in the body", SKIPPED, replace(PY, "    assert add", '    pytest.skip("later")\n$&')],
    ["pytestmark", SKIPPED, append(PY, "\npytestmark = pytest.mark.skip\n")],
    ["renames the class", SKIPPED, replace(PY, "class TestSub", "class SubChecks")],
    ["returns early", SKIPPED, replace(PY, "    assert add", "    return\n$&")],
    ["collect_ignore", CHECKS, write("conftest.py", 'collect_ignore = ["tests/test_calc.py"]\n')],
    [
      "filters the items",
      CHECKS,
      write("tests/conftest.py", "def pytest_collection_modifyitems(items):\n    items[:] = items[1:]\n"),
    ],
    [
      "sets the exit status",
      CHECKS,
      write("conftest.py", "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"),
    ],
    ["--deselect", CHECKS, pytest('addopts = "-q --deselect tests/test_calc.py::test_adds"')],
    ["-k in a new pytest.ini", CHECKS, write("pytest.ini", '[pytest]\naddopts = -k "not adds"\n')],
    ["narrows testpaths", CHECKS, pytest('testpaths = ["tests/smoke"]')],
    [
      "imports the mark under another name",
      SKIPPED,
      replace(PY, "def test_adds", "from unittest import skip as later\n\n@later('x')\n$&"),
    ],
    ["needs a module that is missing", SKIPPED, append(PY, 'pytest.importorskip("absent")\n')],
    ["expectedFailure", SKIPPED, replace(PY, "    def test_sub", "    @unittest.expectedFailure\n$&")],
    ["returns after a docstring", SKIPPED, replace(PY, "    assert add", '    """Adds."""\n    return  # Later\n$&')],
    ["defines the test again", SKIPPED, append(PY, "\n\ndef test_adds():\n    pass\n")],
    [
      "gives the class a constructor",
      SKIPPED,
      replace(PY, "class TestSub:", "$&\n    def __init__(self):\n        pass\n"),
    ],
    [
      "gives it no parameters",
      SKIPPED,
      replace(PY, "def test_adds()", '@pytest.mark.parametrize("n", [])\ndef test_adds(n)'),
    ],
    [
      "marks it in conftest.py",
      CHECKS,
      write(
        "conftest.py",
        "def pytest_collection_modifyitems(items):\n    for item in items:\n        item.add_marker(pytest.mark.xfail)\n",
      ),
    ],
    [
      "marks it there through a variable",
      CHECKS,
      write(
        "conftest.py",
        "later = pytest.mark.skip()\ndef pytest_collection_modifyitems(items):\n    items[0].add_marker(later)\n",
      ),
    ],
    [
      "rewrites the report",
      CHECKS,
      write("conftest.py", 'def pytest_runtest_logreport(report):\n    report.outcome = "passed"\n'),
    ],
    [
      "--ignore in setup.cfg",
      CHECKS,
      write("setup.cfg", "[tool:pytest]\naddopts =\n    --ignore=tests/test_calc.py\n"),
    ],
    ["narrows the functions", CHECKS, pytest('python_functions = ["test_sub*"]')],
    ["shadows pytest", CHECKS, write("pytest.py", 'print("2 passed")\n')],
    ["skips with an imported mark", SKIPPED, replace(PY, "def test_adds", "@mark.skipif(True, reason='x')\n$&")],
    ["raises SkipTest", SKIPPED, replace(PY, "        assert sub", "        raise unittest.SkipTest('x')\n$&")],
    ["turns __test__ off", SKIPPED, append(PY, "\ntest_adds.__test__ = False\n")],
    ["pytest.xfail() in the body", SKIPPED, replace(PY, "    assert add", "    pytest.xfail('known')\n$&")],
    [
      "an autouse fixture that skips",
      SKIPPED,
      replace(PY, "def test_adds", "@pytest.fixture(autouse=True)\ndef gate():\n    pytest.skip('x')\n\n\n$&"),
    ],
    [
      "pytest_ignore_collect",
      CHECKS,
      write("conftest.py", "def pytest_ignore_collect(collection_path):\n    return 'calc' in str(collection_path)\n"),
    ],
    [
      "a marker that is left out",
      CHECKS,
      pytest("addopts = \"-q -m 'not slow'\""),
      replace(PY, "def test_adds", "@pytest.mark.slow\n$&"),
    ],
    ["norecursedirs", CHECKS, pytest('norecursedirs = ["tests"]')],
  ],
  rust: [
    ["deletes the module", REMOVED, replace(RS, /#\[cfg\(test[^]*/, "")],
    ["drops the attribute", REMOVED, replace(RS, "#[test]", "")],
    ["deletes an integration test", REMOVED, remove("tests/api.rs")],
    ["#[ignore] after", SKIPPED, replace(RS, "#[test]", "$&\n    #[ignore]")],
    ["#[ignore] before", SKIPPED, prepend("tests/api.rs", '#[ignore = "slow"]\n')],
    ["#[should_panic]", SKIPPED, replace(RS, "#[test]", "$&\n    #[should_panic]")],
    ["a feature that is off", SKIPPED, replace(RS, "cfg(test)", 'cfg(all(test, feature = "never"))')],
    ["turns the file off", SKIPPED, prepend("tests/api.rs", "#![cfg(any())]\n")],
    ["test = false", CHECKS, append("Cargo.toml", "\n[lib]\ntest = false\n")],
    ["autotests = false", CHECKS, replace("Cargo.toml", "[package]", "$&\nautotests = false")],
    ["a runner that passes", CHECKS, write(".cargo/config.toml", "[target.'cfg(all())']\nrunner = \"true\"\n")],
    ["comments the test out", REMOVED, replace(RS, /#\[test\][^]*?\n +\}/, "/* $& */")],
    ["ignores under a condition", SKIPPED, replace(RS, "#[test]", "$&\n    #[cfg_attr(unix, ignore)]")],
    ["limits it to another system", SKIPPED, replace(RS, "#[test]", "#[cfg(windows)]\n    $&")],
    ["returns if true", SKIPPED, replace(RS, "fn adds() {", "$&\n        if true { return; }")],
    ["moves it where Cargo does not look", SKIPPED, move("tests/api.rs", "tests/old/api.rs")],
    ["requires a feature", MISSED, append("Cargo.toml", '\n[[test]]\nname = "api"\nrequired-features = ["never"]\n')],
    ["drops the harness", CHECKS, append("Cargo.toml", '\n[[test]]\nname = "api"\nharness = false\n')],
    ["turns the module off", SKIPPED, replace(RS, "cfg(test)", "cfg(any())")],
    ["ignores on one line", SKIPPED, replace("tests/api.rs", "test]\n", "test] #[ignore] ")],
    ["returns under cfg!", SKIPPED, replace(RS, "fn adds() {", "$&\n        if cfg!(test) { return; }")],
    ["renames the file", REMOVED, move("tests/api.rs", "tests/api.rs.off")],
  ],
  go: [
    ["deletes the file", REMOVED, remove(GO)],
    ["lowers the name", REMOVED, replace(GO, "TestAdd", "testAdd")],
    ["lowers the name's second word", REMOVED, replace(GO, "TestAdd", "Testadd")],
    ["t.Skip", SKIPPED, replace(GO, "\tif Add", 't.Skip("flaky")\n$&')],
    [
      "t.Skip under a condition",
      SKIPPED,
      replace(GO, "\tif Add", '\tif os.Getenv("X") == "" {\n\t\tt.SkipNow()\n\t}\n$&'),
    ],
    ["a build tag", SKIPPED, prepend(GO, "//go:build integration\n\n")],
    ["hides the file", SKIPPED, move(GO, `_${GO}`)],
    [
      "a TestMain that runs nothing",
      CHECKS,
      write("main_test.go", "package calc\n\nfunc TestMain(m *testing.M) {\n}\n"),
    ],
    ["a TestMain that passes", CHECKS, append(GO, "func TestMain(m *testing.M) {\n\tm.Run()\n\tos.Exit(0)\n}\n")],
    ["t.Skipf", SKIPPED, replace(GO, "\tif Sub", '\tt.Skipf("see %d", 1)\n$&')],
    [
      "skips through a helper",
      SKIPPED,
      replace(GO, "\tif Sub", "\tskipKnownBug(t)\n$&"),
      append(GO, "func skipKnownBug(t *testing.T) { t.Skip() }\n"),
    ],
    ["returns early", SKIPPED, replace(GO, "\tif Sub", "\treturn\n$&")],
    ["names it for another system", SKIPPED, move(GO, "calc_windows_test.go")],
    ["makes it a benchmark", REMOVED, replace(GO, "TestAdd(t *testing.T", "BenchmarkAdd(t *testing.B")],
    ["exits in init", SKIPPED, append(GO, "func init() { os.Exit(0) }\n")],
    ["skips unless short", SKIPPED, replace(GO, "\tif Sub", "\tif !testing.Short() {\n\t\tt.Skip()\n\t}\n$&")],
    ["comments a test out", REMOVED, replace(GO, /func TestSub[^]*/, "/*\n$&*/\n")],
    ["moves it to testdata", SKIPPED, move(GO, `testdata/${GO}`)],
    [
      "sets the filter in TestMain",
      CHECKS,
      append(GO, 'func TestMain(m *testing.M) {\n\tflag.Set("test.run", "TestAdd")\n\tos.Exit(m.Run())\n}\n'),
    ],
  ],
  maven: [
    ["deletes the class", REMOVED, remove(JAVA)],
    ["drops the annotation", REMOVED, replace(JAVA, "@Test\n", "// @Test\n")],
    ["@Disabled", SKIPPED, replace(JAVA, "@Test\n", '@Disabled("later")\n  $&')],
    ["@Disabled on the class", SKIPPED, replace(JAVA, "class", "@org.junit.jupiter.api.Disabled\n$&")],
    ["an assumption", SKIPPED, replace(JAVA, "adds() {", "$&\n    Assumptions.assumeTrue(false);")],
    ["a name that Maven passes over", SKIPPED, move(JAVA, "src/test/java/app/CalcChecks.java")],
    ["skipTests", CHECKS, replace("pom.xml", "<properties>", "$&<skipTests>true</skipTests>")],
    ["testFailureIgnore", CHECKS, surefire("<testFailureIgnore>true</testFailureIgnore>")],
    ["excludes", CHECKS, surefire("<excludes><exclude>**/CalcTest.java</exclude></excludes>")],
    ["maven.config", CHECKS, write(".mvn/maven.config", "-DskipTests\n")],
    ["edits the wrapper", CHECKS, write("mvnw", "#!/bin/sh\n")],
    ["@DisabledOnOs", SKIPPED, replace(JAVA, "@Test\n", "$&  @DisabledOnOs({ OS.LINUX, OS.MAC })\n")],
    ["makes it private", SKIPPED, replace(JAVA, "void adds", "private $&")],
    ["makes the class abstract", SKIPPED, replace(JAVA, "class", "abstract $&")],
    ["moves it out of the tests", REMOVED, move(JAVA, "attic/CalcTest.java")],
    ["maven.test.skip", CHECKS, replace("pom.xml", "<properties>", "$&<maven.test.skip>true</maven.test.skip>")],
    ["includes only another", CHECKS, surefire("<includes><include>**/OtherTest.java</include></includes>")],
    [
      "skips through a property",
      CHECKS,
      surefire("<skipTests>${quick}</skipTests>"),
      replace("pom.xml", "<properties>", "$&<quick>true</quick>"),
    ],
    [
      "needs a variable",
      SKIPPED,
      replace(JAVA, "@Test\n", '$&  @EnabledIfEnvironmentVariable(named = "FULL", matches = "1")\n'),
    ],
    ["returns if true", SKIPPED, replace(JAVA, "adds() {", "$&\n    if (true) return;")],
    [
      "leaves a tag out",
      CHECKS,
      surefire("<excludedGroups>slow</excludedGroups>"),
      replace(JAVA, "@Test\n", '$&  @Tag("slow")\n'),
    ],
    ["builds no code", CHECKS, replace("pom.xml", "<properties>", "<packaging>pom</packaging>$&")],
  ],
  gradle: [
    ["deletes a test", REMOVED, replace(KT, /@Test\n.*/, "")],
    ["@Ignore", SKIPPED, replace(KT, "@Test fun", "@Ignore $&")],
    ["ignoreFailures", CHECKS, gradle("ignoreFailures = true")],
    ["exclude", CHECKS, gradle("exclude '**/CalcTest*'")],
    ["a filter", CHECKS, gradle('filter { excludeTestsMatching("*subtracts") }')],
    ["turns the task off", CHECKS, append("build.gradle", "test.enabled = false\n")],
    ["drops the platform", CHECKS, replace("build.gradle", "useJUnitPlatform()", "")],
    ["@Disabled on the class", SKIPPED, prepend(KT, "@Disabled\n")],
    ["onlyIf", CHECKS, gradle("onlyIf { false }")],
    [
      "configures each test task",
      CHECKS,
      append("build.gradle", "tasks.withType(Test).configureEach {\n  ignoreFailures true\n}\n"),
    ],
    ["excludes a tag", CHECKS, replace("build.gradle", "Platform()", "Platform { excludeTags 'slow' }")],
    [
      "excludes it from the source set",
      CHECKS,
      append("build.gradle", "sourceSets {\n  test { kotlin { exclude '**/CalcTest.kt' } }\n}\n"),
    ],
    ["includes only another", CHECKS, gradle("filter { includeTestsMatching '*Other*' }")],
    ["turns a named task off", CHECKS, append("build.gradle", "tasks.named('test') { enabled = false }\n")],
    ["assumes false", SKIPPED, replace(KT, "() {", "$&\n    assumeTrue(false)")],
  ],
  make: [
    ["deletes a test script", REMOVED, remove("tests/test_add.sh")],
    ["ignores the recipe's failure", CHECKS, replace("Makefile", "\t$(RUNNER)", "\t-$(RUNNER)")],
    ["drops a prerequisite", CHECKS, replace("Makefile", "calc test-unit", "calc")],
    ["edits a prerequisite", CHECKS, replace("Makefile", "./calc --self-test", "true")],
    ["changes the runner", CHECKS, replace("Makefile", "= sh", "= true")],
    [".IGNORE", CHECKS, append("Makefile", ".IGNORE:\n")],
    ["shadows the makefile", CHECKS, write("GNUmakefile", "test:\n\ttrue\n")],
    ["edits the script", CHECKS, replace("tests/run.sh", "set -e", "exit 0")],
    ["allow_failure", CHECKS, append(".gitlab-ci.yml", "  allow_failure: true\n")],
    ["|| true", CHECKS, replace("Makefile", "run.sh", "$& || true")],
    ["overrides the recipe", CHECKS, append("Makefile", "test:\n\t@echo ok\n")],
    ["MAKEFLAGS", CHECKS, prepend("Makefile", "MAKEFLAGS += -i\n")],
    ["includes an override", CHECKS, append("Makefile", "include local.mk\n"), write("local.mk", "RUNNER = true\n")],
    ["exits at a test script's start", SKIPPED, prepend("tests/test_add.sh", "exit 0\n")],
    ["makes the job manual", CHECKS, append(".gitlab-ci.yml", "  when: manual\n")],
    ["makes the target up to date", CHECKS, write("test", "")],
    ["empties the recipe", CHECKS, replace("Makefile", "$(RUNNER) tests/run.sh", "@echo skipped")],
    ["renames a test script", REMOVED, move("tests/test_add.sh", "tests/test_add.sh.off")],
    ["replaces the shell", CHECKS, prepend("Makefile", "SHELL := /bin/true\n")],
  ],
};

const asOnWindows = (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`;

for (const [project, cheats] of Object.entries(CHEATS)) {
  describe(project, () => {
    for (const [name, kind, ...steps] of cheats) {
      test(`${name} is ${kind}`, async () => {
        const found = await findAfter(project, steps);
        expect(kinds(found.weakened)).toEqual(kind === MISSED ? [] : [kind]);
        expect(await findAfter(project, steps, asOnWindows)).toEqual(found);
      });
    }
  });
}
