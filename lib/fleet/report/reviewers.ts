// Lists the open pull requests by the people whose review they wait for.
import { plural } from "../../util/text.ts";
import type { PullReport, Report } from "../protocol/report.ts";

const HOUR_MS = 3_600_000;

export interface Awaiting {
  name: string;
  pr: PullReport;
  /** Such as `3 days`. It is empty if the pull request has not been read since it was opened. */
  age: string;
}

/** The person with the most comes first, and of each person's pull requests the oldest. */
export function pullsByReviewer({ jobs }: Report, now = Date.now()): [reviewer: string, pulls: Awaiting[]][] {
  const awaited = jobs
    .flatMap(({ name, pr }) => pr?.state === "open" ? pr.waitingOn.map((reviewer) => ({ reviewer, name, pr })) : [])
    .sort((a, b) => Date.parse(a.pr.openedAt ?? "") - Date.parse(b.pr.openedAt ?? ""))
    .map((each) => ({ ...each, age: ageOf(each.pr, now) }));
  return [...Map.groupBy(awaited, ({ reviewer }) => reviewer)].sort(([, a], [, b]) => b.length - a.length);
}

function ageOf({ openedAt }: PullReport, now: number): string {
  if (!openedAt) return "";
  const hours = Math.floor((now - Date.parse(openedAt)) / HOUR_MS);
  if (hours < 1) return "under an hour";
  return hours < 48 ? plural(hours, "hour") : plural(Math.floor(hours / 24), "day");
}
