// Counts the model calls of one fleet, with and without `learn`.
import { Lab, type Row, times } from "./lab.ts";
import type { Answer, Seen } from "./mock.ts";

const REPOS = 200;
/** Every twentieth repository keeps its code where the script does not look. */
const isOdd = (index: number): boolean => index % 20 === 19;

/** An agent searches, edits and answers. The learner's script knows only the usual place. */
function answer({ body }: Seen): Answer {
  if (body.includes("Write a bash script")) return "sed -i s/oldlog/newlog/ src/main.js";
  const commands = ["git grep -l oldlog", "git grep -l oldlog | xargs sed -i s/oldlog/newlog/"];
  const command = commands[body.split('"role":"tool"').length - 1];
  return command ? { calls: [["bash", { command }]] } : "done";
}

export async function learning(): Promise<Row[]> {
  using lab = new Lab();
  times(REPOS, (n) => lab.repo(`r/${1000 + n}`, { [isOdd(n) ? "lib/app.js" : "src/main.js"]: "oldlog();\n" }));
  const callsWith = async (...flags: string[]): Promise<number> => {
    let calls = 0;
    lab.mock.answer = (request) => (calls++, answer(request));
    const fleet = ["--task", "Replace oldlog with newlog.", "--verify", "! git grep oldlog", "--repo", "../r/*"];
    await lab.time(["fleet", "run", ...fleet, ...flags]);
    return calls;
  };
  const [learnt, plain] = [await callsWith("--learn", "3"), await callsWith()];
  const figure = `${(100 * learnt / plain).toFixed(1)}% (${learnt}, ${plain})`;
  return [["Model calls with `learn: 3`, over those without", figure, "8%"]];
}
