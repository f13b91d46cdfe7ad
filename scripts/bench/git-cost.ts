// Compares a fleet with the least that git must do for the same result: a shell loop over shallow clones.
import { cpSync, mkdirSync, readFileSync } from "node:fs";
import { stamp } from "./fleets.ts";
import { HELIX, Lab, median, type Row, succeed, times } from "./lab.ts";

const REPOS = 32;
const FILES = 200;
const COMMITS = 600;
const TURNS = 9;

/** Its arguments are the branch, and then the repository's URL. */
const ONE_BY_HAND = `name=$(basename "$2" .git) && git clone -q --depth 1 "$2" "$name" && cd "$name" &&
  git checkout -q -b "$1" && printf x > stamp && git add -A && git commit -qm Stamp && git push -q origin "$1"`;

interface Cost {
  ms: number;
  kb: number;
}

export async function gitCost(): Promise<Row[]> {
  using lab = new Lab();
  lab.mock.answer = stamp;
  const urls = makeRemotes(lab);
  const [loops, fleets]: [Cost[], Cost[]] = [[], []];
  for (let turn = 0; turn < TURNS; turn++) {
    loops.push(await runLoop(lab, urls, `loop${turn}`));
    fleets.push(await runFleet(lab, urls, `fleet${turn}`));
  }
  const compare = (key: keyof Cost, unit: string): string => {
    const [fleet, loop] = [fleets, loops].map((costs) => median(costs.map((cost) => cost[key])) / 1000);
    // Each fleet is compared with the loop just before it, since the machine's speed drifts.
    const ratio = median(fleets.map((cost, turn) => cost[key] / loops[turn]![key]));
    return `${ratio.toFixed(2)} times (${fleet!.toFixed(1)} ${unit}, ${loop!.toFixed(1)} ${unit})`;
  };
  const [one, two] = [await countGits(lab, urls.slice(0, 1)), await countGits(lab, urls.slice(0, 2))];
  return [
    ["Time, over the shell loop's", compare("ms", "s"), "1.25 times"],
    ["Disk kept, over the shallow clones'", compare("kb", "MB"), "2 times"],
    ["Git commands for the first job; for each later one", `${one}; ${two - one}`, ""],
  ];
}

async function runLoop(lab: Lab, urls: string[], name: string): Promise<Cost> {
  mkdirSync(lab.path(name));
  const loop = `printf '%s\\n' "$@" | xargs -P 16 -n 1 sh -c "$ONE_BY_HAND" sh ${name}`;
  const began = performance.now();
  await succeed(lab.start(["sh", "-c", loop, "sh", ...urls], name, { ONE_BY_HAND }));
  return { ms: performance.now() - began, kb: kilobytesIn(lab.path(name)) };
}

async function runFleet(lab: Lab, urls: string[], id: string): Promise<Cost> {
  const before = kilobytesIn(lab.path("home"));
  const ms = await lab.time(fleetArgs(urls, id));
  return { ms, kb: kilobytesIn(lab.path("home")) - before };
}

function fleetArgs(urls: string[], id: string): string[] {
  const repos = urls.flatMap((url) => ["--repo", url]);
  return ["fleet", "run", "--id", id, "--task", "Stamp it.", "--depth", "1", "--push", ...repos];
}

/** Counts through a wrapper that comes first on the PATH. Git finds its own helpers elsewhere. */
async function countGits(lab: Lab, urls: string[]): Promise<number> {
  const log = lab.path(`tmp/gits${urls.length}`);
  lab.write({ "bin/git": `#!/bin/sh\necho >> ${log}\nexec ${Bun.which("git")} "$@"\n` });
  Bun.spawnSync(["chmod", "+x", lab.path("bin/git")]);
  const args = [...fleetArgs(urls, `counted${urls.length}`), "--concurrency", "1", "--add-dir", lab.path("tmp")];
  await succeed(lab.start([HELIX, ...args], "app", { PATH: `${lab.path("bin")}:${lab.env.PATH}` }));
  return readFileSync(log).length;
}

/** The first commit adds every file, and each later one rewrites five of them. */
function makeRemotes(lab: Lab): string[] {
  const file = (index: number, commit: number): string => {
    const text = times(80, (line) => `const v${line} = "${Bun.hash(`${index} ${line} ${line % 8 || -commit}`)}";\n`);
    return `M 644 inline src/m${index % 10}/f${index}.js\ndata <<END\n${text.join("")}END\n`;
  };
  const history = times(COMMITS, (commit) => {
    const files = commit ? times(5, (n) => file((commit * 5 + n) % FILES, commit)) : times(FILES, (n) => file(n, 0));
    const committer = `Bench <bench@example.invalid> ${1_700_000_000 + commit} +0000`;
    return `commit refs/heads/main\ncommitter ${committer}\ndata <<END\nChange ${commit}\nEND\n${files.join("")}\n`;
  });
  const build = "git init -q --bare -b main seed.git && cd seed.git && git fast-import --quiet && git repack -qadf";
  Bun.spawnSync(["sh", "-c", build], { cwd: lab.dir, env: lab.env, stdin: Buffer.from(history.join("")) });
  return times(REPOS, (n) => {
    cpSync(lab.path("seed.git"), lab.path(`hub/r${n}.git`), { recursive: true });
    return `file://${lab.path(`hub/r${n}.git`)}`;
  });
}

function kilobytesIn(folder: string): number {
  return parseInt(Bun.spawnSync(["du", "-sk", folder]).stdout.toString());
}
