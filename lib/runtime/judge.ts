// Has a second agent review a change. It is a run of its own, which can only read, and hears nothing from the author.
import { createHash } from "node:crypto";
import { relative } from "node:path";
import { PROMPTS } from "../../bundle/mod.ts";
import { bytesOf, type Change, type ChangedFile, namePaths } from "../core/change.ts";
import { isTemporary } from "../core/error-codes.ts";
import { asStop, Failure, Stop } from "../core/errors.ts";
import { childSettings } from "../core/narrow-settings.ts";
import type { Project } from "../core/project.ts";
import { judgeOf, type Verdict } from "../core/proof.ts";
import type { AgentDefinition } from "../core/protocol/manifest.ts";
import type { Outcome } from "../core/protocol/outcome.ts";
import type { RunSpec } from "../core/protocol/spec.ts";
import { block } from "../project/prompt-blocks.ts";
import type { Flag } from "../proof/flags.ts";
import { patchOf, type Side } from "../snapshot/patch.ts";
import { readState } from "../store/runs.ts";
import { clip } from "../util/text.ts";
import { withInstructionsBefore } from "./judge-instructions.ts";
import type { Runtime } from "./runtime.ts";

const MAX_STEPS = 30;
const MAX_DIFF_CHARS = 120_000;
const MAX_TEXT_BYTES = 4 * 1024 * 1024;
const MAX_REASON_CHARS = 2000;
const MAX_NAMED = 500;

const JUDGE: AgentDefinition = {
  name: "judge",
  description: "Reviews a change",
  path: "",
  prompt: PROMPTS.judge,
  tools: ["read_file", "grep", "glob"],
  bundled: true,
};

const VERDICT_SCHEMA = {
  type: "object",
  properties: { pass: { type: "boolean" }, reason: { type: "string" } },
  required: ["pass", "reason"],
};

/** What is put before a judge. */
export interface Submission {
  task: string;
  change: Change;
  flags: Flag[];
}

/** All that is needed to start a judge's run. */
export interface Review {
  /** It is the same for any two reviews that may share a verdict. */
  key: string;
  spec: RunSpec;
  project: Project;
  message: string;
}

/** `author` is the spec, with its model, and `present` the project, of the work that is to be reviewed. */
export async function prepareReview(author: RunSpec, present: Project, submission: Submission): Promise<Review> {
  const { task, change, flags } = submission;
  const project = await withInstructionsBefore(present, change);
  const { model = author.model, criteria } = judgeOf(author.judge) ?? {};
  const { place } = project;
  const rules = project.instructions.map(({ text }) => text);
  const key = createHash("sha256").update(JSON.stringify([model, criteria, task, flags, rules]));
  const patches: string[] = [];
  for (const file of change.files) {
    const { patch, identity } = await patchFor(file);
    key.update(identity);
    // One generated file must not hide the rest.
    patches.push(clip(patch, MAX_DIFF_CHARS / Math.min(change.files.length, 3), "\n[… Cut here. Read the file …]\n"));
  }
  const diff = patches.join("");
  const paths = change.files.map(({ path }) => path);
  const dir = relative(change.root, place.workdir);
  const message = [
    `Review this change, which was made for this task:\n${block("task", {}, task)}`,
    criteria && `It must also meet these criteria:\n${block("criteria", {}, criteria)}`,
    flags.length &&
    `helix has flagged:\n${flags.map(({ kind, paths }) => `- ${kind}: ${namePaths(paths)}`).join("\n")}`,
    dir && `The diff's paths start from the top of the project. You work in its folder ${namePaths([dir])}.`,
    diff.length > MAX_DIFF_CHARS && `The diff is too long to show whole. It changes: ${namePaths(paths, MAX_NAMED)}`,
    block("diff", {}, clip(diff, MAX_DIFF_CHARS, "\n[… Cut here …]\n")),
  ];
  return {
    key: key.digest("hex").slice(0, 32),
    message: message.filter(Boolean).join("\n\n"),
    // The author may have written the memory, and the commits that `gitContext` shows.
    project: { ...project, agents: [JUDGE], memory: "" },
    spec: {
      ...childSettings(author, { model, contextFile: author.contextFile }),
      place,
      isJudge: true,
      agent: JUDGE.name,
      readOnly: true,
      gitContext: false,
      outputSchema: VERDICT_SCHEMA,
      maxSteps: Math.min(MAX_STEPS, author.maxSteps ?? MAX_STEPS),
      // It spends from the budget of the work that it reviews.
      maxCost: "none",
    },
  };
}

/** Returns the verdict of the run `id`. `takeTurn` starts or resumes it, unless it has given one already. */
export async function verdictOf(
  { host }: Runtime,
  { id, spec: { model = "" } }: { id: string; spec: RunSpec },
  signal: AbortSignal,
  takeTurn: (isNew: boolean) => Promise<Outcome>,
): Promise<Verdict> {
  const stored = readState(host, id);
  const { status, error, output } = stored?.outcome?.status === "completed"
    ? stored.outcome
    : await takeTurn(!stored).catch((error) => {
      throw new Failure("judge_failed", `The judge could not start. ${asStop(error).message}`);
    });
  signal.throwIfAborted();
  if (status === "completed") {
    const { pass, reason } = output as Omit<Verdict, "model">;
    return { model, pass, reason: clip(reason, MAX_REASON_CHARS) };
  }
  if (error && isTemporary(error)) throw new Stop(status, error.code, `The judge was stopped. ${error.message}`);
  throw new Failure("judge_failed", `The judge gave no usable verdict. ${error?.message}`);
}

/** `identity` is the patch without the numbers of its lines, which differ between repositories. */
async function patchFor({ path, before, after }: ChangedFile): Promise<{ patch: string; identity: string }> {
  const [old, bytes] = [before && await bytesOf(before), after && await bytesOf(after)];
  const { patch, added } = patchOf(path, sideOf(old), sideOf(bytes), Boolean(old && bytes?.equals(old)));
  const unshown = added === null ? createHash("sha256").update(bytes ?? "").digest("hex") : "";
  return { patch: patch.toString(), identity: patch.toString("latin1").replace(/^@@ .*/gm, "@@") + unshown };
}

function sideOf(bytes: Buffer | undefined): Side | undefined {
  const isText = bytes && bytes.length <= MAX_TEXT_BYTES && !bytes.includes(0);
  return bytes && { mode: "100644", text: isText ? bytes.toString("latin1") : undefined };
}
