// What ran on the commits of some jobs, and what a reviewer should look at.
import type { ComponentChildren, VNode } from "preact";
import { namePaths } from "../../core/change.ts";
import type { JobReport } from "../../fleet/protocol/report.ts";
import { FLAG_MEANINGS } from "../../fleet/protocol/evidence.ts";
import { plural } from "../../util/text.ts";
import { ShowMore } from "../ui/page.tsx";
import { StatusIcon } from "../ui/status.tsx";

const ROWS_AT_FIRST = 8;
const MAX_NAMED = 3;

/** Rows that say the same are shown once, for all their jobs. */
interface Row {
  status: "flagged" | "passed" | "unchecked";
  title: string;
  code?: string;
  text?: string;
}

export function Evidence({ jobs }: { jobs: JobReport[] }): VNode {
  const rows = jobs.flatMap((job) => rowsOf(job).map((row) => ({ row, job })));
  const alike = [...Map.groupBy(rows, ({ row }) => JSON.stringify(row))]
    .flatMap(([key, members]) =>
      members[0] ? { key, ...members[0].row, names: members.map(({ job }) => job.name) } : []
    )
    .sort((a, b) => Number(a.status === "passed") - Number(b.status === "passed"));
  const who = (names: string[]): ComponentChildren => {
    if (names.length === jobs.length) return jobs.length > 1 && "all";
    return names.length > MAX_NAMED ? plural(names.length, "job") : names.join(", ");
  };
  return (
    <div class="card evidence" role="list" aria-label="Evidence">
      <ShowMore items={alike} step={ROWS_AT_FIRST}>
        {({ key, status, title, code, text, names }) => (
          <div key={key} role="listitem">
            <StatusIcon status={status} />
            <p class="grow">
              <strong>{title}</strong> {code && <code>{code}</code>} {text}
            </p>
            <span class="quiet">{who(names)}</span>
          </div>
        )}
      </ShowMore>
    </div>
  );
}

function rowsOf({ proof, flags, head }: JobReport): Row[] {
  if (!proof) return [];
  const { commit, test, verify, judge } = proof;
  const rows: (Row | false | null | "")[] = [
    ...flags.map(({ kind, paths }): Row => ({ status: "flagged", title: FLAG_MEANINGS[kind], code: namePaths(paths) })),
    commit !== head && { status: "flagged", title: "The branch has commits that helix has not checked" },
    test && { status: "passed", title: "Tests passed", code: test },
    verify && { status: "passed", title: "Verify passed", code: verify },
    judge && { status: "passed", title: "The judge passed it", code: judge.model, text: judge.reason },
    !test && !verify && !judge && { status: "unchecked", title: "No check was run" },
  ];
  return rows.filter((row): row is Row => Boolean(row));
}
