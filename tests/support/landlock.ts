// Whether this machine can confine commands. HELIX_LAUNCHER=portable imitates one that cannot.
import { join } from "node:path";

const LAUNCHER = join(import.meta.dir, `../../lib/system/launcher/linux-${process.arch}.bin`);
const hasLauncher = process.platform === "linux" && process.env.HELIX_LAUNCHER !== "portable";

/** The kernel's Landlock version, or 0. */
export const LANDLOCK = hasLauncher ? Bun.spawnSync([LAUNCHER]).exitCode : 0;
export const NO_LANDLOCK = !LANDLOCK && "needs Landlock";
