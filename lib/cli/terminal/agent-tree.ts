import { basename } from "node:path";
import { builtInTool } from "../../../tools/mod.ts";
import type { RunEvent, StoredEvents } from "../../core/protocol/events.ts";
import type { Usage } from "../../core/protocol/outcome.ts";
import { addUsage, NO_USAGE } from "../../core/usage.ts";
import { plural } from "../../util/text.ts";
import { cell, formatUsage } from "./format.ts";
import { columns, sanitize, type Stream } from "./streams.ts";

const QUEUED = "queued";

interface Node {
  label: string;
  project: string;
  phase: string;
  /** The titles of the calls under way, apart from those that wait for sub-agents. */
  calls: Map<string, string>;
  usage: Usage;
  children: Set<Node>;
  parent?: Node;
}

/** Follows events to know which agents are at work, and draws them as a tree. */
export class AgentTree {
  readonly #nodes = new Map<string, Node>();
  #top?: Node;

  /** Returns the label that begins each line about a sub-agent. The top agent has none. */
  prefixOf(run: string): string {
    const node = this.#nodes.get(run);
    return node?.parent ? `[${node.label} ${node.project}] ` : "";
  }

  update({ run, type, data }: RunEvent): void {
    if (type === "run.started" || type === "run.resumed") this.#add(run, data);
    const node = this.#nodes.get(run);
    if (!node) return;
    switch (type) {
      case "context.loaded":
        node.project = cell(basename(data.workdir), 30);
        node.phase = "thinking";
        break;
      case "user.message":
        node.phase = "thinking";
        break;
      case "model.retrying":
        node.phase = "retrying";
        break;
      case "verify.started":
        node.phase = "verifying";
        break;
      case "tool.started":
        if (builtInTool(data.name)?.effect !== "spawn") node.calls.set(data.call, sanitize(data.title!));
        break;
      case "tool.finished":
        node.calls.delete(data.call);
        node.phase = "thinking";
        break;
      case "model.replied":
      case "usage.recorded":
        for (let above: Node | undefined = node; above; above = above.parent) {
          above.usage = addUsage(above.usage, data.usage);
        }
        break;
      case "run.finished":
        node.parent?.children.delete(node);
        this.#nodes.delete(run);
    }
  }

  draw(stream: Stream, room: number): string[] {
    const rows = this.#top ? [...rowsOf(this.#top, "", "")] : [];
    const shown = rows.length > room ? rows.slice(0, room - 1) : rows;
    const lines = columns(
      shown.map(([branch, node]) =>
        typeof node === "string" ? [branch + stream.paint("dim", node)] : [
          branch + stream.paint("cyan", node.label),
          node.project,
          stream.paint("dim", formatUsage(node.usage)),
          activityOf(node),
        ]
      ),
    );
    return shown === rows ? lines : [...lines, `… and ${rows.length - shown.length} more`];
  }

  #add(run: string, { spec, usage = NO_USAGE }: StoredEvents["run.resumed"]): void {
    const { agent = "orchestrator", place } = spec;
    const parent = this.#nodes.get(spec.parent ?? "");
    const node: Node = {
      label: parent ? `${cell(agent, 24)} ${/(\d+)-\w+$/.exec(run)?.[1] ?? ""}`.trim() : cell(agent, 30),
      // A later turn loads no context unless that has changed.
      project: !parent && this.#top?.project || cell(basename(place.workdir), 30),
      phase: parent ? QUEUED : "starting",
      calls: new Map(),
      usage,
      children: new Set(),
      parent,
    };
    this.#nodes.set(run, node);
    if (parent) parent.children.add(node);
    else this.#top = node;
  }
}

function activityOf({ calls, children, phase }: Node): string {
  return calls.values().next().value ?? (children.size ? `${plural(children.size, "sub-agent")} to go` : phase);
}

/** Queued children share one row, so that they do not push the working ones off the screen. */
function* rowsOf(node: Node, branch: string, indent: string): Generator<[string, Node | string]> {
  yield [branch, node];
  const working = [...node.children].filter((child) => child.phase !== QUEUED);
  const queued = node.children.size - working.length;
  for (const child of working) {
    const last = !queued && child === working.at(-1);
    yield* rowsOf(child, indent + (last ? "└ " : "├ "), indent + (last ? "  " : "│ "));
  }
  if (queued) yield [`${indent}└ `, `${queued} queued`];
}
