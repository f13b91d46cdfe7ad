// Starts real model servers on loopback, each serving the model "scripted", with a scratch home.
import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { freePort } from "../support/ports.ts";
import { makeGguf } from "./make-gguf.ts";

/** The folder that install.sh printed. */
export const installed = process.env.HELIX_TEST_SERVERS;

export async function startLlamaCpp(steps, contextWindow) {
  const { home, port } = await prepare(steps);
  const command = [
    join(installed, "llama/bin/llama-server"),
    ...["--model", "scripted.gguf", "--alias", "scripted", "--ctx-size", `${contextWindow}`],
    ...["--parallel", "1", "--threads", "1", "--jinja", "--offline", "--no-webui"],
    ...["--host", "127.0.0.1", "--port", `${port}`],
  ];
  return serve(command, { HOME: home }, port);
}

export async function startOllama(steps, contextWindow) {
  const { home, port } = await prepare(steps);
  const ollama = join(installed, "ollama/bin/ollama");
  const env = {
    HOME: home,
    OLLAMA_HOST: `127.0.0.1:${port}`,
    OLLAMA_NO_CLOUD: "1",
    OLLAMA_CONTEXT_LENGTH: `${contextWindow}`,
  };
  copyFileSync(join(import.meta.dir, "Modelfile"), join(home, "Modelfile"));
  const server = await serve([ollama, "serve"], env, port);
  const created = Bun.spawnSync([ollama, "create", "scripted"], { cwd: home, env });
  if (created.success) return server;
  await server.stop();
  throw new Error(`ollama create failed: ${created.stderr}`);
}

async function prepare(steps) {
  const home = mkdtempSync(join(tmpdir(), "helix-server-"));
  writeFileSync(join(home, "scripted.gguf"), makeGguf(steps));
  return { home, port: await freePort() };
}

async function serve(command, env, port) {
  const log = join(env.HOME, "server.log");
  const child = Bun.spawn(command, { cwd: env.HOME, env, stdout: "ignore", stderr: Bun.file(log) });
  const url = `http://127.0.0.1:${port}/v1`;
  async function stop() {
    child.kill();
    await child.exited;
    rmSync(env.HOME, { recursive: true });
  }

  const deadline = Date.now() + 45_000;
  while (!await fetch(`${url}/models`).then((response) => response.ok, () => false)) {
    if (child.exitCode !== null || Date.now() > deadline) {
      const output = readFileSync(log, "utf8");
      await stop();
      throw new Error(`${command[0]} did not start:\n${output}`);
    }
    await Bun.sleep(100);
  }
  return { url, stop, [Symbol.asyncDispose]: stop };
}
