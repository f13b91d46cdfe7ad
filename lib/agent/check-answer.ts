// Decides whether the model's answer ends the turn.
import type { Check, Work } from "../core/check.ts";
import { Failure, Stop } from "../core/errors.ts";
import type { RunState } from "../core/state.ts";
import { clip, oneLine } from "../util/text.ts";
import type { Agent } from "./agent.ts";
import { announcement } from "./checks/announcement.ts";
import type { Answer } from "./checks/answer.ts";
import { runForAgent, test, verify } from "./checks/commands.ts";
import { judge } from "./checks/judge.ts";
import { noDeniedPath } from "./checks/no-denied-path.ts";
import { noSecret } from "./checks/no-secret.ts";
import { notWeakened } from "./checks/not-weakened.ts";
import { jsonIn, outputSchema } from "./checks/output-schema.ts";
import { stopHooks } from "./checks/stop-hooks.ts";
import { wholeAnswer } from "./checks/whole-answer.ts";

/** The checks that look only at the change, and so need no agent. */
const CHANGE_CHECKS: Check[] = [noSecret, noDeniedPath, notWeakened];

/** Hooks may change files, so all the checks that look at files come after these. */
const ANSWER_CHECKS: Check<Answer>[] = [wholeAnswer, announcement, outputSchema, stopHooks];

/** The prompt asks for `UNFINISHED:`, and models often put it in bold, in code or in a heading. */
const GIVES_UP = /^[\s#>*_`]*UNFINISHED[*_`]*:[*_`]*/;
const MAX_ERROR_CHARS = 3000;
const TRY_AGAIN = "The run was resumed, so what blocked you may have changed. Try the task again.";

export interface Accepted {
  text: string;
  output?: unknown;
}

/** Returns the answer if it passes every check. Otherwise it sends the model the reason, or throws at its last try. */
export async function checkAnswer(
  agent: Agent,
  { text, finish }: NonNullable<RunState["answer"]>,
): Promise<Accepted | undefined> {
  if (GIVES_UP.test(text)) return giveUp(agent, text);
  const { state, settings, workspace: { boundary } } = agent;
  const secrets = state.spec.fleet ? agent.secrets : undefined;
  const run: Work["run"] = (check, command) => runForAgent(agent, check, command);
  const answer = { ...agent.examine(), agent, text, finish, boundary, secrets, settings, run };
  const { first, last } = agent.checks;
  const failed = await firstFault([...ANSWER_CHECKS, ...first, ...CHANGE_CHECKS, test, verify, ...last, judge], answer);
  if (!failed) return { text, output: settings.outputSchema && jsonIn(text) };

  const { check: { name, advice, tries }, failure: { code, message: fault } } = failed;
  if ((state.turn.sent[name] ?? 0) + 1 >= tries) throw new Stop("failed", code, await shortened(fault));
  agent.record("user.message", { text: `${fault}\n${advice}`, source: name });
}

/** Keeps the first line, which names the check, and the failures, which may be anywhere in its output. */
async function shortened(fault: string): Promise<string> {
  if (fault.length <= MAX_ERROR_CHARS) return fault;
  const { pickFailures } = await import("../proof/failures.ts");
  const [first = "", ...output] = fault.split("\n");
  const head = clip(first, MAX_ERROR_CHARS / 3);
  return `${head}\n${pickFailures(output.join("\n"), MAX_ERROR_CHARS - head.length - 1)}`.trimEnd();
}

/** Holds work that no agent answers for, such as a script's, to the checks that need none. `more` come before the judge. */
export async function checkWork(work: Work, more: Check[]): Promise<Failure | undefined> {
  return (await firstFault([...CHANGE_CHECKS, test, verify, ...more, judge], work))?.failure;
}

/** Does the same without running a command, which might change the work. */
export async function checkChange(work: Work): Promise<Failure | undefined> {
  return (await firstFault([...CHANGE_CHECKS, judge], work))?.failure;
}

async function firstFault<Subject>(
  checks: Check<Subject>[],
  subject: Subject,
): Promise<{ check: Check<Subject>; failure: Failure } | undefined> {
  for (const check of checks) {
    const fault = await check.fault(subject);
    if (fault) return { check, failure: fault instanceof Failure ? fault : new Failure(check.code, fault) };
  }
}

/** Ends the turn. An answer from an earlier turn goes back instead, since a resume would otherwise try nothing. */
function giveUp(agent: Agent, answer: string): undefined {
  if (agent.state.turn.steps) {
    throw new Stop("failed", "gave_up", `The model gave up: ${oneLine(answer.replace(GIVES_UP, ""), 200)}`);
  }
  agent.record("user.message", { text: TRY_AGAIN, source: "resume" });
}
