import type { Usage } from "../core/protocol/outcome.ts";
import { formatCost, totalTokens } from "../core/usage.ts";
import { type Content, el, notify, redrawn } from "./dom.ts";

export function badge(status: string): HTMLElement {
  return el("span", { className: `status ${status}` }, status);
}

export function link(text: string, ...path: string[]): HTMLElement {
  return el("a", { href: `#/${path.map(encodeURIComponent).join("/")}`, title: text }, text);
}

export function spend(usage: Usage): string {
  return `${formatCost(usage.costUsd)} · ${totalTokens(usage).toLocaleString()} tokens`;
}

export function time(iso: string): string {
  return new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

export function bar(counts: Record<string, number>): HTMLElement {
  const label = Object.entries(counts).map(([status, count]) => `${count} ${status}`).join(", ");
  const inOrder = Object.entries(counts).sort(([a], [b]) => lateness(a) - lateness(b));
  return el(
    "div",
    { className: "bar", role: "img", ariaLabel: label, title: label },
    ...inOrder.map(([status, count]) => {
      const part = el("span", { className: `status ${status}` });
      part.style.flexGrow = String(count);
      return part;
    }),
  );
}

function lateness(status: string): number {
  return ["running", "queued"].indexOf(status);
}

function button(label: string, act: () => Promise<unknown>): HTMLElement {
  return el("button", { type: "button", onclick: () => act().then(() => notify(""), notify) }, label);
}

/** Cancel for what is live, and Resume for what stopped short. */
export function controls(status: string, act: (action: string) => Promise<unknown>): Content {
  if (status === "running" || status === "queued") return button("Cancel", () => act("cancel"));
  return status !== "completed" && button("Resume", () => act("resume"));
}

export interface Field {
  name: string;
  label: string;
  kind?: "lines" | "number" | "password";
  required?: boolean;
}

/** `submit` gets the fields that are filled in. */
export function form(
  fields: Field[],
  action: string,
  submit: (values: Record<string, string | number>) => Promise<unknown>,
): HTMLElement {
  const inputs = fields.map(({ name, kind, required = false }) =>
    kind === "lines"
      ? el("textarea", { name, required, rows: 3 })
      : el("input", { name, required, type: kind ?? "text", step: "any" })
  );
  const node = el(
    "form",
    {},
    ...fields.map(({ label }, at) => el("label", {}, label, inputs[at])),
    el("button", {}, action),
  );
  node.onsubmit = (event) => {
    event.preventDefault();
    const filled = inputs.filter((input) => input.value.trim());
    const values = Object.fromEntries(
      filled.map(({ name, type, value }) => [name, type === "number" ? Number(value) : value.trim()]),
    );
    submit(values).then(() => (notify(""), node.reset()), notify);
  };
  return node;
}

export interface Column<Row> {
  title: string;
  width?: "narrow" | "medium";
  cell(row: Row): Content;
}

/** A table that touches only the rows that changed, which keeps a thousand of them cheap. */
export function table<Row>(
  columns: Column<Row>[],
  keyOf: (row: Row) => string,
  whenEmpty: string,
): { node: HTMLElement; show(rows: Row[]): void } {
  const body = el("tbody");
  const empty = el("p", { className: "quiet", hidden: true }, whenEmpty);
  const head = el(
    "tr",
    {},
    ...columns.map(({ title, width = "" }) => el("th", { className: width, scope: "col" }, title)),
  );
  const create = (): { tr: HTMLElement; draw(row: Row): void } => {
    const tr = el("tr");
    return { tr, draw: redrawn(tr, (row: Row) => columns.map(({ cell }) => el("td", {}, cell(row)))) };
  };
  let drawn = new Map<string, ReturnType<typeof create>>();
  return {
    node: el("div", {}, el("table", {}, el("thead", {}, head), body), empty),
    show(rows) {
      const next = new Map(rows.map((row) => [keyOf(row), drawn.get(keyOf(row)) ?? create()]));
      for (const [key, { tr }] of drawn) if (!next.has(key)) tr.remove();
      let place = body.firstElementChild;
      for (const row of rows) {
        const { tr, draw } = next.get(keyOf(row))!;
        draw(row);
        if (tr === place) place = tr.nextElementSibling;
        else body.insertBefore(tr, place);
      }
      drawn = next;
      empty.hidden = rows.length > 0;
    },
  };
}
