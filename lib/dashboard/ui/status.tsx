import type { VNode } from "preact";
import { STAGE_NAMES } from "../../fleet/report/stages.ts";
import { Icon, type IconName } from "./icon.tsx";

export type Tone = "success" | "danger" | "warning" | "active" | "review" | "merged" | "neutral" | "waiting";

/** How each status looks, in the order of a bar. Each has an icon, so that colour is never the only sign. */
const LOOKS: Record<string, [Tone, IconName]> = {
  merged: ["merged", "merge"],
  in_queue: ["active", "merge"],
  ready: ["success", "check"],
  completed: ["success", "check"],
  changed: ["success", "check"],
  waiting_for_checks: ["active", "clock"],
  waiting_for_review: ["review", "eye"],
  needs_sync: ["warning", "alert"],
  held: ["warning", "pause"],
  needs_person: ["danger", "alert"],
  passed: ["success", "check"],
  unchanged: ["neutral", "dash"],
  skipped: ["neutral", "dash"],
  waiting: ["neutral", "clock"],
  rejected: ["neutral", "cross"],
  closed: ["neutral", "cross"],
  failed: ["danger", "cross"],
  limit: ["warning", "pause"],
  cancelled: ["warning", "pause"],
  interrupted: ["warning", "pause"],
  running: ["active", "spinner"],
  queued: ["waiting", "clock"],
  unfinished: ["warning", "pause"],
  halted: ["danger", "pause"],
  soaking: ["active", "clock"],
  next: ["active", "chevron"],
  flagged: ["danger", "flag"],
  unchecked: ["warning", "alert"],
  reviewed: ["review", "ticked"],
  lapsed: ["warning", "unticked"],
  unreviewed: ["waiting", "unticked"],
  ended: ["neutral", "dash"],
};

const LABELS = new Map(Object.entries({ ...STAGE_NAMES, unreviewed: "to review", lapsed: "changed since review" }));

function lookOf(status: string): [Tone, IconName] {
  return Object.hasOwn(LOOKS, status) ? LOOKS[status]! : ["neutral", "circle"];
}

export function toneOf(status: string): Tone {
  return lookOf(status)[0];
}

export function labelOf(status: string): string {
  return LABELS.get(status) ?? status;
}

export function Status({ status, label = labelOf(status) }: { status: string; label?: string }): VNode {
  const [tone, icon] = lookOf(status);
  return (
    <span class={`status ${tone}`}>
      <Icon name={icon} />
      {label}
    </span>
  );
}

export function StatusIcon({ status }: { status: string }): VNode {
  const [tone, icon] = lookOf(status);
  return (
    <span class={`status-icon ${tone}`} role="img" aria-label={labelOf(status)} title={labelOf(status)}>
      <Icon name={icon} />
    </span>
  );
}

export type Counts = Partial<Record<string, number>>;

export function countBy<Item>(items: Item[], keyOf: (item: Item) => string): Counts {
  return Object.fromEntries([...Map.groupBy(items, keyOf)].map(([key, group]) => [key, group.length]));
}

/** Returns the statuses with their counts, in the order of a bar. Words that are no status come first. */
export function inOrder(counts: Counts): { status: string; count: number }[] {
  const order = Object.keys(LOOKS);
  return Object.entries(counts).map(([status, count = 0]) => ({ status, count }))
    .sort((a, b) => order.indexOf(a.status) - order.indexOf(b.status));
}

export function describeCounts(counts: Counts): string {
  return inOrder(counts).map(({ status, count }) => `${count.toLocaleString("en")} ${labelOf(status)}`).join(", ");
}

/** A bar with one part for each status, as wide as its share. The counts must stand beside it as text. */
export function Bar({ counts }: { counts: Counts }): VNode {
  return (
    <div class="bar" aria-hidden="true">
      {inOrder(counts).map(({ status, count }) => (
        <span
          key={status}
          class={toneOf(status)}
          style={{ flexGrow: count }}
        />
      ))}
    </div>
  );
}
