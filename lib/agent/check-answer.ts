// Decides whether the model's answer ends the turn.
import { Stop } from "../core/errors.ts";
import { compileSchema } from "../core/json-schema.ts";
import { describeCommand } from "../core/shell.ts";
import type { RunState } from "../core/state.ts";
import { MAX_RESULT_CHARS } from "../core/tool.ts";
import { clip, oneLine } from "../util/text.ts";
import type { Agent } from "./agent.ts";
import { onAnswer } from "./hooks.ts";
import { truncate } from "./truncate.ts";

const MAX_TRIES = 3;
/** The prompt asks for `UNFINISHED:`, and models often put it in bold, in code or in a heading. */
const GIVES_UP = /^[\s#>*_`]*UNFINISHED[*_`]*:[*_`]*/;
const TRY_AGAIN = "The run was resumed, so what blocked you may have changed. Try the task again.";
const VERIFY_TIMEOUT_MS = 60 * 60_000;

/** For each reason to reject an answer: the advice for the model, and the error code once it has had all its tries. */
const REJECTIONS = {
  cut: { advice: "Give it again, whole and shorter.", code: "truncated" },
  schema: { advice: "Answer again, with only JSON that fits.", code: "invalid_output" },
  stop: { advice: "Do what it asks, then answer again.", code: "hook_blocked" },
  verify: { advice: "Mend the cause, then answer again.", code: "verify_failed" },
};

export interface Accepted {
  text: string;
  output?: unknown;
}

/**
 * Returns the answer if it passes every check. Otherwise it sends the model the reason, or throws on the third failure.
 */
export async function checkAnswer(
  agent: Agent,
  { text, finish }: NonNullable<RunState["answer"]>,
): Promise<Accepted | undefined> {
  const { outputSchema, verify } = agent.settings;
  if (GIVES_UP.test(text)) return giveUp(agent, text);
  if (finish === "length") return reject(agent, "cut", "The answer was cut off by the model's output limit.");

  let output: unknown;
  if (outputSchema) {
    output = jsonIn(text);
    const fault = output === undefined ? "It is not JSON." : (await compileSchema(outputSchema))(output);
    if (fault) return reject(agent, "schema", `The answer does not fit the schema. ${fault}`);
  }

  // Hooks may change files, so the verify command comes after them.
  const objection = await onAnswer(agent, text);
  if (objection) return reject(agent, "stop", `A hook refused the answer: ${objection}`);

  if (verify) {
    const { shell } = agent.workspace;
    agent.record("verify.started", { command: verify });
    const run = () => shell.run(verify, agent.settings.timeoutMs ?? VERIFY_TIMEOUT_MS, agent.signal);
    const result = await (agent.aroundVerify?.(run) ?? run());
    if (result.code) {
      const said = truncate(agent, { text: describeCommand(result), wholeAt: result.wholeAt }, MAX_RESULT_CHARS / 2);
      const fault = [`The check \`${verify}\` failed:`, said, shell.explain(result.output)].filter(Boolean).join("\n");
      return reject(agent, "verify", fault);
    }
  }
  return { text, output };
}

/** Ends the turn. An answer from an earlier turn goes back instead, since a resume would otherwise try nothing. */
function giveUp(agent: Agent, answer: string): undefined {
  if (agent.state.turn.steps) {
    throw new Stop("failed", "gave_up", `The model gave up: ${oneLine(answer.replace(GIVES_UP, ""), 200)}`);
  }
  agent.record("user.message", { text: TRY_AGAIN, source: "resume" });
}

function reject(agent: Agent, source: keyof typeof REJECTIONS, fault: string): undefined {
  const { advice, code } = REJECTIONS[source];
  if ((agent.state.turn.sent[source] ?? 0) + 1 >= MAX_TRIES) {
    throw new Stop("failed", code, clip(fault, 3000, "\n…\n"));
  }
  agent.record("user.message", { text: `${fault}\n${advice}`, source });
}

/**
 * Parses the answer as JSON. It tries the whole text, then what its outermost fences hold, then its only JSON block.
 */
function jsonIn(answer: string): unknown {
  const pieces = answer.split(/`{3,}|^~{3,}/m);
  const inside = (fenced: string): unknown[] => parsed(fenced.replace(/^`*(json\w*|[a-z]+(?=\s+\S))?|`+$/gi, ""));
  const outer = inside(answer.slice(answer.indexOf("```"), Math.max(0, answer.lastIndexOf("```"))));
  const blocks = pieces.filter((_, at) => at % 2 && at < pieces.length - 1).flatMap(inside);
  return [...parsed(answer), ...outer, ...blocks.length === 1 ? blocks : []][0];
}

function parsed(text: string): unknown[] {
  try {
    return [JSON.parse(text.trim())];
  } catch {
    return [];
  }
}
