// The compiled binary against real llama.cpp and Ollama, each serving a scripted model.
import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { runOnce } from "../support/fake-model/run.ts";
import { installed, startLlamaCpp, startOllama } from "./start.ts";

if (!installed) console.log("Skipping real model servers: set HELIX_TEST_SERVERS=$(tests/servers/install.sh)");

const APIS = ["chat", "responses", "messages"];
const SERVERS = [["llama.cpp", startLlamaCpp], ["Ollama", startOllama]];
const FIVE_STEPS = [
  { text: "Looking around", calls: [["glob", { pattern: "*.txt" }], ["grep", { pattern: "helo" }]] },
  { calls: [["read_file", { path: "greeting.txt" }]] },
  { calls: [["edit_file", { path: "greeting.txt", old_string: "helo", new_string: 'héllo "you"' }]] },
  { calls: [["bash", { command: "cat greeting.txt" }]] },
  { text: "The greeting is mended" },
];

const configFor = (api, server) => ({ model: "local/scripted", providers: { local: { api, baseUrl: server.url } } });
const dataOf = (events, type) => events.filter((event) => event.type === type).map((event) => event.data);

describe.skipIf(!installed).each(SERVERS)("%s", (_, start) => {
  let server;
  beforeAll(async () => server = await start(FIVE_STEPS, 32_768));
  afterAll(() => server?.stop());

  // Under a cap helix sends a limit on each reply, which must suit the server.
  const cases = APIS.flatMap((api) => [[api, []], [api, ["--max-tokens", "1000000"]]]);
  test.each(cases)("a five-step tool loop over %s, with flags %j", async (api, flags) => {
    const { outcome, events } = await runOnce({
      config: configFor(api, server),
      files: { "greeting.txt": "helo\n" },
      flags,
    });
    expect(outcome).toMatchObject({ status: "completed", text: "The greeting is mended", steps: 5 });
    const results = dataOf(events, "tool.finished");
    expect(results.map((result) => result.isError)).toEqual([false, false, false, false, false]);
    expect(results.at(-1).text).toContain('héllo "you"');
    expect(dataOf(events, "warning").filter(({ message }) => message.includes("tokens"))).toEqual([]);
  });
});

describe.skipIf(!installed)("a window that is too small", () => {
  const longTask = "Tell me what these words have in common. ".repeat(1500);

  test.each(APIS)("llama.cpp's refusal over %s is recognised as overflow", async (api) => {
    await using server = await startLlamaCpp([{ text: "Never said" }], 4096);
    const { exitCode, outcome } = await runOnce({ config: configFor(api, server), task: longTask });
    expect(exitCode).toBe(1);
    expect(outcome.error.code).toBe("context_overflow");
  });

  test.each(APIS)("Ollama's silent cut over %s gets a warning", async (api) => {
    await using server = await startOllama([{ text: "I read only some" }], 4096);
    const { events } = await runOnce({ config: configFor(api, server), task: longTask });
    expect(dataOf(events, "warning").map(({ message }) => message).join()).toContain("OLLAMA_CONTEXT_LENGTH");
  });

  test("Ollama's window is learnt, and the history shrinks before it is cut", async () => {
    const read = (path) => ({ calls: [["read_file", { path }]] });
    const paths = ["first.txt", "second.md", "third.rst", "fourth.log", "fifth.ini", "sixth.cfg"];
    await using server = await startOllama([...paths.map(read), { text: "All six are read" }], 24_576);
    const files = Object.fromEntries(paths.map((path) => [path, `${"some plain words ".repeat(25)}\n`.repeat(16)]));
    const { events } = await runOnce({ config: configFor("chat", server), files, flags: ["--max-steps", "7"] });
    expect(dataOf(events, "history.compacted")).not.toBeEmpty();
    // Ollama never refuses, so only a known window can have caused that. A cut prompt would have filled it.
    expect(Math.max(...dataOf(events, "model.replied").map(({ usage }) => usage.inputTokens))).toBeLessThan(24_576);
  }, 240_000);
});
