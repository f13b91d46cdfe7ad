// What can be done to jobs: which jobs each action takes, what it needs of the server, and what it asks.
import { setupOf } from "../../fleet/job/planned.ts";
import type { JobReport, Report } from "../../fleet/protocol/report.ts";
import type { PermissionLevel } from "../../service/permissions.ts";
import type { ServerInfo } from "../../service/server-info.ts";
import { plural } from "../../util/text.ts";
import type { Field } from "../ui/form.tsx";
import { limitFields, SETUP_FIELD, storedCommandField, VERIFY_FIELD } from "../ui/stop-and-resume.tsx";

const PUSH_ERRORS = ["push_failed", "branch_exists"];
const PULL_ERRORS = ["forge_failed", "forge_auth", "no_forge", "no_base_branch"];

export interface Subject {
  report: Report;
  jobs: JobReport[];
  server?: ServerInfo;
}

export interface Action {
  label: string;
  route: string;
  /** What it counts in its question. */
  noun: string;
  /** Set if it names no jobs, and leaves the choice to the fleet. */
  wholeFleet?: boolean;
  destructive?: boolean;
  appliesTo(job: JobReport, report: Report): boolean;
  /** The permission that the server must have. */
  needs(subject: Subject): PermissionLevel | undefined;
  /** What will happen, with how much of it reaches a remote. */
  explain(subject: Subject): string;
  fields?(subject: Subject): Field[];
  /** What became of a job that has no error, as a stage or in words that can follow a number. By default, its status. */
  resultOf?(job: JobReport, before: JobReport): string;
}

const isOpen = (job: JobReport): boolean => job.pr?.state === "open";
const isPushed = (job: JobReport): boolean => job.pushed;
const hasStopped = ({ status, error }: JobReport): boolean =>
  Boolean(error) || ["failed", "limit", "cancelled"].includes(status);

const stageOf = ({ pr, status }: JobReport): string => pr?.stage ?? status;

/** Tells whether a job's error is that of a `deliver`, which a resume does not repeat unless the fleet asks for it. */
function hasFailedDelivery(
  { status, error, pushed, pr }: JobReport,
  { push, pr: opensPulls }: Report["settings"],
): boolean {
  if (status !== "changed" || !error || pr) return false;
  return pushed ? !opensPulls && PULL_ERRORS.includes(error.code) : !push && PUSH_ERRORS.includes(error.code);
}

/** The commands that can be mended once they have failed. */
const STEP_FIELDS = {
  when: { name: "when", label: "When command", kind: "command" },
  setup: SETUP_FIELD,
  script: { name: "script", label: "Script", kind: "command" },
} satisfies Record<string, Field>;

const goingOn: Pick<Action, "route" | "noun" | "needs" | "explain" | "fields"> = {
  route: "resume",
  noun: "job",
  needs: ({ report: { settings }, jobs }) => deliveryLevel(settings) ?? (jobs.some(isPushed) ? "push" : undefined),
  explain({ report: { settings }, jobs }) {
    const pushed = settings.push || settings.pr ? jobs.length : jobs.filter(isPushed).length;
    const remote = `Up to ${plural(pushed, "job")} will be pushed${settings.pr ? ", with pull requests" : ""}.`;
    return `Each goes on from where it stopped. ${pushed ? remote : "Nothing is pushed."}`;
  },
  fields({ report: { settings, usage, error }, jobs, server }) {
    const codes = [error, ...jobs.map((job) => job.error)].map((error) => error?.code);
    return [
      ...limitFields(server, settings, usage, codes),
      ...(["when", "setup", "script"] as const).filter((step) => settings[step] && codes.includes(`${step}_failed`))
        .map((step) =>
          storedCommandField(STEP_FIELDS[step], step === "setup" ? setupOf(settings)?.run : settings[step])
        ),
      storedCommandField(VERIFY_FIELD, settings.verify),
    ];
  },
};

