import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import { hrefWith, type Query, replace, useRoute } from "../router.ts";
import { Icon } from "./icon.tsx";
import { useShortcuts } from "./shortcuts.tsx";
import { labelOf, StatusIcon } from "./status.tsx";

export interface Choice {
  status: string;
  count?: number;
}

/** A search box and a choice of status. They are kept in the address, as `q` and `status`. */
export function Filter({ label, choices }: { label: string; choices: Choice[] }): VNode {
  const { q = "", status: chosen } = useRoute().query;
  const input = useRef<HTMLInputElement>(null);
  useShortcuts({ "/": () => input.current!.focus() });
  const change = (changes: Query): void => replace(hrefWith({ ...changes, page: undefined, cursor: undefined }));
  // The chosen status stays on show when its last row goes, so that the empty list has a visible cause.
  const shown = chosen && !choices.some(({ status }) => status === chosen)
    ? [...choices, { status: chosen, count: 0 }]
    : choices;
  return (
    <div class="filter" role="search">
      <label class="search-box">
        <Icon name="search" />
        <input
          ref={input}
          type="search"
          aria-label={label}
          placeholder={label}
          value={q}
          onInput={(event) => change({ q: event.currentTarget.value })}
        />
      </label>
      <div class="chips" role="group" aria-label="Status">
        <button type="button" aria-pressed={!chosen} onClick={() => change({ status: undefined })}>all</button>
        {shown.map(({ status, count }: Choice) => (
          <button
            key={status}
            type="button"
            aria-pressed={status === chosen}
            onClick={() => change({ status })}
          >
            <span aria-hidden="true">
              <StatusIcon status={status} />
            </span>
            {labelOf(status)} {count !== undefined && <span class="count">{count.toLocaleString("en")}</span>}
          </button>
        ))}
      </div>
    </div>
  );
}

/** Whether each word of a search is in one of the texts, in any case. */
export function matchesSearch(search: string | undefined, ...texts: (string | null | undefined)[]): boolean {
  if (!search) return true;
  const all = texts.join("\n").toLowerCase();
  return search.toLowerCase().split(/\s+/).every((word) => all.includes(word));
}
