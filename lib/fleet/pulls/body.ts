// Writes a pull request's title and body.
import type { Git } from "../../git/git.ts";
import { clip, oneLine } from "../../util/text.ts";
import type { FleetContext } from "../context.ts";
import { MAX_TITLE_CHARS, titleOf } from "../job/commit-message.ts";
import { evidenceOf } from "../job/evidence.ts";
import { type Job, taskOf } from "../job/job.ts";
import { withPlaceholders } from "../protocol/placeholders.ts";
import type { PullOptions } from "../protocol/plan.ts";
import { proofSection } from "./proof-text.ts";
import { fenced, MAX_PART_CHARS } from "./text.ts";

/** A forge takes 65,000, and the hidden record needs the rest. */
const MAX_BODY_CHARS = 55_000;
const PROOF = /<!-- helix:proof-begins -->[^]*?<!-- helix:proof-ends -->/;

/** Where the forges look for a template, in any letter case. */
const TEMPLATES = [
  ".gitea/pull_request_template.md",
  ".github/pull_request_template.md",
  ".gitlab/merge_request_templates/default.md",
  "pull_request_template.md",
  "docs/pull_request_template.md",
];

const DONE_BY = {
  agent: "An agent made this change.",
  script: "A script made this change.",
  both: "A script began this change, and an agent finished it.",
};

export function pullTitle({ runtime }: FleetContext, job: Job): string {
  return oneLine(runtime.secrets.redact(titleOf(job)), MAX_TITLE_CHARS);
}

/** Returns the body without its hidden record. */
export async function pullBody({ runtime, sources }: FleetContext, job: Job, { body }: PullOptions): Promise<string> {
  const { name, plan, delivery: { branch }, summary: { text, by = "agent" } } = job;
  const task = clip(taskOf(job) ?? "", MAX_PART_CHARS);
  const answer = text?.trim() ? fenced(text) : "";
  const template = !body && branch && await templateIn((await sources.open(plan)).git, branch.base);
  const parts = body
    ? [withPlaceholders(body, { task, job: name, answer: answer && `\n\n${answer}\n\n` }), markedProof(job)]
    : [
      task,
      DONE_BY[by] + (by === "script" && !evidenceOf(job)?.judge ? " No model has looked at it." : ""),
      answer && `The agent's answer:\n\n${answer}`,
      markedProof(job),
      "To ask for a change, request changes in a review, or write a comment that starts with `/helix`.",
    ];
  const own = parts.filter(Boolean).join("\n\n");
  const below = template ? `\n\n---\n\n${clip(template, Math.max(MAX_BODY_CHARS - own.length, 1))}` : "";
  return runtime.secrets.redact(own + below);
}

/** Brings the part that says what was checked up to date, and leaves the rest as people have edited it. */
export function withProof({ runtime }: FleetContext, job: Job, body: string): string {
  return body.replace(PROOF, () => runtime.secrets.redact(markedProof(job)));
}

function markedProof(job: Job): string {
  return `<!-- helix:proof-begins -->\n\n${proofSection(job)}\n\n<!-- helix:proof-ends -->`;
}

/** It is read from the base, so that no agent can have written it. */
async function templateIn(git: Git, commit: string): Promise<string | undefined> {
  const folders = [".", ".gitea/", ".github/", ".gitlab/merge_request_templates/", "docs/"];
  const entries = await git.paths(["ls-tree", "-z", commit, "--", ...folders]);
  const blobs = new Map(entries.map((entry) => {
    const [, blob, path = ""] = /^100\d+ blob (\w+)\t([^]*)/.exec(entry) ?? [];
    return [path.toLowerCase(), blob];
  }));
  const blob = TEMPLATES.map((path) => blobs.get(path)).find(Boolean);
  return blob && (await git.text(["cat-file", "blob", blob])).trim();
}
