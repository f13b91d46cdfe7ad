import type { VNode } from "preact";
import type { JobDiff } from "../../fleet/protocol/diff-group.ts";
import type { JobReport } from "../../fleet/protocol/report.ts";
import { type Resource, useResource } from "../data/resource.ts";
import { DiffView } from "../diff/diff-view.tsx";
import { href, searchOf } from "../router.ts";
import { Pending } from "../ui/page.tsx";

/** Gets the diff of a job's head, or of the work that it stopped with. */
export function useDiff(fleet: string, job?: JobReport): Resource<JobDiff> {
  // This is in the path only so that a new diff is fetched.
  const version = job?.head ?? (job?.error && job.clone && `${job.error.code} ${job.usage.outputTokens}`);
  return useResource(job && version ? `fleets/${fleet}/diff${searchOf({ job: job.name, version })}` : undefined);
}

/** Draws a job's diff, compared with the `usual` one. */
export function JobDiffView({ diff: { data, error }, usual }: { diff: Resource<JobDiff>; usual?: string }): VNode {
  if (!data) return <Pending error={error} />;
  if (data.diff === null) return <p class="quiet">It has changed no file.</p>;
  return <DiffView shown={{ ...data, diff: data.diff }} usual={usual} command="helix fleet diff" />;
}

export function ScriptNote({ fleet, subject }: { fleet: string; subject: string }): VNode {
  return (
    <p class="quiet">
      A script did {subject}, and no model looked at the result.{" "}
      <a href={href(["fleets", fleet], { tab: "settings" })}>Read the script</a>
    </p>
  );
}
