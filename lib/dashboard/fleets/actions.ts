// What each action on jobs says and asks. Which jobs it takes, and whether it may, is the server's to say.
import type { JobReport } from "../../fleet/protocol/report.ts";
import type { FleetVerb } from "../../service/offers.ts";
import type { ServerInfo } from "../../service/server-info.ts";
import { plural } from "../../util/text.ts";
import type { Field, Values } from "../ui/field.ts";
import { permitted } from "../ui/limit-fields.ts";
import type { FleetView } from "./report.ts";
import { resumeFields, rolloutFields } from "./resume-fields.ts";

export interface Subject {
  report: FleetView;
  jobs: JobReport[];
  server?: ServerInfo;
}

export interface Action {
  label: string;
  verb: FleetVerb;
  /** Its route, where that is not its verb. */
  route?: string;
  /** What it counts in its question. */
  noun: string;
  /** What it sends besides its fields and its jobs. */
  body?: Values;
  /** Set if it names no jobs, and leaves the choice to the fleet. */
  wholeFleet?: boolean;
  look?: "primary" | "destructive";
  /** What will happen, with how much of it reaches a remote. */
  explain(subject: Subject): string;
  fields?(subject: Subject): Field[];
  /** What became of a job that has no error, as a stage or in words that can follow a number. By default, its status. */
  resultOf?(job: JobReport, before: JobReport): string;
}

const isOpen = (job: JobReport): boolean => job.pr?.state === "open";
const isPushed = (job: JobReport): boolean => job.pushed;
const stageOf = ({ pr, status }: JobReport): string => pr?.stage ?? status;

const MERGE_FIELDS: Field[] = [
  {
    name: "method",
    label: "Method",
    options: { "": "Squash, or what is allowed", squash: "Squash", merge: "Merge", rebase: "Rebase" },
  },
  { name: "noChecks", label: "Also those that have no checks", kind: "checkbox" },
  { name: "noReview", label: "Also those that nobody has approved", kind: "checkbox" },
  { name: "limit", label: "Merge at most", kind: "count", placeholder: "All" },
];

function explainGoingOn({ report: { settings, offers }, jobs }: Subject): string {
  const pushed = new Set(offers.pushing).intersection(new Set(jobs.map(({ name }) => name))).size;
  const remote = `Up to ${plural(pushed, "job")} will be pushed${settings.pr ? ", with pull requests" : ""}.`;
  return pushed ? remote : "Nothing is pushed.";
}

const deliver: Action = {
  label: "Deliver",
  verb: "deliver",
  noun: "job",
  explain({ report: { settings }, jobs }) {
    const commits = jobs.filter((job) => !job.pushed).length;
    const pushes = commits ? `This pushes ${plural(commits, "commit")} to origin.` : "Nothing is left to push.";
    const room = settings.maxOpen ? `, ${settings.maxOpen} at a time` : "";
    return settings.pr ? `${pushes} It opens ${plural(jobs.length, "pull request")}${room}.` : pushes;
  },
  fields: ({ report, jobs, server }) =>
    report.settings.pr ? [] : [{
      ...permitted(server, "pr", { name: "pr", label: `Also open ${plural(jobs.length, "pull request")}` }),
      initial: server?.permissions.pr && (jobs.every(isPushed) || report.jobs.some((job) => job.pr)),
    }],
  resultOf: ({ pr, pushed }) => pr ? "with a pull request" : pushed ? "pushed" : "not pushed",
};

const merge: Action = {
  label: "Merge",
  verb: "merge",
  noun: "pull request",
  explain({ jobs }) {
    const ready = jobs.filter(({ waitingFor }) => waitingFor?.reason === "ready").length;
    return `This reads each from the forge, and merges only those that are ready. Ready when last read: ${ready} of ${jobs.length}.`;
  },
  fields: () => MERGE_FIELDS,
  resultOf: stageOf,
};

const revert: Action = {
  label: "Revert",
  verb: "revert",
  noun: "merge",
  look: "destructive",
  explain: ({ report: { fleet }, jobs }) =>
    `The fleet ${fleet}-revert opens ${plural(jobs.length, "pull request")} with the inverse. Nothing is merged yet.`,
};

