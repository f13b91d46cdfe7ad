import { cpSync } from "node:fs";
import { barrier, HELIX, Lab, residentMb, type Row, succeed } from "./lab.ts";
import type { Answer, Seen } from "./mock.ts";

export const stamp = ({ body }: Seen): Answer =>
  body.includes('"role":"tool"') ? "done" : { calls: [["write_file", { path: "stamp", content: "x" }]] };

export function fleetOf(lab: Lab, count: number): string[] {
  const folder = lab.path(crypto.randomUUID());
  for (let n = 0; n < count; n++) cpSync(lab.path("app"), `${folder}/r${n}`, { recursive: true });
  return ["fleet", "run", "--task", "Stamp it.", "--repo", `${folder}/*`];
}

export async function fleets(): Promise<Row[]> {
  using lab = new Lab(600);
  lab.mock.answer = stamp;
  const hundred = await lab.time(fleetOf(lab, 100));
  const thousand = await lab.time(fleetOf(lab, 1000));

  const memoryWith = async (count: number): Promise<number> => {
    let mb = 0;
    const wait = barrier(count, () => mb = residentMb(helix));
    lab.mock.answer = () => wait().then(() => "done");
    const helix = lab.start([HELIX, ...fleetOf(lab, count), "--concurrency", String(count)]);
    await succeed(helix);
    return mb;
  };
  const each = (await memoryWith(300) - await memoryWith(1)) / 299;
  return [
    ["A fleet of 100 repositories", `${(hundred / 1000).toFixed(1)} s`, "8 s"],
    ["A fleet of 1,000", `${(thousand / hundred).toFixed(1)} times that`, "12 times"],
    ["One more job waiting for its model, of 300", `${each.toFixed(2)} MB`, "0.40 MB"],
  ];
}
