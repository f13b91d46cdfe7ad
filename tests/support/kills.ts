import { statusOf } from "./fleet.ts";

const LOG = "home/.helix/fleets/f/events.jsonl";

/**
 * Runs a command on the fleet "f" to its end, killing it at random moments and resuming the fleet each time.
 * Returns the number of kills.
 */
export async function runWithKills(world, random, args) {
  const events = () => world.exists(LOG) ? world.read(LOG).split("\n").slice(0, -1) : [];
  const before = events().length;
  for (let kills = 0;; kills++) {
    // The moment is counted in stored events, so that the kills are spread over the work on a machine of any speed.
    // A resume stores some before it gets anywhere, so each try is allowed more than the last.
    const stored = events().length;
    const goal = stored + 4 + kills + random.below(12);
    const fleet = world.start(stored > before ? ["fleet", "resume", "f"] : args);
    while (fleet.exitCode === null && events().length < goal) await Bun.sleep(2);
    await Bun.sleep(random.below(40));
    fleet.kill("SIGKILL");
    const { code } = await fleet.done;
    if (code !== null || (await statusOf(world)).status !== "interrupted") return kills;
  }
}

/** FLEET_SEEDS replaces them, to try more. */
export const FLEET_SEEDS = (process.env.FLEET_SEEDS ?? "1,2").split(",");
