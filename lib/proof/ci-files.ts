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

/** A deleted file is compared with this many new ones, so that the cost stays in step with the change. */
const MAX_COMPARED = 50;

export async function weakenedCi(files: ChangedFile[]): Promise<string[]> {
  const edits = await readEdits(files, (path) => path.search(CI_FILE) >= 0 && !HOUSEKEEPING.test(path));
  const others = edits.filter(({ after }) => after).slice(0, MAX_COMPARED);
  const movedTo = (text: string): Edit | undefined => others.find(({ after = "" }) => isMostlyIn(text, after));
  return edits.filter(({ before, after }) => {
    if (!withoutComments(before).trim()) return false;
    const now = withoutComments(after ?? movedTo(before ?? "")?.after);
    return !now.trim() || countIgnores(now) > countIgnores(withoutComments(before));
  }).map(({ path }) => path);
}

function withoutComments(text = ""): string {
  return text.replace(/(^|\s)#.*/g, "$1");
}

function countIgnores(text: string): number {
  return text.match(IGNORES_FAILURE)?.length ?? 0;
}
