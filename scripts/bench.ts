// npm run bench -- [--peers DIR] [NAME...]    docs/benchmarks.md gives each method. Linux only.
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { unknownAmong } from "../lib/util/suggest.ts";
import { dashboard } from "./bench/dashboard.ts";
import { fleets } from "./bench/fleets.ts";
import { gitCost } from "./bench/git-cost.ts";
import type { Row } from "./bench/lab.ts";
import { learning } from "./bench/learning.ts";
import { largeChanges, queueTraffic, workers } from "./bench/queue.ts";
import { race } from "./bench/race.ts";
import { children, discovery, longRun, runList } from "./bench/runs.ts";
import { server } from "./bench/server.ts";
import { snapshots } from "./bench/snapshots.ts";
import { strictSandbox } from "./bench/strict.ts";
import { ROOT } from "./compile.ts";

const { values, positionals } = parseArgs({ options: { peers: { type: "string" } }, allowPositionals: true });

// It starts again in a network that has only loopback, so that no peer can reach anything but the mock.
if (!process.env.HELIX_BENCH_INSIDE) {
  const unshare = [
    "unshare",
    process.getuid!() === 0 ? "-n" : "-rn",
    "sh",
    "-c",
    'ip link set lo up && exec "$@"',
    "sh",
  ];
  const env = {
    PATH: process.env.PATH,
    HELIX_BINARY: process.env.HELIX_BINARY,
    HELIX_BENCH_INSIDE: "1",
    BUN_CONFIG_MAX_HTTP_REQUESTS: "2000",
  };
  process.exit(await Bun.spawn([...unshare, ...process.argv], { env, stdio: ["ignore", "inherit", "inherit"] }).exited);
}

const BENCHMARKS = new Map<string, () => Promise<Row[]>>(
  Object.entries({
    race: () => race(values.peers && resolve(values.peers)),
    discovery,
    children,
    longRun,
    runList,
    snapshots,
    fleets,
    gitCost,
    learning,
    // The path is computed, so that the type checker does not follow it into the tests.
    sync: async () => (await import(join(ROOT, "tests/sync-benchmark.ts"))).sync(),
    forgeRequests: async () => (await import(join(ROOT, "tests/forge-benchmark.ts"))).forgeRequests(),
    workers,
    queueTraffic,
    largeChanges,
    server,
    dashboard,
    strict: strictSandbox,
  }),
);

for (const name of positionals.length ? positionals : BENCHMARKS.keys()) {
  const run = BENCHMARKS.get(name);
  if (!run) throw new Error(unknownAmong("benchmark", name, [...BENCHMARKS.keys()]));
  for (const row of await run()) console.log(`| ${row.join(" | ")} |`);
}
