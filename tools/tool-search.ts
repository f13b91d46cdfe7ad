import * as z from "zod";
import type { Tool } from "../lib/core/tool.ts";
import { oneLine } from "../lib/util/text.ts";
import { defineTool } from "./define.ts";

const MAX_MATCHES = 8;

/** Makes the tool that finds and loads MCP tools, for when their schemas would take too much of the prompt. */
export function toolSearch(deferred: Tool[]): Tool {
  const servers = [...new Set(deferred.map((tool) => tool.name.split("__")[1]))].join(", ");
  return defineTool({
    name: "tool_search",
    description: `Find and load more tools by keywords or name. ${deferred.length} are waiting, from: ${servers}.`,
    effect: "read",
    input: () => z.object({ query: z.string().min(1) }),
    declare: ({ query }) => ({ subject: query }),
    run({ query }) {
      const found = bestMatches(deferred, query);
      if (!found.length) return { text: `No tool matches. Try other words, or a server's name: ${servers}.` };
      const lines = found.map((tool) => `- ${tool.name}: ${oneLine(tool.description, 200)}`);
      return { text: ["You can now call:", ...lines].join("\n"), loadedTools: found.map((tool) => tool.name) };
    },
  });
}

function bestMatches(tools: Tool[], query: string): Tool[] {
  // Drop a plural's "s", so that "refunds" also finds "refund".
  const words = (query.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).map((word) => word.replace(/(?<=...)s$/, ""));
  const hitsIn = (text: string): number => words.filter((word) => text.toLowerCase().includes(word)).length;
  const scoreOf = ({ name, description }: Tool): number =>
    (query.includes(name) ? 100 : 0) + 3 * hitsIn(name) + hitsIn(description);
  const scored = tools.map((tool) => ({ tool, score: scoreOf(tool) })).filter(({ score }) => score);
  return scored.sort((a, b) => b.score - a.score).slice(0, MAX_MATCHES).map(({ tool }) => tool);
}
