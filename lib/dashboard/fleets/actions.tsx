// What can be done to jobs. The same buttons and dialogs serve one job, a group, a selection and a whole fleet.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { JobReport, Report } from "../../fleet/protocol/report.ts";
import type { PermissionLevel } from "../../service/permissions.ts";
import type { ServerInfo } from "../../service/server-info.ts";
import { plural } from "../../util/text.ts";
import { post } from "../data/client.ts";
import { useServer } from "../data/resource.ts";
import { FormDialog, MessageDialog } from "../ui/dialog.tsx";
import type { Field } from "../ui/form.tsx";
import { Icon } from "../ui/icon.tsx";
import { Notice } from "../ui/page.tsx";
import { limitFields, SETUP_FIELD, storedCommandField, VERIFY_FIELD } from "../ui/stop-and-resume.tsx";

const MAX_NAMES_SHOWN = 8;

interface Subject {
  report: Report;
  jobs: JobReport[];
  server?: ServerInfo;
}

interface Action {
  label: string;
  route: string;
  /** What it counts in its question. */
  noun: string;
  /** Set if it names no jobs, and leaves the choice to the fleet. */
  wholeFleet?: boolean;
  destructive?: boolean;
  appliesTo(job: JobReport): boolean;
  /** The permission that the server must have. */
  needs(subject: Subject): PermissionLevel | undefined;
  /** What will happen, with how much of it reaches a remote. */
  explain(subject: Subject): string;
  fields?(subject: Subject): Field[];
}

const isOpen = (job: JobReport): boolean => job.pr?.state === "open";
const isPushed = (job: JobReport): boolean => job.pushed;
const hasStopped = ({ status, error }: JobReport): boolean =>
  Boolean(error) || ["failed", "limit", "cancelled"].includes(status);

const goingOn: Pick<Action, "route" | "noun" | "needs" | "explain" | "fields"> = {
  route: "resume",
  noun: "job",
  needs: ({ report: { settings }, jobs }) =>
    settings.pr ? "pr" : settings.push || jobs.some(isPushed) ? "push" : undefined,
  explain({ report: { settings }, jobs }) {
    const pushed = settings.push || settings.pr ? jobs.length : jobs.filter(isPushed).length;
    const remote = `Up to ${plural(pushed, "job")} will be pushed${settings.pr ? ", with pull requests" : ""}.`;
    return `Each goes on from where it stopped. ${pushed ? remote : "Nothing is pushed."}`;
  },
  fields({ report: { settings, usage, error }, jobs, server }) {
    const codes = [error, ...jobs.map((job) => job.error)].map((error) => error?.code);
    return [
      ...limitFields(server, settings, usage, codes),
      ...codes.includes("setup_failed") ? [storedCommandField(SETUP_FIELD, settings.setup)] : [],
      storedCommandField(VERIFY_FIELD, settings.verify),
    ];
  },
};

const ACTIONS = {
  resume: {
    ...goingOn,
    label: "Resume",
    wholeFleet: true,
    appliesTo: (job) => hasStopped(job) || job.revising || job.status === "queued" || job.status === "running",
  },
  retry: { ...goingOn, label: "Retry", appliesTo: (job) => hasStopped(job) || job.status === "rejected" },
  revise: {
    label: "Revise",
    route: "revise",
    noun: "job",
    appliesTo: (job) => ["changed", "unchanged"].includes(job.status) && (!job.pr || isOpen(job)),
    needs: ({ jobs }) => jobs.some(isPushed) ? "push" : undefined,
    explain({ jobs }) {
      const pushed = jobs.filter(isPushed).length;
      const remote = pushed ? `This pushes a new commit for ${plural(pushed, "job")}.` : "Nothing is pushed.";
      return `Each job's agent gets your message, and its work is verified again. ${remote}`;
    },
    fields: () => [{ name: "message", label: "Message", kind: "multiline", required: "Say what is to change." }],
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
      const pulls = report.settings.pr ? `, and opens ${plural(jobs.length, "pull request")}` : "";
      return `This pushes ${plural(jobs.filter((job) => !job.pushed).length, "commit")} to origin${pulls}.`;
    },
    fields: ({ report, jobs, server }) =>
      report.settings.pr ? [] : [{
        name: "pr",
        label: `Also open ${plural(jobs.length, "pull request")}`,
        kind: "checkbox",
        disabled: !server?.permissions.pr,
        hint: server?.permissions.pr ? undefined : "This needs a server that was started with --allow-pr.",
      }],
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
  },
  merge: {
    label: "Merge",
    route: "merge",
    noun: "pull request",
    appliesTo: isOpen,
    needs: () => "merge",
    explain: ({ jobs }) =>
      "This reads each from the forge, and merges only those that are ready. When last read, " +
      `${jobs.filter(({ pr }) => pr!.stage === "ready").length} of ${jobs.length} were.`,
    fields: () => [
      {
        name: "method",
        label: "Method",
        options: { "": "Squash, or what the repository allows", squash: "Squash", merge: "Merge", rebase: "Rebase" },
      },
      { name: "noChecks", label: "Also those that have no checks", kind: "checkbox" },
      { name: "noReview", label: "Also those that nobody has approved", kind: "checkbox" },
    ],
  },
} satisfies Record<string, Action>;

