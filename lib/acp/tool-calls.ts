import type { ToolKind } from "@agentclientprotocol/sdk";
import { resolve } from "node:path";
import { builtInTool } from "../../tools/mod.ts";
import type { StoredEvents } from "../core/protocol/events.ts";
import type { Secrets } from "../core/secrets.ts";
import { type Declaration, declarationOf, titleOf } from "../core/tool.ts";
import { readRegularFile } from "../system/files.ts";
import { statOf } from "../system/paths.ts";
import { attempt } from "../util/errors.ts";
import type { CallContent, CallStart, FileChange } from "./editor.ts";

const MAX_DIFFED_BYTES = 1024 * 1024;

/** One tool call as an editor shows it. */
export class ShownCall {
  readonly #declared: Declaration;
  readonly #path?: string;
  /** The file that it writes, as it was. Null means that there was none, and undefined that it is not known. */
  readonly #before?: string | null;

  /** `secrets` is given for a call that is about to run. A stored call's file has changed since, so it is not read. */
  constructor(
    private readonly call: StoredEvents["tool.started"],
    workdir: string,
    private readonly secrets?: Secrets,
  ) {
    const { reads, writes } = this.#declared = declarationOf(builtInTool(call.name), call.input);
    const file = writes ?? reads;
    this.#path = file && resolve(workdir, file);
    if (writes && secrets) this.#before = statOf(this.#path!) ? this.#read(this.#path!) : null;
  }

  started(): CallStart {
    const { call, name, input, title = titleOf(name, input, this.#declared) } = this.call;
    return {
      toolCallId: call,
      title,
      kind: kindOf(this.#declared),
      locations: this.#path ? [{ path: this.#path }] : [],
      rawInput: input,
    };
  }

  result({ text, isError, wrote }: StoredEvents["tool.finished"]): CallContent {
    const change = wrote && !isError ? this.#change(wrote) : undefined;
    return change ?? textContent(text);
  }

  /** Compares the whole file where both states are known, and otherwise shows the text that the call wrote. */
  #change(wrote: string): FileChange | undefined {
    // A path such as ~/notes or $TMPDIR/notes was not where the earlier state was looked for.
    const isSameFile = this.#before !== undefined && statOf(this.#path!)?.ino === statOf(wrote)?.ino;
    const after = isSameFile ? this.#read(wrote) : undefined;
    if (after !== undefined) {
      return { type: "diff", path: this.#path!, oldText: this.#before ?? null, newText: after, isPartial: false };
    }
    const { before = null, after: newText = (this.call.input as { content?: string }).content } = this.#declared.edit ??
      {};
    return newText === undefined ? undefined : { type: "diff", path: wrote, oldText: before, newText, isPartial: true };
  }

  #read(path: string): string | undefined {
    return attempt(() => this.secrets!.redact(readRegularFile(path, MAX_DIFFED_BYTES).toString()));
  }
}

/** Editors draw a call's output as Markdown, so it goes in a fence that it cannot close. */
export function textContent(text: string): CallContent {
  const longestRun = (text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 2);
  const fence = "`".repeat(longestRun + 1);
  return { type: "content", content: { type: "text", text: `${fence}\n${text.trimEnd()}\n${fence}` } };
}

function kindOf({ reads, writes, searches, command }: Declaration): ToolKind {
  if (writes) return "edit";
  if (reads) return "read";
  if (searches !== undefined) return "search";
  return command ? "execute" : "other";
}
