import type { VNode } from "preact";
import { formatDuration } from "../../util/duration.ts";
import { Facts, Output } from "../ui/page.tsx";
import type { FleetView } from "./report.ts";
import { Upkeep } from "./upkeep.tsx";

/** A fleet's task, scripts and settings. Each setting has the name that it has in a fleet file. */
export function Settings({ report }: { report: FleetView }): VNode {
  const { script, ...settings } = report.settings;
  return (
    <>
      <TextCard title="Task" text={report.task} />
      <TextCard title="Script" text={script} />
      <TextCard title="Learnt script" text={report.script} />
      <KeysCard title="Settings" keys={settings} />
      <Upkeep report={report} />
    </>
  );
}

export function KeysCard(
  { title, keys }: { title: string; keys: { timeoutMs?: number; [key: string]: unknown } },
): VNode | null {
  const { timeoutMs, ...rest } = keys;
  const rows = Object.entries({ ...rest, timeout: timeoutMs && formatDuration(timeoutMs) })
    .filter(([, value]) => value !== undefined && !(Array.isArray(value) && !value.length))
    .map(([key, value]) => [key, <code key={key}>{typeof value === "string" ? value : JSON.stringify(value)}</code>]);
  if (!rows.length) return null;
  return (
    <section class="card stack settings">
      <h2>{title}</h2>
      <Facts facts={Object.fromEntries(rows)} />
    </section>
  );
}

export function TextCard({ title, text }: { title: string; text?: string | null }): VNode | null {
  if (!text) return null;
  return (
    <section class="card stack">
      <h2>{title}</h2>
      <Output>{text}</Output>
    </section>
  );
}
