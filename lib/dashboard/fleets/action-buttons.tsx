// The same buttons and dialogs serve one job, a group, a selection and a whole fleet.
import { type ComponentChildren, createContext, type VNode } from "preact";
import { useContext, useState } from "preact/hooks";
import type { JobReport } from "../../fleet/protocol/report.ts";
import { plural } from "../../util/text.ts";
import { post } from "../data/client.ts";
import { announceChange } from "../data/live.ts";
import { useServer } from "../data/resource.ts";
import { go, href } from "../router.ts";
import { FormDialog, LockableButton, LockedDialog } from "../ui/dialog.tsx";
import type { Values } from "../ui/field.ts";
import { Notice } from "../ui/page.tsx";
import { ActionResult, type SentAction } from "./action-result.tsx";
import { type Action, type ActionName, ACTIONS, type Subject } from "./actions.ts";
import { type Offered, offerFor } from "./offers.ts";
import type { FleetView } from "./report.ts";

const MAX_NAMES_SHOWN = 8;
const JOB_ACTIONS: ActionName[] = ["revise", "reject", "retry", "deliver", "sync", "merge", "revert"];

/** The jobs are fixed when the dialog opens, so that what is sent is what the user was asked about. */
interface Question extends Offered {
  action: Action;
  /** Called once the server has accepted the action. */
  onDone?(): void;
}

const Ask = createContext<(question: Question) => void>(() => {});

interface ActionScopeProps {
  report: FleetView;
  /** When the report was asked for, by `performance.now()`. */
  readAt?: number;
  children: ComponentChildren;
}

/** Holds the dialog and the result for all the buttons of a page, since a live update may take a button away. */
export function ActionScope({ report, readAt = 0, children }: ActionScopeProps): VNode {
  const server = useServer();
  const [question, ask] = useState<Question>();
  const [sent, setSent] = useState<SentAction>();
  const send = async ({ action, jobs, onDone }: Question, values: Values): Promise<void> => {
    const body = { ...values, ...action.body, jobs: action.wholeFleet ? undefined : jobs.map(({ name }) => name) };
    const { fleet } = await post<{ fleet: string }>(`fleets/${report.fleet}/${action.route ?? action.verb}`, body);
    if (fleet !== report.fleet) return go(href(["fleets", fleet]));
    setSent({ action, jobs, at: performance.now() });
    // A quick action may have ended already, and only a report that is asked for after this can tell its result.
    announceChange(`fleets/${fleet}`);
    onDone?.();
  };
  return (
    <Ask.Provider value={ask}>
      {children}
      <div role="status" class="toast">
        {sent && (
          <ActionResult
            key={sent.at}
            sent={sent}
            report={readAt >= sent.at ? report : undefined}
            onClose={() => setSent(undefined)}
          />
        )}
      </div>
      {question && (
        <ActionDialog
          question={question}
          subject={{ report, server, jobs: question.jobs }}
          onSubmit={(values) => send(question, values)}
          onClose={() => ask(undefined)}
        />
      )}
    </Ask.Provider>
  );
}

interface ActionButtonsProps extends Pick<Question, "jobs" | "onDone"> {
  report: FleetView;
  names?: ActionName[];
}

/** A button for each action that the server would take for any of the jobs, or would but for a refusal. */
export function ActionButtons({ report, jobs, names = JOB_ACTIONS, onDone }: ActionButtonsProps): VNode {
  const ask = useContext(Ask);
  return (
    <>
      {names.map((name) => {
        const action: Action = ACTIONS[name];
        const offered = offerFor(report, action, jobs);
        return offered && (
          <LockableButton
            key={name}
            label={action.label}
            primary={action.look === "primary"}
            refusal={offered.refusal}
            onClick={() => ask({ ...offered, action, onDone })}
          />
        );
      })}
    </>
  );
}

interface ActionDialogProps {
  question: Question;
  subject: Subject;
  onSubmit(values: Values): Promise<void>;
  onClose(): void;
}

function ActionDialog(
  { question: { action, refusal, leftOut }, subject, onSubmit, onClose }: ActionDialogProps,
): VNode {
  const { report, jobs } = subject;
  const title = titleOf(action, jobs);
  if (refusal) return <LockedDialog title={title} refusal={refusal} onClose={onClose} />;
  const names = jobs.slice(0, MAX_NAMES_SHOWN).map(({ name }) => name).join(", ");
  const unnamed = jobs.length - MAX_NAMES_SHOWN;
  return (
    <FormDialog
      title={`${title}?`}
      fields={action.fields?.(subject) ?? []}
      action={title}
      destructive={action.look === "destructive"}
      // A waiver must be ticked afresh each time, so a merge keeps no draft.
      draft={["revise", "reject", "retry", "resume"].includes(action.verb)
        ? `${report.fleet} ${title} ${names}`
        : undefined}
      onSubmit={onSubmit}
      onClose={onClose}
    >
      {jobs.length > 0 && <p class="quiet">{names}{unnamed > 0 && ` and ${unnamed} more`}</p>}
      <p>{action.explain(subject)}</p>
      {leftOut && <Notice tone="neutral">{leftOut}</Notice>}
      {report.status === "running" && (
        <Notice tone="warning">The fleet is at work, and takes one action at a time. Send this when it ends.</Notice>
      )}
    </FormDialog>
  );
}

function titleOf({ label, noun, verb, body }: Action, jobs: JobReport[]): string {
  if (verb === "continue") return "Continue the rollout";
  if (!jobs.length) return `${label} this fleet`;
  return body?.reviewed
    ? `${label.split(" ")[0]} ${plural(jobs.length, `reviewed ${noun}`)}`
    : `${label} ${plural(jobs.length, noun)}`;
}
