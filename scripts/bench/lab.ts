import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { ROOT } from "../compile.ts";
import { type Mock, startMock } from "./mock.ts";

export const HELIX = resolve(process.env.HELIX_BINARY ?? join(ROOT, "dist/helix"));

export type Child = Bun.Subprocess<"ignore", "pipe", "pipe">;

/** One line of a table: what was measured, the figure, and the target. */
export type Row = string[];

/** A scratch home, a small repository and a mock, for one benchmark. */
export class Lab implements Disposable {
  readonly dir = mkdtempSync("/var/tmp/helix-bench-");
  readonly mock: Mock = startMock();
  readonly env = { PATH: process.env.PATH, HOME: this.path("home"), TMPDIR: this.path("tmp"), MOCK_KEY: "dummy" };

  constructor(maxConcurrent = 64) {
    this.write({
      "tmp/.keep": "",
      "home/.gitconfig": "[user]\nname = Bench\nemail = bench@example.invalid\n",
      "home/.helix/config.json": JSON.stringify({
        model: "mock/m1",
        providers: { mock: { api: "chat", baseUrl: `${this.mock.origin}/v1`, apiKeyEnv: "MOCK_KEY", maxConcurrent } },
        models: { "mock/m1": { contextWindow: 1_000_000, price: { input: 1, output: 5 } } },
      }),
    });
    this.repo("app", { "a.txt": "one\ntwo\nthree\n" });
  }

  path(name: string): string {
    return join(this.dir, name);
  }

  write(files: Record<string, string>, folder = "."): void {
    for (const [name, text] of Object.entries(files)) {
      const path = this.path(join(folder, name));
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, text);
    }
  }

  repo(folder: string, files: Record<string, string>): void {
    this.write(files, folder);
    Bun.spawnSync(["sh", "-c", "git init -q && git add -A && git commit -qm First"], {
      cwd: this.path(folder),
      env: this.env,
    });
  }

  start(argv: string[], cwd = "app", env: Record<string, string> = {}): Child {
    return Bun.spawn(argv, { cwd: this.path(cwd), env: { ...this.env, ...env }, stdio: ["ignore", "pipe", "pipe"] });
  }

  /** Starts `helix serve` on a free port. */
  async serve(cwd: string): Promise<Child & { url: string; token: string }> {
    const token = crypto.randomUUID();
    const helix = this.start([HELIX, "serve", "--port", "0"], cwd, { HELIX_API_TOKEN: token });
    const url = /http\S+/.exec(Buffer.from((await helix.stdout.getReader().read()).value!).toString())![0];
    return Object.assign(helix, { url, token });
  }

  /** Returns the milliseconds that it took. */
  async time(args: string[], cwd?: string): Promise<number> {
    const began = performance.now();
    await succeed(this.start([HELIX, ...args], cwd));
    return performance.now() - began;
  }

  [Symbol.dispose](): void {
    this.mock.stop();
    rmSync(this.dir, { recursive: true, force: true, maxRetries: 5 });
  }
}

/** A figure from a run that failed would mean nothing. */
export async function succeed(child: Child): Promise<void> {
  const [code, out, err] = await Promise.all([
    child.exited,
    new Response(child.stdout).text(),
    new Response(child.stderr).text(),
  ]);
  if (code !== 0) throw new Error(`Exit code ${code}:\n${out.slice(-1000)}\n${err.slice(-1000)}`);
}

export function residentMb({ pid }: { pid: number }): number {
  return Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))![1]) * 1024 / 1e6;
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1]!;
}

export function gaps(times: number[]): number[] {
  return times.slice(1).map((time, at) => time - times[at]!);
}

export function times<T>(count: number, make: (index: number) => T): T[] {
  return Array.from({ length: count }, (_, index) => make(index));
}

/** Holds all who wait on it until `count` of them do, and `measure` has looked. */
export function barrier(count: number, measure: () => void): () => Promise<void> {
  const full = Promise.withResolvers<void>();
  const opened = full.promise.then(() => Bun.sleep(1000)).then(measure);
  return () => {
    if (--count === 0) full.resolve();
    return opened;
  };
}
