// The parts that every page is made of.
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import type { ApiError } from "../data/client.ts";
import { Icon } from "./icon.tsx";
import type { Tone } from "./status.tsx";

export function useTitle(title: string): void {
  useLayoutEffect(() => void (document.title = `${title} · helix`), [title]);
}

interface HeaderProps {
  title: string;
  /** The pages above this one, as pairs of a name and an address. */
  trail?: [string, string][];
  status?: ComponentChildren;
  /** The page's buttons. They stay at the right edge, so that nothing which changes can move them. */
  children?: ComponentChildren;
}

export function PageHeader({ title, trail = [], status, children }: HeaderProps): VNode {
  useTitle(title);
  return (
    <div class="page-header">
      <div class="page-title">
        {trail.length > 0 && (
          <nav aria-label="Breadcrumb">
            {trail.map(([name, address]) => <a key={address} href={address}>{name}</a>)}
          </nav>
        )}
        <h1>{title}</h1>
        {status}
      </div>
      <div class="buttons">{children}</div>
    </div>
  );
}

export function Notice({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
  return (
    <div class={`notice ${tone}`}>
      <Icon name={tone === "danger" || tone === "warning" ? "alert" : "info"} />
      <div>{children}</div>
    </div>
  );
}

export function Problem({ title, message }: { title: string; message: string }): VNode {
  useTitle(title);
  return (
    <section class="card centred" role="alert">
      <h1>{title}</h1>
      <p>{message}</p>
      <a href="#/fleets">Go to the fleets</a>
    </section>
  );
}

/** Stands in for a page whose data has not come, or cannot. */
export function PendingPage({ error }: { error?: ApiError }): VNode {
  if (!error) return <Pending />;
  return <Problem title={error.code === "not_found" ? "Not found" : "This page cannot load"} message={error.message} />;
}

/** Stands in for a part of a page whose data has not come, or cannot. */
export function Pending({ error, label = "Loading…" }: { error?: ApiError; label?: string }): VNode {
  return error ? <Notice tone="danger">{error.message}</Notice> : <p class="empty loading">{label}</p>;
}

/** A list of names with their values. Those without a value are left out. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }): VNode {
  return (
    <dl class="facts">
      {Object.entries(facts).filter(([, value]) => value || value === 0).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

/** Text as a program wrote it. It can take the focus, so that the keyboard can scroll it. */
export function Output({ children }: { children: string }): VNode {
  return <pre class="output" tabIndex={0}>{children}</pre>;
}

interface DisclosureProps {
  summary: ComponentChildren;
  children: ComponentChildren;
  class?: string;
  startsOpen?: boolean;
}

/** A section that folds. What is folded away is not drawn, which keeps long pages quick. */
export function Disclosure({ summary, children, class: className, startsOpen = false }: DisclosureProps): VNode {
  const [open, setOpen] = useState(startsOpen);
  return (
    <details class={className} open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <Icon name="chevron" />
        {summary}
      </summary>
      {open && children}
    </details>
  );
}

/** Shows the first `step` items, and a button that shows as many again. */
export function ShowMore<Item>(
  { items, step, children }: { items: Item[]; step: number; children(item: Item, index: number): ComponentChildren },
): VNode {
  const [limit, setLimit] = useState(step);
  return (
    <>
      {items.slice(0, limit).map(children)}
      {items.length > limit && (
        <button type="button" class="plain more" onClick={() => setLimit(limit * 2)}>
          Show more ({(items.length - limit).toLocaleString("en")} left)
        </button>
      )}
    </>
  );
}
