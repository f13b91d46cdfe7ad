import { cpSync } from "node:fs";
import { barrier, HELIX, Lab, residentMb, type Row, succeed, times } from "./lab.ts";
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

export async function workers(): Promise<Row[]> {
  using lab = new Lab();
  const probe = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
  const queue = `redis://127.0.0.1:${probe.port}`;
  const redisArgs = ["--bind", "127.0.0.1", "--port", String(probe.port), "--save", ""];
  probe.stop();
  await using _redis = lab.start(["redis-server", ...redisArgs]);
  await Bun.sleep(500);
  lab.mock.answer = (request) => Bun.sleep(3000).then(() => stamp(request));
  const timeWith = async (count: number): Promise<number> => {
    const started = times(count, (n) => {
      cpSync(lab.path("home/.helix/config.json"), lab.path(`worker${n}/config.json`));
      return lab.start([HELIX, "worker", "--queue", queue, "--concurrency", "2"], "app", {
        HELIX_HOME: lab.path(`worker${n}`),
      });
    });
    try {
      return await lab.time([...fleetOf(lab, 24), "--queue", queue]);
    } finally {
      await Promise.all(started.map((worker) => (worker.kill(), worker.exited)));
    }
  };
  return [[
    "Four workers against one, on 24 jobs of two 3 s replies",
    `${(await timeWith(1) / await timeWith(4)).toFixed(2)} times as fast`,
    "3.5 times",
  ]];
}
