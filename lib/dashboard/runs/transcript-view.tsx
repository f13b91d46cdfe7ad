import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { formatDuration } from "../../util/duration.ts";
import { isJsonObject } from "../../util/objects.ts";
import { oneLine } from "../../util/text.ts";
import { href } from "../router.ts";
import { Elapsed, Time } from "../ui/format.tsx";
import { Markdown } from "../ui/markdown.tsx";
import { Disclosure, Notice, Output } from "../ui/page.tsx";
import { Status, StatusIcon } from "../ui/status.tsx";
import type { Entry, Step, Transcript } from "./transcript.ts";

const ENTRIES_AT_FIRST = 200;
const NEAR_END_PX = 60;

interface Context {
  /** The top-level run, below which sub-agents have their pages. */
  top: string;
  /** Whether the agent is at work. A step of one that was killed never gets its result. */
  live: boolean;
}

/** Draws the latest entries. Earlier ones are drawn on request, so that a long run opens quickly. */
export function TranscriptView({ transcript, ...context }: Context & { transcript: Transcript }): VNode {
  const { entries, draft, retry, waiting } = transcript;
  const [limit, setLimit] = useState(ENTRIES_AT_FIRST);
  const { following, jumpToEnd } = useFollowedEnd(context.live);
  // Dropping entries from the top would move those that the user has scrolled up to read.
  const first = useRef(0);
  const latest = Math.max(0, entries.length - limit);
  first.current = following || !context.live || latest - first.current > limit
    ? latest
    : Math.min(first.current, latest);
  const hidden = Math.max(0, first.current - 1);
  const draw = (entry: Entry, key: number): VNode => <EntryView key={key} entry={entry} {...context} />;
  return (
    <section class="transcript" aria-label="Transcript">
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

/** Keeps the window at the end of a live run, until the user scrolls up. Scrolling down to the end takes it up again. */
function useFollowedEnd(live: boolean): { following: boolean; jumpToEnd(): void } {
  const [following, setFollowing] = useState(live);
  const lastY = useRef(0);
  /** Returns whether the latest scrolling starts or stops the following, if it does either. */
  const readScroll = (): boolean | undefined => {
    const below = document.documentElement.scrollHeight - scrollY - innerHeight;
    // The window also moves up when the page gets shorter, but then nothing is left below it.
    const wentUp = scrollY < lastY.current && below > 1;
    lastY.current = scrollY;
    if (wentUp) return false;
    return live && below < NEAR_END_PX || undefined;
  };
  useLayoutEffect(() => {
    const onScroll = (): void => {
      const wanted = readScroll();
      if (wanted !== undefined) setFollowing(wanted);
    };
    addEventListener("scroll", onScroll);
    return () => removeEventListener("scroll", onScroll);
  }, [live]);
  useLayoutEffect(() => void (live && setFollowing(true)), [live]);
  useLayoutEffect(() => {
    if (!following) return;
    // The user may have scrolled up in this frame, before its event.
    if (readScroll() === false) return setFollowing(false);
    scrollTo(0, document.documentElement.scrollHeight);
    lastY.current = scrollY;
  });
  return { following, jumpToEnd: () => setFollowing(true) };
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
          {error && status !== "cancelled" && (
            <Notice tone={status === "failed" ? "danger" : "warning"}>{error.message}</Notice>
          )}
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
      {step.child && <a href={href(["runs", top, step.child])}>Open this agent</a>}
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
