// What changes a fleet and not its jobs: adding repositories, and deleting clones.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Cleaned } from "../../fleet/protocol/cleaned.ts";
import { plural } from "../../util/text.ts";
import { post, remove } from "../data/client.ts";
import { go, href } from "../router.ts";
import { DialogButton, FormDialog } from "../ui/dialog.tsx";
import { Notice } from "../ui/page.tsx";
import { ActionButtons } from "./action-buttons.tsx";
import { readRepos, REPOS_FIELD } from "./new-fleet-fields.ts";
import { offerFor } from "./offers.ts";
import type { FleetView } from "./report.ts";

export function Upkeep({ report }: { report: FleetView }): VNode {
  const [cleaned, setCleaned] = useState<Cleaned>();
  const refusalOf = (verb: "add" | "clean"): string | undefined =>
    offerFor(report, { verb, wholeFleet: true }, [])?.refusal;
  return (
    <section class="card stack">
      <div class="section-header">
        <h2>Repositories</h2>
        <div class="buttons">
          <DialogButton label="Add repositories" refusal={refusalOf("add")}>
            {(close) => <AddDialog report={report} onClose={close} />}
          </DialogButton>
          <ActionButtons report={report} jobs={report.jobs} names={["revertAll"]} />
          <DialogButton label="Delete clones" refusal={refusalOf("clean")}>
            {(close) => (
              <FormDialog
                title="Delete this fleet's clones?"
                fields={[]}
                action="Delete the clones"
                destructive
                onSubmit={() => remove<Cleaned>(`fleets/${report.fleet}`).then(setCleaned)}
                onClose={close}
              >
                <p>
                  A clone that holds the only copy of some work is kept. Branches, pull requests and the report stay.
                  The diffs of repositories that were named by URL can no longer be shown.
                </p>
              </FormDialog>
            )}
          </DialogButton>
        </div>
      </div>
      <p class="quiet">
        The fleet has {plural(report.jobs.length, "job")} in{" "}
        {new Set(report.jobs.map(({ repo }) => repo)).size.toLocaleString("en")} of them.
      </p>
      {cleaned && (
        <Notice tone="neutral">
          Deleted {plural(cleaned.removed.length, "folder")}.
          {cleaned.kept.map(({ path, reason }) => <p key={path}>Kept {reason}, in {path}</p>)}
        </Notice>
      )}
    </section>
  );
}

function AddDialog({ report: { fleet, settings }, onClose }: { report: FleetView; onClose(): void }): VNode {
  const remote = settings.push ? `is pushed${settings.pr ? ", with a pull request" : ""}` : "is not pushed";
  return (
    <FormDialog
      title="Add repositories"
      fields={[{
        ...REPOS_FIELD,
        hint: "One on each line. Leave it blank to look again at those that the fleet was started with.",
      }]}
      draft={`${fleet} add`}
      action="Add and run"
      onSubmit={async ({ repos }) => {
        await post(`fleets/${fleet}/add`, { repos: repos && readRepos(repos) });
        go(href(["fleets", fleet]));
      }}
      onClose={onClose}
    >
      <p>Each one that the fleet lacks becomes a job, and starts at once. Its change {remote}.</p>
    </FormDialog>
  );
}
