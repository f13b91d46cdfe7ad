// Applies the settings table wherever work passes from one party to another. Every function here visits every row.
import { innerChoice } from "./narrow-rules.ts";
import type { JobSettings, RunSpec } from "./protocol/spec.ts";
import { type RunSettings, type Setting, SETTING_ROWS, type SettingKey } from "./settings.ts";

/** Returns the settings of a request or a queued job: its own choices, within the limits of the process that runs it. */
export function narrowSettings(outer: RunSettings, inner: RunSettings): RunSettings {
  return mapRows((key, row) => row.narrow(outer[key], inner[key], outer));
}

/** Returns the settings under which a server goes on with stored work, which may have been started with wider ones. */
export function narrowStored(outer: RunSettings, stored: RunSettings): RunSettings {
  // A stored run without a list of grants was given none, whereas a request without one takes the server's.
  const explicit = mapRows((key, row) => stored[key] ?? row.grantsNothing);
  // The stored model's name means nothing at any other address.
  return { ...narrowSettings(outer, explicit), baseUrl: stored.baseUrl };
}

/** Returns what a stored run or fleet has after a resume with `changes`. */
export function resumeSettings(stored: RunSettings, changes: RunSettings): RunSettings {
  return mapRows((key, { resume = innerChoice }) => resume(stored[key], changes[key], stored));
}

/** Returns a sub-agent's settings. They are worked out at each launch, so that a resume's flags reach the whole tree. */
export function childSettings(parent: JobSettings, own: JobSettings & Pick<RunSpec, "isolated">): JobSettings {
  const settings = mapRows((key, { inherit, narrow }) => {
    if (inherit === "always") return parent[key];
    if (inherit === "never" || inherit === "ifPassed" && own[key] === undefined) return own[key];
    return narrow(parent[key], own[key], parent);
  });
  // A private clone borrows from its parent's repository too, so its parent's list would not do.
  const gitObjects = own.isolated ? own.gitObjects : own.gitObjects ?? parent.gitObjects;
  return { ...settings, job: parent.job, gitObjects };
}

/** Drops the settings that name a file or a server, which mean nothing on another machine. */
export function withoutOperatorSettings(settings: RunSettings): RunSettings {
  return mapRows((key, { setBy }) => setBy === "operator" ? undefined : settings[key]);
}

/** Every key is present, even if undefined, so that spreading the result over a spec replaces all of its settings. */
function mapRows(valueOf: (key: SettingKey, row: Setting<unknown>) => unknown): RunSettings {
  return Object.fromEntries(SETTING_ROWS.map(([key, row]) => [key, valueOf(key, row)]));
}
