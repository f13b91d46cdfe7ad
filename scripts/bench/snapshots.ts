import { gaps, Lab, median, type Row, times } from "./lab.ts";

const FILES = 50_000;
const ROUNDS = 9;
const CONTENT = "export const value = 1;\n".repeat(80);

export async function snapshots(): Promise<Row[]> {
  using lab = new Lab();
  const nameOf = (n: number): string => `p${n % 100}/m${n % 2500}/f${n}.ts`;
  lab.write(Object.fromEntries(times(FILES, (n) => [nameOf(n), `${CONTENT}// ${n}\n`])), "large");
  // Git reads again each file that is as new as its index, which is true of none in a checkout that is in use.
  await Bun.sleep(1100);
  const commit = "git init -q && git add -A && git -c gc.auto=0 commit -qm First && git gc -q";
  Bun.spawnSync(["sh", "-c", commit], { cwd: lab.path("large"), env: lab.env });

  /** Returns how long the first shell step took, and how long the run then took to end. */
  const timed = async (...flags: string[]): Promise<number[]> => {
    const arrivals: number[] = [];
    lab.mock.answer = () => {
      return arrivals.push(performance.now()) > 1 ? "done" : { calls: [["bash", { command: "echo >> p0/m0/f0.ts" }]] };
    };
    await lab.time(["run", "Edit.", ...flags], "large");
    return gaps([...arrivals, performance.now()]);
  };
  const added = async (dirty: number): Promise<string[]> => {
    lab.write(Object.fromEntries(times(dirty, (n) => [nameOf(n), `${CONTENT}// edited ${n}\n`])), "large");
    const rounds: number[][] = [];
    for (let n = 0; n < ROUNDS; n++) {
      const [kept, plain] = [await timed(), await timed("--no-snapshot")];
      rounds.push(kept.map((ms, at) => ms - (plain[at] ?? 0)));
    }
    return [0, 1].map((at) => `${median(rounds.map((round) => round[at] ?? 0)).toFixed(0)} ms`);
  };
  const [[few = "", ending = ""], [more = ""], [most = ""]] = [await added(20), await added(1000), await added(10_000)];
  return [
    ["A snapshot of 50,000 files, 20 of them uncommitted", few, "200 ms"],
    ["The same, with 1,000 uncommitted", more, ""],
    ["The same, with 10,000", most, ""],
    ["Working out what the turn changed, with 20 uncommitted", ending, ""],
  ];
}
