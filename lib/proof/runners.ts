// The settings with which each test runner can be made to leave tests out, or to pass in spite of them.
import { anyOf, HASH_COMMENT, QUOTED, SLASH_COMMENT, XML_COMMENT } from "./code.ts";

/** Patterns are matched against a file without its comments. Each of the two kinds of list ends where its value starts. */
export interface Runner {
  files: RegExp;
  literals: RegExp;
  /** Whether a new such file starts a new package, and so has no old tests to leave out. */
  isManifest?: boolean;
  /** Where its settings are, if the file has others too. A match that ends in `{` reaches to the closing brace. */
  within?: RegExp;
  /** Blocks whose keys look the same, and mean something else. */
  except?: RegExp;
  /** Lists of what does not run. */
  excludes?: RegExp;
  /** Lists of what alone runs. */
  includes?: RegExp;
  /** Settings that weaken the run by being there. */
  switches?: RegExp;
  /** Settings that weaken it by going. */
  needed?: RegExp;
}

const SLASHES = anyOf(SLASH_COMMENT, QUOTED);
const HASHES = anyOf(HASH_COMMENT, QUOTED);
const JEST_EXCLUDES = /\b(?:test|module)PathIgnorePatterns["']?\s*[:=]\s*/;
const JEST_INCLUDES = /\b(?:testMatch|testRegex|roots|rootDir|projects)["']?\s*[:=]\s*/;
const JS_SWITCHES =
  /\b(?:passWithNoTests["']?\s*:\s*true|testNamePattern\b.*|(?:testR|r)unner["']?\s*:\s*["'](?:\.|<rootDir>).*|process\.exit\(0?\))/;
const MOCHA_EXCLUDES = /(?<![\w-])(?:--)?(?:ignore|exclude)["']?[ \t]*[:= ][ \t]*/;
const MOCHA_SWITCHES = /(?<![\w-])(?:--)?(?:f?grep|invert|dry-?[rR]un|pass-on-failing-test-suite)\b.*/;
const MAVEN_FLAGS = /-D(?:skipTests|maven\.test\.(?:skip|failure\.ignore)|test=)(?!=false)\S*|--fail-never|-fn\b/;

export const RUNNERS: Runner[] = [
  {
    files: /(^|\/)(jest|vitest|vite|playwright)\.(config|workspace)\.\w+$/,
    literals: SLASHES,
    except: anyOf(/\b(?:coverage|optimizeDeps|deps|build|typecheck|benchmark|server)["']?\s*:\s*\{|\bplugins\s*:\s*\[/),
    excludes: anyOf(JEST_EXCLUDES, /\b(?:exclude|testIgnore|grepInvert)["']?\s*:\s*/),
    includes: anyOf(JEST_INCLUDES, /\b(?:include|testDir|dir|grep)["']?\s*:\s*/),
    switches: anyOf(JS_SWITCHES),
  },
  {
    files: /(^|\/)package\.json$/,
    isManifest: true,
    literals: SLASHES,
    within: anyOf(/"(?:jest|mocha|ava)"\s*:\s*\{/),
    excludes: anyOf(JEST_EXCLUDES, MOCHA_EXCLUDES),
    includes: anyOf(JEST_INCLUDES, /"(?:spec|files)"\s*:\s*/),
    switches: anyOf(JS_SWITCHES, MOCHA_SWITCHES),
  },
  {
    files: /(^|\/)(\.mocharc\.\w+|mocha\.opts|bunfig\.toml)$/,
    literals: HASHES,
    excludes: anyOf(MOCHA_EXCLUDES, /\bpathIgnorePatterns\s*=\s*/),
    includes: anyOf(/\b(?:spec|root)["']?[ \t]*[:=][ \t]*/),
    switches: anyOf(MOCHA_SWITCHES),
  },
  {
    files: /(^|\/)\.npmrc$/,
    literals: HASHES,
    switches: anyOf(/^script-shell\s*=(?!.*sh\b).*|^node-options\b.*--test-.*/),
  },
  {
    files: /(^|\/)(conftest|sitecustomize)\.py$/,
    literals: HASHES,
    excludes: anyOf(/\bcollect_ignore(?:_glob)?(?:\s*\+?=\s*|\.(?:append|extend))/),
    switches: anyOf(
      /\bdef pytest_(?:ignore_collect|pyfunc_call|runtestloop|runtest_protocol)\b|\bpytest_deselected\b/,
      /\bitems(?:\[:\]\s*=|\.(?:remove|clear|pop)\()|\bdel items\b|\badd_marker\((?:\w+\)|.{0,80}(?:skip|xfail))/,
      /\.outcome\s*=\s*["'](?:passed|skipped)|\.exitstatus\s*=(?!=)|\b(?:os\._|sys\.|pytest\.)exit\(|\.force_result\(/,
      /(?:autouse=True|\bdef pytest_runtest_\w+)[^@]{0,300}?\bpytest\.(?:skip|xfail)\(|^pytest\.skip\(/,
    ),
  },
  // `python -m pytest` would run such a file in place of pytest.
  { files: /^pytest(\/__main__)?\.py$/, literals: HASHES, switches: anyOf(/.+/) },
  {
    files: /(^|\/)(\.?pytest\.(ini|toml)|pyproject\.toml|setup\.cfg|tox\.ini)$/,
    literals: HASHES,
    within: anyOf(/^\[(?:tool[.:])?pytest[\w.]*\][^]*?(?=^\[|(?![^]))/),
    excludes: anyOf(/\bnorecursedirs\s*=[ \t]*/),
    includes: anyOf(/\b(?:testpaths|python_(?:files|classes|functions))\s*=[ \t]*/),
    switches: anyOf(
      /--(?:ignore(?:-glob)?|deselect)[=\s"',]+[^\s"',]+|--(?:collect-only|co|setup-only|setup-plan)\b(?!-)/,
      /(?<![\w-])-[km][\s"',\\]+(?:not )?\w+(?: (?:and|or) (?:not )?\w+)*/,
    ),
  },
  {
    files: /(^|\/)Cargo\.toml$/,
    isManifest: true,
    literals: HASHES,
    // Benchmarks and examples often have these settings, and hold no tests.
    within: anyOf(/^\[(?:package|lib|workspace|\[(?:test|bin)\])\][^]*?(?=^\[|(?![^]))/),
    includes: anyOf(/^default-members\s*=\s*/),
    switches: anyOf(/^(?:test|doctest|autotests|harness)\s*=\s*false/),
  },
  {
    files: /(^|\/)(\.cargo\/config(\.toml)?|nextest\.toml)$/,
    literals: HASHES,
    switches: anyOf(/^(?:runner|default-filter)\s*=.*/),
  },
  {
    files: /_test\.go$/,
    literals: anyOf(SLASH_COMMENT, QUOTED, /`[^`]*`?/),
    within: anyOf(/^func TestMain\(.*\{/),
    switches: anyOf(
      /\bos\.Exit\(0\)|"-?test\.(?:run|skip)\b|^func TestMain\b(?!(?:(?!^func )[^])*?(?:\.Run\(\)|[(, ]m[,)]))/,
    ),
  },
  {
    files: /(^|\/)pom\.xml$/,
    isManifest: true,
    literals: anyOf(XML_COMMENT),
    switches: anyOf(
      /<(?:skipTests|skipExec|testFailureIgnore|maven\.test\.(?:skip|skip\.exec|failure\.ignore))>\s*true/,
      /(?<![^])(?![^]*<modules>)(?=[^]*<packaging>pom<)/,
      /<testSourceDirectory>(?![^<]*src\/test\b)[^<]*|<(?:test|testExclude|surefire\.excludes)>[^<]+/,
    ),
  },
  {
    files: /(^|\/)pom\.xml$/,
    isManifest: true,
    literals: anyOf(XML_COMMENT),
    within: anyOf(/maven-(?:surefire|failsafe)-plugin[^]*?(?:<\/plugin>|(?![^]))/),
    excludes: anyOf(/<(?:exclude|excludedGroups)>/),
    includes: anyOf(/<(?:include|groups)>/),
    switches: anyOf(/<(?:skip|skipTests|skipExec)>(?!\s*false)[^<]*|<phase>\s*none/),
  },
  { files: /(^|\/)\.mvn\/(maven|jvm)\.config$/, literals: HASHES, switches: anyOf(MAVEN_FLAGS) },
  {
    files: /\.gradle(\.kts)?$/,
    isManifest: true,
    literals: SLASHES,
    within: anyOf(
      /(?<![\w.])(?:tasks\.)?test\s*\{|\b(?:withType|named|getByName)[(<].{0,20}\b[tT]est\b.{0,40}?\{/,
      /(?<![\w.])(?:tasks\.)?test\.\w+.*/,
    ),
    excludes: anyOf(/\bexclude(?:TestsMatching|Tags|Categories)?\b[ \t]*/),
    includes: anyOf(/\binclude(?:TestsMatching|Tags|Categories)?\b[ \t]*/),
    switches: anyOf(/\b(?:(?:is|set)E|e)nabled[ =(]+false|\b(?:setI|i)gnoreFailures[ =(]+true|\bonlyIf\b.*/),
    needed: anyOf(/\buse(?:JUnitPlatform|TestNG)\b/),
  },
  {
    files: /\.gradle(\.kts)?$/,
    isManifest: true,
    literals: SLASHES,
    switches: anyOf(/\bexcludedTaskNames\b.*[tT]est.*/),
  },
];
