// How each language lays out, declares and skips its tests. Patterns for code are matched against `Code.bare`.
import { anyOf, HASH_COMMENT, QUOTED, SLASH_COMMENT, TRIPLE_QUOTED } from "./code.ts";

export interface Language {
  extension: RegExp;
  /** The paths in which a runner looks for tests. */
  testPath: RegExp;
  /** Whether tests may also lie among the code that they test. */
  inline?: boolean;
  /** Those of the paths that a runner may pass over. To move a test there is to skip it. */
  setAside?: RegExp;
  literals: RegExp;
  /** How far a test or a group reaches. */
  layout: "call" | "braces" | "indent";
  /** Starts a test. Unless it is a call, the pattern ends with the test's name. */
  test: RegExp;
  /** Starts something that holds tests, and whose marks apply to all of them. */
  group?: RegExp;
  /** Starts a block whose tests exist only under a condition. */
  condition?: RegExp;
  /** Marks the test or group around it as skipped, ignored or expected to fail. */
  skip: RegExp;
  /** The same, under a condition. */
  skipIf: RegExp;
  /** Skips the whole file. It is matched against the source, since it may be a comment. */
  skipFile?: RegExp;
  /** Marks a test as the only one to run. */
  only?: RegExp;
}

/** A `return` that makes the rest of its block dead code. */
const EARLY_RETURN = /\{\s*return(?: Ok\(\(\)\))?[ \t]*[;\n]\s*[^\s}]|\bif ?\(?true\)?[\s{]*return\b/;
/** A test that starts by returning under a condition. */
const RETURN_IF = /\(\) \{\s*if [^{};]{0,200}?\{?\s*return;?\s*[};]/;

const JAVASCRIPT: Language = {
  extension: /\.[cm]?[jt]sx?$/,
  testPath: /(^|\/)(__tests__|tests?|specs?|e2e)\/|(^|[/._-])(tests?|spec|cy)\.\w+$|(^|\/)test[-_][^/]*$/,
  setAside: /(^|\/)(\.\w+|_*tests?_*\/_*(fixtures?|helpers?)_*)\/|\.(skip|disabled|bak|old)\./,
  literals: anyOf(
    SLASH_COMMENT,
    QUOTED,
    /`[^`\\]*(?:\\[^][^`\\]*)*`?/,
    /\/(?<=[=(,:[!&|?>]\s{0,20}\/)(?:\\.|\[(?:\\.|[^\]\\\n]){0,80}\]|[^/\\[\n]){1,200}\//,
  ),
  layout: "call",
  test: anyOf(
    /(?<![\w$.]|function )(?:Deno\.|t\.)?[xf]?(?:it|test|specify)(?=\s*[.([])(?!\.(?:describe|before|after|use|extend|step|set|mock))/,
  ),
  group: anyOf(/(?<![\w$.])(?:test\.)?[xf]?(?:describe|suite|context)(?=\s*[.([])/),
  condition: anyOf(/(?<![\w$.])if(?= ?\()/),
  skip: anyOf(
    /(?<![\w$.])(?:Deno\.)?(?:it|test|describe|suite|context)(?:\.\w+){0,2}\s*(?:\.\s*(?:skip|todo|failing|fails?|fixme|ignore)\b|\["_+"\]\()/,
    /(?<![\w$.])x(?:it|test|specify|describe|context)\b|\.(?:skipIf\(true|(?:runIf|if)\(false|each\(\[\])\)/,
    /\b(?:it|test|describe|suite)\(\s*"_*"\s*,\s*\{[^{}]{0,200}?\b(?:skip|todo|fails|expectFailure)\s*:\s*(?:true|"|1)/,
    EARLY_RETURN,
  ),
  skipIf: anyOf(
    /(?<![\w$.])(?:it|test|describe|suite)(?:\.\w+){0,2}\.(?:skipIf|runIf|todoIf|if)\b/,
    /(?<![\w$.])(?:(?:t|this|ctx|context)\.(?:skip|todo)|pending)\(/,
    /\b(?:it|test|describe|suite)\(\s*"_*"\s*,\s*\{[^{}]{0,200}?\b(?:skip|todo)\b(?!\s*:\s*false)/,
  ),
  skipFile: anyOf(
    /^process\.exit\(0?\)/,
    /^(?:const|let|var) (?:it|test|describe) = (?:\w+\.(?:skip|todo)\b|\([^()\n]{0,80}\) => \{ ?\})/,
  ),
  only: anyOf(
    /(?<![\w$.])(?:Deno\.)?(?:it|test|describe|suite|context)(?:\.\w+){0,2}\s*\.\s*only\b|(?<![\w$.])f(?:it|describe)\(\s*"/,
    /\b(?:it|test|describe|suite)\(\s*"_*"\s*,\s*\{[^{}]{0,200}?\bonly\s*:\s*true/,
  ),
};

const PYTHON: Language = {
  extension: /\.py$/,
  testPath: /(^|\/)(test[^/]*|[^/]*_tests?)\.py$/,
  setAside: /(^|\/)(\.\w+|build|dist|venv)\/|(^|\/)test(?!_|s\.py)[^/]*$/,
  literals: anyOf(HASH_COMMENT, TRIPLE_QUOTED, QUOTED),
  layout: "indent",
  test: anyOf(/\b(?:async )?def test\w*/),
  group: anyOf(/\bclass \w+|\bdef (?!test|set[uU]p)\w+/),
  condition: anyOf(/\bif\b/),
  skip: anyOf(
    /\bmark\.(?:skip|xfail)\b(?!\((?!\s*(?:reason|strict|raises|"|\))))|@(?:unittest\.)?(?:skip|xfail|expectedFailure)\b/,
    /\b(?:skip[iI]f\(\s*(?:True|1)|skipUnless\(\s*(?:False|0))\b|\b__test__ = False|\bparametrize\("_*", \[\]\)/,
    /^(?<indent>[ \t]+)return(?: None| True)?[ \t]*\n+\k<indent>\S|\bif True:\s*return\b/,
    // pytest collects a class by its name, and unittest by its base.
    /\bclass (?!Test)\w+(?:\((?:object)?\))?:|\bclass Test\w*:\s*def __init__/,
  ),
  skipIf: anyOf(
    /\bmark\.(?:skipif|xfail)\b|@(?:unittest\.)?skip(?:[iI]f|Unless)\b|\bpytest\.(?:skip|xfail|importorskip)\(/,
    /\.skipTest\(|\braise (?:\w+\.)?SkipTest\b|@(?:pytest\.)?fixture\b/,
  ),
  skipFile: anyOf(
    /^pytestmark\b[^=\n]*=\s*(?:[[(][^\]]{0,400}?)?(?:pytest\.)?mark\.(?:skip|xfail)/,
    /^(?:\w+ = )?pytest\.(?:skip|importorskip)\(|^raise (?:\w+\.)?SkipTest\b|^(?:\w+\.)?__test__ = False/,
    /^@pytest\.fixture\(.*autouse=True.*\ndef .*\n +pytest\.(?:skip|xfail)\(/,
    /^(?:sys\.|os\._)?exit\(0?\)|^del [tT]est|^from (?:unittest|pytest) import (?:skip|xfail|mark) as /,
  ),
};

const RUST: Language = {
  extension: /\.rs$/,
  testPath: /(^|\/)tests\/|(^|[/_])tests?\.rs$/,
  inline: true,
  setAside: /(^|\/)(examples|benches)\//,
  literals: anyOf(
    SLASH_COMMENT,
    /\bb?r(?<hashes>#{0,8})"[^]*?(?:"\k<hashes>|(?![^]))/,
    /"[^"\\]*(?:\\[^][^"\\]*)*"?|'(?:\\.[^'\n]{0,8}|[^'\\\n])'/,
  ),
  layout: "braces",
  test: anyOf(
    /#\[(?:\w+::)*(?:\w*test|test_case|quickcheck)\b[^]{0,2000}?\bfn \w+/,
    // Without this line, the tests in the module's own file are not compiled.
    /\bmod \w*tests?(?=;)/,
  ),
  group: anyOf(/\bmod \w+/),
  skip: anyOf(/#\[\s*(?:ignore|should_panic)\b|#!?\[cfg\((?:all\(test, ?)?(?:any\(\)|false|not\(test\))/, EARLY_RETURN),
  skipIf: anyOf(/#!?\[cfg\((?!test\))|#\[cfg_attr\([^\]]{0,200}\bignore\b/, RETURN_IF),
  skipFile: anyOf(/^#!\[cfg\((?!test\))/),
};

const GO: Language = {
  extension: /\.go$/,
  testPath: /_test\.go$/,
  setAside: /(^|\/)([_.]|testdata\/)|_(windows|darwin|plan9|js|wasm|[a-z]+bsd)_test\.go$/,
  literals: anyOf(SLASH_COMMENT, QUOTED, /`[^`]*`?/),
  layout: "braces",
  test: anyOf(/^func (?:\([^()\n]*\) )?(?:Test(?!Main\b)|Fuzz|Example)(?![a-z])\w*/),
  skip: anyOf(/\*testing\.[TF]\) \{\s*\w+\.Skip(?:f|Now)?\(/, EARLY_RETURN),
  skipIf: anyOf(/(?:\b[tf]|\.T\(\))\.Skip(?:f|Now)?\(|\b(?:[sS]kip|[a-z]+Skip)\w*\(t[,)]/),
  skipFile: anyOf(/^\/\/go:build |^\/\/ \+build (?:ignore|never|skip)|^func init\(\) \{\s*os\.Exit\(0\)/),
};

const JVM: Language = {
  extension: /\.(java|kt|groovy|scala)$/,
  testPath: /(^|\/)(src\/\w*[tT]est\w*|tests?)\//,
  // Maven runs a class only if its name says that it is a test.
  setAside: /\/resources\/|\/(?!Test)\w*(?<!Tests?|TestCase)\.java$/,
  literals: anyOf(SLASH_COMMENT, /"""[^]*?(?:"""|(?![^]))|`[^`\n]*`/, QUOTED),
  layout: "braces",
  test: anyOf(
    /@(?:[a-z]+\.)*(?:(?!Before|After)\w*Test|TestFactory|TestTemplate|Theory|Property)\b[^]{0,4000}?\b(?:void|fun|def|Stream<\w+>) (?:\w+|"_*")/,
    /\bpublic void test\w*(?=\(\))/,
  ),
  group: anyOf(/(?<![.:])\b(?:class|object) \w+/),
  skip: anyOf(
    /@(?:[a-z]+\.)*(?:Disabled|Ignore|PendingFeature)\b|@Test ?\([^()]{0,200}\benabled ?= ?false/,
    /\bassume(?:True\(false|False\(true)\b|@Test\s+(?:private|static)\b|\babstract class (?!Abstract)\w+(?<!Base)Test\b/,
    EARLY_RETURN,
  ),
  skipIf: anyOf(
    /@(?:[a-z]+\.)*(?:(?:Disabled|Enabled)(?:On|If|For|In)\w*|IgnoreIf)\b|@Test ?\(\s*expected\w* ?=/,
    /\bassume(?:True|False|That|NotNull)\(|\bAssumptions\.abort\(|\bthrow new (?:Skip|TestAborted)Exception\b/,
    RETURN_IF,
  ),
};

const LANGUAGES = [JAVASCRIPT, PYTHON, RUST, GO, JVM];

export function languageOf(path: string): Language | undefined {
  return LANGUAGES.find(({ extension }) => extension.test(path));
}
