import type { VNode } from "preact";
import type { Report } from "../../fleet/protocol/report.ts";
import { formatDuration } from "../../util/duration.ts";
import { Facts, Output } from "../ui/page.tsx";
import { Upkeep } from "./upkeep.tsx";

/** A fleet's task, scripts and settings. Each setting has the name that it has in a fleet file. */
export function Settings({ report }: { report: Report }): VNode {
  const { script, timeoutMs, ...settings } = report.settings;
  const rows = Object.entries({ ...settings, timeout: timeoutMs && formatDuration(timeoutMs) })
    .filter(([, value]) => value !== undefined && !(Array.isArray(value) && !value.length))
    .map(([key, value]) => [key, <code key={key}>{typeof value === "string" ? value : JSON.stringify(value)}</code>]);
  return (
    <>
      <TextCard title="Task" text={report.task} />
      <TextCard title="Script" text={script} />
      <TextCard title="Learnt script" text={report.script} />
      <section class="card stack settings">
        <h2>Settings</h2>
        <Facts facts={Object.fromEntries(rows)} />
      </section>
      <Upkeep report={report} />
    </>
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
