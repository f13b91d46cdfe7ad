import { chooseJobs } from "../../fleet/commands/checks.ts";
import type { Job } from "../../fleet/job/job.ts";
import { jobNamed } from "../../fleet/job/fleet.ts";
import { DiffGrouper } from "../../fleet/report/diff-groups.ts";
import { diffOf } from "../../fleet/report/diff.ts";
import { readFleet } from "../../fleet/log.ts";
import { plural } from "../../util/text.ts";
import type { Invocation } from "../arguments.ts";
import { cancellation } from "../cancellation.ts";
import { openRuntime } from "../open-runtime.ts";
import { cell } from "../terminal/format.ts";
import { sanitize, type Stream } from "../terminal/streams.ts";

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
  const jobs = chooseJobs(state, invocation.list("job"));

  const grouped = invocation.has("group");
  const sections: Section[] = grouped
    ? (await new DiffGrouper(runtime).group(state, signal, jobs)).map((group) => ({
      job: jobNamed(state, group.jobs[0]!),
      titles: [
        `${plural(group.jobs.length, "job")}: ${group.jobs.map((name) => cell(name)).join(", ")}`,
        ...group.jobs.length > 1 ? [`in ${group.files.map((path) => cell(path)).join(", ")}`] : [],
      ],
      fields: group,
    }))
    : jobs.map((job) => ({
      job,
      titles: [`${cell(job.name)} (${cell(job.delivery.branch?.name ?? "")})`],
      fields: { name: job.name },
    }));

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
  else if (!printed) err.line("No job has a commit.");
  return 0;
}

/** Colours a diff for a terminal. In a pipe it stays as it is, so that it can be applied. */
function painted(diff: string, stream: Stream): string {
  if (!stream.isTerminal) return diff;
  return sanitize(diff).replace(
    /^[-+@].*/gm,
    (line) => stream.paint(line[0] === "+" ? "green" : line[0] === "-" ? "red" : "cyan", line),
  );
}
