// What the fixture of stored fleets shares with the script that makes it.
import { mkdirSync, rmSync } from "node:fs";
import { FakeGitHub } from "./fake-forge/github.ts";
import { lock } from "./ports.ts";
import { World } from "./world.ts";

/** Logs hold real paths and the forge's address, so the fixture is made and opened at the same ones. */
const ROOT = "/var/tmp/helix-fixture-fleets";
const FORGE_PORT = 24_817;
/** Held while the folder is in use, so that two runs of the tests take turns. */
const LOCK_PORT = 24_818;

/** Calls `body(world, org)` with an empty world and an empty organisation on a fake GitHub, both at the fixed places. */
export async function inFixedWorld(body) {
  await using cleanups = new AsyncDisposableStack();
  cleanups.defer(await lock(LOCK_PORT));
  const forge = await FakeGitHub.start({ port: FORGE_PORT });
  cleanups.defer(() => forge.stop());
  rmSync(ROOT, { recursive: true, force: true });
  mkdirSync(ROOT);
  const world = new World(ROOT);
  cleanups.defer(() => world.close());
  await body(world, forge.organisation(world));
}
