// Replays real commits through the check for weakened tests, and counts those that it would stop.
//   bun scripts/bench/false-alarms.ts [--commits 300] [--list] CLONE[=COMMAND]...
// A clone's command is what `test: auto` gives at each commit, unless one is named. Nothing in a clone is run.
import { parseArgs } from "node:util";
import type { Change, Content } from "../../lib/core/change.ts";
import { autoCommands } from "../../lib/proof/auto.ts";
import { findWeakening } from "../../lib/proof/weakened.ts";

const { values: options, positionals: clones } = parseArgs({
  options: { commits: { type: "string", default: "300" }, list: { type: "boolean" } },
  allowPositionals: true,
});
if (!clones.length) throw new Error("Give the paths of some git clones.");

function git(clone: string, ...args: string[]): Buffer {
  const { success, stdout, stderr } = Bun.spawnSync(["git", "-C", clone, ...args]);
  if (!success) throw new Error(`git ${args.join(" ")} failed in ${clone}: ${stderr}`);
  return stdout;
}

/** Commits share most of their build files, so each is read once. */
const blobs = new Map<string, Buffer>();

function readBlob(clone: string, id: string): Buffer {
  const bytes = blobs.get(id) ?? git(clone, "cat-file", "blob", id);
  blobs.set(id, bytes);
  return bytes;
}

/** Returns the blob of each of a commit's files. */
function filesOf(clone: string, commit: string): Map<string, string> {
  const listing = git(clone, "ls-tree", "-rz", commit).toString();
  return new Map([...listing.matchAll(/ blob (\w+)\t([^\0]+)/g)].map(([, id = "", path = ""]) => [path, id]));
}

function changeBetween(clone: string, before: Map<string, string>, after: Map<string, string>): Change {
  const content = (id?: string): Content | undefined =>
    id ? (take) => Promise.resolve(take(readBlob(clone, id))) : undefined;
  const paths = [...new Set([...before.keys(), ...after.keys()])].filter((path) =>
    before.get(path) !== after.get(path)
  );
  const files = paths.map((path) => ({ path, before: content(before.get(path)), after: content(after.get(path)) }));
  return { root: clone, files };
}

async function replay(clone: string, command: string | undefined): Promise<Record<string, number>> {
  const counts = { commits: 0, stopped: 0, tests_removed: 0, tests_skipped: 0, checks_changed: 0 };
  const log = git(clone, "log", "--no-merges", "--min-parents=1", `-${options.commits}`, "--format=%h %s");
  for (const line of log.toString().trim().split("\n")) {
    const [commit = ""] = line.split(" ");
    const [before, after] = [filesOf(clone, `${commit}^`), filesOf(clone, commit)];
    const read = (path: string): Promise<Buffer> => Promise.resolve(readBlob(clone, before.get(path) ?? ""));
    // A history may hold a commit with a broken build file. Its tests can still be compared.
    const found = await autoCommands({ paths: [...before.keys()], read }, "").catch(() => undefined);
    const test = command ?? found?.test;
    const { weakened } = await findWeakening(changeBetween(clone, before, after), {
      commands: test ? [test] : [],
      dir: "",
      readUnchanged: (path) => before.has(path) ? read(path) : Promise.resolve(undefined),
    });
    counts.commits++;
    if (weakened.length) counts.stopped++;
    for (const { kind, paths } of weakened) {
      if (kind !== "tests_changed") counts[kind]++;
      if (options.list) console.log(`${line.slice(0, 80)}\n    ${kind}: ${paths.slice(0, 4).join(", ")}`);
    }
  }
  blobs.clear();
  return counts;
}

const rows: Record<string, Record<string, number>> = {};
const total: Record<string, number> = {};
for (const argument of clones) {
  const [clone = "", command] = argument.split(/=(.*)/);
  rows[clone] = await replay(clone, command);
  for (const [key, count] of Object.entries(rows[clone])) total[key] = (total[key] ?? 0) + count;
}
console.table({ ...rows, total });
console.log(`Stopped: ${(100 * (total.stopped ?? 0) / (total.commits ?? 1)).toFixed(1)}%`);
