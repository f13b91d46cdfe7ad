import type { VNode } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { MessageDialog } from "./dialog.tsx";

const SHORTCUTS = {
  "/": "Search the list",
  j: "Next change or job",
  k: "Previous change or job",
  r: "Mark as reviewed, and go on",
  n: "Next file",
  p: "Previous file",
  "?": "Show these keys",
};

/** Gives keys their actions while a component is shown. They do nothing while the user types, or a dialog is open. */
export function useShortcuts(actions: Partial<Record<keyof typeof SHORTCUTS, () => unknown>>): void {
  useLayoutEffect(() => {
    const onKeyDown = (event: KeyboardEvent): void => {
      const action = actions[event.key as keyof typeof SHORTCUTS];
      const isTyping = (event.target as Element).matches("textarea, select, input:not([type=checkbox])");
      if (!action || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
      if (document.querySelector("dialog[open]")) return;
      // A key that is held down must not mark changes which nobody has seen.
      if (event.repeat && event.key === "r") return;
      event.preventDefault();
      action();
    };
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  });
}

export function ShortcutHelp({ onClose }: { onClose(): void }): VNode {
  return (
    <MessageDialog title="Keyboard shortcuts" onClose={onClose}>
      <dl class="shortcuts">
        {Object.entries({ ...SHORTCUTS, "Ctrl Enter": "Send a form", Esc: "Close a dialog" }).map(([key, meaning]) => (
          <div key={key}>
            <dt>
              <kbd>{key}</kbd>
            </dt>
            <dd>{meaning}</dd>
          </div>
        ))}
      </dl>
    </MessageDialog>
  );
}
