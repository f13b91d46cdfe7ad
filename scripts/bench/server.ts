import { readFileSync } from "node:fs";
import { barrier, Lab, residentMb, type Row, times } from "./lab.ts";

const WAVE = 500;
/** Bun collects garbage about 10 s after it falls idle, so a reading at that moment would be a matter of chance. */
const SETTLE_MS = 15_000;

export async function server(): Promise<Row[]> {
  using lab = new Lab(600);
  for (let n = 0; n < 100; n++) lab.write({ [`many/p${n}/AGENTS.md`]: "Rules.", [`many/p${n}/a.txt`]: "one" });
  await using helix = await lab.serve("many");
  const { url, token } = helix;
  const headers = { authorization: `Bearer ${token}` };

  let lost = 0;
  const follow = async (n: number): Promise<void> => {
    const started = await fetch(`${url}/v1/runs`, {
      method: "POST",
      headers,
      body: JSON.stringify({ task: "Read.", workdir: `p${n % 100}` }),
    });
    if (!started.ok) throw new Error(await started.text());
    const { run } = await started.json() as { run: string };
    const stream = await (await fetch(`${url}/v1/runs/${run}/events`, { headers })).text();
    const stored = readFileSync(lab.path(`home/.helix/runs/${run}/events.jsonl`), "utf8").trim().split("\n");
    if (JSON.parse(stored.at(-1)!).data.status !== "completed") throw new Error(`A run failed: ${stored.at(-1)}`);
    lost += stored.filter((line) => !stream.includes(line)).length;
  };
  const waves = async (count: number): Promise<number> => {
    for (let n = 0; n < count; n++) {
      // No run goes on until all are at the model together.
      const wait = barrier(WAVE, () => {});
      lab.mock.answer = ({ body }) =>
        body.includes('"role":"tool"') ? "done" : wait().then(() => ({ calls: [["read_file", { path: "a.txt" }]] }));
      await Promise.all(times(WAVE, follow));
    }
    await Bun.sleep(SETTLE_MS);
    return residentMb(helix);
  };
  const before = await waves(1);
  const after = await waves(10);
  return [
    ["Events lost by 500 runs at once, each with a stream", String(lost), "0"],
    [
      "Idle memory after the first 500 runs, and after 5,000 more",
      `${before.toFixed(0)} MB, ${after.toFixed(0)} MB`,
      "within 20%",
    ],
  ];
}
