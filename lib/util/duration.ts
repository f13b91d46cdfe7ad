const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** Timers fire at once when asked to wait longer than this. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

export const DURATION_HINT = "a duration such as 90s, 30m or 2h";

/** Parses a duration such as `90s` into milliseconds, or returns undefined. A bare number is seconds. */
export function parseDuration(text: string): number | undefined {
  const match = /^(\d+(?:\.\d+)?) ?(ms|s|m|h|d)?$/.exec(text.trim());
  return match ? Math.round(Number(match[1]) * UNIT_MS[match[2] ?? "s"]!) : undefined;
}

export function formatDuration(ms: number): string {
  if (ms < 60_000) return `${Number((ms / 1000).toFixed(1))}s`;
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 60) return `${minutes}m ${Math.floor(ms / 1000) % 60}s`;
  return `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}
