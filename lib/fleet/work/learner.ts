// Has a model write a script from the diffs that agents made, and tries it on the same repositories.
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Stop } from "../../core/errors.ts";
import type { Judge } from "../../core/proof.ts";
import { withTimeout } from "../../core/timeout.ts";
import { DenyRules } from "../../sandbox/deny.ts";
import { readState } from "../../store/runs.ts";
import { removeFolder, writeFile } from "../../system/files.ts";
import { placeHeldTo } from "../../system/place.ts";
import { messageOf } from "../../util/errors.ts";
import { withoutChecks } from "../../core/fleet-keys.ts";
import { countMessages, type JobEnvironment, newRunId } from "./job-clone.ts";
import { type LocalResult, resultOfError, workJob } from "./job.ts";
import type { JobOrder, JobResult, LearnOrder, Order } from "./order.ts";
import { learnerRetry, learnerTask, listPaths } from "./prompts.ts";
import { stopOf, takeTurn } from "./turn.ts";

const MAX_TRIES = 3;
/** The ways in which a trial can fail that another script may mend. */
const SCRIPT_FAULTS = [
  "script_failed",
  "checks_weakened",
  "test_failed",
  "verify_failed",
  "judge_rejected",
  "judge_failed",
  "denied_change",
  "secret_in_change",
  "nested_repository",
  "timeout",
];

/** Carries out an order of either kind. It never throws: the result says how it went. */
export function carryOut(order: Order, environment: JobEnvironment, signal: AbortSignal): Promise<JobResult> {
  if (!("examples" in order)) return workJob(order, environment, signal);
  return learn(order, environment, signal).catch((error) => resultOfError(environment.runtime, error));
}

async function learn(order: LearnOrder, environment: JobEnvironment, signal: AbortSignal): Promise<JobResult> {
  const { fleet, needsPrice, settings } = order;
  const { runtime: { host }, folder } = environment;
  const workdir = join(folder, "work", "empty");
  mkdirSync(workdir, { recursive: true });
  const id = runIdIn(folder, order);
  // It sees no repository, and can only answer.
  const own = { noContext: true, tools: [], agent: undefined, skill: undefined, gitContext: undefined };
  const spec = { ...withoutChecks(settings), ...own, outputSchema: undefined, place: placeHeldTo(workdir), fleet };

  for (let message = readState(host, id) ? undefined : learnerTask(order);;) {
    environment.watcher.doing("thinking");
    const turn = { id, spec, needsPrice, message };
    const outcome = await withTimeout(
      signal,
      settings.timeoutMs,
      (s) => takeTurn(environment, turn, s),
    );
    const stop = stopOf(outcome);
    if (stop) return { ...stop, run: id };
    const script = scriptIn(outcome.text);
    const miss = await whyScriptFails(order, environment, script, signal);
    if (!miss) return { status: "done", run: id, text: script };
    if (countMessages(readState(host, id)!) >= MAX_TRIES) {
      return { status: "failed", run: id, error: { code: "script_failed", message: miss } };
    }
    message = learnerRetry(miss);
  }
}

/** The id is stored, so that a learner that was killed goes on with its conversation. */
function runIdIn(folder: string, order: LearnOrder): string {
  const path = join(folder, `run-${order.roundNumber}`);
  if (!existsSync(path)) writeFile(path, newRunId(order));
  return readFileSync(path, "utf8");
}

/** Returns the longest fenced block of an answer or, if it has none, all of it. */
function scriptIn(answer: string): string {
  const text = answer.replaceAll("\r\n", "\n");
  const blocks: string[] = [];
  // A script may begin with a comment, and hold a fence of its own in a here-document.
  if (/^\s*#!/.test(text)) return text.trim();
  Bun.markdown.render(text, {
    code: (code, meta) => {
      if (meta?.language || /^ {0,3}(```|~~~)/m.test(text)) blocks.push(code);
      return "";
    },
  });
  return (blocks.sort((a, b) => b.length - a.length)[0] ?? text).trim();
}

/** Tries a script on each example, and describes the first miss. */
async function whyScriptFails(
  { examples, settings }: LearnOrder,
  environment: JobEnvironment,
  script: string,
  signal: AbortSignal,
): Promise<string | undefined> {
  const { runtime: { host, config } } = environment;
  const folder = join(environment.folder, "work", "trial");
  // A model wrote it, so the rules that hold an agent's commands hold it too.
  const rules = new DenyRules([...config.permissions?.deny ?? [], ...settings.deny ?? []], [folder], host.userHome);
  const refusal = await rules.checkCommand(script, folder).then(() => undefined, messageOf);
  if (refusal) return refusal;

  for (const example of examples) {
    await removeFolder(folder);
    const miss = await whyUnlike(example, script, (trial) => workJob(trial, { ...environment, folder }, signal));
    if (miss) return miss;
  }
  return undefined;
}

/** Holds a script to what one agent did. A judge is asked only if the two differ in more than white space. */
async function whyUnlike(
  { order, paths: wanted, digest: wantedDigest }: LearnOrder["examples"][number],
  script: string,
  work: (trial: JobOrder) => Promise<LocalResult>,
): Promise<string | undefined> {
  const trial = { ...order, when: undefined, script, isTrial: true };
  const tryWith = async (judge: Judge): Promise<LocalResult> => {
    const result = await work({ ...trial, settings: { ...order.settings, judge } });
    if (!result.error || SCRIPT_FAULTS.includes(result.error.code)) return result;
    throw new Stop(result.status, result.error.code, result.error.message);
  };
  const { error, paths = [], digest } = await tryWith(false);
  if (error) return `In ${order.name}: ${error.message}`;
  if (new Set(paths).symmetricDifference(new Set(wanted)).size) {
    const made = listPaths(paths) || "nothing";
    return `In ${order.name} the agent changed:\n${listPaths(wanted)}\nThe script changed:\n${made}`;
  }
  if (digest === wantedDigest) return undefined;
  const { error: refusal } = await tryWith(order.settings.judge || true);
  return refusal && `In ${order.name} the script does not give what the agent wrote. ${refusal.message}`;
}
