import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { formatDuration } from "../../util/duration.ts";
import { isJsonObject } from "../../util/objects.ts";
import { oneLine } from "../../util/text.ts";
import { href } from "../router.ts";
import { ErrorNotice } from "../ui/error-notice.tsx";
import { Elapsed, Time } from "../ui/format.tsx";
import { Markdown } from "../ui/markdown.tsx";
import { Disclosure, Notice, Output } from "../ui/page.tsx";
import { Status, StatusIcon } from "../ui/status.tsx";
import { useFollowedEnd } from "./followed-end.ts";
import type { Entry, Step, Transcript } from "./transcript.ts";

const ENTRIES_AT_FIRST = 200;

interface Context {
  /** The top-level run, below which sub-agents have their pages. */
  top: string;
  /** Whether the agent is at work. A step of one that was killed never gets its result. */
  live: boolean;
}

/** Draws the latest entries. Earlier ones are drawn on request, so that a long run opens quickly. */
export function TranscriptView({ transcript, ...context }: Context & { transcript: Transcript }): VNode {
  const { entries, draft, retry, waiting, askedAt, outcome } = transcript;
  const [limit, setLimit] = useState(ENTRIES_AT_FIRST);
  const { following, jumpToEnd } = useFollowedEnd(context.live);
  // Whoever has watched a run keeps their place when it ends.
  const wasLive = useRef(false);
  wasLive.current ||= context.live;
  // Dropping entries from the top would move those that the user has scrolled up to read.
  const first = useRef(0);
  const latest = Math.max(0, entries.length - limit);
  first.current = following || !context.live || latest - first.current > limit
    ? latest
    : Math.min(first.current, latest);
  const isAsking = context.live && askedAt && !draft.text && !draft.reasoning && !retry &&
    !entries.slice(latest).some((entry) => "status" in entry && entry.status === "running");
  const root = useRef<HTMLElement>(null);
  // A run that has ended opens at its result.
  useLayoutEffect(() => {
    const end = root.current?.querySelector(":scope > .turn-end:last-child");
    const reply = [...root.current?.querySelectorAll(":scope > .markdown") ?? []].at(-1);
    const answer = outcome?.status === "completed" ? reply ?? end : end;
    if (!wasLive.current && end && end.getBoundingClientRect().bottom > innerHeight) answer?.scrollIntoView();
  }, [outcome]);
  const hidden = Math.max(0, first.current - 1);
  const draw = (entry: Entry, key: number): VNode => <EntryView key={key} entry={entry} {...context} />;
  return (
    <section class="transcript" aria-label="Transcript" ref={root}>
      {first.current > 0 && draw(entries[0]!, 0)}
      {hidden > 0 && (
        <button
          type="button"
          class="plain more"
          onClick={() => setLimit((entries.length - first.current) * 2)}
        >
          Show earlier ({hidden.toLocaleString("en")} left)
        </button>
      )}
      {entries.slice(first.current).map((entry, at) => draw(entry, first.current + at))}
      {context.live && draft.reasoning && <Aside title="Reasoning…" text={draft.reasoning} />}
      {context.live && draft.text && <Markdown text={draft.text} />}
      {isAsking && (
        <p class="asking quiet">
          <StatusIcon status="running" /> Waiting for the model{" "}
          <span class="number">
            <Elapsed since={askedAt} />
          </span>
        </p>
      )}
      {context.live && retry && (
        <Notice tone="warning">
          Retry {retry.attempt}, after {formatDuration(retry.delayMs)}: {retry.reason}
        </Notice>
      )}
      {waiting.map((text, at) => (
        <div key={`waiting ${at}`} class="message pending">
          <Status status="queued" label={context.live ? "Waiting for this step to end" : "Waiting for a resume"} />
          <p class="verbatim">{text}</p>
        </div>
      ))}
      {context.live && !following && <button type="button" class="jump" onClick={jumpToEnd}>Follow the end</button>}
    </section>
  );
}

function EntryView({ entry, ...context }: Context & { entry: Entry }): VNode {
  switch (entry.kind) {
    case "call":
    case "check":
      return <StepView step={entry} {...context} />;
    case "reply":
      return <Markdown text={entry.text} />;
    case "message":
      if (entry.source !== "user" && entry.source !== "queue") {
        return <Aside title={`helix: ${oneLine(entry.text, 100)}`} text={entry.text} />;
      }
      return (
        <div class="message">
          <p class="verbatim">{entry.text}</p>
        </div>
      );
    case "aside":
      return <Aside {...entry} />;
    case "warning":
      return <Notice tone="warning">{entry.text}</Notice>;
    case "end": {
      const { status, error } = entry.outcome;
      return (
        <div class="turn-end">
          <div class="rule">
            <Status status={status} />
            <Time at={entry.at} />
          </div>
          {error && status !== "cancelled" && <ErrorNotice error={error} />}
        </div>
      );
    }
  }
}

function Aside({ title, text }: { title: string; text: string }): VNode {
  return (
    <Disclosure class="step quiet" summary={title}>
      <Output>{text}</Output>
    </Disclosure>
  );
}

function StepView({ step, top, live }: Context & { step: Step }): VNode {
  const status = step.status === "running" && !live ? "interrupted" : step.status;
  const summary = (
    <>
      <StatusIcon status={status} />
      {step.kind === "check" && <strong>Check {status}</strong>}
      <code>{step.title}</code>
      {status === "running" && (
        <span class="quiet number">
          <Elapsed since={step.startedAt} />
        </span>
      )}
    </>
  );
  return (
    <Disclosure class="step" summary={summary}>
      {step.child && (
        <a href={href(step.kind === "check" ? ["runs", step.child] : ["runs", top, step.child])}>Open this agent</a>
      )}
      {step.input !== undefined && <Output>{describeInput(step.input)}</Output>}
      {step.output && <Output>{step.output}</Output>}
    </Disclosure>
  );
}

/** Lists a call's arguments with strings as they are, since a file's content is unreadable as JSON. */
function describeInput(input: unknown): string {
  const show = (value: unknown): string => typeof value === "string" ? value : JSON.stringify(value, null, 2);
  if (!isJsonObject(input)) return show(input);
  return Object.entries(input).map(([key, value]) => `${key}:${show(value).includes("\n") ? "\n" : " "}${show(value)}`)
    .join("\n");
}