type ActionName = keyof typeof ACTIONS;

interface ActionsProps {
  report: Report;
  jobs: JobReport[];
  names?: ActionName[];
  /** Called once the server has accepted an action. */
  onDone?(): void;
}

/** A button for each action that applies to any of the jobs. */
export function Actions(
  { report, jobs, names = ["revise", "reject", "retry", "deliver", "sync", "merge"], onDone }: ActionsProps,
): VNode {
  const server = useServer();
  // The jobs are fixed when the dialog opens, so that what is sent is what the user was asked about.
  const [asked, setAsked] = useState<{ action: Action; jobs: JobReport[] }>();
  return (
    <>
      {names.map((name) => {
        const action: Action = ACTIONS[name];
        const fitting = jobs.filter(action.appliesTo);
        if (!fitting.length && !action.wholeFleet) return null;
        const flag = missingFlag(action, { report, jobs: fitting, server });
        return (
          <button
            key={name}
            type="button"
            class={action.wholeFleet ? "primary" : ""}
            title={flag && `Needs helix serve ${flag}`}
            onClick={() => setAsked({ action, jobs: fitting })}
          >
            {flag && <Icon name="lock" />}
            {action.label}
          </button>
        );
      })}
      {asked && (
        <ActionDialog
          action={asked.action}
          subject={{ report, jobs: asked.jobs, server }}
          onClose={() => setAsked(undefined)}
          onDone={onDone}
        />
      )}
    </>
  );
}

function missingFlag(action: Action, subject: Subject): string | undefined {
  const level = action.needs(subject);
  return level && subject.server && !subject.server.permissions[level] ? `--allow-${level}` : undefined;
}

function ActionDialog(
  { action, subject, onClose, onDone }: { action: Action; subject: Subject; onClose(): void; onDone?(): void },
): VNode {
  const { report, jobs } = subject;
  const question = `${action.label} ${jobs.length ? plural(jobs.length, action.noun) : "this fleet"}`;
  const flag = missingFlag(action, subject);
  if (flag) {
    return (
      <MessageDialog title={question} onClose={onClose}>
        <p>
          This server does not allow that. Start it with <code>helix serve {flag}</code>.
        </p>
      </MessageDialog>
    );
  }
  const names = jobs.map(({ name }) => name);
  const unnamed = names.length - MAX_NAMES_SHOWN;
  return (
    <FormDialog
      title={`${question}?`}
      fields={action.fields?.(subject) ?? []}
      action={question}
      destructive={action.destructive}
      onSubmit={(values) =>
        post(`fleets/${report.fleet}/${action.route}`, { ...values, jobs: action.wholeFleet ? undefined : names })
          .then(onDone)}
      onClose={onClose}
    >
      <p class="quiet">{names.slice(0, MAX_NAMES_SHOWN).join(", ")}{unnamed > 0 && ` and ${unnamed} more`}</p>
      <p>{action.explain(subject)}</p>
      {report.status === "running" && (
        <Notice tone="warning">The fleet is at work, and takes one action at a time. Send this when it ends.</Notice>
      )}
    </FormDialog>
  );
}
