// What the strict sandbox costs over the default one.
import { readdirSync, readFileSync } from "node:fs";
import { attempt } from "../../lib/util/errors.ts";
import { fleetOf } from "./fleets.ts";
import { barrier, gaps, HELIX, Lab, median, residentMb, type Row, succeed } from "./lab.ts";
import type { Answer } from "./mock.ts";

const STRICT = ["--sandbox", "strict"];
const ECHO: Answer = { calls: [["bash", { command: "echo hello" }]] };
const STEPS = 50;
const ROUNDS = 9;
const JOBS = 100;

export async function strictSandbox(): Promise<Row[]> {
  using lab = new Lab(200);
  const steps: [number, number][] = [];
  for (let round = 0; round < ROUNDS; round++) steps.push([await stepMs(lab, []), await stepMs(lab, STRICT)]);
  const [usual, confined] = [median(steps.map(([ms]) => ms)), median(steps.map(([, ms]) => ms))];
  const perJob = async (flags: string[]): Promise<number> =>
    (await waitingMb(lab, JOBS, flags) - await waitingMb(lab, 1, flags)) / (JOBS - 1);
  const more = await perJob(STRICT) - await perJob([]);
  return [
    [
      "A strict shell step, over an ordinary one",
      `${(confined / usual).toFixed(2)} times (${confined.toFixed(1)} ms, ${usual.toFixed(1)} ms)`,
      "1.5 times",
    ],
    ["A waiting strict job, more than an ordinary one", `${more.toFixed(2)} MB`, "2 MB"],
  ];
}

async function stepMs(lab: Lab, flags: string[]): Promise<number> {
  const arrivals: number[] = [];
  lab.mock.answer = ({ at }) => arrivals.push(at) > STEPS ? "done" : ECHO;
  await lab.time(["run", "Echo.", ...flags]);
  return median(gaps(arrivals));
}

/** Returns the memory of a fleet whose jobs have each run a command and now wait for their model. */
async function waitingMb(lab: Lab, jobs: number, flags: string[]): Promise<number> {
  let mb = 0;
  // The kernel takes a moment to free the namespaces of the fleet before.
  await Bun.sleep(2000);
  const kernelBefore = kernelMb();
  const wait = barrier(jobs, () => mb = treeMb(helix.pid) + kernelMb() - kernelBefore);
  lab.mock.answer = ({ body }) => body.includes('"role":"tool"') ? wait().then(() => "done") : ECHO;
  const helix = lab.start([HELIX, ...fleetOf(lab, jobs), "--concurrency", String(jobs), ...flags]);
  await succeed(helix);
  return mb;
}

/** Returns the kernel's own memory, which is where namespaces, mounts and processes are kept. */
function kernelMb(): number {
  const rows = readFileSync("/proc/meminfo", "utf8").matchAll(/^(?:Slab|Percpu|KernelStack|PageTables): +(\d+)/gm);
  return rows.reduce((sum, [, kib]) => sum + Number(kib) * 1024 / 1e6, 0);
}

/** Returns the resident memory of a process and all below it. */
function treeMb(pid: number): number {
  const children = (attempt(() => readdirSync(`/proc/${pid}/task`)) ?? [])
    .flatMap((task) => attempt(() => readFileSync(`/proc/${pid}/task/${task}/children`, "utf8").match(/\d+/g)) ?? []);
  return children.reduce((sum, child) => sum + treeMb(Number(child)), attempt(() => residentMb({ pid })) ?? 0);
}
