import * as z from "zod";
import { describeCommand } from "../lib/core/shell.ts";
import { defineTool } from "./define.ts";

const DEFAULT_TIMEOUT_SECONDS = 600;

export const bash = defineTool({
  name: "bash",
  description: "Run a command in a new shell in the working directory. It has no stdin, so it must not prompt.",
  effect: "exec",
  input: z.object({
    command: z.string().min(1).refine((text) => !text.includes("\0"), "A command cannot hold a NUL character"),
    timeout_seconds: z.number().positive().optional().describe(`Default ${DEFAULT_TIMEOUT_SECONDS}`),
    background: z.boolean().optional().describe("Return at once; for servers and watchers"),
  }),
  declare: ({ command }) => ({ command }),
  async run({ command, timeout_seconds = DEFAULT_TIMEOUT_SECONDS, background }, { shell, signal }) {
    if (background) {
      return { text: `Started. Its output, and its exit code when it ends, go to ${shell.background(command)}` };
    }

    const result = await shell.run(command, timeout_seconds * 1000, signal);
    const advice = result.timedOut
      ? `It was stopped after ${timeout_seconds}s. Raise timeout_seconds, or run it in the background.`
      : shell.explain(result.output);
    const text = [describeCommand(result), advice].filter(Boolean).join("\n");
    return { text, isError: result.code !== 0, wholeAt: result.wholeAt };
  },
});
