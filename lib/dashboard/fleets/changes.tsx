// A fleet's diffs, with those that are alike shown once.
import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { DiffGroup } from "../../fleet/protocol/diff-group.ts";
import type { JobReport } from "../../fleet/protocol/report.ts";
import { plural } from "../../util/text.ts";
import { useResource } from "../data/resource.ts";
import { hrefWith, replace, useRoute } from "../router.ts";
import { Pending } from "../ui/page.tsx";
import { useShortcuts } from "../ui/shortcuts.tsx";
import { ActionButtons } from "./action-buttons.tsx";
import { Evidence } from "./evidence.tsx";
import { GroupList, reviewOfGroup } from "./group-list.tsx";
import { JobDiffView, ScriptNote, useDiff } from "./job-diff.tsx";
import { JobLinks } from "./jobs.tsx";
import type { FleetView } from "./report.ts";
import { ReviewBar, ReviewButton } from "./review.tsx";
import { Variations } from "./variations.tsx";

export function Changes({ report }: { report: FleetView }): VNode {
  // The groups are read again only when a commit has changed, and so not for a mark.
  const commits = report.jobs.map(({ head, flags }) => head && head + flags.length).join("");
  const { data, error } = useResource<{ groups: DiffGroup[] }>(`fleets/${report.fleet}/groups`, undefined, commits);
  if (!data) return <Pending error={error} label="Comparing the diffs…" />;
  if (!data.groups.length) return <p class="card empty">No job has a commit.</p>;
  return (
    <>
      <ReviewBar report={report} />
      <Groups report={report} groups={data.groups} />
    </>
  );
}

function Groups({ report, groups }: { report: FleetView; groups: DiffGroup[] }): VNode {
  const { query } = useRoute();
  // The report and the groups come in separate answers, so either may be a moment ahead.
  const changed = useMemo(() => new Map(report.jobs.filter((job) => job.head).map((job) => [job.name, job])), [report]);
  const jobsOf = (group?: DiffGroup): JobReport[] => group?.jobs.flatMap((name) => changed.get(name) ?? []) ?? [];
  const reviews = groups.map((group) => reviewOfGroup(jobsOf(group)));
  const unread = [...reviews.keys()].filter((at) => reviews[at] && reviews[at] !== "reviewed");

  // A review starts where the last one stopped. When a group goes, it goes on with the one that takes its place.
  const position = useRef(unread[0] ?? 0);
  const found = groups.findIndex(({ id }) => id === query.group);
  const at = position.current = found >= 0 ? found : Math.min(position.current, groups.length - 1);
  const show = (index = at): void => groups[index] && replace(hrefWith({ group: groups[index].id }));
  useShortcuts({ j: () => show(at + 1), k: () => show(at - 1) });
  // The address names the group, so that it stays on show when a running fleet changes their order.
  useLayoutEffect(() => void (found < 0 && show()), [found, groups]);

  const [group, jobs] = [groups[at], jobsOf(groups[at])];
  const commonest = jobsOf(groups.reduce((most, other) => other.jobs.length > most.jobs.length ? other : most));
  return (
    <div class="changes">
      <GroupList groups={groups} reviews={reviews} current={at} />
      {group && jobs.length
        ? (
          <GroupView
            key={group.id}
            report={report}
            group={group}
            jobs={jobs}
            place={`Change ${at + 1} of ${groups.length}`}
            usual={commonest.length > jobs.length ? commonest[0] : undefined}
            onNext={() => show(unread.find((other) => other > at) ?? unread[0])}
          />
        )
        : <Pending />}
    </div>
  );
}

interface GroupViewProps {
  report: FleetView;
  group: DiffGroup;
  jobs: JobReport[];
  place: string;
  /** A job that made the commonest change, if this is not that. */
  usual?: JobReport;
  onNext(): void;
}

function GroupView({ report, group, jobs, place, usual, onNext }: GroupViewProps): VNode {
  const { fleet } = report;
  const [first] = jobs;
  const diff = useDiff(fleet, first);
  const usualDiff = useDiff(fleet, usual).data?.diff ?? undefined;
  const commits = new Map(group.jobs.map((name, at) => [name, group.commits[at]]));
  const scripted = jobs.filter(({ by, proof }) => by === "script" && !proof?.judge).length;
  return (
    <section class="group" aria-label="Change">
      <div class="section-header">
        <div class="grow">
          <h2>
            {jobs.length > 1 ? `${jobs.length.toLocaleString("en")} jobs` : `Only ${first?.name}`} made this change
          </h2>
          <p class="quiet">
            {place}
            {jobs.length > 1 && `, as made in ${first?.name}`}.
            {usual && " Lines that the commonest change lacks have a bar."}
          </p>
        </div>
        <div class="buttons">
          <ActionButtons report={report} jobs={jobs} />
          <ReviewButton
            fleet={fleet}
            jobs={jobs}
            commitOf={({ name }) => diff.data && commits.get(name)}
            onNext={onNext}
          />
        </div>
      </div>
      <JobLinks fleet={fleet} jobs={jobs} />
      {scripted > 0 && <ScriptNote fleet={fleet} subject={plural(scripted, "job")} />}
      <Evidence jobs={jobs} />
      <Variations fleet={fleet} varies={group.varies} />
      <JobDiffView diff={diff} usual={usual && usualDiff} />
    </section>
  );
}
