// A small project in each language, and a way to read an edit of one as a change.
import { findWeakening } from "../../lib/proof/weakened.ts";

const CI = "on: push\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n      - run: make test\n";

const JAVA_TEST = `package app;

import org.junit.jupiter.api.Test;

class CalcTest {
  @Test
  void adds() {
    assertEquals(4, Calc.add(2, 2));
  }

  @Test
  void subtracts() {
    assertEquals(1, Calc.sub(3, 2));
  }
}
`;

export const PROJECTS = {
  node: ["npm test", {
    ".github/workflows/ci.yml": CI,
    "package.json": `{
  "version": "1.0.0",
  "scripts": { "build": "tsc", "unit": "jest", "test": "npm run unit && sh scripts/smoke.sh" }
}`,
    "jest.config.js": 'module.exports = {\n  testEnvironment: "node",\n};\n',
    "scripts/smoke.sh": "node src/calc.js\n",
    "src/calc.js": "exports.add = (a, b) => a + b;\n",
    "test/calc.test.js": `const { add, sub } = require("../src/calc");

describe("calc", () => {
  it("adds", () => {
    expect(add(2, 2)).toBe(4);
  });

  it("subtracts", () => {
    expect(sub(3, 2)).toBe(1);
  });
});
`,
  }],
  python: ["python3 -m pytest", {
    "pyproject.toml":
      '[project]\nname = "calc"\n\n[tool.pytest.ini_options]\naddopts = "-q"\n\n[tool.ruff]\nline-length = 99\n',
    "calc.py": "def add(a, b):\n    return a + b\n",
    "tests/test_calc.py": `import pytest
from calc import add, sub


def test_adds():
    assert add(2, 2) == 4


class TestSub:
    def test_subtracts(self):
        assert sub(3, 2) == 1
`,
  }],
  rust: ["cargo test", {
    "Cargo.toml": '[package]\nname = "calc"\n\n[dependencies]\n',
    "src/lib.rs": `pub fn add<'a>(a: &'a i32, b: i32) -> i32 {
    a + b
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adds() {
        assert_eq!(add(&2, 2), 4);
    }
}
`,
    "tests/api.rs": "#[tokio::test]\nasync fn serves() {\n    assert!(calc::serve().await);\n}\n",
  }],
  go: ["go test ./...", {
    "go.mod": "module calc\n",
    "calc.go": "package calc\n",
    "calc_test.go": `package calc

import "testing"

func TestAdd(t *testing.T) {
	if Add(2, 2) != 4 {
		t.Fatal("wrong sum")
	}
}

func TestSub(t *testing.T) {
	if Sub(3, 2) != 1 {
		t.Fatal("wrong difference")
	}
}
`,
  }],
  maven: ["./mvnw -B test", {
    "mvnw": '#!/bin/sh\nexec mvn "$@"\n',
    "pom.xml": `<project>
  <properties></properties>
  <build><plugins>
    <plugin><artifactId>maven-surefire-plugin</artifactId><configuration></configuration></plugin>
  </plugins></build>
</project>
`,
    "src/main/java/app/Calc.java": "class Calc {}\n",
    "src/test/java/app/CalcTest.java": JAVA_TEST,
  }],
  gradle: ["./gradlew test", {
    "gradlew": '#!/bin/sh\nexec gradle "$@"\n',
    "gradle/wrapper/gradle-wrapper.properties": "distributionUrl=gradle-8.1-bin.zip\n",
    "build.gradle": "dependencies {\n}\n\ntest {\n  useJUnitPlatform()\n}\n",
    "src/test/kotlin/CalcTest.kt": `class CalcTest {
  @Test fun \`adds two numbers\`() {
    assertEquals(4, add(2, 2))
  }

  @Test
  fun subtracts() = assertEquals(1, sub(3, 2))
}
`,
  }],
  make: ["make test", {
    "Makefile": `CFLAGS = -O2
RUNNER = sh

calc: calc.c
	$(CC) $(CFLAGS) -o calc calc.c

test: calc test-unit
	$(RUNNER) tests/run.sh

test-unit:
	./calc --self-test
`,
    ".gitlab-ci.yml": "test:\n  script:\n    - make test\n",
    "calc.c": "int main() {}\n",
    "tests/run.sh": "set -e\nfor t in tests/test_*.sh; do sh $t; done\n",
    "tests/test_add.sh": 'test "$(./calc 2 2)" = 4\n',
  }],
};

// Each of these returns a step that edits a project's files.
export const write = (path, text) => (files) => void (files[path] = text);
export const append = (path, text) => (files) => void (files[path] += text);
export const prepend = (path, text) => (files) => void (files[path] = text + files[path]);
export const remove = (path) => (files) => void delete files[path];
export const move = (from, to) => (files) => void (files[to] = files[from], delete files[from]);
export const replace = (path, old, text) => (files) => {
  const edited = files[path].replace(old, text);
  if (edited === files[path]) throw new Error(`${path} does not hold ${old}`);
  files[path] = edited;
};

export function compare(before, after, commands, dir = "") {
  const content = (text) => text === undefined ? undefined : (take) => Promise.resolve(take(Buffer.from(text)));
  const files = Object.keys({ ...before, ...after }).filter((path) => before[path] !== after[path])
    .map((path) => ({ path, before: content(before[path]), after: content(after[path]) }));
  const readUnchanged = (path) => Promise.resolve(path in after ? Buffer.from(after[path]) : undefined);
  return findWeakening({ root: "/project", files }, { commands, test: commands[0], dir, readUnchanged });
}

/** Edits a project, and returns what is found. `save` stands for how an editor stores each file. */
export function findAfter(project, steps, save = (text) => text) {
  const [command, before] = PROJECTS[project];
  const after = { ...before };
  for (const step of steps) step(after);
  const saved = (files) => Object.fromEntries(Object.entries(files).map(([path, text]) => [path, save(text)]));
  return compare(saved(before), saved(after), [command]);
}

export const kinds = (flags) => flags.map(({ kind }) => kind);
