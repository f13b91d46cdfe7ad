import type { VNode } from "preact";
import { Icon, type IconName } from "./icon.tsx";

export type Tone = "success" | "danger" | "warning" | "active" | "merged" | "neutral" | "waiting";

/** How each status looks, in the order of a bar. Each has an icon, so that colour is never the only sign. */
const LOOKS: Record<string, [Tone, IconName]> = {
  merged: ["merged", "merge"],
  ready: ["success", "check"],
  completed: ["success", "check"],
  changed: ["success", "check"],
  waiting_for_checks: ["active", "clock"],
  waiting_for_review: ["active", "circle"],
  needs_sync: ["warning", "alert"],
  needs_person: ["danger", "alert"],
  passed: ["success", "check"],
  unchanged: ["neutral", "dash"],
  skipped: ["neutral", "dash"],
  rejected: ["neutral", "cross"],
  closed: ["neutral", "cross"],
  failed: ["danger", "cross"],
  limit: ["warning", "pause"],
  cancelled: ["warning", "pause"],
  interrupted: ["warning", "pause"],
  running: ["active", "spinner"],
  queued: ["waiting", "clock"],
};

function lookOf(status: string): [Tone, IconName] {
  return Object.hasOwn(LOOKS, status) ? LOOKS[status]! : ["neutral", "circle"];
}

export function Status({ status, label = status }: { status: string; label?: string }): VNode {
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
    <span class={`status-icon ${tone}`} role="img" aria-label={status}>
      <Icon name={icon} />
    </span>
  );
}

export type Counts = Partial<Record<string, number>>;

export function countBy<Item>(items: Item[], keyOf: (item: Item) => string): Counts {
  return Object.fromEntries([...Map.groupBy(items, keyOf)].map(([key, group]) => [key, group.length]));
}

/** Returns the statuses that have a count, with it, in the order of a bar. */
export function inOrder(counts: Counts): [string, number][] {
  return Object.keys(LOOKS).flatMap((status) => counts[status] ? [[status, counts[status]]] : []);
}

export function describeCounts(counts: Counts): string {
  return inOrder(counts).map(([status, count]) => `${count.toLocaleString("en")} ${status}`).join(", ");
}

/** A bar with one part for each status, as wide as its share. */
export function Bar({ counts }: { counts: Counts }): VNode {
  return (
    <div class="bar" role="img" aria-label={describeCounts(counts)}>
      {inOrder(counts).map(([status, count]) => (
        <span key={status} class={lookOf(status)[0]} style={{ flexGrow: count }} />
      ))}
    </div>
  );
}
