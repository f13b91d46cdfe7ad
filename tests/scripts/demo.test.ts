import { expect } from "bun:test";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { HELIX, scenario } from "../support/world.ts";

scenario(
  "the demo learns a script, catches a cheat, says that its model is scripted, and leaves nothing behind",
  async (w) => {
    const env = { DEMO_PAUSE_MS: "0", HELIX_BINARY: HELIX };
    const { code, out, err } = await w.spawn(process.execPath, [join(import.meta.dir, "../demo.ts")], { env }).done;
    expect(code, err).toBe(0);
    expect(out).toMatch(
      /model is scripted[^]*learnt script:\n +sed[^]*the 5 jobs[^]*8 changed, 1 skipped[^]*auth was sent back[^]*checks_changed.*test.sh[^]*src\/jobs.js/,
    );
    expect([readdirSync(w.path("tmp")), w.exists("home/.helix")]).toEqual([[], false]);
  },
);
