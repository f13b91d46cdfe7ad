// An action often takes away its own button, and the browser then sends the keyboard back to the top of the page.

/** Whenever the element that has the focus goes, gives the focus to the nearest one around it that is left. */
export function keepFocus(): void {
  let around: HTMLElement[] = [];
  document.addEventListener("focusin", (event) => {
    const path = event.composedPath().filter((target) => target instanceof HTMLElement);
    // A dialog gives the focus back to where it was.
    if (!path.some((element) => element instanceof HTMLDialogElement)) around = path;
  });
  new MutationObserver(() => {
    const [last] = around;
    const isLost = last && !last.checkVisibility() && [last, document.body].some((it) => it === document.activeElement);
    const heir = isLost && around.find((element) => element.checkVisibility());
    if (!heir) return;
    // It goes to no button, since the next Enter would press one that the user has not chosen.
    heir.tabIndex = -1;
    heir.focus({ preventScroll: true });
  }).observe(document.body, { subtree: true, childList: true, attributeFilter: ["hidden"] });
}
