import type { Check } from "../../core/check.ts";
import { type CommandResult, describeCommand } from "../../core/shell.ts";
import { MAX_RESULT_CHARS } from "../../core/tool.ts";
import { truncate } from "../truncate.ts";
import type { Answer } from "./answer.ts";

const TIMEOUT_MS = 60 * 60_000;

export const verify: Check<Answer> = {
  name: "verify",
  code: "verify_failed",
  advice: "Mend the cause, then answer again.",
  tries: 3,
  async fault({ agent }) {
    const { verify: command, timeoutMs = TIMEOUT_MS } = agent.settings;
    if (!command) return undefined;
    const { shell } = agent.workspace;
    await agent.beforeWrite(agent.state.place);
    agent.record("verify.started", { command });
    const run = (): Promise<CommandResult> => shell.run(command, timeoutMs, agent.signal);
    const result = await (agent.aroundVerify?.(run) ?? run());
    if (!result.code) return undefined;
    const said = truncate(agent, { text: describeCommand(result), wholeAt: result.wholeAt }, MAX_RESULT_CHARS / 2);
    return [`The check \`${command}\` failed:`, said, shell.explain(result.output)].filter(Boolean).join("\n");
  },
};
