import { expect, test } from "bun:test";
import { checkAllowed } from "../../lib/sandbox/allow-list.ts";
import { mayRun } from "../../lib/sandbox/command-parts.ts";
import { scenario, seeded } from "../support/world.ts";

const PATTERNS = [
  "git diff:*",
  "git log *",
  "ls*",
  "cat",
  "CI=1 npm test",
  'echo "a b"',
  "scripts/*",
  "make && make test",
];

function allows(script, patterns = PATTERNS) {
  try {
    checkAllowed(script, patterns);
    return true;
  } catch (error) {
    expect(error.message).toStartWith("Refused");
    return false;
  }
}

test.each([
  "git diff",
  "  git   diff\t--stat # touch x",
  "git diff HEAD~1 -- '*.ts' src/{a,b}/*.js",
  "git \\\n diff",
  "git diff && git log -1 | cat; (ls || ls -a)\n{ ls; } 2>&1",
  'git diff $(git log -1 --format=%H) `git log` "$BASE" ${BASE} <(ls)',
  "git diff 2>&1 >/dev/null </dev/null",
  "git log --grep='a; touch $(x) > y'",
  "git log --stdin <<'EOF'\n$(touch x)\nEOF",
  "CI=1 npm test",
  "echo 'a b'",
  "scripts/check.sh --all",
  "make && make test",
])("an allow list takes %j", (script) => expect(allows(script)).toBe(true));

test.each([
  ...[";", "&&", "||", "|", "|&", "&", "\n"].map((operator) => `git diff ${operator} touch x`),
  ...["$(touch x)", "`touch x`", '"a$(touch x)"', "<(touch x)", ">(touch x)", "{a,$(touch x)}", "[$(touch x)]"]
    .map((word) => `git diff ${word}`),
  ...["${a:-$(touch x)}", "${a@P}", "${!a}", "${a[b]}", "$((a))", "$[a]", "{$,}{a@P}", "${ ls; }"]
    .map((word) => `git diff ${word}`),
  ...["> x", ">> x", "2> x", "&> x", ">& x", ">| x", "<> x", "< .env", "> $OUT", "{fd}>/dev/null", "<<< $(touch x)"]
    .map((redirection) => `git diff ${redirection}`),
  "git diff <<EOF\n$(touch x)\nEOF",
  "(git diff) > x",
  "> x",
  "GIT_EXTERNAL_DIFF=touch git diff",
  "PATH=.; git diff",
  "ls=1 touch x",
  "CI=2 npm test",
  "CI=1 npm test -- --update",
  "git difftool",
  "git -c core.pager=touch diff",
  "git $VERB",
  "ls$EMPTY",
  '"git diff /x"',
  "./git diff",
  "env git diff",
  "sh -c 'git diff'",
  "cd sub && git diff",
  "scripts/../../bin/sh",
  "git() { ls; }; git diff",
  "for PATH in .; do ls; done",
  "[[ a -eq 1 ]]",
  "git diff 'open",
  "make",
])("an allow list refuses %j", (script) => expect(allows(script)).toBe(false));

scenario("bash runs nothing else, and writes nothing, for any script that an allow list takes", (w) => {
  const { pick, below } = seeded(process.env.HELIX_TEST_SEED ?? 1);
  const pieces = [
    ...[
      "ok",
      " ok ",
      " ",
      " ",
      "bad",
      " bad ",
      "\n",
      "\nbad\n",
      "\nE\n",
      "<<'E'",
      "$v",
      "v",
      "=",
      "1",
      "\\\n",
      "$(",
      "$'",
    ],
    ..."'\"`\\$#;&|(){},[]<>!*\r",
  ];
  const candidates = Array.from(
    { length: 6000 },
    () => Array.from({ length: 2 + below(7) }, () => pick(pieces)).join(""),
  );
  const taken = candidates.map((tail) => `ok ${tail}`).filter((script) => allows(script, ["ok *"]));
  expect(taken.length).toBeGreaterThan(300);
  const driver = `ok() { :; }; command_not_found_handle() { printf '%q\\n' "$script" >&9; }; v='$(bad)'
    for script; do (eval "$script"; wait) </dev/null &>/dev/null; done 9>&1; PATH=/bin:/usr/bin ls -A`;
  const { stdout } = Bun.spawnSync([Bun.which("bash"), "--norc", "-c", driver, "-", ...taken], {
    cwd: w.path("app"),
    env: { PATH: "/nowhere" },
  });
  expect(stdout.toString()).toBe("");
});

test.each([
  ["git *", "A=b git push", true],
  ["git *", "npm test && git push", true],
  ["rm *", "echo $(rm -r x)", true],
  ["rm *", "echo $(date)", false],
  ["git *", "$TOOL push", true],
  ["git push *", "echo $(date)", true],
  ["git push:*", "git status", false],
  ["git push:*", "sudo git push", true],
  ["rm *", "echo 'open", true],
])("a hook with if Bash(%s), for %j, runs: %p", (pattern, script, runs) => expect(mayRun(script, pattern)).toBe(runs));
