// Finds the CI files that a change deletes, or tells to ignore a failure.
import type { ChangedFile } from "../core/change.ts";
import { anyOf, isMostlyIn } from "./code.ts";
import { type Edit, readEdits } from "./edits.ts";

const CI_FILE = anyOf(
  /^\.(github|gitea|forgejo)\/workflows\/[^/]+\.ya?ml$/,
  /^\.(circleci|buildkite|woodpecker|gitlab\/ci)\/.+\.ya?ml$/,
  /^(\.(gitlab-ci|travis|drone|woodpecker|cirrus)|\.?appveyor|\.?azure-pipelines|bitbucket-pipelines)\.ya?ml$/,
  /(^|\/)Jenkinsfile$/,
);

/** Workflows that tend issues and releases, and check nothing. */
const HOUSEKEEPING = /\b(stale|label|lock|dependabot|renovate|greet|triage|release|publish|deploy)[^/]*$/i;

const IGNORES_FAILURE = anyOf(
  /\b(?:continue-on-error|continueOnError|allow_failures?|soft_fail)["']?:(?![ \t]*["']?false)/,
  /\b(?:if|condition): *(?:\$\{\{ *)?false\b|\bfailure: *ignore\b|\bcatchError\b/,
  /\b(?:\w*test\w*|check|verify|lint|tox|make|mvnw?|gradlew?)\b.{0,200}(?:\|\| *(?:true|:|exit 0|echo)|; *(?:true|exit 0))(?!\w)/,
);
const RUNS_TESTS = /(?:\brun:|^[ \t]*-|^[ \t]+(?=\S+ ))(?! *(?:name|uses):)[^:\n]{0,200}(?:test|check|verify|tox)/gm;
const TRIGGER = /(?:^on:.*|^[ \t]+(?:- )?)\b(?:push|pull_request|merge_group|workflow_call)/gm;
/** GitLab's pipeline passes without a job that waits to be started by hand. A new job may well be one. */
const MANUAL = /\bwhen: *manual\b/g;
const JOB = /\bscript:/g;

/** A deleted file is compared with this many new ones, so that the cost stays in step with the change. */
const MAX_COMPARED = 50;

export async function weakenedCi(files: ChangedFile[]): Promise<string[]> {
  const edits = (await readEdits(files, (path) => path.search(CI_FILE) >= 0)).filter((edit) => !isHousekeeping(edit));
  const others = edits.filter(({ after }) => after).slice(0, MAX_COMPARED);
  const movedTo = (text: string): Edit | undefined => others.find(({ after = "" }) => isMostlyIn(text, after));
  const isTestedAnew = edits.some(({ before, after }) => count(after, RUNS_TESTS) > count(before, RUNS_TESTS));
  return edits.filter(({ before, after }) => {
    if (!before || !count(before, /\S+/g)) return false;
    const now = after ?? movedTo(before)?.after;
    const rise = (pattern: RegExp): number => count(now, pattern) - count(before, pattern);
    const loses = (pattern: RegExp): boolean => rise(pattern) < 0 && !count(now, pattern);
    const losesTests = (loses(RUNS_TESTS) || loses(TRIGGER) && count(now, RUNS_TESTS) > 0) && !isTestedAnew;
    return !count(now, /\S+/g) || losesTests || rise(IGNORES_FAILURE) > 0 || rise(MANUAL) > Math.max(0, rise(JOB));
  }).map(({ path }) => path);
}

/** One that tests pull requests is a check, whatever else it does. */
function isHousekeeping({ path, before, after }: Edit): boolean {
  const text = before ?? after;
  return HOUSEKEEPING.test(path) && !(count(text, RUNS_TESTS) && count(text, /\bpull_request\b/g));
}

function count(source: string | undefined, pattern: RegExp): number {
  return source?.replace(/(^|\s)#.*/g, "$1").match(pattern)?.length ?? 0;
}
