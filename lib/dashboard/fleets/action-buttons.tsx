// The same buttons and dialogs serve one job, a group, a selection and a whole fleet.
import { type ComponentChildren, createContext, type VNode } from "preact";
import { useContext, useState } from "preact/hooks";
import type { JobReport, Report } from "../../fleet/protocol/report.ts";
import type { ServerInfo } from "../../service/server-info.ts";
import { plural } from "../../util/text.ts";
import { post } from "../data/client.ts";
import { announceChange } from "../data/live.ts";
import { useServer } from "../data/resource.ts";
import { ForbiddenDialog, FormDialog } from "../ui/dialog.tsx";
import type { Values } from "../ui/form.tsx";
import { Icon } from "../ui/icon.tsx";
import { Notice } from "../ui/page.tsx";
import { ActionResult, type SentAction } from "./action-result.tsx";
import { type Action, type ActionName, ACTIONS, missingFlag, type Subject } from "./actions.ts";

const MAX_NAMES_SHOWN = 8;
const JOB_ACTIONS: ActionName[] = ["revise", "reject", "retry", "deliver", "sync", "merge"];

/** The jobs are fixed when the dialog opens, so that what is sent is what the user was asked about. */
interface Question {
  action: Action;
  jobs: JobReport[];
  /** Called once the server has accepted the action. */
  onDone?(): void;
}

const Scope = createContext<{ report: Report; server?: ServerInfo; ask(question: Question): void }>(null!);

interface ActionScopeProps {
  report: Report;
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
    const names = action.wholeFleet ? undefined : jobs.map(({ name }) => name);
    await post(`fleets/${report.fleet}/${action.route}`, { ...values, jobs: names });
    setSent({ action, jobs, at: performance.now() });
    // A quick action may have ended already, and only a report that is asked for after this can tell its result.
    announceChange(`fleets/${report.fleet}`);
    onDone?.();
  };
  return (
    <Scope.Provider value={{ report, server, ask }}>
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
          action={question.action}
          subject={{ report, server, jobs: question.jobs }}
          onSubmit={(values) => send(question, values)}
          onClose={() => ask(undefined)}
        />
      )}
    </Scope.Provider>
  );
}

/** A button for each action that applies to any of the jobs. */
export function ActionButtons(
  { jobs, names = JOB_ACTIONS, onDone }: Omit<Question, "action"> & { names?: ActionName[] },
): VNode {
  const { report, server, ask } = useContext(Scope);
  return (
    <>
      {names.map((name) => {
        const action: Action = ACTIONS[name];
        const fitting = jobs.filter((job) => action.appliesTo(job, report));
        if (!fitting.length && !action.wholeFleet) return null;
        const flag = missingFlag(server, action.needs({ report, server, jobs: fitting }));
        return (
          <button
            key={name}
            type="button"
            class={action.wholeFleet ? "primary" : ""}
            title={flag && `Needs helix serve ${flag}`}
            onClick={() => ask({ action, jobs: fitting, onDone })}
          >
            {flag && <Icon name="lock" />}
            {action.label}
          </button>
        );
      })}
    </>
  );
}

interface ActionDialogProps {
  action: Action;
  subject: Subject;
  onSubmit(values: Values): Promise<void>;
  onClose(): void;
}

function ActionDialog({ action, subject, onSubmit, onClose }: ActionDialogProps): VNode {
  const { report, jobs, server } = subject;
  const title = `${action.label} ${jobs.length ? plural(jobs.length, action.noun) : "this fleet"}`;
  const flag = missingFlag(server, action.needs(subject));
  if (flag) return <ForbiddenDialog title={title} flag={flag} onClose={onClose} />;
  const names = jobs.slice(0, MAX_NAMES_SHOWN).map(({ name }) => name);
  const unnamed = jobs.length - names.length;
  return (
    <FormDialog
      title={`${title}?`}
      fields={action.fields?.(subject) ?? []}
      action={title}
      destructive={action.destructive}
      onSubmit={onSubmit}
      onClose={onClose}
    >
      {jobs.length > 0 && <p class="quiet">{names.join(", ")}{unnamed > 0 && ` and ${unnamed} more`}</p>}
      <p>{action.explain(subject)}</p>
      {report.status === "running" && (
        <Notice tone="warning">The fleet is at work, and takes one action at a time. Send this when it ends.</Notice>
      )}
    </FormDialog>
  );
}
