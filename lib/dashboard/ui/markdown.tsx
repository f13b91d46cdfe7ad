// Draws Markdown from its tokens, so no text ever becomes HTML. Raw HTML is shown as written, and an image as a link.
import { lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { type ComponentChildren, h, type VNode } from "preact";
import { useMemo } from "preact/hooks";
import { attempt } from "../../util/errors.ts";
import { clip, oneLine } from "../../util/text.ts";
import { ExternalLink } from "./format.tsx";
import { Output } from "./page.tsx";

/** Parsing takes more than linear time on some texts, so a longer one is shown plain. */
const MAX_CHARS = 30_000;
const MAX_DEPTH = 20;
const MAX_PREVIEW_CHARS = 300;
const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", nbsp: "\u00a0" };

export function Markdown({ text }: { text: string }): VNode {
  return useMemo(() => {
    const tokens = text.length <= MAX_CHARS && attempt(() => lexer(text));
    return <div class="markdown">{tokens ? drawAll(tokens, 0) : <p class="verbatim">{text}</p>}</div>;
  }, [text]);
}

/** The start of a text as one line, without its Markdown. */
export function MarkdownPreview({ text }: { text: string }): VNode {
  return useMemo(() => <>{oneLine(wordsOf(lexer(clip(text, MAX_PREVIEW_CHARS))), MAX_PREVIEW_CHARS)}</>, [text]);
}

function wordsOf(tokens: Token[]): string {
  return (tokens as MarkedToken[]).map((token) => {
    if (token.type === "list") return ` ${token.items.map((item) => wordsOf(item.tokens)).join("; ")} `;
    const words = "tokens" in token && token.tokens ? wordsOf(token.tokens) : "text" in token ? token.text : token.raw;
    return token.type === "heading" ? `${words}: ` : words;
  }).join("");
}

function drawAll(tokens: Token[], depth: number): ComponentChildren {
  return tokens.map((token) => depth < MAX_DEPTH ? draw(token as MarkedToken, depth + 1) : token.raw);
}

function draw(token: MarkedToken, depth: number): ComponentChildren {
  const inner = "tokens" in token && token.tokens && drawAll(token.tokens, depth);
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "paragraph":
      return <p>{inner}</p>;
    case "heading":
      // The page's own headings come first in its outline.
      return h(`h${Math.min(6, token.depth + 2)}`, null, inner);
    case "blockquote":
    case "strong":
    case "em":
    case "del":
    case "br":
    case "hr":
      return h(token.type, null, inner);
    case "list":
      return token.ordered
        ? <ol start={Number(token.start)}>{drawAll(token.items, depth)}</ol>
        : <ul>{drawAll(token.items, depth)}</ul>;
    case "list_item":
      return <li>{inner}</li>;
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "code":
      return <Output>{token.text}</Output>;
    case "codespan":
      return <code>{token.text}</code>;
    case "table":
      return drawTable(token, depth);
    case "link":
      return <ExternalLink url={decodeEntities(token.href)}>{inner}</ExternalLink>;
    case "image":
      return <ExternalLink url={decodeEntities(token.href)}>[image: {token.text || token.href}]</ExternalLink>;
    case "escape":
      return token.text;
    case "text":
      return inner || decodeEntities(token.text);
    default:
      return <span class="verbatim">{token.raw}</span>;
  }
}

function drawTable({ header, rows }: Tokens.Table, depth: number): VNode {
  const drawRow = (cells: Tokens.TableCell[], tag: string): VNode => (
    <tr>{cells.map(({ tokens, align }) => h(tag, { style: { textAlign: align } }, drawAll(tokens, depth)))}</tr>
  );
  return (
    <table tabIndex={0}>
      <thead>{drawRow(header, "th")}</thead>
      <tbody>{rows.map((cells) => drawRow(cells, "td"))}</tbody>
    </table>
  );
}

function decodeEntities(text: string): string {
  return text.replace(
    /&(?:(amp|lt|gt|quot|apos|nbsp)|#(\d{1,7}|x[\da-fA-F]{1,6}));/g,
    (whole, name, code) => ENTITIES[name] ?? attempt(() => String.fromCodePoint(Number(`0${code}`))) ?? whole,
  );
}
