// A fleet's diffs, with those that are alike shown once.
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { DiffGroup } from "../../fleet/protocol/diff-group.ts";
import type { JobReport, Report } from "../../fleet/protocol/report.ts";
import { plural } from "../../util/text.ts";
import { type Resource, useResource } from "../data/resource.ts";
import { DiffView, LineCounts } from "../diff/diff-view.tsx";
import { href, hrefWith, replace, searchOf, useRoute } from "../router.ts";
import { Pending } from "../ui/page.tsx";
import { useShortcuts } from "../ui/shortcuts.tsx";
import { ActionButtons } from "./action-buttons.tsx";
import { JobLinks } from "./jobs.tsx";

export function Changes({ report }: { report: Report }): VNode {
  const { fleet } = report;
  const { data, error } = useResource<{ groups: DiffGroup[] }>(`fleets/${fleet}/groups`, () => [`fleets/${fleet}`]);
  if (!data) return <Pending error={error} label="Comparing the diffs…" />;
  if (!data.groups.length) return <p class="card empty">No job has a commit.</p>;
  return <Groups report={report} groups={data.groups} />;
}

function Groups({ report, groups }: { report: Report; groups: DiffGroup[] }): VNode {
  const { query } = useRoute();
  // When a group goes, as a rejected one does, the review goes on with the one that takes its place.
  const position = useRef(0);
  const found = groups.findIndex(({ id }) => id === query.group);
  const at = position.current = found >= 0 ? found : Math.min(position.current, groups.length - 1);
  const group = groups[at]!;
  const show = (index: number): void => groups[index] && replace(hrefWith({ group: groups[index].id }));
  useShortcuts({ j: () => show(at + 1), k: () => show(at - 1) });

  const list = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    // The address names the group, so that it stays on show when a running fleet changes their order.
    if (found < 0) show(at);
    const link = list.current!.children[at] as HTMLElement;
    list.current!.scrollTop = link.offsetTop - list.current!.clientHeight / 2;
    const above = list.current!.parentElement!.getBoundingClientRect().top;
    if (above < 0) list.current!.parentElement!.scrollIntoView();
  }, [group.id]);

  const largest = groups[0]!.jobs.length;
  return (
    <div class="changes">
      <nav class="card groups" aria-label="Groups" ref={list}>
        {groups.map(({ id, jobs, files, added, removed }) => (
          <a key={id} href={hrefWith({ group: id })} aria-current={id === group.id && "page"}>
            <strong class="grow">{jobs.length > 1 ? `${jobs.length.toLocaleString("en")} jobs` : jobs[0]}</strong>
            {files.length > 0 && jobs.length === 1 && largest > 1 && <span class="tag warning">unique</span>}
            {files.length > 0 && <LineCounts added={added} removed={removed} />}
            <span class="detail clamp">{files.join(", ") || "No diff to show"}</span>
          </a>
        ))}
      </nav>
      <GroupView key={group.id} report={report} groups={groups} group={group} />
    </div>
  );
}

function GroupView({ report, groups, group }: { report: Report; groups: DiffGroup[]; group: DiffGroup }): VNode {
  // The report and the groups come in separate answers, so either may be a moment ahead.
  const changed = new Map(report.jobs.filter((job) => job.commit).map((job) => [job.name, job]));
  const [jobs = [], commonest = []] = [group, groups[0]!].map(({ jobs }) =>
    jobs.flatMap((name) => changed.get(name) ?? [])
  );
  const [first] = jobs;
  if (!first) return <Pending />;
  const usual = commonest.length > jobs.length ? commonest[0] : undefined;
  const scripted = jobs.filter(({ by }) => by === "script").length;
  return (
    <section class="group" aria-label="Change">
      <div class="section-header">
        <div class="grow">
          <h2>
            {jobs.length > 1 ? `${jobs.length.toLocaleString("en")} jobs` : `Only ${first.name}`} made this change
          </h2>
          <p class="quiet">
            Change {groups.indexOf(group) + 1} of {groups.length}
            {jobs.length > 1 && `, as made in ${first.name}`}.
            {usual && " Lines that the commonest change lacks have a bar."}
          </p>
        </div>
        <div class="buttons">
          <ActionButtons jobs={jobs} />
        </div>
      </div>
      <JobLinks fleet={report.fleet} jobs={jobs} />
      {scripted > 0 && <ScriptNote report={report} subject={plural(scripted, "job")} />}
      <JobDiff fleet={report.fleet} job={first} usual={usual} />
    </section>
  );
}

export function ScriptNote({ report, subject }: { report: Report; subject: string }): VNode {
  return (
    <p class="quiet">
      A script did {subject}, and no model looked at the result.{" "}
      <a href={href(["fleets", report.fleet], { tab: "settings" })}>Read the script</a>
    </p>
  );
}

/** Draws a job's diff, compared with that of a job which made the `usual` change. */
export function JobDiff({ fleet, job, usual }: { fleet: string; job: JobReport; usual?: JobReport }): VNode {
  const { data, error } = useDiff(fleet, job);
  const usualPatch = useDiff(fleet, usual).data?.diff;
  if (!data) return <Pending error={error} />;
  return <DiffView patch={data.diff ?? ""} usual={usual && (usualPatch ?? undefined)} />;
}

function useDiff(fleet: string, job?: JobReport): Resource<{ diff: string | null }> {
  // The commit is in the path only so that a new one is fetched.
  return useResource(job && `fleets/${fleet}/diff${searchOf({ job: job.name, commit: job.commit! })}`);
}
