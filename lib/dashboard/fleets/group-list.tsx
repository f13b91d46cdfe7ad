import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { DiffGroup } from "../../fleet/protocol/diff-group.ts";
import type { JobReport, ReviewState } from "../../fleet/protocol/report.ts";
import { LineCounts } from "../diff/diff-view.tsx";
import { hrefWith } from "../router.ts";
import { StatusIcon } from "../ui/status.tsx";

interface GroupListProps {
  groups: DiffGroup[];
  /** How far each group's review has come. */
  reviews: (ReviewState | undefined)[];
  current: number;
}

export function GroupList({ groups, reviews, current }: GroupListProps): VNode {
  const list = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    const [nav, link] = [list.current, list.current?.children[current]];
    if (!nav?.parentElement || !(link instanceof HTMLElement)) return;
    nav.scrollTop = link.offsetTop - nav.clientHeight / 2;
    if (nav.parentElement.getBoundingClientRect().top < 0) nav.parentElement.scrollIntoView();
  }, [groups[current]?.id]);
  const hasCommon = groups.some(({ jobs }) => jobs.length > 1);
  return (
    <nav class="card groups" aria-label="Groups" ref={list}>
      {groups.map((group, at) => (
        <GroupLink key={group.id} group={group} review={reviews[at]} isCurrent={at === current} hasCommon={hasCommon} />
      ))}
    </nav>
  );
}

/** A group is reviewed only once all its jobs are. */
export function reviewOfGroup(jobs: (JobReport | undefined)[]): ReviewState | undefined {
  return (["lapsed", "unreviewed", "reviewed"] as const).find((state) => jobs.some((job) => job?.review === state));
}

interface GroupLinkProps {
  group: DiffGroup;
  review?: ReviewState;
  isCurrent: boolean;
  /** Whether some change is common, so that one which only one job made stands out. */
  hasCommon: boolean;
}

/** A list may have thousands of these, and a mark draws only its own again. */
function GroupLink({ group, review, isCurrent, hasCommon }: GroupLinkProps): VNode {
  const { id, jobs, files, added, removed, flagged } = group;
  return useMemo(() => (
    <a href={hrefWith({ group: id })} aria-current={isCurrent && "page"}>
      <StatusIcon status={review ?? "ended"} />
      <strong class="grow">{jobs.length > 1 ? `${jobs.length.toLocaleString("en")} jobs` : jobs[0]}</strong>
      {flagged > 0 && <span class="tag danger">flagged</span>}
      {!flagged && files.length > 0 && jobs.length === 1 && hasCommon && <span class="tag warning">unique</span>}
      {files.length > 0 && <LineCounts added={added} removed={removed} />}
      <span class="detail clamp">{files.join(", ") || "No diff to show"}</span>
    </a>
  ), [group, review, isCurrent, hasCommon]);
}
