// The checks that run a command: the project's `test`, and the task's `verify`.
import type { Check, CheckCommand } from "../../core/check.ts";
import { Failure } from "../../core/errors.ts";
import { type CommandResult, describeCommand } from "../../core/shell.ts";
import { MAX_RESULT_CHARS } from "../../core/tool.ts";
import { readRegularFile } from "../../system/files.ts";
import { attempt } from "../../util/errors.ts";
import type { Agent } from "../agent.ts";

const TIMEOUT_MS = 60 * 60_000;
const MAX_SEARCHED_BYTES = 32 * 1024 * 1024;

export const [test, verify] = [commandCheck("test"), commandCheck("verify")];

function commandCheck(name: CheckCommand): Check {
  return {
    name,
    code: `${name}_failed`,
    advice: "Mend the cause, then answer again.",
    tries: 3,
    fault: ({ settings: { [name]: command }, run }) => command && run(name, command),
  };
}

/** Runs `test` before any work. It tells whether that took a second try, and throws if two were not enough. */
export async function testBase(run: () => Promise<string | undefined>): Promise<{ isFlaky: boolean }> {
  if (!await run()) return { isFlaky: false };
  const fault = await run();
  if (fault) throw new Failure("base_failed", `The tests fail before any work is done. ${fault}`);
  return { isFlaky: true };
}

/** Tests the base of a run that has yet to call its model. A fleet has done that for its jobs. */
export async function testBeforeWork(agent: Agent): Promise<void> {
  const { settings: { test }, state } = agent;
  if (!test || state.steps || state.spec.fleet) return;
  const { isFlaky } = await testBase(() => runForAgent(agent, "test", test));
  if (isFlaky) agent.warn("The tests are flaky: before any work, they failed and then passed.");
}

/** Runs a check in an agent's shell, and describes its failure, if it fails. */
export async function runForAgent(agent: Agent, check: CheckCommand, command: string): Promise<string | undefined> {
  const { settings: { timeoutMs = TIMEOUT_MS }, workspace: { shell } } = agent;
  await agent.beforeWrite(agent.state.place);
  agent.record("verify.started", { command, check });
  const run = (): Promise<CommandResult> => shell.run(command, timeoutMs, agent.signal);
  const result = await (agent.aroundVerify?.(run) ?? run());
  if (!result.code) return undefined;
  const limit = MAX_RESULT_CHARS / 2;
  const wholeAt = result.wholeAt ?? (result.output.length > limit && agent.spill(result.output));
  return [
    `The check \`${command}\` failed:`,
    await describeFailure(result, limit),
    wholeAt && `[… Cut here. The whole output is in ${wholeAt} …]`,
    shell.explain(result.output),
  ].filter(Boolean).join("\n");
}

/** Describes a command that failed. Of a long output it keeps the failures, which may be anywhere in it. */
export async function describeFailure(result: CommandResult, limit: number): Promise<string> {
  const { output, wholeAt } = result;
  if (output.length <= limit) return describeCommand(result);
  const stored = wholeAt && attempt(() => Bun.stripANSI(readRegularFile(wholeAt, MAX_SEARCHED_BYTES).toString()));
  const { pickFailures } = await import("../../proof/failures.ts");
  return describeCommand({ ...result, output: pickFailures(stored || output, limit) });
}
