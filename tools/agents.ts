// The tools with which an agent starts, watches and steers sub-agents.
import * as z from "zod";
import { describeOutcome } from "../lib/core/outcome.ts";
import { MAX_RESULT_CHARS } from "../lib/core/tool.ts";
import { oneLine } from "../lib/util/text.ts";
import { defineTool } from "./define.ts";

export const spawnAgent = defineTool({
  name: "spawn_agent",
  description: "Give a task to a sub-agent with a fresh history, and get its outcome.",
  effect: "spawn",
  choosesFrom: "agents",
  input: () =>
    z.object({
      task: z.string().trim().min(1).describe("The whole brief"),
      project: z.string().optional().describe("A registered name, or a directory inside your root. Default: your own"),
      agent: z.string().optional(),
      tools: z.array(z.string()).optional().describe("Only these of your tools"),
      model: z.string().optional().describe("PROVIDER/ID. Default: yours"),
      isolated: z.boolean().optional().describe("Work in a private clone, and return a branch"),
      background: z.boolean().optional().describe("Return its id at once"),
    }),
  declare: ({ task }) => ({ subject: task }),
  async run(request, { agents, call }) {
    const run = await agents.spawn(request, call);
    if (request.background) return { text: `Started the sub-agent ${run}. You will be told its outcome.` };
    const outcome = await agents.outcomeOf(run);
    return { text: describeOutcome(outcome), isError: outcome.status !== "completed", reported: [run] };
  },
});

export const checkAgents = defineTool({
  name: "check_agents",
  description: "Report on your sub-agents.",
  effect: "spawn",
  input: () => z.object({ wait: z.boolean().optional().describe("First wait for those that are running") }),
  async run({ wait }, { agents, state }) {
    await agents.waitForSpawns();
    if (wait) await agents.waitForAll();
    const reported: string[] = [];
    let room = MAX_RESULT_CHARS / 2;
    const lines = [...state.children.values()].map(({ run, task, outcome, reported: known }) => {
      const whole = outcome && !known ? describeOutcome(outcome) : "";
      // An outcome that does not fit here follows in a message of its own.
      if (!whole || (room -= whole.length) < 0) {
        return `Sub-agent ${run}: ${outcome?.status ?? "running"} (${oneLine(task, 60)})`;
      }
      reported.push(run);
      return whole;
    });
    return { text: lines.join("\n\n") || "You have no sub-agents.", reported };
  },
});

export const steerAgent = defineTool({
  name: "steer_agent",
  description: "Send a running sub-agent a message, or cancel it.",
  effect: "spawn",
  input: () =>
    z.object({
      agent: z.string().describe("Its id"),
      message: z.string().optional(),
      cancel: z.boolean().optional(),
    }),
  declare: ({ agent }) => ({ subject: agent }),
  async run({ agent, message, cancel }, { agents, call }) {
    if (cancel) {
      agents.cancel(agent);
      return { text: describeOutcome(await agents.outcomeOf(agent)), reported: [agent] };
    }
    if (!message?.trim()) throw new Error("Give a message, or set cancel.");
    await agents.steer(agent, message, call);
    return { text: "It will read the message before its next step." };
  },
});
