// What a queue costs: traffic while jobs wait, memory for large changes, and how work spreads over workers.
import { Redis } from "ioredis";
import { cpSync, readFileSync } from "node:fs";
import { attempt } from "../../lib/util/errors.ts";
import { fleetOf, stamp } from "./fleets.ts";
import { barrier, type Child, HELIX, Lab, type Row, succeed, times } from "./lab.ts";

const WAITING_JOBS = 2000;
/** This spans three of the submitter's audits, which are most of its traffic. */
const TRAFFIC_SECONDS = 60;
const LARGE_CHANGES = 4;

/** A redis-server and its workers, which all end with the benchmark. */
class Cluster implements AsyncDisposable {
  readonly url: string;
  readonly redis: Redis;
  readonly #children: Child[];

  constructor(private readonly lab: Lab) {
    const probe = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
    const { port } = probe;
    probe.stop();
    this.#children = [lab.start(["redis-server", "--bind", "127.0.0.1", "--port", String(port), "--save", ""])];
    this.url = `redis://127.0.0.1:${port}`;
    this.redis = new Redis(this.url).on("error", () => {});
  }

  async worker(concurrency: number): Promise<Child> {
    await this.redis.ping();
    const home = this.lab.path(crypto.randomUUID());
    cpSync(this.lab.path("home/.helix/config.json"), `${home}/config.json`);
    const args = ["worker", "--queue", this.url, "--concurrency", String(concurrency)];
    this.#children.push(this.lab.start([HELIX, ...args], "app", { HELIX_HOME: home }));
    return this.#children.at(-1)!;
  }

  submit(fleet: string[]): Child {
    this.#children.push(this.lab.start([HELIX, ...fleet, "--queue", this.url]));
    return this.#children.at(-1)!;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.redis.disconnect();
    for (const child of this.#children) child.kill("SIGKILL");
    await Promise.all(this.#children.map(({ exited }) => exited));
  }
}

export async function workers(): Promise<Row[]> {
  using lab = new Lab();
  lab.mock.answer = (request) => Bun.sleep(3000).then(() => stamp(request));
  const timeWith = async (count: number): Promise<number> => {
    await using cluster = new Cluster(lab);
    await Promise.all(times(count, () => cluster.worker(2)));
    return await lab.time([...fleetOf(lab, 24), "--queue", cluster.url]);
  };
  return [[
    "Four workers against one, on 24 jobs of two 3 s replies",
    `${(await timeWith(1) / await timeWith(4)).toFixed(2)} times as fast`,
    "3.5 times",
  ]];
}

/** Counts all that Redis sends, to the submitter and to a worker whose four jobs wait for their model. */
export async function queueTraffic(): Promise<Row[]> {
  using lab = new Lab();
  await using cluster = new Cluster(lab);
  lab.mock.answer = () => new Promise(() => {});
  await cluster.worker(4);
  const submitter = cluster.submit(fleetOf(lab, WAITING_JOBS + 4));
  const requireAlive = async (): Promise<void> => {
    if (submitter.exitCode !== null) await succeed(submitter);
  };
  while (await cluster.redis.llen("bull:helix:wait") < WAITING_JOBS) await Bun.sleep(500).then(requireAlive);
  const sentBytes = async (): Promise<number> =>
    Number(/total_net_output_bytes:(\d+)/.exec(await cluster.redis.info("stats"))![1]);
  const before = await sentBytes();
  await Bun.sleep(TRAFFIC_SECONDS * 1000).then(requireAlive);
  const rate = (await sentBytes() - before) / TRAFFIC_SECONDS / 1000;
  return [["Traffic from Redis while 2,000 jobs wait", `${rate.toFixed(1)} KB/s`, "20 KB/s"]];
}

/** Each job's agent writes 60 MB that cannot be compressed, and all finish at the same moment. */
export async function largeChanges(): Promise<Row[]> {
  using lab = new Lab();
  const fleet = (): string[] => {
    const together = barrier(LARGE_CHANGES, () => {});
    lab.mock.answer = ({ body }) =>
      body.includes('"role":"tool"')
        ? together().then(() => "done")
        : { calls: [["bash", { command: "head -c 60000000 /dev/urandom > large" }]] };
    return fleetOf(lab, LARGE_CHANGES);
  };
  const local = await peakMbUntilEnd(lab.start([HELIX, ...fleet()]));
  await using cluster = new Cluster(lab);
  const worker = await cluster.worker(LARGE_CHANGES);
  const submitter = await peakMbUntilEnd(cluster.submit(fleet()));
  return Object.entries({ "one machine": local, "a submitter": submitter, "a worker": peakMb(worker) })
    .map(([where, mb]) => [`Peak memory with four parallel 60 MB changes: ${where}`, `${mb.toFixed(0)} MB`, "200 MB"]);
}

/** Returns the process's own peak. That in its `resourceUsage` could be a git command's. */
function peakMb({ pid }: Child): number {
  return Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))![1]) * 1024 / 1e6;
}

async function peakMbUntilEnd(child: Child): Promise<number> {
  let mb = 0;
  const timer = setInterval(() => mb = attempt(() => peakMb(child)) ?? mb, 5);
  await succeed(child).finally(() => clearInterval(timer));
  return mb;
}
