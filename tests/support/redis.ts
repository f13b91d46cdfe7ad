// A real redis-server on loopback, for one test.
import { Redis } from "ioredis";
import { mkdirSync } from "node:fs";
import { freePort } from "./ports.ts";
import { eventually } from "./world.ts";

export const NO_REDIS = Bun.which("redis-server") ? undefined : "redis-server is not on PATH";

/** It saves nothing unless `args` or a SAVE command say so. */
export async function startRedis(world, { args = [], password } = {}) {
  const port = await freePort();
  const dir = world.path(`redis-${port}`);
  mkdirSync(dir);
  const redis = {
    port,
    url: `redis://${password ? `:${encodeURIComponent(password)}@` : ""}127.0.0.1:${port}`,
    async start() {
      const own = ["--port", String(port), "--bind", "127.0.0.1", "--dir", dir, "--save", ""];
      redis.process = world.spawn("redis-server", [...own, ...password ? ["--requirepass", password] : [], ...args]);
      await eventually(() => redis.process.out.includes("Ready to accept") || redis.process.exitCode !== null);
      if (redis.process.exitCode !== null) throw new Error(`redis-server did not start:\n${redis.process.out}`);
    },
    async kill() {
      redis.process.kill("SIGKILL");
      await redis.process.done;
    },
    async use(work) {
      const client = new Redis(redis.url, { maxRetriesPerRequest: null });
      try {
        return await work(client);
      } finally {
        client.disconnect();
      }
    },
    call: (...command) => redis.use((client) => client.call(...command)),
  };
  await redis.start();
  return redis;
}
