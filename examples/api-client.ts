// Runs a fleet through `helix serve --allow-push`, pushes the small changes, and leaves the large ones for review.
// helix-api.ts is generated from the server's openapi.json. docs/api.md has the commands.
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import * as helix from "./helix-api.ts";

const MAX_LINES_UNREVIEWED = 20;

const [task, ...repos] = process.argv.slice(2);
const baseUrl = process.env.HELIX_URL ?? "http://127.0.0.1:7420";
const headers = { authorization: `Bearer ${process.env.HELIX_API_TOKEN}` };
Object.assign(helix.defaults, { baseUrl, headers });

/** A generated client reads only whole answers, so the stream is read here, with the generated types. */
async function* eventsOf(fleet: string): AsyncGenerator<helix.FleetEvent> {
  const response = await fetch(`${baseUrl}/v1/fleets/${fleet}/events`, { headers });
  if (!response.ok) throw new Error(await response.text());
  for await (const line of createInterface(Readable.from(response.body!))) {
    if (line.startsWith("data: ")) yield JSON.parse(line.slice("data: ".length));
  }
}

const { fleet } = await helix.startFleet({ task, repos, maxCost: 5 });
for await (const { type, data } of eventsOf(fleet)) {
  if (type === "job.updated" && data.status) console.error(`${data.name}: ${data.status}`);
}

const { groups } = await helix.listDiffGroups(fleet);
const small = groups.filter(({ added, removed }) => added + removed <= MAX_LINES_UNREVIEWED).flatMap(({ jobs }) =>
  jobs
);
if (small.length) await helix.deliverFleet(fleet, { jobs: small }, { wait: "true" });

const report = await helix.getFleet(fleet);
for (const { name, status, pushed, error } of report.jobs) {
  if (error) console.log(`${name}: ${error.message}`);
  else if (pushed) console.log(`${name}: pushed`);
  else if (status === "changed") console.log(`${name}: review it with helix fleet diff ${fleet} --job ${name}`);
  else console.log(`${name}: ${status}`);
}
process.exitCode = report.status === "completed" ? 0 : 1;
