import { dirname, resolve } from "node:path";
import { exitCodeOf } from "../../core/outcome.ts";
import type { Status } from "../../core/protocol/outcome.ts";
import { readFleetFile } from "../../fleet/file.ts";
import { checkJobSettings, type Fleet, resumeFleet, startFleet } from "../../fleet/fleet.ts";
import { type FleetOptions, type FleetPlan, type Named, optionsOf, planFleet } from "../../fleet/plan.ts";
import { parseRepoList } from "../../fleet/repo-list.ts";
import { reportOf } from "../../fleet/report.ts";
import { isRepository } from "../../fleet/sources.ts";
import { initialFleet } from "../../fleet/state.ts";
import { isUrl } from "../../git/clone.ts";
import { folderOf, newId } from "../../store/folders.ts";
import { statOf } from "../../system/paths.ts";
import { definedOnly } from "../../util/objects.ts";
import { plural } from "../../util/text.ts";
import type { Invocation } from "../arguments.ts";
import { cancellation } from "../cancellation.ts";
import { readNamedFileOrPipe } from "../input.ts";
import { openWithQueue, queueOf } from "../queue-url.ts";
import { settingsFrom } from "../settings.ts";
import { FleetProgress } from "../terminal/fleet-progress.ts";
import { checkReportPath, printReport, writeReportFile } from "../terminal/fleet-summary.ts";
import { cell } from "../terminal/format.ts";
import { columns } from "../terminal/streams.ts";

export async function run(invocation: Invocation): Promise<number> {
  const { runtime, queue } = openWithQueue(invocation);
  const { host } = runtime;
  const path = invocation.operands[0] && resolve(host.cwd, invocation.operands[0]);
  const file = path ? readFleetFile(path) : {};
  const [fromFile, fromFlags] = [optionsOf(file), optionsFrom(invocation)];
  const deny = [...fromFile.settings.deny ?? [], ...fromFlags.settings.deny ?? []];
  const options = { ...fromFile, ...fromFlags, settings: { ...fromFile.settings, ...fromFlags.settings, deny } };

  const listed = parseRepoList(await readNamedFileOrPipe(invocation, "repos-from") ?? "");
  const flagged: Named[] = [
    ...(invocation.list("repo") ?? []).map((entry) => ({ entry: entry.trim(), from: host.cwd })),
    ...listed.map((entry) => ({ entry, from: listBase(invocation, entry) })),
  ];
  const replaced = invocation.has("repo") || invocation.has("repos-from");
  const repos = replaced ? flagged : (file.repos ?? []).map((entry) => ({ entry, from: dirname(path!) }));
  const id = invocation.text("id") ?? newId();
  // Refuses a bad id, in a dry run too.
  folderOf(host, "fleet", id);
  const plan = planFleet(host, id, options, repos);
  if (!invocation.has("dry-run")) return conduct(invocation, await startFleet(runtime, id, plan, queue));

  await checkJobSettings(runtime, plan.settings);
  listJobs(invocation, id, plan);
  return 0;
}

export async function resume(invocation: Invocation): Promise<number> {
  const { runtime, queue } = openWithQueue(invocation);
  const id = invocation.operands[0]!;
  const changes = optionsFrom(invocation);
  const named = invocation.list("job");
  return conduct(invocation, await resumeFleet(runtime, id, changes, named, queueOf(invocation, runtime, id, queue)));
}

/** A list's folders are relative to it, as a fleet file's are, or else to where the command that made it was run. */
function listBase(invocation: Invocation, entry: string): string {
  const list = invocation.path("repos-from")!;
  const beside = dirname(list);
  const { cwd } = invocation.launch;
  if (list.startsWith("/dev/") || !statOf(list)?.isFile()) return cwd;
  return !isRepository(resolve(beside, entry)) && isRepository(resolve(cwd, entry)) ? cwd : beside;
}

function optionsFrom(invocation: Invocation): FleetOptions {
  invocation.exclusive("push", "no-push");
  checkReportPath(invocation);
  const { concurrency, verify, ...settings } = settingsFrom(invocation);
  const text = (flag: string): string | undefined => invocation.text(flag)?.trim();
  return definedOnly({
    task: text("task"),
    branch: text("branch"),
    message: text("message"),
    when: text("when"),
    setup: text("setup"),
    verify,
    publish: text("publish"),
    push: invocation.has("no-push") ? false : invocation.has("push"),
    canary: invocation.count("canary", 0),
    concurrency,
    settings: definedOnly(settings),
  });
}

async function conduct(invocation: Invocation, { log, run }: Fleet): Promise<number> {
  const { err } = invocation.terminal;
  const { fleet, plan, jobs } = log.state;
  const table = new FleetProgress(err, log.state);
  log.onEvent = (event) => table.show(event);
  err.line(`Fleet ${fleet}: ${plural(jobs.size, "job")}`);
  if (plan.publish && !plan.push) table.warn("Nothing is published until it is pushed, with --push.");
  table.footer.show();
  const report = await run(cancellation(invocation), table).finally(() => table.footer.hide());
  if (report.error) err.line(`helix: ${cell(report.error.message, 500)}`);
  printReport(invocation, report, false);
  return exitCodeOf({ status: report.status as Status, error: report.error });
}

function listJobs(invocation: Invocation, id: string, plan: FleetPlan): void {
  const { out, err } = invocation.terminal;
  const state = initialFleet(id, plan, new Date().toISOString());
  const report = reportOf({ state: { ...state, ending: { status: "completed" } }, unfinished: "interrupted" });
  writeReportFile(invocation, report);
  if (invocation.has("json")) return out.json({ ...report, dryRun: true });
  const rows = plan.jobs.map(({ repo, ref, dir }, at) => {
    const job = report.jobs[at]!;
    const notes = [
      dir && `in ${dir}`,
      ref && `from ${ref}`,
      !isUrl(repo) && !isRepository(repo) && "will fail: not a repository",
    ];
    return [cell(job.name, 40), cell(job.repo, 200), cell(job.branch), cell(notes.filter(Boolean).join(", "), 200)];
  });
  out.line(columns(rows).join("\n"));
  err.line(`${plural(rows.length, "job")}. Nothing was started.`);
}