export const ACTIONS = {
  resume: {
    label: "Resume",
    verb: "resume",
    noun: "job",
    wholeFleet: true,
    look: "primary",
    explain: (subject) => `Each goes on from where it stopped. ${explainGoingOn(subject)}`,
    fields: ({ report, jobs, server }) => [...resumeFields(report, jobs, server, true), ...rolloutFields(report)],
  },
  retry: {
    label: "Retry",
    verb: "retry",
    route: "resume",
    noun: "job",
    explain(subject) {
      const afresh = subject.jobs.some(({ status }) => status === "rejected") ? " A rejected one starts afresh." : "";
      return `Each goes on from where it stopped.${afresh} A new command is for these jobs alone. ${
        explainGoingOn(subject)
      }`;
    },
    fields: ({ report, jobs, server }) => resumeFields(report, jobs, server, false),
  },
  revise: {
    label: "Revise",
    verb: "revise",
    noun: "job",
    explain({ jobs }) {
      const pushed = jobs.filter(isPushed).length;
      const remote = pushed ? `This pushes a new commit for ${plural(pushed, "job")}.` : "Nothing is pushed.";
      return `Each job's agent gets your message, and its work is checked again. ${remote}`;
    },
    fields: () => [{ name: "message", label: "Message", kind: "multiline", required: "Say what is to change." }],
    resultOf: (job, before) => job.revising ? "unfinished" : job.commit === before.commit ? "not changed" : "revised",
  },
  reject: {
    label: "Reject",
    verb: "reject",
    noun: "job",
    look: "destructive",
    explain({ jobs }) {
      const count = (fits: (job: JobReport) => unknown): number => jobs.filter(fits).length;
      const [local, open, bare] = [count((job) => job.commit), count(isOpen), count((job) => job.pushed && !job.pr)];
      const closed = count((job) => job.pr?.state === "closed");
      return [
        "A rejected job is never delivered, and Retry starts it afresh.",
        local && `This deletes the local branch of ${plural(local, "job")}.`,
        open &&
        `This closes ${
          plural(open, "pull request")
        }, and deletes each branch on origin that nobody else has pushed to.`,
        closed &&
        `This deletes the branch on origin of ${
          plural(closed, "closed pull request")
        }, unless someone else has pushed to it.`,
        bare && `The branch stays on origin for the ${plural(bare, "job")} with no pull request.`,
      ].filter(Boolean).join(" ");
    },
    fields: ({ jobs }) =>
      jobs.some(isOpen) ? [{ name: "reason", label: "Reason", hint: "It is said on each pull request." }] : [],
  },
  deliver,
  deliverReviewed: { ...deliver, label: "Deliver reviewed", body: { reviewed: true } },
  sync: {
    label: "Sync",
    verb: "sync",
    noun: "job",
    explain: () =>
      "This reads each pull request from the forge. One with a conflict, a failed check or a request for changes gets " +
      "another round, which is pushed. A job that waits is started, if it now can be.",
    fields: ({ server }) => [permitted(server, "merge", { name: "merge", label: "Also merge those that are ready" })],
    resultOf: stageOf,
  },
  merge,
  mergeReviewed: {
    ...merge,
    label: "Merge reviewed",
    body: { reviewed: true },
    // A push that the merge has only now seen takes the mark away, though the pull request may be ready.
    resultOf: (job) => job.review === "lapsed" ? job.review : stageOf(job),
  },
  continue: {
    ...merge,
    label: "Continue",
    verb: "continue",
    route: "merge",
    body: { continue: true },
    wholeFleet: true,
    explain: () =>
      "This ends the halt, and says so on the unhealthy pull request. Then it merges those that are ready.",
  },
  revert,
  revertAll: {
    ...revert,
    label: "Revert all",
    body: { all: true },
    wholeFleet: true,
    explain: (subject) =>
      `${revert.explain(subject)} Every job that is not merged is rejected, and its pull request closed.`,
  },
} satisfies Record<string, Action>;

export type ActionName = keyof typeof ACTIONS;
