// The SDK's client, set up for one era of the protocol, and made to put up with answers that are partly wrong.
import { basename } from "node:path";
import { Client, type RequestOptions, type Tool } from "@modelcontextprotocol/client";
import { CfWorkerJsonSchemaValidator } from "@modelcontextprotocol/client/validators/cf-worker";
import { type Era, MODERN_REVISION } from "./revisions.ts";
import * as z from "zod";
import { version } from "../../package.json" with { type: "json" };

const MAX_TOOLS = 10_000;

/** This is looser than the SDK's schema, so that one bad tool does not cost the rest. */
const toolPage = z.object({
  tools: z.array(
    z.object({ name: z.string().catch(""), description: z.string().catch(""), inputSchema: z.unknown().optional() })
      .catch({ name: "", description: "" }),
  ),
  nextCursor: z.string().nullish(),
});

/** This is looser too, since a part of an unknown kind must not hide the result of a call that has run. */
const callResult = z.object({
  content: z.array(z.unknown()).catch([]),
  structuredContent: z.unknown().optional(),
  isError: z.boolean().catch(false),
});

export type CallResult = z.infer<typeof callResult>;
export type ListedTool = z.infer<typeof toolPage>["tools"][number];

export class ToolClient extends Client {
  /** `root` is the project's root, which is the only input that a server can ask for. */
  constructor(era: Era, root: string | undefined) {
    super({ name: "helix", version }, {
      capabilities: { roots: {} },
      jsonSchemaValidator: new CfWorkerJsonSchemaValidator(),
      versionNegotiation: { mode: era === "modern" ? { pin: MODERN_REVISION } : "legacy" },
    });
    const roots = root ? [{ uri: Bun.pathToFileURL(root).href, name: basename(root) }] : [];
    this.setRequestHandler("roots/list", () => ({ roots }));
    // The SDK would otherwise hold a modern server's results to its own schemas before it tries the looser ones.
    for (const method of ["tools/list", "tools/call"]) this.acceptResultType(method, "complete");
  }

  async allTools(): Promise<ListedTool[]> {
    if (!this.getServerCapabilities()?.tools) return [];
    const tools: ListedTool[] = [];
    const cursors = new Set<string | undefined>();
    let cursor: string | undefined;
    while (!cursors.has(cursor) && tools.length < MAX_TOOLS) {
      cursors.add(cursor);
      const page = await this.request({ method: "tools/list", params: { cursor } }, toolPage);
      tools.push(...page.tools);
      cursor = page.nextCursor || undefined;
    }
    return tools;
  }

  /** The tool's schema says which inputs a modern server wants repeated in HTTP headers. */
  async call(tool: ListedTool, input: Record<string, unknown>, options: RequestOptions): Promise<CallResult> {
    const params = { name: tool.name, arguments: input };
    return await this.callTool(params, { ...options, toolDefinition: tool as Tool }) as CallResult;
  }

  /** `callTool` takes no schema for its result, so this gives one to the request that it makes. */
  override request =
    ((...[request, ...rest]: Parameters<Client["request"]>) =>
      request.method === "tools/call"
        ? super.request(request, callResult, rest[0] as RequestOptions)
        : super.request(request, ...rest)) as Client["request"];

  /** Resolves if the server answers. The modern revision has no ping. */
  probe(): Promise<unknown> {
    return this.getProtocolEra() === "modern" ? this.discover() : this.ping();
  }
}
