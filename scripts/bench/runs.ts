import { readFileSync } from "node:fs";
import { barrier, gaps, HELIX, Lab, median, residentMb, type Row, succeed, times } from "./lab.ts";

const IGNORED = [
  "node_modules/",
  "dist/",
  "build/",
  "coverage/",
  ".cache/",
  "*.log",
  "*.tsbuildinfo",
  "/tmp",
  "**/generated/",
  ".env*",
];

export async function discovery(): Promise<Row[]> {
  using lab = new Lab();
  const tree = (name: string, packages: number, folders: number, files: number): void => {
    lab.repo(name, { "AGENTS.md": "Rules.", ".gitignore": IGNORED.join("\n") });
    for (let n = 0; n < packages; n++) {
      const sources = times(folders * files, (at) => [`src/m${at % folders}/f${at}.ts`, ""]);
      lab.write({ ...Object.fromEntries(sources), ...n < 60 && { "AGENTS.md": "Rules." } }, `${name}/packages/p${n}`);
    }
  };
  tree("mono", 60, 20, 5);
  tree("huge", 400, 50, 20);
  const added = async (folder: string): Promise<string> => {
    const differences: number[] = [];
    for (let n = 0; n < 11; n++) {
      differences.push(await lab.time(["context", "--prompt"], folder) - await lab.time(["context", "--prompt"]));
    }
    return `${median(differences).toFixed(0)} ms`;
  };
  return [
    ["Discovery in 6,000 files and 1,300 folders", await added("mono"), "30 ms"],
    ["Discovery in 400,000 files and 20,800 folders", await added("huge"), "500 ms"],
  ];
}

export async function children(): Promise<Row[]> {
  using lab = new Lab(600);
  for (let n = 0; n < 500; n++) lab.write({ [`app/p${n}/AGENTS.md`]: `The rules of project ${n}.\n`.repeat(40) });
  const memoryWith = async (count: number): Promise<number> => {
    let mb = 0;
    const wait = barrier(count, () => mb = residentMb(helix));
    lab.mock.answer = async ({ body }) => {
      if (body.includes('"content":"CHILD"')) await wait();
      else if (!body.includes('"role":"tool"')) {
        return { calls: times(count, (n) => ["spawn_agent", { task: "CHILD", project: `p${n}` }]) };
      }
      return "done";
    };
    const helix = lab.start([HELIX, "run", "Delegate.", "--concurrency", "500", "--max-agents", "500"]);
    await succeed(helix);
    return mb;
  };
  const each = (await memoryWith(500) - await memoryWith(1)) / 499;
  return [["One more pinned sub-agent, with 500 requests open", `${each.toFixed(2)} MB`, "0.30 MB"]];
}

export async function longRun(): Promise<Row[]> {
  using lab = new Lab();
  const arrivals: number[] = [];
  const memory: number[] = [];
  lab.mock.answer = ({ at }) => {
    if (arrivals.push(at) % 50 === 0) memory.push(residentMb(helix));
    return arrivals.length > 500 ? "done" : { calls: [["read_file", { path: "a.txt" }]] };
  };
  const helix = lab.start([HELIX, "run", "Read.", "--max-steps", "600"]);
  await succeed(helix);
  const around = (step: number): string =>
    `${median(gaps(arrivals.slice(step - 30, step))).toFixed(1)} ms, ${memory[step / 50 - 1]!.toFixed(0)} MB`;
  return [
    ["Step 50 of a run, sending its history included", around(50), ""],
    ["Step 500", around(500), "flat, but for the history"],
  ];
}

export async function runList(): Promise<Row[]> {
  using lab = new Lab();
  lab.mock.answer = () => "done";
  await lab.time(["run", "Answer.", "--id", "seed"]);
  const log = readFileSync(lab.path("home/.helix/runs/seed/events.jsonl"), "utf8");
  for (let n = 1; n < 20_000; n++) {
    lab.write({ [`home/.helix/runs/r${n}/events.jsonl`]: log.replaceAll('"seed"', `"r${n}"`) });
  }
  const timed = async (...flags: string[]): Promise<string> => {
    const taken: number[] = [];
    for (let n = 0; n < 5; n++) taken.push(await lab.time(["runs", "list", ...flags]));
    return `${median(taken).toFixed(0)} ms`;
  };
  await using helix = await lab.serve("app");
  const served = async (query: string): Promise<string> => {
    const taken: number[] = [];
    for (let n = 0; n < 5; n++) {
      const began = performance.now();
      const headers = { authorization: `Bearer ${helix.token}` };
      const response = await fetch(`${helix.url}/v1/runs?${query}`, { headers });
      if (!response.ok) throw new Error(await response.text());
      await response.json();
      taken.push(performance.now() - began);
    }
    return `${median(taken).toFixed(0)} ms`;
  };
  return [
    ["Listing 20,000 runs", await timed(), ""],
    ["The same, as JSON", await timed("--json"), ""],
    ["The newest 20 of them", await timed("--limit", "20"), ""],
    ["A page of them from `GET /v1/runs`", await served(""), ""],
    ["The same, with a `q` that none has", await served("q=absent"), ""],
    ["The same, with a `status` that none has", await served("status=failed"), ""],
  ];
}
