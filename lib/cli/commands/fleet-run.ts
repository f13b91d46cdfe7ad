// The commands that take jobs to their first commits: `fleet run`, `fleet apply`, `fleet resume` and `fleet add`.
import { dirname, resolve } from "node:path";
import { UsageError } from "../../core/errors.ts";
import type { Host } from "../../core/host.ts";
import { resumeSettings } from "../../core/narrow-settings.ts";
import { mergeJudges } from "../../core/proof.ts";
import { applyCommand } from "../../fleet/commands/apply.ts";
import { planChanges } from "../../fleet/commands/dry-run.ts";
import { addCommand, type FleetInput, resumeCommand, runCommand } from "../../fleet/commands/run.ts";
import { initialFleet } from "../../fleet/job/fleet.ts";
import { type FleetFile, optionsOf, readFleetFile } from "../../fleet/plan/file.ts";
import { readBundle } from "../../fleet/plan/files.ts";
import { planFleet } from "../../fleet/plan/plan.ts";
import type { FleetPlan, NamedRepo } from "../../fleet/protocol/plan.ts";
import { reportOf } from "../../fleet/report/report.ts";
import { ForgeAccess } from "../../fleet/repos/forges.ts";
import { checkJobSettings } from "../../fleet/workers.ts";
import { isRepository, isUrl } from "../../git/clone.ts";
import { folderOf, newId } from "../../store/folders.ts";
import { resolveTyped } from "../../system/paths.ts";
import { plural } from "../../util/text.ts";
import type { Invocation } from "../arguments.ts";
import { inputFrom, reposFrom } from "../fleet-input.ts";
import { FleetSession } from "../fleet-session.ts";
import { printChanges } from "../terminal/fleet-changes.ts";
import { writeReportFile } from "../terminal/fleet-summary.ts";
import { cell } from "../terminal/format.ts";
import { columns } from "../terminal/streams.ts";

export async function run(invocation: Invocation): Promise<number> {
  const session = new FleetSession(invocation);
  const { runtime, runtime: { host }, signal } = session;
  const { input, repos } = await fleetFrom(invocation, host);
  const id = invocation.text("id") ?? newId();
  // This refuses a bad id, in a dry run too.
  folderOf(host, "fleet", id);
  if (!invocation.has("dry-run")) return session.run(id, runCommand(id, input, repos));

  const forges = new ForgeAccess(runtime, signal);
  forges.onWait = session.progress.warn;
  const plan = await planFleet({ runtime, forges, signal }, id, input.options, repos);
  await checkJobSettings(runtime, plan.settings);
  listJobs(invocation, id, plan);
  return 0;
}

export async function apply(invocation: Invocation): Promise<number> {
  const id = invocation.text("id");
  if (!id) throw new UsageError("Give --id, which names the fleet that is to match the file.");
  const session = new FleetSession(invocation);
  const { runtime, signal, progress: { warn } } = session;
  const { input, repos } = await fleetFrom(invocation, runtime.host);
  const allowed = { redo: invocation.has("redo"), prune: invocation.has("prune") };
  const command = applyCommand(runtime.host, id, input, repos, allowed);
  if (!invocation.has("dry-run")) return session.run(id, command);
  printChanges(invocation, await planChanges(runtime, id, command, input, { signal, watcher: { warn } }));
  return 0;
}

export function resume(invocation: Invocation): Promise<number> {
  const session = new FleetSession(invocation);
  return session.run(invocation.operands[0]!, resumeCommand(inputFrom(invocation), invocation.list("job")));
}

export async function add(invocation: Invocation): Promise<number> {
  const session = new FleetSession(invocation);
  return session.run(invocation.operands[0]!, addCommand(await reposFrom(invocation), invocation.count("limit")));
}

async function fleetFrom(invocation: Invocation, host: Host): Promise<{ input: FleetInput; repos: NamedRepo[] }> {
  const path = invocation.operands[0] && resolve(host.cwd, invocation.operands[0]);
  const file = path ? await readFleetFile(path) : {};
  const from = path ? dirname(path) : host.cwd;
  const input = withFile(host, inputFrom(invocation), file, from);
  return { input, repos: await reposFrom(invocation) ?? (file.repos ?? []).map((entry) => ({ entry, from })) };
}

/** Flags replace what the file says, but their deny rules and their options for pull requests add to it. */
function withFile(host: Host, { options: flags, files, limit }: FleetInput, file: FleetFile, from: string): FleetInput {
  const written = optionsOf(host, file, from);
  const deny = [...written.settings.deny ?? [], ...flags.settings.deny ?? []];
  if (written.settings.sandbox) {
    flags.settings.sandbox = resumeSettings(written.settings, flags.settings).sandbox;
  }
  const pr = written.pr || flags.pr ? { ...written.pr, ...flags.pr } : undefined;
  const merge = written.merge || flags.merge ? { ...written.merge, ...flags.merge } : undefined;
  return {
    options: {
      folder: from,
      ...written,
      ...flags,
      pr,
      merge,
      judge: mergeJudges(written.judge, flags.judge),
      settings: { ...written.settings, ...flags.settings, deny },
    },
    files: files ?? readBundle((file.files ?? []).map((path) => resolveTyped(path, from, host.userHome))),
    limit,
  };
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
