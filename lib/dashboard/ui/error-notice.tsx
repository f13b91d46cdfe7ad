import type { ComponentChildren, VNode } from "preact";
import { causeOf, explain } from "../../core/error-codes.ts";
import type { ErrorInfo } from "../../core/protocol/outcome.ts";
import { Notice, Output } from "./page.tsx";

/** An error: what it means, what it said, and what to do next. Its children go in place of what it means. */
export function ErrorNotice({ error, children }: { error: ErrorInfo; children?: ComponentChildren }): VNode {
  const { meaning, next } = explain(error);
  return (
    <Notice tone={causeOf(error) === "budget" ? "warning" : "danger"}>
      <p>
        <strong>{children ?? `${meaning}.`}</strong> {!children && next}
      </p>
      {error.message.includes("\n") ? <Output>{error.message}</Output> : <p class="quiet">{error.message}</p>}
    </Notice>
  );
}

/** Says that the server holds some work to a lower budget than its own. */
export function LoweredBudget({ budget }: { budget?: number | null }): VNode | null {
  if (!budget) return null;
  return (
    <Notice tone="neutral">
      <strong>This server lowers the budget to ${budget}.</strong>{" "}
      To spend more, start it with a larger --max-cost, or go on from the command line.
    </Notice>
  );
}
