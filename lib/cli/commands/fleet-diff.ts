// The commands with which a fleet's changes are read: `fleet diff` and `fleet review`.
import { UsageError } from "../../core/errors.ts";
import { chooseJobs } from "../../fleet/commands/checks.ts";
import { markReviewed } from "../../fleet/commands/mark.ts";
import { type FleetState, jobNamed } from "../../fleet/job/fleet.ts";
import { changeOf, type Job } from "../../fleet/job/job.ts";
import { headOf, needsReview, reviewOf } from "../../fleet/job/review.ts";
import { readFleet } from "../../fleet/log.ts";
import type { DiffGroup } from "../../fleet/protocol/diff-group.ts";
import { DiffGrouper, groupChanges } from "../../fleet/report/diff-groups.ts";
import { diffOf } from "../../fleet/report/diff.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { plural } from "../../util/text.ts";
import type { Invocation } from "../arguments.ts";
import { cancellation } from "../cancellation.ts";
import { openRuntime } from "../open-runtime.ts";
import { cell } from "../terminal/format.ts";
import { sanitize, type Stream } from "../terminal/streams.ts";

const SIGNS = { path: "", added: "+", removed: "-" };
const NAMES_SHOWN = 5;

/** One diff to print: whose it is, the lines above it, and the fields that go with it in JSON. */
interface Section {
  job: Job;
  titles: string[];
  fields: object;
}

export async function diff(invocation: Invocation): Promise<number> {
  const runtime = openRuntime(invocation);
  const signal = cancellation(invocation);
  const { out, err } = invocation.terminal;
  const { state } = readFleet(runtime.host, invocation.operands[0]!);
  const onlyUnreviewed = invocation.has("unreviewed");
  const jobs = chooseJobs(state, invocation.list("job"), changeOf).filter((job) => !onlyUnreviewed || needsReview(job));

  const grouped = invocation.has("group");
  const sections = grouped
    ? groupChanges(await new DiffGrouper(runtime).members(state, signal, jobs)).map((each) => groupSection(state, each))
    : jobs.map(jobSection);

  const entries: object[] = [];
  let printed = 0;
  for (const { job, titles, fields } of sections) {
    const diff = await diffOf(runtime, state, job, signal, invocation.has("stat"));
    if (diff === undefined) continue;
    printed++;
    if (invocation.has("json")) entries.push({ ...fields, diff });
    else out.line([...titles.map((title) => out.paint("bold", `# ${title}`)), painted(diff, out)].join("\n"));
  }
  if (invocation.has("json")) out.json({ fleet: state.fleet, [grouped ? "groups" : "jobs"]: entries });
  else if (!printed) err.line(onlyUnreviewed ? "No change is left to review." : "No job has a commit.");
  return 0;
}

export async function review(invocation: Invocation): Promise<number> {
  const runtime = openRuntime(invocation);
  const { state } = readFleet(runtime.host, invocation.operands[0]!);
  const isUndo = invocation.has("undo");
  const jobs = await jobsToMark(invocation, runtime, state);
  const commit = invocation.text("commit");
  if (commit && jobs.length !== 1) throw new UsageError("--commit needs exactly one --job.");
  const marks = jobs.map((job) => {
    const head = headOf(job) ?? "";
    return { name: job.name, commit: isUndo ? null : head.startsWith(commit ?? "") ? head : commit ?? "" };
  });
  markReviewed(runtime, state.fleet, marks);

  const { out } = invocation.terminal;
  const left = readFleet(runtime.host, state.fleet).state.jobs.values().filter(needsReview).toArray().length;
  if (invocation.has("json")) out.json({ fleet: state.fleet, jobs: marks, left });
  else out.line(`${isUndo ? "Unmarked" : "Marked"} ${plural(marks.length, "job")}. ${left} left to review.`);
  return 0;
}

async function jobsToMark(invocation: Invocation, runtime: Runtime, state: FleetState): Promise<Job[]> {
  if (["job", "group", "all"].filter((flag) => invocation.has(flag)).length !== 1) {
    throw new UsageError("Give one of --job NAME, --group ID and --all.");
  }
  const id = invocation.text("group");
  if (!id) return chooseJobs(state, invocation.list("job"), reviewOf);
  // The id may be from a diff of only some jobs, which can choose the other of a change's two forms.
  const members = await new DiffGrouper(runtime).members(state, cancellation(invocation));
  const names = members.filter(({ forms }) => forms.some((form) => form.id === id)).map(({ name }) => name);
  if (!names.length) {
    throw new UsageError(`No job has the change ${id} now. See: helix fleet diff ${state.fleet} --group`);
  }
  return chooseJobs(state, names);
}

function jobSection(job: Job): Section {
  const where = changeOf(job)?.branch.name ?? "not committed";
  return {
    job,
    titles: [`${cell(job.name)} (${cell(where)})`],
    fields: { name: job.name, commit: headOf(job) ?? null },
  };
}

function groupSection(state: FleetState, group: DiffGroup): Section {
  const { id, jobs, files, flagged, varies } = group;
  const list = (texts: string[]): string => texts.map((text) => cell(text)).join(", ");
  const variations = varies.flatMap(({ path, kind, values }) => [
    `varies in ${cell(path)}:`,
    ...values.map(({ text, jobs }) => {
      const who = jobs.length > NAMES_SHOWN ? plural(jobs.length, "job") : list(jobs);
      return `  ${SIGNS[kind]}${cell(text, Infinity)}  (${who})`;
    }),
  ]);
  const titles = [
    `${plural(jobs.length, "job")}: ${list(jobs)}`,
    ...jobs.length > 1 ? [`in ${list(files)}`] : [],
    ...flagged ? [`flagged: ${list(jobs.slice(0, flagged))}`] : [],
    ...variations,
    `once read: helix fleet review ${state.fleet} --group ${id}`,
  ];
  return { job: jobNamed(state, jobs[0]!), titles, fields: group };
}

/** Colours a diff for a terminal. In a pipe it stays as it is, so that it can be applied. */
function painted(diff: string, stream: Stream): string {
  if (!stream.isTerminal) return diff;
  return sanitize(diff).replace(
    /^[-+@].*/gm,
    (line) => stream.paint(line[0] === "+" ? "green" : line[0] === "-" ? "red" : "cyan", line),
  );
}