export const ACTIONS = {
  resume: {
    ...goingOn,
    label: "Resume",
    wholeFleet: true,
    appliesTo: (job) => hasStopped(job) || job.revising || job.status === "queued" || job.status === "running",
    fields: (subject) => [...goingOn.fields!(subject), ...rolloutFields(subject.report)],
  },
  retry: {
    ...goingOn,
    label: "Retry",
    appliesTo: (job, { settings }) => job.status === "rejected" || hasStopped(job) && !hasFailedDelivery(job, settings),
  },
  revise: {
    label: "Revise",
    route: "revise",
    noun: "job",
    appliesTo: (job) => ["changed", "unchanged"].includes(job.status) && !job.revising && (!job.pr || isOpen(job)),
    needs: ({ jobs }) => jobs.some(isPushed) ? "push" : undefined,
    explain({ jobs }) {
      const pushed = jobs.filter(isPushed).length;
      const remote = pushed ? `This pushes a new commit for ${plural(pushed, "job")}.` : "Nothing is pushed.";
      return `Each job's agent gets your message, and its work is verified again. ${remote}`;
    },
    fields: () => [{ name: "message", label: "Message", kind: "multiline", required: "Say what is to change." }],
    resultOf: (job, before) => job.revising ? "unfinished" : job.commit === before.commit ? "not changed" : "revised",
  },
  reject: {
    label: "Reject",
    route: "reject",
    noun: "job",
    destructive: true,
    appliesTo: (job) => job.status === "changed" && job.pr?.state !== "merged",
    needs: ({ jobs }) => jobs.some((job) => job.pr) ? "pr" : undefined,
    explain({ jobs }) {
      const open = jobs.filter(isOpen).length;
      const remote = open ? ` This closes ${plural(open, "pull request")}.` : "";
      return `A rejected job loses its branch, and is never delivered. Retry starts it afresh.${remote}`;
    },
  },
  deliver: {
    label: "Deliver",
    route: "deliver",
    noun: "job",
    appliesTo: (job) => job.status === "changed" && !job.pr,
    needs: ({ report }) => report.settings.pr ? "pr" : "push",
    explain({ report, jobs }) {
      const commits = jobs.filter((job) => !job.pushed).length;
      const pushes = commits ? `This pushes ${plural(commits, "commit")} to origin.` : "Nothing is left to push.";
      return report.settings.pr ? `${pushes} It opens ${plural(jobs.length, "pull request")}.` : pushes;
    },
    fields: ({ report, jobs, server }) =>
      report.settings.pr ? [] : [{
        ...permitted(server, "pr", { name: "pr", label: `Also open ${plural(jobs.length, "pull request")}` }),
        initial: server?.permissions.pr && (jobs.every(isPushed) || report.jobs.some((job) => job.pr)),
      }],
    resultOf: ({ pr, pushed }) => pr ? "with a pull request" : pushed ? "pushed" : "not pushed",
  },
  sync: {
    label: "Sync",
    route: "sync",
    noun: "pull request",
    appliesTo: isOpen,
    needs: () => "pr",
    explain: () =>
      "This reads each from the forge. One with a conflict, a failed check or a request for changes gets another " +
      "round, which is pushed.",
    fields: ({ server }) => [permitted(server, "merge", { name: "merge", label: "Also merge those that are ready" })],
    resultOf: stageOf,
  },
  merge: {
    label: "Merge",
    route: "merge",
    noun: "pull request",
    appliesTo: isOpen,
    needs: () => "merge",
    explain({ jobs }) {
      const ready = jobs.filter(({ pr }) => pr!.stage === "ready").length;
      return `This reads each from the forge, and merges only those that are ready. Ready when last read: ${ready} of ${jobs.length}.`;
    },
    fields: () => [
      {
        name: "method",
        label: "Method",
        options: { "": "Squash, or what the repository allows", squash: "Squash", merge: "Merge", rebase: "Rebase" },
      },
      { name: "noChecks", label: "Also those that have no checks", kind: "checkbox" },
      { name: "noReview", label: "Also those that nobody has approved", kind: "checkbox" },
    ],
    resultOf: stageOf,
  },
} satisfies Record<string, Action>;

export type ActionName = keyof typeof ACTIONS;

/** Returns the permission that a fleet's own delivery needs. */
export function deliveryLevel({ pr, push }: Report["settings"]): PermissionLevel | undefined {
  return pr ? "pr" : push ? "push" : undefined;
}

/** Returns the flag that would give the server a permission which it lacks. */
export function missingFlag(server: ServerInfo | undefined, level: PermissionLevel | undefined): string | undefined {
  return level && server && !server.permissions[level] ? `--allow-${level}` : undefined;
}

/** Returns a checkbox that can be ticked only if the server has a permission. */
function permitted(server: ServerInfo | undefined, level: PermissionLevel, field: Field): Field {
  const flag = missingFlag(server, level);
  const hint = flag && `This needs a server that was started with ${flag}.`;
  return { ...field, kind: "checkbox", disabled: Boolean(flag), hint };
}

/** Returns the fields that say how many of a fleet's queued jobs may go. */
function rolloutFields({ waiting, jobs }: Report): Field[] {
  if (waiting?.reason === "canary") {
    return [{ name: "canary", label: "Let the rest go, even if the canary fails", kind: "checkbox", checkedValue: 0 }];
  }
  if (!jobs.some(({ status }) => status === "queued")) return [];
  return [{ name: "limit", label: "Jobs to take up", kind: "count", placeholder: "All" }];
}
