import { messageOf } from "../util/errors.ts";

// Strings only ever become text nodes, so nothing that a model or a repository wrote can become markup.

export type Content = Node | string | false | null | undefined;

export function el<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...content: Content[]
): HTMLElementTagNameMap[Tag] {
  return fill(Object.assign(document.createElement(tag), properties), content);
}

export function fill<Parent extends Element>(parent: Parent, content: Content[]): Parent {
  parent.replaceChildren();
  for (const item of content) if (item) parent.append(item);
  return parent;
}

export function notify(problem: unknown): void {
  document.getElementById("notice")!.textContent = messageOf(problem);
}

/** Returns a function that redraws `parent`, but only when its data has changed, so that focus and selection stay. */
export function redrawn<Data>(parent: Element, draw: (data: Data) => Content[]): (data: Data) => void {
  let shown: string | undefined;
  return (data) => {
    const key = JSON.stringify(data);
    if (key === shown) return;
    shown = key;
    const controls = (): HTMLElement[] => [...parent.querySelectorAll<HTMLElement>("a, button")];
    const focused = parent.contains(document.activeElement)
      ? controls().indexOf(document.activeElement as HTMLElement)
      : -1;
    fill(parent, draw(data));
    controls()[focused]?.focus();
  };
}
