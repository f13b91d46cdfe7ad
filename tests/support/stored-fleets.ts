// What the fixture of stored fleets shares with the script that makes it.
import { mkdirSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { FakeGitHub } from "./fake-forge/github.ts";
import { World } from "./world.ts";

/** Logs hold real paths and the forge's address, so the fixture is made and opened at the same ones. */
const ROOT = "/var/tmp/helix-fixture-fleets";
const FORGE_PORT = 24_817;
const LOCK_PORT = 24_818;

/** Waits until no other process is using the fixture's folder. A port is the lock, since a kill cannot leave it held. */
async function lock() {
  for (;;) {
    const server = createServer();
    const error = await new Promise((resolve) => server.once("error", resolve).listen(LOCK_PORT, "127.0.0.1", resolve));
    if (!error) return () => server.close();
    if (error.code !== "EADDRINUSE") throw error;
    await Bun.sleep(100);
  }
}

/** Calls `body(world, org)` with an empty world and an empty organisation on a fake GitHub, both at the fixed places. */
export async function inFixedWorld(body) {
  await using cleanups = new AsyncDisposableStack();
  cleanups.defer(await lock());
  const forge = await FakeGitHub.start({ port: FORGE_PORT });
  cleanups.defer(() => forge.stop());
  rmSync(ROOT, { recursive: true, force: true });
  mkdirSync(ROOT);
  const world = new World(ROOT);
  cleanups.defer(() => world.close());
  await body(world, forge.organisation(world));
}
