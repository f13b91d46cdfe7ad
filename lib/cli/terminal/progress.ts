import { adviceFor } from "../../core/error-codes.ts";
import { diffLines } from "diff";
import { builtInTool } from "../../../tools/mod.ts";
import { replyText } from "../../core/message.ts";
import type { MessageSource, RunEvent } from "../../core/protocol/events.ts";
import type { Outcome } from "../../core/protocol/outcome.ts";
import { type Declaration, declarationOf } from "../../core/tool.ts";
import { formatDuration } from "../../util/duration.ts";
import { plural } from "../../util/text.ts";
import { AgentTree } from "./agent-tree.ts";
import { Footer } from "./footer.ts";
import { cell, colourOf, formatTokens, formatUsage, projectContextLine } from "./format.ts";
import { sanitize, type Stream } from "./streams.ts";

const MAX_DIFF_LINES = 40;
const MAX_DIFF_CHARS = 20_000;
/** The other messages to the model say that something is wrong, which the user should see too. */
const UNSHOWN_SOURCES: MessageSource[] = ["user", "queue", "agents", "resume", "hook"];

/** Shows a run's steps on stderr as they happen: plain lines in a pipe; diffs and a live tree of agents on a terminal. */
export class Progress {
  readonly footer: Footer;
  readonly #tree = new AgentTree();
  readonly #edits = new Map<string, Declaration["edit"]>();
  #hasShownContext: boolean;

  /** A chat shows the context line and the top agent's words itself, so with `inChat` they are left out. */
  constructor(private readonly stream: Stream, private readonly inChat = false) {
    this.footer = new Footer(stream, (room) => this.#tree.draw(stream, room));
    this.#hasShownContext = inChat;
  }

  show(event: RunEvent): void {
    const prefix = this.#tree.prefixOf(event.run);
    this.#tree.update(event);
    const lines = this.#linesFor(event, prefix !== "");
    const marked = lines.map((line) => this.stream.paint("dim", prefix) + line);
    if (lines.length) this.footer.print(...event.type === "tool.started" ? marked.map(this.#oneRow, this) : marked);
  }

  finish({ run, status, error, steps, usage }: Outcome, elapsedMs: number): void {
    const { stream } = this;
    this.footer.hide();
    if (error) stream.line(stream.paint(colourOf(status), `helix: ${sanitize(error.message)}`));
    if (error && status !== "cancelled") stream.line(adviceFor(error));
    const figures = `${plural(steps, "step")}, ${formatUsage(usage)}, ${formatDuration(elapsedMs)}`;
    const next = status === "completed" || this.inChat ? `run ${run}` : `go on with: helix resume ${run}`;
    stream.line(`${stream.paint(colourOf(status), status)}: ${figures} ${stream.paint("dim", `(${next})`)}`);
  }

  #linesFor({ run, type, data }: RunEvent, isChild: boolean): string[] {
    const { stream } = this;
    switch (type) {
      case "context.loaded":
        if (this.#hasShownContext) return [];
        this.#hasShownContext = true;
        return [projectContextLine(data.projectChars)];
      case "warning":
        return [stream.paint("yellow", `warning: ${cell(data.message, 1000)}`)];
      case "model.retrying":
        return [stream.paint("yellow", `retrying in ${formatDuration(data.delayMs)}: ${cell(data.reason, 300)}`)];
      case "model.replied": {
        const remark = data.parts.some((part) => part.type === "call") && !(this.inChat && !isChild) &&
          cell(replyText(data.parts), 300);
        return remark ? [stream.paint("dim", remark)] : [];
      }
      case "tool.started":
        if (stream.isTerminal) this.#edits.set(run, declarationOf(builtInTool(data.name), data.input).edit);
        return [`${stream.paint("cyan", ">")} ${sanitize(data.title!)}`];
      case "tool.finished": {
        const edit = this.#edits.get(run);
        this.#edits.delete(run);
        if (!data.isError) return edit ? this.#diff(edit.before, edit.after) : [];
        const lines = data.text.trimEnd().split("\n");
        // A command says why it failed at the end of its output, and any other tool at the start.
        return (builtInTool(data.name)?.effect === "exec" ? lines.slice(-3) : lines.slice(0, 1)).map((line) =>
          stream.paint("red", `  ${cell(line, 300)}`)
        );
      }
      case "verify.started":
        return [`${stream.paint("cyan", ">")} ${data.check ?? "verify"} ${cell(data.command, 160)}`];
      case "user.message":
        return UNSHOWN_SOURCES.includes(data.source) ? [] : [stream.paint("yellow", `  ${cell(data.text, 300)}`)];
      case "project.switched":
        return [`Now in ${cell(data.workdir, 300)}`];
      case "history.compacted": {
        const [before, after] = [data.tokensBefore, data.tokensAfter].map(formatTokens);
        return [stream.paint("dim", `Compacted the history from ${before} to ${after} tokens.`)];
      }
      case "run.finished":
        return isChild
          ? [`${stream.paint(colourOf(data.status), data.status)}: ${cell(data.error?.message ?? data.text)}`]
          : [];
      default:
        return [];
    }
  }

  /** Cuts a line to the terminal's width, since many agents' calls are hard to follow when each wraps. */
  #oneRow(line: string): string {
    const width = this.stream.isTerminal ? this.stream.size.columns : Infinity;
    return Bun.stringWidth(line) > width ? `${Bun.sliceAnsi(line, 0, width - 1)}…` : line;
  }

  #diff(before: string, after: string): string[] {
    const ended = (text: string): string => text.slice(0, MAX_DIFF_CHARS).replace(/(?<=[^\n])$/, "\n");
    const lines = diffLines(ended(before), ended(after)).flatMap(({ added, removed, value }) =>
      value.replace(/\n$/, "").split("\n").map((line) =>
        this.stream.paint(
          added ? "green" : removed ? "red" : "dim",
          `  ${added ? "+" : removed ? "-" : " "} ${sanitize(line).slice(0, 200)}`,
        )
      )
    );
    return lines.length > MAX_DIFF_LINES
      ? [...lines.slice(0, MAX_DIFF_LINES), `  … ${lines.length - MAX_DIFF_LINES} more lines`]
      : lines;
  }
}
