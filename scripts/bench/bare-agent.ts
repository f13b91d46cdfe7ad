// The least that an agent on Bun and the AI SDK can do. It has no settings, prompt, log or sandbox, so the race shows
// by it how much of helix's time is not helix's own.
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import type { LanguageModelV4Message } from "@ai-sdk/provider";
import { readFileSync } from "node:fs";

const [baseURL = "", text = ""] = process.argv.slice(2);
const model = createOpenAICompatible({ name: "mock", baseURL })("m1");
const tools = [{ type: "function" as const, name: "bash", inputSchema: {} }];
const prompt: LanguageModelV4Message[] = [{ role: "user", content: [{ type: "text", text }] }];

for (let length = 0; length < prompt.length;) {
  length = prompt.length;
  for await (const part of (await model.doStream({ prompt, tools })).stream) {
    if (part.type !== "tool-call") continue;
    const { toolCallId, toolName } = part;
    const input = JSON.parse(part.input);
    const value = toolName === "bash"
      ? await Bun.spawn(["bash", "--norc", "-c", input.command]).stdout.text()
      : readFileSync(input.path, "utf8");
    prompt.push(
      { role: "assistant", content: [{ type: "tool-call", toolCallId, toolName, input }] },
      { role: "tool", content: [{ type: "tool-result", toolCallId, toolName, output: { type: "text", value } }] },
    );
  }
}
process.exit(0);
