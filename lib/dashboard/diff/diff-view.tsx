import type { ComponentChildren, VNode } from "preact";
import { useMemo, useRef } from "preact/hooks";
import type { ShownPatch } from "../../core/protocol/diff.ts";
import { plural } from "../../util/text.ts";
import { Disclosure, Notice, Output, ShowMore } from "../ui/page.tsx";
import { useShortcuts } from "../ui/shortcuts.tsx";
import { changedLinesOf, type FileDiff, isChanged, keyOf, type Line, readPatch, wordsOf } from "./patch.ts";

/** A file starts folded if it is longer than this, or if the files open before it have that many lines in all. */
const MAX_OPEN_FILE_LINES = 400;
const MAX_OPEN_LINES = 2000;
const LINES_AT_FIRST = 1000;
const MAX_FILES_LISTED_OPEN = 12;

/** Characters that cannot be seen, or that reorder the text around them, and so could hide what a line does. */
const INVISIBLE = /((?!\t)[\p{Cc}\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff])/u;

interface DiffProps {
  shown: ShownPatch;
  usual?: string;
  /** The command that prints the whole patch. */
  command: string;
}

/** Draws a patch. If given the `usual` one, it marks the changed lines that are not in that, and lists those it lacks. */
export function DiffView({ shown: { diff: patch, totals, omitted }, usual, command }: DiffProps): VNode {
  const root = useRef<HTMLDivElement>(null);
  const headers = (): HTMLElement[] => [...root.current!.querySelectorAll<HTMLElement>(".file > summary")];
  const showFile = (index: number): void => {
    const header = headers()[index];
    header?.focus({ preventScroll: true });
    header?.parentElement?.scrollIntoView();
  };
  const current = (): number => headers().findIndex((header) => header.parentElement!.contains(document.activeElement));
  useShortcuts({ n: () => showFile(current() + 1), p: () => showFile(Math.max(0, current() - 1)) });

  return useMemo(() => {
    const parts = readPatch(patch);
    const files = parts.filter((part) => typeof part !== "string");
    const usualLines = usual ? changedLinesOf(readPatch(usual)) : undefined;
    const lacking = usualLines ? linesNotIn(usualLines, changedLinesOf(parts)) : [];
    const isUnusual = (line: Line): boolean => Boolean(usualLines && isChanged(line) && !usualLines.has(keyOf(line)));
    let openLines = 0;
    const startsOpen = ({ lines }: FileDiff): boolean =>
      lines.length <= MAX_OPEN_FILE_LINES && (openLines += lines.length + 1) <= MAX_OPEN_LINES;
    return (
      <div class="diff" ref={root}>
        {files.length > 0 && lacking.length > 0 && <LackingLines lines={lacking} />}
        {totals.files > 1 && <FileList files={files} totals={totals} onPick={showFile} />}
        {omitted.length > 0 && <OmittedFiles files={omitted} command={command} />}
        {parts.map((part, at) =>
          typeof part === "string"
            ? <Output key={at}>{part}</Output>
            : <FileView key={`${at} ${part.path}`} file={part} startsOpen={startsOpen(part)} isUnusual={isUnusual} />
        )}
      </div>
    );
  }, [patch, usual, totals]);
}

export function LineCounts({ added, removed }: { added: number; removed: number }): VNode {
  return (
    <span class="line-counts">
      <span class="success">+{added}</span> <span class="danger">−{removed}</span>
    </span>
  );
}

function linesNotIn(lines: Map<string, Line>, others: Map<string, Line>): Line[] {
  return [...lines].filter(([key]) => !others.has(key)).map(([, line]) => line);
}

/** An odd change may be odd only in what it leaves undone, which no line of its own can show. */
function LackingLines({ lines }: { lines: Line[] }): VNode {
  return (
    <Disclosure class="lacking" summary={`It lacks ${plural(lines.length, "line")} of the commonest change`}>
      <div class="card">
        <ShowMore items={lines} step={MAX_OPEN_FILE_LINES}>
          {({ kind, text }, at) => <LineView key={at} line={{ kind, text }} unusual={false} />}
        </ShowMore>
      </div>
    </Disclosure>
  );
}

function OmittedFiles({ files, command }: { files: ShownPatch["omitted"]; command: string }): VNode {
  return (
    <Notice tone="warning">
      <p>
        <strong>Too long to show: {plural(files.length, "file")}.</strong> <code>{command}</code> has the whole.
      </p>
      <ShowMore items={files} step={MAX_FILES_LISTED_OPEN}>
        {(file, at) => (
          <p key={at}>
            <span class="path">{revealed(file.path)}</span> <LineCounts {...file} />
          </p>
        )}
      </ShowMore>
    </Notice>
  );
}

function FileList(
  { files, totals, onPick }: { files: FileDiff[]; totals: ShownPatch["totals"]; onPick(index: number): void },
): VNode {
  const summary = (
    <>
      {plural(totals.files, "file")} <LineCounts {...totals} />
    </>
  );
  return (
    <Disclosure class="file-list" summary={summary} startsOpen={files.length <= MAX_FILES_LISTED_OPEN}>
      <ul aria-label="Files">
        {files.map((file, at) => (
          <li key={at}>
            <button type="button" onClick={() => onPick(at)}>
              <span class="path">{revealed(file.path)}</span>
              <LineCounts {...file} />
            </button>
          </li>
        ))}
      </ul>
    </Disclosure>
  );
}

function FileView(
  { file, startsOpen, isUnusual }: { file: FileDiff; startsOpen: boolean; isUnusual(line: Line): boolean },
): VNode {
  const summary = (
    <>
      <span class="path">{revealed(file.path)}</span>
      {file.notes.map((note) => <span key={note} class="tag">{revealed(note)}</span>)}
      <LineCounts {...file} />
    </>
  );
  return (
    <Disclosure class="card file" summary={summary} startsOpen={startsOpen}>
      <div class="lines">
        <ShowMore items={file.lines} step={LINES_AT_FIRST}>
          {(line, at) => <LineView key={at} line={line} unusual={isUnusual(line)} />}
        </ShowMore>
      </div>
    </Disclosure>
  );
}

/** The numbers and the sign are drawn by the style sheet, so that copying lines copies only their text. */
function LineView({ line, unusual }: { line: Line; unusual: boolean }): VNode {
  const Text = line.kind === "added" ? "ins" : line.kind === "removed" ? "del" : "span";
  // A carriage return matters only where the line endings are what changed.
  const hidesReturn = line.text.endsWith("\r") && (line.counterpart?.endsWith("\r") ?? true);
  const shown = hidesReturn
    ? { ...line, text: line.text.slice(0, -1), counterpart: line.counterpart?.slice(0, -1) }
    : line;
  return (
    <div
      class={`line ${line.kind} ${unusual ? "unusual" : ""}`}
      title={unusual ? "Not in the commonest change" : undefined}
    >
      <span data-number={line.oldNumber} />
      <span data-number={line.newNumber} />
      <Text class="code">
        {wordsOf(shown).map(({ text, changed }, at) =>
          changed ? <mark key={at}>{revealed(text)}</mark> : revealed(text)
        )}
      </Text>
    </div>
  );
}

export function revealed(text: string): ComponentChildren {
  return text.split(INVISIBLE).map((piece, at) => {
    if (at % 2 === 0) return piece;
    const code = piece.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0");
    return <span key={at} class="invisible">{piece === "\r" ? "CR" : `U+${code}`}</span>;
  });
}
