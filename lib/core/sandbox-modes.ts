// The modes of `--sandbox`. Each is only a preset of the policy, and this is the one place that tells them apart.
import { UsageError } from "./errors.ts";

export const SANDBOX_MODES = ["auto", "on", "strict", "off"] as const;
export const DEFAULT_MODE = "on";

export type SandboxMode = typeof SANDBOX_MODES[number];

export interface Preset {
  /** Whether files are limited to the project, the system, the toolchains and helix's own caches. */
  limitsFiles: boolean;
  /** Which of the user's variables commands get. The `ordinary` ones are all but credentials. */
  variables: "all" | "ordinary" | "listed";
  /** Whether a run has a network and processes of its own, and shares no cache or hook with the user. */
  isolated: boolean;
  /** Whether commands are refused on a machine that cannot confine them. */
  mustConfine: boolean;
}

/** From the loosest to the tightest. */
const PRESETS: Record<SandboxMode, Preset> = {
  off: { limitsFiles: false, variables: "all", isolated: false, mustConfine: false },
  auto: { limitsFiles: true, variables: "ordinary", isolated: false, mustConfine: false },
  on: { limitsFiles: true, variables: "ordinary", isolated: false, mustConfine: true },
  strict: { limitsFiles: true, variables: "listed", isolated: true, mustConfine: true },
};

export function presetOf(mode: SandboxMode = DEFAULT_MODE): Preset {
  return PRESETS[mode];
}

/** Returns the mode that was asked for if it is tighter than the one that is allowed, and else the latter. */
export function tighterMode(outer: SandboxMode | undefined, inner: SandboxMode | undefined): SandboxMode | undefined {
  const order = Object.keys(PRESETS);
  return inner && order.indexOf(inner) > order.indexOf(outer ?? DEFAULT_MODE) ? inner : outer;
}

/** Returns the mode of stored work that is resumed with `given`. Work that began isolated may be hostile, and stays so. */
export function resumedMode(stored: SandboxMode | undefined, given: SandboxMode | undefined): SandboxMode | undefined {
  if (!presetOf(stored).isolated) return given ?? stored;
  if (presetOf(given).limitsFiles) return stored;
  throw new UsageError(
    `--sandbox ${given} cannot apply: this was started with --sandbox ${stored}, which a resume keeps.`,
  );
}
