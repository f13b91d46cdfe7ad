// What changes a fleet and not its jobs: adding repositories, and deleting clones.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Cleaned } from "../../fleet/protocol/cleaned.ts";
import type { Report } from "../../fleet/protocol/report.ts";
import { parseRepoList, whyNoRepoList } from "../../fleet/plan/repo-list.ts";
import { plural } from "../../util/text.ts";
import { post, remove } from "../data/client.ts";
import { useServer } from "../data/resource.ts";
import { go, href } from "../router.ts";
import { DialogButton, ForbiddenDialog, FormDialog } from "../ui/dialog.tsx";
import { Notice } from "../ui/page.tsx";
import { deliveryLevel, missingFlag } from "./actions.ts";

export function Upkeep({ report }: { report: Report }): VNode {
  const [cleaned, setCleaned] = useState<Cleaned>();
  return (
    <section class="card stack">
      <div class="section-header">
        <h2>Repositories</h2>
        <div class="buttons">
          <DialogButton label="Add repositories">
            {(close) => <AddDialog report={report} onClose={close} />}
          </DialogButton>
          <DialogButton label="Delete clones">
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

function AddDialog({ report: { fleet, settings }, onClose }: { report: Report; onClose(): void }): VNode {
  const level = deliveryLevel(settings);
  const flag = missingFlag(useServer(), level);
  if (flag) return <ForbiddenDialog title="Add repositories" flag={flag} onClose={onClose} />;
  const remote = level === "pr" ? "is pushed, with a pull request" : level ? "is pushed" : "is not pushed";
  return (
    <FormDialog
      title="Add repositories"
      fields={[{
        name: "repos",
        label: "Repositories",
        kind: "multiline",
        hint: "One on each line. Leave it blank to look again at those that the fleet was started with.",
        check: (text) => whyNoRepoList(String(text)),
      }]}
      action="Add and run"
      onSubmit={async ({ repos }) => {
        await post(`fleets/${fleet}/add`, { repos: repos && parseRepoList(String(repos)) });
        go(href(["fleets", fleet]));
      }}
      onClose={onClose}
    >
      <p>Each one that the fleet lacks becomes a job, and starts at once. Its change {remote}.</p>
    </FormDialog>
  );
}
