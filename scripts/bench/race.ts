import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { type Contender, contenders, TASK } from "./contenders.ts";
import { gaps, Lab, median, type Row, succeed } from "./lab.ts";
import type { Answer, Seen } from "./mock.ts";

const ROUNDS = 9;
const STEPS = 30;

const LINES = [
  { key: "launch", title: "Launch to first request, ms", most: 0.12 },
  { key: "memory", title: "Peak memory of a one-step run, MB", most: 0.35 },
  { key: "read", title: "A read step, ms", most: 0.15 },
  { key: "shell", title: "A shell step, ms", most: 0.25 },
  { key: "prompt", title: "Fixed prompt and schemas, o200k tokens", most: 0.75 },
] as const;

type Sample = Record<typeof LINES[number]["key"], number>;

/** Contenders take turns within each round, so that all meet the same noise. The first round only warms caches. */
export async function race(peers: string | undefined): Promise<Row[]> {
  using lab = new Lab();
  const field = await contenders(lab, peers);
  const samples = field.map((): Sample[] => []);
  for (let round = 0; round <= ROUNDS; round++) {
    for (const [at, contender] of field.entries()) samples[at]!.push(await sample(lab, contender));
  }
  return [
    ["", ...field.map(({ name }) => name), "Ratio to the best peer", "Target"],
    ...LINES.map(({ key, title, most }) => {
      const [own = 0, bare = 0, ...others] = samples.map((all) => median(all.slice(1).map((one) => one[key])));
      const figures = [own, bare, ...others].map((figure) => figure.toFixed(figure < 100 ? 1 : 0));
      return [title, ...figures, others.length ? (own / Math.min(...others)).toFixed(2) : "", most.toFixed(2)];
    }),
  ];
}

async function sample(lab: Lab, contender: Contender): Promise<Sample> {
  const play = async (step?: Answer, more: string[] = []): Promise<{ seen: Seen[]; launch: number }> => {
    const seen: Seen[] = [];
    // A request that offers no tools is a side job, such as a title.
    lab.mock.answer = (request) => request.body.includes('"tools":[{') && seen.push(request) <= STEPS && step || "done";
    const began = performance.now();
    const child = lab.start([...contender.argv, ...more], "app", contender.env);
    await succeed(child);
    const results = seen.at(-1)!.body.match(/(\\t|\\n|")one\b/g)?.length ?? 0;
    if (step && (seen.length <= STEPS || !results)) {
      throw new Error(`${contender.name} did not carry out its calls: ${seen.at(-1)!.body.slice(-1000)}`);
    }
    return { seen, launch: seen[0]!.at - began };
  };
  // GNU time starts it from a small process. A child of this one would report this one's memory as its own peak.
  const peakMb = async ({ argv, env }: Contender): Promise<number> => {
    lab.mock.answer = () => "done";
    await succeed(lab.start(["/usr/bin/time", "-f", "%M", "-o", lab.path("peak"), ...argv], "app", env));
    return Number(await Bun.file(lab.path("peak")).text()) * 1024 / 1e6;
  };
  const stepTime = async (step: Answer): Promise<number> => median(gaps((await play(step)).seen.map(({ at }) => at)));
  const { seen, launch } = await play();
  const memory = await peakMb(contender);
  const [first] = contender.name === "helix" ? (await play(undefined, ["--agent", "prime"])).seen : seen;
  return {
    launch,
    memory,
    read: await stepTime(contender.read),
    shell: await stepTime(contender.shell),
    prompt: fixedTokens(first!.body),
  };
}

/** The tools as JSON, and every text of the first request but the task. */
function fixedTokens(body: string): number {
  const { tools, system, instructions, messages, input } = JSON.parse(body);
  const texts: string[] = [];
  JSON.stringify({ system, instructions, messages, input }, (key, value) => {
    if (typeof value === "string" && ["system", "instructions", "content", "text"].includes(key) && value !== TASK) {
      texts.push(value);
    }
    return value;
  });
  return countTokens(texts.join("\n")) + countTokens(JSON.stringify(tools));
}
