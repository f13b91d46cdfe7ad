import { openHost } from "../../config/load.ts";
import type { Cleaned } from "../../fleet/protocol/cleaned.ts";
import { readFleet } from "../../fleet/log.ts";
import { describeCounts, listFleets, reportOf } from "../../fleet/report/report.ts";
import { statusWordOf } from "../../fleet/report/stages.ts";
import { messageOf } from "../../util/errors.ts";
import { plural } from "../../util/text.ts";
import type { Invocation } from "../arguments.ts";
import { FleetSession } from "../fleet-session.ts";
import { checkReportPath, printReport } from "../terminal/fleet-summary.ts";
import { cell, colourOf, formatUsage } from "../terminal/format.ts";
import { columns } from "../terminal/streams.ts";

export async function status(invocation: Invocation): Promise<number> {
  const id = invocation.operands[0]!;
  checkReportPath(invocation);
  // Without --refresh this needs no configuration, so it works even if that is broken.
  const session = invocation.has("refresh") && new FleetSession(invocation);
  const report = session
    ? await session.fleets.refresh(id, { watcher: { warn: session.progress.warn } })
    : reportOf(readFleet(openHost(invocation.launch), id));
  printReport(invocation, report, { withJobs: true, withScript: true });
  return 0;
}

export function list(invocation: Invocation): number {
  const fleets = listFleets(openHost(invocation.launch));
  const { out, err } = invocation.terminal;
  const rows = fleets.map(({ fleet, counts, usage, task, ...ending }) => [
    fleet,
    out.paint(colourOf(statusWordOf(ending)), statusWordOf(ending)),
    describeCounts(counts),
    formatUsage(usage),
    cell(task, 50),
  ]);
  if (invocation.has("json")) out.json({ fleets });
  else if (rows.length) out.line(columns(rows).join("\n"));
  else err.line("There are no stored fleets.");
  return 0;
}

export async function cancel(invocation: Invocation): Promise<number> {
  const session = new FleetSession(invocation);
  const fleet = invocation.operands[0]!;
  const cancelled = await session.fleets.cancel(fleet, session.signal, session.queueFor(fleet));
  const { out } = invocation.terminal;
  if (invocation.has("json")) out.json({ fleet, cancelled });
  else out.line(cancelled ? `Cancelled ${fleet}. Go on with: helix fleet resume ${fleet}` : `${fleet} is not running.`);
  return 0;
}

export async function clean(invocation: Invocation): Promise<number> {
  const session = new FleetSession(invocation);
  const { out, err } = invocation.terminal;
  const [named] = invocation.operands;
  const force = invocation.has("force") ?? false;
  const idle = (): string[] =>
    session.fleets.list().filter(({ status }) => status !== "running").map(({ fleet }) => fleet);
  const fleets: Cleaned[] = [];
  let code = 0;
  for (const fleet of named ? [named] : idle()) {
    try {
      fleets.push(await session.fleets.clean(fleet, force, session.queueFor(fleet)));
    } catch (error) {
      if (named) throw error;
      err.line(`helix: ${fleet}: ${cell(messageOf(error), 500)}`);
      code = 1;
    }
  }
  if (invocation.has("json")) out.json({ fleets });
  else for (const line of fleets.flatMap(describeCleaned)) out.line(line);
  return code;
}

function describeCleaned({ fleet, gone, removed, kept }: Cleaned): string[] {
  const forceWould = `--force also deletes its record${kept.length ? ", and:" : "."}`;
  return [
    gone
      ? `Deleted ${fleet}. Its branches in your own repositories stay.`
      : `${fleet}: deleted ${plural(removed.length, "clone")}. ${forceWould}`,
    ...kept.map(({ path, reason }) => cell(`- ${path}, which holds ${reason}`, 500)),
  ];
}
