import type { ComponentChildren, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Usage } from "../../core/protocol/outcome.ts";
import { formatCost, totalTokens } from "../../core/usage.ts";
import { formatDuration } from "../../util/duration.ts";

const DATE_AND_TIME = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
});

export function formatTime(time: string | number): string {
  return DATE_AND_TIME.format(new Date(time));
}

export function Time({ at }: { at: string }): VNode {
  return <time dateTime={at} title={new Date(at).toLocaleString()}>{formatTime(at)}</time>;
}

/** Counts the seconds since a moment. */
export function Elapsed({ since }: { since: string }): VNode {
  const [now, setNow] = useState(Date.now());
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return <>{formatDuration(Math.max(0, Math.round((now - Date.parse(since)) / 1000) * 1000))}</>;
}

export function formatTokenCount(usage: Usage): string {
  return `${totalTokens(usage).toLocaleString("en")} tokens`;
}

/** Shows a cost, or the tokens where the price is unknown. */
export function Spend({ usage }: { usage: Usage }): VNode {
  const tokens = formatTokenCount(usage);
  return <span class="number" title={tokens}>{usage.costUsd === null ? tokens : formatCost(usage.costUsd)}</span>;
}

export function lastPart(path: string): string {
  return path.split("/").findLast(Boolean) ?? path;
}

/** A link to another site. An address that is not for the web or for mail could run code, so it gives plain text. */
export function ExternalLink({ url, children }: { url: string; children: ComponentChildren }): VNode {
  if (!/^(https?:\/\/|mailto:)/i.test(url)) return <>{children}</>;
  return <a href={url} title={url} target="_blank" rel="noopener noreferrer">{children}</a>;
}
