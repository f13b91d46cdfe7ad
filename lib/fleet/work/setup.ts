// Works out what a fleet's `setup` may use beyond what its agent may.
import { union } from "../../core/narrow-rules.ts";
import { narrowSettings } from "../../core/narrow-settings.ts";
import type { JobSettings } from "../../core/protocol/spec.ts";
import type { RunSettings } from "../../core/settings.ts";
import type { Setup } from "../protocol/plan.ts";

/** Returns a `setup` with only those of its grants that a server or a worker names itself. */
export function narrowSetup(outer: RunSettings, { run, ...wanted }: Setup): Setup {
  const allowed = narrowSettings(outer, wanted);
  // A grant that was not asked for would come back as all of the outer side's.
  return { run, ...Object.fromEntries(Object.keys(wanted).map((key) => [key, allowed[key as keyof typeof wanted]])) };
}

export function withGrants(settings: JobSettings, { env, readDirs, allowNet, gitCredentials }: Setup): JobSettings {
  return {
    ...settings,
    env: union(settings.env, env),
    readDirs: union(settings.readDirs, readDirs),
    allowNet: union(settings.allowNet, allowNet),
    gitCredentials: settings.gitCredentials || gitCredentials,
  };
}
