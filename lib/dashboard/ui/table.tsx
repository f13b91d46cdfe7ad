// The one table. On a narrow screen each row becomes a card, and long text wraps and is never cut to a few letters.
import type { ComponentChildren, VNode } from "preact";
import { hrefWith, useRoute } from "../router.ts";

const PAGE_SIZE = 100;

export interface Column<Row> {
  title: string;
  /** A `name` heads the card, `text` gets a line of its own, and the rest share a line. A `number` is set to the right. */
  kind?: "name" | "text" | "number";
  cell(row: Row): ComponentChildren;
}

export interface Selection {
  keys: ReadonlySet<string>;
  set(keys: ReadonlySet<string>): void;
}

interface TableProps<Row> {
  label: string;
  columns: Column<Row>[];
  rows: Row[];
  keyOf(row: Row): string;
  /** What to say when there are no rows. */
  empty: string;
  selection?: Selection;
}

/** Draws one page of the rows. The address says which. */
export function Table<Row>({ label, columns, rows, keyOf, empty, selection }: TableProps<Row>): VNode {
  const pages = Math.ceil(rows.length / PAGE_SIZE);
  const page = Math.max(1, Math.min(pages, parseInt(useRoute().query.page ?? "") || 1));
  if (!rows.length) return <p class="card empty">{empty}</p>;
  const first = (page - 1) * PAGE_SIZE;
  const shown = rows.slice(first, first + PAGE_SIZE);
  return (
    <>
      <div class="card table">
        <table aria-label={label} class={selection && "selectable"}>
          <thead>
            <tr>
              {selection && (
                <th class="select">
                  <Checkbox label={`Select all ${rows.length}`} keys={rows.map(keyOf)} selection={selection} />
                </th>
              )}
              {columns.map(({ title, kind }) => <th key={title} scope="col" class={kind}>{title}</th>)}
            </tr>
          </thead>
          <tbody>
            {shown.map((row) => (
              <tr key={keyOf(row)}>
                {selection && (
                  <td class="select">
                    <Checkbox label={`Select ${keyOf(row)}`} keys={[keyOf(row)]} selection={selection} />
                  </td>
                )}
                {columns.map(({ title, kind, cell }) => <td key={title} class={kind}>{cell(row)}</td>)}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {pages > 1 && (
        <Pager
          previous={page > 1 && hrefWith({ page: String(page - 1) })}
          next={page < pages && hrefWith({ page: String(page + 1) })}
        >
          {first + 1}–{first + shown.length} of {rows.length.toLocaleString("en")}
        </Pager>
      )}
    </>
  );
}

function Checkbox({ label, keys, selection }: { label: string; keys: string[]; selection: Selection }): VNode {
  const chosen = keys.filter((key) => selection.keys.has(key)).length;
  const all = chosen === keys.length;
  const toggle = (): void =>
    selection.set(all ? selection.keys.difference(new Set(keys)) : selection.keys.union(new Set(keys)));
  return (
    <label>
      <input type="checkbox" aria-label={label} checked={all} indeterminate={chosen > 0 && !all} onChange={toggle} />
    </label>
  );
}

interface PagerProps {
  previous?: string | false;
  next?: string | false;
  labels?: [previous: string, next: string];
  children?: ComponentChildren;
}

export function Pager({ previous, next, labels = ["Previous", "Next"], children }: PagerProps): VNode {
  const link = (address: PagerProps["next"], label: string): VNode =>
    address
      ? <a class="button" href={address} onClick={() => scrollTo(0, 0)}>{label}</a>
      : <span class="button" aria-disabled>{label}</span>;
  return (
    <nav class="pager" aria-label="Pages">
      {link(previous, labels[0])}
      <span class="quiet">{children}</span>
      {link(next, labels[1])}
    </nav>
  );
}
