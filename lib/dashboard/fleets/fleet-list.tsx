import type { VNode } from "preact";
import type { FleetSummary } from "../../fleet/protocol/report.ts";
import { statusWordOf } from "../../fleet/report/stages.ts";
import { post } from "../data/client.ts";
import { useResource, useServer } from "../data/resource.ts";
import { go, href, useRoute } from "../router.ts";
import { DialogButton, FormDialog } from "../ui/dialog.tsx";
import { Filter, matchesSearch } from "../ui/filter.tsx";
import type { Values } from "../ui/field.ts";
import { Spend, Time } from "../ui/format.tsx";
import { PageHeader, Pending } from "../ui/page.tsx";
import { Bar, countBy, describeCounts, inOrder, Status } from "../ui/status.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { fleetRequestOf, newFleetFields } from "./new-fleet-fields.ts";

const COLUMNS: Column<FleetSummary>[] = [
  {
    title: "Fleet",
    kind: "name",
    cell: ({ fleet, task }) => (
      <>
        <a href={href(["fleets", fleet])}>{fleet}</a>
        <span class="detail clamp">{task}</span>
      </>
    ),
  },
  { title: "Status", cell: (fleet) => <Status status={statusWordOf(fleet)} /> },
  {
    title: "Jobs",
    kind: "text",
    cell: ({ counts }) => (
      <>
        <Bar counts={counts} />
        <span class="detail">{describeCounts(counts)}</span>
      </>
    ),
  },
  { title: "Spend", kind: "number", cell: ({ usage }) => <Spend usage={usage} /> },
  { title: "Started", kind: "number", cell: ({ startedAt }) => <Time at={startedAt} /> },
];

export function FleetList(): VNode {
  const { q, status } = useRoute().query;
  const { data, error } = useResource<{ fleets: FleetSummary[] }>(
    "fleets",
    (data) => ["fleets", ...data?.fleets.map(({ fleet }) => `fleets/${fleet}`) ?? []],
  );
  const found = data?.fleets.filter(({ fleet, task }) => matchesSearch(q, fleet, task)) ?? [];
  const choices = inOrder(countBy(found, statusWordOf));
  return (
    <>
      <PageHeader title="Fleets">
        <DialogButton label="New fleet" primary>{(close) => <NewFleetDialog onClose={close} />}</DialogButton>
      </PageHeader>
      <Filter label="Search fleets" choices={choices} />
      {data
        ? (
          <Table
            label="Fleets"
            columns={COLUMNS}
            rows={found.filter((fleet) => !status || statusWordOf(fleet) === status)}
            keyOf={({ fleet }) => fleet}
            empty={q || status
              ? "No fleet matches."
              : "No fleet has run yet. A fleet does one task in many repositories."}
          />
        )
        : <Pending error={error} />}
    </>
  );
}

function NewFleetDialog({ onClose }: { onClose(): void }): VNode {
  const server = useServer();
  const start = async (values: Values): Promise<void> => {
    const { fleet } = await post<{ fleet: string }>("fleets", fleetRequestOf(values));
    go(href(["fleets", fleet]));
  };
  return (
    <FormDialog
      title="New fleet"
      fields={newFleetFields(server)}
      draft="new fleet"
      action="Start the fleet"
      onSubmit={start}
      onClose={onClose}
    />
  );
}
