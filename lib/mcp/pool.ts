// This folder is the MCP client: it reads which servers there are, connects to them and offers their tools to the model.
// This file shares the connections among the agents of a process.
import { resolve } from "node:path";
import { Stop } from "../core/errors.ts";
import type { Host } from "../core/host.ts";
import type { LoginStore } from "../core/mcp-login.ts";
import type { Policy } from "../core/policy.ts";
import type { McpServer } from "../core/project.ts";
import type { Tool } from "../core/tool.ts";
import { Sandbox } from "../sandbox/sandbox.ts";
import { sessionKey } from "../sandbox/session.ts";
import { type Process, startProcess } from "../system/process.ts";
import { messageOf } from "../util/errors.ts";
import { Authorization } from "./authorization.ts";
import type { ListedTool } from "./client.ts";
import { Connection } from "./connection.ts";
import { toTools } from "./tools.ts";

interface Shared {
  connection: Connection;
  /** Only a project's server has one. */
  sandbox?: Sandbox;
  users: number;
}

/** One agent's use of some servers. They keep running until it is released. */
export interface Lease {
  /** Connects to all of them at once. One that fails gives a warning, or ends the run if it is required. */
  tools(warn: (message: string) => void): Promise<Tool[]>;
  /** Returns what the servers behind these tools say about using them, by server name. */
  instructions(tools: Tool[]): [server: string, text: string][];
  release(): Promise<void>;
}

/** The running servers of a process. The agents of one project share each, and it stops with the last of them. */
export class McpPool {
  readonly #shared = new Map<string, Shared>();

  constructor(private readonly host: Host, private readonly logins: LoginStore) {}

  lease(servers: McpServer[], agents: Policy): Lease {
    // Runs share a server, so it gets no run's outputs. An isolated run keeps its own, which must be on its loopback.
    const policy = agents.isolated ? agents : { ...agents, read: { ...agents.read, outputDir: undefined } };
    const held = servers.map((server) => {
      const confinement = server.fromProject && sessionKey(policy);
      const key = JSON.stringify([policy.place.root, server.identity, confinement]);
      const shared = this.#shared.getOrInsertComputed(key, () => this.#create(server, policy));
      shared.users++;
      return { key, shared };
    });
    return {
      tools: async (warn) => toTools(await Promise.all(held.map(({ shared }) => listing(shared, warn))), warn),
      instructions: (tools) =>
        held.flatMap(({ shared: { connection: { server, instructions } } }) =>
          instructions && tools.some(({ origin }) => origin === server.identity) ? [[server.name, instructions]] : []
        ),
      release: async () => {
        await Promise.all(
          held.splice(0).map(async ({ key, shared }) => {
            if (--shared.users) return;
            this.#shared.delete(key);
            await shared.connection.close();
            shared.sandbox?.close();
          }),
        );
      },
    };
  }

  #create(server: McpServer, policy: Policy): Shared {
    const { place, variables } = policy;
    const sandbox = server.fromProject ? new Sandbox(this.host, { ...policy, keepBackground: false }) : undefined;
    const launch = (signal: AbortSignal): Promise<Process> => {
      const base = sandbox?.processOptions() ?? { env: variables.user };
      const cwd = resolve(place.workdir, server.cwd ?? ".");
      return startProcess(this.host, [server.command!, ...server.args], {
        ...base,
        cwd,
        env: { ...base.env, ...server.env },
        stdin: "pipe",
        signal,
      });
    };
    const authorization = new Authorization(server, this.logins);
    return { connection: new Connection(server, { root: place.root, launch, authorization }), sandbox, users: 0 };
  }
}

async function listing(
  { connection, sandbox }: Shared,
  warn: (message: string) => void,
): Promise<[Connection, ListedTool[]]> {
  try {
    return [connection, await connection.tools()];
  } catch (error) {
    const { name, required } = connection.server;
    const advice = sandbox?.explain(messageOf(error));
    const message = `The MCP server "${name}" did not start: ${messageOf(error)}${advice ? ` ${advice}` : ""}`;
    if (required) throw new Stop("failed", "mcp_required", message);
    warn(message);
    return [connection, []];
  }
}
