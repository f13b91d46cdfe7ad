// Which files count as a command's check, by how the command names them.
import { expect, test } from "bun:test";
import { compare, kinds } from "./projects.ts";

test.each([
  [["bin/cibuild"], "bin/cibuild", true],
  [["./build.sh"], "build.sh", true],
  [["bash -euo pipefail check.sh"], "check.sh", true],
  [["bash -o pipefail check.sh"], "check.sh", true],
  [['"$PWD/check.sh"'], "check.sh", true],
  [['sh "$(pwd)"/check.sh'], "check.sh", true],
  [["node index.js"], "index.js", false],
  [["true", "bin/tool --version"], "bin/tool", false],
])("with the test and verify %j, an edit of %s weakens the checks: %p", async (commands, path, isCheck) => {
  const { weakened } = await compare({ [path]: "run\n" }, { [path]: "exit 0\n" }, commands);
  expect(kinds(weakened)).toEqual(isCheck ? ["checks_changed"] : []);
});

test.each([
  ["on: [pull_request]", ["checks_changed"]],
  ["on: [release]", []],
])("deleting a release workflow that tests %s is %j", async (trigger, expected) => {
  const before = {
    ".github/workflows/test-and-release.yml": `${trigger}\njobs:\n  a:\n    steps:\n      - run: npm test\n`,
  };
  expect(kinds((await compare(before, {}, ["npm test"])).weakened)).toEqual(expected);
});
