import type { FleetSummary, JobReport, Report } from "../fleet/protocol/report.ts";
import { oneLine } from "../util/text.ts";
import { get, keepDoing, post } from "./client.ts";
import { type Content, el, fill, redrawn } from "./dom.ts";
import { badge, bar, controls, form, link, spend, table, time } from "./widgets.ts";

export function fleetList(signal: AbortSignal): Content[] {
  const fleets = table<FleetSummary>(
    [
      { title: "Fleet", width: "medium", cell: ({ fleet }) => link(fleet, "fleets", fleet) },
      { title: "Status", width: "narrow", cell: ({ status }) => badge(status) },
      { title: "Jobs", width: "narrow", cell: ({ counts }) => bar(counts) },
      { title: "Task", cell: ({ task }) => task },
      { title: "Spend", width: "medium", cell: ({ usage }) => spend(usage) },
      { title: "Started", width: "medium", cell: ({ startedAt }) => time(startedAt) },
    ],
    ({ fleet }) => fleet,
    "No fleet has run yet.",
  );
  keepDoing(signal, async () => fleets.show((await get<{ fleets: FleetSummary[] }>("fleets", signal)).fleets));

  const start = form(
    [
      { name: "task", label: "Task", kind: "lines", required: true },
      {
        name: "repos",
        label: "Repositories: folders, globs or registered names, one a line",
        kind: "lines",
        required: true,
      },
      { name: "branch", label: "Branch" },
      { name: "setup", label: "Setup command" },
      { name: "verify", label: "Verify command" },
      { name: "maxCost", label: "Most to spend, in USD", kind: "number" },
    ],
    "Start the fleet",
    async (values) => {
      const repos = String(values.repos).split("\n").filter((line) => line.trim());
      location.hash = `#/fleets/${(await post<{ fleet: string }>("fleets", { ...values, repos })).fleet}`;
    },
  );
  return [el("h1", {}, "Fleets"), el("details", {}, el("summary", {}, "New fleet"), start), fleets.node];
}

export function fleetView(signal: AbortSignal, fleet: string): Content[] {
  const head = el("div");
  const drawHead = redrawn(
    head,
    ({ status, task, usage, error, counts }: Omit<Report, "jobs"> & { counts: Record<string, number> }) => [
      el(
        "div",
        { className: "row" },
        el("h1", {}, fleet),
        badge(status),
        spend(usage),
        controls(status, (action) => post(`fleets/${fleet}/${action}`)),
      ),
      el("p", {}, oneLine(task, 600)),
      error && el("p", { className: "error" }, error.message),
      bar(counts),
      el(
        "div",
        { className: "row" },
        ...Object.entries(counts).map(([status, count]) => el("span", {}, `${count} `, badge(status))),
      ),
    ],
  );
  const jobs = table<JobReport>(
    [
      { title: "Job", width: "medium", cell: ({ name }) => link(name, "fleets", fleet, name) },
      { title: "Status", width: "narrow", cell: ({ status }) => badge(status) },
      { title: "Spend", width: "medium", cell: ({ run, usage }) => run && spend(usage) },
      {
        title: "Result",
        cell: ({ error, text }) =>
          el("span", { className: error ? "error" : "" }, oneLine(error?.message ?? text ?? "", 200)),
      },
    ],
    ({ name }) => name,
    "No job matches.",
  );

  let all: JobReport[] = [];
  const filter = el("input", {
    type: "search",
    size: 30,
    placeholder: "Filter by name or status",
    ariaLabel: "Filter jobs",
    oninput: () => showJobs(),
  });
  const showJobs = (): void =>
    jobs.show(all.filter(({ name, status }) => `${name} ${status}`.toLowerCase().includes(filter.value.toLowerCase())));
  keepDoing(signal, async () => {
    const { jobs, ...report } = await get<Report>(`fleets/${fleet}`, signal);
    const groups = Map.groupBy(jobs, (job) => job.status);
    const counts = Object.fromEntries(groups.entries().map(([status, group]) => [status, group.length]));
    drawHead({ ...report, counts });
    all = jobs;
    showJobs();
  });
  return [head, filter, jobs.node];
}

export function jobView(signal: AbortSignal, fleet: string, name: string): Content[] {
  const details = el("div");
  const patch = el("div");
  const section = (title: string, text: string | null | undefined): Content[] =>
    text ? [el("h2", {}, title), el("pre", { tabIndex: 0 }, text)] : [];
  const draw = redrawn(
    details,
    ({ status, usage, run, repo, branch, commit, pushed, error, text, publishOutput, clone }: JobReport) => [
      el(
        "div",
        { className: "row" },
        el("h1", {}, link(fleet, "fleets", fleet), ` / ${name}`),
        badge(status),
        spend(usage),
        run && link("Transcript", "runs", run),
      ),
      el(
        "p",
        { className: "quiet" },
        [repo, commit && `${commit.slice(0, 10)} on ${branch}`, pushed && "pushed", clone && `work kept in ${clone}`]
          .filter(Boolean).join(" · "),
      ),
      ...section(`Error: ${error?.code}`, error?.message),
      ...section("Answer", text),
      ...section("Published", publishOutput),
    ],
  );
  keepDoing(signal, async () => {
    const job = (await get<Report>(`fleets/${fleet}`, signal)).jobs.find((job) => job.name === name);
    if (!job) throw new Error(`There is no job "${name}".`);
    draw(job);
    if (!job.commit || patch.hasChildNodes()) return;
    const { diff } = await get<{ diff: string }>(`fleets/${fleet}/diff?job=${encodeURIComponent(name)}`, signal);
    const classes: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk" };
    const lines = diff.split(/(?<=\n)/).map((line) => el("span", { className: classes[line[0]!] ?? "" }, line));
    fill(patch, [el("h2", {}, "Diff"), fill(el("pre", { tabIndex: 0 }), lines)]);
  });
  return [details, patch];
}
