import type { VNode } from "preact";
import type { RunStatus, RunSummary } from "../../core/protocol/outcome.ts";
import { post } from "../data/client.ts";
import { useResource, useServer } from "../data/resource.ts";
import { go, href, hrefWith, searchOf, useRoute } from "../router.ts";
import { DialogButton, FormDialog } from "../ui/dialog.tsx";
import { Filter } from "../ui/filter.tsx";
import { lastPart, Spend, Time } from "../ui/format.tsx";
import { PageHeader, Pending } from "../ui/page.tsx";
import { Status } from "../ui/status.tsx";
import { budgetField, TEST_FIELD, VERIFY_FIELD } from "../ui/limit-fields.ts";
import { type Column, Pager, Table } from "../ui/table.tsx";

const STATUSES: RunStatus[] = ["running", "queued", "completed", "failed", "limit", "cancelled", "interrupted"];

const COLUMNS: Column<RunSummary>[] = [
  {
    title: "Task",
    kind: "name",
    cell: ({ run, task, fleet, workdir }) => (
      <>
        <a class="clamp" href={href(["runs", run])}>{task}</a>
        <span class="detail">{run} · {lastPart(workdir)}{fleet && ` · fleet ${fleet}`}</span>
      </>
    ),
  },
  { title: "Status", cell: ({ status }) => <Status status={status} /> },
  { title: "Spend", kind: "number", cell: ({ usage }) => usage && <Spend usage={usage} /> },
  { title: "Started", kind: "number", cell: ({ startedAt }) => <Time at={startedAt} /> },
];

interface RunPage {
  runs: RunSummary[];
  next: string | null;
}

function topicsOf(page?: RunPage): string[] {
  return ["runs", ...page?.runs.map(({ run }) => `runs/${run}`) ?? []];
}

export function RunList(): VNode {
  const { q, status, cursor } = useRoute().query;
  // A run that the filter hides may come to pass it, so those that are at work are watched too.
  const running = useResource<RunPage>(status && "runs?status=running&limit=1000", topicsOf).data;
  const { data, error } = useResource<RunPage>(
    `runs${searchOf({ q: q?.trim(), status, cursor })}`,
    topicsOf,
    running?.runs.map(({ run }) => run).join(),
  );
  return (
    <>
      <PageHeader title="Runs">
        <DialogButton label="New run" primary>{(close) => <NewRunDialog onClose={close} />}</DialogButton>
      </PageHeader>
      <Filter label="Search runs" choices={STATUSES.map((status) => ({ status }))} />
      {data
        ? (
          <Table
            label="Runs"
            columns={COLUMNS}
            rows={data.runs}
            keyOf={({ run }) => run}
            empty={q || status ? "No run matches." : "Nothing has run yet."}
          />
        )
        : <Pending error={error} />}
      {(cursor || data?.next) && (
        <Pager
          labels={["Newest", "Older"]}
          previous={cursor && hrefWith({ cursor: undefined })}
          next={data?.next ? hrefWith({ cursor: data.next }) : false}
        />
      )}
    </>
  );
}

function NewRunDialog({ onClose }: { onClose(): void }): VNode {
  const server = useServer();
  return (
    <FormDialog
      title="New run"
      fields={[
        { name: "task", label: "Task", kind: "multiline", required: "Say what the agent is to do." },
        { name: "workdir", label: "Directory", placeholder: server?.folders[0] },
        { name: "project", label: "Or a registered project" },
        TEST_FIELD,
        VERIFY_FIELD,
        budgetField(server),
      ]}
      draft="new run"
      action="Start the run"
      onSubmit={async (values) => go(href(["runs", (await post<{ run: string }>("runs", values)).run]))}
      onClose={onClose}
    />
  );
}
