import * as z from "zod";
import { describeCommand } from "../lib/core/shell.ts";
import { isDirectory } from "../lib/system/paths.ts";
import { clip } from "../lib/util/text.ts";
import { defineTool } from "./define.ts";

const DEFAULT_TIMEOUT_SECONDS = 600;
const MAX_FIRST_OUTPUT_CHARS = 4000;

export const bash = defineTool({
  name: "bash",
  description: "Run a command in a new shell. It has no stdin, so it must not prompt.",
  effect: "exec",
  input: () =>
    z.object({
      command: z.string().min(1).refine((text) => !text.includes("\0"), "A command cannot hold a NUL character"),
      workdir: z.string().optional(),
      timeout_seconds: z.number().positive().optional().describe(`Default ${DEFAULT_TIMEOUT_SECONDS}`),
      background: z.boolean().optional().describe("Do not wait; for servers and watchers"),
    }),
  declare: ({ command, workdir }) => ({ command, workdir }),
  async run({ command, workdir, timeout_seconds, background }, { shell, boundary, project, signal }) {
    const folder = workdir ? boundary.forReading(workdir) : undefined;
    if (folder && !isDirectory(folder)) throw new Error(`The workdir ${workdir} is not a directory, so nothing ran.`);
    const seconds = timeout_seconds ?? DEFAULT_TIMEOUT_SECONDS;
    const options = { workdir: folder, variables: boundary.allowedVariables(project.env) };
    const result = background
      ? await shell.background(command, timeout_seconds && seconds * 1000, signal, options)
      : await shell.run(command, seconds * 1000, signal, options);

    if ("pid" in result) {
      const { pid, file, output } = result;
      const started = `Running as pid ${pid}; \`kill ${pid}\` ends it. Its output goes to ${file}`;
      const first = clip(output.trimEnd(), MAX_FIRST_OUTPUT_CHARS, "\n…\n");
      return { text: [started, first, shell.explain(output)].filter(Boolean).join("\n") };
    }
    const ended = background && !result.code && "[exit code 0]";
    const advice = result.timedOut
      ? `It was stopped after ${seconds}s. Raise timeout_seconds${background ? "" : ", or run it in the background"}.`
      : shell.explain(result.output);
    const text = [describeCommand(result), ended, advice].filter(Boolean).join("\n");
    return { text, isError: result.code !== 0, wholeAt: result.wholeAt };
  },
});
