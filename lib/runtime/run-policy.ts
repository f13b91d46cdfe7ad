// Works out what a run may read, write and reach in one project.
import { basename, dirname } from "node:path";
import type { InheritedLimits, Policy } from "../core/policy.ts";
import type { Project } from "../core/project.ts";
import type { RunSpec } from "../core/protocol/spec.ts";
import type { Runtime } from "./runtime.ts";

/** Returns a run's policy in a project, before the project's and the agent's own restrictions. */
export function basePolicy(
  runtime: Runtime,
  { spec, project, inherited, outputDir }: {
    spec: RunSpec;
    project: Project;
    inherited?: InheritedLimits;
    outputDir?: string;
  },
): Policy {
  // A run that has switched projects must not reach the one where it began through a shared folder.
  const policy = runtime.policyFor(project.place, spec, inherited ?? { roots: [spec.place.root] });
  const context = policy.read.anywhere ? [] : contextOf(project);
  return { ...policy, keepBackground: spec.keepBackground ?? false, read: { ...policy.read, context, outputDir } };
}

/** Returns the instruction files and the skills' folders, with the real paths that they had when they were loaded. */
function contextOf({ instructions, scopedRules, skills }: Project): Policy["read"]["context"] {
  return [
    ...[...instructions, ...scopedRules].map(({ path, real }) => ({ path, real })),
    // A SKILL.md that is a link to some other file gives no right to the files beside that one.
    ...skills.map(({ path, real }) => ({ path, real: basename(real) === "SKILL.md" ? dirname(real) : real })),
  ];
}
