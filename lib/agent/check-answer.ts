// Decides whether the model's answer ends the turn.
import type { Change } from "../core/change.ts";
import type { Check, Work } from "../core/check.ts";
import { Failure, Stop } from "../core/errors.ts";
import type { RunState } from "../core/state.ts";
import { clip, oneLine } from "../util/text.ts";
import type { Agent } from "./agent.ts";
import type { Answer } from "./checks/answer.ts";
import { noDeniedPath } from "./checks/no-denied-path.ts";
import { noSecret } from "./checks/no-secret.ts";
import { jsonIn, outputSchema } from "./checks/output-schema.ts";
import { stopHooks } from "./checks/stop-hooks.ts";
import { verify } from "./checks/verify.ts";
import { wholeAnswer } from "./checks/whole-answer.ts";

/** The checks that look only at the change, and so need no agent. */
const CHANGE_CHECKS: Check[] = [noSecret, noDeniedPath];

/** Every answer's checks, in order. Hooks may change files, so all that look at files come after them. */
const CHECKS: Check<Answer>[] = [wholeAnswer, outputSchema, stopHooks, ...CHANGE_CHECKS, verify];

/** The prompt asks for `UNFINISHED:`, and models often put it in bold, in code or in a heading. */
const GIVES_UP = /^[\s#>*_`]*UNFINISHED[*_`]*:[*_`]*/;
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
  const answer = { agent, text, finish, boundary, secrets, change: once(agent.change) };
  const failed = await firstFault([...CHECKS, ...agent.checks], answer);
  if (!failed) return { text, output: settings.outputSchema && jsonIn(text) };

  const { check: { name, code, advice, tries }, fault } = failed;
  if ((state.turn.sent[name] ?? 0) + 1 >= tries) throw new Stop("failed", code, clip(fault, 3000, "\n…\n"));
  agent.record("user.message", { text: `${fault}\n${advice}`, source: name });
}

/** Holds work that no agent answers for, such as a script's, to the checks that need none. Returns the first failure. */
export async function checkChange(work: Work): Promise<Failure | undefined> {
  const failed = await firstFault(CHANGE_CHECKS, { ...work, change: once(work.change) });
  return failed && new Failure(failed.check.code, failed.fault);
}

async function firstFault<Subject>(
  checks: Check<Subject>[],
  subject: Subject,
): Promise<{ check: Check<Subject>; fault: string } | undefined> {
  for (const check of checks) {
    const fault = await check.fault(subject);
    if (fault) return { check, fault };
  }
}

/** Lets all the checks of one answer share one reading of the change. */
function once(read: Work["change"]): Work["change"] {
  let change: Promise<Change | undefined> | undefined;
  return () => change ??= read();
}

/** Ends the turn. An answer from an earlier turn goes back instead, since a resume would otherwise try nothing. */
function giveUp(agent: Agent, answer: string): undefined {
  if (agent.state.turn.steps) {
    throw new Stop("failed", "gave_up", `The model gave up: ${oneLine(answer.replace(GIVES_UP, ""), 200)}`);
  }
  agent.record("user.message", { text: TRY_AGAIN, source: "resume" });
}
