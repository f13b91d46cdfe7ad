// What a run changed, and the way to undo it.
import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { namePaths } from "../../core/change.ts";
import type { RunDiff, Undone } from "../../core/protocol/diff.ts";
import { plural } from "../../util/text.ts";
import { post } from "../data/client.ts";
import { useResource } from "../data/resource.ts";
import { DiffView } from "../diff/diff-view.tsx";
import { DialogButton, FormDialog } from "../ui/dialog.tsx";
import { Notice, Pending } from "../ui/page.tsx";

interface RunChangesProps {
  run: string;
  /** Changes whenever a turn ends. */
  version: string;
  /** Why Undo cannot be used. */
  refusal?: string | null;
}

export function RunChanges({ run, version, refusal }: RunChangesProps): VNode {
  const [undos, setUndos] = useState<Undone[]>([]);
  // The transcript leaves the window at its end.
  useLayoutEffect(() => void scrollTo(0, 0), []);
  // Reading the diff takes the run's lock, which would count as a change, so this watches no topic.
  const { data, error } = useResource<RunDiff>(`runs/${run}/diff`, undefined, `${version} ${undos.length}`);
  if (error?.code === "not_found") return <p class="card empty">{error.message}</p>;
  if (!data) return <Pending error={error} />;
  if (!data.totals.files) return <p class="card empty">The run has changed no file.</p>;
  const last = undos.at(-1);
  return (
    <section class="stack" aria-label="Changes">
      <div class="section-header">
        <h2>{data.undone ? "These changes have been undone" : `It changed ${plural(data.totals.files, "file")}`}</h2>
        {!data.undone && (
          <DialogButton label="Undo" refusal={refusal}>
            {(close) => (
              <FormDialog
                title="Undo this run?"
                fields={[{ name: "force", label: "Also where files have changed since the run", kind: "checkbox" }]}
                action="Undo the run"
                destructive
                onSubmit={async (values) => setUndos([...undos, await post<Undone>(`runs/${run}/undo`, values)])}
                onClose={close}
              >
                <p>Every file, and git's state, is put back as it was before the run. What that overwrites is kept.</p>
              </FormDialog>
            )}
          </DialogButton>
        )}
      </div>
      {last && <UndoResult undone={last} />}
      <DiffView shown={data} command="helix runs diff" />
    </section>
  );
}

function UndoResult({ undone: { restored, removed, left, notKept, failed, keptIn } }: { undone: Undone }): VNode {
  return (
    <Notice tone={failed.length ? "danger" : "success"}>
      <p>Put back {plural(restored, "file")}, and removed {removed}.</p>
      {failed.map(({ path, message }) => <p key={path}>Could not put back {path}: {message}</p>)}
      {left.length > 0 && <p>These were made during the run, and stay: {namePaths(left)}</p>}
      {notKept.length > 0 && <p>These ignored folders have gone, and had no copy: {namePaths(notKept)}</p>}
      {keptIn && <p>What was overwritten or removed is kept in {keptIn}</p>}
    </Notice>
  );
}
