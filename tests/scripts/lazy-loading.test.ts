import { expect, test } from "bun:test";
import { join } from "node:path";

const OPTIONAL =
  /lib\/(api|acp|mcp-server|fleet)\/|node_modules\/(@modelcontextprotocol|@agentclientprotocol|@?hono)\//;

test("a plain run loads none of the code of the servers, MCP or fleets", async () => {
  const entrypoints = [join(import.meta.dir, "../../main.ts")];
  const { metafile: { outputs } } = await Bun.build({ entrypoints, target: "bun", splitting: true, metafile: true });
  const optionalCodeOf = (command) => {
    const entries = ["main.ts", `lib/cli/commands/${command}.ts`];
    const chunks = new Set(Object.values(outputs).filter(({ entryPoint }) => entries.includes(entryPoint)));
    expect(chunks.size).toBe(2);
    for (const { imports } of chunks) {
      for (const { kind, path } of imports) if (kind !== "dynamic-import" && outputs[path]) chunks.add(outputs[path]);
    }
    return [...chunks].flatMap(({ inputs }) => Object.keys(inputs)).filter((path) => OPTIONAL.test(path));
  };
  expect(optionalCodeOf("run")).toEqual([]);
  expect(optionalCodeOf("serve")).toContain("lib/api/app.ts");
});
